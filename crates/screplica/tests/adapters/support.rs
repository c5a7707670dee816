//! Files for the tests to open.

use std::path::{Path, PathBuf};

use ndarray::Array2;
use screplica::{Annotations, Column, Counts, Labels, Silent, io};
use tempfile::TempDir;

/// A file in `reference/`.
pub fn reference(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/reference")
        .join(name)
}

/// One of the files of `reference/make_fixtures.py`.
pub fn fixture(name: &str) -> PathBuf {
    reference(&format!("{name}.h5ad"))
}

/// A table from words: the ids, and each column's name and labels. `-` is no label.
pub fn table(ids: &str, columns: &[(&str, &str)]) -> Annotations {
    let mut table = Annotations::new(ids.split(' ').map(str::to_owned).collect());
    for (name, labels) in columns {
        let labels = labels
            .split(' ')
            .map(|label| (label != "-").then_some(label));
        table
            .insert(name, Column::Labels(Labels::from_optional_names(labels)))
            .unwrap();
    }
    table
}

/// Writes `study.h5ad`, in which every count of a cell is its position plus one.
pub fn write_study(folder: &TempDir, cells: &Annotations, genes: &str) -> PathBuf {
    let (path, genes) = (folder.path().join("study.h5ad"), table(genes, &[]));
    let counts = Array2::from_shape_fn((cells.len(), genes.len()), |(cell, _)| cell + 1);
    let options = io::WriteOptions::default();
    io::write_h5ad(
        &path,
        &Counts::new(counts),
        cells,
        &genes,
        &options,
        &Silent,
    )
    .unwrap();
    path
}

#[track_caller]
pub fn refusal<T>(result: Result<T, impl ToString>) -> String {
    result.err().expect("it is refused").to_string()
}
