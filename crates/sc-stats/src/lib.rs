//! Two-group tests, normalisation, donor summaries and multiple testing for single-cell data.

mod block_test;
mod design;
pub mod empirical_bayes;
mod error;
mod lifted;
mod outcome;
mod polygamma;
mod trend;
mod two_group_test;

pub use block_test::BlockTest;
pub use design::{Comparison, Design};
pub use error::{Error, Result};
pub use lifted::Lifted;
pub use outcome::{Outcome, Untestable, Verdict};
pub use trend::Trend;
pub use two_group_test::{TwoGroupTest, Unit};
