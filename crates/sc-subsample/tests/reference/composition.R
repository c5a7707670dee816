# Writes composition.tsv: a table of counts, and what limma and chisq.test make of it.
# The transform and weights are worked out here again from their description in docs/composition.md.
suppressMessages(library(limma))
set.seed(4)
n <- 12
is_case <- rep(c(1, 0), each = n / 2)
age <- round(rnorm(n, 50, 10))
base <- c(500, 300, 120, 50, 20, 4, 1)
spread <- c(0.1, 0.2, 0.6, 0.3, 1, 0.5, 0.8)
depth <- exp(rnorm(n, 0, 0.6))
counts <- sapply(seq_along(base), function(k) {
  rpois(n, depth * base[k] * exp(rnorm(n, 0, spread[k]) + is_case * (k == 4)))
})

total <- rowSums(counts)
a <- 0.5 / mean(total)
root <- function(p) (p + a)^0.25 - (1 - p + a)^0.25
values <- counting <- counts * 0
for (k in seq_along(base)) {
  share <- counts[, k] / total
  m <- mean(share)
  lesser <- min(m, 1 - m)
  bias <- sapply(total, function(size) {
    if (lesser * size >= 30) return(0)
    (sum(dpois(0:200, lesser * size) * root(pmin(0:200 / size, 1))) - root(lesser)) * (1 - 2 * m)
  })
  values[, k] <- root(share) - bias
  counting[, k] <- (((m + a)^-0.75 + (1 - m + a)^-0.75) / 4)^2 * m * (1 - m) / total
}
noise <- apply(counting, 2, median)
excess <- pmax(apply(values, 2, var) - noise, 0.1 * noise)
weights <- 1 / (t(counting) + sqrt(excess * median(excess)))
moderated <- function(design) {
  fit <- eBayes(lmFit(t(values), design, weights = weights))
  # Unlike limma's, our prior is worth no more than the other types that it was learnt from.
  d <- fit$df.residual[1]
  d0 <- min(fit$df.prior, d * (length(base) - 1))
  variance <- (d0 * fit$s2.prior + d * fit$sigma^2) / (d0 + d)
  2 * pt(-abs(fit$coefficients[, "is_case"]) / fit$stdev.unscaled[, "is_case"] / sqrt(variance), d0 + d)
}
pooled <- apply(counts, 2, function(x) {
  suppressWarnings(chisq.test(rowsum(cbind(x, total - x), is_case), correct = FALSE)$p.value)
})

rows <- rbind(age, t(counts))
lines <- c(
  apply(cbind(c("age", rep("counts", length(base))), rows), 1, paste, collapse = "\t"),
  paste(c("plain", signif(moderated(cbind(1, is_case)), 8)), collapse = "\t"),
  paste(c("with_age", signif(moderated(cbind(1, age, is_case)), 8)), collapse = "\t"),
  paste(c("pooled", signif(pooled, 8)), collapse = "\t")
)
writeLines(lines, "composition.tsv")
