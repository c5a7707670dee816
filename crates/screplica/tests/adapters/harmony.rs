//! Harmony on real data, against the scores of harmonypy's embeddings.

use ndarray::{Array1, Array2};
use screplica::cluster::{Clusterer, Leiden};
use screplica::imbalance::Harmony;
use screplica::metrics::{Contingency, Weighting, batch_mixing};
use screplica::stats::{PrincipalComponentsOptions, principal_components};
use screplica::{Annotations, Dataset, Seed, Silent};

fn real(name: &str) -> String {
    let folder = std::env::var("SCREPLICA_REFERENCE_DIR").expect("SCREPLICA_REFERENCE_DIR is set");
    format!("{folder}/data/{name}")
}

fn assert_near_harmonypy(name: &str, components: &Array2<f64>, cells: &Annotations) {
    let [batches, types] = ["batch", "cell_type"].map(|column| cells.labels(column).unwrap());
    let (mut mixing, mut ari) = (0.0, 0.0);
    for seed in 100..103 {
        let corrected = Harmony::default()
            .correct(components.view(), &batches, Seed(seed).named("method"))
            .unwrap();
        let by_type = batch_mixing(
            corrected.rows(),
            types.codes(),
            batches.codes(),
            &Default::default(),
        )
        .unwrap();
        mixing += by_type.ordinary().unwrap() / 3.0;
        for seed in 0..5 {
            let clusters = Leiden::default()
                .cluster(corrected.view(), None, Seed(seed))
                .unwrap();
            ari += Contingency::of(types.codes().zip(clusters.codes())).ari(Weighting::Ordinary)
                / 15.0;
        }
    }
    let row = include_str!("../reference/harmonypy.tsv")
        .lines()
        .find(|line| line.starts_with(name));
    let theirs: Vec<f64> = row
        .unwrap()
        .split('\t')
        .skip(2)
        .map(|x| x.parse().unwrap())
        .collect();
    assert!(
        (mixing - theirs[0]).abs() < 0.02 && (ari - theirs[2]).abs() < 0.02,
        "{mixing} and {ari}, against {theirs:?}"
    );
}

#[test]
#[ignore = "needs SCREPLICA_REFERENCE_DIR"]
fn harmony_matches_harmonypy_on_cell_lines() {
    let table = screplica::io::read_table(real("harmony_cell_lines_pcs.csv")).unwrap();
    let mut components = Array2::zeros((table.len(), 20));
    for (axis, mut column) in (1..).zip(components.columns_mut()) {
        let numbers = table
            .column(&format!("X{axis}"))
            .unwrap()
            .to_numbers()
            .unwrap();
        column.assign(&Array1::from_iter(numbers.into_iter().flatten()));
    }
    assert_near_harmonypy("cell_lines", &components, &table);
}

#[test]
#[ignore = "needs SCREPLICA_REFERENCE_DIR"]
fn harmony_matches_harmonypy_on_pbmc() {
    let dataset = Dataset::open(real("pbmc_3batches_10x.h5ad"), &Default::default()).unwrap();
    let options = PrincipalComponentsOptions {
        n_genes: 2500,
        n_components: 20,
        ..Default::default()
    };
    let components = principal_components(&dataset, &options, &Silent)
        .unwrap()
        .scores;
    assert_near_harmonypy("pbmc", &components, dataset.cells());
}
