//! A benchmark of methods: false calls under shuffled labels, and power on thinned genes.
//!
//! `cargo run --release --example method_benchmark`. Any `TwoGroupTest` can join the list, and a
//! `Dataset` can take the place of the simulation.

use screplica::Silent;
use screplica::sim::{SimulatedStudy, SimulatedStudyOptions};
use screplica::stats::Wilcoxon;
use screplica::subsample::audit::{
    Auditor, Direct, Method, NaiveT, PlainPseudobulk, Replicable, SpikeOptions, SplitOptions,
};
use screplica::subsample::{ExpressionTest, Study, StudyOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let size = SimulatedStudyOptions {
        n_cells: 1_000,
        n_genes: 500,
        n_types: 1,
        changed_share: 0.0,
        ..Default::default()
    };
    let data = SimulatedStudy::new(&size)?;
    let study = Study::new(
        data.cells(),
        &StudyOptions::new("donor", "condition", "case"),
    )?;
    let methods: [&dyn Method; 4] = [
        &Replicable("screplica", ExpressionTest::Moderated),
        &PlainPseudobulk,
        &NaiveT,
        &Direct("wilcoxon", &Wilcoxon::default()),
    ];

    let auditor = Auditor::new(&data, &study, &Default::default(), 0.05, &Silent)?;
    let splits = SplitOptions {
        n_repeats: 10,
        ..Default::default()
    };
    let shuffled = auditor.false_calls(&methods, &splits, &Silent)?.remove(0);
    let thinned = auditor
        .recovery(&methods, &splits, &SpikeOptions::default(), &Silent)?
        .remove(0);

    println!("method      shuffles with calls    FDR  power");
    for ((method, shuffled), thinned) in methods.iter().zip(shuffled).zip(thinned) {
        let (fdr, power) = thinned
            .fdr()
            .zip(thinned.power())
            .ok_or("no split could be drawn")?;
        println!(
            "{:12}{:>13} of {}{fdr:7.2}{power:7.2}",
            method.name(),
            shuffled.n_with_any(),
            splits.n_repeats
        );
        match method.name() {
            "screplica" => assert!(shuffled.n_with_any() <= 2 && power > 0.0),
            "wilcoxon" => assert!(shuffled.n_with_any() >= 8, "cells are not replicates"),
            _ => {}
        }
    }
    Ok(())
}
