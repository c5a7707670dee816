//! How large a shift between small batches Harmony removes, at three strengths and in harmonypy.

use std::ops::Range;

use ndarray::Array2;
use screplica::imbalance::{DiagnoseOptions, Harmony, Integrator, Measure, Metadata, diagnose};
use screplica::sim::{SimulatedBatches, SimulatedBatchesOptions};
use screplica::{Seed, Silent};

use crate::Result;
use crate::peers::peer;

/// Deviations of a gene's natural logarithm between batches.
const BATCH_EFFECTS: [f64; 5] = [0.15, 0.2, 0.25, 0.3, 0.5];

const COLUMNS: [&str; 5] = [
    "none",
    "strength_1",
    "strength_2",
    "strength_4",
    "harmonypy",
];

/// Prints the range of the mixing over the seeds.
pub fn run(python: &str, seeds: Range<u64>) -> Result<()> {
    let harmonypy = peer("harmonypy", python, "harmony", &[])?;
    println!("batch_effect\t{}", COLUMNS.join("\t"));
    for batch_effect in BATCH_EFFECTS {
        let rows: Vec<_> = (seeds.clone())
            .map(|seed| mixing(batch_effect, &harmonypy, Seed(seed)))
            .collect::<Result<_>>()?;
        let range = |column: usize| {
            let values = rows.iter().map(|row| row[column]);
            let [low, high] = [f64::min, f64::max].map(|pick| values.clone().fold(f64::NAN, pick));
            format!("{low:.2}–{high:.2}")
        };
        let ranges: Vec<_> = (0..COLUMNS.len()).map(range).collect();
        println!("{batch_effect}\t{}", ranges.join("\t"));
    }
    Ok(())
}

/// A diagnosis's mixing for each of the [`COLUMNS`], on three types in two batches, 60 cells of each in each.
fn mixing(batch_effect: f64, harmonypy: &dyn Integrator, seed: Seed) -> Result<Vec<f64>> {
    let data = SimulatedBatches::new(&SimulatedBatchesOptions {
        n_cells: Array2::from_elem((3, 2), 60),
        batch_effect,
        seed,
        ..Default::default()
    })?;
    let (types, batches) = (
        data.cells().labels("cell_type")?,
        data.cells().labels("batch")?,
    );
    let metadata = Metadata {
        types: Some(&types),
        ..Metadata::new(data.cells().ids(), data.genes(), &batches)
    };
    let options = DiagnoseOptions {
        strengths: &[2.0, 4.0],
        seed,
        ..Default::default()
    };
    let methods: [&dyn Integrator; 2] = [&Harmony::default(), harmonypy];
    let diagnosis = diagnose(&data, &metadata, &methods, &options, &Silent)?;
    let assessments = [&diagnosis.unintegrated]
        .into_iter()
        .chain(&diagnosis.assessments);
    let scores = assessments.map(|one| one.scores.get(Measure::BatchMixing, None));
    Ok(scores
        .collect::<Option<_>>()
        .ok_or("no type is in two batches")?)
}
