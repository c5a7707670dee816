//! The fold change: a ratio of means on the linear scale, not a difference of means of logs.

/// The default pseudocount, in normalised counts: a tenth of a count in a cell of 10,000.
pub const DEFAULT_PSEUDOCOUNT: f64 = 0.1;

/// Means this close, as a share of either, differ only by the rounding of their sums.
const ROUNDING: f64 = 1e-11;

/// log2((`case_mean` + `pseudocount`) / (`control_mean` + `pseudocount`)), for means of unlogged values.
///
/// The pseudocount is the same on both sides, so equal means give exactly 0 whatever the groups' sizes.
///
/// ```
/// use sc_stats::log2_fold_change;
///
/// assert_eq!(log2_fold_change(3.0, 0.0, 1.0), 2.0);
/// assert_eq!(log2_fold_change(0.1 + 0.2, 0.3, 0.1), 0.0);
/// ```
pub fn log2_fold_change(case_mean: f64, control_mean: f64, pseudocount: f64) -> f64 {
    if (case_mean - control_mean).abs() <= ROUNDING * case_mean.abs() {
        return 0.0;
    }
    (case_mean + pseudocount).log2() - (control_mean + pseudocount).log2()
}
