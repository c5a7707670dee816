//! Does a perturbed type lose F1, and more with a close relative? Each simulated data set is one replicate.

use std::ops::Range;

use ndarray::{Array2, Array4, s};
use screplica::imbalance::{
    Arm, ExperimentOptions, Harmony, Integrator, Measure, Metadata, MutualNeighbors, Plan,
    PlanOptions, Scope, Uncorrected, run_experiment, signed_rank,
};
use screplica::sim::{SimulatedBatches, SimulatedBatchesOptions};
use screplica::{Seed, Silent};

use crate::Result;

/// The distance within each pair of types. The last pair is unrelated.
const DISTANCES: [f64; 4] = [0.2, 0.3, 0.45, 1.0];

pub fn run(seeds: Range<u64>) -> Result<()> {
    let methods: [&dyn Integrator; 3] = [
        &Uncorrected,
        &Harmony::default(),
        &MutualNeighbors::default(),
    ];
    let n_types = 2 * DISTANCES.len();
    let mut f1 = Array4::<f64>::zeros((
        methods.len(),
        DISTANCES.len(),
        Arm::ALL.len(),
        seeds.clone().count(),
    ));
    for (set, seed) in seeds.map(Seed).enumerate() {
        let (n_cells, relatives) = (Array2::from_elem((n_types, 2), 80), DISTANCES[..3].to_vec());
        let data = SimulatedBatches::new(&SimulatedBatchesOptions {
            n_cells,
            relatives,
            seed,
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
                n_replicates: n_types,
                seed,
                ..Default::default()
            },
        )?;
        let experiment = run_experiment(
            &data,
            &metadata,
            &plan,
            &methods,
            &ExperimentOptions {
                seed,
                ..Default::default()
            },
            &Silent,
        )?;
        for (method, run) in
            (0..methods.len()).flat_map(|method| plan.runs().map(move |run| (method, run)))
        {
            let value = experiment.value(
                run.replicate,
                run.arm,
                method,
                Measure::KnnF1,
                Scope::PerturbedType,
            );
            f1[[
                method,
                plan.replicates[run.replicate].cell_type / 2,
                run.arm as usize,
                set,
            ]] += value.ok_or("no F1")? / 2.0;
        }
    }
    println!("method\tdistance\tcontrol\tdownsample\tablate\tp_loss\tp_more_than_unrelated");
    for (method, f1) in methods.iter().zip(f1.outer_iter()) {
        let change = |pair: usize| {
            (&f1.slice(s![pair, 1, ..]) + &f1.slice(s![pair, 2, ..])) / 2.0
                - f1.slice(s![pair, 0, ..])
        };
        for (pair, distance) in DISTANCES.iter().enumerate() {
            let means = [0, 1, 2].map(|arm| {
                format!(
                    "{:.3}",
                    f1.slice(s![pair, arm, ..]).mean().unwrap_or(f64::NAN)
                )
            });
            let [loss, more] = [change(pair), change(pair) - change(DISTANCES.len() - 1)]
                .map(|changes| signed_rank(&changes.to_vec()).log_p.p());
            println!(
                "{}\t{distance}\t{}\t{loss:.3}\t{more:.3}",
                method.name(),
                means.join("\t")
            );
        }
    }
    Ok(())
}
