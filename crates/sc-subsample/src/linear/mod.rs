//! Weighted linear models of many features over one cohort's units, with moderated variances and
//! hidden factors.

mod factors;
mod fit;
mod moderated;
mod regression;
mod responses;
#[cfg(test)]
mod tests;

pub use factors::HiddenFactor;
pub(crate) use factors::{Covariance, Factors};
pub(crate) use fit::Fit;
pub(crate) use moderated::Moderated;
pub(crate) use responses::Responses;

pub(crate) fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |x| x.parse().unwrap())
}
