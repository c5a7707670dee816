//! The donor-level model of one cohort, which every inner test builds on.
//!
//! A broad effect must not be absorbed by the library sizes or pass for a hidden factor, nor leak
//! into the permutations. The remedies all use the labels, and would flatter labels that happen to
//! follow a hidden trait. So they apply only when the labels explain more of the data than chance
//! would. Otherwise sizes, weights and factors are the same for every labelling, and the permutation
//! test is exact.

use sc_stats::median;

use super::ExpressionOptions;
use super::count_model::CountModel;
use crate::framework::Plan;
use crate::linear::{Covariance, Factors, Fit, Responses};
use crate::{Cohort, Result};

/// With a broad effect, genes that the parametric test calls at this rate look changed.
const LOOKS_CHANGED: f64 = 0.1;
/// Those that it calls at this rate are clearly changed.
const CLEARLY_CHANGED: f64 = 0.01;
/// Without one, only those that it calls at this rate do.
const SURELY_CHANGED: f64 = 1e-3;

pub(super) struct Pseudobulk<'a> {
    cohort: &'a Cohort,
    pub(super) model: CountModel<'a>,
    pub(super) responses: Responses,
    /// The conventional fit, without hidden factors.
    pub(super) plain: Fit,
    pub(super) broad_effect: bool,
    covariance: Covariance,
}

impl<'a> Pseudobulk<'a> {
    pub(super) fn new(
        cohort: &'a Cohort,
        mut model: CountModel<'a>,
        plan: &Plan,
        options: &ExpressionOptions<'_>,
    ) -> Result<Self> {
        let fit = |model: &CountModel<'_>| -> Result<_> {
            let responses = model.responses();
            let plain = Fit::new(&responses, cohort, &Factors::default())?;
            Ok((responses, plain))
        };
        let (mut responses, mut plain) = fit(&model)?;
        let covariance = Covariance::new(&responses, cohort, &plain, |_| true)?;
        let broad_effect = covariance.labels_stand_out(&responses, cohort, plan);
        if broad_effect && options.estimates_sizes() {
            let shift = commonest_effect(&plain);
            model
                .sizes
                .iter_mut()
                .zip(cohort.samples())
                .for_each(|(size, sample)| *size *= (shift * sample.arm.sign() / 2.0).exp());
            (responses, plain) = fit(&model)?;
        }
        Ok(Self {
            cohort,
            model,
            responses,
            plain,
            broad_effect,
            covariance,
        })
    }

    /// The genes whose effects are kept out of the permutations.
    pub(super) fn changed(&self, fit: &Fit) -> Vec<bool> {
        fit.discoveries(if self.broad_effect {
            LOOKS_CHANGED
        } else {
            SURELY_CHANGED
        })
    }

    /// The same for a test whose scores are standardised gene by gene. Taking out an effect also
    /// shrinks that gene's own yardstick, so any gene named here is likely to be called.
    pub(super) fn clearly_changed(&self) -> Vec<bool> {
        self.plain.discoveries(if self.broad_effect {
            CLEARLY_CHANGED
        } else {
            SURELY_CHANGED
        })
    }

    /// The hidden factors, and the fit that allows for them.
    pub(super) fn with_hidden_factors(&self) -> Result<(Factors, Fit)> {
        let fit = |covariance: &Covariance| -> Result<_> {
            let factors = Factors::new(covariance, &self.responses, self.cohort)?;
            let fit = Fit::new(&self.responses, self.cohort, &factors)?;
            Ok((factors, fit))
        };
        if !self.broad_effect {
            return fit(&self.covariance);
        }
        let unchanged = |guide: &Fit| {
            let changed = self.changed(guide);
            Covariance::new(&self.responses, self.cohort, &self.plain, |gene| {
                !changed[gene]
            })
        };
        // A second round takes back the genes that looked changed only through a factor.
        let (_, first) = fit(&unchanged(&self.plain)?)?;
        fit(&unchanged(&first)?)
    }
}

/// The effect that most genes share, by mean shift from the median. It is an error of the library sizes.
fn commonest_effect(fit: &Fit) -> f64 {
    let genes: Vec<(f64, f64)> = fit
        .slopes
        .iter()
        .enumerate()
        .map(|(gene, slope)| (slope.effect, fit.standard_error(gene).powi(-2)))
        .collect();
    let mut mode = median(&mut genes.iter().map(|gene| gene.0).collect::<Vec<_>>());
    for _ in 0..30 {
        let (mut pull, mut total) = (0.0, f64::MIN_POSITIVE);
        for &(effect, precision) in &genes {
            let weight = precision * (-(effect - mode).powi(2) * precision / 2.0).exp();
            (pull, total) = (pull + weight * (effect - mode), total + weight);
        }
        mode += pull / total;
        if (pull / total).abs() < 1e-4 {
            break;
        }
    }
    mode
}
