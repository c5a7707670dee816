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
    TooFew,
    /// All values of both groups are the same.
    Constant,
    /// The groups differ, but nothing varies within them to measure the difference against.
    NoVariance,
    /// The model's fit did not converge.
    NotConverged,
    /// A reason of the test's own, in `snake_case`.
    Other(&'static str),
}

impl fmt::Display for Untestable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooFew => "too_few_values",
            Self::Constant => "constant",
            Self::NoVariance => "no_variance",
            Self::NotConverged => "not_converged",
            Self::Other(reason) => reason,
        })
    }
}
