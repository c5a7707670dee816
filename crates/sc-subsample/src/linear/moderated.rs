//! The moderated t on every subsample of every labelling.
//!
//! Under one labelling, each unit gives three products of its reduced contrast x and response y:
//! xy, x² and y². A subsample's sums of them are the product of its row of the subsamples × units
//! mask with that units × features block. A subsample keeps most units, so the product is taken
//! as the total less the rows left out, with the block and all three sums in registers and L1 cache.

use multiversion::multiversion;

use super::regression::Regression;
use super::responses::tile_of;
use super::{Factors, Fit, Responses};
use crate::framework::{InnerTest, Lanes, Null, Plan, Subsample, Tally, WIDTH};
use crate::{Cohort, Result};

/// The inner test for weighted values with one row a unit.
pub(crate) struct Moderated<'a> {
    responses: &'a Responses,
    cohort: &'a Cohort,
    factors: &'a Factors,
    null: Null,
    /// The effect that is taken out of each feature before permuting.
    removed_effects: Vec<f64>,
    /// Each feature's prior sum of squares.
    prior_squares: Vec<f64>,
    /// Those of the prior and of a subsample's residuals together.
    degrees_of_freedom: f64,
    /// See [`Factors::gain`]: one for each labelling.
    gains: Vec<f64>,
}

impl<'a> Moderated<'a> {
    /// `fit` is that of `responses` with `factors`. The effects of `changed` features are kept out
    /// of the permutations, where in a small design they would pass for noise.
    pub(crate) fn new(
        responses: &'a Responses,
        cohort: &'a Cohort,
        (factors, fit): (&'a Factors, &Fit),
        changed: &[bool],
        plan: &Plan,
        null: Null,
    ) -> Self {
        let typical = responses.typical_root_weights();
        let regression = Regression::new(&typical, cohort, factors);
        let gain = |contrast| factors.gain(&regression.reduced_term(contrast));
        let kept_share = plan.subsample_size() as f64 / cohort.n_units() as f64;
        let residual_degrees =
            ((cohort.degrees_of_freedom() + 1) as f64 * kept_share - 1.0).max(0.5);
        let prior_degrees = fit.prior.degrees_of_freedom;
        Self {
            responses,
            cohort,
            factors,
            null,
            removed_effects: fit
                .slopes
                .iter()
                .zip(changed)
                .map(|(slope, &changed)| slope.effect * f64::from(changed))
                .collect(),
            prior_squares: responses
                .abundances
                .iter()
                .map(|&at| prior_degrees * fit.prior.variance(at))
                .collect(),
            degrees_of_freedom: prior_degrees + residual_degrees,
            gains: plan
                .labellings()
                .iter()
                .map(|labelling| gain(labelling.contrast.view()))
                .collect(),
        }
    }

    fn run_tile(&self, plan: &Plan, tally: &mut Tally<'_>) {
        let tile = tally.features().start / WIDTH;
        let regression =
            Regression::new(self.responses.root_weights(tile), self.cohort, self.factors);
        let (removed, prior_squares) = (
            tile_of(&self.removed_effects, tile),
            tile_of(&self.prior_squares, tile),
        );
        let mut y = regression.reduced(self.responses.values(tile));
        let mut x = vec![Lanes::ZERO; y.len()];
        let mut products = vec![[Lanes::ZERO; 3]; y.len()];
        let mut statistics = vec![Lanes::ZERO; plan.subsamples().len()];
        for (index, (labelling, gain)) in plan.labellings().iter().zip(&self.gains).enumerate() {
            x.iter_mut()
                .zip(&labelling.contrast)
                .for_each(|(x, &value)| *x = Lanes::splat(value as f32));
            regression.reduce(&mut x);
            let totals = multiply(&x, &y, &labelling.units, &mut products);
            let scale = (gain * self.degrees_of_freedom.sqrt()) as f32;
            test_subsamples(
                &products,
                totals,
                plan.subsamples(),
                prior_squares,
                scale,
                &mut statistics,
            );
            tally.record(&mut statistics);
            if index == 0 {
                y.iter_mut().zip(&x).for_each(|(y, &x)| *y -= x * removed);
            }
        }
    }
}

impl InnerTest for Moderated<'_> {
    fn n_features(&self) -> usize {
        self.responses.n_features()
    }

    fn null(&self) -> Null {
        self.null
    }

    fn degrees_of_freedom(&self) -> f64 {
        self.degrees_of_freedom
    }

    fn run(&self, plan: &Plan, tallies: &mut [Tally<'_>]) -> Result<()> {
        tallies
            .iter_mut()
            .for_each(|tally| self.run_tile(plan, tally));
        Ok(())
    }
}

/// Fills each slot with xy, x² and y² of the unit in it, and gives their totals.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn multiply(x: &[Lanes], y: &[Lanes], units: &[usize], products: &mut [[Lanes; 3]]) -> [Lanes; 3] {
    let [mut xy, mut xx, mut yy] = [Lanes::ZERO; 3];
    for (slot, &unit) in products.iter_mut().zip(units) {
        *slot = [x[unit] * y[unit], x[unit] * x[unit], y[unit] * y[unit]];
        (xy, xx, yy) = (xy + slot[0], xx + slot[1], yy + slot[2]);
    }
    [xy, xx, yy]
}

/// t = scale · Σxy / √(Σx² · (prior + Σy²) − (Σxy)²) in each subsample.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn test_subsamples(
    products: &[[Lanes; 3]],
    totals: [Lanes; 3],
    subsamples: &[Subsample],
    prior_squares: Lanes,
    scale: f32,
    statistics: &mut [Lanes],
) {
    let start = [totals[0], totals[1], totals[2] + prior_squares];
    // Below this, what the subtractions leave is rounding error.
    let least = (start[1] * start[2] * 1e-6).max(Lanes::splat(f32::MIN_POSITIVE));
    for (statistic, subsample) in statistics.iter_mut().zip(subsamples) {
        let [mut xy, mut xx, mut yy] = start;
        for &slot in &subsample.left_out {
            let row = &products[slot];
            (xy, xx, yy) = (xy - row[0], xx - row[1], yy - row[2]);
        }
        *statistic = xy * scale / (xx * yy - xy * xy).max(least).sqrt();
    }
}
