# propeller's method (Phipson et al. 2022): limma's moderated t, robust, on the logits of the shares.
#
# Each line of the input is one draw: the number of samples, each sample's arm (1 for a case), and the
# samples x types counts, row by row. Each line of the output has, for each type, the sign of its
# change if it is called at a false discovery rate of 0.05, and otherwise 0.
suppressMessages(library(limma))

input <- file("stdin")
for (line in readLines(input)) {
  numbers <- scan(text = line, quiet = TRUE)
  n <- numbers[1]
  is_case <- numbers[1 + seq_len(n)]
  counts <- matrix(numbers[-seq_len(n + 1)], nrow = n, byrow = TRUE) + 0.5
  logits <- qlogis(counts / rowSums(counts))
  fit <- eBayes(lmFit(t(logits), cbind(1, is_case)), robust = TRUE)
  called <- p.adjust(fit$p.value[, 2], "BH") <= 0.05
  cat(sign(fit$coefficients[, 2]) * (called & !is.na(called)), "\n")
}
close(input)
