//! Reweighting a table so that each class has the same total (Maan et al. 2024).
//!
//! With N cells in R classes, a cell of a class of size a weighs N / (R a).

use std::cmp::Reverse;

use crate::contingency::Counts;

/// How much each cell counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weighting {
    /// Every cell counts once, as in scikit-learn.
    #[default]
    Ordinary,
    /// Every class counts the same.
    Balanced,
    /// As [`Balanced`](Self::Balanced), but weighted counts are truncated to whole numbers, as in
    /// the `balanced-clustering` package. That can erase errors; use it to reproduce published numbers.
    BalancedReference,
}

/// A table of weights, with its margins.
pub(crate) struct Weights {
    /// Class, cluster and a weight above 0.
    pub entries: Vec<(usize, usize, f64)>,
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
    /// The sum of the weights.
    pub total: f64,
    pub n_cells: usize,
    pub weighting: Weighting,
}

impl Weights {
    pub fn new(counts: &Counts, weighting: Weighting) -> Self {
        let target = counts.n_cells as f64 / counts.class_sizes.len() as f64;
        let weigh = |&(class, cluster, count): &(usize, usize, usize)| {
            let (count, size) = (count as f64, counts.class_sizes[class] as f64);
            let weight = match weighting {
                Weighting::Ordinary => count,
                Weighting::Balanced => count / size * target,
                // The order of operations decides the result: 500 of 500 at a target of 340 give 339.
                Weighting::BalancedReference => {
                    (count * (1.0 / (size / target.round_ties_even()))).trunc()
                }
            };
            (weight > 0.0).then_some((class, cluster, weight))
        };
        let entries: Vec<_> = counts.entries.iter().filter_map(weigh).collect();
        let mut rows = vec![0.0; counts.class_sizes.len()];
        let mut columns = vec![0.0; counts.cluster_sizes.len()];
        let mut total = 0.0;
        for &(class, cluster, weight) in &entries {
            rows[class] += weight;
            columns[cluster] += weight;
            total += weight;
        }
        Self {
            entries,
            rows,
            columns,
            total,
            n_cells: counts.n_cells,
            weighting,
        }
    }

    /// The rows' and columns' sums as whole numbers, in no particular order.
    pub fn whole_margins(&self) -> [Vec<usize>; 2] {
        [&self.rows, &self.columns].map(|sums| match self.weighting {
            Weighting::Balanced => largest_remainder(sums, self.n_cells),
            _ => sums.iter().map(|&sum| sum as usize).collect(),
        })
    }
}

/// Rounds down, then up again for the largest remainders until the sum is `total`.
fn largest_remainder(sums: &[f64], total: usize) -> Vec<usize> {
    // Remainders that differ only by rounding error must tie, or the order of cells would matter.
    const PARTS: u128 = 1 << 20;
    let mut parts: Vec<u128> = sums
        .iter()
        .map(|sum| (sum * PARTS as f64).round() as u128)
        .collect();
    parts.sort_unstable_by_key(|&parts| Reverse((parts % PARTS, parts)));
    let mut whole: Vec<usize> = parts.iter().map(|parts| (parts / PARTS) as usize).collect();
    let short = total.saturating_sub(whole.iter().sum());
    whole.iter_mut().take(short).for_each(|sum| *sum += 1);
    whole
}
