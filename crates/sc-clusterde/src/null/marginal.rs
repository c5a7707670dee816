//! One gene's negative binomial: its fit, and its distribution function in double precision.

use statrs::function::beta::{beta_reg, ln_beta};
use statrs::function::gamma::digamma;

use super::classes::{Class, DepthClasses};
use crate::population::Gene;

/// Up to this count, sums over 0, 1, 2, … are quicker than special functions.
const MAX_SUMMED: u32 = 128;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Marginal {
    /// The mean in each batch, at the mean depth.
    pub means: Vec<f64>,
    pub theta: f64,
}

impl Marginal {
    /// Takes each mean as Σy / Σs, and θ by maximum likelihood within e⁻⁵ and e⁷.
    pub fn fit(gene: &Gene, classes: &DepthClasses) -> Option<Self> {
        if gene.cells.len() <= 2 {
            return None;
        }
        let mut sums = vec![0.0; classes.classes.len()];
        // `above[k]` is the number of small counts that exceed k.
        let (mut above, mut large) = (Vec::new(), Vec::new());
        for (cell, count) in gene.entries() {
            sums[classes.of_cell[cell]] += f64::from(count);
            if count > MAX_SUMMED {
                large.push(f64::from(count));
            } else {
                above.resize(above.len().max(count as usize), 0.0);
                above[count as usize - 1] += 1.0;
            }
        }
        (1..above.len())
            .rev()
            .for_each(|k| above[k - 1] += above[k]);
        let mut means = vec![0.0; classes.batch_sizes.len()];
        for (class, sum) in classes
            .classes
            .iter()
            .zip(&sums)
            .filter(|(_, sum)| **sum > 0.0)
        {
            means[class.batch] += sum / classes.batch_sizes[class.batch];
        }

        let score = |theta: f64| {
            let of_small = (0..).zip(&above).map(|(k, n)| n / (theta + f64::from(k)));
            let at_theta = if large.is_empty() {
                0.0
            } else {
                digamma(theta)
            };
            let of_large = large.iter().map(|count| digamma(count + theta) - at_theta);
            let of_means = classes.classes.iter().zip(&sums).map(|(class, sum)| {
                let mean = means[class.batch] * class.size_factor;
                (class.n_cells * mean - sum) / (mean + theta)
                    - class.n_cells * (mean / theta).ln_1p()
            });
            of_small.chain(of_large).chain(of_means).sum::<f64>()
        };
        let (mut ln_theta, mut step) = (1.0_f64, 3.0);
        while step > 1e-3 {
            ln_theta += if score(ln_theta.exp()) > 0.0 {
                step
            } else {
                -step
            };
            step /= 2.0;
        }
        Some(Self {
            means,
            theta: ln_theta.exp(),
        })
    }

    pub fn in_class(&self, class: &Class) -> NegativeBinomial {
        NegativeBinomial {
            mean: self.means[class.batch] * class.size_factor,
            theta: self.theta,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct NegativeBinomial {
    pub mean: f64,
    pub theta: f64,
}

impl NegativeBinomial {
    /// P(count + 1) / P(count).
    fn ratio(self, count: f64) -> f64 {
        (count + self.theta) / (count + 1.0) * (self.mean / (self.mean + self.theta))
    }

    /// The probability of less than `count`, and that of `count` itself.
    pub fn below_and_at(self, count: u32) -> (f64, f64) {
        let Self { mean, theta } = self;
        let ln_zero = -theta * (mean / theta).ln_1p();
        if count == 0 || (count <= MAX_SUMMED && ln_zero > -600.0) {
            let step = |(below, at), k: u32| (below + at, at * self.ratio(k.into()));
            return (0..count).fold((0.0, ln_zero.exp()), step);
        }
        let count = f64::from(count);
        let ln_at = ln_zero - count * (theta / mean).ln_1p() - count.ln() - ln_beta(theta, count);
        (beta_reg(theta, count, theta / (mean + theta)), ln_at.exp())
    }

    /// The least count whose distribution function reaches `share`, which is Φ(`z`).
    ///
    /// It starts from the Wilson-Hilferty quantile of a gamma with the same moments, so neither its
    /// time nor its accuracy depends on the probability of zero, which may underflow.
    pub fn quantile(self, share: f64, z: f64) -> u32 {
        let spread = (1.0 / self.mean + 1.0 / self.theta) / 9.0;
        let guess = self.mean * (1.0 - spread + z.clamp(-5.0, 5.0) * spread.sqrt()).powi(3);
        let mut count = guess as u32;
        let (mut below, mut at) = self.below_and_at(count);
        // Probabilities that no longer add to the sum end a walk that rounding would prolong.
        while below + at < share && at > 1e-16 * below && count < u32::MAX {
            (below, at) = (below + at, at * self.ratio(count.into()));
            count += 1;
        }
        while below >= share && at > 1e-16 * below && count > 0 {
            count -= 1;
            at /= self.ratio(count.into());
            below -= at;
        }
        count
    }
}
