//! The crate against naive twins, reference values and known truth.

mod designs;
mod expression;
mod expression_traps;
mod framework;
mod support;
