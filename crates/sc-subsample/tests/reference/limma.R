# Writes limma.tsv: a weighted, moderated t with a covariate, on 11 donors and 40 genes.
# Run from this folder: Rscript limma.R
suppressMessages(library(limma))
set.seed(1)
n <- 11
genes <- 40
case <- as.numeric(seq_len(n) <= 5)
age <- seq_len(n)^2 %% 7
variances <- round(matrix(runif(genes * n, 0.2, 3), genes), 3)
values <- round(matrix(rnorm(genes * n), genes) * sqrt(variances * 5 / rchisq(genes, 5)) + outer(rnorm(genes), case), 3)
fit <- eBayes(lmFit(values, cbind(1, age, case), weights = 1 / variances))
table <- cbind(fit$coefficients[, 3], fit$t[, 3], fit$p.value[, 3], values, variances)
write.table(signif(table, 10), "limma.tsv", sep = "\t", row.names = FALSE, col.names = FALSE)
