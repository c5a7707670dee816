//! Normalisation for sequencing depth: ln(1 + count / depth × total).

use std::fmt;

use sc_core::{Block, CellSource, Extent, OptionError, Progress, Scale, Subset};

use crate::{Error, Result, median};

/// The depth that every cell is scaled to. A cell's own depth is its total count, unless one is given.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Normalization {
    /// This total; by default, 10,000.
    FixedTotal(f64),
    /// The median depth of the cells that have any counts.
    MedianTotal,
    /// The mean depth: counts are divided by size factors that average 1. Given depths may be
    /// size factors from another tool, in any unit.
    SizeFactors,
    /// Counts are left as they are.
    None,
}

impl Default for Normalization {
    fn default() -> Self {
        Self::FixedTotal(10_000.0)
    }
}

impl Normalization {
    /// The common depth for cells of these depths, or `None` if they are not scaled.
    ///
    /// # Errors
    /// If a fixed total is not a positive number.
    pub fn total(self, depths: &[f64]) -> Result<Option<f64>> {
        let mut positive: Vec<f64> = depths.iter().copied().filter(|&x| x > 0.0).collect();
        Ok(match self {
            Self::FixedTotal(total) if total > 0.0 && total.is_finite() => Some(total),
            Self::FixedTotal(total) => {
                let value = format_args!("a total of {total}");
                return Err(OptionError::new("normalization", value, "a positive total").into());
            }
            Self::None => None,
            _ if positive.is_empty() => None,
            Self::MedianTotal => Some(median(&mut positive)),
            Self::SizeFactors => Some(positive.iter().sum::<f64>() / positive.len() as f64),
        })
    }

    /// Whether the [total](Self::total) depends on the cells, so that none can be scaled before all are read.
    pub fn needs_all_depths(self) -> bool {
        matches!(self, Self::MedianTotal | Self::SizeFactors)
    }
}

/// A source's cells as log values, computed as they are read. Log values pass through unchanged.
///
/// ```
/// use ndarray::array;
/// use sc_core::{CellSource, Counts, Silent};
/// use sc_stats::{Normalization, Normalized};
///
/// let counts = Counts::new(array![[1, 3], [10, 30]]);
/// let logs = Normalized::new(&counts, Normalization::FixedTotal(4.0), None, &Silent)?;
/// assert_eq!(logs.gene_slice(0..1)?.values(), [1_f64.ln_1p(); 2]);
///
/// let again = Normalized::new(&logs, Normalization::default(), None, &Silent)?;
/// assert_eq!(again.gene_slice(0..2)?, logs.gene_slice(0..2)?);
/// # Ok::<(), sc_stats::Error>(())
/// ```
pub struct Normalized<'a> {
    source: &'a dyn CellSource,
    depths: Option<Vec<f64>>,
    total: Option<f64>,
}

impl<'a> Normalized<'a> {
    /// Prepares to normalise. Without `depths`, one pass over a source of counts finds them.
    ///
    /// # Errors
    /// If that pass fails, or there is not one finite, non-negative depth for each cell.
    pub fn new(
        source: &'a dyn CellSource,
        normalization: Normalization,
        depths: Option<&[f64]>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let depths = match (source.scale(), depths) {
            (Scale::Log, _) => None,
            (Scale::Counts, None) => Some(source.cell_totals(progress)?),
            (Scale::Counts, Some(depths)) => Some(check_depths(source, depths)?.to_vec()),
        };
        let total = match &depths {
            Some(depths) => normalization.total(depths)?,
            None => None,
        };
        Ok(Self {
            source,
            depths,
            total,
        })
    }

    /// Some of the source's cells, normalised as they are among all.
    pub(crate) fn of_part<'p>(&self, part: &'p Subset<'_>) -> Normalized<'p> {
        let pick = |depths: &[f64]| part.cells().iter().map(|&cell| depths[cell]).collect();
        Normalized {
            source: part,
            depths: self.depths().map(pick),
            total: self.total,
        }
    }

    /// Each cell's depth, unless the source held log values.
    pub fn depths(&self) -> Option<&[f64]> {
        self.depths.as_deref()
    }

    /// The depth that cells are scaled to, if they are.
    pub fn total(&self) -> Option<f64> {
        self.total
    }

    /// A count of one cell, scaled but not logged.
    #[inline]
    pub fn scaled(&self, cell: usize, count: f64) -> f64 {
        match &self.depths {
            Some(depths) => scale(count, depths[cell], self.total),
            None => count,
        }
    }
}

/// A count in a cell of this depth, as if the cell had the depth `total`.
#[inline]
pub(crate) fn scale(count: f64, depth: f64, total: Option<f64>) -> f64 {
    // Dividing first makes equal shares of different depths tie exactly.
    total.map_or(count, |total| count / depth * total)
}

pub(crate) fn check_depths<'d>(source: &dyn CellSource, depths: &'d [f64]) -> Result<&'d [f64]> {
    sc_core::Error::check_length("depths", depths.len(), source.n_cells())?;
    match depths.iter().position(|x| !(x.is_finite() && *x >= 0.0)) {
        Some(cell) => Err(Error::BadValue {
            what: format!("the depth of cell {}", source.describe_cell(cell)),
            value: depths[cell],
            expected: "finite and not negative",
        }),
        None => Ok(depths),
    }
}

/// The error for a count in a cell whose given depth is 0.
pub(crate) fn count_without_depth(
    source: &dyn CellSource,
    (cell, gene, value): (usize, usize, f64),
) -> sc_core::Error {
    sc_core::Error::BadValue {
        cell: source.describe_cell(cell),
        gene: source.describe_gene(gene),
        value,
        expected: "a cell with counts needs a depth above 0",
    }
}

impl CellSource for Normalized<'_> {
    sc_core::forward_to_source! {
        fn n_cells() -> usize;
        fn n_genes() -> usize;
        fn n_blocks() -> usize;
        fn extent(index) -> Extent;
        fn describe_cell(cell) -> String;
        fn describe_gene(gene) -> String;
    }

    fn scale(&self) -> Scale {
        Scale::Log
    }

    fn load(&self, index: usize, block: &mut Block) -> sc_core::Result<()> {
        if self.source.scale() == Scale::Log {
            return self.source.load(index, block);
        }
        self.source.read(index, block)?;
        // Most neighbouring counts of a cell are equal, and the logarithm is most of the cost.
        let (mut last, mut last_log, mut bad) = (0.0, 0.0, None);
        block.map_values(|cell, gene, count| {
            let scaled = self.scaled(cell, count);
            if scaled != last {
                (last, last_log) = (scaled, scaled.ln_1p());
                bad = bad.or(scaled.is_infinite().then_some((cell, gene, count)));
            }
            last_log
        });
        bad.map_or(Ok(()), |entry| Err(count_without_depth(self.source, entry)))
    }
}

impl fmt::Debug for Normalized<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Normalized")
            .field("total", &self.total)
            .finish_non_exhaustive()
    }
}
