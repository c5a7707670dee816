//! Why the experiment cannot be run.

/// The result of a dropout experiment.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Counts, groups or options that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The matrix cannot be read, or does not fit the labels.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
    /// The cells cannot be normalised, or their genes chosen.
    #[error(transparent)]
    Stats(#[from] sc_stats::Error),
    /// The cells cannot be clustered.
    #[error(transparent)]
    Cluster(#[from] sc_cluster::Error),
    /// There is nothing to tell apart.
    #[error(
        "trees are scored against at least 2 groups of at least 2 cells, and the labels give {0}"
    )]
    TooFewGroups(usize),
    /// The sample cannot hold every group.
    #[error(
        "a sample of {max_cells} cells cannot hold 2 from each of {n_groups} groups; allow more cells, or use coarser groups"
    )]
    TooManyGroups {
        /// The number of groups.
        n_groups: usize,
        /// The size of the sample.
        max_cells: usize,
    },
    /// There is nothing to correlate.
    #[error("correlations need at least 3 genes with counts, and the cells have {0}")]
    TooFewGenes(usize),
    /// An option is out of range.
    #[error(transparent)]
    Option(#[from] sc_core::OptionError),
}

pub(crate) fn check_rate(rate: f64) -> Result<()> {
    Ok(sc_core::check_option(
        (0.0..1.0).contains(&rate),
        "rate",
        rate,
        "at least 0 and below 1",
    )?)
}
