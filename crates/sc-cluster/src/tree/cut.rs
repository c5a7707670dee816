//! Flat clusters from a tree, in time linear in the cells.

use sc_core::Labels;

use super::Tree;
use crate::error::check_cluster_count;
use crate::{Result, labels_by_size};

impl Tree {
    /// The clusters that are left when the last `n_clusters − 1` merges are undone.
    ///
    /// # Errors
    /// If `n_clusters` is 0, or more than there are cells.
    pub fn cut(&self, n_clusters: usize) -> Result<Labels> {
        check_cluster_count(n_clusters, self.n_cells)?;
        Ok(self.clusters(|merge| merge < self.n_cells - n_clusters))
    }

    /// The largest subtrees that hold no merge above `height`.
    pub fn cut_at(&self, height: f64) -> Labels {
        let mut is_low = vec![true; self.n_cells];
        for merge in &self.merges {
            is_low.push(merge.height <= height && is_low[merge.left] && is_low[merge.right]);
        }
        self.clusters(|merge| is_low[self.n_cells + merge])
    }

    /// The number of clusters, from 2 to 50, at which the heights of successive merges differ by the largest factor.
    ///
    /// It is at most half the cells, and 1 if they all coincide or are fewer than 4.
    pub fn widest_gap(&self) -> usize {
        const MAX_CLUSTERS: usize = 50;
        let from_top = self
            .merges
            .windows(2)
            .rev()
            .map(|pair| pair[1].height / pair[0].height);
        let gaps = (2..=MAX_CLUSTERS.min(self.n_cells / 2)).zip(from_top);
        let wider =
            |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
        gaps.fold((self.n_cells.min(1), 0.0), wider).0
    }

    fn clusters(&self, is_kept: impl Fn(usize) -> bool) -> Labels {
        let mut tops: Vec<usize> = (0..self.n_cells + self.merges.len()).collect();
        for (index, merge) in self
            .merges
            .iter()
            .enumerate()
            .rev()
            .filter(|&(index, _)| is_kept(index))
        {
            let top = tops[self.n_cells + index];
            (tops[merge.left], tops[merge.right]) = (top, top);
        }
        labels_by_size(tops.into_iter().take(self.n_cells))
    }
}
