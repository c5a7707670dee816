//! Kendall's rank correlation.

/// Kendall's τ-b of the pairs that hold no NaN, unless a side never varies, in O(n log n) (Knight 1966).
///
/// ```
/// assert_eq!(sc_metrics::kendall([(1.0, 1.0), (2.0, 3.0), (3.0, 2.0)]), Some(1.0 / 3.0));
/// ```
pub fn kendall(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let mut pairs: Vec<(f64, f64)> = pairs
        .into_iter()
        .filter(|(x, y)| !x.is_nan() && !y.is_nan())
        .collect();
    pairs.sort_unstable_by(|a, b| a.partial_cmp(b).expect("no value is NaN"));
    let n_pairs = |n: usize| n as f64 * (n as f64 - 1.0) / 2.0;
    let tied_x: f64 = pairs
        .chunk_by(|a, b| a.0 == b.0)
        .map(|tie| n_pairs(tie.len()))
        .sum();
    let tied_both: f64 = pairs
        .chunk_by(|a, b| a == b)
        .map(|tie| n_pairs(tie.len()))
        .sum();
    let mut second: Vec<f64> = pairs.iter().map(|pair| pair.1).collect();
    let discordant = sort_counting_inversions(&mut second) as f64;
    let tied_y: f64 = second
        .chunk_by(|a, b| a == b)
        .map(|tie| n_pairs(tie.len()))
        .sum();
    let all = n_pairs(pairs.len());
    let scale = ((all - tied_x) * (all - tied_y)).sqrt();
    (scale > 0.0).then(|| (all - tied_x - tied_y + tied_both - 2.0 * discordant) / scale)
}

fn sort_counting_inversions(values: &mut [f64]) -> u64 {
    if values.len() < 2 {
        return 0;
    }
    let (left, right) = values.split_at_mut(values.len() / 2);
    let mut inversions = sort_counting_inversions(left) + sort_counting_inversions(right);
    let mut n_below = 0;
    for x in left {
        n_below += right[n_below..].iter().take_while(|&y| y < x).count();
        inversions += n_below as u64;
    }
    // The stable sort finds the two runs and merges them in linear time.
    values.sort_by(f64::total_cmp);
    inversions
}
