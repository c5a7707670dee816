//! Why a whole analysis cannot run. One gene that cannot be tested is an [`Untestable`](crate::Untestable).

/// The result of an analysis.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Data or options that an analysis cannot use.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The matrix or its annotations are at fault.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
    /// A matrix cannot be decomposed.
    #[error(transparent)]
    Algebra(#[from] sc_linalg::Error),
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
    /// Every gene is constant, so the cells have no components.
    #[error(
        "none of the {n_genes} genes varies among the {n_cells} cells; at least two different cells are needed"
    )]
    NothingVaries {
        /// The number of cells.
        n_cells: usize,
        /// The number of genes.
        n_genes: usize,
    },
    /// The test cannot handle this design.
    #[error("{0}")]
    Design(String),
}
