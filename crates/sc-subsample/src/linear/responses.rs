//! The data of a weighted linear model, stored a tile of features at a time.

use rayon::prelude::*;

use crate::Cohort;
use crate::framework::{Lanes, WIDTH};

/// A value and a weight for each feature and unit.
pub(crate) struct Responses {
    n_units: usize,
    /// Each feature's position on the trend of variances, such as its log abundance.
    pub(crate) abundances: Vec<f64>,
    /// Tiles × units. Lanes past the last feature hold 0.
    values: Vec<Lanes>,
    /// Tiles × units. Lanes past the last feature hold 1.
    root_weights: Vec<Lanes>,
}

impl Responses {
    /// Gathers the value and variance that `observe(feature, out)` gives for each of the cohort's samples.
    pub(crate) fn new(
        cohort: &Cohort,
        abundances: Vec<f64>,
        observe: impl Fn(usize, &mut [(f64, f64)]) + Sync,
    ) -> Self {
        let (n_units, n_features) = (cohort.n_units(), abundances.len());
        let mut values = vec![Lanes::ZERO; n_features.div_ceil(WIDTH) * n_units];
        let mut root_weights = vec![Lanes::splat(1.0); values.len()];
        let tiles = values
            .par_chunks_mut(n_units)
            .zip(root_weights.par_chunks_mut(n_units));
        tiles
            .enumerate()
            .for_each(|(tile, (values, root_weights))| {
                let mut samples = vec![(0.0, 0.0); cohort.samples().len()];
                for (lane, feature) in (tile * WIDTH..n_features).take(WIDTH).enumerate() {
                    observe(feature, &mut samples);
                    for unit in 0..n_units {
                        let variance: f64 = samples[cohort.samples_of(unit)]
                            .iter()
                            .map(|sample| sample.1)
                            .sum();
                        values[unit].0[lane] =
                            cohort.of_unit(unit, |sample| samples[sample].0) as f32;
                        root_weights[unit].0[lane] = variance.sqrt().recip() as f32;
                    }
                }
            });
        Self {
            n_units,
            abundances,
            values,
            root_weights,
        }
    }

    pub(crate) fn n_features(&self) -> usize {
        self.abundances.len()
    }

    pub(super) fn n_tiles(&self) -> usize {
        self.values.len() / self.n_units
    }

    pub(super) fn values(&self, tile: usize) -> &[Lanes] {
        &self.values[tile * self.n_units..][..self.n_units]
    }

    pub(super) fn root_weights(&self, tile: usize) -> &[Lanes] {
        &self.root_weights[tile * self.n_units..][..self.n_units]
    }

    /// The root weights of a typical feature, in every lane.
    pub(super) fn typical_root_weights(&self) -> Vec<Lanes> {
        let mut sums = vec![0.0; self.n_units];
        for tile in 0..self.n_tiles() {
            let weights = self.root_weights(tile);
            let length = Lanes::dot(weights, weights).sqrt();
            let n_used = (self.n_features() - tile * WIDTH).min(WIDTH);
            for (sum, &weight) in sums.iter_mut().zip(weights) {
                *sum += (weight / length).0[..n_used].iter().sum::<f32>();
            }
        }
        sums.iter()
            .map(|sum| Lanes::splat(sum / self.n_features() as f32))
            .collect()
    }
}

/// The lanes of one tile of a list that has a value for each feature; 0 past its end.
pub(super) fn tile_of(values: &[f64], tile: usize) -> Lanes {
    Lanes::from_fn(|lane| values.get(tile * WIDTH + lane).map_or(0.0, |&x| x as f32))
}
