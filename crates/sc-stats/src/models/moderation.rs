//! Least-squares estimates, and their t statistics with variances pooled across genes.

use crate::Result;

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
