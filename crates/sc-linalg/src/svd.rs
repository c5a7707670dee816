//! The thin singular value decomposition of a dense matrix, in O(mn · min(m, n)) time.

use ndarray::{Array1, Array2, ArrayView2};

use crate::error::check_finite;
use crate::{Result, backend, leading_sign};

/// A matrix as `left · diag(values) · rightᵀ`.
#[derive(Clone, Debug, PartialEq)]
pub struct Svd {
    /// The left singular vectors, one in each column.
    pub left: Array2<f64>,
    /// The singular values, descending.
    pub values: Array1<f64>,
    /// The right singular vectors, one in each column, with its [largest entry positive](leading_sign).
    pub right: Array2<f64>,
}

/// All min(rows, columns) singular values of a matrix, with their vectors.
///
/// ```
/// let svd = sc_linalg::thin_svd(ndarray::array![[3.0], [4.0]].view())?;
/// assert!((svd.values[0] - 5.0).abs() < 1e-12 && (svd.left[[1, 0]] - 0.8).abs() < 1e-12);
/// # Ok::<(), sc_linalg::Error>(())
/// ```
///
/// # Errors
/// If the matrix is not finite.
pub fn thin_svd(matrix: ArrayView2<'_, f64>) -> Result<Svd> {
    check_finite(matrix)?;
    if matrix.is_empty() {
        return Ok(Svd {
            left: Array2::zeros((matrix.nrows(), 0)),
            values: Array1::zeros(0),
            right: Array2::zeros((matrix.ncols(), 0)),
        });
    }
    let mut svd = backend::thin_svd(matrix)?;
    for (mut left, mut right) in svd
        .left
        .columns_mut()
        .into_iter()
        .zip(svd.right.columns_mut())
    {
        let sign = leading_sign(right.view());
        left *= sign;
        right *= sign;
    }
    Ok(svd)
}
