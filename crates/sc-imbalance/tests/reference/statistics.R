# Writes statistics.tsv: R's answers for the data that `wave` and `changes` in statistics.rs make.
wave <- function(n, step) round(10 * sin(step * (1:n)^2)) / 10
rows <- list()
add <- function(name, value) rows[[name]] <<- value

add("signed_rank_exact", wilcox.test(sin((1:20)^2) + 0.3, exact = TRUE)$p.value)
add("signed_rank_normal", wilcox.test(wave(80, 1), exact = FALSE, correct = FALSE)$p.value)
tied <- wave(14, 1)
tied <- tied[tied != 0]
ranks <- rank(abs(tied))
sums <- as.matrix(expand.grid(rep(list(c(-1, 1)), length(tied)))) %*% ranks
add("signed_rank_tied", mean(abs(sums) >= abs(sum(sign(tied) * ranks))))
add("kendall", cor(wave(200, 1), wave(200, 1) + wave(200, 2), method = "kendall"))

d <- expand.grid(method = 0:2, arm = 0:1, replicate = 0:13)
d$type <- d$replicate %% 3
d$y <- wave(84, 3) * (1 + d$method) + 0.3 * (d$type + d$arm + d$method)
y <- d$y
d[1:4] <- lapply(d[1:4], factor)
strata <- summary(aov(y ~ type * arm * method + Error(replicate / (arm * method)), d))
names <- c(
  type = "perturbed_type", arm = "arm", method = "method",
  "type:method" = "method:perturbed_type", "arm:method" = "arm:method"
)
for (stratum in strata) {
  terms <- trimws(rownames(stratum[[1]]))
  for (term in intersect(terms, names(names))) {
    add(paste("f", names[[term]]), stratum[[1]][terms == term, "F value"])
  }
}
wide <- apply(array(y, c(3, 2, 14)), c(3, 1), mean)
type <- factor(0:13 %% 3)
add("p method", anova(lm(wide ~ type), X = ~1, test = "Spherical")[1, "G-G Pr"])
add("f perturbation", anova(lm(rowMeans(wide) ~ 0 + rep(1, 14) + type))[1, "F value"])

writeLines(sprintf("%s\t%.15g", names(rows), unlist(rows)), "statistics.tsv")
