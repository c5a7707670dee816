//! What tests across donors need of the cells, gathered in one pass.
//!
//! All sums are integers (log values and depths in fixed point), so they do not depend on the order
//! of cells, blocks or threads, and the summaries of two parts of a data set add up to that of the whole.

use std::sync::Mutex;

use sc_core::{Block, CellSource, Labels, Lane, Layout, Progress, Scale};

use crate::normalize::{check_depths, count_without_depth};
use crate::{Error, Moments, Normalization, Normalized, Result};

/// Log values and their squares are summed in units of 2^−32.
const LOG_UNIT: f64 = 4_294_967_296.0;
/// Depths are summed in units of 2^−20, since given ones may be size factors.
const DEPTH_UNIT: f64 = 1_048_576.0;

/// What [`summarize_donors`] gathers besides counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct SummaryOptions<'a> {
    /// Each cell's depth, in place of its total count. A gene panel needs this.
    pub depths: Option<&'a [f64]>,
    /// If set, cells are also normalised this way and their log values summed.
    pub logs: Option<Normalization>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Sums {
    values: u64,
    squares: u64,
}

impl Sums {
    #[inline]
    fn add(&mut self, values: u64, squares: u64) {
        self.values = self.values.saturating_add(values);
        self.squares = self.squares.saturating_add(squares);
    }
}

/// The sums over one donor's cells of one type under one condition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DonorSummary {
    n_cells: usize,
    depth: u128,
    squared_depth: u128,
    counts: Vec<Sums>,
    logs: Vec<Sums>,
}

impl DonorSummary {
    /// The number of cells.
    pub fn n_cells(&self) -> usize {
        self.n_cells
    }

    /// The number of genes.
    pub fn n_genes(&self) -> usize {
        self.counts.len()
    }

    /// The sum of the cells' depths.
    pub fn depth(&self) -> f64 {
        self.depth as f64 / DEPTH_UNIT
    }

    /// (Σ depth)² / Σ depth²: how many cells of equal depth these cells are worth.
    pub fn effective_cells(&self) -> f64 {
        (self.depth as f64).powi(2) / self.squared_depth as f64
    }

    /// A gene's summed count: its pseudobulk.
    #[inline]
    pub fn count(&self, gene: usize) -> u64 {
        self.counts[gene].values
    }

    /// The sum of a gene's squared counts.
    #[inline]
    pub fn squared_count(&self, gene: usize) -> u64 {
        self.counts[gene].squares
    }

    /// The count that a gene has in every cell, if it has the same in all.
    pub fn constant_count(&self, gene: usize) -> Option<u64> {
        let (sum, n_cells) = (self.count(gene), self.n_cells as u64);
        let constant =
            u128::from(self.squared_count(gene)) * u128::from(n_cells) == u128::from(sum).pow(2);
        sum.checked_div(n_cells).filter(|_| constant)
    }

    /// The moments of a gene's log values, if [`SummaryOptions::logs`] was set.
    pub fn log_moments(&self, gene: usize) -> Option<Moments> {
        let sums = self.logs.get(gene)?;
        let (sum, squares) = (
            sums.values as f64 / LOG_UNIT,
            sums.squares as f64 / LOG_UNIT,
        );
        let mean = sum / self.n_cells.max(1) as f64;
        Some(Moments {
            n: self.n_cells,
            mean,
            squared_deviations: (squares - sum * mean).max(0.0),
        })
    }

    /// Adds more cells of the same donor.
    ///
    /// # Errors
    /// If the two have different numbers of genes, or only one has log values.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        sc_core::Error::check_length("genes", other.counts.len(), self.counts.len())?;
        sc_core::Error::check_length("genes with log values", other.logs.len(), self.logs.len())?;
        self.n_cells += other.n_cells;
        self.depth = self.depth.saturating_add(other.depth);
        self.squared_depth = self.squared_depth.saturating_add(other.squared_depth);
        let own = self.counts.iter_mut().chain(&mut self.logs);
        for (sums, more) in own.zip(other.counts.iter().chain(&other.logs)) {
            sums.add(more.values, more.squares);
        }
        Ok(())
    }

    fn add_depth(&mut self, depth: f64) {
        let depth = u128::from((depth * DEPTH_UNIT).round() as u64);
        self.n_cells += 1;
        self.depth += depth;
        self.squared_depth = self.squared_depth.saturating_add(depth * depth);
    }

    #[inline]
    fn add_count(&mut self, gene: usize, count: f64) {
        let count = u64::from(count as u32);
        self.counts[gene].add(count, count * count);
    }

    fn add_cell(&mut self, cell: Lane<'_>, normalized: Option<&Normalized<'_>>) {
        cell.entries()
            .for_each(|(gene, count)| self.add_count(gene, count));
        let Some(normalized) = normalized else { return };
        // Nearly all counts are small, so each logarithm is worked out once for the cell.
        let log = |count| fixed_log(normalized, cell.position, count);
        let small: [_; 16] = std::array::from_fn(|count| log(count as f64));
        for (gene, count) in cell.entries() {
            let (value, square) = small
                .get(count as usize)
                .copied()
                .unwrap_or_else(|| log(count));
            self.logs[gene].add(value, square);
        }
    }
}

fn fixed_log(normalized: &Normalized<'_>, cell: usize, count: f64) -> (u64, u64) {
    let log = normalized.scaled(cell, count).ln_1p();
    (
        (log * LOG_UNIT + 0.5) as u64,
        (log * log * LOG_UNIT + 0.5) as u64,
    )
}

/// Sums the counts of each level of `samples`. Cells without a label are left out.
///
/// It takes one pass over a matrix stored by cell, and one more to find depths if the matrix is
/// stored by gene or log values are wanted. Memory is 16 bytes a sample and gene, or 32 with logs.
///
/// ```
/// use sc_core::{Counts, Labels, Silent};
/// use sc_stats::{SummaryOptions, summarize_donors};
///
/// let counts = Counts::new(ndarray::array![[1, 0], [2, 5], [4, 4]]);
/// let donors = Labels::from_names(["a", "a", "b"]);
/// let summaries = summarize_donors(&counts, &donors, &SummaryOptions::default(), &Silent)?;
/// assert_eq!((summaries[0].count(0), summaries[0].depth()), (3, 8.0));
/// # Ok::<(), sc_stats::Error>(())
/// ```
///
/// # Errors
/// If the source does not hold counts or cannot be read, or labels or depths do not fit it.
pub fn summarize_donors(
    source: &dyn CellSource,
    samples: &Labels,
    options: &SummaryOptions<'_>,
    progress: &dyn Progress,
) -> Result<Vec<DonorSummary>> {
    sc_core::Error::check_length("labelled cells", samples.len(), source.n_cells())?;
    if source.scale() != Scale::Counts {
        return Err(Error::Design(
            "summing cells by donor needs counts, not log values".into(),
        ));
    }
    let normalized = options
        .logs
        .map(|way| Normalized::new(source, way, options.depths))
        .transpose()?;
    let splits_cells = source.n_blocks() > 0 && source.extent(0).genes.len() < source.n_genes();
    let totals;
    let depths = match (
        normalized.as_ref().and_then(Normalized::depths),
        options.depths,
    ) {
        (Some(depths), _) => Some(depths),
        (None, Some(depths)) => Some(check_depths(source, depths)?),
        (None, None) if splits_cells => {
            totals = source.cell_totals()?;
            Some(totals.as_slice())
        }
        (None, None) => None,
    };

    let empty = DonorSummary {
        counts: vec![Sums::default(); source.n_genes()],
        logs: vec![
            Sums::default();
            if normalized.is_some() {
                source.n_genes()
            } else {
                0
            }
        ],
        ..DonorSummary::default()
    };
    let pass = Pass {
        samples,
        depths,
        normalized: normalized.as_ref(),
        summaries: (0..samples.n_levels())
            .map(|_| Mutex::new(empty.clone()))
            .collect(),
        first_without_depth: Mutex::new(None),
    };
    source.scan("Summing cells by donor", progress, &|_, block| {
        pass.add(block)
    })?;
    match pass
        .first_without_depth
        .into_inner()
        .expect("no holder panics")
    {
        Some((cell, gene, count)) => {
            Err(count_without_depth(source, (cell, gene, count as f64)).into())
        }
        None => Ok(pass
            .summaries
            .into_iter()
            .map(|sums| sums.into_inner().expect("no holder panics"))
            .collect()),
    }
}

/// The state that the threads of one pass share.
struct Pass<'a> {
    samples: &'a Labels,
    /// Absent when every block holds whole cells, whose totals are then their depths.
    depths: Option<&'a [f64]>,
    normalized: Option<&'a Normalized<'a>>,
    summaries: Vec<Mutex<DonorSummary>>,
    first_without_depth: Mutex<Option<(usize, usize, u64)>>,
}

impl Pass<'_> {
    fn add(&self, block: &Block) {
        let cells = block.extent().cells.clone();
        let depths = self.depths_of(block);
        if block.extent().genes.start == 0 {
            for (cell, &depth) in cells.clone().zip(&depths) {
                self.update(self.samples.code(cell), |summary| summary.add_depth(depth));
            }
        }
        if depths.contains(&0.0) {
            block.for_each(|cell, gene, count| {
                if depths[cell - cells.start] == 0.0 && self.samples.code(cell).is_some() {
                    let mut first = self.first_without_depth.lock().expect("no holder panics");
                    *first = first
                        .iter()
                        .copied()
                        .chain([(cell, gene, count as u64)])
                        .min();
                }
            });
        }
        for lane in block.lanes() {
            match block.layout() {
                Layout::ByCell => {
                    self.update(self.samples.code(lane.position), |summary| {
                        summary.add_cell(lane, self.normalized)
                    });
                }
                Layout::ByGene => self.add_gene(lane),
            }
        }
    }

    fn depths_of(&self, block: &Block) -> Vec<f64> {
        let cells = block.extent().cells.clone();
        match (self.depths, block.layout()) {
            (Some(depths), _) => depths[cells].to_vec(),
            (None, Layout::ByCell) => {
                let total = |cell: Lane<'_>| {
                    cell.values
                        .iter()
                        .map(|&x| u64::from(x as u32))
                        .sum::<u64>()
                };
                block.lanes().map(|cell| total(cell) as f64).collect()
            }
            (None, Layout::ByGene) => {
                let mut totals = vec![0.0; cells.len()];
                block.for_each(|cell, _, count| totals[cell - cells.start] += count);
                totals
            }
        }
    }

    fn add_gene(&self, gene: Lane<'_>) {
        let mut sums = vec![(Sums::default(), Sums::default()); self.summaries.len()];
        for (cell, count) in gene.entries() {
            let Some(sample) = self.samples.code(cell) else {
                continue;
            };
            sums[sample].0.add(count as u64, (count as u64).pow(2));
            if let Some(normalized) = self.normalized {
                let (value, square) = fixed_log(normalized, cell, count);
                sums[sample].1.add(value, square);
            }
        }
        for (sample, (counts, logs)) in sums.into_iter().enumerate() {
            self.update((counts.values > 0).then_some(sample), |summary| {
                summary.counts[gene.position] = counts;
                if let Some(own) = summary.logs.get_mut(gene.position) {
                    *own = logs;
                }
            });
        }
    }

    fn update(&self, sample: Option<usize>, change: impl FnOnce(&mut DonorSummary)) {
        if let Some(sample) = sample {
            change(&mut self.summaries[sample].lock().expect("no holder panics"));
        }
    }
}
