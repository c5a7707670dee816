//! Your own integration method in the imbalance experiment, beside Harmony.
//!
//! `cargo run --release --example custom_integrator`

use ndarray::Array2;
use screplica::imbalance::{
    Arm, Cells, Harmony, Integrator, Measure, Metadata, Plan, PlanOptions, Result, Scope, analyze,
    run_experiment,
};
use screplica::sim::{SimulatedBatches, SimulatedBatchesOptions};
use screplica::{Seed, Silent, cluster};

/// Gives every batch the same mean, which is right only while batches hold the same types.
struct Centering;

impl Integrator for Centering {
    fn name(&self) -> &str {
        "centering"
    }

    fn integrate(&self, cells: &Cells<'_>, _: Seed) -> Result<Array2<f64>> {
        let means = cluster::centroids(cells.components, cells.batches)?;
        let batches: Vec<usize> = cells.batches.codes().flatten().collect();
        Ok(&cells.components - &means.select(ndarray::Axis(0), &batches))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let n_cells = Array2::from_elem((3, 2), 60);
    let data = SimulatedBatches::new(&SimulatedBatchesOptions {
        n_cells,
        batch_effect: 0.15,
        ..Default::default()
    })?;
    let (batches, types) = (
        data.cells().labels("batch")?,
        data.cells().labels("cell_type")?,
    );
    let metadata = Metadata {
        types: Some(&types),
        ..Metadata::new(data.cells().ids(), data.genes(), &batches)
    };

    let plan = Plan::draw(
        &types,
        &batches,
        &PlanOptions {
            n_replicates: 9,
            ..Default::default()
        },
    )?;
    let methods: [&dyn Integrator; 2] = [&Centering, &Harmony::default()];
    let experiment = run_experiment(
        &data,
        &metadata,
        &plan,
        &methods,
        &Default::default(),
        &Silent,
    )?;

    let analysis = analyze(&experiment);
    let mut changes = Vec::new();
    for (method, name) in experiment.methods.iter().enumerate() {
        let test = analysis.test(
            Measure::BatchMixing,
            Scope::OtherTypes,
            method,
            Some(Arm::Ablate),
        );
        let (control, change) = test
            .and_then(|test| test.control.zip(test.change))
            .ok_or("mixing is not assessable")?;
        println!(
            "{name}: ablating one type takes the others' mixing from {control:.2} to {:.2}",
            control + change
        );
        assert!(control > 0.7, "{name} mixes balanced batches");
        changes.push(change);
    }
    assert!(
        changes[0] < changes[1],
        "centering suffers more than Harmony"
    );
    Ok(())
}
