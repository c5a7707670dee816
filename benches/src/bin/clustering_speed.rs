//! AMI against scikit-learn and trees against fastcluster, on the same values in one run.

use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use clap::Parser;
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use screplica::cluster::{Hierarchical, Linkage};
use screplica::metrics::Contingency;
use screplica::{Seed, Silent};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times screplica, then its peer through clustering_peers.py, and compares their results.
#[derive(Parser)]
enum Task {
    /// AMI of a million labels in 40 classes and 60 clusters
    Ami,
    /// Trees of cells in 50 dimensions
    Trees {
        #[arg(long, default_value_t = 10_000)]
        cells: usize,
        /// Types that lie apart; with 1 the cells are plain noise
        #[arg(long, default_value_t = 10)]
        types: usize,
        /// Time every linkage, and not only Ward's
        #[arg(long)]
        all: bool,
    },
}

fn main() -> Result<()> {
    println!("task\tseconds\tpeer_seconds\tratio\tlargest_difference");
    let mut generator = Seed(1).generator();
    match Task::parse() {
        Task::Ami => {
            let truth: Vec<u32> = (0..1_000_000)
                .map(|_| generator.random_range(0..40))
                .collect();
            let stray = |&class| match generator.random_bool(0.5) {
                true => class,
                false => generator.random_range(0..60),
            };
            let clusters: Vec<u32> = truth.iter().map(stray).collect();
            let values = truth.iter().chain(&clusters).map(|&label| f64::from(label));
            compare("ami", values, || {
                Ok(vec![Contingency::new(&truth, &clusters)?.ordinary().ami])
            })
        }
        Task::Trees { cells, types, all } => {
            let cells = Array2::from_shape_fn((cells, 50), |(cell, dimension)| {
                5.0 * f64::from(cell % types == dimension)
                    + generator.sample::<f64, _>(StandardNormal)
            });
            for linkage in Linkage::ALL
                .iter()
                .copied()
                .filter(|&linkage| all || linkage == Linkage::Ward)
            {
                compare(&linkage.to_string(), cells.iter().copied(), || {
                    let tree = Hierarchical {
                        linkage,
                        ..Default::default()
                    }
                    .tree(cells.view(), &Silent)?;
                    Ok(tree.merges().iter().map(|merge| merge.height).collect())
                })?;
            }
            Ok(())
        }
    }
}

/// Prints a row. Neither side's time includes making or passing the values.
fn compare(
    task: &str,
    values: impl Iterator<Item = f64>,
    run: impl Fn() -> Result<Vec<f64>>,
) -> Result<()> {
    let start = Instant::now();
    let ours = run()?;
    let seconds = start.elapsed().as_secs_f64();
    if task == "diana" {
        println!("{task}\t{seconds:.4}\tNA\tNA\tNA");
        return Ok(());
    }

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/clustering_peers.py");
    let mut peer = Command::new("python3")
        .args([script, task])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let bytes: Vec<u8> = values.flat_map(f64::to_le_bytes).collect();
    peer.stdin.take().expect("it is piped").write_all(&bytes)?;
    let answer = String::from_utf8(peer.wait_with_output()?.stdout)?;
    let numbers = answer
        .split_whitespace()
        .map(str::parse)
        .collect::<std::result::Result<Vec<f64>, _>>()?;
    let (peer_seconds, theirs) = numbers.split_first().ok_or("the peer failed")?;
    assert_eq!(ours.len(), theirs.len());
    let difference = ours
        .iter()
        .zip(theirs)
        .map(|(a, b)| (a - b).abs())
        .fold(0.0, f64::max);
    println!(
        "{task}\t{seconds:.4}\t{peer_seconds:.3}\t{:.1}\t{difference:.1e}",
        peer_seconds / seconds
    );
    Ok(())
}
