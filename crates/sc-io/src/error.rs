//! Why a file cannot be read or written.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is missing, damaged, ambiguous, beyond the [`limits`](crate::limits) or of another kind.
    #[error("cannot read {}: {problem}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where in the file.
        problem: String,
    },
    /// The file cannot be written. Whatever was at its path is unchanged.
    #[error("cannot write {}: {problem}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        problem: String,
    },
    /// Several inputs cannot be analysed together.
    #[error("cannot combine the inputs: {0}")]
    Combine(String),
    /// A matrix or its annotations are at fault.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
}

/// What is wrong with a file, before the file is named.
#[derive(Clone, Debug)]
pub(crate) struct Problem(pub String);

/// The result of a step within one file.
pub(crate) type Attempt<T> = std::result::Result<T, Problem>;

impl Problem {
    /// A problem with the element at `place`.
    pub fn at(place: &str, what: impl Display) -> Self {
        Self(format!("`{place}` {what}"))
    }

    pub fn reading(self, path: &Path) -> Error {
        Error::Read {
            path: path.to_owned(),
            problem: self.0,
        }
    }

    pub fn writing(self, path: &Path) -> Error {
        Error::Write {
            path: path.to_owned(),
            problem: self.0,
        }
    }
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// Runs another crate's parser, to which damage that it does not expect is no reason to stop ours.
pub(crate) fn contained<T>(parse: impl FnOnce() -> Attempt<T>) -> Attempt<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(parse));
    outcome.unwrap_or_else(|_| Err(Problem("it is damaged".into())))
}
