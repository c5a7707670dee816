//! Single-cell RNA-seq results that replicate.
//!
//! This crate gathers the others. The shared vocabulary of [`sc_core`] is at the root, and every other
//! crate is a module behind a feature of the same name; `zarr` adds that format to `io`. All are on by
//! default, except `lapack`, which takes decompositions from the system's OpenBLAS. [`Error`] holds
//! the error of any of them.
//!
//! ```
//! use screplica::Labels;
//!
//! assert_eq!(Labels::from_names(["case", "control", "case"]).counts(), [2, 1]);
//! ```

#[cfg(all(feature = "metrics", feature = "stats"))]
pub mod agreement;
#[cfg(feature = "io")]
pub mod dataset;
mod error;
#[cfg(all(feature = "imbalance", feature = "io"))]
pub mod integration;
#[cfg(all(feature = "io", feature = "subsample"))]
pub mod model_file;
#[cfg(all(feature = "cluster", feature = "metrics"))]
pub mod scoring;
#[cfg(all(feature = "io", any(feature = "imbalance", feature = "subsample")))]
mod stored_format;
#[cfg(all(feature = "io", feature = "subsample"))]
pub mod summaries;

#[cfg(feature = "io")]
pub use dataset::{Dataset, DatasetOptions, Filter, InspectOptions, inspect, inspect_all};
pub use error::{Error, Result};
#[cfg(feature = "cluster")]
pub use sc_cluster as cluster;
#[cfg(feature = "clusterde")]
pub use sc_clusterde as clusterde;
pub use sc_core as core;
pub use sc_core::*;
#[cfg(feature = "dropout")]
pub use sc_dropout as dropout;
#[cfg(feature = "imbalance")]
pub use sc_imbalance as imbalance;
#[cfg(feature = "io")]
pub use sc_io as io;
#[cfg(feature = "linalg")]
pub use sc_linalg as linalg;
#[cfg(feature = "metrics")]
pub use sc_metrics as metrics;
#[cfg(feature = "sim")]
pub use sc_sim as sim;
#[cfg(feature = "stats")]
pub use sc_stats as stats;
#[cfg(feature = "subsample")]
pub use sc_subsample as subsample;
