//! Analysis of variance with the perturbation as the replicate.
//!
//! All methods and arms of a replicate share its cells, so they are repeated measures of it. Each term
//! is tested in its own error stratum, as R's `aov(y ~ type * arm * method + Error(replicate / (arm *
//! method)))` does. Methods differ greatly in variance, so terms with several contrasts have their
//! degrees of freedom shrunk by Greenhouse and Geisser's ε.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView3, Axis};
use sc_core::LogP;
use sc_stats::tail;

/// One line of an analysis of variance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AnovaTerm {
    /// `perturbation` (the mean change), `perturbed_type`, `arm`, `method`, `method:perturbed_type` or `arm:method`.
    pub term: &'static str,
    /// The term's degrees of freedom, times ε.
    pub numerator: f64,
    /// Those of its error, times ε.
    pub denominator: f64,
    /// The F statistic.
    pub statistic: f64,
    /// Its p-value.
    pub log_p: LogP,
}

/// Analyses replicates × arms × methods of changes from the control, given each replicate's perturbed type.
///
/// Terms that cannot be estimated, or whose error is 0, are left out.
///
/// ```
/// let changes = ndarray::array![[[-1.0]], [[-1.2]], [[-0.8]]];
/// let terms = sc_imbalance::repeated_measures_anova(changes.view(), &[0, 0, 0]);
/// assert!(terms[0].term == "perturbation" && (terms[0].statistic - 75.0).abs() < 1e-9);
/// ```
///
/// # Panics
/// Unless there is one type for each replicate.
pub fn repeated_measures_anova(changes: ArrayView3<'_, f64>, types: &[usize]) -> Vec<AnovaTerm> {
    let (n, n_arms, n_methods) = changes.dim();
    assert_eq!(types.len(), n, "one type for each replicate");
    if changes.is_empty() {
        return Vec::new();
    }
    let mean = |values: ArrayView3<'_, f64>, axis| {
        values
            .mean_axis(Axis(axis))
            .expect("no axis is empty")
            .insert_axis(Axis(axis))
    };
    let (by_arm, by_method) = (mean(changes, 2), mean(changes, 1));
    let overall = mean(by_arm.view(), 1);
    let interaction = &changes - &by_arm - &by_method + &overall;
    let strata = [
        ("perturbation", Some("perturbed_type"), 1, overall.clone()),
        ("arm", None, n_arms - 1, by_arm - &overall),
        (
            "method",
            Some("method:perturbed_type"),
            n_methods - 1,
            by_method - &overall,
        ),
        (
            "arm:method",
            None,
            (n_arms - 1) * (n_methods - 1),
            interaction,
        ),
    ];
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    (0..n).for_each(|replicate| groups.entry(types[replicate]).or_default().push(replicate));
    let noise = 1e-24 * changes.pow2().sum();

    let mut terms = Vec::new();
    for (name, by_type, n_contrasts, values) in strata {
        let shape = (n, values.len() / n);
        let mut residuals =
            Array2::from_shape_vec(shape, values.into_iter().collect()).expect("the sizes agree");
        let grand = residuals.mean_axis(Axis(0)).expect("there are replicates");
        let mut between = 0.0;
        for members in groups.values() {
            let center = residuals
                .select(Axis(0), members)
                .mean_axis(Axis(0))
                .expect("a group has members");
            between += members.len() as f64 * (&center - &grand).pow2().sum();
            members
                .iter()
                .for_each(|&row| residuals.row_mut(row).scaled_add(-1.0, &center));
        }
        let (error, n_free) = (residuals.pow2().sum(), (n - groups.len()) as f64);
        // ε times the number of contrasts.
        let effective = error * error / residuals.t().dot(&residuals).pow2().sum();
        let effects = [
            (Some(name), n as f64 * grand.pow2().sum(), 1),
            (by_type, between, groups.len() - 1),
        ];
        for (term, squares, rank) in effects {
            if let Some(term) = term
                && n_contrasts * rank > 0
                && error > noise
            {
                let f = squares / rank as f64 / (error / n_free);
                let (numerator, denominator) = (effective * rank as f64, effective * n_free);
                terms.push(AnovaTerm {
                    term,
                    numerator,
                    denominator,
                    statistic: f,
                    log_p: tail::f(f, numerator, denominator),
                });
            }
        }
    }
    terms
}
