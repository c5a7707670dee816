//! The adapters between files and analyses.

mod content;
mod export;
#[cfg(feature = "imbalance")]
mod harmony;
mod inspection;
#[cfg(all(feature = "imbalance", feature = "sim"))]
mod integration;
mod labels;
mod matrix_choice;
mod support;
