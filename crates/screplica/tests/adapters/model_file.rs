//! Contrastive models as files.

use std::fs;

use rand::RngExt;
use screplica::Seed;
use screplica::model_file::{read_model, write_model};
use screplica::subsample::{ContrastModel, ModelGene};

use crate::support::reference;

#[test]
fn a_model_of_version_1_opens_and_is_written_alike() {
    let model = read_model(reference("model_v1.json")).unwrap();
    assert_eq!(model.total(), Some(10_000.0));
    assert_eq!(
        (&*model.genes()[1].name, model.genes()[1].floor),
        ("LYZ", 0.25)
    );

    let folder = tempfile::tempdir().unwrap();
    let (path, earlier) = (folder.path().join("model"), folder.path().join("earlier"));
    fs::write(&earlier, "earlier").unwrap();
    fs::hard_link(&earlier, &path).unwrap();
    write_model(&path, &model).unwrap();
    assert_eq!(
        fs::read(path).unwrap(),
        fs::read(reference("model_v1.json")).unwrap()
    );
    assert_eq!(
        fs::read(earlier).unwrap(),
        b"earlier",
        "no file is written over in place"
    );
}

#[test]
fn a_model_loads_to_the_last_bit() {
    let mut generator = Seed(1).generator();
    let gene = |gene: usize| ModelGene {
        name: gene.to_string(),
        mean: generator.random(),
        scale: 1.0,
        floor: 0.0,
        ceiling: 9.0,
        loadings: vec![generator.random()],
    };
    let model = ContrastModel::new((0..500).map(gene).collect(), None).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    write_model(&path, &model).unwrap();
    assert!(read_model(&path).unwrap() == model);
}
