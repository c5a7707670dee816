//! Chunks that a Zarr store does not hold.

use std::fmt;
use std::path::PathBuf;

/// An array of a Zarr store with chunks that have no file, and so read as its fill value, usually 0.
///
/// Writers leave out chunks that hold nothing else, and a lost file looks the same. Where the fill
/// value is impossible, as among ids or a sparse matrix's values, reading fails instead.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AbsentChunks {
    /// The store.
    pub path: PathBuf,
    /// What the array is part of: a matrix by its name, `obs/COLUMN` or `obsm/EMBEDDING`.
    pub element: String,
    /// The array, such as `obs/donor/codes`.
    pub array: String,
    /// The number of chunks without a file.
    pub n_absent: u64,
    /// The number of all its chunks.
    pub n_chunks: u64,
}

impl AbsentChunks {
    /// The name of the cells' column or embedding, unless the element is a matrix.
    pub fn annotation(&self) -> Option<&str> {
        let (group, name) = self.element.split_once('/')?;
        matches!(group, "obs" | "obsm").then_some(name)
    }
}

impl fmt::Display for AbsentChunks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "In {}, `{}` has no file for {} of its {} chunks. They read as zeros, as the first \
             category or as empty text, which is right unless the store was copied in part.",
            self.path.display(),
            self.array,
            self.n_absent,
            self.n_chunks
        )
    }
}
