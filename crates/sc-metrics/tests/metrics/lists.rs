use sc_metrics::{Confusion, Overlap, rank_biased_overlap, roc_auc, spearman};

fn scored() -> impl Iterator<Item = (f64, bool)> + Clone {
    (0..200).map(|i| (f64::from(i * i % 17), i * i % 17 + i % 11 > 14))
}

#[test]
fn the_auc_is_the_share_of_pairs_in_order() {
    let side = |truth: bool| {
        scored()
            .filter(move |item| item.1 == truth)
            .map(|item| item.0)
    };
    let wins: Vec<f64> = side(true)
        .flat_map(|x| side(false).map(move |y| f64::from(x > y) + 0.5 * f64::from(x == y)))
        .collect();
    let expected = wins.iter().sum::<f64>() / wins.len() as f64;
    assert_eq!(
        roc_auc(
            scored()
                .map(|(score, truth)| (truth, score))
                .chain([(true, f64::NAN)])
        ),
        Some(expected)
    );
    assert_eq!(roc_auc([(true, 1.0)]), None);
}

#[test]
fn matthews_is_the_correlation_of_two_binary_lists() {
    let calls = scored().map(|(score, truth)| (truth, score > 8.0));
    let expected = spearman(calls.clone().map(|(a, b)| (f64::from(a), f64::from(b)))).unwrap();
    assert!((Confusion::of(calls).matthews_correlation().unwrap() - expected).abs() < 1e-14);
    assert_eq!(
        Confusion::of([(true, true), (true, false)]).matthews_correlation(),
        None
    );
}

#[test]
fn spearman_follows_the_squared_rank_differences() {
    let pairs = [
        (1.0, 20.0),
        (2.0, 10.0),
        (3.0, 40.0),
        (4.0, 30.0),
        (5.0, 99.0),
        (6.0, f64::NAN),
    ];
    assert_eq!(spearman(pairs), Some(1.0 - 6.0 * 4.0 / (5.0 * 24.0)));
    assert_eq!(spearman([(1.0, 0.0), (2.0, -0.0)]), None);
}

#[test]
fn overlaps_run_from_disjoint_to_identical() {
    assert_eq!(Overlap::of([1, 2, 2, 3], [3, 4]).jaccard(), Some(0.25));
    assert_eq!(Overlap::of([1], []).coefficient(), None);
    let agreement = |other: &[u8]| rank_biased_overlap(&[1, 2, 3, 4], other, 0.5);
    assert_eq!(agreement(&[1, 2, 3, 4]), Some(1.0));
    assert_eq!(agreement(&[5, 6, 7, 8]), Some(0.0));
    assert!(agreement(&[1, 2, 4, 3]) > agreement(&[2, 1, 3, 4]));
    assert_eq!(agreement(&[]), None);
}

#[test]
fn a_false_call_is_not_a_miss() {
    let confusion = Confusion::of([(false, true)]);
    assert_eq!(
        (confusion.n_false_positives, confusion.n_false_negatives),
        (1, 0)
    );
}

#[test]
fn a_repeated_item_does_not_agree_with_itself() {
    assert_eq!(rank_biased_overlap(&[1, 1, 1], &[2, 2, 2], 0.5), Some(0.0));
    assert_eq!(rank_biased_overlap(&[1, 1, 2], &[1, 2, 2], 0.5), Some(1.0));
    assert_eq!(rank_biased_overlap(&[1, 2], &[2, 1], 1.5), None);
}
