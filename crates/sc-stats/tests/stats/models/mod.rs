//! The model-based tests and their distributions.

mod against_r;
mod calibration;
mod designs;
mod distributions;
mod edges;
mod replicates;

use ndarray::{Array2, ArrayView2};
use rand::RngExt;
use sc_core::{Block, CellSource, Labels, LogNormalized, Scale, Seed};
use sc_stats::distributions::{CountDistribution, NegativeBinomial};
use sc_stats::{
    BlockTest, Comparison, Design, Hurdle, LogisticRegression, MixedModel, ModeratedT,
    NegativeBinomialRegression, PoissonBetaRegression, PoissonRegression, Verdict,
    ZeroInflatedRegression,
};

/// The tests that need no donors.
const CELL_TESTS: [(&str, &dyn BlockTest); 6] = [
    ("poisson", &PoissonRegression),
    ("negative_binomial", &NegativeBinomialRegression),
    ("zero_inflated", &ZeroInflatedRegression),
    ("poisson_beta", &PoissonBetaRegression),
    ("logistic", &LogisticRegression),
    (
        "hurdle",
        &Hurdle {
            detection_rate: true,
        },
    ),
];

fn by_gene(values: ArrayView2<'_, f64>) -> Block {
    LogNormalized::new(values)
        .gene_slice(0..values.ncols())
        .unwrap()
}

/// Runs a test on cells × genes of counts, normalised if it wants log values and the design has depths.
fn run(test: &dyn BlockTest, counts: ArrayView2<'_, f64>, design: &Design<'_>) -> Array2<Verdict> {
    let mut genes = by_gene(counts);
    if let (Scale::Log, Some(depths)) = (test.scale(), design.depths) {
        genes.map_values(|cell, _, count| (count / depths[cell] * 1e4).ln_1p());
    }
    test.test_block(&genes, design).unwrap()
}

const FIRST: &[Comparison] = &[Comparison::Rest(0)];

fn all_tests() -> impl Iterator<Item = (&'static str, &'static dyn BlockTest)> {
    let replicated: [(_, &dyn BlockTest); 2] = [
        (
            "moderated",
            &ModeratedT {
                trend: true,
                robust: true,
            },
        ),
        (
            "mixed",
            &MixedModel {
                effect_varies: true,
            },
        ),
    ];
    CELL_TESTS.into_iter().chain(replicated)
}

fn cycle(n_labels: usize, n_cells: usize) -> Labels {
    Labels::from_names((0..n_cells).map(|cell| (cell % n_labels).to_string()))
}

/// Depths over two orders of magnitude, and 120 genes from nearly absent to abundant, higher in every third cell.
fn study(n_cells: usize) -> (Array2<f64>, Vec<f64>) {
    let generator = &mut Seed(1).nth(n_cells).generator();
    let depths: Vec<f64> = (0..n_cells)
        .map(|_| generator.random_range(6.0..10.6_f64).exp())
        .collect();
    let counts = Array2::from_shape_fn((n_cells, 120), |(cell, gene)| {
        let mean = (gene as f64 / 10.0 - 14.0).exp()
            * if cell % 3 == 0 {
                (1 + gene % 4) as f64
            } else {
                1.0
            };
        NegativeBinomial {
            mean,
            dispersion: (gene % 5) as f64 / 2.0,
        }
        .sample(depths[cell], generator)
    });
    (counts, depths)
}
