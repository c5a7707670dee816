//! Ward's tree from coordinates, in O(cells² × dimensions) time and with no matrix of distances.
//!
//! Clusters of a and b cells are √(2ab / (a + b)) times as far apart as their centroids. A merge
//! never brings anything nearer, so two clusters that are each other's nearest can merge at once,
//! and a cluster's nearest stays so until it merges (Murtagh 1983). Each round looks for the nearest
//! of a batch of clusters in parallel, first for those that others wait on, and merges what it can.

use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;
use sc_core::Progress;

use super::{Merge, Tree};
use crate::tiles::{LANES, QUERIES, Term, Tiles, sums};

const SEARCHES_PER_ROUND: usize = 128;
const SEARCHES_PER_TASK: usize = 16;

/// A place for a cluster.
#[derive(Clone, Copy)]
struct Slot {
    /// The cluster's node, or `None` once it has merged into another slot.
    node: Option<usize>,
    size: usize,
    height: f64,
    /// The slot of the nearest cluster, while that is known.
    nearest: Option<usize>,
    /// The rise in the sum of squares if the two merged. Once `nearest` is lost, a lower bound.
    cost: f64,
}

struct Forest {
    centroids: Tiles<LANES>,
    slots: Vec<Slot>,
    merges: Vec<Merge>,
    n_cells: usize,
}

pub(super) fn grow(cells: ArrayView2<'_, f64>, progress: &dyn Progress) -> Tree {
    let n_cells = cells.nrows();
    let leaf = |cell| Slot {
        node: Some(cell),
        size: 1,
        height: 0.0,
        nearest: None,
        cost: 0.0,
    };
    // Centroids far from the origin would lose digits.
    let centered = &cells - &cells.slice_axis(Axis(0), (..n_cells.min(1)).into());
    let mut forest = Forest {
        centroids: Tiles::of(centered.view()),
        slots: (0..n_cells).map(leaf).collect(),
        merges: Vec::new(),
        n_cells,
    };
    progress.begin("Building the tree", n_cells.saturating_sub(1));
    while forest.n_clusters() > 1 {
        let before = forest.merges.len();
        forest.search(&forest.most_wanted());
        forest.merge_mutual();
        progress.advance(forest.merges.len() - before);
        if 16 * forest.n_clusters() < 15 * forest.slots.len() {
            forest.close_gaps();
        }
    }
    Tree::sorted(n_cells, &forest.merges)
}

impl Forest {
    fn n_clusters(&self) -> usize {
        self.n_cells - self.merges.len()
    }

    /// Clusters whose nearest is unknown: those that are another's nearest, then those that may merge lowest.
    fn most_wanted(&self) -> Vec<usize> {
        let mut is_awaited = vec![false; self.slots.len()];
        self.slots
            .iter()
            .filter_map(|slot| slot.nearest)
            .for_each(|nearest| is_awaited[nearest] = true);
        let lost = self
            .slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| slot.node.is_some() && slot.nearest.is_none());
        let mut keys: Vec<_> = lost
            .map(|(at, slot)| (!is_awaited[at], slot.cost.to_bits(), at))
            .collect();
        let n_searches = SEARCHES_PER_ROUND.min(self.n_clusters() / 32 + QUERIES);
        if keys.len() > n_searches {
            keys.select_nth_unstable(n_searches);
        }
        keys.into_iter()
            .take(n_searches)
            .map(|(_, _, at)| at)
            .collect()
    }

    fn search(&mut self, wanted: &[usize]) {
        // An empty slot's NaN fails every comparison.
        let mut shares = vec![f64::NAN; self.slots.len().next_multiple_of(LANES)];
        for (share, slot) in shares
            .iter_mut()
            .zip(&self.slots)
            .filter(|(_, slot)| slot.node.is_some())
        {
            *share = 1.0 / slot.size as f64;
        }
        let task = |wanted| nearest(&self.centroids, &shares, wanted);
        let found: Vec<_> = wanted
            .par_chunks(SEARCHES_PER_TASK)
            .flat_map_iter(task)
            .collect();
        for (&at, (cost, nearest)) in wanted.iter().zip(found) {
            (self.slots[at].cost, self.slots[at].nearest) = (cost, Some(nearest));
        }
    }

    fn merge_mutual(&mut self) {
        let mut has_merged = vec![false; self.slots.len()];
        for at in 0..self.slots.len() {
            let this = self.slots[at];
            let Some(nearest) = this.nearest else {
                continue;
            };
            // Its nearest need only have nothing nearer, which also settles ties.
            if !has_merged[nearest] && self.slots[nearest].cost >= this.cost {
                self.merge(at, nearest);
                (has_merged[at], has_merged[nearest]) = (true, true);
            }
        }
        for slot in &mut self.slots {
            slot.nearest = slot.nearest.filter(|&nearest| !has_merged[nearest]);
        }
    }

    fn merge(&mut self, at: usize, other: usize) {
        let (a, b) = (self.slots[at], self.slots[other]);
        let (left, right) = a
            .node
            .zip(b.node)
            .expect("only clusters are near each other");
        let (size, height) = (
            a.size + b.size,
            (2.0 * a.cost).sqrt().max(a.height).max(b.height),
        );
        let pull = b.size as f64 / size as f64;
        let pairs = self.centroids.get(at).zip(self.centroids.get(other));
        let centroid: Vec<f64> = pairs.map(|(x, y)| x + pull * (y - x)).collect();
        self.centroids.set(at, centroid);
        let node = Some(self.n_cells + self.merges.len());
        self.slots[at] = Slot {
            node,
            size,
            height,
            nearest: None,
            cost: a.cost,
        };
        self.slots[other] = Slot {
            node: None,
            nearest: None,
            ..b
        };
        self.merges.push(Merge {
            left,
            right,
            height,
            size,
        });
    }

    fn close_gaps(&mut self) {
        let kept: Vec<usize> = (0..self.slots.len())
            .filter(|&at| self.slots[at].node.is_some())
            .collect();
        self.centroids = self.centroids.select(&kept);
        self.slots.retain(|slot| slot.node.is_some());
        for nearest in self
            .slots
            .iter_mut()
            .filter_map(|slot| slot.nearest.as_mut())
        {
            *nearest = kept.partition_point(|at| at < nearest);
        }
    }
}

/// The cost of merging each wanted cluster with its nearest, and that one's slot. `shares` are 1 / size.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn nearest(centroids: &Tiles<LANES>, shares: &[f64], wanted: &[usize]) -> Vec<(f64, usize)> {
    let queries = centroids.select::<QUERIES>(wanted);
    let mut best = vec![(f64::INFINITY, 0); wanted.len()];
    for (index, (tile, tile_shares)) in centroids
        .iter()
        .zip(shares.as_chunks::<LANES>().0)
        .enumerate()
    {
        for ((queries, wanted), best) in queries
            .iter()
            .zip(wanted.chunks(QUERIES))
            .zip(best.chunks_mut(QUERIES))
        {
            let squares = sums(queries, tile, Term::SquaredDifference);
            for ((squares, &at), best) in squares.iter().zip(wanted).zip(best) {
                let (mut costs, own) = (*squares, shares[at]);
                costs
                    .iter_mut()
                    .zip(tile_shares)
                    .for_each(|(cost, share)| *cost /= own + share);
                if !costs
                    .iter()
                    .fold(false, |any, &cost| any | (cost <= best.0))
                {
                    continue;
                }
                for (other, cost) in (index * LANES..).zip(costs) {
                    // Ties go to a slot close by, so that identical cells pair off and do not queue for one.
                    if other != at && (cost, other ^ at) < (best.0, best.1 ^ at) {
                        *best = (cost, other);
                    }
                }
            }
        }
    }
    best
}
