//! One continuous population of cells, or two types, for tests of clustering.
//!
//! A count is negative binomial. Its mean is the product of the cell's depth, the gene's level in the
//! cell's type and batch, and exp(F·W) for a few continuous factors F. This is no Gaussian copula, so
//! a method that assumes one is tested away from its model. A draw costs O(cells × genes).

mod genes;
mod options;

use std::fmt;

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Distribution, Exp1, Gamma, Poisson};
use sc_core::{
    Annotations, Block, CellSource, Column, Extent, Generator, Labels, Layout, OptionError, Scale,
    Seed,
};

use crate::names::numbered;
use crate::normal::normal;
use crate::{Result, ScenarioOptions, Simulation, Truth};
use genes::Genes;
pub use options::{Continuum, SimulatedPopulationOptions};

const CELLS_PER_BLOCK: usize = 64;

/// A population whose counts are drawn as they are read.
///
/// ```
/// use sc_sim::{SimulatedPopulation, SimulatedPopulationOptions};
///
/// let cells = SimulatedPopulation::new(&SimulatedPopulationOptions::rare_type())?;
/// assert_eq!(cells.types().counts(), [540, 60]);
/// assert_eq!((0..2000).filter(|&gene| cells.is_marker(gene)).count(), 200);
/// # Ok::<(), sc_sim::Error>(())
/// ```
pub struct SimulatedPopulation {
    genes: Genes,
    /// Cells × factors.
    factors: Array2<f64>,
    depths: Vec<f64>,
    types: Labels,
    batches: Labels,
    seed: Seed,
}

impl fmt::Debug for SimulatedPopulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimulatedPopulation")
            .field("n_cells", &self.n_cells())
            .field("n_genes", &self.n_genes())
            .finish_non_exhaustive()
    }
}

impl SimulatedPopulation {
    /// Draws the cells' and genes' parameters.
    ///
    /// # Errors
    /// If an option is out of range.
    pub fn new(options: &SimulatedPopulationOptions) -> Result<Self> {
        options.check()?;
        let n_cells = options.n_cells;
        let generator = &mut options.seed.named("cells").generator();
        let factors = draw_factors(options, generator);
        let n_second = options.n_second();
        let mut types: Vec<usize> = (0..n_cells)
            .map(|cell| usize::from(cell < n_second))
            .collect();
        types.shuffle(generator);
        let mut depth = |&code: &usize| {
            let spread = (options.depth_deviation * normal(generator)).exp();
            let shallow = if generator.random_bool(options.shallow_share) {
                0.25
            } else {
                1.0
            };
            spread * shallow * [1.0, options.second_depth][code]
        };
        let depths = Array1::from_iter(types.iter().map(&mut depth));
        let batches = (0..n_cells).map(|_| Some(generator.random_range(0..options.n_batches)));
        Ok(Self {
            batches: Labels::from_codes(numbered("batch", options.n_batches), batches)?,
            types: Labels::from_codes(
                numbered("type", 1 + usize::from(n_second > 0)),
                types.into_iter().map(Some),
            )?,
            depths: (&depths * (n_cells as f64 / depths.sum())).to_vec(),
            genes: Genes::new(options, &factors),
            factors,
            seed: options.seed.named("counts"),
        })
    }

    /// Each cell's true type: `type_1` or `type_2`.
    pub fn types(&self) -> &Labels {
        &self.types
    }

    /// Each cell's batch.
    pub fn batches(&self) -> &Labels {
        &self.batches
    }

    /// Whether a gene differs between the types.
    pub fn is_marker(&self, gene: usize) -> bool {
        self.genes.log2_fold_changes[gene] != 0.0
    }

    /// The population with its labels, and its markers as the truth.
    ///
    /// # Errors
    /// Only if the tables contradict each other, which would be a bug.
    pub fn into_simulation(self) -> Result<Simulation> {
        let mut cells = Annotations::new(numbered("cell", self.n_cells()));
        cells.insert("cell_type", Column::Labels(self.types.clone()))?;
        cells.insert("batch", Column::Labels(self.batches.clone()))?;
        let genes = Annotations::new(numbered("gene", self.n_genes()));
        let mut table = genes.clone();
        let changed = (0..self.n_genes()).map(|gene| Some(self.is_marker(gene)));
        table.insert("changed", Column::Booleans(changed.collect()))?;
        let changes = self.genes.log2_fold_changes.iter().copied().map(Some);
        table.insert("log2_fold_change", Column::Numbers(changes.collect()))?;
        Ok(Simulation {
            counts: Box::new(self),
            cells,
            genes,
            truth: vec![Truth {
                name: "truth",
                key: "gene",
                table,
            }],
        })
    }
}

/// A scenario's population, at the size asked for.
pub(crate) fn scenario(
    size: &ScenarioOptions,
    usual: SimulatedPopulationOptions,
) -> Result<Simulation> {
    for (name, value) in [("n_donors", size.n_donors), ("n_types", size.n_types)] {
        if let Some(value) = value {
            return Err(OptionError::new(name, value, "left to this scenario").into());
        }
    }
    let options = SimulatedPopulationOptions {
        n_cells: size.n_cells.unwrap_or(usual.n_cells),
        n_genes: size.n_genes.unwrap_or(usual.n_genes),
        depth: size.depth.unwrap_or(usual.depth),
        seed: size.seed,
        ..usual
    };
    SimulatedPopulation::new(&options)?.into_simulation()
}

fn draw_factors(options: &SimulatedPopulationOptions, generator: &mut Generator) -> Array2<f64> {
    let shape = (options.n_cells, options.factors.len());
    let mut factors = Array2::from_shape_simple_fn(shape, || normal(generator));
    for mut cell in factors.rows_mut() {
        match options.continuum {
            Continuum::Gaussian => {}
            Continuum::Skewed => {
                cell[0] = (0..4)
                    .map(|_| generator.sample::<f64, _>(Exp1))
                    .sum::<f64>()
                    / 2.0
                    - 2.0
            }
            Continuum::Ring => {
                let stretch = std::f64::consts::SQRT_2 / cell[0].hypot(cell[1]);
                (cell[0], cell[1]) = (cell[0] * stretch, cell[1] * stretch);
            }
        }
    }
    factors
}

/// Small counts by inversion, and large ones as a Poisson of a gamma.
fn negative_binomial(mean: f64, dispersion: f64, generator: &mut Generator) -> f64 {
    if mean > 30.0 {
        let gamma = Gamma::new(1.0 / dispersion, mean * dispersion);
        let rate = gamma.map_or(mean, |gamma| gamma.sample(generator)).min(1e9);
        return Poisson::new(rate).map_or(0.0, |poisson| poisson.sample(generator));
    }
    let mut left: f64 = generator.random();
    // Zero is always at least this likely.
    if left < 1.0 - mean {
        return 0.0;
    }
    let odds = mean * dispersion;
    let (mut count, mut chance) = (0.0, (-(1.0 + odds).ln() / dispersion).exp());
    while left > chance && chance > 0.0 {
        left -= chance;
        chance *= (count * odds + mean) / ((count + 1.0) * (1.0 + odds));
        count += 1.0;
    }
    count
}

impl CellSource for SimulatedPopulation {
    fn n_cells(&self) -> usize {
        self.depths.len()
    }

    fn n_genes(&self) -> usize {
        self.genes.dispersions.len()
    }

    fn scale(&self) -> Scale {
        Scale::Counts
    }

    fn n_blocks(&self) -> usize {
        self.n_cells().div_ceil(CELLS_PER_BLOCK)
    }

    fn extent(&self, index: usize) -> Extent {
        let first = index * CELLS_PER_BLOCK;
        Extent {
            cells: first..self.n_cells().min(first + CELLS_PER_BLOCK),
            genes: 0..self.n_genes(),
        }
    }

    fn load(&self, index: usize, block: &mut Block) -> sc_core::Result<()> {
        block.fill(
            self.extent(index),
            Layout::ByCell,
            |offsets, indices, values| {
                for cell in self.extent(index).cells {
                    let [code, batch] =
                        [&self.types, &self.batches].map(|labels| labels.code(cell).unwrap_or(0));
                    let means =
                        self.genes.means(self.factors.row(cell), code, batch) * self.depths[cell];
                    let generator = &mut self.seed.nth(cell).generator();
                    for (gene, (&mean, &dispersion)) in
                        (0..).zip(means.iter().zip(&self.genes.dispersions))
                    {
                        let count = negative_binomial(mean, dispersion, generator);
                        if count > 0.0 {
                            indices.push(gene);
                            values.push(count);
                        }
                    }
                    offsets.push(values.len());
                }
                Ok(())
            },
        )
    }
}
