//! A score for each cell type, and its two means.

use std::borrow::Borrow;
use std::hash::Hash;

use crate::Result;
use crate::codes::Coded;
use crate::error::check_length;

/// One cell type's score.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TypeScore<T> {
    /// The type.
    pub cell_type: T,
    /// The number of its cells.
    pub n_cells: usize,
    /// Its score, or `None` if it is not assessable.
    pub score: Option<f64>,
}

/// A score for each cell type. Types that are not assessable take no part in the means.
///
/// ```
/// let scores = sc_metrics::ByType::mean(["T", "T", "T", "B"], [1.0, 1.0, 1.0, 0.0])?;
/// assert_eq!((scores.ordinary(), scores.balanced()), (Some(0.75), Some(0.5)));
/// # Ok::<(), sc_metrics::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ByType<T> {
    /// The types, in order of first appearance.
    pub types: Vec<TypeScore<T>>,
}

impl<T: Eq + Hash> ByType<T> {
    /// Averages a score of each cell within its type.
    ///
    /// # Errors
    /// If the lists differ in length.
    pub fn mean(
        types: impl IntoIterator<Item = T>,
        values: impl IntoIterator<Item = impl Borrow<f64>>,
    ) -> Result<Self> {
        let types = Coded::of(types);
        let values: Vec<f64> = values.into_iter().map(|value| *value.borrow()).collect();
        check_length("values", values.len(), types.codes.len())?;
        Ok(Self::of(types, |_, cells| {
            Some(cells.iter().map(|&cell| values[cell]).sum::<f64>() / cells.len() as f64)
        }))
    }

    /// Scores each type from its position and its cells.
    pub(crate) fn of(types: Coded<T>, score: impl Fn(usize, &[usize]) -> Option<f64>) -> Self {
        let members = types.members();
        let scored = |(code, (cell_type, cells)): (usize, (T, Vec<usize>))| TypeScore {
            cell_type,
            n_cells: cells.len(),
            score: score(code, &cells),
        };
        Self {
            types: types
                .levels
                .into_iter()
                .zip(members)
                .enumerate()
                .map(scored)
                .collect(),
        }
    }
}

impl<T> ByType<T> {
    /// The mean in which every cell counts once.
    pub fn ordinary(&self) -> Option<f64> {
        self.weighted(|n_cells| n_cells as f64)
    }

    /// The mean in which every type counts the same.
    pub fn balanced(&self) -> Option<f64> {
        self.weighted(|_| 1.0)
    }

    fn weighted(&self, weight: fn(usize) -> f64) -> Option<f64> {
        let assessed = self
            .types
            .iter()
            .filter_map(|of| Some((weight(of.n_cells), of.score?)));
        let (sum, total) = assessed.fold((0.0, 0.0), |(sum, total), (weight, score)| {
            (sum + weight * score, total + weight)
        });
        (total > 0.0).then(|| sum / total)
    }
}
