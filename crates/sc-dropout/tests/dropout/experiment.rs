use ndarray::Array2;
use sc_cluster::{Correlation, Distance, Linkage};
use sc_core::{Counts, Labels, LogNormalized, Seed, Silent, thin};
use sc_dropout::{DropoutOptions, Experiment, Factor, run_experiment};

/// Groups of these sizes, each with its own third of 60 genes raised.
fn study(sizes: &[usize]) -> (Array2<u32>, Labels) {
    let groups: Vec<usize> = sizes
        .iter()
        .enumerate()
        .flat_map(|(group, &size)| vec![group; size])
        .collect();
    let mut generator = Seed(1).generator();
    let counts = Array2::from_shape_fn((groups.len(), 60), |(cell, gene)| {
        thin(
            if gene % 3 == groups[cell] { 40 } else { 4 },
            0.1,
            &mut generator,
        ) as u32
    });
    (
        counts,
        Labels::from_names(groups.iter().map(usize::to_string)),
    )
}

fn small() -> DropoutOptions<'static> {
    DropoutOptions {
        rates: vec![0.995, 0.2],
        n_replicates: 3,
        ..Default::default()
    }
}

fn run(sizes: &[usize], options: &DropoutOptions<'_>) -> Experiment {
    let (counts, groups) = study(sizes);
    run_experiment(&Counts::new(counts), &groups, options, &Silent).unwrap()
}

#[test]
fn agreement_falls_from_one_to_chance_though_the_file_is_sorted_by_group() {
    let experiment = run(&[20; 3], &small());
    assert_eq!(
        (&experiment.rates[..], experiment.combinations.len()),
        (&[0.0, 0.2, 0.995][..], 36)
    );
    for combination in 0..36 {
        let intact = experiment.trials[[0, 2]].agreements[combination];
        assert_eq!(
            (intact.ari, intact.balanced_ari, intact.ari_tree),
            (1.0, 1.0, 1.0)
        );
        assert!(intact.cophenetic_tree.unwrap() > 1.0 - 1e-12);
        let curve = experiment.curve(combination, |agreement| agreement.ari);
        assert!(curve[1] > 0.95 && curve[2].abs() < 0.05, "{curve:?}");
    }
    assert_eq!(experiment.ranking()[0].tolerated_rate, Some(0.2));
    assert_eq!(experiment.influence().unwrap().factors[0].0, Factor::Rate);
}

#[test]
fn a_trial_depends_on_neither_threads_nor_the_rest_of_the_grid() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| run(&[12; 3], &small()))
    };
    let full = on(1);
    assert_eq!(full, on(3));
    let part = DropoutOptions {
        rates: vec![0.2, 0.2],
        n_replicates: 2,
        correlations: vec![Correlation::Spearman],
        distances: vec![Distance::Correlation; 2],
        linkages: vec![Linkage::Diana],
        ..small()
    };
    assert_eq!(
        run(&[12; 3], &part).trials[[1, 1]].agreements,
        [full.trials[[1, 1]].agreements[35]]
    );
    assert_ne!(full.trials[[1, 0]], full.trials[[1, 1]]);
}

#[test]
fn planted_effects_get_their_shares_and_ranks() {
    let mut experiment = run(
        &[4; 3],
        &DropoutOptions {
            rates: vec![0.5],
            n_replicates: 2,
            ..small()
        },
    );
    let sign = |is_up: bool| if is_up { 1.0 } else { -1.0 };
    for ((rate, replicate), trial) in experiment.trials.indexed_iter_mut() {
        for (agreement, of) in trial.agreements.iter_mut().zip(&experiment.combinations) {
            let [rate, replicate] = [rate == 0, replicate == 0].map(sign);
            let correlation = sign(of.correlation == Correlation::Spearman);
            let linkage =
                sign([Linkage::Ward, Linkage::Diana, Linkage::Complete].contains(&of.linkage));
            agreement.ari = 0.5
                + 0.3 * linkage
                + 0.1 * rate
                + 0.02 * correlation
                + 0.04 * rate * linkage
                + 0.01 * replicate;
        }
    }
    let total = 0.09 + 0.01 + 0.0004 + 0.0016 + 0.0001;
    let influence = experiment.influence().unwrap();
    assert_eq!(
        influence.factors.map(|(factor, _)| factor),
        [
            Factor::Linkage,
            Factor::Rate,
            Factor::Correlation,
            Factor::Distance
        ]
    );
    let shares = influence
        .factors
        .iter()
        .map(|(_, share)| share)
        .chain([&influence.interactions, &influence.replicates]);
    for (share, variance) in shares.zip([0.09, 0.01, 0.0004, 0.0, 0.0016, 0.0001]) {
        assert!((share - variance / total).abs() < 1e-12, "{influence:?}");
    }
    let working = experiment.working_linkages();
    assert_eq!(working, [Linkage::Complete, Linkage::Ward, Linkage::Diana]);
    assert_eq!(
        experiment.influence_among(&working).unwrap().factors[0].0,
        Factor::Rate
    );

    let ranking = experiment.ranking();
    assert!(
        (ranking[0].ari - 0.82).abs() < 1e-12
            && (ranking[0].standard_error.unwrap() - 0.01).abs() < 1e-12
    );
    assert_eq!(
        ranking
            .iter()
            .filter(|standing| standing.is_near_best)
            .count(),
        9
    );
}

#[test]
fn large_groups_are_subsampled_and_small_ones_kept() {
    let options = DropoutOptions {
        rates: Vec::new(),
        max_cells: 45,
        max_genes: 30,
        ..small()
    };
    let experiment = run(&[200, 5, 50, 1], &options);
    let (sample, (counts, groups)) = (&experiment.sample, study(&[200, 5, 50, 1]));
    assert_eq!(
        (sample.groups.counts(), sample.n_unsampled),
        (vec![20, 5, 20], 210)
    );
    assert_eq!(
        (&sample.lone_groups[..], sample.genes.len()),
        (&["3".to_owned()][..], 30)
    );
    for ((row, column), &count) in sample.counts.indexed_iter() {
        assert_eq!(count, counts[[sample.cells[row], sample.genes[column]]]);
        assert_eq!(sample.groups.name(row), groups.name(sample.cells[row]));
    }
}

#[test]
fn what_cannot_be_scored_is_refused() {
    let (counts, groups) = study(&[5; 3]);
    let refusal = |counts: &Array2<u32>, groups: &Labels, options| {
        run_experiment(&Counts::new(counts.view()), groups, &options, &Silent)
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(&counts, &Labels::constant("a", 15), small()).contains("at least 2 groups"));
    assert!(refusal(&counts, &Labels::constant("a", 14), small()).contains("group labels"));
    assert!(refusal(&Array2::zeros(counts.dim()), &groups, small()).contains("3 genes"));
    assert!(
        refusal(
            &counts,
            &groups,
            DropoutOptions {
                max_cells: 5,
                ..small()
            }
        )
        .contains("3 groups")
    );
    assert!(
        refusal(
            &counts,
            &groups,
            DropoutOptions {
                linkages: Vec::new(),
                ..small()
            }
        )
        .contains("`linkages`")
    );
    assert!(
        refusal(
            &counts,
            &groups,
            DropoutOptions {
                depths: Some(&[0.0; 15]),
                ..small()
            }
        )
        .contains("`depth`")
    );
    let logs = LogNormalized::new(counts.mapv(f64::from));
    assert!(run_experiment(&logs, &groups, &small(), &Silent).is_err());
}
