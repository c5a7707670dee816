//! Sums the counts of files of any format, on all threads. `benches/read_speed.py` times it.
//!
//! Usage: `sum_counts FILE...`

use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sc_core::{CellSource, Scale, Silent};
use sc_io::{DataFile, ReadOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let matrix = DataFile::open_all(&paths, &ReadOptions::default())?.matrix("X", Scale::Counts)?;
    let total = AtomicU64::new(0);
    matrix.scan("", &Silent, &|_, block| {
        let counts = block.values().iter().map(|&count| u64::from(count as u32));
        total.fetch_add(counts.sum(), Relaxed);
    })?;
    println!("{}", total.into_inner());
    Ok(())
}
