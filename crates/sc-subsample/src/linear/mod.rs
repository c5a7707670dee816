//! Weighted linear models of many features over one cohort's units, with moderated variances and
//! hidden factors.

mod covariance;
mod factors;
mod fit;
mod moderated;
mod regression;
mod responses;
#[cfg(test)]
mod tests;

pub(crate) use covariance::Covariance;
pub(crate) use factors::Factors;
pub use factors::HiddenFactor;
pub(crate) use fit::{Fit, moderate};
pub(crate) use moderated::Moderated;
pub(crate) use responses::Responses;
