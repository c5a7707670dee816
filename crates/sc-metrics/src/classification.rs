//! Precision, recall and F1 for each class, in time linear in the cells.
//!
//! Precision falls with a class's share of the cells: a few strays from a large class swamp a small
//! one. The balanced F1 takes precision from the table in which all classes are equally large.

use std::borrow::Borrow;
use std::hash::Hash;

use crate::codes::Map;
use crate::error::look_up;
use crate::weights::Weights;
use crate::{Contingency, Error, Result, Weighting};

/// How well one true class was found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClassScore<T> {
    /// The class.
    pub class: T,
    /// The number of its cells.
    pub n_cells: usize,
    /// The share of the cells called by its name that belong to it, unless none is.
    pub precision: Option<f64>,
    /// The share of its cells that are called by its name.
    pub recall: f64,
    /// The harmonic mean of the two, or 0 if none of its cells was found.
    pub f1: f64,
    /// The F1 if all classes were equally large.
    pub balanced_f1: f64,
}

/// How well predicted labels match true ones of the same names.
///
/// ```
/// let scores = sc_metrics::Classification::of([("T", "T"), ("T", "T"), ("T", "T"), ("B", "T")]);
/// assert_eq!((scores.accuracy, scores.balanced_accuracy), (0.75, 0.5));
/// assert_eq!((scores.classes[1].class, scores.classes[1].f1), ("B", 0.0));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Classification<T> {
    /// Each true class, in order of first appearance.
    pub classes: Vec<ClassScore<T>>,
    /// The share of cells whose prediction is right. Like the two below, it is NaN without cells.
    pub accuracy: f64,
    /// The mean of the classes' recalls.
    pub balanced_accuracy: f64,
    /// The mean of the classes' F1.
    pub mean_f1: f64,
}

impl<T: Eq + Hash + Clone> Classification<T> {
    /// Scores cells given as `(truth, prediction)`. A prediction that is no true class is only a miss.
    pub fn of(cells: impl IntoIterator<Item = (T, T)>) -> Self {
        let table = Contingency::of(cells);
        let columns: Map<&T, usize> = table.clusters().iter().zip(0..).collect();
        let balanced = Weights::new(&table.counts, Weighting::Balanced);
        let own: Vec<_> = table
            .classes()
            .iter()
            .map(|class| columns.get(class).copied())
            .collect();
        let mut hits = vec![0; own.len()];
        for (class, _, count) in table
            .entries()
            .filter(|entry| own[entry.0] == Some(entry.1))
        {
            hits[class] = count;
        }
        let score = |class: usize| table.class_score(class, own[class], hits[class], &balanced);
        let classes: Vec<_> = (0..own.len()).map(score).collect();
        let mean = |score: fn(&ClassScore<T>) -> f64| {
            classes.iter().map(score).sum::<f64>() / own.len() as f64
        };
        Self {
            accuracy: hits.iter().sum::<usize>() as f64 / table.n_cells() as f64,
            balanced_accuracy: mean(|class| class.recall),
            mean_f1: mean(|class| class.f1),
            classes,
        }
    }
}

/// A true class and the cluster that fits it best.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match<T, C> {
    /// The cluster with the highest F1 for the class.
    pub cluster: C,
    /// The class's scores if that cluster is called by its name.
    pub score: ClassScore<T>,
}

impl<T: Clone, C: Clone> Contingency<T, C> {
    /// Each class with its best cluster. Classes that were merged have the same one.
    ///
    /// ```
    /// let matches = sc_metrics::Contingency::from_counts([[90, 0], [10, 0], [0, 50]]).best_matches();
    /// assert_eq!((matches[1].cluster, matches[1].score.precision), (0, Some(0.1)));
    /// ```
    pub fn best_matches(&self) -> Vec<Match<T, C>> {
        let balanced = Weights::new(&self.counts, Weighting::Balanced);
        let score = |&(class, cluster, count): &(usize, usize, usize)| Match {
            cluster: self.clusters()[cluster].clone(),
            score: self.class_score(class, Some(cluster), count, &balanced),
        };
        let rank =
            |found: &Match<T, C>| (found.score.f1, found.score.recall, found.score.balanced_f1);
        let better = |best, next| {
            if rank(&next) > rank(&best) {
                next
            } else {
                best
            }
        };
        let rows = self.counts.entries.chunk_by(|a, b| a.0 == b.0);
        rows.filter_map(|row| row.iter().map(score).reduce(better))
            .collect()
    }

    fn class_score(
        &self,
        class: usize,
        cluster: Option<usize>,
        hits: usize,
        balanced: &Weights,
    ) -> ClassScore<T> {
        let n_cells = self.class_sizes()[class];
        let n_called = cluster.map(|cluster| self.cluster_sizes()[cluster]);
        let recall = hits as f64 / n_cells as f64;
        let called = cluster.map_or(0.0, |cluster| balanced.columns[cluster]);
        ClassScore {
            class: self.classes()[class].clone(),
            n_cells,
            precision: n_called.map(|n_called| hits as f64 / n_called as f64),
            recall,
            f1: 2.0 * hits as f64 / (n_cells + n_called.unwrap_or(0)) as f64,
            balanced_f1: 2.0 * recall / (1.0 + called / balanced.rows[class]),
        }
    }
}

/// Gives each cell the commonest label among its neighbours, which are positions in `labels`.
///
/// Lists are nearest first, and a tie goes to the label with the nearest neighbour.
///
/// ```
/// assert_eq!(sc_metrics::vote([[0, 1, 2], [3, 0, 1]], &["B", "T", "T", "NK"])?, ["T", "NK"]);
/// # Ok::<(), sc_metrics::Error>(())
/// ```
///
/// # Errors
/// If a list is empty, or names a cell beyond `labels`.
pub fn vote<T: Eq + Clone>(
    neighbors: impl IntoIterator<Item = impl IntoIterator<Item = impl Borrow<u32>>>,
    labels: &[T],
) -> Result<Vec<T>> {
    let mut winners = Vec::new();
    let mut votes: Vec<(&T, usize)> = Vec::new();
    for (row, list) in neighbors.into_iter().enumerate() {
        votes.clear();
        for neighbor in list {
            let label = look_up(labels, row, *neighbor.borrow())?;
            match votes.iter_mut().find(|(known, _)| *known == label) {
                Some((_, count)) => *count += 1,
                None => votes.push((label, 1)),
            }
        }
        let winner = votes.iter().rev().max_by_key(|(_, count)| count);
        winners.push(winner.ok_or(Error::NoNeighbors(row))?.0.clone());
    }
    Ok(winners)
}
