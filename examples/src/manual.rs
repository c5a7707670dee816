//! The Rust snippets of `docs/`, compiled but not run, so that they follow the crates.
#![allow(dead_code, unused_variables)]

use screplica::metrics as sc_metrics;

include!(concat!(env!("OUT_DIR"), "/snippets.rs"));
