//! What a test says of one gene.

use std::fmt;

use sc_core::LogP;

/// A test's answer for one gene: an outcome, or why there is none.
pub type Verdict = Result<Outcome, Untestable>;

/// The result of testing one gene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// The size of the difference in the test's own terms; positive when cases are higher.
    pub effect: f64,
    /// The test statistic; positive when cases are higher.
    pub statistic: f64,
    /// The two-sided p-value.
    pub log_p: LogP,
}

/// Why a gene cannot be tested. It prints as the `status` of a result table.
///
/// ```
/// assert_eq!(sc_stats::Untestable::NoVariance.to_string(), "no_variance");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Untestable {
    /// A group has too few values.
    TooFewValues,
    /// All values of both groups are the same.
    Constant,
    /// The groups differ, but nothing varies within them to measure the difference against.
    NoVariance,
    /// The model's fit did not converge.
    NotConverged,
    /// A value, or the p-value that a test gave, is NaN or infinite.
    NotFinite,
    /// A model of counts met a fraction or a negative value.
    NotCounts,
    /// The covariates tell the two sides apart.
    Confounded,
    /// Every cell detects the gene, so a test of detection has nothing to compare.
    AlwaysDetected,
    /// The gene has too few counts, or too few cells detect it.
    LowCounts,
    /// The group has too few cells for any gene to be tested.
    TooFewCells,
    /// The group has no cells.
    NoCells,
    /// A reason of the test's own, in `snake_case`.
    Other(&'static str),
}

impl fmt::Display for Untestable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TooFewValues => "too_few_values",
            Self::Constant => "constant",
            Self::NoVariance => "no_variance",
            Self::NotConverged => "not_converged",
            Self::NotFinite => "not_finite",
            Self::NotCounts => "not_counts",
            Self::Confounded => "confounded",
            Self::AlwaysDetected => "always_detected",
            Self::LowCounts => "low_counts",
            Self::TooFewCells => "too_few_cells",
            Self::NoCells => "no_cells",
            Self::Other(reason) => reason,
        })
    }
}

/// Refuses lists of values that hold NaN or infinity.
pub(crate) fn check_finite(groups: &[&[f64]]) -> Result<(), Untestable> {
    match groups.iter().copied().flatten().all(|x| x.is_finite()) {
        true => Ok(()),
        false => Err(Untestable::NotFinite),
    }
}
