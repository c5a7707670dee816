//! Where the labels and coordinates come from.

use ndarray::Array2;
use screplica::scoring::{self, numbered_columns};
use screplica::{Annotations, Dataset};

use crate::data::{self, DataArgs};
use crate::error::{Error, Result};
use crate::run::Run;

pub enum Input {
    Table(Annotations),
    Data(Box<Dataset>),
}

impl Input {
    pub fn open(args: &DataArgs, run: &mut Run) -> Result<Self> {
        let (options, path) = (args.options(), &args.paths()[0]);
        let name = path.to_string_lossy().to_lowercase();
        let is_data = [".h5ad", ".h5", ".loom"]
            .iter()
            .any(|end| name.ends_with(end));
        if is_data || path.is_dir() || args.paths().len() > 1 {
            return Ok(Self::Data(Box::new(args.open_accepting_log(run)?)));
        }
        if options.obs.is_some() || !options.filters.is_empty() {
            return Err(Error::Usage(
                "--obs and --where need a data file, not a table".into(),
            ));
        }
        data::read_table(run, path).map(Self::Table)
    }

    pub fn cells(&self) -> &Annotations {
        match self {
            Self::Table(cells) => cells,
            Self::Data(dataset) => dataset.cells(),
        }
    }

    /// Numbered columns if there are any, or else the file's embedding of that name.
    pub fn embedding(&self, name: &str) -> Result<Array2<f64>> {
        match (numbered_columns(self.cells(), name), self) {
            (Err(scoring::Error::NoColumns(_)), Self::Data(dataset)) => {
                Ok(dataset.cell_embedding(name)?)
            }
            (columns, _) => Ok(columns?),
        }
    }
}
