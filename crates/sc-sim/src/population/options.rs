//! The strengths of a simulated population, and the named settings of them.

use sc_core::{Seed, check_option};

use crate::Result;
use crate::error::check;

/// How cells are spread on the first factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Continuum {
    /// All factors are normal.
    Gaussian,
    /// The first is a standardised gamma of shape 4.
    Skewed,
    /// The first two lie on a circle, as in the cell cycle.
    Ring,
}

/// One continuous population, or two types. The default is one population.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedPopulationOptions {
    /// The number of cells.
    pub n_cells: usize,
    /// The number of genes.
    pub n_genes: usize,
    /// The total count of a typical cell.
    pub depth: f64,
    /// The deviation of ln depth.
    pub depth_deviation: f64,
    /// The share of cells that have a quarter of the depth.
    pub shallow_share: f64,
    /// The deviation of each factor's loadings. A factor loads on a fifth of the genes.
    pub factors: Vec<f64>,
    /// How cells are spread on the factors.
    pub continuum: Continuum,
    /// The number of batches, to which cells are dealt at random.
    pub n_batches: usize,
    /// The deviation between batches of each gene's ln mean.
    pub batch_deviation: f64,
    /// The share of cells that are of the second type. Above 0, it must leave each type a cell.
    pub second_share: f64,
    /// The depth of the second type over that of the first.
    pub second_depth: f64,
    /// The genes that differ between the types; no more than half of all genes do.
    pub n_markers: usize,
    /// Their typical absolute log2 fold change. Each has from 0.5 to 1.5 times this.
    pub effect_size: f64,
    /// The seed of everything.
    pub seed: Seed,
}

impl Default for SimulatedPopulationOptions {
    fn default() -> Self {
        Self {
            n_cells: 600,
            n_genes: 2000,
            depth: 2500.0,
            depth_deviation: 0.35,
            shallow_share: 0.0,
            factors: vec![0.45, 0.35, 0.3, 0.25, 0.2],
            continuum: Continuum::Gaussian,
            n_batches: 1,
            batch_deviation: 0.0,
            second_share: 0.0,
            second_depth: 1.0,
            n_markers: 0,
            effect_size: 0.0,
            seed: Seed::default(),
        }
    }
}

impl SimulatedPopulationOptions {
    /// One population with few counts and strong factors.
    pub fn sparse() -> Self {
        Self {
            depth: 800.0,
            factors: vec![0.7, 0.5, 0.4],
            ..Self::default()
        }
    }

    /// One population, three in ten of whose cells have a quarter of the depth.
    pub fn bimodal_depth() -> Self {
        Self {
            depth_deviation: 0.4,
            shallow_share: 0.3,
            ..Self::default()
        }
    }

    /// One population with a long tail.
    pub fn skewed() -> Self {
        Self {
            continuum: Continuum::Skewed,
            ..Self::default()
        }
    }

    /// One population in two batches.
    pub fn two_batches() -> Self {
        Self {
            n_batches: 2,
            batch_deviation: 0.25,
            ..Self::default()
        }
    }

    /// One population on a ring.
    pub fn ring() -> Self {
        Self {
            continuum: Continuum::Ring,
            factors: vec![0.45, 0.45, 0.3, 0.25, 0.2],
            ..Self::default()
        }
    }

    /// Two equally common types with 200 markers.
    pub fn two_types() -> Self {
        Self {
            second_share: 0.5,
            n_markers: 200,
            effect_size: 1.2,
            ..Self::default()
        }
    }

    /// A second type of a tenth of the cells.
    pub fn rare_type() -> Self {
        Self {
            second_share: 0.1,
            effect_size: 1.5,
            ..Self::two_types()
        }
    }

    /// A second type of twice the depth.
    pub fn unequal_depth() -> Self {
        Self {
            second_depth: 2.0,
            ..Self::two_types()
        }
    }

    /// Two types with 15 strong markers.
    pub fn few_markers() -> Self {
        Self {
            n_markers: 15,
            effect_size: 4.0,
            factors: vec![0.2, 0.2],
            ..Self::two_types()
        }
    }

    /// Two types that barely part.
    pub fn weak_types() -> Self {
        Self {
            effect_size: 0.7,
            ..Self::two_types()
        }
    }

    /// The number of cells of the second type.
    pub(super) fn n_second(&self) -> usize {
        (self.second_share * self.n_cells as f64).round() as usize
    }

    pub(super) fn check(&self) -> Result<()> {
        check("n_cells", self.n_cells, 1..=20_000_000)?;
        check("n_genes", self.n_genes, 1..=100_000)?;
        check("depth", self.depth, 1.0..=1e6)?;
        check("depth_deviation", self.depth_deviation, 0.0..=1.0)?;
        check("shallow_share", self.shallow_share, 0.0..=1.0)?;
        check("the number of factors", self.factors.len(), 2..=50)?;
        for &deviation in &self.factors {
            check("a factor's deviation", deviation, 0.0..=1.0)?;
        }
        check("n_batches", self.n_batches, 1..=200)?;
        check("batch_deviation", self.batch_deviation, 0.0..=2.0)?;
        check("second_share", self.second_share, 0.0..=1.0)?;
        check_option(
            self.second_share == 0.0 || (1..self.n_cells).contains(&self.n_second()),
            "second_share",
            self.second_share,
            format_args!(
                "0, or leave each type at least 1 of the {} cells",
                self.n_cells
            ),
        )?;
        check("second_depth", self.second_depth, 0.01..=100.0)?;
        check("effect_size", self.effect_size, 0.0..=10.0)
    }
}
