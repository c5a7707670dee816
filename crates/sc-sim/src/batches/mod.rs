//! Batches of cells that need integrating: distinct types, or the stages of a trajectory.
//!
//! The count of gene g in a cell of type t from batch b is negative binomial, with a mean in
//! proportion to depth(cell) · exp(base(g) + programme(t, g) + shift(b, g) + shift(b, t, g)). A
//! programme raises 5% of the genes, and a close relative adds a share of its own programme to that
//! of its kin. On a trajectory, each programme rises and falls with time. A pass costs O(molecules).

mod options;
pub(crate) mod scenarios;

use std::fmt;
use std::ops::Range;

use ndarray::{Array1, Array2};
use rand::RngExt;
use sc_core::{Annotations, Block, CellSource, Column, Extent, Labels, Layout, Scale, Seed};

pub use self::options::SimulatedBatchesOptions;
use crate::Result;
use crate::names::numbered;
use crate::normal::normal;
use crate::profile::{Profile, Tally};

const MARKER_SHARE: f64 = 0.05;
const DISPERSION: f64 = 0.2;
const CELLS_PER_BLOCK: usize = 1000;

/// Simulated batches: counts that are drawn as they are read, with their labels and their truth.
///
/// ```
/// use sc_sim::{SimulatedBatches, SimulatedBatchesOptions};
///
/// // The second type is missing from the second batch.
/// let n_cells = ndarray::array![[30, 30], [20, 0]];
/// let batches = SimulatedBatches::new(&SimulatedBatchesOptions { n_cells, ..Default::default() })?;
/// assert_eq!(batches.cells().labels("batch")?.counts(), [50, 30]);
/// # Ok::<(), sc_sim::Error>(())
/// ```
pub struct SimulatedBatches {
    options: SimulatedBatchesOptions,
    /// Types × genes.
    programmes: Array2<f64>,
    chunks: Vec<Chunk>,
    times: Vec<f64>,
    cells: Annotations,
    genes: Vec<String>,
}

impl fmt::Debug for SimulatedBatches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimulatedBatches")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

/// The cells of one block, which share their batch and type.
struct Chunk {
    batch: usize,
    cell_type: usize,
    cells: Range<usize>,
}

impl SimulatedBatches {
    /// Draws the genes' parameters and the cells' labels, but no counts.
    ///
    /// # Errors
    /// If an option is out of range.
    pub fn new(options: &SimulatedBatchesOptions) -> Result<Self> {
        options.check()?;
        let (n_types, n_batches) = options.n_cells.dim();
        let (mut chunks, mut times) = (Vec::new(), Vec::new());
        let mut generator = options.seed.named("times").generator();
        for ((batch, cell_type), &count) in options.n_cells.t().indexed_iter() {
            let end = times.len() + count;
            chunks.extend(
                (times.len()..end)
                    .step_by(CELLS_PER_BLOCK)
                    .map(|start| Chunk {
                        batch,
                        cell_type,
                        cells: start..end.min(start + CELLS_PER_BLOCK),
                    }),
            );
            times.extend((0..count).map(|cell| {
                let within = (cell as f64 + generator.random::<f64>()) / count as f64;
                (cell_type as f64 + within) / n_types as f64
            }));
        }
        let column = |kind, n_levels, code: fn(&Chunk) -> usize| {
            let codes = (chunks.iter())
                .flat_map(|chunk: &Chunk| chunk.cells.clone().map(move |_| Some(code(chunk))));
            Labels::from_codes(numbered(kind, n_levels), codes).map(Column::Labels)
        };
        let mut cells = Annotations::new(numbered("cell", times.len()));
        cells.insert("batch", column("batch", n_batches, |chunk| chunk.batch)?)?;
        cells.insert(
            "cell_type",
            column("type", n_types, |chunk| chunk.cell_type)?,
        )?;
        Ok(Self {
            options: options.clone(),
            programmes: programmes(options),
            chunks,
            times,
            cells,
            genes: numbered("gene", options.n_genes),
        })
    }

    /// Each cell's `batch` and `cell_type`.
    pub fn cells(&self) -> &Annotations {
        &self.cells
    }

    /// The genes' names.
    pub fn genes(&self) -> &[String] {
        &self.genes
    }

    /// Each cell's place on the path, from 0 to 1, if there is a trajectory.
    pub fn times(&self) -> Option<&[f64]> {
        self.options.trajectory.then_some(&self.times)
    }

    /// The logarithms of a chunk's means, less the programmes.
    fn background(&self, chunk: &Chunk) -> Array1<f64> {
        let options = &self.options;
        let draw = |seed: Seed, deviation: f64| {
            let mut generator = seed.generator();
            Array1::from_shape_simple_fn(options.n_genes, || {
                deviation * normal(&mut generator).min(3.0)
            })
        };
        let batch = options.seed.named("batches").nth(chunk.batch);
        // Stages have no edges, so on a trajectory no shift may depend on them.
        let kind = if options.trajectory {
            0
        } else {
            chunk.cell_type
        };
        draw(options.seed.named("abundance"), 1.2)
            + draw(batch, options.batch_effect)
            + draw(batch.nth(kind), options.type_specific_effect)
    }

    fn profile(&self, mut logs: Array1<f64>, chunk: &Chunk, cell: usize) -> Profile {
        if self.options.trajectory {
            let place = self.times[cell] * self.programmes.nrows() as f64 - 0.5;
            for (stage, programme) in self.programmes.outer_iter().enumerate() {
                logs.scaled_add((-(place - stage as f64).powi(2) / 2.0).exp(), &programme);
            }
        } else {
            logs += &self.programmes.row(chunk.cell_type);
        }
        let mut means = logs.exp();
        means *= self.options.depth / means.sum();
        Profile::new(&means.to_vec(), &vec![DISPERSION; means.len()])
    }
}

fn programmes(options: &SimulatedBatchesOptions) -> Array2<f64> {
    let mut generator = options.seed.named("programmes").generator();
    let shape = (options.n_cells.nrows(), options.n_genes);
    let mut programmes = Array2::from_shape_simple_fn(shape, || {
        f64::from(generator.random_bool(MARKER_SHARE)) * generator.random_range(1.0..2.5)
    });
    if !options.trajectory {
        for (kin, distance) in (1..shape.0).step_by(2).zip(&options.relatives) {
            // Two unrelated programmes lie √2 times the length of one apart.
            let related =
                &programmes.row(kin - 1) + &programmes.row(kin) * (distance * 2_f64.sqrt());
            programmes.row_mut(kin).assign(&related);
        }
    }
    programmes
}

impl CellSource for SimulatedBatches {
    fn n_cells(&self) -> usize {
        self.cells.len()
    }

    fn n_genes(&self) -> usize {
        self.genes.len()
    }

    fn scale(&self) -> Scale {
        Scale::Counts
    }

    fn n_blocks(&self) -> usize {
        self.chunks.len()
    }

    fn extent(&self, index: usize) -> Extent {
        Extent {
            cells: self.chunks[index].cells.clone(),
            genes: 0..self.n_genes(),
        }
    }

    fn load(&self, index: usize, block: &mut Block) -> sc_core::Result<()> {
        let chunk = &self.chunks[index];
        let background = self.background(chunk);
        let mut profile = self.profile(background.clone(), chunk, chunk.cells.start);
        let mut tally = Tally::new(self.n_genes());
        let seed = self.options.seed.named("cells");
        block.fill(
            self.extent(index),
            Layout::ByCell,
            |offsets, indices, values| {
                for cell in chunk.cells.clone() {
                    if self.options.trajectory {
                        profile = self.profile(background.clone(), chunk, cell);
                    }
                    let mut generator = seed.nth(cell).generator();
                    let depth = (0.3 * normal(&mut generator)).exp();
                    profile.draw(depth, &mut generator, &mut tally);
                    for (gene, count) in tally.take() {
                        indices.push(gene);
                        values.push(count.into());
                    }
                    offsets.push(values.len());
                }
                Ok(())
            },
        )
    }
}
