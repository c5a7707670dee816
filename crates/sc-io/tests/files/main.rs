//! Files written by anndata (see `reference/make_fixtures.py`), by people, and by this crate.

mod damage;
mod public_files;
mod reading;
mod tables;
mod writing;

use std::path::{Path, PathBuf};

use ndarray::Array2;
use sc_core::{Block, CellSource};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/reference")
        .join(name)
}

/// The fixtures hold the first 6 × 4 of these. Cell 2 is empty.
fn counts(n_cells: usize, n_genes: usize) -> Array2<f64> {
    Array2::from_shape_fn((n_cells, n_genes), |(cell, gene)| {
        ((cell * 7 + gene * 3) % 5 * usize::from(cell != 2)) as f64
    })
}

fn to_dense(source: &dyn CellSource) -> sc_core::Result<Array2<f64>> {
    let mut dense = Array2::zeros((source.n_cells(), source.n_genes()));
    let mut block = Block::default();
    for index in 0..source.n_blocks() {
        source.read(index, &mut block)?;
        block.for_each(|cell, gene, x| dense[[cell, gene]] = x);
    }
    Ok(dense)
}

#[track_caller]
fn assert_refused<T>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(
        message.contains(expected),
        "`{expected}` is not in: {message}"
    );
}
