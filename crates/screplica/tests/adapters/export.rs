use ndarray::array;
use screplica::dataset::{Additions, Coordinates};
use screplica::{CellSource, Column, Dataset, DatasetOptions, Labels, Silent};

use crate::support::{refusal, table, write_study};

#[test]
fn results_join_the_cells_in_use_and_displace_no_label() {
    let folder = tempfile::tempdir().unwrap();
    let cells = table("a b c", &[("cluster", "x y z"), ("keep", "1 0 1")]);
    let options = DatasetOptions {
        filters: vec!["keep=1".parse().unwrap()],
        ..Default::default()
    };
    let dataset = Dataset::open(write_study(&folder, &cells, "g h"), &options).unwrap();
    let (new, loadings) = (
        Column::Labels(Labels::from_names(["0", "1"])),
        array![[0.5]],
    );
    let mut additions = Additions {
        cell_columns: vec![("cluster", new.clone()), ("CD4/CD8", new.clone())],
        cell_embeddings: vec![Coordinates {
            name: "X_pca",
            values: loadings.view(),
            rows: Some(&[0]),
        }],
        gene_embeddings: vec![Coordinates {
            name: "PCs",
            values: loadings.view(),
            rows: Some(&[1]),
        }],
        ..Default::default()
    };
    let path = folder.path().join("results.h5ad");
    let renamed = dataset.write_h5ad(&path, &additions, &Silent).unwrap();
    let names: Vec<_> = renamed.iter().map(|column| &column.written).collect();
    assert_eq!(names, ["screplica_cluster", "CD4_CD8"]);

    let copy = Dataset::open(&path, &DatasetOptions::default()).unwrap();
    assert_eq!(copy.cell_totals(&Silent).unwrap(), [2.0, 6.0]);
    assert_eq!(copy.cells().labels("cluster").unwrap().levels(), ["x", "z"]);
    assert_eq!(copy.cells().column("screplica_cluster").unwrap(), &new);

    let scores = copy.cell_embedding("X_pca").unwrap();
    assert!(scores[[0, 0]] == 0.5 && scores[[1, 0]].is_nan());
    assert!(refusal(copy.cell_embedding("X_PCA")).contains("did you mean `X_pca`?"));

    additions.gene_embeddings[0].rows = Some(&[2]);
    assert!(refusal(dataset.write_h5ad(&path, &additions, &Silent)).contains("`PCs`"));
}

#[test]
fn an_input_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (path, labels) = (
        write_study(&folder, &table("a b", &[]), "g h"),
        folder.path().join("labels.csv"),
    );
    std::fs::write(&labels, "cell,type\na,B\nb,T\n").unwrap();
    let options = DatasetOptions {
        obs: Some(labels.clone()),
        ..Default::default()
    };
    let dataset = Dataset::open(&path, &options).unwrap();
    for input in [folder.path().join("./study.h5ad"), labels] {
        let before = std::fs::read(&input).unwrap();
        let written = dataset.write_h5ad(&input, &Additions::default(), &Silent);
        assert!(refusal(written).contains("is an input"));
        assert_eq!(std::fs::read(&input).unwrap(), before);
    }
}
