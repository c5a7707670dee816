use sc_metrics::{Classification, Contingency, vote};

use crate::assert_close;

#[test]
fn strays_from_a_large_class_lower_only_the_ordinary_f1() {
    let cells = [
        vec![("T", "T"); 90],
        vec![("T", "NK"); 10],
        vec![("NK", "NK"); 10],
        vec![("B", "other"); 5],
    ];
    let scores = Classification::of(cells.concat());
    let [t, nk, b] = &scores.classes[..] else {
        panic!("three true classes")
    };
    assert_eq!(
        (t.precision, t.recall, nk.precision, nk.recall),
        (Some(1.0), 0.9, Some(0.5), 1.0)
    );
    assert_close(nk.f1, 2.0 / 3.0, 1e-15);
    assert_close(nk.balanced_f1, 2.0 / 2.1, 1e-15);
    assert_eq!((b.precision, b.f1, b.balanced_f1), (None, 0.0, 0.0));
    assert_close(scores.accuracy, 100.0 / 115.0, 1e-15);
    assert_close(scores.balanced_accuracy, 1.9 / 3.0, 1e-15);
    assert_close(scores.mean_f1, (18.0 / 19.0 + 2.0 / 3.0) / 3.0, 1e-15);
}

#[test]
fn a_small_pure_cluster_fits_better_than_a_large_shared_one() {
    let matches = Contingency::from_counts([[100, 0], [6, 4]]).best_matches();
    assert_eq!((matches[0].cluster, matches[1].cluster), (0, 1));
    assert_close(matches[1].score.f1, 8.0 / 14.0, 1e-15);
}

#[test]
fn votes_refuse_lists_that_name_no_labelled_cell() {
    assert_eq!(vote([[2, 0, 1, 3]], &['a', 'a', 'b', 'b']).unwrap(), ['b']);
    assert!(
        vote([[5]], &['a'])
            .unwrap_err()
            .to_string()
            .contains("cell 5")
    );
    assert!(vote([[0_u32; 0]], &['a']).is_err());
}
