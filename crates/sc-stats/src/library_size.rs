//! Library sizes that a few abundant or changed genes cannot move.
//!
//! With each gene's share taken from all samples together, a sample's expected counts are
//! μ = size × share. Its size starts from the median of count / μ over well-covered genes. It is then
//! refined by the mean of count / μ, weighted by precision, over the genes within three deviations
//! of μ. Zeros take part, so it does not matter if every gene has one. The cost is O(samples × genes).

use ndarray::{ArrayView1, ArrayView2, Axis};
use rayon::prelude::*;
use sc_core::Value;

use crate::median;

/// The squared coefficient of variation between donors that the weights assume.
const DISPERSION: f64 = 0.1;
const TRIMMED_BEYOND: f64 = 3.0;
const WELL_COVERED: f64 = 5.0;
const ROUNDS: usize = 3;

/// Each row's effective library size, from samples × genes counts. They add up to the total count.
///
/// A sample without counts has size 0; every other size is positive and finite.
///
/// ```
/// // The second sample is twice as deep, and its last gene has shot up: its total is 36 times as large.
/// let counts = ndarray::array![[50.0, 80.0, 30.0, 60.0, 40.0], [100.0, 160.0, 60.0, 120.0, 9000.0]];
/// let sizes = sc_stats::library_sizes(counts.view());
/// assert!((sizes[1] / sizes[0] - 2.0).abs() < 0.3);
/// ```
pub fn library_sizes<T: Value>(counts: ArrayView2<'_, T>) -> Vec<f64> {
    let total = |values: ArrayView1<'_, T>| values.iter().map(|&x| x.to_f64()).sum::<f64>();
    let gene_totals = counts.map_axis(Axis(0), total);
    let grand_total = gene_totals.sum();
    let shares: Vec<f64> = gene_totals.iter().map(|x| x / grand_total).collect();
    let sizes: Vec<f64> = (0..counts.nrows())
        .into_par_iter()
        .map(|sample| size_of(counts.row(sample), total(counts.row(sample)), &shares))
        .collect();
    let rescale = grand_total / sizes.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    sizes.iter().map(|size| size * rescale).collect()
}

fn size_of(counts: ArrayView1<'_, impl Value>, total: f64, shares: &[f64]) -> f64 {
    if total == 0.0 {
        return 0.0;
    }
    let at = |size: f64| {
        counts
            .iter()
            .zip(shares)
            .map(move |(&count, share)| (count.to_f64(), size * share))
    };
    let mut ratios: Vec<f64> = at(total)
        .filter(|&(count, expected)| count.max(expected) >= WELL_COVERED)
        .map(|(count, expected)| (count + 0.5) / (expected + 0.5))
        .collect();
    let mut size = if ratios.is_empty() {
        total
    } else {
        total * median(&mut ratios)
    };
    for _ in 0..ROUNDS {
        let (mut observed, mut predicted) = (0.0, 0.0);
        for (count, expected) in at(size) {
            let discount = 1.0 / (1.0 + DISPERSION * expected);
            // The difference over the geometric mean is the log ratio to second order, and quicker.
            let squared_log_ratio = (count - expected).powi(2) / ((count + 0.5) * (expected + 0.5));
            if squared_log_ratio * expected * discount < TRIMMED_BEYOND.powi(2) {
                observed += count * discount;
                predicted += expected * discount;
            }
        }
        if observed > 0.0 {
            size *= observed / predicted;
        }
    }
    size
}
