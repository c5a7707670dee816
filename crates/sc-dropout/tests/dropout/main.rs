//! The mechanisms against their definitions, and the experiment where the answer is known.

mod experiment;
mod mechanisms;
