use ndarray::{Array2, ArrayView1, s};
use proptest::prelude::*;
use sc_cluster::{
    NeighborOptions, Neighbors, Search, Weights, nearest_neighbors, nearest_neighbors_among,
};
use sc_core::{Seed, Silent};

use crate::{blobs, seeded, tied_points};

fn find(points: &Array2<f64>, n_neighbors: usize, search: Search) -> Neighbors {
    let options = NeighborOptions {
        n_neighbors,
        search,
    };
    nearest_neighbors(points.view(), &options, Seed(0), &Silent).unwrap()
}

fn sorted_distances(point: ArrayView1<'_, f64>, points: &Array2<f64>) -> Vec<f64> {
    let rows = points.rows().into_iter();
    let mut distances: Vec<f64> = rows
        .map(|other| (&other - &point).pow2().sum().sqrt())
        .collect();
    distances.sort_by(f64::total_cmp);
    distances
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn both_searches_match_sorting_all_distances(points in tied_points(), k in 1..20_usize) {
        for search in [Search::Exact, Search::Approximate] {
            let found = find(&points, k, search);
            prop_assert_eq!(found.indices.ncols(), k.min(points.nrows() - 1));
            for (cell, point) in points.rows().into_iter().enumerate() {
                let expected = sorted_distances(point, &points);
                prop_assert_eq!(&found.distances.row(cell).to_vec()[..], &expected[1..=found.indices.ncols()]);
                let mut cells = found.indices.row(cell).to_vec();
                cells.push(cell as u32);
                cells.sort_unstable();
                prop_assert!(cells.windows(2).all(|pair| pair[0] != pair[1]));
            }
        }
    }
}

#[test]
fn queries_far_from_the_origin_find_their_references() {
    let cells = blobs((700, 6), 3, 5.0) + 1e8;
    let (queries, reference) = (
        cells.slice(s![..200, ..]),
        cells.slice(s![200.., ..]).to_owned(),
    );
    for search in [Search::Exact, Search::Approximate] {
        let options = NeighborOptions {
            n_neighbors: 4,
            search,
        };
        let found =
            nearest_neighbors_among(queries, reference.view(), &options, Seed(0), &Silent).unwrap();
        for (query, distances) in queries.rows().into_iter().zip(found.distances.rows()) {
            let expected = sorted_distances(query, &reference);
            assert!(
                distances
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < 1e-9)
            );
        }
    }
}

#[test]
fn the_approximate_search_finds_nearly_all_on_any_number_of_threads() {
    let cells = blobs((12_000, 20), 1, 0.0);
    let (exact, found) = (
        find(&cells, 15, Search::Exact),
        find(&cells, 15, Search::Auto),
    );
    let rows = exact.indices.rows().into_iter().zip(found.indices.rows());
    let hits = rows.map(|(a, b)| a.iter().filter(|x| b.iter().any(|y| y == *x)).count());
    assert!(hits.sum::<usize>() as f64 > 0.98 * exact.indices.len() as f64);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    assert_eq!(pool.install(|| find(&cells, 15, Search::Auto)), found);
}

#[test]
fn fuzzy_weights_solve_their_equation() {
    // On a regular polygon all weights are mutual, so each edge is 2a − a² for the one-sided a.
    let circle = Array2::from_shape_fn((40, 2), |(cell, axis)| {
        (std::f64::consts::TAU * (cell as f64 / 40.0 + axis as f64 / 4.0)).cos()
    });
    let graph = Weights::Fuzzy.graph(&find(&circle, 8, Search::Exact));
    let one_sided: f64 = graph
        .edges(0)
        .map(|(_, both)| 1.0 - (1.0 - both).max(0.0).sqrt())
        .sum();
    assert!((one_sided - 9_f64.log2()).abs() < 1e-3);

    let graph = Weights::Shared.graph(&find(&circle, 2, Search::Exact));
    assert_eq!(graph.edges(0).collect::<Vec<_>>(), [(1, 0.5), (39, 0.5)]);
}

#[test]
fn a_missing_coordinate_is_refused_by_position() {
    let points = ndarray::array![[0.0, 1.0], [2.0, f64::NAN]];
    let error = nearest_neighbors(points.view(), &NeighborOptions::default(), Seed(0), &Silent);
    assert!(
        error
            .unwrap_err()
            .to_string()
            .contains("NaN at row 1, column 1")
    );
}
