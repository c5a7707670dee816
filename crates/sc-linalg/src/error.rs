//! Why a matrix cannot be decomposed.

use ndarray::ArrayView2;

/// The result of a decomposition.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A matrix that a decomposition cannot use.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix has the wrong shape.
    #[error("the matrix is {} × {}; it must be {} × {}", found.0, found.1, expected.0, expected.1)]
    Shape {
        /// Its rows and columns.
        found: (usize, usize),
        /// What would work.
        expected: (usize, usize),
    },
    /// An entry is NaN or infinite.
    #[error("the matrix holds {value} at row {row}, column {column}; entries must be finite")]
    BadValue {
        /// The entry.
        value: f64,
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
    },
    /// A product with an [`Operator`](crate::Operator) is NaN or infinite.
    #[error(
        "the matrix holds NaN, infinity or a value too large to square; entries must be finite"
    )]
    NotFiniteProduct,
    /// A matrix that must be positive definite is singular or indefinite.
    #[error("the matrix is not positive definite; drop dependent columns or add to its diagonal")]
    NotPositiveDefinite,
    /// An option is out of range.
    #[error("`{name}` is {value}; it must be {expected}")]
    Option {
        /// The option.
        name: &'static str,
        /// Its value.
        value: f64,
        /// What would work.
        expected: &'static str,
    },
    /// An iteration did not settle.
    #[error("the decomposition did not converge")]
    NotConverged,
}

pub(crate) fn check_finite(matrix: ArrayView2<'_, f64>) -> Result<()> {
    match matrix.indexed_iter().find(|(_, value)| !value.is_finite()) {
        Some(((row, column), &value)) => Err(Error::BadValue { value, row, column }),
        None => Ok(()),
    }
}

/// Checks that a matrix is `order` × `order` and finite.
pub(crate) fn check_square(matrix: ArrayView2<'_, f64>, order: usize) -> Result<()> {
    let (found, expected) = (matrix.dim(), (order, order));
    if found != expected {
        return Err(Error::Shape { found, expected });
    }
    check_finite(matrix)
}
