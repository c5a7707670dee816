use ndarray::{Array1, Array2};
use sc_core::CellSource;
use sc_sim::{Scenario, ScenarioOptions, SimulatedBatches, SimulatedBatchesOptions};

/// Each gene's log mean in each run of 200 cells.
fn profiles(options: &SimulatedBatchesOptions) -> Vec<Array1<f64>> {
    let batches = SimulatedBatches::new(options).unwrap();
    let mut sums = vec![Array1::<f64>::zeros(options.n_genes); batches.n_cells() / 200];
    batches
        .gene_slice(0..options.n_genes)
        .unwrap()
        .for_each(|cell, gene, x| sums[cell / 200][gene] += x);
    sums.iter().map(|sums| (sums + 1.0).ln()).collect()
}

#[test]
fn relatives_and_batches_lie_as_far_apart_as_asked() {
    let options = SimulatedBatchesOptions {
        n_cells: Array2::from_elem((3, 2), 200),
        depth: 5000.0,
        type_specific_effect: 0.0,
        ..Default::default()
    };
    let profiles = profiles(&options);
    let apart = |a: usize, b: usize| (&profiles[a] - &profiles[b]).std(0.0);
    assert!((apart(0, 1) / apart(0, 2) - 0.3).abs() < 0.1);
    assert!((apart(0, 3) / 2_f64.sqrt() - 0.3).abs() < 0.03);
}

#[test]
fn the_imbalanced_scenario_keeps_its_relatives_in_different_batches() {
    let simulation = Scenario::find("imbalanced-batches")
        .unwrap()
        .simulate(&ScenarioOptions::default())
        .unwrap();
    let [batches, types] =
        ["batch", "cell_type"].map(|column| simulation.cells.labels(column).unwrap());
    let counts: Vec<_> = types
        .members()
        .iter()
        .map(|cells| batches.select(cells).counts())
        .collect();
    assert_eq!(
        counts[..4],
        [[0, 80, 80], [80, 0, 0], [8, 80, 80], [80, 80, 80]]
    );
    assert_eq!(
        simulation.truth[0]
            .table
            .labels("relative")
            .unwrap()
            .name(1),
        Some("type_1")
    );
}
