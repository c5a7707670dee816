//! Scores of agreement: between gene lists, and between calls and the truth.
//!
//! A score that its input leaves undefined is `None`.

mod confusion;
mod overlap;
mod ranks;

pub use confusion::Confusion;
pub use overlap::{Overlap, rank_biased_overlap};
pub use ranks::{mid_ranks, roc_auc, spearman};
