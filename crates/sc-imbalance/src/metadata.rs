//! What is known of the cells, and the steps around an integration that all analyses share.

use ndarray::{Array2, ArrayView2};
use sc_cluster::{Graph, Leiden, NeighborOptions, Weights, nearest_neighbors};
use sc_core::{CellSource, Labels, Progress, Seed, Silent, check_option};
use sc_stats::{
    Normalization, PrincipalComponents, PrincipalComponentsOptions, principal_components,
};

use crate::Result;

/// The names and labels that go with a matrix.
#[derive(Clone, Copy, Debug)]
pub struct Metadata<'a> {
    /// Each cell's id.
    pub ids: &'a [String],
    /// Each gene's name.
    pub genes: &'a [String],
    /// Each cell's batch. Cells without one take no part.
    pub batches: &'a Labels,
    /// Each cell's type. An experiment needs them; a diagnosis can do without.
    pub types: Option<&'a Labels>,
    /// Each cell's depth, if it is not its total count.
    pub depths: Option<&'a [f64]>,
}

impl<'a> Metadata<'a> {
    /// Names and batches alone.
    pub fn new(ids: &'a [String], genes: &'a [String], batches: &'a Labels) -> Self {
        Self {
            ids,
            genes,
            batches,
            types: None,
            depths: None,
        }
    }

    pub(crate) fn check(&self, source: &dyn CellSource) -> Result<()> {
        let n_cells = source.n_cells();
        let lengths = [
            ("cell ids", self.ids.len()),
            ("batch labels", self.batches.len()),
            ("type labels", self.types.map_or(n_cells, Labels::len)),
            ("depths", self.depths.map_or(n_cells, <[f64]>::len)),
        ];
        for (what, length) in lengths {
            sc_core::Error::check_length(what, length, n_cells)?;
        }
        Ok(sc_core::Error::check_length(
            "gene names",
            self.genes.len(),
            source.n_genes(),
        )?)
    }
}

/// How counts become components before an integration, and an embedding becomes clusters after it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pipeline {
    /// How counts are scaled before they are logged.
    pub normalization: Normalization,
    /// The number of variable genes (2,500).
    pub n_genes: usize,
    /// The number of principal components (20).
    pub n_components: usize,
    /// The neighbours of a cell in the graph and in votes (15).
    pub n_neighbors: usize,
    /// Leiden's resolution (1).
    pub resolution: f64,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self {
            normalization: Normalization::default(),
            n_genes: 2500,
            n_components: 20,
            n_neighbors: 15,
            resolution: 1.0,
        }
    }
}

impl Pipeline {
    pub(crate) fn embed(
        &self,
        source: &dyn CellSource,
        depths: Option<&[f64]>,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<PrincipalComponents> {
        let options = PrincipalComponentsOptions {
            n_genes: self.n_genes,
            n_components: self.n_components,
            normalization: self.normalization,
            depths,
            tolerance: 1e-3,
            seed,
            ..Default::default()
        };
        Ok(principal_components(source, &options, progress)?)
    }

    pub(crate) fn neighbors(&self) -> NeighborOptions {
        NeighborOptions {
            n_neighbors: self.n_neighbors,
            ..Default::default()
        }
    }

    pub(crate) fn graph(&self, embedding: ArrayView2<'_, f64>, seed: Seed) -> Result<Graph> {
        Ok(Weights::Fuzzy.graph(&nearest_neighbors(
            embedding,
            &self.neighbors(),
            seed,
            &Silent,
        )?))
    }

    pub(crate) fn partition(&self, graph: &Graph, seed: Seed) -> Result<Labels> {
        let leiden = Leiden {
            resolution: self.resolution,
            ..Default::default()
        };
        Ok(leiden.partition(graph, seed)?.labels)
    }

    pub(crate) fn cluster(&self, embedding: ArrayView2<'_, f64>, seed: Seed) -> Result<Labels> {
        self.partition(&self.graph(embedding, seed)?, seed)
    }
}

/// The values at some positions.
pub(crate) fn pick<T: Clone>(values: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&at| values[at].clone()).collect()
}

/// The number of items with each pair of labels.
pub(crate) fn cross_counts(rows: &Labels, columns: &Labels) -> Array2<usize> {
    let mut counts = Array2::zeros((rows.n_levels(), columns.n_levels()));
    for (row, column) in rows.codes().zip(columns.codes()) {
        if let (Some(row), Some(column)) = (row, column) {
            counts[[row, column]] += 1;
        }
    }
    counts
}

/// The mean of the values that are not NaN, or NaN if there are none.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let known = values.into_iter().filter(|x| !x.is_nan());
    let (sum, count) = known.fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    sum / count
}

/// The value, unless it is NaN.
pub(crate) fn known(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

/// Refuses labels with so many levels that they must be something else, such as cell ids.
pub(crate) fn check_levels(batches: &Labels, types: &Labels) -> Result<()> {
    let (n_batches, n_types) = (batches.n_levels(), types.n_levels());
    check_option(
        n_batches <= 5000,
        "number of batches",
        n_batches,
        "at most 5,000",
    )?;
    Ok(check_option(
        n_types <= 1000,
        "number of cell types",
        n_types,
        "at most 1,000",
    )?)
}
