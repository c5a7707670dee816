//! CSR and CSC matrices. Only the offsets are held in memory: 8 bytes a lane.

use std::ops::Range;

use sc_core::Layout;

use super::shared_chunks::SharedChunks;
use super::{Blocks, Storage, VALUES_PER_BLOCK};
use crate::array::Array;
use crate::error::{Attempt, Problem};

/// Blocks grow with chunks, so that each thread has one of its own to decompress, but not past this.
const MOST_VALUES_PER_BLOCK: usize = 1 << 21;

/// Repeated indices let a lane hold more values than it has places, but not more than this.
const MOST_REPEATS: usize = 1 << 20;

pub(crate) struct Sparse {
    layout: Layout,
    offsets: Vec<usize>,
    /// The first lane of each block, and the number of lanes.
    cuts: Vec<usize>,
    indices: SharedChunks,
    values: SharedChunks,
}

impl Sparse {
    /// Checks the three arrays of a cells × genes matrix against each other and `shape`.
    pub fn new(
        layout: Layout,
        shape: [usize; 2],
        offsets: &dyn Array,
        indices: Box<dyn Array>,
        values: Box<dyn Array>,
    ) -> Attempt<Self> {
        let (n_lanes, lane_length) = match layout {
            Layout::ByCell => (shape[0], shape[1]),
            Layout::ByGene => (shape[1], shape[0]),
        };
        let n_stored = values.shape().first().copied().unwrap_or(0);
        values.check_length(n_stored)?;
        indices.check_length(n_stored)?;
        offsets.check_length(n_lanes + 1)?;
        let offsets = read_offsets(offsets, n_stored, lane_length + MOST_REPEATS)?;

        let (indices, values) = (SharedChunks::new(indices), SharedChunks::new(values));
        let chunk_length = indices.chunk_length().max(values.chunk_length());
        // Readers spend time on each place of a lane once a block, so a block holds more than that.
        let block_length = (chunk_length.unwrap_or(0).max(2 * lane_length))
            .clamp(VALUES_PER_BLOCK, MOST_VALUES_PER_BLOCK);
        Ok(Self {
            layout,
            cuts: cut(&offsets, block_length),
            offsets,
            indices,
            values,
        })
    }
}

fn read_offsets(array: &dyn Array, n_stored: usize, longest_lane: usize) -> Attempt<Vec<usize>> {
    let offsets = array.integers(array.shape()[0])?;
    let damaged = |how: String| Err(Problem::at(array.place(), format!("is damaged: {how}")));
    for (position, pair) in offsets.windows(2).enumerate() {
        let (before, offset, position) = (pair[0], pair[1], position + 1);
        if offset < before {
            return damaged(format!("offset {position} falls from {before} to {offset}"));
        }
        if offset.abs_diff(before) > longest_lane as u64 {
            return damaged(format!(
                "offset {position} leaps from {before} to {offset}, more than the shape allows"
            ));
        }
    }
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    if first != 0 || usize::try_from(last) != Ok(n_stored) {
        return damaged(format!(
            "its offsets run from {first} to {last}, but {n_stored} values are stored"
        ));
    }
    Ok(offsets.into_iter().map(|offset| offset as usize).collect())
}

/// Ends each block with the lane that brings it to `block_length` values.
fn cut(offsets: &[usize], block_length: usize) -> Vec<usize> {
    let n_lanes = offsets.len() - 1;
    let (mut cuts, mut start) = (vec![0], 0);
    while start < n_lanes {
        let full = offsets[start] + block_length;
        start = offsets
            .partition_point(|&offset| offset < full)
            .min(n_lanes);
        cuts.push(start);
    }
    cuts
}

impl Blocks for Sparse {
    fn storage(&self) -> Storage {
        match self.layout {
            Layout::ByCell => Storage::Csr,
            Layout::ByGene => Storage::Csc,
        }
    }

    fn layout(&self) -> Layout {
        self.layout
    }

    fn n_blocks(&self) -> usize {
        self.cuts.len() - 1
    }

    fn lanes(&self, block: usize) -> Range<usize> {
        self.cuts[block]..self.cuts[block + 1]
    }

    fn append(
        &self,
        block: usize,
        offsets: &mut Vec<usize>,
        indices: &mut Vec<u32>,
        values: &mut Vec<f64>,
    ) -> Attempt<()> {
        let lanes = self.lanes(block);
        let stored = self.offsets[lanes.start]..self.offsets[lanes.end];
        let ends = &self.offsets[lanes.start + 1..=lanes.end];
        offsets.extend(ends.iter().map(|end| end - stored.start));
        self.indices.read(stored.clone(), |numbers, part| {
            numbers.append_indices(part, indices);
        })?;
        self.values
            .read(stored, |numbers, part| numbers.append_values(part, values))
    }
}
