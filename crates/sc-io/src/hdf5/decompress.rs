//! The library's decompressors, which are pure Rust and serve Zarr as well.

use rust_hdf5::FilterPipeline;
use rust_hdf5::format::messages::filter::{
    FILTER_BLOSC, FILTER_DEFLATE, FILTER_ZSTD, Filter, reverse_filters_masked_bounded,
};

use crate::error::Attempt;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Compression {
    Blosc,
    Zlib,
    Zstd,
}

/// Fails rather than give more than `most_bytes`.
pub(crate) fn decompress(how: Compression, bytes: &[u8], most_bytes: usize) -> Attempt<Vec<u8>> {
    let id = match how {
        Compression::Blosc => FILTER_BLOSC,
        Compression::Zlib => FILTER_DEFLATE,
        Compression::Zstd => FILTER_ZSTD,
    };
    let filters = vec![Filter {
        id,
        name: Default::default(),
        flags: 0,
        cd_values: Vec::new(),
    }];
    let pipeline = FilterPipeline { filters };
    Ok(reverse_filters_masked_bounded(
        &pipeline, bytes, 0, most_bytes,
    )?)
}
