//! The check of an option's range, which every crate words alike.

use std::fmt::Display;

/// An option that is out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` is {value}; it must be {expected}")]
#[non_exhaustive]
pub struct OptionError {
    /// The option.
    pub name: &'static str,
    /// Its value.
    pub value: String,
    /// What would work.
    pub expected: String,
}

impl OptionError {
    /// Says that the option `name` is `value`, and must be as `expected`.
    pub fn new(name: &'static str, value: impl Display, expected: impl Display) -> Self {
        Self {
            name,
            value: value.to_string(),
            expected: expected.to_string(),
        }
    }
}

/// Checks one requirement of an option.
///
/// ```
/// let fdr = 1.5;
/// let error = sc_core::check_option(fdr < 1.0, "fdr", fdr, "below 1").unwrap_err();
/// assert_eq!(error.to_string(), "`fdr` is 1.5; it must be below 1");
/// ```
///
/// # Errors
/// Unless it `holds`.
pub fn check_option(
    holds: bool,
    name: &'static str,
    value: impl Display,
    expected: impl Display,
) -> Result<(), OptionError> {
    match holds {
        true => Ok(()),
        false => Err(OptionError::new(name, value, expected)),
    }
}
