//! Why a simulation cannot be made.

use std::fmt::Display;
use std::ops::RangeInclusive;

/// The result of setting up a simulation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Options that cannot be simulated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is out of range.
    #[error("`{name}` is {value}; it must be {expected}")]
    Option {
        /// The option.
        name: &'static str,
        /// Its value.
        value: String,
        /// What would work.
        expected: String,
    },
    /// A name does not exist, or annotations do not fit each other.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
}

/// Fails unless an option lies in its range.
pub(crate) fn check<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Option {
        name,
        value: value.to_string(),
        expected: format!("from {} to {}", range.start(), range.end()),
    })
}
