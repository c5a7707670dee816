//! A clustering method of your own, used to cluster cells and then to split ClusterDE's nulls.
//!
//! Run it with `cargo run --release --example custom_clusterer`.

use ndarray::ArrayView2;
use screplica::cluster::{self, Clusterer, labels_by_size};
use screplica::clusterde::{ClusterDeOptions, NullSplit, test_pair};
use screplica::sim::{SimulatedPopulation, SimulatedPopulationOptions};
use screplica::stats::principal_components;
use screplica::{Labels, Seed, Silent};

/// Cuts the first component into slices with equal numbers of cells.
struct Slices;

impl Clusterer for Slices {
    fn cluster(
        &self,
        embedding: ArrayView2<'_, f64>,
        n_clusters: Option<usize>,
        _: Seed,
    ) -> cluster::Result<Labels> {
        let (first, n_clusters) = (embedding.column(0), n_clusters.unwrap_or(2));
        let mut cells: Vec<usize> = (0..first.len()).collect();
        cells.sort_by(|&a, &b| first[a].total_cmp(&first[b]));
        let mut slices = vec![0; cells.len()];
        for (rank, &cell) in cells.iter().enumerate() {
            slices[cell] = rank * n_clusters / cells.len();
        }
        Ok(labels_by_size(slices))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = ClusterDeOptions {
        clusterer: &Slices,
        null_split: NullSplit::Afresh,
        ..Default::default()
    };
    for (name, truth) in [
        ("one type", SimulatedPopulationOptions::default()),
        ("two types", SimulatedPopulationOptions::two_types()),
    ] {
        let counts = SimulatedPopulation::new(&truth)?;
        let embedding = principal_components(&counts, &options.embedding(), &Silent)?;
        let clusters = Slices.cluster(embedding.scores.view(), Some(2), Seed(0))?;
        let split = test_pair(&counts, &clusters, ["0", "1"], &options, &Silent)?;
        let (naive, kept) = (split.naive_markers(0.05).len(), split.markers(0.05).len());
        println!(
            "{name}: {}; {naive} naive markers, {kept} survive",
            split.support
        );
    }
    Ok(())
}
