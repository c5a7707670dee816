use ndarray::Array3;
use rand::RngExt;
use rand_distr::StandardNormal;
use sc_core::Seed;
use sc_imbalance::{repeated_measures_anova, signed_rank};
use sc_metrics::kendall;

#[track_caller]
fn assert_matches_r(name: &str, value: f64) {
    let mut rows = include_str!("../reference/statistics.tsv")
        .lines()
        .filter_map(|line| line.split_once('\t'));
    let expected: f64 = rows.find(|row| row.0 == name).unwrap().1.parse().unwrap();
    assert!(
        (value / expected - 1.0).abs() < 1e-9,
        "{name}: {value}, not {expected}"
    );
}

/// Values with many ties and some zeros.
fn wave(n: u32, step: f64) -> Vec<f64> {
    (1..=n)
        .map(|i| (10.0 * (step * f64::from(i * i)).sin()).round() / 10.0)
        .collect()
}

#[test]
fn rank_statistics_match_r() {
    let untied: Vec<f64> = (1..=20).map(|i| f64::from(i * i).sin() + 0.3).collect();
    assert_matches_r("signed_rank_exact", signed_rank(&untied).log_p.p());
    assert_matches_r("signed_rank_tied", signed_rank(&wave(14, 1.0)).log_p.p());
    assert_matches_r("signed_rank_normal", signed_rank(&wave(80, 1.0)).log_p.p());
    assert_eq!(signed_rank(&[0.0, 0.0]).log_p.p(), 1.0);
    let pairs = wave(200, 1.0).into_iter().zip(wave(200, 2.0));
    assert_matches_r("kendall", kendall(pairs.map(|(x, y)| (x, x + y))).unwrap());
    assert_eq!(kendall([(1.0, 2.0), (1.0, 3.0)]), None);
}

#[test]
fn anova_matches_r() {
    let noise = wave(84, 3.0);
    let changes = Array3::from_shape_fn((14, 2, 3), |(replicate, arm, method)| {
        noise[6 * replicate + 3 * arm + method] * (1 + method) as f64
            + 0.3 * (replicate % 3 + arm + method) as f64
    });
    let types: Vec<usize> = (0..14).map(|replicate| replicate % 3).collect();
    let terms = repeated_measures_anova(changes.view(), &types);
    assert_eq!(terms.len(), 6);
    terms
        .iter()
        .for_each(|term| assert_matches_r(&format!("f {}", term.term), term.statistic));
    assert_matches_r(
        "p method",
        terms
            .iter()
            .find(|term| term.term == "method")
            .unwrap()
            .log_p
            .p(),
    );
}

#[test]
fn anova_holds_its_level_when_methods_share_a_perturbation() {
    const TRIALS: usize = 2000;
    let mut generator = Seed(5).generator();
    let mut normal = || generator.sample::<f64, _>(StandardNormal);
    let types: Vec<usize> = (0..24).map(|replicate| replicate % 4).collect();
    let mut calls = [0; 6];
    for _ in 0..TRIALS {
        let shared: Vec<f64> = (0..24).map(|_| 2.0 * normal()).collect();
        let changes = Array3::from_shape_fn((24, 2, 4), |(replicate, _, method)| {
            shared[replicate] + [0.1, 0.1, 0.5, 2.0][method] * normal()
        });
        for (calls, term) in calls
            .iter_mut()
            .zip(repeated_measures_anova(changes.view(), &types))
        {
            *calls += usize::from(term.log_p.p() < 0.05);
        }
    }
    assert!(
        calls
            .iter()
            .all(|&calls| (0.03..0.07).contains(&(calls as f64 / TRIALS as f64))),
        "{calls:?}"
    );
}

#[test]
fn copies_of_a_method_add_no_evidence() {
    let values = wave(12, 1.0);
    let terms = |n_methods| {
        repeated_measures_anova(
            Array3::from_shape_fn((12, 1, n_methods), |at| values[at.0] + 0.3).view(),
            &[0; 12],
        )
    };
    assert_eq!(terms(5).len(), 1);
    assert!((terms(1)[0].log_p.ln() - terms(5)[0].log_p.ln()).abs() < 1e-9);
}
