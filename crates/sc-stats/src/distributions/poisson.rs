//! The Poisson distribution: counts that vary by the sampling of molecules alone.

use rand::{Rng, RngExt};
use sc_core::Block;

use super::{CountDistribution, fit_family};
use crate::Result;
use crate::models::CountFamily;

/// Counts whose variance equals their mean.
///
/// ```
/// use sc_stats::distributions::{CountDistribution, Poisson};
///
/// let fitted = Poisson::fit(&[1.0, 5.0], Some(&[1000.0, 2000.0]))?;
/// assert!((fitted.mean - 0.002).abs() < 1e-12);
/// # Ok::<(), sc_stats::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Poisson {
    /// The mean count at depth 1.
    pub mean: f64,
}

impl CountDistribution for Poisson {
    fn fit_genes(genes: &Block, depths: Option<&[f64]>) -> Result<Vec<Self>> {
        fit_family(genes, depths, CountFamily::Fixed(0.0), |[mean, ..]| Self {
            mean,
        })
    }

    fn mean_at(&self, depth: f64) -> f64 {
        self.mean * depth
    }

    fn variance_at(&self, depth: f64) -> f64 {
        self.mean_at(depth)
    }

    fn ln_probability(&self, count: u64, depth: f64) -> f64 {
        let (count, mean) = (count as f64, self.mean_at(depth));
        if count == 0.0 {
            return -mean;
        }
        count * mean.ln() - mean - libm::lgamma(count + 1.0)
    }

    fn sample<R: Rng + ?Sized>(&self, depth: f64, generator: &mut R) -> f64 {
        match self.mean_at(depth) {
            0.0 => 0.0,
            mean => {
                rand_distr::Poisson::new(mean).map_or(f64::NAN, |poisson| generator.sample(poisson))
            }
        }
    }
}
