# The peer's second step: edgeR's quasi-likelihood test of each cell type, in two processes.
# It keeps the samples and genes that `screplica de` keeps by default.
suppressMessages(library(edgeR))

path <- function(name) file.path(commandArgs(trailingOnly = TRUE)[1], name)
samples <- read.csv(path("samples.csv"))
genes <- readLines(path("genes.txt"))
counts <- readBin(path("counts.bin"), "integer", length(genes) * nrow(samples))
counts <- matrix(counts, length(genes), dimnames = list(genes, NULL))

test <- function(type) {
  kept <- samples$cell_type == type & samples$cells >= 10
  design <- model.matrix(~ I(samples$condition[kept] == "case"))
  sums <- counts[, kept]
  sums <- calcNormFactors(DGEList(sums[rowMeans(sums) >= 2, ]))
  # The quasi-likelihood fit uses only the trend of the dispersions.
  fit <- glmQLFit(estimateDisp(sums, design, tagwise = FALSE), design)
  table <- topTags(glmQLFTest(fit, coef = 2), n = Inf)$table
  cbind(group = type, gene = rownames(table), table)
}
tables <- parallel::mclapply(unique(samples$cell_type), test, mc.cores = 2)
stopifnot(all(vapply(tables, is.data.frame, TRUE)))
write.table(do.call(rbind, tables), path("edger.tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
