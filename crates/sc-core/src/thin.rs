//! Binomial thinning: real counts with a known, planted loss.

use std::fmt;

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution};

use crate::{Block, CellSource, Extent, Result, Scale, Seed};

/// Keeps each of `count` molecules with probability `keep`, which is clamped to 0..=1.
///
/// ```
/// let mut generator = sc_core::Seed(1).generator();
/// assert!((400..600).contains(&sc_core::thin(1000, 0.5, &mut generator)));
/// assert_eq!(sc_core::thin(7, 1.0, &mut generator), 7);
/// ```
pub fn thin(count: u64, keep: f64, generator: &mut impl Rng) -> u64 {
    /// Up to here, a draw for each molecule is quicker than setting up a binomial sampler.
    const FEW: u64 = 8;
    if keep >= 1.0 {
        count
    } else if count <= FEW {
        (0..count)
            .filter(|_| generator.random::<f64>() < keep)
            .count() as u64
    } else {
        Binomial::new(count, keep).map_or(0, |binomial| binomial.sample(generator))
    }
}

/// A source of counts in which each molecule is kept with probability `keep(cell, gene)`.
///
/// Each value has its own random stream, so every read gives the same counts, however they are stored.
///
/// ```
/// use ndarray::array;
/// use sc_core::{CellSource, Counts, Seed, Silent, Thinned};
///
/// let counts = Counts::new(array![[1000, 5], [1000, 5]]);
/// let halved = Thinned::new(&counts, |cell, _| if cell == 0 { 0.5 } else { 1.0 }, Seed(1))?;
/// let totals = halved.cell_totals(&Silent)?;
/// assert!(totals[0] < 600.0 && totals[1] == 1005.0);
/// # Ok::<(), sc_core::Error>(())
/// ```
pub struct Thinned<'a, F> {
    source: &'a dyn CellSource,
    keep: F,
    seed: Seed,
}

impl<'a, F: Fn(usize, usize) -> f64 + Sync> Thinned<'a, F> {
    /// Thins `source`, which must hold counts.
    ///
    /// # Errors
    /// If it holds log values.
    pub fn new(source: &'a dyn CellSource, keep: F, seed: Seed) -> Result<Self> {
        source.scale().check_counts("thinning")?;
        Ok(Self { source, keep, seed })
    }
}

impl<F: Fn(usize, usize) -> f64 + Sync> CellSource for Thinned<'_, F> {
    crate::forward_to_source! {
        fn n_cells() -> usize;
        fn n_genes() -> usize;
        fn scale() -> Scale;
        fn n_blocks() -> usize;
        fn extent(index) -> Extent;
        fn describe_cell(cell) -> String;
        fn describe_gene(gene) -> String;
    }

    fn load(&self, index: usize, block: &mut Block) -> Result<()> {
        self.source.read(index, block)?;
        block.map_values(|cell, gene, count| match (self.keep)(cell, gene) {
            keep if keep >= 1.0 => count,
            keep => thin(
                count as u64,
                keep,
                &mut self.seed.nth(cell).nth(gene).short_generator(),
            ) as f64,
        });
        Ok(())
    }
}

impl<F> fmt::Debug for Thinned<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thinned")
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
