//! Why an analysis across donors cannot run.

use crate::DesignTable;

/// The result of an analysis across donors.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Data, a design or options that cannot be analysed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The matrix, its annotations or an option are at fault.
    #[error(transparent)]
    Stats(#[from] sc_stats::Error),
    /// The conditions do not describe two arms.
    #[error("{0}")]
    Condition(String),
    /// This cannot be worked out from the donors' summaries at hand.
    #[error("{0} needs the cells themselves; the donors' summaries are not enough")]
    NeedsCells(&'static str),
    /// An audit's reference table cannot be matched to the study.
    #[error("{0}")]
    Reference(String),
    /// Counts of cells, coordinates or a model cannot be used as asked.
    #[error("{0}")]
    Input(String),
    /// No group has a design that can be tested.
    #[error("{reason}\n\n{design}")]
    Design {
        /// What is wrong, and what would work.
        reason: String,
        /// The donors, their arms and their covariates.
        design: Box<DesignTable>,
    },
}

impl Error {
    /// Fails with an error that names the option, unless `valid`.
    pub(crate) fn check_option(
        valid: bool,
        name: &'static str,
        value: impl ToString,
        expected: &'static str,
    ) -> Result<()> {
        if valid {
            return Ok(());
        }
        Err(sc_stats::Error::Option {
            name,
            value: value.to_string(),
            expected,
        }
        .into())
    }
}

impl From<sc_core::Error> for Error {
    fn from(error: sc_core::Error) -> Self {
        Self::Stats(error.into())
    }
}

impl From<sc_linalg::Error> for Error {
    fn from(error: sc_linalg::Error) -> Self {
        Self::Stats(error.into())
    }
}
