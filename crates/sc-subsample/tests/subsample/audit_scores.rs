//! The audit's scores, its verdict and its reference tables.

use sc_core::{Annotations, Column, Labels, LogP};
use sc_subsample::audit::{
    Agreement, Agreements, FalseCalls, Finding, Recovery, Reference, Score, Trust,
};

use crate::support::assert_close;

fn finding(log2_fold_change: f64, p: f64, q: f64) -> Option<Finding> {
    Some(Finding::new(
        log2_fold_change,
        LogP::from_p(p),
        LogP::from_p(q),
    ))
}

#[test]
fn agreement_matches_scikit_learn() {
    let lines = include_str!("../reference/audit_scores.tsv")
        .lines()
        .skip(1);
    let mut rows = lines.map(|line| {
        line.split('\t')
            .map(|x| x.parse().unwrap())
            .collect::<Vec<f64>>()
    });
    let expected = rows.next().unwrap();
    let (first, second): (Vec<_>, Vec<_>) = rows
        .map(|x| (finding(x[0], x[1], x[2]), finding(x[3], x[4], x[5])))
        .unzip();

    let agreement = Agreements {
        runs: vec![Agreement::of(&first, &second, 0.05)],
    };
    let recovery = agreement.recovery();
    let found = [
        agreement.matthews_correlation(),
        recovery.auc(),
        recovery.power(),
        recovery.fdr(),
        agreement.fold_change_correlation(),
        agreement.called_fold_change_correlation(),
        agreement.confirmed_share(),
        recovery
            .roc()
            .iter()
            .find(|point| point.0 == 0.035)
            .map(|point| point.1),
    ];
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.into_iter().zip(expected) {
        assert_close(found.unwrap(), expected, 1e-9);
    }
}

#[test]
fn a_call_of_the_opposite_sign_has_not_replicated() {
    let [up, down, flat] = [
        finding(1.0, 1e-9, 1e-9),
        finding(-1.0, 1e-9, 1e-9),
        finding(0.1, 0.9, 0.9),
    ];
    let agreement = Agreement::of(&[up, up, flat, up], &[up, down, flat, None], 0.05);
    let confusion = agreement.score.confusion;
    assert_eq!(
        (
            agreement.n_confirmed,
            confusion.n_true_positives,
            confusion.n_false_positives
        ),
        (1, 1, 1)
    );
}

#[test]
fn chance_alone_does_not_make_a_method_unreliable() {
    let trust = |n_with_calls: usize| {
        let calls = (0..40)
            .map(|shuffle| usize::from(shuffle < n_with_calls))
            .collect();
        Trust::of(
            &FalseCalls { calls },
            &Recovery::default(),
            &Agreements::default(),
            0.05,
        )
    };
    // R's pbinom(5:6, 40, 0.05, lower.tail = FALSE) is 0.0139 and 0.0034.
    assert_eq!([6, 7].map(trust), [Trust::TooSmall, Trust::Unreliable]);
}

#[test]
fn power_does_not_outweigh_halves_that_disagree() {
    let [up, flat] = [finding(1.0, 1e-9, 1e-9), finding(0.1, 0.9, 0.9)];
    let trust = |planted, validation| {
        let thinned = Recovery {
            runs: vec![Score::of([(true, planted)].into_iter(), 0.05)],
        };
        let halves = Agreements {
            runs: vec![Agreement::of(&[up], &[validation], 0.05)],
        };
        Trust::of(&FalseCalls::default(), &thinned, &halves, 0.05)
    };
    assert_eq!(
        [trust(up, up), trust(flat, up), trust(up, flat)],
        [Trust::BigEnough, Trust::StrongestOnly, Trust::TooSmall]
    );
}

/// Reads rows of words, the first of which is the header, for groups `B` and `+T` and genes `a` and `b`.
fn reference(rows: &str) -> Result<Reference, String> {
    let rows: Vec<Vec<&str>> = rows
        .split(';')
        .map(|row| row.split_whitespace().collect())
        .collect();
    let mut table = Annotations::new(rows[1..].iter().map(|row| row[0].to_owned()).collect());
    for (at, name) in rows[0].iter().enumerate() {
        table
            .insert(
                name,
                Column::Labels(Labels::from_names(rows[1..].iter().map(|row| row[at]))),
            )
            .unwrap();
    }
    Reference::from_table(
        &table,
        &["B".into(), "+T".into()],
        &["a".into(), "b".into()],
    )
    .map_err(|error| error.to_string())
}

#[test]
fn a_reference_is_matched_by_name() {
    let grouped = reference(
        "group gene log2_fold_change q_value; '+T b 2 0.01; '+T a 1 NA; NK a 1 0.5; '+T c 1 0.5",
    )
    .unwrap();
    assert_eq!(
        (grouped.of_group(0), grouped.of_group(1)),
        (None, Some(&[None, finding(2.0, 0.01, 0.01)][..]))
    );

    let of_deseq = reference("id log2FoldChange pvalue padj; a -1 0.001 0.2").unwrap();
    assert_eq!(
        of_deseq.groups,
        vec![vec![finding(-1.0, 0.001, 0.2), None]; 2]
    );

    let simulated = reference("gene changed log2_fold_change; a true 1; b false 0").unwrap();
    assert_eq!(
        simulated.groups[0],
        [finding(1.0, 0.0, 0.0), finding(0.0, 1.0, 1.0)]
    );
}

#[test]
fn a_reference_that_does_not_fit_is_refused_with_the_cause() {
    for (rows, cause) in [
        ("gene logFC PValue; a 1 0.1", "no column of q-values"),
        ("gene FDR; a 0.1", "no column of log2 fold changes"),
        ("gene logFC FDR; a 1 0.1; b 1 5", "`FDR` is `5` in row 2"),
        ("gene logFC FDR; a high 0.1", "`logFC` is `high` in row 1"),
        ("gene logFC FDR; a 1 0.1; a 1 NA", "gene `a` has two rows"),
        ("gene logFC FDR; ENSG1 1 0.1", "genes such as `ENSG1`"),
        ("gene group logFC FDR; a NK 1 0.1", "groups such as `NK`"),
        ("gene logFC FDR; a 1 NA", "none of the study's genes"),
    ] {
        let message = reference(rows).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
