//! The best split of cells that have no labels.
//!
//! Two-means misses types of a tenth of the cells, so several candidates compete: the clusterer's two
//! clusters, each of its own clusters against the rest, and the best cut of each component. Each is
//! sharpened along its discriminant, and the one with the deepest valley wins.

use ndarray::{ArrayView1, ArrayView2};
use sc_cluster::Clusterer;
use sc_core::{Labels, Seed};

use crate::result::sizes;
use crate::valley::Components;
use crate::{MIN_CELLS, Result};

/// Whether each cell is on the larger side of the split with the deepest [valley](crate::valley).
///
/// ```
/// let cells = ndarray::Array2::from_shape_fn((100, 1), |(cell, _)| (cell + 500 * (cell / 75)) as f64);
/// let in_group = sc_clusterde::deepest_split(cells.view(), &sc_cluster::Leiden::default(), sc_core::Seed(0))?;
/// assert!((0..100).all(|cell| in_group[cell] == (cell < 75)));
/// # Ok::<(), sc_clusterde::Error>(())
/// ```
///
/// # Errors
/// If the clusterer fails.
pub fn deepest_split(
    scores: ArrayView2<'_, f64>,
    clusterer: &dyn Clusterer,
    seed: Seed,
) -> Result<Vec<bool>> {
    let clusters = cluster(clusterer, scores, None, seed)?;
    let components = Components::new(scores);
    let halves = sc_cluster::merge_clusters(scores, &clusters, 2)?;
    let mut candidates = vec![members(&halves, 0)];
    candidates.extend((0..clusters.n_levels()).map(|code| members(&clusters, code)));
    candidates.extend(components.scores.rows().into_iter().map(best_cut));

    let mut best = (f64::INFINITY, candidates[0].clone());
    for candidate in candidates {
        let candidate = sharpen(&components, candidate);
        if sizes(&candidate).iter().all(|&size| size >= MIN_CELLS) {
            let height = components.valley(&candidate)?.height;
            if height < best.0 {
                best = (height, candidate);
            }
        }
    }
    let [n_in, n_out] = sizes(&best.1);
    Ok(best
        .1
        .into_iter()
        .map(|is_in| is_in == (n_in >= n_out))
        .collect())
}

/// Whether each cell is in the first of the clusterer's two clusters.
pub(crate) fn first_cluster(
    clusterer: &dyn Clusterer,
    scores: ArrayView2<'_, f64>,
    seed: Seed,
) -> Result<Vec<bool>> {
    Ok(members(&cluster(clusterer, scores, Some(2), seed)?, 0))
}

fn cluster(
    clusterer: &dyn Clusterer,
    scores: ArrayView2<'_, f64>,
    n_clusters: Option<usize>,
    seed: Seed,
) -> Result<Labels> {
    let labels = clusterer.cluster(scores, n_clusters, seed)?;
    sc_core::Error::check_length("the clusterer's labels", labels.len(), scores.nrows())?;
    Ok(labels)
}

fn members(labels: &Labels, code: usize) -> Vec<bool> {
    labels.codes().map(|own| own == Some(code)).collect()
}

/// The cut of centred values that leaves the least variance within its sides.
fn best_cut(values: ArrayView1<'_, f64>) -> Vec<bool> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let (mut sum, mut best) = (0.0, (0.0, f64::INFINITY));
    for (n_below, &x) in (1..sorted.len()).zip(&sorted) {
        sum += x;
        let between = sum * sum / (n_below * (sorted.len() - n_below)) as f64;
        if between > best.0 {
            best = (between, x);
        }
    }
    values.iter().map(|&x| x <= best.1).collect()
}

/// Moves each cell to the group whose mean on the discriminant is nearer, a few times over.
fn sharpen(components: &Components, mut in_group: Vec<bool>) -> Vec<bool> {
    const ROUNDS: usize = 5;
    for _ in 0..ROUNDS {
        let along = components.discriminant(&in_group);
        let [n_in, n_out] = sizes(&in_group).map(|size| size.max(1) as f64);
        let sum: f64 = along
            .iter()
            .zip(&in_group)
            .map(|(x, &is_in)| x * f64::from(is_in))
            .sum();
        let middle = (sum / n_in - sum / n_out) / 2.0;
        in_group = along.iter().map(|&x| x > middle).collect();
    }
    in_group
}
