use std::path::PathBuf;

use sc_core::{Block, CellSource, Column, Scale};
use sc_io::DataFile;

/// One element, in the words of `reference/describe.py`.
fn describe(file: &DataFile, element: &str) -> String {
    if element == "ids" {
        let ids = file.cells().ids();
        return format!("{} to {}", ids[0], ids[ids.len() - 1]);
    }
    if let Some(name) = element.strip_prefix("obs/") {
        let column = file.cells().column(name).unwrap();
        let labels = column.to_labels();
        let n_distinct = labels.counts().iter().filter(|&&n| n > 0).count();
        let summary = format!("{n_distinct} distinct, {} missing", labels.n_unlabelled());
        return match (column, labels.names().flatten().last()) {
            (Column::Labels(_), Some(last)) => format!("{summary}, last {last}"),
            _ => summary,
        };
    }
    let matrix = file.matrix(element, Scale::Log).unwrap();
    let (mut total, mut block) = (0.0, Block::default());
    for index in 0..matrix.n_blocks() {
        matrix.load(index, &mut block).unwrap();
        block
            .for_each(|cell, gene, x| total += x.abs() * ((cell % 7 + 1) * (gene % 11 + 1)) as f64);
    }
    format!("{} x {}: {total:.2}", matrix.n_cells(), matrix.n_genes())
}

#[test]
#[ignore = "needs SCREPLICA_REFERENCE_DIR"]
fn public_files_give_what_anndata_reads() {
    let root = PathBuf::from(std::env::var_os("SCREPLICA_REFERENCE_DIR").unwrap());
    let expected = sc_io::read_table(crate::fixture("anndata_reads.tsv")).unwrap();
    let [elements, summaries] = ["element", "summary"].map(|name| expected.labels(name).unwrap());
    for (row, name) in expected.ids().iter().enumerate() {
        let opened = DataFile::open(root.join(name));
        if name.contains("v0.5.0") {
            crate::assert_refused(opened, "anndata 0.6 or older");
            continue;
        }
        let element = elements.name(row).unwrap();
        let found = describe(&opened.unwrap(), element);
        assert_eq!(found, summaries.name(row).unwrap(), "{name}: {element}");
    }
}
