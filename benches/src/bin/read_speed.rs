//! Opens a file and sums its counts, or copies it. `benches/read_speed.py` times it.
//!
//! Usage: `read_speed FILE [COPY [gzip]]`

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use screplica::io::{WriteOptions, write_h5ad};
use screplica::{CellSource, Dataset, DatasetOptions, Silent};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments
        .next()
        .ok_or("usage: read_speed FILE [COPY [gzip]]")?;
    let dataset = Dataset::open(path, &DatasetOptions::default())?;
    if let Some(copy) = arguments.next() {
        let options = WriteOptions {
            gzip: arguments.next().is_some(),
            ..WriteOptions::default()
        };
        let (cells, genes) = (dataset.cells(), dataset.gene_annotations());
        return Ok(write_h5ad(copy, &dataset, cells, genes, &options, &Silent)?);
    }
    let total = AtomicU64::new(0);
    dataset.scan("", &Silent, &|_, block| {
        // Sums of whole numbers are exact in any order, so four run side by side.
        let (groups, rest) = block.values().as_chunks::<4>();
        let add = |sums: [f64; 4], group: &[f64; 4]| std::array::from_fn(|at| sums[at] + group[at]);
        let sums = groups.iter().fold([0.0; 4], add);
        total.fetch_add(sums.iter().chain(rest).sum::<f64>() as u64, Relaxed);
    })?;
    println!("{}", total.into_inner());
    Ok(())
}
