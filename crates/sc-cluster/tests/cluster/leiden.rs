use proptest::prelude::*;
use sc_cluster::{Graph, Leiden, labels_by_size};
use sc_core::{Labels, Seed};

use crate::seeded;

fn is_connected(graph: &Graph, members: &[usize]) -> bool {
    let mut reached = vec![members[0]];
    let mut next = 0;
    while let Some(&node) = reached.get(next) {
        for (other, _) in graph.edges(node) {
            if members.contains(&other) && !reached.contains(&other) {
                reached.push(other);
            }
        }
        next += 1;
    }
    reached.len() == members.len()
}

/// Modularity from its definition, as a sum over pairs of nodes.
fn naive_modularity(graph: &Graph, labels: &Labels, resolution: f64) -> f64 {
    let strengths = graph.strengths();
    let total: f64 = strengths.iter().sum();
    let mut sum = 0.0;
    for members in labels.members() {
        for (&a, &b) in members
            .iter()
            .flat_map(|a| members.iter().map(move |b| (a, b)))
        {
            let weight = graph
                .edges(a)
                .find(|edge| edge.0 == b)
                .map_or(0.0, |edge| edge.1);
            sum += weight - resolution * strengths[a] * strengths[b] / total;
        }
    }
    sum / total
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn clusters_are_connected_and_no_merger_improves_them(
        edges in prop::collection::vec((0..40_usize, 1..40_usize, 1..3_u8), 1..120),
        resolution in prop::sample::select(vec![0.2, 1.0, 3.0]),
    ) {
        let edges = edges.iter().map(|&(a, step, weight)| (a, (a + step) % 40, f64::from(weight)));
        let graph = Graph::from_edges(40, edges).unwrap();
        let fit = Leiden { resolution, ..Leiden::default() }.partition(&graph, Seed(0)).unwrap();
        prop_assert!((fit.modularity - naive_modularity(&graph, &fit.labels, resolution)).abs() < 1e-12);
        prop_assert!(fit.labels.members().iter().all(|members| is_connected(&graph, members)));
        for (a, b) in (0..fit.labels.n_levels()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let merged = labels_by_size(fit.labels.codes().flatten().map(|code| if code == a { b } else { code }));
            prop_assert!(graph.modularity(&merged, resolution).unwrap() <= fit.modularity + 1e-9);
        }
    }
}

#[test]
fn a_ring_of_cliques_falls_into_its_cliques() {
    let within = (0..60).flat_map(|a| (a / 6 * 6..a).map(move |b| (a, b, 1.0)));
    let between = (0..10).map(|clique| (6 * clique, (6 * clique + 7) % 60, 1.0));
    let graph = Graph::from_edges(60, within.chain(between)).unwrap();
    let fit = Leiden::default().partition(&graph, Seed(3)).unwrap();
    assert_eq!(fit.labels, labels_by_size((0..60).map(|node| node / 6)));
    assert!((fit.modularity - (15.0 / 16.0 - 0.1)).abs() < 1e-12);
}

#[test]
fn a_bad_edge_is_refused() {
    for edge in [(0, 3, 1.0), (1, 1, 1.0), (0, 1, -1.0), (0, 1, f64::NAN)] {
        assert!(Graph::from_edges(3, [edge]).is_err());
    }
}
