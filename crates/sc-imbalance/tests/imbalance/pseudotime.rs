use ndarray::{Array2, s};
use sc_cluster::{Graph, NeighborOptions, Weights, nearest_neighbors};
use sc_core::{Seed, Silent};
use sc_imbalance::diffusion_pseudotime;
use sc_metrics::spearman;
use sc_sim::SimulatedBatchesOptions;

use crate::Data;

fn times(points: ndarray::ArrayView2<'_, f64>) -> Vec<f64> {
    // Scanpy counts a cell among its own 15 neighbours.
    let options = NeighborOptions {
        n_neighbors: 14,
        ..Default::default()
    };
    let graph =
        Weights::Fuzzy.graph(&nearest_neighbors(points, &options, Seed(0), &Silent).unwrap());
    diffusion_pseudotime(&graph, 0, &Default::default())
        .unwrap()
        .into_iter()
        .flatten()
        .collect()
}

#[test]
fn pseudotime_matches_scanpy() {
    let numbers = include_str!("../reference/trajectory.tsv")
        .split_whitespace()
        .skip(5);
    let table = Array2::from_shape_vec(
        (300, 5),
        numbers.map(|x| x.parse::<f64>().unwrap()).collect(),
    )
    .unwrap();
    let (ours, theirs) = (times(table.slice(s![.., ..4])), table.column(4).to_vec());
    assert!(spearman(ours.iter().copied().zip(theirs.iter().copied())) > Some(0.9999));
    assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-3));
}

#[test]
fn pseudotime_follows_a_simulated_trajectory() {
    let n_cells = Array2::from_elem((5, 1), 80);
    let data = Data::of(&SimulatedBatchesOptions {
        n_cells,
        trajectory: true,
        ..Default::default()
    });
    let options = sc_stats::PrincipalComponentsOptions {
        n_components: 10,
        ..Default::default()
    };
    let components = sc_stats::principal_components(&data.source, &options, &Silent)
        .unwrap()
        .scores;
    let truth = data.source.times().unwrap().iter().copied();
    assert!(spearman(times(components.view()).into_iter().zip(truth)) > Some(0.97));
}

#[test]
fn a_long_path_keeps_its_order_and_cut_off_cells_have_no_time() {
    // Its slowest eigenvalue is above 0.9999, which a cut-off near 1 would take for the stationary one.
    let graph = Graph::from_edges(402, (0..399).map(|cell| (cell, cell + 1, 1.0))).unwrap();
    let times = diffusion_pseudotime(&graph, 0, &Default::default()).unwrap();
    assert!(
        spearman(
            times
                .iter()
                .flatten()
                .zip(0..)
                .map(|(&time, cell)| (time, f64::from(cell)))
        ) > Some(0.999)
    );
    assert_eq!(times[400..], [None, None]);
    assert_eq!(
        diffusion_pseudotime(&graph, 401, &Default::default()).unwrap()[400..],
        [None, Some(0.0)]
    );
    assert!(diffusion_pseudotime(&graph, 402, &Default::default()).is_err());
}
