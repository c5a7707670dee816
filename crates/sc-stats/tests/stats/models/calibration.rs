//! Each test's error rate on data drawn from its own model, with no effect. `--nocapture` prints the rates.

use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use sc_core::{Generator, Labels, Seed};
use sc_stats::distributions::{
    CountDistribution, HurdleNormal, NegativeBinomial, Poisson, PoissonBeta,
    ZeroInflatedNegativeBinomial,
};
use sc_stats::{Design, Hurdle, LogisticRegression, Verdict};

use super::{CELL_TESTS, FIRST, run};

pub const N_GENES: usize = 4000;

pub fn normal(generator: &mut Generator) -> f64 {
    generator.sample(StandardNormal)
}

pub fn share_below(verdicts: &Array2<Verdict>, level: f64) -> f64 {
    verdicts
        .iter()
        .filter(|verdict| verdict.unwrap().log_p.p() < level)
        .count() as f64
        / verdicts.len() as f64
}

/// Asserts that no rate is three standard errors above its level, and that the one at 5% reaches `least`.
#[track_caller]
pub fn assert_holds(name: &str, verdicts: &Array2<Verdict>, least: f64) {
    let rates = [0.05, 0.01].map(|level| (level, share_below(verdicts, level)));
    println!("{name}: {rates:?}");
    for (level, rate) in rates {
        assert!(
            rate < level + 3.0 * (level * (1.0 - level) / N_GENES as f64).sqrt(),
            "{name}: {rate} at {level}"
        );
    }
    assert!(rates[0].1 > least, "{name}: {rates:?}");
}

/// 100 cases and 200 controls. Cases are deeper, and more often in a batch that doubles every gene.
struct Cells {
    groups: Labels,
    depths: Vec<f64>,
    batches: Array2<f64>,
}

impl Cells {
    fn new(generator: &mut Generator) -> Self {
        let is_case = |cell: usize| cell < 100;
        Self {
            groups: Labels::from_names(
                (0..300).map(|cell| if is_case(cell) { "case" } else { "control" }),
            ),
            depths: (0..300)
                .map(|cell| (0.4 * f64::from(is_case(cell)) + 0.4 * normal(generator)).exp())
                .collect(),
            batches: Array2::from_shape_fn((300, 1), |(cell, _)| {
                f64::from(generator.random_bool(if is_case(cell) { 0.7 } else { 0.3 }))
            }),
        }
    }

    fn design(&self) -> Design<'_> {
        Design {
            covariates: Some(self.batches.view()),
            ..Design::new(&self.groups, FIRST)
        }
    }
}

/// A mean from 0.2 to 11, by gene.
pub fn level(gene: usize) -> f64 {
    0.2 * (4.0 * gene as f64 / N_GENES as f64).exp()
}

fn count_test_holds<D: CountDistribution>(test: usize, of_mean: impl Fn(f64) -> D) {
    let (name, test) = CELL_TESTS[test];
    let generator = &mut Seed(1).named(name).generator();
    let cells = Cells::new(generator);
    let counts = Array2::from_shape_fn((300, N_GENES), |(cell, gene)| {
        of_mean(level(gene)).sample(
            cells.depths[cell] * (1.0 + cells.batches[[cell, 0]]),
            generator,
        )
    });
    let design = Design {
        depths: Some(&cells.depths),
        ..cells.design()
    };
    assert_holds(name, &run(test, counts.view(), &design), 0.04);
}

#[test]
fn count_tests_hold_their_level() {
    let spread = |mean| NegativeBinomial {
        mean,
        dispersion: 0.5,
    };
    count_test_holds(0, |mean| Poisson { mean });
    count_test_holds(1, spread);
    count_test_holds(2, |mean| ZeroInflatedNegativeBinomial {
        counts: spread(mean),
        inflation: 0.3,
    });
    count_test_holds(3, |mean| PoissonBeta {
        activation: 0.5,
        inactivation: 1.0,
        transcription: 3.0 * mean,
    });
}

#[test]
fn logistic_and_hurdle_tests_hold_their_level() {
    let generator = &mut Seed(2).generator();
    let cells = Cells::new(generator);
    let deviations: Vec<f64> = (0..N_GENES)
        .map(|_| 0.5 * (0.2 * normal(generator)).exp())
        .collect();
    let values = Array2::from_shape_fn((300, N_GENES), |(cell, gene)| {
        let batch = cells.batches[[cell, 0]];
        let odds = 0.5 * level(gene) * (1.0 + batch);
        HurdleNormal {
            detection: odds / (1.0 + odds),
            mean: 6.0 + batch,
            deviation: deviations[gene],
        }
        .sample(generator)
    });
    assert_holds(
        "logistic",
        &run(&LogisticRegression, values.view(), &cells.design()),
        0.04,
    );
    assert_holds(
        "hurdle",
        &run(&Hurdle::default(), values.view(), &cells.design()),
        0.04,
    );
}

#[test]
fn the_detection_rate_absorbs_a_difference_in_capture() {
    let generator = &mut Seed(3).generator();
    let cells = Cells::new(generator);
    let values = Array2::from_shape_fn((300, N_GENES), |(cell, gene)| {
        let odds = 0.5 * level(gene) * cells.depths[cell];
        HurdleNormal {
            detection: odds / (1.0 + odds),
            mean: 6.0,
            deviation: 0.5,
        }
        .sample(generator)
    });
    let design = Design::new(&cells.groups, FIRST);
    assert_holds(
        "hurdle, unequal capture",
        &run(&Hurdle::default(), values.view(), &design),
        0.04,
    );
    assert!(
        share_below(
            &run(
                &Hurdle {
                    detection_rate: false
                },
                values.view(),
                &design
            ),
            0.05
        ) > 0.12
    );
}
