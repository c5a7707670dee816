//! AnnData's HDF5 format, as anndata has written it since version 0.7.

mod read_frame;
mod write;
mod write_frame;

use std::path::Path;

use sc_core::Layout;

use crate::array::Array;
use crate::data_file::{Axis, Format, Frame};
use crate::error::{Attempt, Problem};
use crate::hdf5::{Group, Node};
use crate::matrix::{Blocks, Dense, Sparse};
use read_frame::read_frame;
pub use write::{WriteOptions, write_h5ad};

/// The attribute that says what an element is.
const ENCODING: &str = "encoding-type";

pub(crate) struct H5ad(Group);

impl H5ad {
    pub fn open(path: &Path) -> Attempt<Self> {
        let root = Group::open(path)?;
        if !root.has("obs")? {
            return Err(Problem(
                "it is an HDF5 file but not an .h5ad, as it has no `obs`; \
                 load it with scanpy and save it with `write_h5ad`"
                    .into(),
            ));
        }
        if let Node::Dataset(_) = root.node("obs")? {
            return Err(Problem(
                "it has the layout of anndata 0.6 or older; \
                 load it with a newer anndata and save it with `write_h5ad`"
                    .into(),
            ));
        }
        Ok(Self(root))
    }

    /// The members of a group that may be absent, or be the placeholder that anndata writes for `None`.
    fn members(&self, group: &str) -> Attempt<Vec<String>> {
        if !self.0.has(group)? {
            return Ok(Vec::new());
        }
        match self.0.node(group)? {
            Node::Group(group) => group.members(),
            Node::Dataset(_) => Ok(Vec::new()),
        }
    }
}

impl Format for H5ad {
    fn cells(&self) -> Attempt<Frame> {
        read_frame(&self.0.group("obs")?, Axis::Cells)
    }

    fn matrix_names(&self) -> Attempt<Vec<String>> {
        let mut layers = self.members("layers")?;
        layers.sort_unstable();
        let main = self.0.has("X")?.then(|| "X".to_owned());
        let layers = layers.iter().map(|layer| format!("layers/{layer}"));
        let has_raw = self.members("raw")?.iter().any(|member| member == "X");
        let raw = has_raw.then(|| "raw".to_owned());
        Ok(main.into_iter().chain(layers).chain(raw).collect())
    }

    fn genes(&self, matrix: &str) -> Attempt<Frame> {
        let place = if matrix == "raw" { "raw/var" } else { "var" };
        read_frame(&self.0.group(place)?, Axis::Genes)
    }

    fn blocks(&self, matrix: &str, shape: [usize; 2]) -> Attempt<Box<dyn Blocks>> {
        let place = if matrix == "raw" { "raw/X" } else { matrix };
        match self.0.node(place)? {
            Node::Dataset(array) => {
                check_shape(place, array.shape(), shape)?;
                Ok(Box::new(Dense::new(Box::new(array))?))
            }
            Node::Group(group) => Ok(Box::new(open_sparse(&group, shape)?)),
        }
    }
}

fn open_sparse(group: &Group, shape: [usize; 2]) -> Attempt<Sparse> {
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
    let (indices, values) = (group.dataset("indices")?, group.dataset("data")?);
    let offsets = group.dataset("indptr")?;
    Sparse::new(layout, shape, &offsets, Box::new(indices), Box::new(values))
}

fn check_shape<T>(place: &str, declared: &[T], shape: [usize; 2]) -> Attempt<()>
where
    T: Copy + std::fmt::Debug + TryInto<usize>,
{
    let lengths = declared.iter().map(|&axis| axis.try_into().ok());
    if lengths.eq(shape.map(Some)) {
        return Ok(());
    }
    let [n_cells, n_genes] = shape;
    let how = format!(
        "declares the shape {declared:?}, but the file names {n_cells} cells and {n_genes} genes"
    );
    Err(Problem::at(place, how))
}
