//! A clustering method of your own, used to cluster cells and then to split ClusterDE's nulls.
//!
//! `cargo run --release --example custom_clusterer`

use ndarray::{Array1, ArrayView1, ArrayView2, Axis};
use screplica::cluster::{self, Clusterer, labels_by_size};
use screplica::clusterde::{ClusterDeOptions, NullSplit, Support, test_pair};
use screplica::sim::{SimulatedPopulation, SimulatedPopulationOptions};
use screplica::stats::principal_components;
use screplica::{Labels, Seed, Silent};

/// Cuts principal components in two, across the direction that parts the halves most.
///
/// That need not be the first component, which often follows a continuous process in both types.
struct Halves;

impl Clusterer for Halves {
    fn cluster(
        &self,
        embedding: ArrayView2<'_, f64>,
        n_clusters: Option<usize>,
        _: Seed,
    ) -> cluster::Result<Labels> {
        if n_clusters.is_some_and(|n| n != 2) {
            return Err(cluster::Error::other("`Halves` forms two clusters only"));
        }
        let cells = &embedding / &embedding.std_axis(Axis(0), 0.0);
        // Each cell is on side 1 or −1. The sides give a direction, and the direction new sides.
        let settle = |start: ArrayView1<'_, f64>| {
            (0..10).fold(start.signum(), |sides, _| {
                cells.dot(&sides.dot(&cells)).signum()
            })
        };
        let gap = |sides: &Array1<f64>| sides.dot(&cells).pow2().sum();
        let best = (cells.columns().into_iter().map(settle))
            .max_by(|a, b| gap(a).total_cmp(&gap(b)))
            .ok_or_else(|| cluster::Error::other("the embedding has no components"))?;
        Ok(labels_by_size(
            best.iter().map(|&side| usize::from(side > 0.0)),
        ))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = ClusterDeOptions {
        clusterer: &Halves,
        null_split: NullSplit::Afresh,
        ..Default::default()
    };
    for (name, truth, expected) in [
        (
            "one type",
            SimulatedPopulationOptions::default(),
            Support::NoEvidence,
        ),
        (
            "two types",
            SimulatedPopulationOptions::two_types(),
            Support::Supported,
        ),
    ] {
        let counts = SimulatedPopulation::new(&truth)?;
        let embedding = principal_components(&counts, &options.embedding_options(), &Silent)?;
        let clusters = Halves.cluster(embedding.scores.view(), Some(2), Seed(0))?;
        let split = test_pair(&counts, &clusters, ["0", "1"], &options, &Silent)?;
        let (naive, kept) = (split.naive_discoveries(0.05), split.discoveries(0.05));
        let n_true = kept.iter().filter(|&&gene| counts.is_marker(gene)).count();
        println!(
            "{name}: {}; {} naive markers, {} survive, {n_true} of them true",
            split.support,
            naive.len(),
            kept.len()
        );
        assert_eq!(split.support, expected);
        assert!(!naive.is_empty() && kept.is_empty() == (expected == Support::NoEvidence));
        assert!(10 * n_true >= 9 * kept.len());
    }
    Ok(())
}
