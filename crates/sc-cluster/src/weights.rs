//! From lists of neighbours to a weighted graph.

use ndarray::ArrayView1;
use rayon::prelude::*;

use crate::{Graph, Neighbors};

/// How strongly two neighbouring cells are joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weights {
    /// UMAP's fuzzy union (McInnes, Healy and Melville 2018), which scanpy clusters on.
    ///
    /// A cell's weight for a neighbour at distance d is exp(−(d − ρ)/σ), with ρ its least positive
    /// distance and σ such that its k weights sum to log2(k + 1). Two cells' weights a and b for
    /// each other become a + b − ab.
    #[default]
    Fuzzy,
    /// The Jaccard index of the two cells' neighbourhoods, each with the cell itself.
    ///
    /// Seurat joins any two cells by this index; here only neighbours are joined.
    Shared,
}

impl Weights {
    /// The graph of the cells whose neighbours among each other these are.
    ///
    /// ```
    /// use sc_core::{Seed, Silent};
    ///
    /// let cells = ndarray::array![[0.0], [1.0], [5.0]];
    /// let neighbors = sc_cluster::nearest_neighbors(cells.view(), &Default::default(), Seed(0), &Silent)?;
    /// assert_eq!(sc_cluster::Weights::Fuzzy.graph(&neighbors).n_edges(), 3);
    /// # Ok::<(), sc_cluster::Error>(())
    /// ```
    ///
    /// # Panics
    /// If a neighbour is not one of the cells.
    pub fn graph(self, neighbors: &Neighbors) -> Graph {
        let n_cells = neighbors.indices.nrows();
        let edges_of = |cell: usize| {
            let weights = match self {
                Self::Fuzzy => memberships(neighbors.distances.row(cell)),
                Self::Shared => overlaps(neighbors, cell),
            };
            let others = neighbors.indices.row(cell).into_iter().zip(weights);
            others.map(move |(&other, weight)| (cell as u32, other, weight as f32))
        };
        let edges: Vec<_> = (0..n_cells)
            .into_par_iter()
            .flat_map_iter(edges_of)
            .collect();
        match self {
            Self::Fuzzy => Graph::symmetric(n_cells, &edges, |a, b| a + b - a * b),
            Self::Shared => Graph::symmetric(n_cells, &edges, f32::max),
        }
    }
}

fn memberships(distances: ArrayView1<'_, f64>) -> Vec<f64> {
    let target = (distances.len() as f64 + 1.0).log2();
    let nearest = distances.iter().find(|&&x| x > 0.0).map_or(0.0, |&x| x);
    let gaps = distances.mapv(|x| (x - nearest).max(0.0));
    let mut weights = vec![1.0; gaps.len()];
    // The sum is convex and falling in the rate 1/σ, so Newton's steps from 0 rise to the root.
    let (mut rate, highest_rate) = (0.0, 1e3 * gaps.len() as f64 / distances.sum());
    loop {
        let excess = weights.iter().sum::<f64>() - target;
        let slope: f64 = gaps
            .iter()
            .zip(&weights)
            .map(|(gap, weight)| gap * weight)
            .sum();
        if excess < 1e-5 || slope == 0.0 || rate >= highest_rate {
            return weights;
        }
        rate = highest_rate.min(rate + excess / slope);
        weights
            .iter_mut()
            .zip(&gaps)
            .for_each(|(weight, gap)| *weight = (-gap * rate).exp());
    }
}

fn overlaps(neighbors: &Neighbors, cell: usize) -> Vec<f64> {
    let around = |cell: u32| {
        neighbors
            .indices
            .row(cell as usize)
            .into_iter()
            .copied()
            .chain([cell])
    };
    let mut own: Vec<u32> = around(cell as u32).collect();
    own.sort_unstable();
    let jaccard = |&other: &u32| {
        let shared = around(other)
            .filter(|x| own.binary_search(x).is_ok())
            .count();
        shared as f64 / (2 * own.len() - shared) as f64
    };
    neighbors.indices.row(cell).iter().map(jaccard).collect()
}
