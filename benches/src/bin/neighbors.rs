//! The time and recall of the neighbour search, on the principal components of files of rising size.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use ndarray::{ArrayView2, s};
use screplica::cluster::{
    NeighborOptions, Neighbors, Search, nearest_neighbors, nearest_neighbors_among,
};
use screplica::stats::principal_components;
use screplica::{Dataset, Seed, Silent};

const N_RUNS: usize = 3;
const N_CHECKED: usize = 1000;

/// Prints a Markdown table. Each time is the median of three runs.
#[derive(Parser)]
struct Args {
    files: Vec<PathBuf>,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("| Cells | Seconds | Growth | Recall |\n|---|---|---|---|");
    let mut first = None;
    for file in Args::parse().files {
        let data = Dataset::open(file, &Default::default())?;
        let cells = principal_components(&data, &Default::default(), &Silent)?.scores;
        let (mut times, mut recalled) = (Vec::new(), 0.0);
        for _ in 0..N_RUNS {
            let start = Instant::now();
            let found = nearest_neighbors(cells.view(), &Default::default(), Seed(0), &Silent)?;
            times.push(start.elapsed().as_secs_f64());
            recalled = recall(cells.view(), &found)?;
        }
        let seconds = screplica::stats::median(&mut times);
        let growth = seconds / *first.get_or_insert(seconds);
        println!(
            "| {} | {seconds:.2} | {growth:.1}× | {recalled:.3} |",
            cells.nrows()
        );
    }
    Ok(())
}

/// The share of their true neighbours that was found, for evenly spaced cells.
fn recall(cells: ArrayView2<'_, f64>, found: &Neighbors) -> Result<f64, Box<dyn Error>> {
    let checked = s![..;cells.nrows().div_ceil(N_CHECKED), ..];
    let found = found.indices.slice(checked);
    let exact = NeighborOptions {
        // Each cell also finds itself.
        n_neighbors: found.ncols() + 1,
        search: Search::Exact,
    };
    let truth = nearest_neighbors_among(cells.slice(checked), cells, &exact, Seed(0), &Silent)?;
    let rows = found.rows().into_iter().zip(truth.indices.rows());
    let n_shared: usize = rows
        .map(|(found, truth)| {
            found
                .iter()
                .filter(|&a| truth.iter().any(|b| a == b))
                .count()
        })
        .sum();
    Ok(n_shared as f64 / found.len() as f64)
}
