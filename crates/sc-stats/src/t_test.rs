//! Welch's and Student's t-tests. The effect is the difference of the means.

use ndarray::Array2;
use sc_core::Block;

use crate::outcome::check_finite;
use crate::sides::{Pools, checked_sizes, on_log_values_of_cells, test_each_gene};
use crate::{BlockTest, Design, Moments, Outcome, Result, TwoGroupTest, Untestable, Verdict, tail};

/// The t-test that lets the two variances differ, with the Welch-Satterthwaite degrees of freedom.
///
/// ```
/// use sc_stats::{TwoGroupTest, Untestable, Welch};
///
/// let outcome = Welch.test(&[4.0, 5.0, 6.0], &[1.0, 2.0, 3.0])?;
/// assert!((outcome.log_p.p() - 0.021_311_641).abs() < 1e-9);
/// assert_eq!(Welch.test(&[1.0, 1.0], &[2.0, 2.0]), Err(Untestable::NoVariance));
/// # Ok::<(), Untestable>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Welch;

/// The t-test that pools the two variances.
///
/// ```
/// use sc_stats::{Student, TwoGroupTest};
///
/// assert_eq!(Student.test(&[4.0, 6.0], &[1.0, 3.0]).unwrap().effect, 3.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Student;

impl Welch {
    /// The test, from each group's moments.
    ///
    /// # Errors
    /// If a group has fewer than two values, neither varies, or a moment is not finite.
    pub fn test_moments(case: Moments, control: Moments) -> Verdict {
        if case.n < 2 || control.n < 2 {
            return Err(Untestable::TooFewValues);
        }
        let [a, b] = [case, control].map(|group| group.variance() / group.n as f64);
        let term = |part: f64, n: usize| (part / (a + b)).powi(2) / (n - 1) as f64;
        let degrees_of_freedom = 1.0 / (term(a, case.n) + term(b, control.n));
        verdict(case.mean - control.mean, a + b, degrees_of_freedom)
    }
}

impl Student {
    /// The test, from each group's moments.
    ///
    /// # Errors
    /// If a group is empty, both have one value, neither varies, or a moment is not finite.
    pub fn test_moments(case: Moments, control: Moments) -> Verdict {
        if case.n == 0 || control.n == 0 || case.n + control.n < 3 {
            return Err(Untestable::TooFewValues);
        }
        let degrees_of_freedom = (case.n + control.n - 2) as f64;
        let pooled = (case.squared_deviations + control.squared_deviations) / degrees_of_freedom;
        let variance = pooled * (1.0 / case.n as f64 + 1.0 / control.n as f64);
        verdict(case.mean - control.mean, variance, degrees_of_freedom)
    }
}

/// Tests a difference of means, given the variance of that difference.
fn verdict(effect: f64, variance: f64, degrees_of_freedom: f64) -> Verdict {
    check_finite(&[&[effect, variance]])?;
    match (variance == 0.0, effect == 0.0) {
        (true, true) => Err(Untestable::Constant),
        (true, false) => Err(Untestable::NoVariance),
        (false, _) => {
            let statistic = effect / variance.sqrt();
            Ok(Outcome {
                effect,
                statistic,
                log_p: tail::student_t(statistic, degrees_of_freedom),
            })
        }
    }
}

impl TwoGroupTest for Welch {
    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        Self::test_moments(Moments::of(case), Moments::of(control))
    }
}

impl TwoGroupTest for Student {
    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        Self::test_moments(Moments::of(case), Moments::of(control))
    }
}

impl BlockTest for Welch {
    on_log_values_of_cells!();

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        test_sparse(genes, design, Self::test_moments)
    }
}

impl BlockTest for Student {
    on_log_values_of_cells!();

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        test_sparse(genes, design, Self::test_moments)
    }
}

/// Finds each group's moments once for all comparisons, from its non-zero values alone.
fn test_sparse(
    genes: &Block,
    design: &Design<'_>,
    test: fn(Moments, Moments) -> Verdict,
) -> Result<Array2<Verdict>> {
    let sizes = checked_sizes(genes, design)?;
    let mut values = vec![Vec::new(); sizes.len()];
    let mut moments = Pools::new(sizes.len(), Moments::merge);
    test_each_gene(genes, design, |gene, verdicts| {
        for (row, x) in gene.entries() {
            if let Some(group) = design.groups.code(row) {
                values[group].push(x);
            }
        }
        for ((moments, values), size) in moments.groups.iter_mut().zip(&mut values).zip(&sizes) {
            *moments = Moments::of(values).merge(Moments::zeros(size - values.len()));
            values.clear();
        }
        verdicts.extend(
            moments
                .sides(design.comparisons)
                .map(|(case, control)| test(case, control)),
        );
    })
}
