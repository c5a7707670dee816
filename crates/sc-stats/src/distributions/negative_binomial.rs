//! The negative binomial distribution: a Poisson count whose rate varies between cells as a gamma variable.

use rand::{Rng, RngExt};
use rand_distr::Gamma;
use sc_core::Block;

use super::{CountDistribution, Poisson, fit_family};
use crate::Result;
use crate::models::CountFamily;

/// Counts with mean μ and variance μ + dispersion · μ².
///
/// ```
/// use sc_stats::distributions::{CountDistribution, NegativeBinomial};
///
/// // Less variance than Poisson is fitted on the boundary.
/// let fitted = NegativeBinomial::fit(&[2.0, 3.0, 2.0, 1.0], None)?;
/// assert!((fitted.mean - 2.0).abs() < 1e-9 && fitted.dispersion == 0.0);
/// # Ok::<(), sc_stats::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NegativeBinomial {
    /// The mean count at depth 1.
    pub mean: f64,
    /// The squared coefficient of variation of the rate, which is 1/θ; 0 gives the Poisson distribution.
    pub dispersion: f64,
}

impl NegativeBinomial {
    /// The probabilities of the counts 0, 1, 2, … in a cell of this depth, without end.
    ///
    /// ```
    /// let geometric = sc_stats::distributions::NegativeBinomial { mean: 1.0, dispersion: 1.0 };
    /// assert!((geometric.probabilities(1.0).take(3).sum::<f64>() - 0.875).abs() < 1e-12);
    /// ```
    pub fn probabilities(&self, depth: f64) -> impl Iterator<Item = f64> + use<> {
        let (mean, dispersion) = (self.mean_at(depth), self.dispersion);
        let damped = mean / (1.0 + dispersion * mean);
        // The recurrence runs on the log scale for as long as the probabilities underflow.
        let mut ln_probability = self.ln_probability(0, depth);
        let mut probability = ln_probability.exp();
        (0_u64..).map(move |count| {
            let ratio = damped * (1.0 + count as f64 * dispersion) / (count + 1) as f64;
            let next = if ln_probability < -700.0 {
                ln_probability += ratio.ln();
                ln_probability.exp()
            } else {
                probability * ratio
            };
            std::mem::replace(&mut probability, next)
        })
    }
}

impl CountDistribution for NegativeBinomial {
    fn fit_genes(genes: &Block, depths: Option<&[f64]>) -> Result<Vec<Self>> {
        fit_family(
            genes,
            depths,
            CountFamily::NegativeBinomial,
            |[mean, dispersion, _]| Self { mean, dispersion },
        )
    }

    fn mean_at(&self, depth: f64) -> f64 {
        self.mean * depth
    }

    fn variance_at(&self, depth: f64) -> f64 {
        let mean = self.mean_at(depth);
        mean * (1.0 + self.dispersion * mean)
    }

    fn ln_probability(&self, count: u64, depth: f64) -> f64 {
        let (y, mean, size) = (count as f64, self.mean_at(depth), self.dispersion.recip());
        if size == f64::INFINITY {
            return Poisson { mean }.ln_probability(count, 1.0);
        }
        let ln_zero = -size * (mean / size).ln_1p();
        if count == 0 {
            return ln_zero;
        }
        ln_zero - y * (size / mean).ln_1p() - y.ln() - crate::tail::ln_beta(y, size)
    }

    fn sample<R: Rng + ?Sized>(&self, depth: f64, generator: &mut R) -> f64 {
        let rate = match self.dispersion {
            0.0 => 1.0,
            dispersion => Gamma::new(dispersion.recip(), dispersion)
                .map_or(f64::NAN, |gamma| generator.sample(gamma)),
        };
        Poisson {
            mean: self.mean * rate,
        }
        .sample(depth, generator)
    }
}
