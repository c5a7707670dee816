//! The tests of an experiment. Each counts a perturbation once, however many methods were run on it.

mod anova;
mod relation;
mod signed_rank;
mod summaries;

use std::fmt;

use ndarray::Array3;
use sc_core::LogP;
use sc_stats::{Adjustment, adjust};

use crate::numbers::{known, mean};
use crate::{Arm, Experiment, Measure};
pub use anova::{AnovaTerm, repeated_measures_anova};
pub use relation::{Predictor, Relation};
pub use signed_rank::{SignedRank, signed_rank};
pub use summaries::{InducedMerge, MarkerStability};

/// Whose score is followed from a control to its perturbed runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// That of all cells.
    All,
    /// That of the replicate's perturbed type.
    PerturbedType,
    /// The mean of the other types'.
    OtherTypes,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::All => "all",
            Self::PerturbedType => "perturbed_type",
            Self::OtherTypes => "other_types",
        })
    }
}

/// Perturbed runs against their controls, for one method and score.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ArmTest {
    /// The score.
    pub measure: Measure,
    /// Whose it is.
    pub scope: Scope,
    /// The method.
    pub method: usize,
    /// The arm, or `None` for the mean of both perturbed arms.
    pub arm: Option<Arm>,
    /// The number of replicates in which the score can be assessed on both sides.
    pub n_replicates: usize,
    /// Its mean in their controls.
    pub control: Option<f64>,
    /// Its mean change.
    pub change: Option<f64>,
    /// The signed-rank test of the changes.
    pub test: Option<SignedRank>,
    /// Its Benjamini-Hochberg q-value among all these tests.
    pub log_q: Option<LogP>,
}

/// One term of the analysis of variance of one score's changes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AnovaRow {
    /// The score.
    pub measure: Measure,
    /// Whose it is.
    pub scope: Scope,
    /// The term.
    pub term: AnovaTerm,
    /// Its Benjamini-Hochberg q-value among all rows.
    pub log_q: Option<LogP>,
}

/// What an experiment shows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Analysis {
    /// Each arm against the control.
    pub tests: Vec<ArmTest>,
    /// What the changes depend on.
    pub anova: Vec<AnovaRow>,
    /// The perturbed type's loss against its relatedness and support.
    pub relations: Vec<Relation>,
    /// Which types merged into which, from the largest rise down.
    pub merges: Vec<InducedMerge>,
    /// How far each marker's rank moves.
    pub markers: Vec<MarkerStability>,
}

impl Analysis {
    /// One of the [`tests`](Self::tests). Only measures by type have a scope other than all cells.
    pub fn test(
        &self,
        measure: Measure,
        scope: Scope,
        method: usize,
        arm: Option<Arm>,
    ) -> Option<&ArmTest> {
        (self.tests.iter()).find(|test| {
            (test.measure, test.scope, test.method, test.arm) == (measure, scope, method, arm)
        })
    }

    /// One of the [`relations`](Self::relations), if the predictor and the change both vary.
    pub fn relation(
        &self,
        measure: Measure,
        method: Option<usize>,
        predictor: Predictor,
    ) -> Option<&Relation> {
        (self.relations.iter())
            .find(|one| (one.measure, one.method, one.predictor) == (measure, method, predictor))
    }
}

impl Experiment {
    /// The replicates that perturb one type.
    pub fn replicates_of(&self, cell_type: usize) -> Vec<usize> {
        let replicates = &self.plan.replicates;
        (0..replicates.len())
            .filter(|&at| replicates[at].cell_type == cell_type)
            .collect()
    }

    /// One score of one method in one run, if it can be assessed.
    pub fn value(
        &self,
        replicate: usize,
        arm: Arm,
        method: usize,
        measure: Measure,
        scope: Scope,
    ) -> Option<f64> {
        let (scores, target) = (
            self.scores(replicate, arm, method),
            self.plan.replicates[replicate].cell_type,
        );
        match scope {
            Scope::All => scores.get(measure, None),
            Scope::PerturbedType => scores.get(measure, Some(target)),
            Scope::OtherTypes => {
                let others = (0..self.types.len()).filter(|&one| one != target);
                known(mean(
                    others.filter_map(|one| scores.get(measure, Some(one))),
                ))
            }
        }
    }

    /// The mean of a score over some arms of a replicate, less that of its control, if all can be assessed.
    pub fn change(
        &self,
        replicate: usize,
        arms: &[Arm],
        method: usize,
        measure: Measure,
        scope: Scope,
    ) -> Option<f64> {
        let value = |arm| self.value(replicate, arm, method, measure, scope);
        let sum: Option<f64> = arms.iter().map(|&arm| value(arm)).sum();
        Some(sum? / arms.len() as f64 - value(Arm::Control)?)
    }
}

/// Tests what each perturbation cost each method, and what the cost depends on.
pub fn analyze(experiment: &Experiment) -> Analysis {
    let methods = 0..experiment.methods.len();
    let (mut tests, mut anova, mut relations) = (Vec::new(), Vec::new(), Vec::new());
    for &measure in Measure::ALL {
        let scopes = [Scope::All, Scope::PerturbedType, Scope::OtherTypes];
        for &scope in &scopes[..if measure.is_by_type() { 3 } else { 1 }] {
            for method in methods.clone() {
                let arms = [Some(Arm::Downsample), Some(Arm::Ablate), None];
                tests.extend(arms.map(|arm| test_arm(experiment, measure, scope, method, arm)));
            }
            let terms = analyze_variance(experiment, measure, scope).into_iter();
            anova.extend(terms.map(|term| AnovaRow {
                measure,
                scope,
                term,
                log_q: None,
            }));
        }
    }
    for measure in [
        Measure::KnnF1,
        Measure::AnnotationF1,
        Measure::MarkerRank,
        Measure::Merged,
    ] {
        for method in methods.clone().map(Some).chain([None]) {
            let relate = |predictor| relation::relate(experiment, measure, method, predictor);
            relations.extend(Predictor::ALL.iter().copied().filter_map(relate));
        }
    }
    let adjusted = |log_p: Vec<_>| adjust(&log_p, Adjustment::BenjaminiHochberg);
    let log_q = adjusted(tests.iter().map(|row| Some(row.test?.log_p)).collect());
    tests
        .iter_mut()
        .zip(log_q)
        .for_each(|(row, log_q)| row.log_q = log_q);
    let log_q = adjusted(anova.iter().map(|row| Some(row.term.log_p)).collect());
    anova
        .iter_mut()
        .zip(log_q)
        .for_each(|(row, log_q)| row.log_q = log_q);
    Analysis {
        tests,
        anova,
        relations,
        merges: summaries::merges(experiment),
        markers: summaries::marker_stability(experiment),
    }
}

fn test_arm(
    experiment: &Experiment,
    measure: Measure,
    scope: Scope,
    method: usize,
    arm: Option<Arm>,
) -> ArmTest {
    let arms = if arm.is_some() {
        arm.as_slice()
    } else {
        &Arm::PERTURBED
    };
    let pair = |replicate| {
        let control = experiment.value(replicate, Arm::Control, method, measure, scope);
        control.zip(experiment.change(replicate, arms, method, measure, scope))
    };
    let (controls, changes): (Vec<f64>, Vec<f64>) = (0..experiment.plan.replicates.len())
        .filter_map(pair)
        .unzip();
    ArmTest {
        measure,
        scope,
        method,
        arm,
        n_replicates: changes.len(),
        control: known(mean(controls)),
        test: (!changes.is_empty()).then(|| signed_rank(&changes)),
        change: known(mean(changes)),
        log_q: None,
    }
}

/// Uses the replicates in which every method's score can be assessed in every arm.
fn analyze_variance(experiment: &Experiment, measure: Measure, scope: Scope) -> Vec<AnovaTerm> {
    let n_methods = experiment.methods.len();
    let (mut changes, mut types) = (Vec::new(), Vec::new());
    for (index, replicate) in experiment.plan.replicates.iter().enumerate() {
        let of_arm = |arm| {
            (0..n_methods)
                .map(move |method| experiment.change(index, &[arm], method, measure, scope))
        };
        if let Some(all) = Arm::PERTURBED
            .into_iter()
            .flat_map(of_arm)
            .collect::<Option<Vec<f64>>>()
        {
            changes.extend(all);
            types.push(replicate.cell_type);
        }
    }
    let changes = Array3::from_shape_vec((types.len(), Arm::PERTURBED.len(), n_methods), changes);
    repeated_measures_anova(
        changes.expect("each replicate added a full table").view(),
        &types,
    )
}
