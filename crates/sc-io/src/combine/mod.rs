//! Several inputs as one: their names, their cells one after another, and the genes they share.

mod cells;
mod genes;
mod names;

pub(crate) use cells::cells;
pub use cells::stack_tables;
pub use genes::SharedGenes;
pub(crate) use genes::genes;
pub(crate) use names::sample_names;
