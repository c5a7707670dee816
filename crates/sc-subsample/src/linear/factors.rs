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
//! The cost is O(features × units² + units³).

use ndarray::{Array1, Array2, ArrayView1};
use rayon::prelude::*;

use super::fit::moderate;
use super::regression::Regression;
use super::responses::tile_of;
use super::{Fit, Responses, knob};
use crate::framework::{Lanes, Plan, WIDTH};
use crate::{Arm, Cohort, Result};

/// With fewer features, a real effect that several share would pass for a factor.
const FEWEST_FEATURES: usize = 200;
const MOST_FACTORS: usize = 24;
/// A factor is reported if donors vary this many times more along it than along a typical direction.
const NOTABLE: f64 = 1.5;
/// The labels stand out if at most this share of the permutations explain as much.
const RARE: f64 = 0.01;
const TILES_PER_PRODUCT: usize = 16;

/// A way in which donors differ, across many genes, that no covariate describes.
#[derive(Clone, Debug, PartialEq)]
pub struct HiddenFactor {
    /// How many times more the donors vary along it than along a typical direction.
    pub strength: f64,
    /// Its correlation with the condition: how unevenly it is spread between the arms.
    pub imbalance: f64,
    /// Each donor (a position in [`Study::donors`](crate::Study::donors)), its arm and its score.
    /// A donor in both arms has no arm, and its score is the case's less the control's.
    pub scores: Vec<(usize, Option<Arm>, f64)>,
}

/// The covariance between units, scaled to average 1 on its diagonal.
pub(crate) struct Covariance {
    matrix: Array2<f64>,
    n_features: usize,
}

impl Covariance {
    /// Estimates it from the features that `keep` chooses. `plain` is their fit without factors.
    pub(crate) fn new(
        responses: &Responses,
        cohort: &Cohort,
        plain: &Fit,
        keep: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        let n_free = cohort.degrees_of_freedom() as f64 + 1.0;
        let total = |slope: &super::fit::Slope| {
            (slope.variance * (n_free - 1.0) + slope.effect.powi(2) * slope.information) / n_free
        };
        let totals: Vec<f64> = plain.slopes.iter().map(total).collect();
        let (_, variances) = moderate(&totals, n_free, &responses.abundances)?;
        let scale = |(feature, variance): (usize, &f64)| {
            if keep(feature) {
                variance.sqrt().recip()
            } else {
                0.0
            }
        };
        let scales: Vec<f64> = variances.iter().enumerate().map(scale).collect();

        let (n_units, none) = (cohort.n_units(), Factors::default());
        let regression = |tile| Regression::new(responses.root_weights(tile), cohort, &none);
        let residuals = |tile| {
            let scale = tile_of(&scales, tile);
            regression(tile)
                .reduced(responses.values(tile))
                .into_iter()
                .map(move |x| x * scale)
        };
        let mut matrix = Array2::zeros((n_units, n_units));
        let tiles: Vec<usize> = (0..responses.n_tiles()).collect();
        // Waves of a fixed size bound the memory, and fix the order of the sum on any number of threads.
        for wave in tiles.chunks(8 * TILES_PER_PRODUCT) {
            let product = |tiles: &[usize]| {
                gram(
                    n_units,
                    tiles.iter().flat_map(|&tile| residuals(tile)).collect(),
                )
            };
            wave.par_chunks(TILES_PER_PRODUCT)
                .map(product)
                .collect::<Vec<_>>()
                .iter()
                .for_each(|part| matrix += part);
        }
        matrix *= n_free / matrix.diag().sum().max(f64::MIN_POSITIVE);

        // The residuals have no variance along the covariates, where a typical value is filled in.
        let typical = responses.typical_root_weights();
        matrix +=
            &(gram(n_units, Regression::new(&typical, cohort, &none).nuisance) / WIDTH as f64);
        Ok(Self {
            matrix,
            n_features: scales.iter().filter(|&&scale| scale > 0.0).count(),
        })
    }

    /// Whether the observed labels explain more variance, over all features, than chance would.
    pub(crate) fn labels_stand_out(
        &self,
        responses: &Responses,
        cohort: &Cohort,
        plan: &Plan,
    ) -> bool {
        let (typical, none) = (responses.typical_root_weights(), Factors::default());
        let regression = Regression::new(&typical, cohort, &none);
        let explained = |contrast: ArrayView1<'_, f64>| {
            let x = direction(&regression.reduced_term(contrast));
            self.matrix
                .rows()
                .into_iter()
                .zip(&x)
                .map(|(row, x_i)| x_i * row.dot(&x))
                .sum::<f64>()
        };
        let explained: Vec<f64> = plan
            .labellings()
            .par_iter()
            .map(|labelling| explained(labelling.contrast.view()))
            .collect();
        let n_rivals = explained[1..]
            .iter()
            .filter(|&&rival| rival >= explained[0])
            .count();
        n_rivals as f64 <= (RARE * explained.len() as f64).floor().max(1.0) - 1.0
    }
}

/// Σ z zᵀ over every lane of columns that lie one after the other.
fn gram(n_units: usize, columns: Vec<Lanes>) -> Array2<f64> {
    let shape = (n_units, columns.len() / n_units * WIDTH);
    let z = Array2::from_shape_fn(shape, |(unit, at)| {
        columns[at / WIDTH * n_units + unit].0[at % WIDTH]
    });
    sc_linalg::matmul(z.view(), z.t()).mapv(f64::from)
}

/// The first lane of a column, as a unit vector.
fn direction(column: &[Lanes]) -> Array1<f64> {
    let x: Array1<f64> = column.iter().map(|lanes| f64::from(lanes.0[0])).collect();
    let length = x.dot(&x).sqrt();
    x / length
}

struct Factor {
    /// A unit vector over units.
    scores: Vec<f32>,
    /// The variance along it, as a multiple of that along a typical direction.
    strength: f64,
    /// 1 − strength^−½: the share of it that is taken out.
    damping: f32,
}

/// The factors that stand out of the noise, strongest first; by default, none.
#[derive(Default)]
pub(crate) struct Factors(Vec<Factor>);

impl Factors {
    pub(crate) fn new(covariance: &Covariance) -> Result<Self> {
        if covariance.n_features < FEWEST_FEATURES {
            return Ok(Self::default());
        }
        let eigen = sc_linalg::symmetric_eigen(covariance.matrix.view())?;
        let n_units = eigen.values.len();
        // With more units than features the median falls to 0, which says nothing of the noise.
        let typical = sc_stats::quantile(&mut eigen.values.to_vec(), knob("K_Q", 0.5)).max(0.25);
        // Pure noise spreads the eigenvalues up to here (Marchenko and Pastur 1967).
        let noise_edge = (1.0 + (n_units as f64 / covariance.n_features as f64).sqrt()).powi(2);
        let factor = |(&value, scores): (&f64, ArrayView1<'_, f64>)| {
            let strength = 1.0
                + knob("K_S", 1.0)
                    * (value / typical - 1.0 - knob("K_E", 1.0) * (noise_edge - 1.0));
            let scores = scores.iter().map(|&x| x as f32).collect();
            (strength > 1.0).then(|| Factor {
                scores,
                strength,
                damping: 1.0 - strength.sqrt().recip() as f32,
            })
        };
        Ok(Self(
            eigen
                .values
                .iter()
                .zip(eigen.vectors.columns())
                .take(MOST_FACTORS)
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
                along += x * score;
            }
            along = along * factor.damping;
            for (x, &score) in column.iter_mut().zip(&factor.scores) {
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
