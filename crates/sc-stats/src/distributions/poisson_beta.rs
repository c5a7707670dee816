//! The Poisson-Beta distribution: the steady state of a gene that switches on and off (Vu et al. 2016).
//!
//! With activation rate a, inactivation rate b and λ = depth · transcription rate, a count is Poisson
//! with mean λB, where B ~ Beta(a, b). Integrating over B, and applying Kummer's transformation,
//!
//! P(y) = Poisson(y; λ) · B(a + y, b) / B(a, b) · ₁F₁(b; a + b + y; λ).
//!
//! The series of ₁F₁ has positive terms, and is summed outwards from its peak in O(√λ) time. A fit
//! takes some 200 passes over the distinct pairs of count and depth.

use rand::{Rng, RngExt};
use rand_distr::Beta;
use rayon::prelude::*;
use sc_core::{Block, Lane};

use super::{CountDistribution, NegativeBinomial, Poisson, unfit};
use crate::models::newton::{Expansion, FREE, maximize};
use crate::tail::ln_beta;
use crate::{Result, Untestable};

/// The bounds of ln a and ln b. The Poisson and negative binomial distributions lie at infinity.
const LN_RATES: (f64, f64) = (-7.0, 7.0);

/// Counts of a gene that is transcribed in bursts. Rates are relative to the decay of its RNA.
///
/// ```
/// use sc_stats::distributions::{CountDistribution, PoissonBeta};
///
/// // A gene that switches slowly is mostly off or fully on.
/// let slow = PoissonBeta { activation: 0.2, inactivation: 0.2, transcription: 50.0 };
/// let [off, between, on] = [0, 25, 45].map(|count| slow.ln_probability(count, 1.0));
/// assert!(between < off && between < on && slow.mean_at(1.0) == 25.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PoissonBeta {
    /// The rate at which the gene switches on: the frequency of bursts.
    pub activation: f64,
    /// The rate at which it switches off.
    pub inactivation: f64,
    /// The mean count at depth 1 of a cell in which it stays on.
    pub transcription: f64,
}

impl PoissonBeta {
    /// The squared coefficient of variation of the rate: the variance is μ + dispersion · μ².
    pub fn dispersion(&self) -> f64 {
        self.inactivation / (self.activation * (self.activation + self.inactivation + 1.0))
    }

    /// Takes the logarithms of the mean, a and b, which are less entangled than the three rates.
    fn from_logs(logs: [f64; 3]) -> Self {
        let [mean, activation, inactivation] = logs.map(f64::exp);
        Self {
            activation,
            inactivation,
            transcription: mean * (1.0 + inactivation / activation),
        }
    }

    fn fit_from(start: NegativeBinomial, cells: &[(u64, f64, f64)]) -> Option<Self> {
        if start.mean == 0.0 {
            return Some(Self {
                activation: 1.0,
                inactivation: 1.0,
                transcription: 0.0,
            });
        }
        let ln_likelihood = |logs: [f64; 3]| {
            let model = Self::from_logs(logs);
            cells
                .iter()
                .map(|&(count, depth, n)| n * model.ln_probability(count, depth))
                .sum()
        };
        // The a that, with this b, gives the negative binomial's variance.
        let b: f64 = 3.0;
        let a = 0.5 * (((b + 1.0).powi(2) + 4.0 * b / start.dispersion.max(1e-3)).sqrt() - b - 1.0);
        let mut point = [start.mean.ln(), a.ln(), b.ln()];
        let expand = &mut |point: &[f64], sum: &mut Expansion| {
            sum.by_differences(point, [1e-3; 3], ln_likelihood)
        };
        maximize(&mut point, &[FREE, LN_RATES, LN_RATES], expand)?;
        Some(Self::from_logs(point))
    }
}

impl CountDistribution for PoissonBeta {
    fn fit_genes(genes: &Block, depths: Option<&[f64]>) -> Result<Vec<Self>> {
        let fit = |(gene, start)| {
            let gene = genes.lane(gene);
            Self::fit_from(start, &distinct_cells(genes, gene, depths))
                .ok_or_else(|| unfit(gene, Untestable::NotConverged))
        };
        let fits: Vec<_> = NegativeBinomial::fit_genes(genes, depths)?
            .into_par_iter()
            .enumerate()
            .map(fit)
            .collect();
        fits.into_iter().collect()
    }

    fn mean_at(&self, depth: f64) -> f64 {
        depth * self.transcription * self.activation / (self.activation + self.inactivation)
    }

    fn variance_at(&self, depth: f64) -> f64 {
        let mean = self.mean_at(depth);
        mean * (1.0 + self.dispersion() * mean)
    }

    fn ln_probability(&self, count: u64, depth: f64) -> f64 {
        let (a, b, y) = (self.activation, self.inactivation, count as f64);
        let peak = Poisson {
            mean: self.transcription,
        };
        let shares = if count == 0 {
            0.0
        } else {
            ln_beta(a + y, b) - ln_beta(a, b)
        };
        peak.ln_probability(count, depth) + shares + ln_kummer(b, a + b + y, peak.mean_at(depth))
    }

    fn sample<R: Rng + ?Sized>(&self, depth: f64, generator: &mut R) -> f64 {
        let share = Beta::new(self.activation, self.inactivation)
            .map_or(f64::NAN, |beta| generator.sample(beta));
        Poisson {
            mean: self.transcription * share,
        }
        .sample(depth, generator)
    }
}

/// Each distinct count and depth of a gene, with its number of cells.
fn distinct_cells(genes: &Block, gene: Lane<'_>, depths: Option<&[f64]>) -> Vec<(u64, f64, f64)> {
    let rows = genes.extent().cells.clone();
    let mut cells: Vec<(u64, f64)> = rows
        .clone()
        .map(|row| (0, depths.map_or(1.0, |depths| depths[row])))
        .collect();
    gene.entries()
        .for_each(|(row, count)| cells[row - rows.start].0 = count as u64);
    cells.retain(|&(_, depth)| depth > 0.0);
    cells.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    cells
        .chunk_by(|a, b| a == b)
        .map(|run| (run[0].0, run[0].1, run.len() as f64))
        .collect()
}

/// ln ₁F₁(b; c; x), for 0 < b < c and x ≥ 0.
fn ln_kummer(b: f64, c: f64, x: f64) -> f64 {
    const NEGLIGIBLE: f64 = 1e-17;
    if !(0.0 < b && b < c && (0.0..1e15).contains(&x)) {
        return f64::NAN;
    }
    let ratio = |k: f64| (b + k) * x / ((c + k) * (k + 1.0));
    // Terms rise between the roots of ratio(k) = 1, and fall elsewhere.
    let half = 0.5 * (x - c - 1.0);
    let mut peak = (half + (half * half + b * x - c).sqrt()).ceil().max(0.0);
    let mut ln_peak = 0.0;
    if peak > 0.0 {
        ln_peak =
            peak * x.ln() - libm::lgamma(peak + 1.0) + ln_beta(b + peak, c - b) - ln_beta(b, c - b);
    }
    if ln_peak < -600.0 {
        (peak, ln_peak) = (0.0, 0.0);
    }
    let (mut sum, mut term, mut k) = (1.0, 1.0, peak);
    while term > NEGLIGIBLE * sum {
        term *= ratio(k);
        (sum, k) = (sum + term, k + 1.0);
    }
    // Below the peak, terms may rise again to the first, which is 1.
    let first = (-ln_peak).exp();
    (term, k) = (1.0, peak);
    while k > 0.0 && first.max(term) > NEGLIGIBLE * sum {
        k -= 1.0;
        term /= ratio(k);
        sum += term;
    }
    ln_peak + sum.ln()
}
