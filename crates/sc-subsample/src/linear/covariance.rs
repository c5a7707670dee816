//! How donors resemble each other across many features, found without the labels.
//!
//! The cost is O(features × units²).

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rayon::prelude::*;

use super::fit::{Slope, moderate};
use super::regression::Regression;
use super::responses::tile_of;
use super::{Factors, Fit, Responses};
use crate::framework::{Lanes, Plan, WIDTH};
use crate::{Cohort, Result};

/// The labels stand out if at most this share of the permutations explain as much.
const RARE: f64 = 0.01;
const TILES_PER_PRODUCT: usize = 16;
const ROWS_PER_BAND: usize = 256;

/// The covariance between units, scaled to average 1 on its diagonal.
pub(crate) struct Covariance {
    pub(super) matrix: Array2<f64>,
    pub(super) n_features: usize,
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
        let total = |slope: &Slope| {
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
            let block = |tiles: &[usize]| {
                let columns: Vec<_> = tiles.iter().flat_map(|&tile| residuals(tile)).collect();
                side_by_side(n_units, &columns)
            };
            let blocks: Vec<_> = wave.par_chunks(TILES_PER_PRODUCT).map(block).collect();
            add_grams(&mut matrix, 1.0, &blocks);
        }
        matrix *= n_free / matrix.diag().sum().max(f64::MIN_POSITIVE);

        // The residuals have no variance along the covariates, where a typical value is filled in.
        let typical = responses.typical_root_weights();
        let nuisance = side_by_side(n_units, &Regression::new(&typical, cohort, &none).nuisance);
        add_grams(&mut matrix, (WIDTH as f64).recip(), &[nuisance]);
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

/// Units × every lane of columns that lie one after the other.
fn side_by_side(n_units: usize, columns: &[Lanes]) -> Array2<f32> {
    let shape = (n_units, columns.len() / n_units * WIDTH);
    Array2::from_shape_fn(shape, |(unit, at)| {
        columns[at / WIDTH * n_units + unit].0[at % WIDTH]
    })
}

/// Adds `factor` · Z Zᵀ for each block Z in turn. Threads take bands of rows, so none needs a matrix of its own.
fn add_grams(matrix: &mut Array2<f64>, factor: f64, blocks: &[Array2<f32>]) {
    let bands: Vec<_> = matrix
        .axis_chunks_iter_mut(Axis(0), ROWS_PER_BAND)
        .collect();
    bands
        .into_par_iter()
        .enumerate()
        .for_each(|(index, mut band)| {
            let first = index * ROWS_PER_BAND;
            let mut product = Array2::zeros(band.dim());
            for z in blocks {
                let rows = z.slice(s![first..first + band.nrows(), ..]);
                sc_linalg::matmul_into(rows, z.t(), product.view_mut());
                band.zip_mut_with(&product, |sum, &x| *sum += factor * f64::from(x));
            }
        });
}

/// The first lane of a column, as a unit vector.
pub(super) fn direction(column: &[Lanes]) -> Array1<f64> {
    let x: Array1<f64> = column.iter().map(|lanes| f64::from(lanes.0[0])).collect();
    let length = x.dot(&x).sqrt();
    x / length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_add_up_to_the_whole_product() {
        let n_units = 2 * ROWS_PER_BAND + 3;
        let block =
            |n: usize| Array2::from_shape_fn((n_units, n), |(i, j)| ((i * n + j * j) % 11) as f32);
        let blocks = [block(5), block(3)];
        let mut found = Array2::eye(n_units);
        add_grams(&mut found, 0.5, &blocks);
        let [a, b] = blocks.map(|z| z.dot(&z.t()).mapv(f64::from));
        assert_eq!(found, (a + b) / 2.0 + Array2::<f64>::eye(n_units));
    }
}
