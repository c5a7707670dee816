//! Who is compared with whom, and which genes are called.

use ndarray::Array2;
use rand::seq::SliceRandom;
use sc_core::{Counts, Labels, Seed, Silent};
use sc_stats::distributions::{CountDistribution, Poisson};
use sc_stats::markers::{
    Caution, Direction, GroupSizes, MarkerDesign, MarkerOptions, Versus, find_markers,
};
use sc_stats::{Adjustment, BlockTest, Lifted, TwoGroupTest, Welch, Wilcoxon, adjust};

use super::{letters, log_p, planted, unscaled, wilcoxon};
use crate::assert_close;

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
        assert_eq!(markers.discoveries(1, 0.01), [1]);
    }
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
            all.discoveries(2, 0.01),
            if direction == Direction::Down {
                vec![]
            } else {
                vec![2]
            }
        );
        assert_eq!(
            any.get(2, 4).versus() == Some(4),
            direction != Direction::Up
        );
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
        (run(0).groups().counts(), run(0).left_out().n_not_drawn),
        (vec![25, 25, 3], 75)
    );
    assert!(run(0).cells() == run(0).cells() && run(0).cells() != run(1).cells());
}

#[test]
fn rare_genes_are_flagged_or_filtered() {
    let counts = Counts::new(Array2::from_shape_fn((2000, 1000), |(cell, gene)| {
        u32::from(cell < *[2, 20].get(gene).unwrap_or(&0))
    }));
    let groups = letters(&["A".repeat(25), "B".repeat(1975)].concat());
    let markers = wilcoxon(&counts, &groups, &unscaled());
    assert_eq!(
        (markers.get(0, 0).caution, markers.discoveries(0, 0.05)),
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
        ["low_counts", "ok"]
    );
}

#[test]
fn rare_genes_are_not_called_in_a_small_random_group() {
    let generator = &mut Seed(6).generator();
    let counts = Counts::new(Array2::from_shape_fn((400, 2000), |(_, gene)| {
        let mean = 0.002 * (gene as f64 / 400.0).exp();
        Poisson { mean }.sample(1.0, generator)
    }));
    let mut names = [vec!["few"; 25], vec!["many"; 375]].concat();
    let (mut n_small, mut n_called) = (0, 0);
    for _ in 0..10 {
        names.shuffle(generator);
        let markers = wilcoxon(&counts, &Labels::from_names(&names), &Default::default());
        let found = markers.of_group(0).flat_map(|marker| marker.significance);
        n_small += found.filter(|found| found.log_q.p() < 0.05).count();
        n_called += markers.discoveries(0, 0.05).len();
        assert_eq!(markers.get(0, markers.ranking(0)[0]).caution, None);
        assert_eq!(markers.best(0, 7), markers.ranking(0)[..7]);
    }
    assert!(n_small > 50 && n_called <= 2, "{n_small}, {n_called}");
}

#[test]
fn a_handful_of_cells_cannot_veto_the_markers_of_other_groups() {
    let counts = Counts::new(Array2::from_shape_fn((82, 3), |(cell, gene)| match gene {
        0 => u32::from(cell < 40 && cell % 4 > 0),
        _ => (cell % 3) as u32,
    }));
    let groups = letters(&["A".repeat(40), "B".repeat(40), "C".repeat(2)].concat());
    let markers = wilcoxon(
        &counts,
        &groups,
        &MarkerOptions {
            versus: Versus::All,
            ..unscaled()
        },
    );
    assert_eq!(markers.discoveries(0, 0.05), [0]);
    assert!(
        markers.get(2, 1).log_p().is_some(),
        "the small group is still tested"
    );
}
