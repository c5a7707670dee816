//! Scores that see only the order of values, in O(n log n).

/// Each value's rank from 1, with ties at their mean rank. NaN stays NaN and takes no rank.
///
/// ```
/// assert_eq!(sc_metrics::mid_ranks(&[5.0, 0.0, 5.0]), [2.5, 1.0, 2.5]);
/// ```
pub fn mid_ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<(f64, usize)> = values
        .iter()
        .copied()
        .zip(0..)
        .filter(|(x, _)| !x.is_nan())
        .collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below) = (vec![f64::NAN; values.len()], 0);
    for tie in sorted.chunk_by(|a, b| a.0 == b.0) {
        let rank = below as f64 + 0.5 * (tie.len() + 1) as f64;
        tie.iter().for_each(|&(_, item)| ranks[item] = rank);
        below += tie.len();
    }
    ranks
}

/// The correlation of the ranks of the pairs that hold no NaN, unless either side never varies.
///
/// ```
/// assert_eq!(sc_metrics::spearman([(1.0, 90.0), (2.0, 8.0), (3.0, 7.0)]), Some(-1.0));
/// ```
pub fn spearman(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let complete = pairs
        .into_iter()
        .filter(|(x, y)| !x.is_nan() && !y.is_nan());
    let (first, second): (Vec<f64>, Vec<f64>) = complete.unzip();
    let centre = 0.5 * (first.len() + 1) as f64;
    let (first, second) = (mid_ranks(&first), mid_ranks(&second));
    let product = |a: &[f64], b: &[f64]| -> f64 {
        a.iter()
            .zip(b)
            .map(|(x, y)| (x - centre) * (y - centre))
            .sum()
    };
    let scale = (product(&first, &first) * product(&second, &second)).sqrt();
    (scale > 0.0).then(|| product(&first, &second) / scale)
}

/// The area under the ROC curve of items given as `(truth, score)`, unless all are true or all false.
///
/// It is the chance that a true item outscores a false one, with ties as half. Items scored NaN are left out.
///
/// ```
/// let auc = sc_metrics::roc_auc([(true, 0.9), (true, 0.4), (false, 0.4), (false, 0.1)]);
/// assert_eq!(auc, Some(0.875));
/// ```
pub fn roc_auc(items: impl IntoIterator<Item = (bool, f64)>) -> Option<f64> {
    let scored = items.into_iter().filter(|(_, score)| !score.is_nan());
    let (truth, scores): (Vec<bool>, Vec<f64>) = scored.unzip();
    let (mut rank_sum, mut n_true) = (0.0, 0.0);
    for (rank, _) in mid_ranks(&scores).iter().zip(&truth).filter(|item| *item.1) {
        rank_sum += rank;
        n_true += 1.0;
    }
    let n_pairs = n_true * (scores.len() as f64 - n_true);
    (n_pairs > 0.0).then(|| (rank_sum - 0.5 * n_true * (n_true + 1.0)) / n_pairs)
}
