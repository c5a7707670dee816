//! AnnData in HDF5 or Zarr, as anndata has written it since version 0.5.

mod read_frame;
mod write;
mod write_frame;

use std::sync::Arc;

use sc_core::Layout;

use crate::error::{Attempt, Problem};
use crate::format::{Format, Matrix, Opened};
use crate::frame::Axis;
use crate::matrix::{Blocks, Dense, Sparse, check_shape};
use crate::tree::{Dataset, Group, Node};
use read_frame::read_frame;
pub use write::{WriteOptions, write_h5ad};

/// The attribute that says what an element is.
const ENCODING: &str = "encoding-type";

struct AnnData(Box<dyn Group>);

pub(crate) fn open(root: Box<dyn Group>) -> Attempt<Opened> {
    let cells = read_frame(&*root, "obs", Axis::Cells)?;
    Ok((cells, Box::new(AnnData(root))))
}

impl Format for AnnData {
    fn matrix_names(&self) -> Attempt<Vec<String>> {
        let root = &self.0;
        let main = root.has("X")?.then(|| "X".to_owned());
        let layers = root.members_of("layers")?.into_iter();
        let layers = layers.map(|layer| format!("layers/{layer}"));
        let has_raw = root.has("raw.X")? || root.members_of("raw")?.iter().any(|x| x == "X");
        let raw = has_raw.then(|| "raw".to_owned());
        Ok(main.into_iter().chain(layers).chain(raw).collect())
    }

    fn matrix(&self, name: &str, n_cells: usize) -> Attempt<Matrix> {
        let (place, genes) = match name {
            "raw" if self.0.has("raw.X")? => ("raw.X", "raw.var"),
            "raw" => ("raw/X", "raw/var"),
            _ => (name, "var"),
        };
        let genes = read_frame(&*self.0, genes, Axis::Genes)?.annotations;
        let shape = [n_cells, genes.len()];
        let blocks: Arc<dyn Blocks> = match self.0.node(place)? {
            Node::Dataset(array) => {
                check_shape(place, array.shape(), shape)?;
                Arc::new(Dense::new(array, Axis::Cells)?)
            }
            Node::Group(group) => Arc::new(open_sparse(&*group, shape)?),
        };
        Ok(Matrix::new(genes, blocks))
    }

    fn cell_embedding(&self, name: &str) -> Attempt<Box<dyn Dataset>> {
        let known = self.0.members_of("obsm")?;
        if !known.iter().any(|known| known == name) {
            return Err(sc_core::Error::unknown("embedding", name, known).into());
        }
        self.0.dataset(&format!("obsm/{name}"))
    }
}

fn open_sparse(group: &dyn Group, shape: [usize; 2]) -> Attempt<Sparse> {
    let encoding = group.text(ENCODING).or(group.text("h5sparse_format"));
    let layout = match encoding.as_deref() {
        Some("csr_matrix" | "csr") => Layout::ByCell,
        Some("csc_matrix" | "csc") => Layout::ByGene,
        _ => {
            return Err(Problem::at(
                group.place(),
                "is not a CSR, CSC or dense matrix",
            ));
        }
    };
    let declared = group.integers("shape").or(group.integers("h5sparse_shape"));
    check_shape(group.place(), &declared.unwrap_or_default(), shape)?;
    Sparse::in_group(group, layout, shape)
}
