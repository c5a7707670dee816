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
    #[error(transparent)]
    Option(#[from] sc_core::OptionError),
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
    let expected = format_args!("from {} to {}", range.start(), range.end());
    Ok(sc_core::check_option(
        range.contains(&value),
        name,
        value,
        expected,
    )?)
}
