//! Stand-ins for cell types, from each batch's own clusters.
//!
//! 1. Each batch, the most varied first, loses one offset: the median difference between those of its
//!    clusters and of the earlier batches' that are each other's nearest.
//! 2. Two clusters are linked if their means are within about a radius of each other, and they either
//!    overlap or are each other's nearest between their two batches. Linked clusters are one population.
//! 3. Each cell joins the population of the nearest cluster of any batch, so a type is counted even in a
//!    batch that has too little of it for a cluster.
//!
//! No cell moves but with its whole batch, so the result does not depend on the integration that it is
//! used to judge. The cost is O(clusters² × dimensions²) and one neighbour search.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use sc_cluster::{NeighborOptions, labels_by_size, nearest_neighbors_among};
use sc_core::{Labels, Seed, Silent};

use crate::Result;

/// Linked means lie within this many radii, a radius being the root of a cluster's total variance.
const REACH: f64 = 1.25;

/// Clusters overlap if their means lie within this many deviations along the line between them.
/// The halves of one normal cloud lie 2.7 apart.
const OVERLAP: f64 = 4.0;

struct Cluster {
    mean: Array1<f64>,
    covariance: Array2<f64>,
    radius: f64,
}

impl Cluster {
    fn new(components: ArrayView2<'_, f64>, cells: &[usize]) -> Self {
        let points = components.select(Axis(0), cells);
        let mean = points.mean_axis(Axis(0)).expect("a cluster has cells");
        let centered = points - &mean;
        let covariance = sc_linalg::matmul(centered.t(), centered.view()) / cells.len() as f64;
        Self {
            mean,
            radius: covariance.diag().sum().sqrt(),
            covariance,
        }
    }

    fn squared_distance(&self, other: &Self) -> f64 {
        self.mean
            .iter()
            .zip(&other.mean)
            .map(|(a, b)| (a - b).powi(2))
            .sum()
    }

    fn overlaps(&self, other: &Self) -> bool {
        let line = &self.mean - &other.mean;
        let spread = line.dot(&(self.covariance.dot(&line) + other.covariance.dot(&line))) / 2.0;
        line.dot(&line) <= OVERLAP * spread.sqrt()
    }

    fn nearest(&self, candidates: &[Self]) -> Option<usize> {
        let distances = candidates.iter().map(|other| self.squared_distance(other));
        Some(distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }
}

/// Each cell's population, given clusters that never span batches.
pub(super) fn find(
    components: ArrayView2<'_, f64>,
    batches: &Labels,
    clusters: &Labels,
    seed: Seed,
) -> Result<Labels> {
    let with_radius = |cells: Vec<usize>| (Cluster::new(components, &cells).radius, cells);
    let mut by_batch: Vec<_> = batches.members().into_iter().map(with_radius).collect();
    by_batch.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut aligned, mut all, mut spans) = (components.to_owned(), Vec::new(), Vec::new());
    for (_, cells) in by_batch {
        let points = components.select(Axis(0), &cells);
        let members = clusters
            .select(&cells)
            .members()
            .into_iter()
            .filter(|own| !own.is_empty());
        let mut own: Vec<Cluster> = members
            .map(|own| Cluster::new(points.view(), &own))
            .collect();
        for _ in 0..3 {
            let Some(offset) = offset(&own, &all) else {
                break;
            };
            own.iter_mut().for_each(|cluster| cluster.mean -= &offset);
            cells
                .iter()
                .for_each(|&cell| aligned.row_mut(cell).scaled_add(-1.0, &offset));
        }
        spans.extend(std::iter::repeat_n(
            all.len()..all.len() + own.len(),
            own.len(),
        ));
        all.extend(own);
    }

    let is_nearest =
        |a: usize, b: usize| all[a].nearest(&all[spans[b].clone()]) == Some(b - spans[b].start);
    let is_linked = |a: usize, b: usize| {
        all[a].squared_distance(&all[b]) <= REACH * REACH * all[a].radius * all[b].radius
            && (all[a].overlaps(&all[b]) || (is_nearest(a, b) && is_nearest(b, a)))
    };
    let mut populations: Vec<usize> = (0..all.len()).collect();
    for (a, b) in (0..all.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let (kept, gone) = (populations[a], populations[b]);
        if kept != gone && is_linked(a, b) {
            populations[..=b]
                .iter_mut()
                .filter(|one| **one == gone)
                .for_each(|one| *one = kept);
        }
    }

    let means = Array2::from_shape_fn((all.len(), components.ncols()), |(cluster, axis)| {
        all[cluster].mean[axis]
    });
    let options = NeighborOptions {
        n_neighbors: 1,
        ..Default::default()
    };
    let nearest =
        nearest_neighbors_among(aligned.view(), means.view(), &options, seed, &Silent)?.indices;
    let found = labels_by_size(nearest.iter().map(|&cluster| populations[cluster as usize]));
    let names = (1..=found.n_levels()).map(|number| format!("population_{number}"));
    Ok(Labels::from_codes(names.collect(), found.codes())?)
}

fn offset(own: &[Cluster], earlier: &[Cluster]) -> Option<Array1<f64>> {
    let difference = |(at, cluster): (usize, &Cluster)| {
        let other = &earlier[cluster.nearest(earlier)?];
        (other.nearest(own) == Some(at)).then(|| &cluster.mean - &other.mean)
    };
    let differences: Vec<Array1<f64>> = own.iter().enumerate().filter_map(difference).collect();
    let median =
        |axis| sc_stats::median(&mut differences.iter().map(|one| one[axis]).collect::<Vec<_>>());
    Some(Array1::from_shape_fn(differences.first()?.len(), median))
}
