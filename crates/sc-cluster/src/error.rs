//! Why cells cannot be clustered.

use ndarray::ArrayView2;

/// The result of clustering.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An embedding, graph or option that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Labels or matrices do not fit each other.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
    /// A coordinate is NaN, infinite, or too large to square.
    #[error(
        "the embedding holds {value:e} at row {row}, column {column}; coordinates must be finite and below 1e100"
    )]
    BadValue {
        /// The coordinate.
        value: f64,
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
    },
    /// The cells cannot make that many clusters.
    #[error(
        "{n_cells} cells cannot form {n_clusters} clusters; ask for at least one, and no more than there are cells"
    )]
    ClusterCount {
        /// The number asked for.
        n_clusters: usize,
        /// The number of cells.
        n_cells: usize,
    },
    /// A matrix with a value for each pair of cells would not fit in memory.
    #[error(
        "a matrix of all pairs of {n_cells} cells needs {needed}, more than {}; {advice}",
        limit.map_or("this machine has".into(), |limit| format!("the memory limit of {limit}"))
    )]
    TooLarge {
        /// The number of cells.
        n_cells: usize,
        /// The least limit that would do.
        needed: crate::MemoryLimit,
        /// The limit, unless it was the system that refused.
        limit: Option<crate::MemoryLimit>,
        /// What would work.
        advice: &'static str,
    },
    /// An option is out of range.
    #[error(transparent)]
    Option(#[from] sc_core::OptionError),
    /// A [`Clusterer`](crate::Clusterer) of your own failed.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps any error or message, for a [`Clusterer`](crate::Clusterer) of your own.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }
}

pub(crate) fn check_coordinates(points: ArrayView2<'_, f64>) -> Result<()> {
    let is_bad = |x: &f64| x.is_nan() || x.abs() >= 1e100;
    match points.indexed_iter().find(|(_, x)| is_bad(x)) {
        Some(((row, column), &value)) => Err(Error::BadValue { value, row, column }),
        None => Ok(()),
    }
}

pub(crate) fn check_cluster_count(n_clusters: usize, n_cells: usize) -> Result<()> {
    match (1..=n_cells).contains(&n_clusters) {
        true => Ok(()),
        false => Err(Error::ClusterCount {
            n_clusters,
            n_cells,
        }),
    }
}
