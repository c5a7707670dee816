//! A file's cells after the label table is joined and the filters are applied.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use sc_core::{Annotations, Column};
use sc_io::DataFile;

use super::{DatasetOptions, Join, Result, filter, join};

#[derive(Clone)]
pub(crate) struct Cells {
    /// Those of the cells that are kept.
    pub annotations: Arc<Annotations>,
    /// For each cell of the file, whether it passes the filters.
    pub kept: Vec<bool>,
    pub join: Option<Join>,
}

impl Cells {
    pub fn read(file: &DataFile, options: &DatasetOptions) -> Result<Self> {
        Self::of(Arc::clone(file.cells()), options)
    }

    pub fn of(mut annotations: Arc<Annotations>, options: &DatasetOptions) -> Result<Self> {
        let join = options.obs.as_ref();
        let join = join
            .map(|path| join::join(Arc::make_mut(&mut annotations), path))
            .transpose()?;
        let kept = filter::passing(&annotations, &options.filters)?;
        if kept.contains(&false) {
            annotations = Arc::new(select(&annotations, &kept)?);
        }
        Ok(Self {
            annotations,
            kept,
            join,
        })
    }
}

/// The rows of one of a file's embeddings for the cells that are kept.
pub(super) fn embedding(file: &DataFile, name: &str, kept: &[bool]) -> Result<Array2<f64>> {
    Ok(file.cell_embedding(name)?.select(Axis(0), &positions(kept)))
}

fn positions(kept: &[bool]) -> Vec<usize> {
    (0..kept.len()).filter(|&cell| kept[cell]).collect()
}

/// Labels that only the cells left out had go too, or results would list them as empty groups.
fn select(cells: &Annotations, kept: &[bool]) -> Result<Annotations> {
    let rows = positions(kept);
    let mut selected = cells.select(&rows);
    for (name, column) in cells.columns() {
        if let Column::Labels(labels) = column {
            selected.insert(name, Column::Labels(labels.select(&rows).without_unused()))?;
        }
    }
    Ok(selected)
}
