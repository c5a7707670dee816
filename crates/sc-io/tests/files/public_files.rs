use std::path::PathBuf;

use sc_core::{Block, CellSource, Column, Scale};
use sc_io::{DataFile, ReadOptions};

fn checksum<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(texts.collect::<Vec<_>>().join("\n").as_bytes());
    format!("crc {}", crc.sum())
}

/// One element, in the words of `reference/describe.py`.
fn describe(file: &DataFile, element: &str) -> sc_io::Result<String> {
    if element == "ids" {
        return Ok(checksum(file.cells().ids().iter().map(String::as_str)));
    }
    if let Some(name) = element.strip_prefix("obs/") {
        let column = file.cells().column(name)?;
        let labels = column.to_labels();
        let n_distinct = labels.counts().iter().filter(|&&n| n > 0).count();
        let summary = format!("{n_distinct} distinct, {} missing", labels.n_unlabelled());
        return Ok(match column {
            Column::Labels(_) => format!("{summary}, {}", checksum(labels.names().flatten())),
            _ => summary,
        });
    }
    let matrix = match file.matrix(element, Scale::Log) {
        Err(error) if error.to_string().contains("no gene expression") => {
            return Ok("no genes".into());
        }
        matrix => matrix?,
    };
    let (mut total, mut block) = (0.0, Block::default());
    for index in 0..matrix.n_blocks() {
        matrix.load(index, &mut block)?;
        block
            .for_each(|cell, gene, x| total += x.abs() * ((cell % 7 + 1) * (gene % 11 + 1)) as f64);
    }
    let genes = checksum(matrix.genes().ids().iter().map(String::as_str));
    Ok(format!(
        "{} x {}: {total:.2}, {genes}",
        matrix.n_cells(),
        matrix.n_genes()
    ))
}

#[test]
#[ignore = "needs SCREPLICA_REFERENCE_DIR"]
fn public_files_give_what_anndata_and_scanpy_read() {
    let root = PathBuf::from(std::env::var_os("SCREPLICA_REFERENCE_DIR").unwrap());
    let expected = std::fs::read_to_string(crate::fixture("anndata_reads.tsv")).unwrap();
    let rows: Vec<Vec<_>> = expected
        .lines()
        .skip(1)
        .map(|x| x.split('\t').collect())
        .collect();
    let mut differences = Vec::new();
    for rows in rows.chunk_by(|a, b| a[..2] == b[..2]) {
        let (name, genome) = (rows[0][0], rows[0][1]);
        if name.contains(".zarr") && !cfg!(feature = "zarr") {
            continue;
        }
        let options = ReadOptions {
            genome: (!genome.is_empty()).then(|| genome.into()),
            rows: None,
        };
        let file = DataFile::open_all(&[root.join(name)], &options).unwrap();
        for row in rows {
            let found = describe(&file, row[2]).unwrap_or_else(|error| error.to_string());
            if found != row[3] {
                differences.push(format!("{row:?}: {found}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
