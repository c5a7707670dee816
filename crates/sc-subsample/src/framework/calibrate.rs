//! The p-value: the rank of the observed score among the permuted ones.

use rayon::prelude::*;
use sc_core::LogP;

/// Past the largest permuted score, the p-value falls as the score to the minus this power: the
/// tail of Student's t on 3 degrees of freedom, heavier than that of any test here.
const TAIL_INDEX: f64 = 3.0;

/// Which permuted scores a feature's observed score is ranked among.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Null {
    /// Those of all features, as they are. It suits statistics with one scale, such as a moderated t.
    Pooled,
    /// Those of all features, each standardised by its own permutations. It suits tests of cells,
    /// whose scale differs from gene to gene.
    Standardized,
    /// Its own. It suits few features, and needs many permutations.
    PerFeature,
}

/// The p-value of each feature, from its scores under the observed labelling and then the permuted ones.
pub(super) fn calibrate(mut scores: Vec<&mut [f32]>, null: Null) -> Vec<LogP> {
    if null == Null::Standardized {
        scores.par_iter_mut().for_each(|scores| standardize(scores));
    }
    let sorted = |mut permuted: Vec<f32>| {
        permuted.par_sort_unstable_by(f32::total_cmp);
        permuted
    };
    if null == Null::PerFeature {
        return scores
            .iter()
            .map(|scores| rank(scores[0], &sorted(scores[1..].to_vec())))
            .collect();
    }
    let pool = sorted(
        scores
            .iter()
            .flat_map(|scores| &scores[1..])
            .copied()
            .collect(),
    );
    scores.iter().map(|scores| rank(scores[0], &pool)).collect()
}

/// Standardises each score by the mean and deviation of the others.
///
/// The observed labelling is treated like the rest: standardising it by permutations that are
/// themselves in the sample would make it look extreme.
fn standardize(scores: &mut [f32]) {
    let n = scores.len() as f64;
    let mean = scores.iter().map(|&x| f64::from(x)).sum::<f64>() / n;
    let squares: f64 = scores.iter().map(|&x| (f64::from(x) - mean).powi(2)).sum();
    for score in scores {
        let deviation = f64::from(*score) - mean;
        let from_others = deviation * n / (n - 1.0);
        let others_squares = (squares - deviation * from_others).max(1e-6 * squares);
        let standardized = from_others / (others_squares / (n - 2.0)).sqrt();
        *score = if standardized.is_finite() {
            standardized as f32
        } else {
            0.0
        };
    }
}

fn rank(observed: f32, sorted: &[f32]) -> LogP {
    let as_strong = sorted.len() - sorted.partition_point(|&permuted| permuted < observed);
    let ln_p = ((1 + as_strong) as f64 / (1 + sorted.len()) as f64).ln();
    match sorted.last() {
        // A score below 1 is no evidence in itself, and would make the ratio meaningless.
        Some(&largest) if observed > largest.max(1.0) => {
            LogP::from_ln(ln_p - TAIL_INDEX * f64::from(observed / largest.max(1.0)).ln())
        }
        _ => LogP::from_ln(ln_p),
    }
}
