//! The adapters between files and analyses.

mod content;
mod labels;
mod matrix_choice;
mod support;
