//! The genes of a simulated population: their levels, loadings, dispersions and fold changes.

use ndarray::{Array1, Array2, ArrayView1};
use rand::RngExt;
use rand::seq::SliceRandom;
use sc_core::Generator;

use super::SimulatedPopulationOptions;
use crate::normal::normal;

pub(super) struct Genes {
    /// Each type's levels.
    levels: [Array1<f64>; 2],
    /// Batches × genes: multipliers.
    batch_effects: Array2<f64>,
    /// Factors × genes.
    loadings: Array2<f64>,
    pub dispersions: Vec<f64>,
    /// Of the second type against the first.
    pub log2_fold_changes: Array1<f64>,
}

impl Genes {
    pub fn new(options: &SimulatedPopulationOptions, factors: &Array2<f64>) -> Self {
        /// The 99.7th percentile of a standard normal.
        const CAP: f64 = 2.748;
        const CELLS_AVERAGED: usize = 1000;
        let n_genes = options.n_genes;
        let generator = &mut options.seed.named("genes").generator();
        let mut levels =
            Array1::from_shape_simple_fn(n_genes, || (1.5 * normal(generator).min(CAP)).exp());
        levels *= options.depth / levels.sum();
        let loadings = Array2::from_shape_fn((options.factors.len(), n_genes), |(factor, _)| {
            f64::from(generator.random_bool(0.2)) * options.factors[factor] * normal(generator)
        });
        let dispersions = (0..n_genes)
            .map(|_| 0.15 * (0.5 * normal(generator)).exp())
            .collect();
        let (first_type, log2_fold_changes) = plant_markers(options, &levels, generator);
        let batch_effects = Array2::from_shape_simple_fn((options.n_batches, n_genes), || {
            (options.batch_deviation * normal(generator)).exp()
        });

        let averaged = factors.rows().into_iter().take(CELLS_AVERAGED);
        let sum = averaged.fold(Array1::<f64>::zeros(n_genes), |sum, cell| {
            sum + multipliers(cell, &loadings)
        });
        let levels: Array1<f64> = levels / sum * factors.nrows().min(CELLS_AVERAGED) as f64;
        Self {
            levels: [
                &levels * &first_type,
                levels * first_type * log2_fold_changes.exp2(),
            ],
            batch_effects,
            loadings,
            dispersions,
            log2_fold_changes,
        }
    }

    /// Each gene's mean in a cell of depth 1.
    pub fn means(
        &self,
        factors: ArrayView1<'_, f64>,
        cell_type: usize,
        batch: usize,
    ) -> Array1<f64> {
        multipliers(factors, &self.loadings)
            * &self.levels[cell_type]
            * self.batch_effects.row(batch)
    }
}

fn multipliers(factors: ArrayView1<'_, f64>, loadings: &Array2<f64>) -> Array1<f64> {
    let mut logs = Array1::zeros(loadings.ncols());
    for (&score, loadings) in factors.iter().zip(loadings.rows()) {
        logs.scaled_add(score, &loadings);
    }
    logs.mapv_into(f64::exp)
}

/// Changes genes from the upper half of the levels. Each type takes half of the change, and their total
/// is the same in both, so the others' shares are too. Returns the first type's multipliers and the log2 fold changes.
fn plant_markers(
    options: &SimulatedPopulationOptions,
    levels: &Array1<f64>,
    generator: &mut Generator,
) -> (Array1<f64>, Array1<f64>) {
    let mut markers: Vec<usize> = (0..levels.len()).collect();
    markers.sort_by(|&a, &b| levels[b].total_cmp(&levels[a]));
    markers.truncate(levels.len() / 2);
    markers.shuffle(generator);
    markers.truncate(if options.second_share > 0.0 {
        options.n_markers
    } else {
        0
    });
    let mut changes = Array1::<f64>::zeros(levels.len());
    let mut first_type = Array1::<f64>::ones(levels.len());
    let (mut before, mut after) = (0.0, 0.0);
    for &gene in &markers {
        let sign = if generator.random() { 1.0 } else { -1.0 };
        changes[gene] = sign * options.effect_size * generator.random_range(0.5..1.5);
        first_type[gene] = (-changes[gene] / 2.0).exp2();
        before += levels[gene] * first_type[gene];
        after += levels[gene] / first_type[gene];
    }
    markers
        .iter()
        .for_each(|&gene| changes[gene] += (before / after).log2());
    (first_type, changes)
}
