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
use std::path::{Path, PathBuf};

use sc_subsample::{ContrastModel, ModelGene};
use serde::{Deserialize, Serialize};

const FORMAT: &str = "screplica-contrast";
/// It rises when a key is removed or changes its meaning.
const FORMAT_VERSION: u32 = 1;
/// A model of 60,000 genes and 50 axes takes under half of this.
const MOST_BYTES: u64 = 256 << 20;

/// A model that cannot be saved or loaded.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} the model `{}`: {problem}", path.display())]
pub struct Error {
    action: &'static str,
    /// The file.
    pub path: PathBuf,
    /// What stands in the way.
    pub problem: String,
}

type Problem = Box<dyn std::error::Error>;

#[derive(Deserialize)]
struct Header {
    format: String,
    format_version: u32,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    format: String,
    format_version: u32,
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

/// Saves a model.
///
/// # Errors
/// If the file cannot be written.
pub fn write_model(path: impl AsRef<Path>, model: &ContrastModel) -> Result<(), Error> {
    let stored = Stored {
        format: FORMAT.into(),
        format_version: FORMAT_VERSION,
        total: model.total(),
        genes: model.genes().iter().cloned().map(StoredGene).collect(),
    };
    attempt("write", path.as_ref(), |path| {
        Ok(std::fs::write(
            path,
            serde_json::to_string(&stored)? + "\n",
        )?)
    })
}

/// Loads a model.
///
/// # Errors
/// If the file cannot be read, is no model, is of a later version, or is damaged.
pub fn read_model(path: impl AsRef<Path>) -> Result<ContrastModel, Error> {
    attempt("read", path.as_ref(), |path| {
        let mut bytes = Vec::new();
        if File::open(path)?
            .take(MOST_BYTES + 1)
            .read_to_end(&mut bytes)? as u64
            > MOST_BYTES
        {
            return Err("it is larger than any model (256 MiB)".into());
        }
        let foreign = |cause: String| {
            format!("it is not a whole model.json from `screplica contrast` ({cause})")
        };
        let header: Header =
            serde_json::from_slice(&bytes).map_err(|error| foreign(error.to_string()))?;
        if header.format != FORMAT {
            return Err(foreign(format!("its format is `{}`", header.format)).into());
        }
        if header.format_version != FORMAT_VERSION {
            let found = header.format_version;
            return Err(format!(
                "it has format version {found}, and this screplica reads version {FORMAT_VERSION}"
            )
            .into());
        }
        let Stored { total, genes, .. } = serde_json::from_slice(&bytes)?;
        Ok(ContrastModel::new(
            genes.into_iter().map(|gene| gene.0).collect(),
            total,
        )?)
    })
}

fn attempt<T>(
    action: &'static str,
    path: &Path,
    work: impl FnOnce(&Path) -> Result<T, Problem>,
) -> Result<T, Error> {
    work(path).map_err(|problem| Error {
        action,
        path: path.to_owned(),
        problem: problem.to_string(),
    })
}
