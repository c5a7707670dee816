//! The simulators hold the truth that they declare.

mod batches;
mod population;
mod study;
