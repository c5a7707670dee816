//! Telling counts from log-normalised, normalised and scaled values.
//!
//! Normalising multiplies a cell's counts by one factor, so its values are whole multiples of its
//! smallest, which is nearly always a count of 1. After log1p the same holds for eˣ − 1, and
//! scaling genes destroys both. Where cells show neither, as with estimated counts, the values are
//! taken for logs only if they are small and nothing marks them as normalised or scaled.
//!
//! The evidence is a few blocks from across the matrix. A few stray values do not change the
//! verdict, so that reading refuses them by cell and gene.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use sc_core::{Block, CellSource, Scale};

const SAMPLED_BLOCKS: usize = 4;
const SAMPLED_CELLS_PER_BLOCK: usize = 200;

/// log2 of a million counts per million is just below this.
const LARGEST_LOG: f64 = 20.0;

/// What the values of a matrix are.
///
/// ```
/// use screplica::dataset::{Content, LogBase};
///
/// let normalized = ndarray::array![[2.5, 7.5, 5.0], [0.7, 0.0, 2.8]];
/// let of = |values| Content::from_source(&screplica::Counts::new(values));
/// assert_eq!(of(normalized.mapv(f64::ln_1p))?, Content::Log(LogBase::Natural));
/// assert_eq!(of(normalized)?, Content::Normalized);
/// # Ok::<(), screplica::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Whole numbers.
    Counts,
    /// log(1 + normalised count).
    Log(LogBase),
    /// Fractions on the scale of counts: normalised, corrected or estimated.
    Normalized,
    /// Values centred or scaled gene by gene.
    Scaled,
    /// Nothing but zeros.
    Zeros,
}

/// The base of log values. A [`Dataset`](super::Dataset) turns them into natural logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogBase {
    /// As scanpy and Seurat take them.
    Natural,
    /// As Bioconductor takes them.
    Two,
    /// Common logarithms.
    Ten,
    /// The values do not show it; they are used as they are.
    Unknown,
}

impl LogBase {
    pub(super) fn ln(self) -> f64 {
        match self {
            Self::Natural | Self::Unknown => 1.0,
            Self::Two => std::f64::consts::LN_2,
            Self::Ten => std::f64::consts::LN_10,
        }
    }
}

impl Content {
    /// Judges a matrix by a sample of its values, whatever scale it claims.
    ///
    /// # Errors
    /// If its storage fails.
    pub fn from_source(source: &dyn CellSource) -> sc_core::Result<Self> {
        Self::of_blocks(source, 0..source.n_blocks())
    }

    pub(super) fn of_blocks(
        source: &dyn CellSource,
        blocks: Range<usize>,
    ) -> sc_core::Result<Self> {
        Sample::draw(source, blocks).map(Sample::judge)
    }

    /// The scale on which analyses can read it, if any.
    pub fn scale(self) -> Option<Scale> {
        match self {
            Self::Counts => Some(Scale::Counts),
            Self::Log(_) => Some(Scale::Log),
            Self::Normalized | Self::Scaled | Self::Zeros => None,
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Counts => "counts",
            Self::Log(LogBase::Natural) => "log-normalised values",
            Self::Log(LogBase::Two) => "log-normalised values in base 2",
            Self::Log(LogBase::Ten) => "log-normalised values in base 10",
            Self::Log(LogBase::Unknown) => "what look like log values",
            Self::Normalized => "normalised or estimated counts, not whole numbers",
            Self::Scaled => "scaled values",
            Self::Zeros => "only zeros",
        })
    }
}

/// The values of some cells, zeros apart.
#[derive(Default)]
struct Sample {
    cells: BTreeMap<usize, Vec<(usize, f64)>>,
    /// How many cells were looked at for a gene, with or without values.
    n_cells: usize,
    n_values: usize,
    n_fractions: usize,
    n_negatives: usize,
}

impl Sample {
    fn draw(source: &dyn CellSource, blocks: Range<usize>) -> sc_core::Result<Self> {
        let (mut sample, mut block) = (Self::default(), Block::default());
        let step = blocks.len().div_ceil(SAMPLED_BLOCKS).max(1);
        let mut last_cells = 0..0;
        for (position, index) in blocks.enumerate() {
            if position % step != 0 && sample.n_values > 0 {
                continue;
            }
            source.load(index, &mut block)?;
            let cells = block.extent().cells.clone();
            let cells = cells.start..cells.end.min(cells.start + SAMPLED_CELLS_PER_BLOCK);
            if cells != last_cells {
                sample.n_cells += cells.len();
            }
            block.for_each(|cell, gene, x| {
                sample.n_values += 1;
                sample.n_fractions += usize::from(x.is_finite() && x.fract() != 0.0);
                sample.n_negatives += usize::from(x < 0.0);
                if cells.contains(&cell) && x.is_finite() && x > 0.0 {
                    sample.cells.entry(cell).or_default().push((gene, x));
                }
            });
            last_cells = cells;
        }
        Ok(sample)
    }

    fn judge(self) -> Content {
        let are_stray = |n: usize| n <= (self.n_values / 1000).max(1) && 2 * n < self.n_values;
        if self.n_values == 0 {
            Content::Zeros
        } else if are_stray(self.n_fractions) {
            Content::Counts
        } else if !are_stray(self.n_negatives) {
            Content::Scaled
        } else {
            self.by_multiples().unwrap_or_else(|| self.by_size())
        }
    }

    /// The transform under which most cells hold whole multiples of their smallest value.
    fn by_multiples(&self) -> Option<Content> {
        const LEVELS_COMPARED: usize = 6;
        let lowest_levels = self.cells.values().map(|entries| {
            let mut levels: Vec<_> = entries.iter().map(|&(_, x)| x).collect();
            levels.sort_unstable_by(f64::total_cmp);
            levels.dedup();
            levels.truncate(LEVELS_COMPARED);
            levels
        });
        let telling: Vec<_> = lowest_levels.filter(|levels| levels.len() > 1).collect();
        let holds_multiples = |levels: &[f64], content| {
            let undo = |x: f64| match content {
                Content::Log(base) => (x * base.ln()).exp_m1(),
                _ => x,
            };
            let mut ratios = levels[1..].iter().map(|&x| undo(x) / undo(levels[0]));
            ratios.all(|ratio| (1.5..1e4).contains(&ratio) && (ratio - ratio.round()).abs() < 0.02)
        };
        let logs = [LogBase::Natural, LogBase::Two, LogBase::Ten].map(Content::Log);
        [Content::Normalized]
            .into_iter()
            .chain(logs)
            .find(|&content| {
                let fitting = telling
                    .iter()
                    .filter(|levels| holds_multiples(levels, content));
                2 * fitting.count() > telling.len()
            })
    }

    fn by_size(&self) -> Content {
        let values = || self.cells.values().flatten().map(|&(_, x)| x);
        let largest = values().fold(0.0, f64::max);
        let is_clipped = largest.fract() == 0.0 && values().filter(|&x| x == largest).count() > 2;
        if self.cells_have_one_total() {
            Content::Normalized
        } else if is_clipped || largest <= 1.0 || self.genes_have_unit_variance() {
            Content::Scaled
        } else if largest > LARGEST_LOG {
            Content::Normalized
        } else {
            Content::Log(LogBase::Unknown)
        }
    }

    fn cells_have_one_total(&self) -> bool {
        let total = |entries: &Vec<(usize, f64)>| entries.iter().map(|&(_, x)| x).sum();
        let totals: Vec<f64> = self.cells.values().map(total).collect();
        totals.len() > 1 && totals.iter().all(|x| (x / totals[0] - 1.0).abs() < 1e-3)
    }

    /// As after scaling without centring, judged by the genes that have enough values to tell.
    fn genes_have_unit_variance(&self) -> bool {
        let mut genes = BTreeMap::<usize, (usize, f64, f64)>::new();
        for &(gene, x) in self.cells.values().flatten() {
            let (n, sum, squares) = genes.entry(gene).or_default();
            (*n, *sum, *squares) = (*n + 1, *sum + x, *squares + x * x);
        }
        let n_cells = self.n_cells as f64;
        let telling = genes
            .values()
            .filter(|gene| gene.0 >= (self.n_cells / 2).min(30));
        let variances =
            telling.map(|(_, sum, squares)| (squares - sum * sum / n_cells) / (n_cells - 1.0));
        let n_unit = variances
            .clone()
            .filter(|x| (0.8..1.25).contains(x))
            .count();
        3 * n_unit > 2 * variances.count()
    }
}
