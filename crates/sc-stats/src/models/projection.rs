//! What is left of a response, or of a group's indicator, once covariates have explained what they can.
//!
//! By the Frisch–Waugh–Lovell theorem, that is all a linear model needs to test the indicator, so one
//! factorisation of the covariates serves every comparison.

use ndarray::{Array2, ArrayView2};

use super::newton::dot;
use crate::Result;

/// A sum of squares that shrinks to this share of itself has vanished, and what is left is rounding.
pub(super) const VANISHED: f64 = 1e-10;

/// An orthonormal basis of some covariates.
pub(super) struct Projection {
    /// One basis vector in each row.
    vectors: Array2<f64>,
}

impl Projection {
    /// Takes rows × covariates; dependent covariates are dropped.
    pub fn new(covariates: ArrayView2<'_, f64>) -> Result<Self> {
        let vectors = sc_linalg::thin_qr(covariates)?.q.reversed_axes();
        Ok(Self { vectors })
    }

    /// Rows × independent covariates.
    pub fn basis(&self) -> ArrayView2<'_, f64> {
        self.vectors.t()
    }

    /// The number of independent covariates.
    pub fn rank(&self) -> usize {
        self.vectors.nrows()
    }

    /// Replaces a response by its residuals, and returns their sum of squares: exactly 0 for a perfect fit.
    pub fn remove(&self, response: &mut [f64]) -> f64 {
        let size = dot(response, response);
        for vector in self.vectors.rows() {
            let along: f64 = vector.iter().zip(&*response).map(|(x, y)| x * y).sum();
            response
                .iter_mut()
                .zip(vector)
                .for_each(|(y, x)| *y -= along * x);
        }
        let rest = dot(response, response);
        if rest > 1e-26 * size {
            return rest;
        }
        response.fill(0.0);
        0.0
    }

    /// The residual sum of squares of the indicator of `rows`, unless the covariates explain all of it.
    pub fn unexplained(&self, rows: impl Iterator<Item = usize> + Clone) -> Option<f64> {
        let n = rows.clone().count() as f64;
        let along = self
            .vectors
            .rows()
            .into_iter()
            .map(|vector| rows.clone().map(|row| vector[row]).sum::<f64>());
        let rest = n - along.map(|along| along * along).sum::<f64>();
        (rest > VANISHED * n).then_some(rest)
    }
}
