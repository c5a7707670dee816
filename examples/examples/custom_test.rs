//! A method developer's own test, run unchanged in donor subsampling, markers and ClusterDE.
//!
//! `cargo run --release --example custom_test`

use screplica::Silent;
use screplica::clusterde::{ClusterDeOptions, Support, test_population};
use screplica::sim::{
    SimulatedPopulation, SimulatedPopulationOptions, SimulatedStudy, SimulatedStudyOptions,
};
use screplica::stats::markers::{MarkerDesign, find_markers};
use screplica::stats::{Lifted, Outcome, TwoGroupTest, Untestable, Verdict, tail};
use screplica::subsample::{
    ExpressionOptions, ExpressionTest, Study, StudyOptions, differential_expression,
};

/// Is the gene detected in a greater share of the cases' cells? A z-test of two proportions.
struct Detection;

impl TwoGroupTest for Detection {
    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        let detected = |values: &[f64]| values.iter().filter(|&&x| x > 0.0).count() as f64;
        let (hits, n) = (
            [detected(case), detected(control)],
            [case.len() as f64, control.len() as f64],
        );
        let pooled = (hits[0] + hits[1]) / (n[0] + n[1]);
        if pooled == 0.0 || pooled == 1.0 {
            return Err(Untestable::Constant);
        }
        let effect = hits[0] / n[0] - hits[1] / n[1];
        let statistic = effect / (pooled * (1.0 - pooled) * (1.0 / n[0] + 1.0 / n[1])).sqrt();
        Ok(Outcome {
            effect,
            statistic,
            log_p: tail::normal(statistic),
        })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let size = SimulatedStudyOptions {
        n_cells: 1_500,
        n_genes: 300,
        n_types: 1,
        depth: 300.0,
        ..Default::default()
    };
    let data = SimulatedStudy::new(&size)?;
    let study = Study::new(
        data.cells(),
        &StudyOptions::new("donor", "condition", "case"),
    )?;

    let test = ExpressionTest::Custom(&Lifted(Detection));
    let options = ExpressionOptions {
        test,
        n_subsamples: 30,
        ..Default::default()
    };
    let calls =
        differential_expression(&data, &study, &options, &Silent)?.groups[0].discoveries(0.05);
    let n_true = calls
        .iter()
        .filter(|&&gene| data.log2_fold_changes()[[0, gene]] != 0.0)
        .count();
    println!(
        "Across donors: {} genes called, {n_true} of them truly changed",
        calls.len()
    );
    assert!(n_true > 0 && 10 * n_true >= 8 * calls.len());

    let cells = SimulatedPopulation::new(&SimulatedPopulationOptions::two_types())?;
    let options = ClusterDeOptions {
        test: &Lifted(Detection),
        ..Default::default()
    };
    let split = test_population(&cells, &options, &Silent)?;
    println!(
        "ClusterDE: {}, with {} markers",
        split.support,
        split.discoveries(0.05).len()
    );

    assert!(split.support == Support::Supported && !split.discoveries(0.05).is_empty());

    let markers = find_markers(
        &cells,
        &MarkerDesign::new(cells.types()),
        &Lifted(Detection),
        &Default::default(),
        &Silent,
    )?;
    println!(
        "Markers of the first type: {}",
        markers.discoveries(0, 0.05).len()
    );
    assert!(cells.is_marker(markers.ranking(0)[0]));
    Ok(())
}
