//! A matrix held compactly, and handed out as slices of genes in bounded memory.
//!
//! The first pass over the source counts each gene's values and each cell's total, and keeps the
//! values too for as long as they fit. If they do not, later passes each keep a range of genes.

mod tile;

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use sc_core::{Block, CellSource, Extent, Layout, Progress, Scale};

use crate::Result;
use tile::{BAND, Tile};

/// A slice of about this many values stays in the processor's cache.
const VALUES_PER_SLICE: usize = 150_000;

pub(super) struct Store<'a> {
    source: &'a dyn CellSource,
    memory: usize,
    census: Census,
    /// All values, if they fit.
    tiles: Option<Vec<Tile>>,
}

/// What a pass over some blocks has counted.
struct Census {
    gene_sizes: Vec<u32>,
    cell_totals: Vec<f64>,
    band_bytes: Vec<usize>,
    n_bytes: usize,
}

/// What one block adds to the census.
struct Survey {
    gene_sizes: Vec<u32>,
    cell_totals: Vec<f64>,
    bytes_per_value: usize,
}

impl Survey {
    fn of(block: &Block, scale: Scale) -> Self {
        let Extent { cells, genes } = block.extent().clone();
        let (mut gene_sizes, mut cell_totals) = (vec![0; genes.len()], vec![0.0; cells.len()]);
        let mut largest = 0.0;
        for lane in block.lanes() {
            // Counts are never negative, so no count exceeds their sum.
            let total = sum(lane.values);
            largest = total.max(largest);
            if block.layout() == Layout::ByCell {
                cell_totals[lane.position - cells.start] = total;
                lane.indices
                    .iter()
                    .for_each(|&gene| gene_sizes[gene as usize - genes.start] += 1);
            } else {
                gene_sizes[lane.position - genes.start] = lane.values.len() as u32;
                lane.entries()
                    .for_each(|(cell, x)| cell_totals[cell - cells.start] += x);
            }
        }
        let bytes =
            |largest| tile::bytes_per_value(block, (scale == Scale::Counts).then_some(largest));
        if bytes(largest) > bytes(0.0) {
            largest = block.values().iter().copied().fold(0.0, f64::max);
        }
        Self {
            gene_sizes,
            cell_totals,
            bytes_per_value: bytes(largest),
        }
    }

    fn tiles(&self, block: &Block, bands: &Range<usize>) -> Vec<Tile> {
        Tile::cut(
            block,
            bands,
            &self.gene_sizes,
            self.bytes_per_value > size_of::<u32>(),
        )
    }
}

/// The sum of counts, which is exact in any order, in vector instructions.
fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let add = |sums: [f64; 8], chunk: &[f64; 8]| std::array::from_fn(|i| sums[i] + chunk[i]);
    chunks.iter().fold([0.0; 8], add).iter().chain(rest).sum()
}

impl Census {
    fn add(&mut self, block: &Block, survey: &Survey) {
        let Extent { cells, genes } = block.extent().clone();
        for (gene, &size) in genes.zip(&survey.gene_sizes) {
            self.gene_sizes[gene] += size;
            self.band_bytes[gene / BAND] += size as usize * survey.bytes_per_value;
        }
        for (total, part) in self.cell_totals[cells].iter_mut().zip(&survey.cell_totals) {
            *total += part;
        }
        self.n_bytes += block.values().len() * survey.bytes_per_value;
    }
}

/// Tiles as threads deliver them, each with the number of its block.
type Delivered = Mutex<Vec<(usize, Vec<Tile>)>>;

fn in_order(delivered: Delivered) -> Vec<Tile> {
    let mut delivered = delivered.into_inner().expect("no holder panics");
    delivered.sort_unstable_by_key(|&(index, _)| index);
    delivered.into_iter().flat_map(|(_, tiles)| tiles).collect()
}

impl<'a> Store<'a> {
    /// Makes the first pass.
    pub fn read(
        source: &'a dyn CellSource,
        memory: usize,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let bands = 0..source.n_genes().div_ceil(BAND);
        let census = Mutex::new(Census {
            gene_sizes: vec![0; source.n_genes()],
            cell_totals: vec![0.0; source.n_cells()],
            band_bytes: vec![0; bands.len()],
            n_bytes: 0,
        });
        let delivered = Delivered::default();
        source.scan("Reading cells", progress, &|index, block| {
            let survey = Survey::of(block, source.scale());
            let mut census = census.lock().expect("no holder panics");
            census.add(block, &survey);
            let fits = census.n_bytes <= memory;
            drop(census);
            if fits {
                let tiles = survey.tiles(block, &bands);
                delivered
                    .lock()
                    .expect("no holder panics")
                    .push((index, tiles));
            }
        })?;
        let census = census.into_inner().expect("no holder panics");
        let tiles = (census.n_bytes <= memory).then(|| in_order(delivered));
        Ok(Self {
            source,
            memory,
            census,
            tiles,
        })
    }

    /// Each cell's sum over all genes, if the values are counts.
    pub fn cell_totals(&self) -> &[f64] {
        &self.census.cell_totals
    }

    pub fn n_genes(&self) -> usize {
        self.source.n_genes()
    }

    /// The bytes that one block of all genes would take.
    pub fn unpacked_bytes(&self) -> usize {
        self.n_values(0..self.census.band_bytes.len()) * (size_of::<u32>() + size_of::<f64>())
    }

    /// All genes in one block, if that fits the memory allowed.
    pub fn all_genes(&self) -> Result<Option<Block>> {
        let Some(tiles) = self
            .tiles
            .as_ref()
            .filter(|_| self.unpacked_bytes() <= self.memory)
        else {
            return Ok(None);
        };
        let mut block = Block::default();
        self.unpack(tiles, 0..self.census.band_bytes.len(), &mut block)?;
        Ok(Some(block))
    }

    /// Maps slices of genes in parallel, giving the results in the order of the genes. A slice has
    /// about `most_genes` at most.
    pub fn map_slices<T: Send>(
        &self,
        stage: &str,
        most_genes: usize,
        progress: &dyn Progress,
        map: &(dyn Fn(&mut Block) -> Result<T> + Sync),
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        let all = 0..self.census.band_bytes.len();
        for pass in runs(all, self.memory, usize::MAX, |band| {
            self.census.band_bytes[band]
        }) {
            let read_again;
            let tiles = match &self.tiles {
                Some(tiles) => tiles,
                None => {
                    read_again = self.read_bands(&pass, progress)?;
                    &read_again
                }
            };
            progress.begin(stage, pass.len());
            let slices = runs(pass, VALUES_PER_SLICE, most_genes / BAND, |band| {
                self.n_values(band..band + 1)
            });
            let mapped: Vec<Result<T>> = (slices.into_par_iter().with_max_len(4))
                .map_init(Block::default, |block, bands| {
                    self.unpack(tiles, bands.clone(), block)?;
                    map(block).inspect(|_| progress.advance(bands.len()))
                })
                .collect();
            for result in mapped {
                results.push(result?);
            }
        }
        Ok(results)
    }

    fn genes(&self, bands: Range<usize>) -> Range<usize> {
        bands.start * BAND..self.n_genes().min(bands.end * BAND)
    }

    fn n_values(&self, bands: Range<usize>) -> usize {
        self.census.gene_sizes[self.genes(bands)]
            .iter()
            .map(|&size| size as usize)
            .sum()
    }

    fn read_bands(&self, bands: &Range<usize>, progress: &dyn Progress) -> Result<Vec<Tile>> {
        let (genes, delivered) = (self.genes(bands.clone()), Delivered::default());
        let stage = format!("Reading genes {} to {}", genes.start + 1, genes.end);
        self.source.scan(&stage, progress, &|index, block| {
            let held = &block.extent().genes;
            if held.start < genes.end && genes.start < held.end {
                let tiles = Survey::of(block, self.source.scale()).tiles(block, bands);
                delivered
                    .lock()
                    .expect("no holder panics")
                    .push((index, tiles));
            }
        })?;
        Ok(in_order(delivered))
    }

    /// The second half of the transposition, which sorts each band's values by gene.
    fn unpack(&self, tiles: &[Tile], bands: Range<usize>, block: &mut Block) -> Result<()> {
        let genes = self.genes(bands.clone());
        let extent = Extent {
            cells: 0..self.source.n_cells(),
            genes: genes.clone(),
        };
        Ok(
            block.fill(extent, Layout::ByGene, |offsets, cells, values| {
                let mut n_values = 0;
                offsets.extend(self.census.gene_sizes[genes].iter().map(|&size| {
                    n_values += size as usize;
                    n_values
                }));
                cells.resize(n_values, 0);
                values.resize(n_values, 0.0);
                for (band, starts) in bands.zip(offsets.chunks(BAND)) {
                    let mut ends = [0; BAND];
                    ends[..starts.len()].copy_from_slice(starts);
                    let first = tiles.partition_point(|tile| tile.bands.end <= band);
                    for tile in tiles[first..]
                        .iter()
                        .take_while(|tile| tile.bands.start <= band)
                    {
                        tile.unpack(band, &mut ends, cells, values);
                    }
                }
                Ok(())
            })?,
        )
    }
}

/// Cuts `bands` into runs that stay within a weight and a length, but hold at least one band.
fn runs(
    bands: Range<usize>,
    most_weight: usize,
    longest: usize,
    weight: impl Fn(usize) -> usize,
) -> Vec<Range<usize>> {
    let (mut runs, mut total) = (Vec::<Range<usize>>::new(), 0);
    for band in bands {
        total += weight(band);
        match runs.last_mut() {
            Some(run) if total <= most_weight && run.len() < longest => run.end += 1,
            _ => {
                total = weight(band);
                runs.push(band..band + 1);
            }
        }
    }
    runs
}
