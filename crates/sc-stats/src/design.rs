//! Who is compared with whom, and what else is known of them.

use ndarray::ArrayView2;
use sc_core::Labels;

/// One question about the groups of a [`Design`], which it names by their codes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// One group against all other labelled rows.
    Rest(usize),
    /// Some groups, pooled, against some others.
    Between {
        /// The groups whose excess counts as positive.
        case: Vec<usize>,
        /// The groups that they are compared with.
        control: Vec<usize>,
    },
}

/// What a [`BlockTest`](crate::BlockTest) knows of the rows (cells or donors) of its block.
///
/// ```
/// use sc_core::Labels;
/// use sc_stats::{Comparison, Design};
///
/// let groups = Labels::from_names(["B", "T", "B"]);
/// let depths = [900.0, 1500.0, 1100.0];
/// let design = Design { depths: Some(&depths), ..Design::new(&groups, &[Comparison::Rest(0)]) };
/// assert!(design.donors.is_none());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Design<'a> {
    /// Each row's group. Rows without one take no part.
    pub groups: &'a Labels,
    /// The questions to answer for each gene.
    pub comparisons: &'a [Comparison],
    /// Each row's total count, for tests that take an offset.
    pub depths: Option<&'a [f64]>,
    /// Rows × numeric covariates, without an intercept.
    pub covariates: Option<ArrayView2<'a, f64>>,
    /// Each row's donor. Rows of one donor in different groups are paired.
    pub donors: Option<&'a Labels>,
}

impl<'a> Design<'a> {
    /// A design of groups alone.
    pub fn new(groups: &'a Labels, comparisons: &'a [Comparison]) -> Self {
        Self {
            groups,
            comparisons,
            depths: None,
            covariates: None,
            donors: None,
        }
    }
}
