//! Each test's error rate on data drawn from its own model, with no effect. `--nocapture` prints the rates.

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use sc_core::{Generator, Labels, Seed};
use sc_stats::distributions::{
    CountDistribution, HurdleNormal, NegativeBinomial, Poisson, PoissonBeta,
    ZeroInflatedNegativeBinomial,
};
use sc_stats::{BlockTest, Design, Hurdle, LogisticRegression, MixedModel, ModeratedT, Verdict};

use super::{CELL_TESTS, FIRST, run};

const N_GENES: usize = 4000;

fn normal(generator: &mut Generator) -> f64 {
    generator.sample(StandardNormal)
}

fn share_below(verdicts: &Array2<Verdict>, level: f64) -> f64 {
    verdicts
        .iter()
        .filter(|verdict| verdict.unwrap().log_p.p() < level)
        .count() as f64
        / verdicts.len() as f64
}

/// Asserts that no rate is three standard errors above its level, and that the one at 5% reaches `least`.
#[track_caller]
fn assert_holds(name: &str, verdicts: &Array2<Verdict>, least: f64) {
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
fn level(gene: usize) -> f64 {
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

/// Samples of the given sizes, cases first. If `paired`, the two halves come from the same donors.
struct Study {
    sample_of: Vec<usize>,
    groups: Labels,
    donors: Labels,
}

impl Study {
    fn new(sizes: &[usize], paired: bool) -> Self {
        let half = sizes.len() / 2;
        let sample_of: Vec<usize> = sizes
            .iter()
            .enumerate()
            .flat_map(|(sample, &size)| vec![sample; size])
            .collect();
        let donor = |sample: usize| if paired { sample % half } else { sample };
        Self {
            groups: Labels::from_names(
                sample_of
                    .iter()
                    .map(|&sample| if sample < half { "case" } else { "control" }),
            ),
            donors: Labels::from_names(sample_of.iter().map(|&sample| donor(sample).to_string())),
            sample_of,
        }
    }

    /// Rows × genes of random effects with these deviations for donors and for samples.
    fn effects(&self, donor: f64, sample: f64, generator: &mut Generator) -> Array2<f64> {
        let mut draw = |of: &[usize], deviation: f64| {
            let shape = (of.iter().max().unwrap() + 1, N_GENES);
            Array2::from_shape_simple_fn(shape, || deviation * normal(generator))
                .select(Axis(0), of)
        };
        draw(&self.donors.codes().flatten().collect::<Vec<_>>(), donor)
            + draw(&self.sample_of, sample)
    }

    fn run(
        &self,
        test: &dyn BlockTest,
        values: &Array2<f64>,
        depths: Option<&[f64]>,
    ) -> Array2<Verdict> {
        run(
            test,
            values.view(),
            &Design {
                donors: Some(&self.donors),
                depths,
                ..Design::new(&self.groups, FIRST)
            },
        )
    }
}

#[test]
fn the_mixed_model_holds_its_level_with_few_donors() {
    let generator = &mut Seed(4).generator();
    let designs: [(&str, &[usize], bool); 4] = [
        ("2 v 2", &[20; 4], false),
        ("3 v 3, uneven", &[5, 20, 60, 40, 8, 15], false),
        (
            "5 v 5, uneven",
            &[5, 20, 60, 3, 12, 40, 8, 15, 30, 4],
            false,
        ),
        ("4 pairs, uneven", &[5, 20, 40, 12, 30, 8, 15, 25], true),
    ];
    for (name, sizes, paired) in designs {
        let study = Study::new(sizes, paired);
        for deviation in [0.1, 0.4, 1.5] {
            let mut values =
                study.effects(deviation, if paired { deviation } else { 0.0 }, generator);
            values.mapv_inplace(|effect| 30.0 + effect + normal(generator));
            // A variance that is estimated as 0 makes the test cautious, so only large ones are exact.
            let least = if deviation > 1.0 { 0.035 } else { -1.0 };
            let verdicts = study.run(&MixedModel::default(), &values, None);
            assert_holds(
                &format!("mixed, {name}, deviation {deviation}"),
                &verdicts,
                least,
            );
            if paired && deviation > 1.0 {
                assert!(
                    share_below(
                        &study.run(
                            &MixedModel {
                                effect_varies: false
                            },
                            &values,
                            None
                        ),
                        0.05
                    ) > 0.5
                );
            }
        }
    }
}

#[test]
fn the_moderated_t_holds_its_level() {
    let generator = &mut Seed(5).generator();
    for (n, paired, case_depth) in [
        (3, false, 20.0),
        (3, true, 20.0),
        (8, false, 20.0),
        (8, true, 0.5),
    ] {
        let study = Study::new(&vec![1; 2 * n], paired);
        let depths: Vec<f64> = (0..2 * n)
            .map(|row| if row < n { case_depth } else { 20.0 } * (0.3 * normal(generator)).exp())
            .collect();
        let mut counts = study.effects(if paired { 0.5 } else { 0.0 }, 0.0, generator);
        let dispersions: Vec<f64> = (0..N_GENES)
            .map(|_| 0.05 * (0.7 * normal(generator)).exp())
            .collect();
        for ((row, gene), count) in counts.indexed_iter_mut() {
            *count = NegativeBinomial {
                mean: level(gene) * count.exp(),
                dispersion: dispersions[gene],
            }
            .sample(depths[row], generator);
        }
        let name = format!("moderated, {n} v {n}, paired {paired}, depths {case_depth} v 20");
        assert_holds(
            &name,
            &study.run(&ModeratedT::default(), &counts, Some(&depths)),
            0.03,
        );
    }
}
