//! Wilcoxon's signed-rank test.

use sc_core::LogP;
use sc_metrics::mid_ranks;
use sc_stats::tail;

/// Up to this many differences, all ways to sign them are counted, ties or not.
const MAX_EXACT: usize = 50;

/// The result of [`signed_rank`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SignedRank {
    /// The sum of the signed ranks over its deviation under the null.
    pub statistic: f64,
    /// The two-sided p-value.
    pub log_p: LogP,
}

/// Tests whether paired differences lie evenly around 0. Zeros and NaN are dropped, and with none left p is 1.
///
/// ```
/// assert!((sc_imbalance::signed_rank(&[-1.0, -2.0, -3.0, -4.0, -5.0]).log_p.p() - 0.0625).abs() < 1e-15);
/// ```
pub fn signed_rank(differences: &[f64]) -> SignedRank {
    let differences: Vec<f64> = differences
        .iter()
        .copied()
        .filter(|x| x.abs() > 0.0)
        .collect();
    let ranks = mid_ranks(&differences.iter().map(|x| x.abs()).collect::<Vec<_>>());
    let signed: f64 = ranks
        .iter()
        .zip(&differences)
        .map(|(rank, x)| rank.copysign(*x))
        .sum();
    let z = signed
        / ranks
            .iter()
            .map(|rank| rank * rank)
            .sum::<f64>()
            .max(1.0)
            .sqrt();
    if ranks.len() > MAX_EXACT {
        return SignedRank {
            statistic: z,
            log_p: tail::normal(z),
        };
    }
    // The chance of each doubled sum of the ranks of one sign, up to the smaller sum that was seen.
    let smaller = (ranks.iter().sum::<f64>() - signed.abs()) as usize;
    let mut chances = vec![0.0; smaller + 1];
    chances[0] = 1.0;
    for step in ranks.iter().map(|rank| (2.0 * rank) as usize) {
        for sum in (0..=smaller).rev() {
            chances[sum] =
                0.5 * (chances[sum] + sum.checked_sub(step).map_or(0.0, |rest| chances[rest]));
        }
    }
    SignedRank {
        statistic: z,
        log_p: LogP::from_p(2.0 * chances.iter().sum::<f64>()),
    }
}
