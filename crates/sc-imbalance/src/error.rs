//! Why an integration, an experiment or a diagnosis fails.

/// The result of an integration, an experiment or a diagnosis.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Input that cannot be used, or a method that failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is out of range.
    #[error(transparent)]
    Option(#[from] sc_core::OptionError),
    /// The batches, types or methods do not allow what was asked.
    #[error("{0}")]
    Design(String),
    /// An integrator failed, or gave an embedding that does not fit its cells.
    #[error("method `{method}`{}: {cause}", run.map(|run| format!(", run {run}")).unwrap_or_default())]
    Method {
        /// The integrator's name.
        method: String,
        /// The run of the experiment, if it was one.
        run: Option<usize>,
        /// What went wrong.
        cause: Box<Error>,
    },
    /// A failure of the caller's own [`Integrator`](crate::Integrator) or [`RunStore`](crate::RunStore).
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
    /// The matrix or its labels cannot be used.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
    /// The cells cannot be normalised, embedded or tested.
    #[error(transparent)]
    Stats(#[from] sc_stats::Error),
    /// The cells cannot be clustered.
    #[error(transparent)]
    Cluster(#[from] sc_cluster::Error),
    /// A score cannot be worked out.
    #[error(transparent)]
    Metrics(#[from] sc_metrics::Error),
    /// A decomposition failed.
    #[error(transparent)]
    Linalg(#[from] sc_linalg::Error),
}

impl Error {
    /// Wraps any error or message, for an implementation of one of this crate's traits.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }
}

pub(crate) fn check_positive(name: &'static str, value: f64) -> Result<()> {
    Ok(sc_core::check_option(
        value > 0.0 && value.is_finite(),
        name,
        value,
        "above 0",
    )?)
}
