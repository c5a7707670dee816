//! How far the density of cells falls between two groups, in O(cells).
//!
//! Cells are projected on the discriminant w = Σ P·Δ / var(P), where P is a principal component and Δ
//! the groups' difference on it. A ring looks bimodal along any line, yet a dense ridge joins its
//! halves. So the density is estimated on the plane of w and another axis, and at each w its highest
//! value across that axis is kept. A ring is also widest where that ridge is lowest, and two types are
//! not, so the valley is multiplied by the cells' mean distance from the middle there, from 1 up to a
//! ring's √2. Of the three leading axes, the one with the shallowest valley counts; those that a few
//! outlying cells make are passed over.

use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use sc_linalg::{centered, matmul, symmetric_eigen};

use crate::result::sizes;
use crate::{Result, lanewise};

const N_STEPS: usize = 25;
const N_AXES: usize = 3;
/// A normal axis has 3, and a ring's 1.5.
const MAX_KURTOSIS: f64 = 6.0;
/// The kernel's deviation, where the cells' own is 1. Were it wider across than along, a ring would seem thin at its sides.
const BANDWIDTH: f32 = 0.25;

/// The density of cells on the way from one group to the other.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Valley {
    /// Its lowest point as a share of the lower of the peaks on either side: 1 without a dip, near 0 for a gap.
    pub height: f64,
    /// Positions along the discriminant, from one group's median to the other's, with the density there.
    pub profile: Vec<(f64, f64)>,
    /// Each cell on the discriminant, and on the axis across it that gave this profile.
    pub plane: Vec<(f64, f64)>,
}

/// Measures the ridge valley between the cells that are `in_group` and the others, on uncorrelated components.
///
/// ```
/// let cells = ndarray::Array2::from_shape_fn((100, 1), |(cell, _)| (cell + 500 * (cell / 50)) as f64);
/// let in_group: Vec<bool> = (0..100).map(|cell| cell < 50).collect();
/// assert!(sc_clusterde::valley(cells.view(), &in_group)?.height < 0.05);
/// # Ok::<(), sc_clusterde::Error>(())
/// ```
///
/// # Errors
/// If `in_group` has not one value for each cell, or a score is not finite.
pub fn valley(scores: ArrayView2<'_, f64>, in_group: &[bool]) -> Result<Valley> {
    sc_core::Error::check_length("group labels", in_group.len(), scores.nrows())?;
    Components::new(scores).valley(in_group)
}

/// Centred components, ready for any number of splits.
pub(crate) struct Components {
    /// Components × cells.
    pub scores: Array2<f64>,
    /// Their inner products.
    products: Array2<f64>,
}

impl Components {
    pub fn new(scores: ArrayView2<'_, f64>) -> Self {
        let scores = centered(scores.to_owned(), None)
            .t()
            .as_standard_layout()
            .into_owned();
        Self {
            products: matmul(scores.view(), scores.t()),
            scores,
        }
    }

    fn combine(&self, weights: ArrayView1<'_, f64>) -> Array1<f64> {
        let mut sum = Array1::zeros(self.scores.ncols());
        for (component, &weight) in self.scores.rows().into_iter().zip(weights) {
            sum.scaled_add(weight, &component);
        }
        sum
    }

    /// Each cell's standardised position; all zero if the groups have the same means.
    pub fn discriminant(&self, in_group: &[bool]) -> Array1<f64> {
        let sums = self.scores.dot(&Array1::from_iter(
            in_group.iter().map(|&is_in| f64::from(is_in)),
        ));
        let least = 1e-12 * self.products.diag().sum();
        let inverse = (self.products.diag())
            .mapv(|squares| if squares > least { 1.0 / squares } else { 0.0 });
        standardized(self.combine((sums * inverse).view()), 1e-8)
    }

    pub fn valley(&self, in_group: &[bool]) -> Result<Valley> {
        let along = self.discriminant(in_group);
        let n_cells = along.len() as f64;
        let slopes = self.scores.dot(&along) / n_cells.max(1.0);
        let column = slopes.view().insert_axis(Axis(1));
        let residual = &self.products - &(matmul(column, column.t()) * n_cells);
        let axes = symmetric_eigen(residual.view())?.vectors;
        let least = 1e-6 * (self.products.diag().sum() / n_cells).sqrt();
        let across = |axis: ArrayView1<'_, f64>| {
            standardized(self.combine(axis) - &along * axis.dot(&slopes), least)
        };

        let steps = steps_between_medians(&along, in_group);
        let near_steps = kernel(&along, &steps);
        let offsets = std::array::from_fn(|step| 0.25 * (step as f64 - (N_STEPS / 2) as f64));
        let mut shallowest = Valley {
            height: -1.0,
            profile: Vec::new(),
            plane: Vec::new(),
        };
        let mut axes: Vec<_> = axes
            .columns()
            .into_iter()
            .take(N_AXES)
            .map(across)
            .collect();
        axes.retain(|axis| axis.pow2().pow2().sum() <= MAX_KURTOSIS * n_cells);
        if axes.is_empty() {
            axes.push(Array1::zeros(along.len()));
        }
        for across in axes {
            let density = matmul(near_steps.view(), kernel(&across, &offsets).t());
            // The added cell keeps a few stragglers from making a valley.
            let ridge = density.map_axis(Axis(1), |row| {
                1.0 + f64::from(row.fold(0.0_f32, |a, &b| a.max(b)))
            });
            let (step, share) = lowest_share(&ridge.to_vec());
            let height = share
                * mean_distance(&across, near_steps.row(step)).clamp(1.0, std::f64::consts::SQRT_2);
            if height > shallowest.height {
                shallowest = Valley {
                    height,
                    profile: steps.into_iter().zip(ridge).collect(),
                    plane: along.iter().copied().zip(across).collect(),
                };
            }
        }
        shallowest.height = shallowest.height.min(1.0);
        Ok(shallowest)
    }
}

/// Centred values at deviation 1, or zeros if their deviation is only rounding error.
fn standardized(values: Array1<f64>, least: f64) -> Array1<f64> {
    let deviation = (values.dot(&values) / values.len() as f64).sqrt();
    values
        * if deviation > least {
            1.0 / deviation
        } else {
            0.0
        }
}

fn steps_between_medians(along: &Array1<f64>, in_group: &[bool]) -> [f64; N_STEPS] {
    if sizes(in_group).contains(&0) {
        return [0.0; N_STEPS];
    }
    let [from, to] = [false, true].map(|side| {
        let cells = along
            .iter()
            .zip(in_group)
            .filter(|(_, is_in)| **is_in == side);
        sc_stats::median(&mut cells.map(|(&x, _)| x).collect::<Vec<_>>())
    });
    std::array::from_fn(|step| from + (to - from) * step as f64 / (N_STEPS - 1) as f64)
}

/// Steps × cells: the Gaussian weight of each cell at each step.
#[multiversion(targets("x86_64+avx2"))]
fn kernel(positions: &Array1<f64>, steps: &[f64; N_STEPS]) -> Array2<f32> {
    /// Products of smaller weights would be subnormal, and slow.
    const FURTHEST: f32 = 60.0;
    let positions: Vec<f32> = positions.iter().map(|&x| x as f32 / BANDWIDTH).collect();
    let mut weights = Array2::zeros((N_STEPS, positions.len()));
    for (row, &step) in weights.rows_mut().into_iter().zip(steps) {
        let step = step as f32 / BANDWIDTH;
        for (weight, x) in row
            .into_slice()
            .expect("a new array")
            .iter_mut()
            .zip(&positions)
        {
            let square = (x - step) * (x - step);
            *weight = lanewise::exp(-0.5 * if square < FURTHEST { square } else { FURTHEST });
        }
    }
    weights
}

/// Where the density is lowest as a share of the lower peak beside it, and that share.
fn lowest_share(density: &[f64]) -> (usize, f64) {
    let highest = |part: &[f64]| part.iter().copied().fold(0.0, f64::max);
    let share = |at: usize| density[at] / highest(&density[..=at]).min(highest(&density[at..]));
    let shares = (0..density.len()).map(share).enumerate();
    shares.fold(
        (0, 1.0),
        |lowest, next| if next.1 < lowest.1 { next } else { lowest },
    )
}

/// The weighted mean of the absolute values, or 0 if nothing has weight.
fn mean_distance(values: &Array1<f64>, weights: ArrayView1<'_, f32>) -> f64 {
    let weights = weights.mapv(f64::from);
    values.abs().dot(&weights) / weights.sum().max(f64::MIN_POSITIVE)
}
