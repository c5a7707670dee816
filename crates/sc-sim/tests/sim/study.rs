use std::sync::Mutex;

use ndarray::{Array1, Array2, Axis};
use sc_core::{Block, CellSource, Seed, Silent};
use sc_sim::{Scenario, ScenarioOptions, SimulatedStudy, SimulatedStudyOptions};

/// One type, and no difference between donors but the one under test.
fn quiet() -> SimulatedStudyOptions {
    SimulatedStudyOptions {
        n_cells: 4000,
        n_genes: 200,
        n_donors: 40,
        n_types: 1,
        depth: 1000.0,
        donor_noise: 0.0,
        n_factors: 0,
        changed_share: 0.0,
        ..Default::default()
    }
}

/// The log2 of the summed counts of each level of a column, less their median: levels × genes.
fn log_sums(study: &SimulatedStudy, column: &str) -> Array2<f64> {
    let labels = study.cells().labels(column).unwrap();
    let sums = Mutex::new(Array2::from_elem((labels.n_levels(), study.n_genes()), 0.5));
    let add = |_, block: &mut Block| {
        let mut sums = sums.lock().unwrap();
        block.for_each(|cell, gene, count| sums[[labels.code(cell).unwrap(), gene]] += count);
    };
    study.scan("", &Silent, &add).unwrap();
    let logs = sums.into_inner().unwrap().mapv(f64::log2);
    let mut logs = &logs - logs.mean_axis(Axis(0)).unwrap();
    for mut row in logs.outer_iter_mut() {
        row -= median(row.iter().copied());
    }
    logs
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn measured_effects(study: &SimulatedStudy) -> Array1<f64> {
    let logs = log_sums(study, "condition");
    &logs.row(0) - &logs.row(1)
}

#[test]
fn planted_effects_are_the_measured_ones() {
    let study = SimulatedStudy::new(&SimulatedStudyOptions {
        changed_share: 0.2,
        effect_size: 1.0,
        ..quiet()
    })
    .unwrap();
    let pairs: Vec<_> = measured_effects(&study)
        .into_iter()
        .zip(study.log2_fold_changes().row(0).to_owned())
        .collect();
    for is_planted in [true, false] {
        let alike = pairs
            .iter()
            .filter(|(_, truth)| (*truth != 0.0) == is_planted);
        assert_eq!(alike.clone().count(), if is_planted { 40 } else { 160 });
        assert!(median(alike.map(|(measured, truth)| (measured - truth).abs())) < 0.06);
    }
}

#[test]
fn confounders_separate_the_arms_without_a_true_effect() {
    let spread = |options: SimulatedStudyOptions| {
        measured_effects(&SimulatedStudy::new(&options).unwrap()).std(0.0)
    };
    let base = SimulatedStudyOptions {
        depth: 5000.0,
        n_cells: 2000,
        ..quiet()
    };
    let hidden = SimulatedStudyOptions {
        n_factors: 3,
        ..base.clone()
    };
    let aged = SimulatedStudyOptions {
        age_share: 0.5,
        ..base
    };
    assert!(
        spread(SimulatedStudyOptions {
            factor_imbalance: 2.0,
            ..hidden.clone()
        }) > 3.0 * spread(hidden)
    );
    assert!(
        spread(SimulatedStudyOptions {
            age_gap: 30.0,
            ..aged.clone()
        }) > 2.0 * spread(aged)
    );
}

#[test]
fn the_samples_of_a_donor_resemble_each_other() {
    let options = SimulatedStudyOptions {
        n_donors: 4,
        paired_share: 1.0,
        donor_noise: 0.5,
        ..quiet()
    };
    let logs = log_sums(&SimulatedStudy::new(&options).unwrap(), "sample");
    let distance = |a, b| (&logs.row(a) - &logs.row(b)).std(0.0);
    assert!(distance(0, 1) < 0.6 * distance(0, 2));
}

#[test]
fn uneven_responses_average_one() {
    let options = SimulatedStudyOptions {
        n_donors: 960,
        n_cells: 9600,
        ..SimulatedStudyOptions::weak()
    };
    let simulation = SimulatedStudy::new(&options)
        .unwrap()
        .into_simulation()
        .unwrap();
    let responses = simulation.truth[1]
        .table
        .column("response")
        .unwrap()
        .to_numbers()
        .unwrap();
    let cases: Array1<f64> = responses
        .into_iter()
        .flatten()
        .filter(|&response| response > 0.0)
        .collect();
    assert_eq!(cases.len(), 480);
    assert!((cases.mean().unwrap() - 1.0).abs() < 0.15 && (cases.std(1.0) - 1.0).abs() < 0.2);
}

#[test]
fn a_shifted_type_is_more_abundant_in_cases() {
    let options = SimulatedStudyOptions {
        n_cells: 40_000,
        n_donors: 400,
        n_types: 3,
        composition_shift: 1.0,
        ..quiet()
    };
    let study = SimulatedStudy::new(&options).unwrap();
    let [conditions, types] =
        ["condition", "cell_type"].map(|name| study.cells().labels(name).unwrap());
    let odds = |cells: &Vec<usize>| {
        let counts = types.select(cells).counts();
        counts[1] as f64 / counts[0] as f64
    };
    let arms = conditions.members();
    assert!(((odds(&arms[0]) / odds(&arms[1])).log2() - 1.0).abs() < 0.2);
}

#[test]
fn counts_depend_on_the_seed_and_not_on_threads() {
    let totals = |seed, threads| {
        let study = SimulatedStudy::new(&SimulatedStudyOptions {
            n_cells: 500,
            n_types: 3,
            seed: Seed(seed),
            ..quiet()
        })
        .unwrap();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| study.cell_totals(&Silent).unwrap())
    };
    assert_eq!(totals(1, 1), totals(1, 3));
    assert_ne!(totals(1, 1), totals(2, 1));
}

#[test]
fn every_scenario_takes_the_size_asked_for() {
    let options = ScenarioOptions {
        n_cells: Some(301),
        n_genes: Some(70),
        ..Default::default()
    };
    for scenario in Scenario::ALL {
        let simulation = scenario.simulate(&options).unwrap();
        assert_eq!(
            simulation.counts.cell_totals(&Silent).unwrap().len(),
            301,
            "{}",
            scenario.name
        );
        assert_eq!((simulation.cells.len(), simulation.genes.len()), (301, 70));
        assert_eq!(simulation.truth[0].name, "truth");
    }
}

#[test]
fn the_atlas_has_about_1300_values_a_cell() {
    let study = SimulatedStudy::new(&SimulatedStudyOptions {
        n_cells: 400,
        n_types: 10,
        ..SimulatedStudyOptions::atlas()
    })
    .unwrap();
    let stored = study.gene_slice(0..study.n_genes()).unwrap().values().len();
    assert!((1200..1400).contains(&(stored / 400)), "{}", stored / 400);
}

#[test]
fn options_out_of_range_are_named() {
    let error = SimulatedStudy::new(&SimulatedStudyOptions {
        depth: f64::NAN,
        ..quiet()
    })
    .err()
    .unwrap();
    assert_eq!(
        error.to_string(),
        "`depth` is NaN; it must be from 1 to 1000000"
    );
}
