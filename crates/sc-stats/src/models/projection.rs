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

/// The least-squares estimate of one coefficient.
#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub effect: f64,
    /// The residual variance over the variance of the effect.
    pub information: f64,
    /// The residual variance; 0 if it has no degrees of freedom.
    pub variance: f64,
    pub degrees_of_freedom: f64,
}

impl Estimate {
    /// Takes the sums of squares and of products of the residuals of a term `x` and a response `y`.
    pub fn new(xx: f64, xy: f64, yy: f64, degrees_of_freedom: usize) -> Self {
        let rest = yy - xy * xy / xx;
        let varies = degrees_of_freedom > 0 && rest > 1e-13 * yy;
        let degrees_of_freedom = degrees_of_freedom as f64;
        let variance = if varies {
            rest / degrees_of_freedom
        } else {
            0.0
        };
        Self {
            effect: xy / xx,
            information: xx,
            variance,
            degrees_of_freedom,
        }
    }
}

/// Each estimate's moderated t and its degrees of freedom (Smyth 2004), unless it has no variance even so.
pub(super) fn moderate(
    estimates: &[Option<Estimate>],
    trend_on: Option<&[f64]>,
) -> Result<Vec<Option<(f64, f64)>>> {
    let each = |part: fn(Estimate) -> f64| -> Vec<f64> {
        estimates
            .iter()
            .map(|estimate| estimate.map_or(0.0, part))
            .collect()
    };
    let freedom = each(|estimate| estimate.degrees_of_freedom);
    let squeezed = crate::empirical_bayes::squeeze_variances(
        &each(|estimate| estimate.variance),
        &freedom,
        trend_on,
    )?;
    // The prior cannot know more than all the genes that it was learnt from.
    let pooled: f64 = freedom.iter().sum();
    let moderated = |(estimate, &variance): (&Option<Estimate>, &f64)| {
        let estimate = estimate.as_ref()?;
        let freedom = pooled.min(estimate.degrees_of_freedom + squeezed.prior.degrees_of_freedom);
        (variance > 0.0 && freedom > 0.0).then(|| {
            (
                estimate.effect * (estimate.information / variance).sqrt(),
                freedom,
            )
        })
    };
    Ok(estimates
        .iter()
        .zip(&squeezed.variances)
        .map(moderated)
        .collect())
}
