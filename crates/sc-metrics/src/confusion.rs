//! Yes-or-no calls against the truth.

/// The four counts of yes-or-no calls against the truth.
///
/// ```
/// use sc_metrics::Confusion;
///
/// let confusion = Confusion::of([(true, true), (true, false), (false, false)]);
/// assert_eq!(confusion.matthews_correlation(), Some(0.5));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Confusion {
    /// Called, and true.
    pub n_true_positives: usize,
    /// Called, but false.
    pub n_false_positives: usize,
    /// Not called, but true.
    pub n_false_negatives: usize,
    /// Not called, and false.
    pub n_true_negatives: usize,
}

impl Confusion {
    /// Counts items given as `(truth, called)`.
    pub fn of(items: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let mut counts = Self::default();
        for item in items {
            *match item {
                (true, true) => &mut counts.n_true_positives,
                (false, true) => &mut counts.n_false_positives,
                (true, false) => &mut counts.n_false_negatives,
                (false, false) => &mut counts.n_true_negatives,
            } += 1;
        }
        counts
    }

    /// The correlation of calls and truth, from −1 to 1, unless either never varies.
    pub fn matthews_correlation(self) -> Option<f64> {
        let (hits, false_alarms) = (self.n_true_positives as f64, self.n_false_positives as f64);
        let (misses, rejections) = (self.n_false_negatives as f64, self.n_true_negatives as f64);
        let calls = (hits + false_alarms) * (misses + rejections);
        let truth = (hits + misses) * (false_alarms + rejections);
        (calls * truth > 0.0)
            .then(|| (hits * rejections - false_alarms * misses) / (calls * truth).sqrt())
    }
}
