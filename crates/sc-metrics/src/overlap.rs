//! What two lists have in common, in time linear in their lengths.

use std::collections::HashSet;
use std::hash::Hash;

/// The sizes of two sets and of their intersection.
///
/// ```
/// let overlap = sc_metrics::Overlap::of(["CD3D", "IL7R", "LTB"], ["LTB", "CD3D"]);
/// assert_eq!((overlap.n_shared, overlap.coefficient()), (2, Some(1.0)));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlap {
    /// The number of distinct items in the first list.
    pub n_first: usize,
    /// The number in the second.
    pub n_second: usize,
    /// The number in both.
    pub n_shared: usize,
}

impl Overlap {
    /// Compares two lists as sets.
    pub fn of<T: Eq + Hash>(
        first: impl IntoIterator<Item = T>,
        second: impl IntoIterator<Item = T>,
    ) -> Self {
        let first: HashSet<T> = first.into_iter().collect();
        let second: HashSet<T> = second.into_iter().collect();
        Self {
            n_first: first.len(),
            n_second: second.len(),
            n_shared: first.intersection(&second).count(),
        }
    }

    /// The shared items as a share of those in either list, unless both are empty.
    pub fn jaccard(self) -> Option<f64> {
        self.share_of(self.n_first + self.n_second - self.n_shared)
    }

    /// The shared items as a share of the shorter list, unless it is empty.
    pub fn coefficient(self) -> Option<f64> {
        self.share_of(self.n_first.min(self.n_second))
    }

    fn share_of(self, total: usize) -> Option<f64> {
        (total > 0).then(|| self.n_shared as f64 / total as f64)
    }
}

/// The agreement of two ranked lists, from 0 to 1, with most weight on their tops.
///
/// It averages the share of items that the lists' first d have in common, with weights that fall by
/// `persistence` (from 0 to 1) at each step, so that about 1 / (1 − `persistence`) ranks matter.
/// Both lists are read as deep as the shorter, and the agreement there stands for all later ranks.
/// An item that is repeated keeps its first place only. The result is `None` if a list is empty or
/// `persistence` is out of range.
///
/// ```
/// use sc_metrics::rank_biased_overlap;
///
/// assert_eq!(rank_biased_overlap(&["a", "b"], &["b", "a"], 0.75), Some(0.75));
/// ```
pub fn rank_biased_overlap<T: Eq + Hash>(
    first: &[T],
    second: &[T],
    persistence: f64,
) -> Option<f64> {
    if !(0.0..=1.0).contains(&persistence) {
        return None;
    }
    let mut seen = HashSet::new();
    let (mut shared, mut weight, mut sum, mut agreement) = (0, 1.0, 0.0, None);
    for (before, (a, b)) in distinct(first).zip(distinct(second)).enumerate() {
        shared += usize::from(!seen.insert(a)) + usize::from(!seen.insert(b));
        let share = shared as f64 / (before + 1) as f64;
        sum += (1.0 - persistence) * weight * share;
        weight *= persistence;
        agreement = Some(sum + weight * share);
    }
    agreement
}

fn distinct<T: Eq + Hash>(items: &[T]) -> impl Iterator<Item = &T> {
    let mut seen = HashSet::new();
    items.iter().filter(move |&item| seen.insert(item))
}
