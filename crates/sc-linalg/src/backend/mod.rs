//! The only place that knows which library does the arithmetic.
//!
//! Products and substitutions always come from faer. A backend's decompositions take a finite matrix
//! that is not empty, and leave order and signs to their callers.

#[cfg_attr(feature = "lapack", allow(dead_code))]
mod faer;
#[cfg(feature = "lapack")]
mod lapack;

#[cfg(not(feature = "lapack"))]
pub(crate) use self::faer::{cholesky, symmetric_eigen};
pub(crate) use self::faer::{multiply, substitute};
#[cfg(feature = "lapack")]
pub(crate) use self::lapack::{cholesky, symmetric_eigen};
