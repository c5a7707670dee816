//! Who is compared with whom, and what else is known of them.

use ndarray::ArrayView2;
use sc_core::{Block, Labels, Layout};

use crate::{Error, Result};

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

impl Comparison {
    fn is_valid(&self, n_groups: usize) -> bool {
        match self {
            &Self::Rest(group) => group < n_groups,
            Self::Between { case, control } => {
                let mut named = [case.as_slice(), control].concat();
                named.sort_unstable();
                named.is_sorted_by(|a, b| a < b) && named.iter().all(|&group| group < n_groups)
            }
        }
    }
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

    /// Checks that the design describes the rows of a block, as a [`BlockTest`](crate::BlockTest) should before it begins.
    ///
    /// # Errors
    /// Unless the block is stored by gene and holds every row, depths and labelled rows' covariates
    /// are usable numbers, and each comparison names groups that exist, once each.
    pub fn check(&self, genes: &Block) -> Result<()> {
        let rows = &genes.extent().cells;
        if genes.layout() != Layout::ByGene || rows.start > 0 {
            return Err(Error::Design(
                "a test needs a block that is stored by gene and starts at row 0".into(),
            ));
        }
        let lengths = [
            ("group labels", Some(self.groups.len())),
            ("depths", self.depths.map(<[f64]>::len)),
            ("rows of covariates", self.covariates.map(|x| x.nrows())),
            ("donor labels", self.donors.map(Labels::len)),
        ];
        for (what, length) in lengths {
            sc_core::Error::check_length(what, length.unwrap_or(rows.end), rows.end)?;
        }
        self.check_values()?;
        let n_groups = self.groups.n_levels();
        match self.comparisons.iter().find(|c| !c.is_valid(n_groups)) {
            Some(bad) => Err(Error::Design(format!(
                "{bad:?} names a group twice, or one that does not exist"
            ))),
            None => Ok(()),
        }
    }

    fn check_values(&self) -> Result<()> {
        let refuse = |what: &str, row: usize, value, expected| {
            let what = format!("{what} of row {row}");
            Err(Error::BadValue {
                what,
                value,
                expected,
            })
        };
        for (row, &depth) in self.depths.unwrap_or_default().iter().enumerate() {
            if !(depth.is_finite() && depth >= 0.0) {
                return refuse("the depth", row, depth, "finite and not negative");
            }
        }
        for ((row, _), &value) in self.covariates.iter().flat_map(|all| all.indexed_iter()) {
            if !value.is_finite() && self.groups.code(row).is_some() {
                return refuse("a covariate", row, value, "finite");
            }
        }
        Ok(())
    }
}
