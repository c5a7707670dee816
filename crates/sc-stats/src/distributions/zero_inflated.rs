//! The zero-inflated negative binomial distribution.

use rand::{Rng, RngExt};
use sc_core::Block;

use super::{CountDistribution, NegativeBinomial, fit_family};
use crate::Result;
use crate::models::CountFamily;

/// Negative binomial counts, of which a share is replaced by zeros whatever the depth.
///
/// ```
/// use sc_stats::distributions::{CountDistribution, ZeroInflatedNegativeBinomial};
///
/// let fitted = ZeroInflatedNegativeBinomial::fit(&[0.0, 48.0, 50.0, 52.0], None)?;
/// assert!((fitted.inflation - 0.25).abs() < 1e-6 && (fitted.counts.mean - 50.0).abs() < 1e-4);
/// # Ok::<(), sc_stats::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZeroInflatedNegativeBinomial {
    /// The counts of the cells that are not replaced.
    pub counts: NegativeBinomial,
    /// The probability that a cell's count is replaced by 0.
    pub inflation: f64,
}

impl CountDistribution for ZeroInflatedNegativeBinomial {
    fn fit_genes(genes: &Block, depths: Option<&[f64]>) -> Result<Vec<Self>> {
        let make = |[mean, dispersion, inflation]: [f64; 3]| Self {
            counts: NegativeBinomial { mean, dispersion },
            inflation,
        };
        fit_family(genes, depths, CountFamily::ZeroInflated, make)
    }

    fn mean_at(&self, depth: f64) -> f64 {
        (1.0 - self.inflation) * self.counts.mean_at(depth)
    }

    fn variance_at(&self, depth: f64) -> f64 {
        let mean = self.counts.mean_at(depth);
        (1.0 - self.inflation) * (self.counts.variance_at(depth) + self.inflation * mean * mean)
    }

    fn ln_probability(&self, count: u64, depth: f64) -> f64 {
        let sampled = (-self.inflation).ln_1p() + self.counts.ln_probability(count, depth);
        if count == 0 && self.inflation > 0.0 {
            (self.inflation + sampled.exp()).ln()
        } else {
            sampled
        }
    }

    fn sample<R: Rng + ?Sized>(&self, depth: f64, generator: &mut R) -> f64 {
        if generator.random::<f64>() < self.inflation {
            0.0
        } else {
            self.counts.sample(depth, generator)
        }
    }
}
