//! Matrices that stay on disk and are read a block at a time.

mod dense;
mod shared_chunks;
mod sparse;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use sc_core::{Annotations, Block, CellSource, Extent, Layout, Scale};

use crate::error::{Attempt, Problem};
pub(crate) use dense::Dense;
pub(crate) use sparse::Sparse;

/// A block of this many values stays in the processor's cache.
const VALUES_PER_BLOCK: usize = 1 << 17;

/// A stored matrix, cut into runs of lanes.
pub(crate) trait Blocks: Send + Sync {
    fn storage(&self) -> Storage;

    fn layout(&self) -> Layout;

    fn n_blocks(&self) -> usize;

    fn lanes(&self, block: usize) -> Range<usize>;

    /// Appends as [`Block::fill`] asks.
    fn append(
        &self,
        block: usize,
        offsets: &mut Vec<usize>,
        indices: &mut Vec<u32>,
        values: &mut Vec<f64>,
    ) -> Attempt<()>;
}

/// How a file holds a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Compressed sparse rows: cell after cell.
    Csr,
    /// Compressed sparse columns: gene after gene.
    Csc,
    /// Every value, zero or not.
    Dense,
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Csr => "CSR",
            Self::Csc => "CSC",
            Self::Dense => "dense",
        })
    }
}

/// One matrix of a [`DataFile`](crate::DataFile), read from disk by any number of threads at once.
///
/// Its errors name cells by id and genes by name. It may outlive the `DataFile`.
pub struct FileMatrix {
    pub(crate) path: PathBuf,
    pub(crate) name: String,
    pub(crate) cells: Arc<Annotations>,
    pub(crate) genes: Annotations,
    pub(crate) blocks: Box<dyn Blocks>,
    pub(crate) scale: Scale,
}

impl FileMatrix {
    /// Its name among [`DataFile::matrix_names`](crate::DataFile::matrix_names).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its genes' names, as stored, and their columns. `raw` has genes of its own.
    pub fn genes(&self) -> &Annotations {
        &self.genes
    }

    /// How the file holds it.
    pub fn storage(&self) -> Storage {
        self.blocks.storage()
    }

    /// The same matrix, its values taken to be of another scale.
    #[must_use]
    pub fn with_scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    fn failure(&self, problem: Problem) -> sc_core::Error {
        sc_core::Error::Source(Box::new(problem.reading(&self.path)))
    }
}

impl CellSource for FileMatrix {
    fn n_cells(&self) -> usize {
        self.cells.len()
    }

    fn n_genes(&self) -> usize {
        self.genes.len()
    }

    fn scale(&self) -> Scale {
        self.scale
    }

    fn n_blocks(&self) -> usize {
        self.blocks.n_blocks()
    }

    fn extent(&self, index: usize) -> Extent {
        let lanes = self.blocks.lanes(index);
        let (cells, genes) = match self.blocks.layout() {
            Layout::ByCell => (lanes, 0..self.n_genes()),
            Layout::ByGene => (0..self.n_cells(), lanes),
        };
        Extent { cells, genes }
    }

    fn load(&self, index: usize, block: &mut Block) -> sc_core::Result<()> {
        let (extent, layout) = (self.extent(index), self.blocks.layout());
        let filled = block.fill(extent, layout, |offsets, indices, values| {
            let appended = self.blocks.append(index, offsets, indices, values);
            appended.map_err(|problem| self.failure(problem))
        });
        filled.map_err(|error| match error {
            sc_core::Error::Malformed(how) => {
                self.failure(Problem::at(&self.name, format!("is damaged: {how}")))
            }
            other => other,
        })
    }

    fn describe_cell(&self, cell: usize) -> String {
        format!("`{}`", self.cells.ids()[cell])
    }

    fn describe_gene(&self, gene: usize) -> String {
        format!("`{}`", self.genes.ids()[gene])
    }
}
