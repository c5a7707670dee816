//! A [`ContrastModel`] as a JSON file, to project other data sets later or elsewhere.
//!
//! The file is an object with `format` (`screplica-contrast`), `format_version`, `total` and `genes`,
//! each of which has the fields of a [`ModelGene`].
//!
//! ```
//! use screplica::model_file::{read_model, write_model};
//! use screplica::subsample::{ContrastModel, ModelGene};
//!
//! let gene = ModelGene { name: "ISG15".into(), mean: 1.0, scale: 0.5, floor: 0.0, ceiling: 6.0, loadings: vec![1.0] };
//! let model = ContrastModel::new(vec![gene], Some(10_000.0))?;
//! let file = tempfile::NamedTempFile::new()?;
//! write_model(file.path(), &model)?;
//! assert_eq!(read_model(file.path())?, model);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sc_io::{Error, Result, write_whole};
use sc_subsample::{ContrastModel, ModelGene};
use serde::{Deserialize, Serialize};

use crate::stored_format::StoredFormat;

/// A model of 60,000 genes and 50 axes takes under half of this.
const MAX_BYTES: u64 = 256 << 20;

fn format() -> StoredFormat {
    StoredFormat::new("screplica-contrast", 1)
}

#[derive(Deserialize, Serialize)]
struct Stored {
    #[serde(flatten)]
    format: StoredFormat,
    /// It may be null, but not left out, which would silently switch normalisation off.
    #[serde(deserialize_with = "Option::deserialize")]
    total: Option<f64>,
    genes: Vec<StoredGene>,
}

#[derive(Deserialize, Serialize)]
struct StoredGene(#[serde(with = "GeneFields")] ModelGene);

#[derive(Deserialize, Serialize)]
#[serde(remote = "ModelGene")]
struct GeneFields {
    name: String,
    mean: f64,
    scale: f64,
    floor: f64,
    ceiling: f64,
    loadings: Vec<f64>,
}

/// Saves a model. The file appears whole or not at all.
///
/// # Errors
/// If the file cannot be written.
pub fn write_model(path: impl AsRef<Path>, model: &ContrastModel) -> Result<()> {
    let stored = Stored {
        format: format(),
        total: model.total(),
        genes: model.genes().iter().cloned().map(StoredGene).collect(),
    };
    write_whole(path, |draft| {
        std::fs::write(draft, serde_json::to_string(&stored)? + "\n")
    })
}

/// Loads a model.
///
/// # Errors
/// If the file cannot be read, is no model, is of a later version, or is damaged.
pub fn read_model(path: impl AsRef<Path>) -> Result<ContrastModel> {
    let path = path.as_ref();
    read(path).map_err(|problem| Error::Read {
        path: path.to_owned(),
        problem: problem.to_string(),
    })
}

fn read(path: &Path) -> Result<ContrastModel, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it is larger than any model (256 MiB)".into());
    }
    format().check(&bytes, "model.json from `screplica contrast`")?;
    let Stored { total, genes, .. } = serde_json::from_slice(&bytes)?;
    let genes = genes.into_iter().map(|gene| gene.0).collect();
    Ok(ContrastModel::new(genes, total)?)
}
