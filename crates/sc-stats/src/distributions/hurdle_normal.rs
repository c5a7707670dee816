//! The distribution of log values in the hurdle model (Finak et al. 2015).

use std::f64::consts::TAU;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::{Error, Moments, Result};

/// Log values that are 0 if the gene is not detected, and normal if it is.
///
/// ```
/// use sc_stats::distributions::HurdleNormal;
///
/// let fitted = HurdleNormal::fit(&[0.0, 0.0, 2.0, 4.0])?;
/// assert_eq!(fitted, HurdleNormal { detection: 0.5, mean: 3.0, deviation: 1.0 });
/// # Ok::<(), sc_stats::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HurdleNormal {
    /// The probability that a value is not 0.
    pub detection: f64,
    /// The mean of the values that are not.
    pub mean: f64,
    /// Their standard deviation.
    pub deviation: f64,
}

impl HurdleNormal {
    /// Fits log values, zeros included, by maximum likelihood. If all are 0, so are the parameters.
    ///
    /// # Errors
    /// If a value is not finite.
    pub fn fit(values: &[f64]) -> Result<Self> {
        if let Some(cell) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::BadValue {
                what: format!("the log value of cell {cell}"),
                value: values[cell],
                expected: "finite",
            });
        }
        let detected: Vec<f64> = values
            .iter()
            .copied()
            .filter(|&value| value != 0.0)
            .collect();
        let moments = Moments::of(&detected);
        Ok(Self {
            detection: detected.len() as f64 / values.len().max(1) as f64,
            mean: moments.mean,
            deviation: (moments.squared_deviations / detected.len().max(1) as f64).sqrt(),
        })
    }

    /// The natural logarithm of the probability of a 0, or of the density at any other value.
    pub fn ln_density(&self, value: f64) -> f64 {
        if value == 0.0 {
            return (-self.detection).ln_1p();
        }
        let z = (value - self.mean) / self.deviation;
        (self.detection / self.deviation).ln() - 0.5 * (z * z + TAU.ln())
    }

    /// Draws one cell's value. The normal part is not truncated, so it can be negative.
    pub fn sample<R: Rng + ?Sized>(&self, generator: &mut R) -> f64 {
        if generator.random::<f64>() >= self.detection {
            return 0.0;
        }
        self.mean + self.deviation * generator.sample::<f64, _>(StandardNormal)
    }
}
