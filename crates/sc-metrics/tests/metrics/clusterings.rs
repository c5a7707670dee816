use proptest::prelude::*;
use sc_metrics::{Average, ChanceOptions, Contingency, ScoreOptions, Scores, Weighting};

use crate::assert_close;

#[track_caller]
fn assert_scores(found: Scores, expected: [f64; 5], tolerance: f64) {
    for ((_, found), expected) in found.named().into_iter().zip(expected) {
        assert_close(found, expected, tolerance);
    }
}

fn values(scores: Scores) -> [f64; 5] {
    scores.named().map(|(_, value)| value)
}

/// Each table of a reference file, with its values.
fn cases(text: &str) -> impl Iterator<Item = (Contingency, Vec<f64>)> {
    text.lines().skip(1).map(|line| {
        let (table, values) = line.split_once('\t').unwrap();
        let rows = table
            .split(';')
            .map(|row| row.split(',').map(|count| count.parse().unwrap()));
        (
            Contingency::from_counts(rows),
            values.split('\t').map(|x| x.parse().unwrap()).collect(),
        )
    })
}

#[test]
fn the_reference_column_matches_the_published_package() {
    for (table, expected) in cases(include_str!("../reference/balanced_reference.tsv")) {
        assert_scores(
            table.balanced_reference(),
            expected.try_into().unwrap(),
            1e-12,
        );
    }
}

#[test]
fn scores_match_scikit_learn_and_balanced_ami_its_definition() {
    for (table, expected) in cases(include_str!("../reference/scores.tsv")) {
        let scores = table.ordinary();
        let mut found = vec![
            scores.ari,
            scores.homogeneity,
            scores.completeness,
            scores.v_measure,
        ];
        for average in [
            Average::Arithmetic,
            Average::Geometric,
            Average::Min,
            Average::Max,
        ] {
            found.push(
                table
                    .scores(&ScoreOptions {
                        average,
                        ..Default::default()
                    })
                    .ami,
            );
        }
        found.push(table.balanced().ami);
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.into_iter().zip(expected) {
            assert_close(found, expected, 1e-12);
        }
    }
}

#[test]
fn the_published_table_gives_the_published_numbers() {
    let table = Contingency::from_counts([[500, 0], [20, 0], [12, 488]]);
    assert_scores(
        table.ordinary(),
        [0.914968, 0.867113, 0.820441, 0.919821, 0.867293],
        5e-7,
    );
    assert_scores(
        table.balanced_reference(),
        [0.543356, 0.686025, 0.540210, 0.941005, 0.686383],
        5e-7,
    );
    let exact = table.balanced();
    assert_scores(
        exact,
        [0.541919, exact.ami, 0.539848, 0.940172, 0.685869],
        5e-7,
    );
}

#[test]
fn only_the_reference_column_has_the_reference_faults() {
    let one_cluster = Contingency::from_counts([[3], [2]]);
    assert_close(one_cluster.balanced_reference().ari, 0.252336, 5e-7);
    assert_scores(one_cluster.balanced(), [0.0, 0.0, 0.0, 1.0, 0.0], 0.0);

    let one_error = Contingency::from_counts([[2, 1, 0], [0, 1, 0], [0, 0, 1]]);
    assert_scores(one_error.balanced_reference(), [1.0; 5], 1e-12);
    assert_close(one_error.balanced().ari, 0.4828, 5e-5);

    let singletons = Contingency::from_counts([[1, 0], [0, 1]]);
    assert_eq!(singletons.balanced_reference().ami, 0.0);
    assert_scores(singletons.balanced(), [1.0; 5], 0.0);
}

#[test]
fn no_cells_agree_and_unequal_lists_are_refused() {
    let empty = Contingency::new([0; 0], [0; 0]).unwrap();
    for scores in [
        empty.ordinary(),
        empty.balanced(),
        empty.balanced_reference(),
    ] {
        assert_scores(scores, [1.0; 5], 0.0);
    }
    let error = Contingency::new(0..3, 0..2).unwrap_err().to_string();
    assert_eq!(error, "there are 2 cluster labels, where 3 are needed");
    assert!(Contingency::new(0..3, 0..4).is_err());
    let table =
        Contingency::from_optional_labels([Some(1), None, Some(1)], [Some(2), Some(2), None]);
    assert_eq!(table.unwrap().n_cells(), 1);
}

#[test]
fn billions_of_cells_do_not_overflow() {
    let scores = Contingency::from_counts([
        [3_000_000_000, 1_000_000_000],
        [1_000_000_000, 3_000_000_000],
    ])
    .ordinary();
    assert_close(scores.ari, 0.25, 1e-9);
    assert_close(scores.ami, scores.v_measure, 1e-9);
}

#[test]
fn chance_is_zero_for_ordinary_scores_but_not_for_balanced_ones() {
    let sizes = [5000, 5000, 5000, 5, 5, 5].into_iter().enumerate();
    let truth: Vec<_> = sizes.flat_map(|(class, size)| vec![class; size]).collect();
    let table = Contingency::of(truth.iter().zip((0..15).cycle()));
    let chance = |weighting: Weighting, threads| {
        let options = ChanceOptions {
            scores: weighting.into(),
            ..Default::default()
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| table.chance(&options).unwrap())
    };
    let (ordinary, balanced) = (
        chance(Weighting::Ordinary, 1),
        chance(Weighting::Balanced, 1),
    );
    assert_close(ordinary.ari, 0.0, 1e-4);
    assert_close(ordinary.ami, 0.0, 1e-4);
    assert_close(balanced.ari, 0.118, 0.01);
    assert_close(balanced.ami, 0.241, 0.01);
    assert_eq!(balanced, chance(Weighting::Balanced, 3));
    assert!(
        table
            .chance(&ChanceOptions {
                n_shuffles: 0,
                ..Default::default()
            })
            .is_err()
    );
}

fn cells() -> impl Strategy<Value = Vec<(u8, u8)>> {
    (1..7_u8, 1..9_u8).prop_flat_map(|(r, c)| prop::collection::vec((0..r, 0..c), 1..60))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn renaming_labels_and_reordering_cells_change_nothing(cells in cells(), key: u8) {
        let table = Contingency::of(cells.iter().copied());
        let renamed = Contingency::of(cells.iter().map(|(a, b)| (format!("type {}", a ^ key), !b)));
        let reversed = Contingency::of(cells.iter().rev().copied());
        for weighting in [Weighting::Ordinary, Weighting::Balanced, Weighting::BalancedReference] {
            let options = weighting.into();
            prop_assert_eq!(table.scores(&options), renamed.scores(&options));
            assert_scores(reversed.scores(&options), values(table.scores(&options)), 1e-9);
        }
        let options = ChanceOptions { n_shuffles: 2, ..Default::default() };
        prop_assert_eq!(table.chance(&options)?, reversed.chance(&options)?);
    }

    #[test]
    fn duplicating_a_class_leaves_balanced_information_scores(cells in cells(), copies in 1..9_usize) {
        let class: Vec<_> = cells.iter().filter(|cell| cell.0 == cells[0].0).copied().collect();
        let before = Contingency::of(cells.iter().copied()).balanced();
        let after = Contingency::of([cells, class.repeat(copies)].concat()).balanced();
        for (before, after) in values(before).into_iter().zip(values(after)).skip(2) {
            assert_close(after, before, 1e-12);
        }
    }

    #[test]
    fn balancing_equal_classes_changes_nothing(clusters in prop::collection::vec(0..5_u8, 24), n_classes in 1..5_usize) {
        let table = Contingency::of((0..n_classes).cycle().zip(clusters));
        assert_scores(table.balanced(), values(table.ordinary()), 1e-12);
    }

    #[test]
    fn a_labelling_agrees_with_itself(cells in cells()) {
        let table = Contingency::of(cells.iter().map(|&(class, _)| (class, class)));
        assert_scores(table.ordinary(), [1.0; 5], 1e-12);
        assert_scores(table.balanced(), [1.0; 5], 1e-12);
    }
}
