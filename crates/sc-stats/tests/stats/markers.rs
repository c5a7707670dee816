//! The marker pipeline.

use ndarray::{Array2, array};
use rand::RngExt;
use sc_core::{CellSource, Counts, Labels, LogNormalized, LogP, Scale, Seed, Silent};
use sc_stats::markers::{
    Caution, Direction, GroupSizes, Marker, MarkerDesign, MarkerOptions, Markers, Versus,
    find_markers, sanity_run,
};
use sc_stats::{
    Adjustment, BlockTest, KruskalWallis, Lifted, Normalization, Outcome, TwoGroupTest, Unit,
    Untestable, Verdict, Welch, Wilcoxon, adjust,
};
use sprs::CsMat;

use crate::assert_close;

fn unscaled() -> MarkerOptions {
    MarkerOptions {
        normalization: Normalization::None,
        ..Default::default()
    }
}

fn wilcoxon(source: &dyn CellSource, groups: &Labels, options: &MarkerOptions) -> Markers {
    find_markers(
        source,
        &MarkerDesign::new(groups),
        &Wilcoxon::default(),
        options,
        &Silent,
    )
    .unwrap()
}

/// One letter a cell; a dot has no label.
fn letters(text: &str) -> Labels {
    Labels::from_optional_names(text.chars().map(|c| (c != '.').then(|| c.to_string())))
}

/// Sparse counts in which gene g is raised in group g, if there is one.
fn planted(n_cells: usize, n_genes: usize, n_groups: usize) -> (Array2<f64>, Labels) {
    let mut generator = Seed(3).generator();
    let counts = Array2::from_shape_fn((n_cells, n_genes), |(cell, gene)| {
        let count = generator.random_range(-6_i32..5).max(0);
        f64::from(count + if gene == cell % n_groups { 3 } else { 0 })
    });
    (
        counts,
        Labels::from_names((0..n_cells).map(|cell| (cell % n_groups).to_string())),
    )
}

fn all_rows(markers: &Markers) -> Vec<Marker> {
    markers
        .tested_groups()
        .iter()
        .flat_map(|&group| markers.of_group(group).copied())
        .collect()
}

fn log_p(markers: &Markers, group: usize, gene: usize) -> LogP {
    markers.get(group, gene).log_p().unwrap()
}

#[test]
fn the_pipeline_matches_testing_each_gene_by_hand() {
    let (counts, groups) = planted(90, 70, 3);
    let totals = counts.sum_axis(ndarray::Axis(1));
    let side = |gene: usize, is_case: bool| -> Vec<f64> {
        let cells = (0..90).filter(|cell| (cell % 3 == 1) == is_case);
        cells
            .map(|cell| counts[[cell, gene]] / totals[cell] * 1e4)
            .collect()
    };
    let logged = |values: Vec<f64>| -> Vec<f64> { values.into_iter().map(f64::ln_1p).collect() };
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let tests: [(&dyn BlockTest, &dyn TwoGroupTest); 3] = [
        (&Wilcoxon::default(), &Wilcoxon::default()),
        (&Welch, &Welch),
        (&Lifted(Welch), &Welch),
    ];
    for (block_test, test) in tests {
        let markers = find_markers(
            &Counts::new(&counts),
            &MarkerDesign::new(&groups),
            block_test,
            &Default::default(),
            &Silent,
        )
        .unwrap();
        let by_hand = |test: &dyn TwoGroupTest, gene| {
            test.test(&logged(side(gene, true)), &logged(side(gene, false)))
                .unwrap()
        };
        let log_p: Vec<_> = (0..70)
            .map(|gene| Some(by_hand(test, gene).log_p))
            .collect();
        for (gene, (marker, log_q)) in markers
            .of_group(1)
            .zip(adjust(&log_p, Adjustment::default()))
            .enumerate()
        {
            assert_close(
                marker.significance.unwrap().log_q.ln(),
                log_q.unwrap().ln(),
                1e-11,
            );
            assert_close(
                marker.auc,
                0.5 + by_hand(&Wilcoxon::default(), gene).effect,
                1e-15,
            );
            let ratio = (mean(side(gene, true)) + 0.1) / (mean(side(gene, false)) + 0.1);
            assert_close(marker.log2_fold_change, ratio.log2(), 1e-12);
            assert_eq!(
                marker.share_in,
                side(gene, true).iter().filter(|&&x| x > 0.0).count() as f32 / 30.0
            );
        }
        assert_eq!(markers.called(1, 0.01), [1]);
        let values = markers
            .log_values(&Counts::new(&counts), &[5], &Silent)
            .unwrap();
        assert_eq!(values[[0, 4]], logged(side(5, true))[1] as f32);
    }
}

#[test]
fn trap_11_storage_threads_and_passes_change_nothing() {
    // More cells than one tile holds, and a count too large to pack.
    for (n_cells, n_genes) in [(70_000, 5), (3000, 150)] {
        let (mut counts, groups) = planted(n_cells, n_genes, 4);
        counts[[17, 3]] = 4e9;
        let by_cell = CsMat::csr_from_dense(counts.view(), 0.0);
        let by_gene = by_cell.to_csc();
        let expected = all_rows(&wilcoxon(
            &Counts::new(&counts),
            &groups,
            &Default::default(),
        ));
        let sources: [&dyn CellSource; 2] = [&Counts::new(&by_cell), &Counts::new(&by_gene)];
        for source in sources {
            for (n_threads, memory) in [(1, 1 << 30), (3, 400_000)] {
                let pool = rayon::ThreadPoolBuilder::new()
                    .num_threads(n_threads)
                    .build()
                    .unwrap();
                let options = MarkerOptions {
                    memory,
                    ..Default::default()
                };
                assert!(
                    all_rows(&pool.install(|| wilcoxon(source, &groups, &options))) == expected
                );
            }
        }
    }
}

#[test]
fn trap_1_the_fold_change_is_a_ratio_of_linear_means() {
    let counts = array![[0.0], [0.0], [0.0], [8.0], [2.0], [2.0], [2.0], [2.0]];
    let sources: [&dyn CellSource; 2] = [
        &Counts::new(&counts),
        &LogNormalized::new(counts.mapv(f64::ln_1p)),
    ];
    for source in sources {
        assert_eq!(
            wilcoxon(source, &letters("AAAABBBB"), &unscaled())
                .get(0, 0)
                .log2_fold_change,
            0.0
        );
    }
}

#[test]
fn trap_3_equal_values_in_unequal_groups_have_no_fold_change() {
    let logs = LogNormalized::new(Array2::from_shape_fn((7, 50), |(_, gene)| {
        0.1 * gene as f64
    }));
    let markers = wilcoxon(&logs, &letters("AAAAABB"), &Default::default());
    assert!(
        markers
            .of_group(0)
            .all(|marker| marker.log2_fold_change == 0.0)
    );
}

#[test]
fn trap_4_log_values_give_the_results_of_their_counts() {
    let (counts, groups) = planted(60, 10, 2);
    let design = MarkerDesign::new(&groups);
    let from_counts =
        find_markers(&Counts::new(&counts), &design, &Welch, &unscaled(), &Silent).unwrap();
    let logs = LogNormalized::new(counts.mapv(f64::ln_1p));
    let from_logs = find_markers(&logs, &design, &Welch, &Default::default(), &Silent).unwrap();
    for (a, b) in from_counts.of_group(0).zip(from_logs.of_group(0)) {
        assert_eq!(a.significance, b.significance);
        assert_close(a.log2_fold_change, b.log2_fold_change, 1e-13);
    }
}

#[test]
fn trap_7_untestable_genes_leave_other_q_values_alone() {
    let counts = Counts::new(array![
        [4, 1, 7],
        [4, 1, 8],
        [4, 1, 9],
        [4, 2, 0],
        [4, 2, 1],
        [4, 2, 2]
    ]);
    let markers = find_markers(
        &counts,
        &MarkerDesign::new(&letters("AAABBB")),
        &Welch,
        &unscaled(),
        &Silent,
    )
    .unwrap();
    let statuses: Vec<_> = markers
        .of_group(0)
        .map(|marker| marker.status().to_string())
        .collect();
    assert_eq!(statuses, ["constant", "no_variance", "few_cells"]);
    assert_eq!(
        markers.get(0, 2).significance.unwrap().log_q,
        log_p(&markers, 0, 2)
    );
}

#[test]
fn trap_10_a_bad_value_is_named() {
    for bad in [f64::NAN, f64::INFINITY, -1.0] {
        let counts = Counts::new(array![
            [1.0, 2.0],
            [1.0, 2.0],
            [1.0, 2.0],
            [1.0, 2.0],
            [1.0, bad]
        ]);
        let groups = letters(".AABB");
        let error = find_markers(
            &counts,
            &MarkerDesign::new(&groups),
            &Welch,
            &unscaled(),
            &Silent,
        )
        .unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with("cell at row 4, gene at column 1"),
            "{error}"
        );
    }
}

#[test]
fn trap_13_small_and_empty_groups_are_listed_with_reasons() {
    let levels = ["A", "B", "C", "D"].map(String::from).to_vec();
    let groups = Labels::from_codes(levels, [0, 0, 1, 1, 2].map(Some)).unwrap();
    for versus in [Versus::Rest, Versus::All] {
        let options = MarkerOptions {
            versus,
            ..unscaled()
        };
        let markers = wilcoxon(
            &Counts::new(array![[5], [6], [1], [2], [3]]),
            &groups,
            &options,
        );
        let statuses = [0, 1, 2, 3].map(|group| markers.get(group, 0).status().to_string());
        assert_eq!(
            statuses,
            ["few_cells", "few_cells", "too_few_cells", "no_cells"]
        );
    }
}

#[test]
fn trap_14_unlabelled_cells_are_no_part_of_the_rest() {
    let markers = wilcoxon(
        &Counts::new(array![[5], [99], [6], [1], [2]]),
        &letters("A.ABB"),
        &unscaled(),
    );
    assert_eq!(
        (markers.get(0, 0).auc, markers.left_out().unlabelled),
        (1.0, 1)
    );
}

#[test]
fn trap_28_a_filter_on_effect_size_changes_no_q_value() {
    let (counts, groups) = planted(90, 20, 3);
    let plain = wilcoxon(&Counts::new(&counts), &groups, &unscaled());
    let options = MarkerOptions {
        min_log2_fold_change: 1.5,
        ..unscaled()
    };
    let filtered = wilcoxon(&Counts::new(&counts), &groups, &options);
    assert!(
        plain
            .of_group(0)
            .zip(filtered.of_group(0))
            .all(|(a, b)| a.significance == b.significance)
    );
    assert_eq!(filtered.get(0, 9).caution, Some(Caution::SmallEffect));
    assert_eq!(filtered.called(0, 1.0), [0]);
}

#[test]
fn pairwise_p_values_combine_those_against_each_group() {
    let (counts, groups) = planted(120, 12, 5);
    for direction in [Direction::Both, Direction::Up, Direction::Down] {
        let run = |versus| {
            wilcoxon(
                &Counts::new(&counts),
                &groups,
                &MarkerOptions {
                    versus,
                    direction,
                    ..Default::default()
                },
            )
        };
        let singles = ["0", "1", "3", "4"].map(|other| run(Versus::Group(other.into())));
        let [any, most, all] = [Versus::Any, Versus::Most, Versus::All].map(run);
        for gene in 0..12 {
            let mut sorted = singles
                .each_ref()
                .map(|single| Some(log_p(single, 2, gene)));
            sorted.sort_by(|a, b| a.partial_cmp(b).unwrap());
            let adjusted =
                |adjustment, rank: usize| adjust(&sorted, adjustment)[rank].unwrap().ln();
            assert_close(
                log_p(&any, 2, gene).ln(),
                adjusted(Adjustment::BenjaminiHochberg, 0),
                1e-12,
            );
            assert_close(
                log_p(&most, 2, gene).ln(),
                adjusted(Adjustment::Holm, 2),
                1e-12,
            );
            assert_close(log_p(&all, 2, gene).ln(), sorted[3].unwrap().ln(), 1e-12);
        }
        assert_eq!(
            all.called(2, 0.01),
            if direction == Direction::Down {
                vec![]
            } else {
                vec![2]
            }
        );
        assert_eq!(any.get(2, 4).versus == Some(4), direction != Direction::Up);
    }
}

#[test]
fn subsampling_is_equal_seeded_and_spares_tiny_groups() {
    let groups = letters(&["A".repeat(100), "B".repeat(25), "C".repeat(3)].concat());
    let counts = Counts::new(planted(128, 4, 2).0);
    let run = |seed| {
        wilcoxon(
            &counts,
            &groups,
            &MarkerOptions {
                group_sizes: GroupSizes::Equal,
                seed: Seed(seed),
                ..unscaled()
            },
        )
    };
    assert_eq!(
        (run(0).groups().counts(), run(0).left_out().not_drawn),
        (vec![25, 25, 3], 75)
    );
    assert!(run(0).cells() == run(0).cells() && run(0).cells() != run(1).cells());
}

#[test]
fn rare_genes_are_flagged_or_filtered() {
    let counts = Counts::new(Array2::from_shape_fn((2000, 2), |(cell, gene)| {
        u32::from(cell < [2, 20][gene])
    }));
    let groups = letters(&["A".repeat(25), "B".repeat(1975)].concat());
    let markers = wilcoxon(&counts, &groups, &unscaled());
    assert_eq!(
        (markers.get(0, 0).caution, markers.called(0, 0.05)),
        (Some(Caution::FewDetected), vec![1])
    );
    let markers = wilcoxon(
        &counts,
        &groups,
        &MarkerOptions {
            min_detected: 0.5,
            ..unscaled()
        },
    );
    assert_eq!(
        [0, 1].map(|gene| markers.get(0, gene).status().to_string()),
        ["low_expression", "ok"]
    );
}

#[test]
fn blocking_removes_a_batch_effect_and_flags_one_batch_genes() {
    // Group A is mostly in batch x. Gene 0 follows the batch, gene 1 the group, gene 2 the group in x alone.
    let batches = letters(&["x".repeat(200), "y".repeat(200)].concat());
    let is_a = |cell: usize| cell.is_multiple_of(5) != (cell < 200);
    let groups = Labels::from_names((0..400).map(|cell| if is_a(cell) { "A" } else { "B" }));
    let mut generator = Seed(5).generator();
    let counts = Counts::new(Array2::from_shape_fn((400, 3), |(cell, gene)| {
        let is_raised = [cell < 200, is_a(cell), is_a(cell) && cell < 200][gene];
        generator.random_range(0..4) + 3 * u32::from(is_raised)
    }));
    assert_eq!(
        wilcoxon(&counts, &groups, &unscaled())
            .called(0, 0.01)
            .len(),
        3
    );
    let design = MarkerDesign {
        batches: Some(&batches),
        ..MarkerDesign::new(&groups)
    };
    let markers = find_markers(&counts, &design, &KruskalWallis, &unscaled(), &Silent).unwrap();
    assert_eq!(markers.called(0, 0.01), [1, 2]);
    assert!(markers.get(0, 0).log2_fold_change.abs() < 0.25);
    assert_eq!(
        [0, 1, 2].map(|gene| markers.get(0, gene).one_batch),
        [false, false, true]
    );
    let across = markers.across_groups().unwrap();
    assert_eq!(
        [0, 1].map(|gene| across[gene].unwrap().log_q.p() < 0.01),
        [false, true]
    );

    let design = MarkerDesign {
        batches: Some(&groups),
        ..design
    };
    let confounded = find_markers(&counts, &design, &Welch, &unscaled(), &Silent).unwrap();
    assert_eq!(confounded.get(0, 1).significance, Err(Untestable::TooFew));
}

#[test]
fn blocked_and_sanity_p_values_are_uniform_without_a_difference() {
    let (counts, groups) = planted(600, 1000, 2);
    let batches = Labels::from_names((0..600).map(|cell: u32| cell.isqrt().isqrt().to_string()));
    let design = MarkerDesign {
        batches: Some(&batches),
        ..MarkerDesign::new(&groups)
    };
    let markers = sanity_run(
        &Counts::new(&counts),
        &design,
        0,
        &Wilcoxon::default(),
        &Default::default(),
        &Silent,
    )
    .unwrap();
    let n_small = (0..1000)
        .filter(|&gene| log_p(&markers, 0, gene).p() < 0.05)
        .count();
    assert!((30..70).contains(&n_small), "{n_small} of 1000");
}

/// Reports what it was given: the numbers of donors as the statistic, and the cases' sum as −ln p.
struct DonorSpy;

impl TwoGroupTest for DonorSpy {
    fn scale(&self) -> Scale {
        Scale::Counts
    }

    fn unit(&self) -> Unit {
        Unit::Donors
    }

    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        let statistic = (10 * case.len() + control.len()) as f64;
        Ok(Outcome {
            effect: 0.0,
            statistic,
            log_p: LogP::from_ln(-case.iter().sum::<f64>()),
        })
    }
}

#[test]
fn a_donor_is_one_sample_on_each_side() {
    let (groups, donors) = (letters("AAAAABBBCCC"), letters("ppqqrpqrpqr"));
    let design = MarkerDesign {
        donors: Some(&donors),
        ..MarkerDesign::new(&groups)
    };
    let options = MarkerOptions {
        min_donor_cells: 2,
        ..Default::default()
    };
    let counts = Counts::new(Array2::from_shape_fn((11, 1), |(cell, _)| cell + 1));
    let markers = find_markers(&counts, &design, &Lifted(DonorSpy), &options, &Silent).unwrap();
    let found = markers.get(0, 0).significance.unwrap();
    assert_eq!((found.statistic, found.log_p.ln()), (23.0, -10.0));
    assert_eq!(markers.get(1, 0).significance, Err(Untestable::TooFew));
}
