//! Cophenetic distances (Sokal and Rohlf 1962): the height at which two cells first share a subtree.
//!
//! Each function visits every pair once.

use super::Tree;
use crate::{Distances, MemoryLimit, Result};

impl Tree {
    /// The cophenetic distance of every pair of cells.
    ///
    /// # Errors
    /// If they would pass `limit`.
    pub fn cophenetic_distances(&self, limit: MemoryLimit) -> Result<Distances> {
        let mut distances = Distances::zeros(self.n_cells, limit)?;
        self.for_each_merge(|index, left, right| {
            for &first in left {
                for &second in right {
                    let position = distances.position(first, second);
                    distances.values[position] = self.merges[index].height;
                }
            }
        });
        Ok(distances)
    }

    /// The Pearson correlation of the cophenetic distances with others, unless either never varies.
    ///
    /// With the distances that the tree grew from, it says how faithful the tree is to them. With
    /// another tree's [cophenetic distances](Self::cophenetic_distances), it compares the trees.
    ///
    /// ```
    /// use sc_cluster::{Distances, Linkage, Tree};
    ///
    /// let distances = Distances::from_condensed(3, vec![4.0, 1.0, 4.0])?;
    /// let tree = Tree::new(distances.clone(), Linkage::Single);
    /// assert_eq!(tree.cophenetic_correlation(&distances)?, Some(1.0));
    /// # Ok::<(), sc_cluster::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the distances are those of another number of cells.
    pub fn cophenetic_correlation(&self, distances: &Distances) -> Result<Option<f64>> {
        sc_core::Error::check_length("cells with distances", distances.n_cells(), self.n_cells)?;
        let values = distances.condensed();
        if is_flat(self.merges.iter().map(|merge| merge.height)) || is_flat(values.iter().copied())
        {
            return Ok(None);
        }
        let n_pairs =
            |merge: &super::Merge| (self.size(merge.left) * self.size(merge.right)) as f64;
        let total_height: f64 = self
            .merges
            .iter()
            .map(|merge| n_pairs(merge) * merge.height)
            .sum();
        let [mean_height, mean] =
            [total_height, values.iter().sum()].map(|sum| sum / values.len() as f64);
        let (mut product, mut height_squares, mut squares) = (0.0, 0.0, 0.0);
        self.for_each_merge(|index, left, right| {
            let (merge, mut sum) = (&self.merges[index], 0.0);
            for &first in left {
                for &second in right {
                    let deviation = values[distances.position(first, second)] - mean;
                    sum += deviation;
                    squares += deviation * deviation;
                }
            }
            product += sum * (merge.height - mean_height);
            height_squares += n_pairs(merge) * (merge.height - mean_height).powi(2);
        });
        let correlation = product / squares * (squares / height_squares).sqrt();
        Ok(correlation
            .is_finite()
            .then(|| correlation.clamp(-1.0, 1.0)))
    }

    /// Visits each merge's position and the cells on its two sides, children first.
    pub(super) fn for_each_merge(&self, mut visit: impl FnMut(usize, &[usize], &[usize])) {
        let (order, starts) = (self.leaf_order(), self.starts());
        for (index, merge) in self.merges.iter().enumerate() {
            let [left, right] =
                [merge.left, merge.right].map(|node| &order[starts[node]..][..self.size(node)]);
            visit(index, left, right);
        }
    }
}

/// Whether the values differ by rounding at most.
fn is_flat(mut values: impl Iterator<Item = f64>) -> bool {
    let first = values.next().unwrap_or(0.0);
    values.all(|x| (x - first).abs() <= 1e-12 * first)
}
