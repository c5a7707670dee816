//! Hidden factors: the ways in which donors resemble each other across many features.
//!
//! Thousands of features estimate the units × units covariance C of standardised residuals well.
//! Its eigenvectors are the factors. Least squares weighted by C⁻¹ damps each factor by its strength,
//! so no number of factors is chosen and no degree of freedom is spent.
//!
//! C needs no labels. A true effect adds to it a multiple of xxᵀ, for the contrast x, and that leaves
//! the estimated effect as it is. It would inflate the usual standard error (xᵀC⁻¹x)^−½, so the one
//! used here counts only the noise that all directions have: see [`Factors::gain`].
//!
//! An effect that cases show unevenly is itself a factor, and damping it would remove the effect. So
//! a factor that parts the arms far better than chance would is left alone: it will part them in
//! other donors too. The cost is O(units³).

use ndarray::{Array1, ArrayView1};

use super::covariance::direction;
use super::regression::Regression;
use super::{Covariance, Responses};
use crate::framework::{Lanes, keep_lanes_together};
use crate::{Arm, Cohort, Result};

/// With fewer features, a real effect that several share would pass for a factor.
const MIN_FEATURES: usize = 200;
const MAX_FACTORS: usize = 24;
/// A factor is reported if donors vary this many times more along it than along a typical direction.
const NOTABLE: f64 = 1.5;
/// A factor follows the condition if its ranks correlate with the labels this well,
const FOLLOWS: f64 = 0.6;
/// and by this many standard errors, which chance gives to one factor in 500.
const BEYOND_CHANCE: f64 = 3.1;

/// A way in which donors differ, across many genes, that no covariate describes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HiddenFactor {
    /// How many times more the donors vary along it than along a typical direction.
    pub strength: f64,
    /// Its correlation with the condition: how unevenly it is spread between the arms.
    pub imbalance: f64,
    /// Whether it parts the arms so well that it was taken for the condition's own effect, and not damped.
    pub follows_condition: bool,
    /// Each donor (a position in [`Study::donors`](crate::Study::donors)), its arm and its score.
    /// A donor in both arms has no arm, and its score is the case's less the control's.
    pub scores: Vec<(usize, Option<Arm>, f64)>,
}

struct Factor {
    /// A unit vector over units.
    scores: Vec<f32>,
    /// The variance along it, as a multiple of that along a typical direction.
    strength: f64,
    /// 1 − strength^−½: the share of it that is taken out; 0 if it follows the condition.
    damping: f32,
}

/// The factors that stand out of the noise, strongest first; by default, none.
#[derive(Default)]
pub(crate) struct Factors(Vec<Factor>);

impl Factors {
    pub(crate) fn new(
        covariance: &Covariance,
        responses: &Responses,
        cohort: &Cohort,
    ) -> Result<Self> {
        if covariance.n_features < MIN_FEATURES {
            return Ok(Self::default());
        }
        let eigen = sc_linalg::symmetric_eigen(covariance.matrix.view())?;
        let n_units = eigen.values.len();
        // With more units than features the median falls to 0, which says nothing of the noise.
        let typical = sc_stats::median(&mut eigen.values.to_vec()).max(0.25);
        // Pure noise spreads the eigenvalues up to here (Marchenko and Pastur 1967).
        let noise_edge = (1.0 + (n_units as f64 / covariance.n_features as f64).sqrt()).powi(2);
        let root_weights = responses.typical_root_weights();
        let factor = |(&value, scores): (&f64, ArrayView1<'_, f64>)| {
            let strength = 1.0 + value / typical - noise_edge;
            let unweighted = scores
                .iter()
                .zip(&root_weights)
                .map(|(x, root)| x / f64::from(root.0[0]));
            let follows = follows_condition(&unweighted.collect::<Vec<_>>(), cohort);
            (strength > 1.0).then(|| Factor {
                scores: scores.iter().map(|&x| x as f32).collect(),
                strength,
                damping: if follows {
                    0.0
                } else {
                    1.0 - strength.sqrt().recip() as f32
                },
            })
        };
        Ok(Self(
            eigen
                .values
                .iter()
                .zip(eigen.vectors.columns())
                .take(MAX_FACTORS)
                .map_while(factor)
                .collect(),
        ))
    }

    /// Multiplies a column by C^−½.
    #[inline(always)]
    pub(super) fn damp(&self, column: &mut [Lanes]) {
        for factor in &self.0 {
            let mut along = Lanes::ZERO;
            for (&x, &score) in column.iter().zip(&factor.scores) {
                keep_lanes_together();
                along += x * score;
            }
            along = along * factor.damping;
            for (x, &score) in column.iter_mut().zip(&factor.scores) {
                keep_lanes_together();
                *x -= along * score;
            }
        }
    }

    /// What turns the usual t of a reduced contrast into one that counts only the noise that all
    /// directions have: |x| / |C^−½ x|.
    pub(super) fn gain(&self, reduced_contrast: &[Lanes]) -> f64 {
        let mut damped = reduced_contrast.to_vec();
        self.damp(&mut damped);
        f64::from(
            (Lanes::dot(reduced_contrast, reduced_contrast) / Lanes::dot(&damped, &damped)).0[0],
        )
        .sqrt()
    }

    /// The notable factors, for people.
    pub(crate) fn describe(&self, responses: &Responses, cohort: &Cohort) -> Vec<HiddenFactor> {
        let (typical, none) = (responses.typical_root_weights(), Self::default());
        let contrast = direction(
            &Regression::new(&typical, cohort, &none).reduced_term(cohort.contrast().view()),
        );
        let describe = |factor: &Factor| {
            let score = |(unit, &score): (usize, &f32)| {
                let score = f64::from(score) * (cohort.n_units() as f64).sqrt();
                match &cohort.samples()[cohort.samples_of(unit)] {
                    [single] => (single.donor, Some(single.arm), score),
                    pair => (pair[0].donor, None, score * pair[0].arm.sign()),
                }
            };
            HiddenFactor {
                strength: factor.strength,
                follows_condition: factor.damping == 0.0,
                imbalance: contrast
                    .iter()
                    .zip(&factor.scores)
                    .map(|(x, &score)| x * f64::from(score))
                    .sum(),
                scores: factor.scores.iter().enumerate().map(score).collect(),
            }
        };
        self.0
            .iter()
            .filter(|factor| factor.strength >= NOTABLE)
            .map(describe)
            .collect()
    }
}

/// Whether scores, as signed ranks of pairs and centred ranks of single donors, follow the contrast.
fn follows_condition(scores: &[f64], cohort: &Cohort) -> bool {
    let (n_units, n_pairs) = (cohort.n_units(), cohort.strata()[0].len());
    let mut ranks = Array1::zeros(n_units);
    let mut order: Vec<usize> = (0..n_units).collect();
    let (pairs, singles) = order.split_at_mut(n_pairs);
    pairs.sort_by(|&a, &b| scores[a].abs().total_cmp(&scores[b].abs()));
    for (rank, &unit) in pairs.iter().enumerate() {
        ranks[unit] = ((rank as f64 + 0.5) / n_pairs as f64).copysign(scores[unit]);
    }
    singles.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    for (rank, &unit) in singles.iter().enumerate() {
        ranks[unit] = (rank as f64 + 0.5) / singles.len() as f64 - 0.5;
    }
    let (contrast, nuisance) = (cohort.contrast(), cohort.nuisance());
    let free = &contrast - &nuisance.dot(&nuisance.t().dot(&contrast));
    let correlation = free.dot(&ranks).abs() / (free.dot(&free) * ranks.dot(&ranks)).sqrt();
    correlation >= FOLLOWS.max(BEYOND_CHANCE / (cohort.degrees_of_freedom() as f64 + 1.0).sqrt())
}
