//! The size of a simulation of batches, and the strength of what is planted in it.

use ndarray::Array2;
use sc_core::Seed;

use crate::Result;
use crate::error::check;

/// The options of [`SimulatedBatches`](crate::SimulatedBatches).
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedBatchesOptions {
    /// Types × batches: the number of cells. By default, 80 of each of 6 types in each of 3 batches.
    pub n_cells: Array2<usize>,
    /// The number of genes (1,000).
    pub n_genes: usize,
    /// The total count of a typical cell (1,000).
    pub depth: f64,
    /// The deviation of a gene's natural logarithm between batches (0.3).
    pub batch_effect: f64,
    /// The same for the part of the batch effect that differs between types (0.1).
    pub type_specific_effect: f64,
    /// How far type 2 lies from type 1, type 4 from type 3 and so on, where unrelated types lie at
    /// about 1. By default there is one close pair, at 0.3.
    pub relatives: Vec<f64>,
    /// Makes the types consecutive stages of one continuous path, and `relatives` has no effect.
    pub trajectory: bool,
    /// The seed of everything.
    pub seed: Seed,
}

impl Default for SimulatedBatchesOptions {
    fn default() -> Self {
        Self {
            n_cells: Array2::from_elem((6, 3), 80),
            n_genes: 1000,
            depth: 1000.0,
            batch_effect: 0.3,
            type_specific_effect: 0.1,
            relatives: vec![0.3],
            trajectory: false,
            seed: Seed::default(),
        }
    }
}

impl SimulatedBatchesOptions {
    pub(super) fn check_shape(n_types: usize, n_batches: usize) -> Result<()> {
        check("n_types", n_types, 1..=200)?;
        check("n_batches", n_batches, 1..=1000)
    }

    pub(super) fn check(&self) -> Result<()> {
        Self::check_shape(self.n_cells.nrows(), self.n_cells.ncols())?;
        let n_cells = self.n_cells.fold(0_usize, |sum, &n| sum.saturating_add(n));
        check("n_cells", n_cells, 1..=20_000_000)?;
        check("n_genes", self.n_genes, 1..=100_000)?;
        check("depth", self.depth, 1.0..=1e6)?;
        check("batch_effect", self.batch_effect, 0.0..=3.0)?;
        check("type_specific_effect", self.type_specific_effect, 0.0..=3.0)?;
        (self.relatives.iter()).try_for_each(|&distance| check("relatives", distance, 0.0..=2.0))
    }
}
