//! The largest input that is read. Anything beyond is refused before memory is set aside for it.

use crate::error::{Attempt, Problem};

/// Cells in all inputs together.
pub const CELLS: usize = 200_000_000;

/// Genes, or other features, in a matrix.
pub const GENES: usize = 20_000_000;

/// Values stored in a sparse matrix.
pub const STORED_VALUES: u64 = 1_000_000_000_000;

/// Bytes in an id or label.
pub const LABEL_BYTES: usize = 65_536;

/// Bytes that must be decompressed in one piece: a chunk, or a dense matrix's row of chunks.
pub const CHUNK_BYTES: u64 = 1 << 30;

/// A compressed array's size over its file's size. Gzip cannot pass 1,032.
pub const EXPANSION: u64 = 1_100;

/// Ids for each byte of the file that holds them, once there are over a million.
pub const ROWS_PER_BYTE: u64 = 4;

/// Bytes in a label table or workbook, once decompressed.
pub const TABLE_BYTES: u64 = 1 << 30;

/// Bytes in one line of a matrix that is stored as text.
pub const LINE_BYTES: u64 = 64 << 20;

pub(crate) fn check_stored(place: &str, n_stored: usize) -> Attempt<()> {
    if n_stored as u64 <= STORED_VALUES {
        return Ok(());
    }
    let excess = format!("declares {n_stored} values; the limit is {STORED_VALUES}");
    Err(Problem::at(place, excess))
}
