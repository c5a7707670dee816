//! How many cells of each true class lie in each cluster.
//!
//! Only the entries that are not zero are stored, so time and memory are linear in the cells however
//! many labels there are.

use std::hash::Hash;

use crate::Result;
use crate::codes::{Coded, Map};
use crate::error::check_length;

/// The table of true classes against clusters, from which all scores of a clustering follow.
///
/// ```
/// let table = sc_metrics::Contingency::new(["T", "T", "B"], [4, 4, 9])?;
/// assert_eq!(table.classes(), ["T", "B"]);
/// assert_eq!(table.entries().collect::<Vec<_>>(), [(0, 0, 2), (1, 1, 1)]);
/// assert_eq!(table.ordinary().ari, 1.0);
/// # Ok::<(), sc_metrics::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contingency<T = usize, C = usize> {
    classes: Vec<T>,
    clusters: Vec<C>,
    pub(crate) counts: Counts,
}

/// A table without its labels. No row or column is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Counts {
    /// Class, cluster and count, in order of class.
    pub entries: Vec<(usize, usize, usize)>,
    pub class_sizes: Vec<usize>,
    pub cluster_sizes: Vec<usize>,
    pub n_cells: usize,
}

impl<T: Eq + Hash, C: Eq + Hash> Contingency<T, C> {
    /// Counts cells from two lists of labels.
    ///
    /// # Errors
    /// If the lists differ in length.
    pub fn new(
        truth: impl IntoIterator<Item = T>,
        clusters: impl IntoIterator<Item = C>,
    ) -> Result<Self> {
        Self::from_optional_labels(truth.into_iter().map(Some), clusters.into_iter().map(Some))
    }

    /// Counts the cells that have a label in both lists.
    ///
    /// # Errors
    /// If the lists differ in length.
    pub fn from_optional_labels(
        truth: impl IntoIterator<Item = Option<T>>,
        clusters: impl IntoIterator<Item = Option<C>>,
    ) -> Result<Self> {
        let (mut clusters, mut n_cells, mut n_matched) = (clusters.into_iter().fuse(), 0, 0);
        let table = Self::of(truth.into_iter().filter_map(|class| {
            n_cells += 1;
            let cluster = clusters.next()?;
            n_matched += 1;
            class.zip(cluster)
        }));
        check_length("cluster labels", n_matched + clusters.count(), n_cells)?;
        Ok(table)
    }

    /// Counts cells given as `(class, cluster)`.
    pub fn of(cells: impl IntoIterator<Item = (T, C)>) -> Self {
        let mut pairs = Map::default();
        for pair in cells {
            let next = pairs.len();
            pairs.entry(pair).or_insert((next, 0)).1 += 1;
        }
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_unstable_by_key(|&(_, (order, _))| order);
        Self::of_distinct(pairs.into_iter().map(|(pair, (_, count))| (pair, count)))
    }

    fn of_distinct(pairs: impl Iterator<Item = ((T, C), usize)>) -> Self {
        let ((classes, clusters), counts): ((Vec<T>, Vec<C>), Vec<usize>) = pairs.unzip();
        let (classes, clusters) = (Coded::of(classes), Coded::of(clusters));
        let mut table = Counts {
            entries: Vec::with_capacity(counts.len()),
            class_sizes: vec![0; classes.levels.len()],
            cluster_sizes: vec![0; clusters.levels.len()],
            n_cells: counts.iter().sum(),
        };
        for ((&class, &cluster), count) in classes.codes.iter().zip(&clusters.codes).zip(counts) {
            table.entries.push((class, cluster, count));
            table.class_sizes[class] += count;
            table.cluster_sizes[cluster] += count;
        }
        table.entries.sort_unstable();
        Self {
            classes: classes.levels,
            clusters: clusters.levels,
            counts: table,
        }
    }
}

impl Contingency {
    /// Takes a table that is already counted, with a row for each class. The labels are the positions
    /// of the rows and columns that hold a cell.
    ///
    /// ```
    /// let table = sc_metrics::Contingency::from_counts([[500, 0], [20, 0], [12, 488]]);
    /// assert_eq!(format!("{:.4}", table.balanced_reference().ari), "0.5434");
    /// ```
    pub fn from_counts(rows: impl IntoIterator<Item = impl IntoIterator<Item = usize>>) -> Self {
        let entries = rows.into_iter().enumerate().flat_map(|(class, row)| {
            let counts = row.into_iter().enumerate().filter(|&(_, count)| count > 0);
            counts.map(move |(cluster, count)| ((class, cluster), count))
        });
        Self::of_distinct(entries)
    }
}

impl<T, C> Contingency<T, C> {
    /// The true classes, in order of first appearance.
    pub fn classes(&self) -> &[T] {
        &self.classes
    }

    /// The clusters, in order of first appearance.
    pub fn clusters(&self) -> &[C] {
        &self.clusters
    }

    /// The number of cells in each class.
    pub fn class_sizes(&self) -> &[usize] {
        &self.counts.class_sizes
    }

    /// The number of cells in each cluster.
    pub fn cluster_sizes(&self) -> &[usize] {
        &self.counts.cluster_sizes
    }

    /// The number of cells.
    pub fn n_cells(&self) -> usize {
        self.counts.n_cells
    }

    /// The counts above zero as `(class, cluster, count)`, in order, with labels given by position.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (usize, usize, usize)> + Clone + '_ {
        self.counts.entries.iter().copied()
    }
}
