//! The Cholesky factorisation `A = L Lᵀ` of a positive definite matrix, in O(n³) time.

use ndarray::{Array2, ArrayView2, s};

use crate::error::check_square;
use crate::{Error, Result, backend, matmul};

/// A positive definite matrix, factored for solving.
///
/// Its solvers panic if the right-hand side has not as many rows as the matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Cholesky {
    lower: Array2<f64>,
}

/// Factors a positive definite matrix, read from its lower triangle.
///
/// ```
/// use ndarray::array;
///
/// let factor = sc_linalg::cholesky(array![[4.0, 2.0], [2.0, 2.0]].view())?;
/// assert_eq!(factor.lower(), array![[2.0, 0.0], [1.0, 1.0]]);
/// assert_eq!(factor.solve(array![[8.0], [6.0]].view()), array![[1.0], [2.0]]);
/// # Ok::<(), sc_linalg::Error>(())
/// ```
///
/// # Errors
/// If the matrix is not square, not finite, or not positive definite beyond rounding.
pub fn cholesky(matrix: ArrayView2<'_, f64>) -> Result<Cholesky> {
    check_square(matrix, matrix.nrows())?;
    if matrix.is_empty() {
        return Ok(Cholesky {
            lower: Array2::zeros((0, 0)),
        });
    }
    let lower = backend::cholesky(matrix)?;
    // Rounding can leave a singular matrix a tiny positive pivot, which the backends accept.
    let noise = 4.0 * f64::EPSILON * matrix.nrows() as f64;
    let mut pivots = lower.diag().into_iter().zip(matrix.diag());
    if pivots.any(|(pivot, entry)| pivot * pivot <= noise * entry) {
        return Err(Error::NotPositiveDefinite);
    }
    Ok(Cholesky { lower })
}

impl Cholesky {
    /// The lower triangular factor `L`.
    pub fn lower(&self) -> ArrayView2<'_, f64> {
        self.lower.view()
    }

    /// `A⁻¹ right`.
    pub fn solve(&self, right: ArrayView2<'_, f64>) -> Array2<f64> {
        self.solve_upper(self.solve_lower(right).view())
    }

    /// `L⁻¹ right`, which whitens columns whose covariance is `A`.
    pub fn solve_lower(&self, right: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut solution = right.as_standard_layout().into_owned();
        backend::substitute(self.lower(), solution.view_mut());
        solution
    }

    /// `L⁻ᵀ right`.
    pub(crate) fn solve_upper(&self, right: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut solution = right.as_standard_layout().into_owned();
        // With its rows and columns reversed, an upper triangle is a lower one.
        let reversed = self.lower.slice(s![..;-1, ..;-1]).reversed_axes();
        backend::substitute(reversed, solution.slice_mut(s![..;-1, ..]));
        solution
    }

    /// `A⁻¹`.
    pub fn inverse(&self) -> Array2<f64> {
        let half = self.solve_lower(Array2::eye(self.lower.nrows()).view());
        matmul(half.t(), half.view())
    }
}
