//! Cells that vary more along one axis in every case, and far more along another in a few cases.
//!
//! A cell has a standard normal level of each of some programmes. The first is the planted axis, and
//! the second the confounder. As counts, each programme raises or lowers its own genes, and the count
//! is Poisson with a logarithm of its mean equal to
//!
//! ln depth(cell) + base(g) + noise(donor, g) + level(cell, programme(g)) · loading(g).

use std::fmt;

use ndarray::{Array1, Array2, ArrayView2};
use rand::RngExt;
use rand_distr::Poisson;
use sc_core::{Annotations, Column, Counts, Labels, Seed};

use crate::error::check;
use crate::names::numbered;
use crate::normal::normal;
use crate::{Result, ScenarioOptions, Simulation, Truth};

/// The share of genes that belong to some programme.
const PROGRAMME_SHARE: f64 = 0.6;
/// The change in a gene's natural logarithm for one deviation of its programme.
const LOADING: f64 = 0.2;
/// The counts are held in memory.
const MAX_COUNTS: usize = 500_000_000;

/// The design of a [`PlantedAxis`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlantedAxisOptions {
    /// The number of cells, spread evenly over the donors.
    pub n_cells: usize,
    /// The number of donors, who are cases and controls in turn.
    pub n_donors: usize,
    /// The number of programmes: the dimensions of the coordinates.
    pub n_programmes: usize,
    /// The variance of the planted axis in every case.
    pub planted_variance: f64,
    /// The number of cases that have the confounder.
    pub n_confounded: usize,
    /// Its variance in them.
    pub confounder_variance: f64,
    /// The seed of everything.
    pub seed: Seed,
}

impl Default for PlantedAxisOptions {
    fn default() -> Self {
        Self {
            n_cells: 4000,
            n_donors: 20,
            n_programmes: 30,
            planted_variance: 2.5,
            n_confounded: 3,
            confounder_variance: 16.0,
            seed: Seed::default(),
        }
    }
}

/// A study for contrastive methods, as coordinates or as counts.
///
/// ```
/// let study = sc_sim::PlantedAxis::new(&Default::default())?;
/// assert!(study.coordinates().column(0).var(1.0) > 1.5);
/// # Ok::<(), sc_sim::Error>(())
/// ```
pub struct PlantedAxis {
    options: PlantedAxisOptions,
    cells: Annotations,
    coordinates: Array2<f64>,
}

impl fmt::Debug for PlantedAxis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlantedAxis")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

impl PlantedAxis {
    /// Draws the cells' coordinates.
    ///
    /// # Errors
    /// If an option is out of range.
    pub fn new(options: &PlantedAxisOptions) -> Result<Self> {
        check("n_donors", options.n_donors, 2..=100_000)?;
        check("n_cells", options.n_cells, options.n_donors..=1_000_000)?;
        check("n_programmes", options.n_programmes, 2..=200)?;
        check("planted_variance", options.planted_variance, 0.0..=100.0)?;
        check(
            "confounder_variance",
            options.confounder_variance,
            0.0..=100.0,
        )?;
        let mut generator = options.seed.named("coordinates").generator();
        let shape = (options.n_cells, options.n_programmes);
        let coordinates = Array2::from_shape_fn(shape, |(cell, programme)| {
            let donor = options.donor(cell);
            let variance = match programme {
                0 if is_case(donor) => options.planted_variance,
                1 if is_case(donor) && donor / 2 < options.n_confounded => {
                    options.confounder_variance
                }
                _ => 1.0,
            };
            variance.sqrt() * normal(&mut generator)
        });
        let donors = (0..options.n_cells).map(|cell| options.donor(cell));
        let conditions = donors
            .clone()
            .map(|donor| if is_case(donor) { "case" } else { "control" });
        let mut cells = Annotations::new(numbered("cell", options.n_cells));
        let names = numbered("donor", options.n_donors);
        cells.insert(
            "donor",
            Column::Labels(Labels::from_codes(names, donors.map(Some))?),
        )?;
        cells.insert("condition", Column::Labels(Labels::from_names(conditions)))?;
        Ok(Self {
            options: *options,
            cells,
            coordinates,
        })
    }

    /// Each cell's `donor` and `condition` (`case` or `control`).
    pub fn cells(&self) -> &Annotations {
        &self.cells
    }

    /// Cells × programmes. The first column is the planted axis, and the second the confounder.
    pub fn coordinates(&self) -> ArrayView2<'_, f64> {
        self.coordinates.view()
    }

    /// Draws counts of about `depth` a cell. The truth has each gene's loading (`truth`) and each
    /// cell's level (`truth_cells`), for the columns `planted` and `confounder`.
    ///
    /// # Errors
    /// If a size is out of range.
    pub fn counts(&self, n_genes: usize, depth: f64) -> Result<Simulation> {
        let PlantedAxisOptions {
            n_cells,
            n_donors,
            n_programmes,
            seed,
            ..
        } = self.options;
        check("n_genes", n_genes, 1..=MAX_COUNTS / n_cells)?;
        check("depth", depth, 1.0..=1e6)?;
        let mut generator = seed.named("counts").generator();
        let generator = &mut generator;
        let bases = Array1::from_shape_simple_fn(n_genes, || normal(generator).exp());
        let bases = &bases / bases.sum();
        let noise = Array2::from_shape_simple_fn((n_donors, n_genes), || 0.05 * normal(generator));
        let depths =
            Array1::from_shape_simple_fn(n_cells, || depth * (0.3 * normal(generator)).exp());
        let loadings = Array1::from_shape_fn(n_genes, |gene| {
            let belongs = (gene as f64) < PROGRAMME_SHARE * n_genes as f64;
            f64::from(belongs)
                * if generator.random() {
                    LOADING
                } else {
                    -LOADING
                }
        });
        let counts = Array2::from_shape_fn((n_cells, n_genes), |(cell, gene)| {
            let shift = noise[[self.options.donor(cell), gene]]
                + loadings[gene] * self.coordinates[[cell, gene % n_programmes]];
            let poisson = Poisson::new(depths[cell] * bases[gene] * shift.exp());
            poisson.map_or(0, |poisson| generator.sample::<f64, _>(poisson) as u32)
        });

        let genes = Annotations::new(numbered("gene", n_genes));
        let (mut of_genes, mut of_cells) =
            (genes.clone(), Annotations::new(self.cells.ids().to_vec()));
        for (programme, name) in ["planted", "confounder"].into_iter().enumerate() {
            let loading = |gene| Some(loadings[gene] * f64::from(gene % n_programmes == programme));
            of_genes.insert(name, Column::Numbers((0..n_genes).map(loading).collect()))?;
            let levels = self.coordinates.column(programme);
            of_cells.insert(
                name,
                Column::Numbers(levels.iter().copied().map(Some).collect()),
            )?;
        }
        Ok(Simulation {
            counts: Box::new(Counts::new(counts)),
            cells: self.cells.clone(),
            genes,
            truth: vec![
                Truth {
                    name: "truth",
                    key: "gene",
                    table: of_genes,
                },
                Truth {
                    name: "truth_cells",
                    key: "cell",
                    table: of_cells,
                },
            ],
        })
    }
}

impl PlantedAxisOptions {
    fn donor(&self, cell: usize) -> usize {
        cell * self.n_donors / self.n_cells
    }
}

fn is_case(donor: usize) -> bool {
    donor.is_multiple_of(2)
}

/// The scenario `contrast`: ten programmes, with the confounder in three cases of ten.
pub(crate) fn scenario(size: &ScenarioOptions) -> Result<Simulation> {
    let n_donors = size.n_donors.unwrap_or(20);
    let options = PlantedAxisOptions {
        n_cells: size.n_cells.unwrap_or(n_donors.saturating_mul(200)),
        n_donors,
        n_programmes: 10,
        n_confounded: (n_donors.saturating_mul(3) / 20).max(1),
        seed: size.seed,
        ..PlantedAxisOptions::default()
    };
    PlantedAxis::new(&options)?.counts(size.n_genes.unwrap_or(1000), size.depth.unwrap_or(3000.0))
}
