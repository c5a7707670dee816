//! A file of cells, whatever its format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sc_core::{Annotations, Scale};

use crate::error::{Attempt, Problem};
use crate::h5ad::H5ad;
use crate::matrix::{Blocks, FileMatrix};
use crate::{Result, limits};

/// What a format provides.
pub(crate) trait Format: Send + Sync {
    fn cells(&self) -> Attempt<Frame>;

    /// The main matrix comes first.
    fn matrix_names(&self) -> Attempt<Vec<String>>;

    fn genes(&self, matrix: &str) -> Attempt<Frame>;

    /// Fails unless the matrix has `shape`, as cells × genes.
    fn blocks(&self, matrix: &str, shape: [usize; 2]) -> Attempt<Box<dyn Blocks>>;
}

/// A table, less the columns that could not be read.
pub(crate) struct Frame {
    pub annotations: Annotations,
    pub skipped: Vec<SkippedColumn>,
}

/// A column of the cells' table that is of an unsupported kind, or damaged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkippedColumn {
    /// Its name.
    pub name: String,
    /// Why it was not read.
    pub reason: String,
}

/// An open `.h5ad`: its cells' annotations in memory, its matrices on disk. It is never modified.
///
/// The [crate's front page](crate) has an example.
pub struct DataFile {
    path: PathBuf,
    format: Box<dyn Format>,
    cells: Arc<Annotations>,
    skipped_columns: Vec<SkippedColumn>,
    matrix_names: Vec<String>,
}

impl DataFile {
    /// Opens a file and reads its cells' annotations.
    ///
    /// # Errors
    /// If it is missing, damaged, beyond the [`limits`] or no `.h5ad`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::attempt(path).map_err(|problem| problem.reading(path))
    }

    fn attempt(path: &Path) -> Attempt<Self> {
        let format: Box<dyn Format> = Box::new(H5ad::open(path)?);
        let cells = format.cells()?;
        Ok(Self {
            path: path.to_owned(),
            cells: Arc::new(cells.annotations),
            skipped_columns: cells.skipped,
            matrix_names: format.matrix_names()?,
            format,
        })
    }

    /// The path it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The cells' ids and columns, shared with every matrix of the file.
    pub fn cells(&self) -> &Arc<Annotations> {
        &self.cells
    }

    /// The columns that are missing from [`cells`](Self::cells), and why.
    pub fn skipped_columns(&self) -> &[SkippedColumn] {
        &self.skipped_columns
    }

    /// Those it has of `X`, `layers/NAME` for each layer, and `raw`, in that order.
    pub fn matrix_names(&self) -> &[String] {
        &self.matrix_names
    }

    /// Opens a matrix, whose values will be checked against `scale` as they are read.
    ///
    /// `name` is one of [`matrix_names`](Self::matrix_names), or a layer's bare name.
    ///
    /// # Errors
    /// If there is no such matrix, or its shape or offsets are wrong.
    pub fn matrix(&self, name: &str, scale: Scale) -> Result<FileMatrix> {
        let name = self.find_matrix(name)?;
        let open = || {
            let genes = self.format.genes(name)?.annotations;
            let blocks = self.format.blocks(name, [self.cells.len(), genes.len()])?;
            Ok(FileMatrix {
                path: self.path.clone(),
                name: name.to_owned(),
                cells: Arc::clone(&self.cells),
                genes,
                blocks,
                scale,
            })
        };
        open().map_err(|problem: Problem| problem.reading(&self.path))
    }

    /// The one of [`matrix_names`](Self::matrix_names) that `name` means.
    ///
    /// # Errors
    /// If there is none; the error offers the closest.
    pub fn find_matrix(&self, name: &str) -> Result<&str> {
        let names = || self.matrix_names.iter().map(String::as_str);
        let bare = |known| str::strip_prefix(known, "layers/").unwrap_or(known);
        names()
            .find(|&known| known == name)
            .or_else(|| names().find(|&known| bare(known) == name))
            .ok_or_else(|| sc_core::Error::unknown("matrix", name, names().map(bare)).into())
    }
}

/// Which of a matrix's axes a table describes.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    Cells,
    Genes,
}

impl Axis {
    pub fn check_length(self, place: &str, length: usize) -> Attempt<()> {
        let (items, limit) = match self {
            Self::Cells => ("cells", limits::CELLS),
            Self::Genes => ("genes", limits::GENES),
        };
        if length <= limit {
            return Ok(());
        }
        let excess = format!("declares {length} {items}; the limit is {limit}");
        Err(Problem::at(place, excess))
    }
}
