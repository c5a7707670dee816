//! What the tests without a model share: the loop over genes, and pooling groups into a comparison's two sides.

use ndarray::Array2;
use sc_core::{Block, Lane};

use crate::{Comparison, Design, Error, Result, Verdict};

/// Genes × comparisons, where `test_gene` appends one gene's verdicts.
pub(crate) fn test_each_gene(
    genes: &Block,
    design: &Design<'_>,
    mut test_gene: impl FnMut(Lane<'_>, &mut Vec<Verdict>),
) -> Result<Array2<Verdict>> {
    let shape = (genes.n_lanes(), design.comparisons.len());
    let mut verdicts = Vec::with_capacity(shape.0 * shape.1);
    genes
        .lanes()
        .for_each(|gene| test_gene(gene, &mut verdicts));
    Ok(Array2::from_shape_vec(shape, verdicts).expect("one verdict for each gene and comparison"))
}

/// The size of each group, once the design is known to fit the block and to have no covariates.
pub(crate) fn checked_sizes(genes: &Block, design: &Design<'_>) -> Result<Vec<usize>> {
    if design.covariates.is_some_and(|columns| columns.ncols() > 0) {
        return Err(Error::Design(
            "this test compares lists of values, so it cannot take covariates".into(),
        ));
    }
    // These tests read neither depths nor donors, so a pass over those for each block would be wasted.
    Design::new(design.groups, design.comparisons).check(genes)?;
    Ok(design.groups.counts())
}

/// One summary for each group, and for each group that of all the others, in time linear in the groups.
pub(crate) struct Pools<T, F> {
    /// Each group's own summary. Call [`sides`](Self::sides) once these are set.
    pub groups: Vec<T>,
    others: Vec<T>,
    merge: F,
}

impl<T: Copy + Default, F: Fn(T, T) -> T> Pools<T, F> {
    pub fn new(n_groups: usize, merge: F) -> Self {
        Self {
            groups: vec![T::default(); n_groups],
            others: vec![T::default(); n_groups],
            merge,
        }
    }

    /// The summaries of each comparison's cases and controls.
    pub fn sides<'a>(&'a mut self, comparisons: &'a [Comparison]) -> impl Iterator<Item = (T, T)> {
        // Merging from both ends, unlike subtracting from the total, cancels no digits.
        let mut before = T::default();
        for (others, &own) in self.others.iter_mut().zip(&self.groups) {
            (*others, before) = (before, (self.merge)(before, own));
        }
        let mut after = T::default();
        for (others, &own) in self.others.iter_mut().zip(&self.groups).rev() {
            (*others, after) = ((self.merge)(*others, after), (self.merge)(own, after));
        }
        let this = &*self;
        let pool = move |groups: &[usize]| {
            let summaries = groups.iter().map(|&group| this.groups[group]);
            summaries.fold(T::default(), &this.merge)
        };
        comparisons.iter().map(move |comparison| match comparison {
            &Comparison::Rest(group) => (this.groups[group], this.others[group]),
            Comparison::Between { case, control } => (pool(case), pool(control)),
        })
    }
}

/// The numbers of cases and controls in each comparison.
pub(crate) fn side_sizes(sizes: &[usize], comparisons: &[Comparison]) -> Vec<(usize, usize)> {
    let mut pools = Pools::new(sizes.len(), |a, b| a + b);
    pools.groups.copy_from_slice(sizes);
    pools.sides(comparisons).collect()
}

/// Implements [`BlockTest`](crate::BlockTest)'s `scale` and `unit` for a test of cells' log values.
macro_rules! on_log_values_of_cells {
    () => {
        fn scale(&self) -> sc_core::Scale {
            sc_core::Scale::Log
        }

        fn unit(&self) -> $crate::Unit {
            $crate::Unit::Cells
        }
    };
}
pub(crate) use on_log_values_of_cells;
