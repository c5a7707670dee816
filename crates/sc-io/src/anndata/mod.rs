//! AnnData in HDF5 or Zarr, as anndata has written it since version 0.5.

mod read_frame;
mod write;
mod write_frame;

use std::path::Path;
use std::sync::Arc;

use sc_core::Layout;

use crate::AbsentChunks;
use crate::error::{Attempt, Problem};
use crate::format::{Format, Matrix, Opened};
use crate::frame::Axis;
use crate::matrix::{Blocks, Dense, Sparse, check_shape};
use crate::tree::{Dataset, Group, Node};
use read_frame::{OLD_LEVELS, read_frame};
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

    /// An element that cannot be opened is passed over: whoever reads it gets the error.
    fn absent_chunks(&self, path: &Path) -> Vec<AbsentChunks> {
        let (root, mut absent) = (&*self.0, Vec::new());
        if !root.omits_chunks() {
            return absent;
        }
        let mut elements = self.matrix_names().unwrap_or_default();
        let index = root.group("obs").ok().and_then(|obs| obs.text("_index"));
        let index = format!("obs/{}", index.as_deref().unwrap_or("_index"));
        for group in ["obs", "obsm"] {
            let names = root.members_of(group).unwrap_or_default();
            let names = names.iter().filter(|&name| name != OLD_LEVELS);
            elements.extend(names.map(|name| format!("{group}/{name}")));
        }
        for element in elements.iter().filter(|&element| *element != index) {
            let mut places = vec![if element == "raw" { "raw/X" } else { element }.to_owned()];
            while let Some(place) = places.pop() {
                match root.node(&place) {
                    Ok(Node::Dataset(array)) => {
                        absent.extend(array.count_absent().map(|(n_absent, n_chunks)| {
                            AbsentChunks {
                                path: path.to_owned(),
                                element: element.clone(),
                                array: place,
                                n_absent,
                                n_chunks,
                            }
                        }));
                    }
                    // No category is missing, so the mask of their names is always left out.
                    Ok(Node::Group(group)) => {
                        let members = group.members().unwrap_or_default().into_iter();
                        let members = members.map(|name| group.place_of(&name));
                        places.extend(members.filter(|place| !place.ends_with("/categories/mask")));
                    }
                    Err(_) => {}
                }
            }
        }
        absent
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
