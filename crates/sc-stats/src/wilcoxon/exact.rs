//! The exact distribution of U without ties: the coefficients of the Gaussian binomial (m + n choose m).

use std::sync::OnceLock;

use sc_core::LogP;

/// Both groups must be smaller than this, which keeps the number of orderings within 128 bits.
pub(super) const LIMIT: usize = 50;

/// The p-value when the lesser of the two groups' U is `u`.
pub(super) fn two_sided(m: usize, n: usize, u: usize) -> LogP {
    static TAILS: [OnceLock<Vec<LogP>>; LIMIT * LIMIT] = [const { OnceLock::new() }; LIMIT * LIMIT];
    TAILS[m.min(n) * LIMIT + m.max(n)].get_or_init(|| tails(m, n))[u]
}

fn tails(m: usize, n: usize) -> Vec<LogP> {
    let mut orderings = vec![0_i128; m * n + 1];
    orderings[0] = 1;
    // Each round multiplies the generating function by (1 − xⁿ⁺ⁱ) / (1 − xⁱ).
    for i in 1..=m {
        for u in (n + i..=m * n).rev() {
            orderings[u] -= orderings[u - n - i];
        }
        for u in i..=m * n {
            orderings[u] += orderings[u - i];
        }
    }
    let total = orderings.iter().sum::<i128>() as f64;
    let mut at_most = 0;
    (orderings[..=m * n / 2].iter())
        .map(|count| {
            at_most += count;
            LogP::from_p(2.0 * at_most as f64 / total)
        })
        .collect()
}
