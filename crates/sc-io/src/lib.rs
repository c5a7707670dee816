//! Single-cell files to and from [`sc_core`] types, streamed.
//!
//! [`DataFile`] opens an `.h5ad` and hands out its matrices as [`CellSource`](sc_core::CellSource)s
//! that stay on disk. [`write_h5ad`] streams any source into a file that anndata opens.
//! [`read_table`] reads labels from CSV or TSV.
//!
//! ```
//! use sc_core::{Annotations, CellSource, Counts, Scale, Silent};
//! use sc_io::{DataFile, WriteOptions, write_h5ad};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("study.h5ad");
//! let counts = Counts::new(ndarray::array![[0, 3], [2, 5]]);
//! let cells = Annotations::new(vec!["c1".into(), "c2".into()]);
//! let genes = Annotations::new(vec!["CD3E".into(), "MS4A1".into()]);
//! write_h5ad(&path, &counts, &cells, &genes, &WriteOptions::default(), &Silent)?;
//!
//! let file = DataFile::open(&path)?;
//! assert_eq!(file.cells().ids(), ["c1", "c2"]);
//! assert_eq!(file.matrix("X", Scale::Counts)?.cell_totals()?, [3.0, 7.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod array;
mod data_file;
mod error;
mod h5ad;
mod hdf5;
pub mod limits;
mod matrix;
mod table;

pub use data_file::{DataFile, SkippedColumn};
pub use error::{Error, Result};
pub use h5ad::{WriteOptions, write_h5ad};
pub use matrix::{FileMatrix, Storage};
pub use table::read_table;
