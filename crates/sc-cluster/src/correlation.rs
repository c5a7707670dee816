//! Pearson and Spearman correlations between rows.
//!
//! Each row, or its mid-ranks, is centred and scaled to unit length; the correlations are then
//! matrix products, in O(rows² × columns) time.

use std::fmt;

use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::error::check_coordinates;
use crate::memory::check_memory;
use crate::{MemoryLimit, Result};

/// A kind of correlation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Correlation {
    /// Of the values.
    #[default]
    Pearson,
    /// Of their ranks, with ties at their mean rank.
    Spearman,
}

impl Correlation {
    /// Every kind.
    pub const ALL: &'static [Self] = &[Self::Pearson, Self::Spearman];
}

impl fmt::Display for Correlation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pearson => "pearson",
            Self::Spearman => "spearman",
        })
    }
}

/// The correlation of every row with every other. For genes, pass the transpose.
///
/// A constant row has a correlation of 1 with itself and 0 with all others.
///
/// ```
/// use ndarray::array;
/// use sc_cluster::{Correlation, correlation_matrix};
///
/// let cells = array![[1.0, 2.0, 3.0], [90.0, 8.0, 7.0], [5.0, 5.0, 5.0]];
/// let matrix = correlation_matrix(cells.view(), Correlation::Spearman, Default::default())?;
/// assert!((matrix[[0, 1]] + 1.0).abs() < 1e-15 && matrix[[0, 2]] == 0.0);
/// # Ok::<(), sc_cluster::Error>(())
/// ```
///
/// # Errors
/// If the matrix would pass `limit`, or a value is not finite.
pub fn correlation_matrix(
    rows: ArrayView2<'_, f64>,
    correlation: Correlation,
    limit: MemoryLimit,
) -> Result<Array2<f64>> {
    const BAND: usize = 96;
    let n = rows.nrows();
    check_memory(
        limit,
        n,
        n.saturating_mul(n),
        "take a subset, or raise the limit",
    )?;
    check_coordinates(rows)?;
    let unit = unit_rows(rows, correlation);
    let mut matrix = Array2::zeros((n, n));
    let bands: Vec<_> = matrix.axis_chunks_iter_mut(Axis(0), BAND).collect();
    bands
        .into_par_iter()
        .enumerate()
        .for_each(|(index, mut band)| {
            let (start, end) = (index * BAND, index * BAND + band.nrows());
            let (these, earlier) = (unit.slice(s![start..end, ..]), unit.slice(s![..end, ..]));
            sc_linalg::matmul_into(these, earlier.t(), band.slice_mut(s![.., ..end]));
        });
    for row in 0..n {
        for column in 0..row {
            let value = matrix[[row, column]].clamp(-1.0, 1.0);
            (matrix[[row, column]], matrix[[column, row]]) = (value, value);
        }
        matrix[[row, row]] = 1.0;
    }
    Ok(matrix)
}

/// Rows whose inner products are the correlations. A constant row becomes zeros.
pub(crate) fn unit_rows(rows: ArrayView2<'_, f64>, correlation: Correlation) -> Array2<f64> {
    let mut unit = rows.as_standard_layout().into_owned();
    let values = unit.as_slice_mut().expect("the layout is standard");
    values
        .par_chunks_mut(rows.ncols().max(1))
        .with_min_len(16)
        .for_each(|row| {
            if correlation == Correlation::Spearman {
                row.copy_from_slice(&sc_metrics::mid_ranks(row));
            }
            // Measured from its first value and in units of its reach, a row neither cancels nor underflows.
            let first = row[0];
            let reach = row
                .iter()
                .fold(0.0, |reach: f64, x| reach.max((x - first).abs()));
            if reach == 0.0 {
                return row.fill(0.0);
            }
            row.iter_mut().for_each(|x| *x = (*x - first) / reach);
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            let length = row
                .iter()
                .map(|x| (x - mean) * (x - mean))
                .sum::<f64>()
                .sqrt();
            row.iter_mut().for_each(|x| *x = (*x - mean) / length);
        });
    unit
}
