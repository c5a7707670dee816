//! The largest input that is read. Anything beyond is refused before memory is set aside for it.

/// Cells in a file.
pub const CELLS: usize = 200_000_000;

/// Genes, or other features, in a matrix.
pub const GENES: usize = 20_000_000;

/// Bytes that must be decompressed in one piece: a chunk, or a dense matrix's row of chunks.
pub const CHUNK_BYTES: u64 = 1 << 30;

/// A compressed array's size over its file's size. Gzip cannot pass 1,032.
pub const EXPANSION: u64 = 1_100;

/// Bytes in a label table.
pub const TABLE_BYTES: u64 = 1 << 30;
