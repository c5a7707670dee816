//! Approximate neighbours, in single precision.
//!
//! k-means cuts the reference into about 2√n regions. Each query is compared with the cells of its
//! nearest regions until it has seen a fixed number; the queries that visit one region share a matrix
//! product. When the queries are the reference, each then tries its neighbours' neighbours, as in a
//! round of NN-descent (Dong, Charikar and Li 2011).

use std::ops::Range;

use multiversion::multiversion;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;
use sc_core::{Progress, Seed};

use super::Task;
use super::shortlist::{Shortlist, Side, compare};
use crate::KMeans;
use crate::kmeans::assign;

/// The references that a query is compared with, at least.
const CANDIDATES: usize = 4096;
/// Larger regions are cut up, so that a heap of identical cells costs no more than other cells do.
const LARGEST_REGION: usize = 1024;
const QUERIES_PER_BATCH: usize = 1024;

/// Each query's list, one after another.
pub(super) fn search(task: &Task<'_>, seed: Seed, progress: &dyn Progress) -> Vec<u32> {
    progress.begin("nearest neighbours", task.queries().nrows());
    let index = Index::new(task, seed);
    let order = match task.queries {
        Some(queries) => by_region(queries, task, index.centers.view()).concat(),
        None => index.cells.clone(),
    };
    let search = |queries: &[u32]| {
        let lists = index.search(task, queries);
        progress.advance(queries.len());
        lists.into_iter().flat_map(Shortlist::into_cells)
    };
    let mut lists: Vec<u32> = order
        .par_chunks(QUERIES_PER_BATCH)
        .flat_map_iter(search)
        .collect();
    if task.queries.is_none() {
        lists = descend(index.rows.view(), &lists, task.length, progress);
    }

    let mut in_order = vec![0; lists.len()];
    for (&query, list) in order.iter().zip(lists.chunks(task.length)) {
        let target = in_order[query as usize * task.length..].iter_mut();
        target
            .zip(list)
            .for_each(|(to, &at)| *to = index.cells[at as usize]);
    }
    in_order
}

/// The reference, sorted by region so that near cells are near in memory. Lists hold positions in it.
struct Index {
    centers: Array2<f64>,
    cells: Vec<u32>,
    rows: Array2<f32>,
    regions: Vec<Range<usize>>,
    /// Each region's centre, as a reference row.
    region_rows: Array2<f32>,
    /// The largest coordinate, which scales all into the range of `f32`.
    unit: f64,
}

impl Index {
    fn new(task: &Task<'_>, seed: Seed) -> Self {
        let centers = train_centers(task, seed);
        let members = by_region(task.reference, task, centers.view());
        let (mut regions, mut region_centers, mut start) = (Vec::new(), Vec::new(), 0);
        for (center, cells) in members.iter().enumerate() {
            for part in cells.chunks(LARGEST_REGION) {
                regions.push(start..start + part.len());
                region_centers.push(center as u32);
                start += part.len();
            }
        }
        let largest =
            |points: ArrayView2<'_, f64>| points.fold(1e-100, |most, x| x.abs().max(most));
        let unit = largest(task.reference).max(largest(task.queries()));
        let (cells, zero) = (members.concat(), &task.origin * 0.0);
        Self {
            rows: Side::Reference.rows(task.reference, &cells, &task.origin, unit),
            region_rows: Side::Reference.rows(centers.view(), &region_centers, &zero, unit),
            centers,
            cells,
            regions,
            unit,
        }
    }

    fn search(&self, task: &Task<'_>, queries: &[u32]) -> Vec<Shortlist<f32>> {
        let rows = Side::Query.rows::<f32>(task.queries(), queries, &task.origin, self.unit);
        let mut lists = vec![Shortlist::new(task.length); queries.len()];
        for (region, visitors) in self.plan_visits(rows.view(), task.length) {
            let cells = self.regions[region].clone();
            let reference = self.rows.slice(s![cells.clone(), ..]);
            for visitors in visitors.chunks(256) {
                let mut tile = Array2::zeros((visitors.len(), rows.ncols()));
                for (mut row, &query) in tile.rows_mut().into_iter().zip(visitors) {
                    row.assign(&rows.row(query));
                }
                compare(tile.view(), reference, cells.start, &mut lists, |row| {
                    visitors[row]
                });
            }
        }
        lists
    }

    /// Each region with the queries that visit it; the most visited first, which fills lists with good cells early.
    fn plan_visits(&self, queries: ArrayView2<'_, f32>, length: usize) -> Vec<(usize, Vec<usize>)> {
        let wanted = CANDIDATES.max(32 * length);
        // The nearest regions may be small; `length` of them always hold enough cells to fill a list.
        let n_ranked = (2 * wanted * self.regions.len()).div_ceil(self.cells.len());
        let n_ranked = n_ranked.max(length).min(self.regions.len());
        let scores = sc_linalg::matmul(queries, self.region_rows.t());
        let mut visitors = vec![Vec::new(); self.regions.len()];
        let mut ranked = Vec::new();
        for (query, scores) in scores.rows().into_iter().enumerate() {
            ranked.clear();
            ranked.extend(scores.iter().copied().zip(0_u32..));
            let nearer = |a: &(f32, u32), b: &(f32, u32)| a.0.total_cmp(&b.0);
            ranked.select_nth_unstable_by(n_ranked - 1, nearer);
            ranked[..n_ranked].sort_unstable_by(nearer);
            let mut seen = 0;
            for &(_, region) in &ranked[..n_ranked] {
                if seen < wanted {
                    seen += self.regions[region as usize].len();
                    visitors[region as usize].push(query);
                }
            }
        }
        let mut visits: Vec<_> = visitors.into_iter().enumerate().collect();
        visits.sort_by_key(|(_, visitors)| std::cmp::Reverse(visitors.len()));
        visits
    }
}

/// A few rounds of k-means on a sample, measured from the origin.
fn train_centers(task: &Task<'_>, seed: Seed) -> Array2<f64> {
    const SAMPLED_PER_REGION: usize = 48;
    let n_cells = task.reference.nrows();
    let n_regions = (2 * n_cells.isqrt()).min(n_cells);
    let n_sampled = n_cells.min(SAMPLED_PER_REGION * n_regions);
    let sample = rand::seq::index::sample(&mut seed.generator(), n_cells, n_sampled).into_vec();
    let points = task.reference.select(Axis(0), &sample) - &task.origin;
    let rough = KMeans {
        max_iterations: 6,
        ..KMeans::default()
    };
    let (_, centers) = rough.iterate(points.view(), points.slice(s![..n_regions, ..]).to_owned());
    // With like centres together, a batch of queries visits fewer regions, each in greater numbers.
    let (districts, _) = rough.iterate(
        centers.view(),
        centers.slice(s![..n_regions.isqrt(), ..]).to_owned(),
    );
    let mut order: Vec<usize> = (0..n_regions).collect();
    order.sort_by_key(|&center| districts[center]);
    centers.select(Axis(0), &order)
}

/// The points nearest to each centre.
fn by_region(
    points: ArrayView2<'_, f64>,
    task: &Task<'_>,
    centers: ArrayView2<'_, f64>,
) -> Vec<Vec<u32>> {
    let mut members = vec![Vec::new(); centers.nrows()];
    let parts = points.axis_chunks_iter(Axis(0), 1 << 16);
    let nearest = parts.flat_map(|part| assign((&part - &task.origin).view(), centers));
    for (cell, center) in nearest.enumerate() {
        members[center].push(cell as u32);
    }
    members
}

/// Offers each cell the lists of its neighbours, and of the cells that have it for a neighbour.
fn descend(
    rows: ArrayView2<'_, f32>,
    lists: &[u32],
    length: usize,
    progress: &dyn Progress,
) -> Vec<u32> {
    /// Only the nearest of long lists are followed, which keeps the cost linear in their length.
    const MOST_FOLLOWED: usize = 16;
    progress.begin("neighbours of neighbours", rows.nrows());
    let list = |cell: u32| &lists[cell as usize * length..][..length];
    let followed = length.min(MOST_FOLLOWED);
    let mut reverse = vec![Vec::new(); rows.nrows()];
    for rank in 0..followed {
        for cell in 0..rows.nrows() as u32 {
            let others = &mut reverse[list(cell)[rank] as usize];
            if others.len() < followed {
                others.push(cell);
            }
        }
    }
    let (width, values) = (rows.ncols(), rows.as_slice().expect("a new array"));
    let cells: Vec<u32> = (0..rows.nrows() as u32).collect();
    let improve = |batch: &[u32]| {
        let mut seen = vec![0_u64; rows.nrows().div_ceil(64)];
        let (mut candidates, mut improved) = (Vec::new(), Vec::new());
        for &cell in batch {
            let reverse = &reverse[cell as usize];
            let near = list(cell)[..followed].iter().chain(reverse);
            candidates.clear();
            for &other in list(cell)
                .iter()
                .chain(reverse)
                .chain(near.flat_map(|&near| list(near)))
            {
                let (word, bit) = (&mut seen[other as usize / 64], 1 << (other % 64));
                if *word & bit == 0 {
                    *word |= bit;
                    candidates.push(other);
                }
            }
            candidates
                .iter()
                .for_each(|&other| seen[other as usize / 64] = 0);
            improved.extend(nearest_of(values, width, cell, &candidates, length).into_cells());
        }
        progress.advance(batch.len());
        improved
    };
    cells
        .par_chunks(QUERIES_PER_BATCH)
        .flat_map_iter(improve)
        .collect()
}

#[multiversion(targets("x86_64+avx2"))]
fn nearest_of(
    values: &[f32],
    width: usize,
    cell: u32,
    candidates: &[u32],
    length: usize,
) -> Shortlist<f32> {
    let row = |cell: u32| values[cell as usize * width..][..width - 1].as_chunks::<8>();
    let (point, point_rest) = row(cell);
    let mut list = Shortlist::new(length);
    for &candidate in candidates {
        let (other, other_rest) = row(candidate);
        let mut sums = [0.0; 8];
        for (a, b) in point.iter().zip(other) {
            sums = std::array::from_fn(|at| sums[at] + (a[at] - b[at]) * (a[at] - b[at]));
        }
        let rest = point_rest
            .iter()
            .zip(other_rest)
            .map(|(a, b)| (a - b) * (a - b));
        let halves: [f32; 4] = std::array::from_fn(|at| sums[at] + sums[at + 4]);
        list.offer(
            (halves[0] + halves[2]) + (halves[1] + halves[3]) + rest.sum::<f32>(),
            candidate,
        );
    }
    list
}
