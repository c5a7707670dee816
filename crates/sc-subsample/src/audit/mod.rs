//! Evidence on a study's own donors: how often a method is wrong there, and how much it finds.
//!
//! An [`Auditor`] sums the cells once, and then puts any [`Method`]s through the same trials.

mod auditor;
mod method;
mod mock;
mod spike;
mod split;

pub use auditor::Auditor;
pub use method::{Call, Direct, Finding, Method, NaiveT, PlainPseudobulk, Replicable, Trial};
pub use mock::FalseCalls;
pub use spike::{Recovery, SpikeOptions, SpikedRun};
pub use split::SplitOptions;

/// The mean, if there are values.
fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (n, sum) = values.fold((0, 0.0), |(n, sum), value| (n + 1, sum + value));
    (n > 0).then(|| sum / f64::from(n))
}
