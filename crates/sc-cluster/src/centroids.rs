//! Clusters by their centres: where they are, which is nearest, and merging them.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use sc_core::Labels;

use crate::error::{check_cluster_count, check_coordinates};
use crate::{Result, labels_by_size};

/// Levels × dimensions: the mean of each level's cells, or zeros for a level with none.
///
/// ```
/// use ndarray::array;
///
/// let labels = sc_core::Labels::from_names(["a", "b", "a"]);
/// assert_eq!(sc_cluster::centroids(array![[1.0], [7.0], [3.0]].view(), &labels)?, array![[2.0], [7.0]]);
/// # Ok::<(), sc_cluster::Error>(())
/// ```
///
/// # Errors
/// If there is not one label for each cell, or a coordinate is not finite.
pub fn centroids(embedding: ArrayView2<'_, f64>, labels: &Labels) -> Result<Array2<f64>> {
    sc_core::Error::check_length("labels", labels.len(), embedding.nrows())?;
    check_coordinates(embedding)?;
    Ok(group_means(embedding, labels.codes(), labels.n_levels()))
}

pub(crate) fn group_means(
    points: ArrayView2<'_, f64>,
    groups: impl Iterator<Item = Option<usize>>,
    n_groups: usize,
) -> Array2<f64> {
    let mut sums = Array2::zeros((n_groups, points.ncols()));
    let mut sizes = ndarray::Array1::<f64>::zeros(n_groups);
    for (point, group) in points.rows().into_iter().zip(groups) {
        if let Some(group) = group {
            sums.row_mut(group).zip_mut_with(&point, |sum, x| *sum += x);
            sizes[group] += 1.0;
        }
    }
    sums / sizes.mapv(|size| size.max(1.0)).insert_axis(Axis(1))
}

pub(crate) fn squared_distance(a: ArrayView1<'_, f64>, b: ArrayView1<'_, f64>) -> f64 {
    ndarray::Zip::from(a)
        .and(b)
        .fold(0.0, |sum, a, b| sum + (a - b) * (a - b))
}

/// For each level, the other level with the nearest centroid. Levels without cells take no part.
///
/// ```
/// let labels = sc_core::Labels::from_names(["a", "b", "c"]);
/// let nearest = sc_cluster::nearest_clusters(ndarray::array![[0.0], [1.0], [5.0]].view(), &labels)?;
/// assert_eq!(nearest, [Some(1), Some(0), Some(1)]);
/// # Ok::<(), sc_cluster::Error>(())
/// ```
///
/// # Errors
/// As [`centroids`].
pub fn nearest_clusters(
    embedding: ArrayView2<'_, f64>,
    labels: &Labels,
) -> Result<Vec<Option<usize>>> {
    let centers = Centers::new(embedding, labels)?;
    let nearest = |level| centers.nearest(level, |_, _| 1.0).map(|(other, _)| other);
    Ok((0..labels.n_levels()).map(nearest).collect())
}

/// Merges clusters until at most `n_clusters` remain, each time adding least to the sum of squares (Ward 1963).
///
/// Cells without a label count as one more cluster.
///
/// ```
/// let labels = sc_core::Labels::from_names(["a", "b", "c"]);
/// let merged = sc_cluster::merge_clusters(ndarray::array![[0.0], [1.0], [5.0]].view(), &labels, 2)?;
/// assert_eq!(merged.members(), [vec![0, 1], vec![2]]);
/// # Ok::<(), sc_cluster::Error>(())
/// ```
///
/// # Errors
/// As [`centroids`], and if `n_clusters` is 0 or more than the cells.
pub fn merge_clusters(
    embedding: ArrayView2<'_, f64>,
    labels: &Labels,
    n_clusters: usize,
) -> Result<Labels> {
    check_cluster_count(n_clusters, embedding.nrows())?;
    let labels = labels_by_size(labels.codes().map(|code| code.unwrap_or(labels.n_levels())));
    let mut centers = Centers::new(embedding, &labels)?;
    let ward = |a: f64, b: f64| a * b / (a + b);
    let mut merged_into: Vec<usize> = (0..labels.n_levels()).collect();
    let mut partners: Vec<_> = (merged_into
        .iter()
        .map(|&level| centers.nearest(level, ward)))
    .collect();
    for _ in n_clusters..labels.n_levels() {
        let pairs = partners.iter().enumerate();
        let (kept, (gone, _)) = pairs
            .filter_map(|(level, &partner)| Some((level, partner?)))
            .min_by(|a, b| a.1.1.total_cmp(&b.1.1))
            .expect("two clusters remain");
        centers.merge(kept, gone);
        merged_into
            .iter_mut()
            .filter(|to| **to == gone)
            .for_each(|to| *to = kept);
        // Under Ward's cost a merger is no nearer to a third cluster than its nearer part was.
        for (level, partner) in partners.iter_mut().enumerate() {
            if level == gone || partner.is_some_and(|(other, _)| other == gone || other == kept) {
                *partner = centers.nearest(level, ward);
            }
        }
    }
    Ok(labels_by_size(
        labels.codes().flatten().map(|code| merged_into[code]),
    ))
}

struct Centers {
    means: Array2<f64>,
    sizes: Vec<f64>,
}

impl Centers {
    fn new(embedding: ArrayView2<'_, f64>, labels: &Labels) -> Result<Self> {
        Ok(Self {
            means: centroids(embedding, labels)?,
            sizes: labels.counts().iter().map(|&size| size as f64).collect(),
        })
    }

    /// The other cluster with the least squared distance times `weight` of the two sizes, and that cost.
    fn nearest(&self, level: usize, weight: impl Fn(f64, f64) -> f64) -> Option<(usize, f64)> {
        let cost = |other: usize| {
            weight(self.sizes[level], self.sizes[other])
                * squared_distance(self.means.row(level), self.means.row(other))
        };
        (0..self.sizes.len())
            .filter(|&other| other != level && self.sizes[other] * self.sizes[level] > 0.0)
            .map(|other| (other, cost(other)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn merge(&mut self, kept: usize, gone: usize) {
        let total = self.sizes[kept] + self.sizes[gone];
        let step = (&self.means.row(gone) - &self.means.row(kept)) * (self.sizes[gone] / total);
        self.means.row_mut(kept).scaled_add(1.0, &step);
        (self.sizes[kept], self.sizes[gone]) = (total, 0.0);
    }
}
