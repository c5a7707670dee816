//! Why clusters cannot be tested.

/// The result of a test of clusters, or of one of its steps.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Data or options that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The matrix or its labels are at fault.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
    /// The cells cannot be embedded, or the test refused them.
    #[error(transparent)]
    Statistics(#[from] sc_stats::Error),
    /// The cells cannot be clustered.
    #[error(transparent)]
    Clustering(#[from] sc_cluster::Error),
    /// A matrix cannot be decomposed.
    #[error(transparent)]
    Algebra(#[from] sc_linalg::Error),
    /// The matrix holds log values.
    #[error("the null is a model of raw counts, and the matrix holds log values")]
    NotCounts,
    /// There is nothing to compare.
    #[error("a comparison needs two groups with cells, and there are {0}")]
    TooFewGroups(usize),
    /// An option is out of range.
    #[error("`{name}` is {value}; it must be {expected}")]
    Option {
        /// The option.
        name: &'static str,
        /// Its value.
        value: String,
        /// What would work.
        expected: &'static str,
    },
}

/// Fails unless an option's value `is_valid`.
pub(crate) fn require(
    is_valid: bool,
    name: &'static str,
    value: impl ToString,
    expected: &'static str,
) -> Result<()> {
    if is_valid {
        return Ok(());
    }
    Err(Error::Option {
        name,
        value: value.to_string(),
        expected,
    })
}
