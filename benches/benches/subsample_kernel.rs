//! The subsample kernel, beside the same work done with a general matrix product and a selection.
//!
//! One element is one statistic: a gene in a subsample of a labelling. All run on one thread.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use ndarray::{Array2, s};
use screplica::Silent;
use screplica::linalg::matmul;
use screplica::sim::{SimulatedStudy, SimulatedStudyOptions};
use screplica::stats::summarize_donors;
use screplica::subsample::{
    ExpressionOptions, ExpressionTest, Study, StudyOptions, differential_expression_from_summaries,
};

const GENES: usize = 2048;
const SUBSAMPLES: usize = 100;
const LABELLINGS: usize = 101;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build_global()?;
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("subsample");
    group.throughput(Throughput::Elements(
        (GENES * SUBSAMPLES * LABELLINGS) as u64,
    ));
    for n_donors in [12, 40, 200] {
        let size = SimulatedStudyOptions {
            n_donors,
            n_cells: 100 * n_donors,
            n_genes: GENES,
            n_types: 1,
            ..Default::default()
        };
        let data = SimulatedStudy::new(&size)?;
        let study = Study::new(
            data.cells(),
            &StudyOptions::new("donor", "condition", "case"),
        )?;
        for (name, test) in [
            ("moderated", ExpressionTest::Moderated),
            ("welch", ExpressionTest::Welch),
        ] {
            let options = ExpressionOptions {
                test,
                min_mean_count: 0.0,
                ..Default::default()
            };
            let summaries = summarize_donors(
                &data,
                study.cell_samples(),
                &options.summary_options(),
                &Silent,
            )?;
            // This is the whole analysis from summaries: the models and the calibration are included.
            group.bench_function(BenchmarkId::new(name, n_donors), |bencher| {
                bencher.iter(|| {
                    differential_expression_from_summaries(&summaries, &study, &options, &Silent)
                });
            });
        }
        group.bench_function(
            BenchmarkId::new("product_and_selection", n_donors),
            |bencher| {
                bencher.iter(|| product_and_selection(n_donors));
            },
        );
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}

/// The kernel alone, written plainly: mask × block for the three sums, then each gene's weakest quarter.
fn product_and_selection(n_donors: usize) {
    const BLOCK: usize = 128;
    let noise = |(row, column): (usize, usize)| ((row * 7919 + column * 104_729) as f32).sin();
    let mask = Array2::from_shape_fn((n_donors, SUBSAMPLES), |at| f32::from(noise(at) > -0.7));
    let products = Array2::from_shape_fn((3 * BLOCK, n_donors), |at| {
        noise(at) + 2.0 * f32::from(at.0 >= BLOCK)
    });
    for _ in 0..LABELLINGS * GENES / BLOCK {
        let sums = matmul(black_box(products.view()), mask.view());
        let [xy, xx, yy] =
            [0, 1, 2].map(|part| sums.slice(s![part * BLOCK..(part + 1) * BLOCK, ..]));
        for gene in 0..BLOCK {
            let t = |at| {
                xy[[gene, at]] / (xx[[gene, at]] * yy[[gene, at]] - xy[[gene, at]].powi(2)).sqrt()
            };
            let mut statistics: [f32; SUBSAMPLES] = std::array::from_fn(t);
            statistics
                .select_nth_unstable_by(SUBSAMPLES / 4, f32::total_cmp)
                .0
                .sort_unstable_by(f32::total_cmp);
            black_box(statistics);
        }
    }
}
