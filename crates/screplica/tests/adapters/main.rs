//! The adapters between files and analyses.

mod content;
mod export;
mod inspection;
mod labels;
mod matrix_choice;
mod support;
