//! The moderated t-test of the observed labelling on all donors (Smyth 2004).

use rayon::prelude::*;
use sc_core::LogP;
use sc_stats::empirical_bayes::VariancePrior;
use sc_stats::{Adjustment, adjust, tail};

use super::regression::Regression;
use super::{Factors, Responses};
use crate::framework::{Lanes, WIDTH};
use crate::{Cohort, Result};

/// Below this share of the variance that the weights expect, a variance is rounding error.
const MIN_VARIANCE: f64 = 1e-6;

/// One feature's regression on the contrast.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slope {
    /// Cases less controls.
    pub(crate) effect: f64,
    /// The residual variance, as a multiple of that which the weights expect.
    pub(crate) variance: f64,
    /// The variance of the effect is the residual variance over this.
    pub(crate) information: f64,
    /// The unit whose removal would change the effect most.
    pub(crate) most_influential: usize,
}

pub(crate) struct Fit {
    pub(crate) slopes: Vec<Slope>,
    /// Each feature's residual variance, shrunk towards the trend.
    pub(crate) variances: Vec<f64>,
    pub(super) prior: VariancePrior,
    pub(crate) degrees_of_freedom: f64,
}

impl Fit {
    pub(crate) fn new(responses: &Responses, cohort: &Cohort, factors: &Factors) -> Result<Self> {
        let contrast = cohort.contrast();
        let residual_degrees = cohort.degrees_of_freedom() as f64;
        let typical = responses.typical_root_weights();
        let gain =
            factors.gain(&Regression::new(&typical, cohort, factors).reduced_term(contrast.view()));
        let fit_tile = |tile| {
            let regression = Regression::new(responses.root_weights(tile), cohort, factors);
            let (x, y) = (
                regression.reduced_term(contrast.view()),
                regression.reduced(responses.values(tile)),
            );
            let slopes = fit_slopes(&regression, &x, &y, residual_degrees);
            slopes.map(|slope| Slope {
                information: slope.information * gain * gain,
                ..slope
            })
        };
        let mut slopes: Vec<Slope> = (0..responses.n_tiles())
            .into_par_iter()
            .flat_map_iter(fit_tile)
            .collect();
        slopes.truncate(responses.n_features());

        let raw: Vec<f64> = slopes.iter().map(|slope| slope.variance).collect();
        let (prior, variances) = moderate(&raw, residual_degrees, &responses.abundances)?;
        Ok(Self {
            slopes,
            variances,
            degrees_of_freedom: residual_degrees + prior.degrees_of_freedom,
            prior,
        })
    }

    pub(crate) fn standard_error(&self, feature: usize) -> f64 {
        (self.variances[feature] / self.slopes[feature].information).sqrt()
    }

    /// Each feature's parametric p-value.
    pub(crate) fn log_p(&self) -> Vec<LogP> {
        let test = |(feature, slope): (usize, &Slope)| {
            tail::student_t(
                slope.effect / self.standard_error(feature),
                self.degrees_of_freedom,
            )
        };
        self.slopes.par_iter().enumerate().map(test).collect()
    }

    /// Which features the parametric test calls at a false discovery rate.
    pub(crate) fn discoveries(&self, fdr: f64) -> Vec<bool> {
        let log_p: Vec<_> = self.log_p().into_iter().map(Some).collect();
        adjust(&log_p, Adjustment::BenjaminiHochberg)
            .into_iter()
            .flatten()
            .map(|q| q.p() <= fdr)
            .collect()
    }
}

/// The prior of the variances, and each one's posterior.
pub(crate) fn moderate(
    variances: &[f64],
    degrees_of_freedom: f64,
    abundances: &[f64],
) -> Result<(VariancePrior, Vec<f64>)> {
    /// A trend through fewer features than this would fit their noise.
    const MIN_FOR_TREND: usize = 50;
    let floored: Vec<f64> = variances
        .iter()
        .map(|variance| variance.max(MIN_VARIANCE))
        .collect();
    let trend = (floored.len() >= MIN_FOR_TREND).then_some(abundances);
    let mut prior = VariancePrior::fit(&floored, &vec![degrees_of_freedom; floored.len()], trend)?;
    // The prior cannot know more than the features that it was learnt from.
    prior.degrees_of_freedom = prior
        .degrees_of_freedom
        .min(degrees_of_freedom * (floored.len() as f64 - 1.0));
    let posterior =
        |(&variance, &abundance)| prior.posterior(variance, degrees_of_freedom, abundance);
    let posteriors = floored.iter().zip(abundances).map(posterior).collect();
    Ok((prior, posteriors))
}

fn fit_slopes(
    regression: &Regression<'_>,
    x: &[Lanes],
    y: &[Lanes],
    degrees_of_freedom: f64,
) -> [Slope; WIDTH] {
    let information = Lanes::dot(x, x).max(Lanes::splat(f32::MIN_POSITIVE));
    let effect = Lanes::dot(x, y) / information;
    let mut squares = Lanes::ZERO;
    let mut most_influential = [(0.0, 0); WIDTH];
    for (unit, (&x, &y)) in x.iter().zip(y).enumerate() {
        let residual = y - x * effect;
        squares += residual * residual;
        let terms = regression
            .nuisance
            .iter()
            .skip(unit)
            .step_by(regression.n_units());
        let leverage = x * x / information + terms.map(|&basis| basis * basis).sum::<Lanes>();
        // Leaving a unit out changes the slope by x·e / (Σx² · (1 − h)).
        let change =
            (x * residual / (Lanes::splat(1.0) - leverage).max(Lanes::splat(1e-3))).map(f32::abs);
        for (most, &change) in most_influential.iter_mut().zip(&change.0) {
            if change > most.0 {
                *most = (change, unit);
            }
        }
    }
    std::array::from_fn(|lane| Slope {
        effect: effect.0[lane].into(),
        variance: f64::from(squares.0[lane]) / degrees_of_freedom,
        information: information.0[lane].into(),
        most_influential: most_influential[lane].1,
    })
}
