//! The draw that every simulator builds on.

use rand::RngExt;
use rand_distr::StandardNormal;
use sc_core::Generator;

/// A standard normal value.
pub(crate) fn normal(generator: &mut Generator) -> f64 {
    generator.sample(StandardNormal)
}
