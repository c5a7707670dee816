//! Some cells' values, sorted into bands of genes: the first half of a blocked transposition.
//!
//! A value takes 4 bytes, which hold its gene within the band, its cell within the tile and the
//! count itself. Log values and the rare count that does not fit take 8 more.

use std::ops::Range;

use sc_core::{Block, Lane, Layout};

const GENE_BITS: u32 = 5;
/// The number of genes in a band.
pub(super) const BAND: usize = 1 << GENE_BITS;
const MOST_CELLS: usize = 1 << 16;

pub(super) struct Tile {
    first_cell: u32,
    /// How many bits the gene and the cell take.
    value_shift: u32,
    pub bands: Range<usize>,
    starts: Vec<u32>,
    words: Vec<u32>,
    /// The values, if they are not in the words.
    wide: Vec<f64>,
}

/// The number of bits that the gene and the cell take, in tiles of this block.
fn value_shift(block: &Block) -> u32 {
    GENE_BITS
        + block
            .extent()
            .cells
            .len()
            .min(MOST_CELLS)
            .next_power_of_two()
            .ilog2()
}

/// The bytes that each value of the block takes, given the largest of its counts.
pub(super) fn bytes_per_value(block: &Block, largest_count: Option<f64>) -> usize {
    match largest_count {
        Some(count) if count < f64::from(1 << (u32::BITS - value_shift(block))) => 4,
        _ => 12,
    }
}

/// The parts of a block's lanes that lie among some cells and genes.
fn lanes_within<'a>(
    block: &'a Block,
    cells: &'a Range<usize>,
    genes: &'a Range<usize>,
) -> impl Iterator<Item = Lane<'a>> {
    let extent = block.extent();
    let (first, positions, indices, all_indices) = match block.layout() {
        Layout::ByCell => (extent.cells.start, cells, genes, &extent.genes),
        Layout::ByGene => (extent.genes.start, genes, cells, &extent.cells),
    };
    positions
        .clone()
        .map(move |position| match block.lane(position - first) {
            lane if indices == all_indices => lane,
            lane => lane.within(indices),
        })
}

/// Calls `visit(cell, gene, value)` for each value among some cells and genes.
#[inline(always)]
fn for_each(
    block: &Block,
    cells: &Range<usize>,
    genes: &Range<usize>,
    mut visit: impl FnMut(usize, usize, f64),
) {
    for lane in lanes_within(block, cells, genes) {
        match block.layout() {
            Layout::ByCell => lane
                .entries()
                .for_each(|(gene, x)| visit(lane.position, gene, x)),
            Layout::ByGene => lane
                .entries()
                .for_each(|(cell, x)| visit(cell, lane.position, x)),
        }
    }
}

impl Tile {
    /// The tiles of the part of a block that lies in `bands`, in the order of their cells.
    ///
    /// `gene_sizes` holds the number of values of each of the block's genes.
    pub fn cut(
        block: &Block,
        bands: &Range<usize>,
        gene_sizes: &[u32],
        is_wide: bool,
    ) -> Vec<Self> {
        let extent = block.extent();
        let genes =
            extent.genes.start.max(bands.start * BAND)..extent.genes.end.min(bands.end * BAND);
        let bands = genes.start / BAND..genes.end.div_ceil(BAND);
        let cut = |first: usize| {
            let cells = first..extent.cells.end.min(first + MOST_CELLS);
            let mut sizes = vec![0; bands.len()];
            if cells == extent.cells {
                genes.clone().for_each(|gene| {
                    sizes[gene / BAND - bands.start] += gene_sizes[gene - extent.genes.start]
                });
            } else {
                for_each(block, &cells, &genes, |_, gene, _| {
                    sizes[gene / BAND - bands.start] += 1
                });
            }
            let mut tile =
                Self::with_room(first, value_shift(block), bands.clone(), &sizes, is_wide);
            tile.fill(block, &cells, &genes);
            tile
        };
        extent.cells.clone().step_by(MOST_CELLS).map(cut).collect()
    }

    fn with_room(
        first_cell: usize,
        value_shift: u32,
        bands: Range<usize>,
        sizes: &[u32],
        is_wide: bool,
    ) -> Self {
        let mut starts = vec![0];
        sizes
            .iter()
            .for_each(|size| starts.push(starts[starts.len() - 1] + size));
        let n_values = starts[sizes.len()] as usize;
        Self {
            first_cell: first_cell as u32,
            value_shift,
            bands,
            starts,
            words: vec![0; n_values],
            wide: vec![0.0; if is_wide { n_values } else { 0 }],
        }
    }

    fn fill(&mut self, block: &Block, cells: &Range<usize>, genes: &Range<usize>) {
        let (first_band, first_cell, shift) = (self.bands.start, cells.start, self.value_shift);
        let (words, wide) = (&mut self.words[..], &mut self.wide[..]);
        let mut ends = self.starts.clone();
        for_each(block, cells, genes, |cell, gene, value| {
            let end = &mut ends[gene / BAND - first_band];
            let at = *end as usize;
            *end += 1;
            words[at] = (value as u32) << shift | ((cell - first_cell) * BAND + gene % BAND) as u32;
            if let Some(slot) = wide.get_mut(at) {
                *slot = value;
            }
        });
    }

    /// Writes a band's values where `ends` says that each of its genes continues.
    #[inline]
    pub fn unpack(
        &self,
        band: usize,
        ends: &mut [usize; BAND],
        cells: &mut [u32],
        values: &mut [f64],
    ) {
        let band = band - self.bands.start;
        let stored = self.starts[band] as usize..self.starts[band + 1] as usize;
        let (first_cell, shift) = (self.first_cell, self.value_shift);
        let mut place = |word: u32, value: f64| {
            let end = &mut ends[word as usize % BAND];
            cells[*end] = first_cell + ((word & ((1 << shift) - 1)) >> GENE_BITS);
            values[*end] = value;
            *end += 1;
        };
        let words = self.words[stored.clone()].iter();
        match self.wide.get(stored) {
            Some(wide) => words
                .zip(wide)
                .for_each(|(&word, &value)| place(word, value)),
            None => words.for_each(|&word| place(word, f64::from(word >> shift))),
        }
    }
}
