//! A thin QR factorisation that reveals rank, in O(mn²) time.
//!
//! Columns are taken in order, and each is orthogonalised twice against those kept so far (classical
//! Gram–Schmidt with one repeat, which is orthogonal to rounding). A column of which next to nothing
//! remains is dependent. Keeping the order tells a caller *which* covariate is redundant.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::error::check_finite;
use crate::{Result, matmul, matmul_add};

/// A column is dependent if less than this share of its length lies outside the earlier columns' span.
const DEPENDENT: f64 = 1e-10;

/// A matrix as `q r`, where `q` is an orthonormal basis of its columns.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Qr {
    /// Rows × rank, with orthonormal columns, stored column by column.
    pub q: Array2<f64>,
    /// Rank × columns. Its independent columns form an upper triangle with a positive diagonal.
    pub r: Array2<f64>,
    /// The columns that are not combinations of earlier ones, ascending.
    pub independent: Vec<usize>,
}

/// Factors a matrix, setting aside each column that is a combination of earlier ones.
///
/// ```
/// let design = ndarray::array![[1.0, 2.0, 0.0], [1.0, 2.0, 1.0], [1.0, 2.0, 2.0]];
/// let qr = sc_linalg::thin_qr(design.view())?;
/// assert_eq!(qr.independent, [0, 2]);
/// let line = qr.least_squares(ndarray::array![1.0, 3.0, 5.0].view());
/// assert!((line[0] - 1.0).abs() < 1e-12 && line[1] == 0.0 && (line[2] - 2.0).abs() < 1e-12);
/// # Ok::<(), sc_linalg::Error>(())
/// ```
///
/// # Errors
/// If the matrix is not finite.
pub fn thin_qr(matrix: ArrayView2<'_, f64>) -> Result<Qr> {
    check_finite(matrix)?;
    let (n_rows, n_columns) = matrix.dim();
    let mut basis = Array2::zeros((0, n_rows));
    let mut r = Array2::zeros((n_rows.min(n_columns), n_columns));
    let mut independent = Vec::new();
    for (index, column) in matrix.columns().into_iter().enumerate() {
        let rank = independent.len();
        let mut rest: Array1<f64> = column.iter().copied().collect();
        let length = norm(&rest);
        for _ in 0..2 {
            let along = matmul(basis.view(), rest.view().insert_axis(Axis(1)));
            matmul_add(
                -1.0,
                basis.t(),
                along.view(),
                rest.view_mut().insert_axis(Axis(1)),
            );
            r.slice_mut(s![..rank, index])
                .scaled_add(1.0, &along.column(0));
        }
        let remaining = norm(&rest);
        if rank < n_rows && remaining > DEPENDENT * length {
            r[[rank, index]] = remaining;
            basis
                .push_row((rest / remaining).view())
                .expect("a row of the basis is a column long");
            independent.push(index);
        }
    }
    Ok(Qr {
        q: basis.reversed_axes(),
        r: r.slice_move(s![..independent.len(), ..]),
        independent,
    })
}

fn norm(vector: &Array1<f64>) -> f64 {
    vector.iter().map(|x| x * x).sum::<f64>().sqrt()
}

impl Qr {
    /// The number of independent columns.
    pub fn rank(&self) -> usize {
        self.independent.len()
    }

    /// The coefficients of the columns that best fit `response`; those of dependent columns are 0.
    ///
    /// # Panics
    /// If `response` is not as long as a column.
    pub fn least_squares(&self, response: ArrayView1<'_, f64>) -> Array1<f64> {
        let along = matmul(self.q.t(), response.insert_axis(Axis(1)));
        let mut coefficients = Array1::zeros(self.r.ncols());
        for (row, &column) in self.independent.iter().enumerate().rev() {
            let explained: f64 = self
                .r
                .row(row)
                .iter()
                .zip(&coefficients)
                .map(|(r, b)| r * b)
                .sum();
            coefficients[column] = (along[[row, 0]] - explained) / self.r[[row, column]];
        }
        coefficients
    }
}
