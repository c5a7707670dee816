//! Why a file cannot be analysed.

use std::path::PathBuf;

use super::{Candidate, Content};

/// The result of opening a data set.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file, table or filter that gives nothing to analyse.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read or written.
    #[error(transparent)]
    Io(#[from] sc_io::Error),
    /// A value, column or label is at fault.
    #[error(transparent)]
    Data(#[from] sc_core::Error),
    /// The file has no matrix, no cells or no genes.
    #[error("the file has no {0}")]
    Lacks(&'static str),
    /// No matrix, or not the one asked for, holds values that the analysis can use.
    #[error("{needed} are needed, but {}", list(candidates))]
    Unsuitable {
        /// What would do.
        needed: &'static str,
        /// The matrices that were looked at.
        candidates: Vec<Candidate>,
    },
    /// Several matrices would do, and they differ.
    #[error("several matrices would do: {}; choose one with the option `layer`", list(.0))]
    Ambiguous(Vec<Candidate>),
    /// Two inputs, named here, hold different kinds of values.
    #[error("the inputs differ: `{}` holds {}, but `{}` holds {}", .0[0].0, .0[0].1, .0[1].0, .0[1].1)]
    Mixed([(String, Content); 2]),
    /// The label table cannot be matched to the cells.
    #[error("cannot join {} to the cells: {problem}", path.display())]
    Join {
        /// The table.
        path: PathBuf,
        /// What stands in the way.
        problem: String,
    },
    /// A file that is to be written is one of the inputs.
    #[error("{} is an input, and would be replaced; write to another path", .0.display())]
    ReplacesInput(PathBuf),
    /// A filter is not written as `COLUMN=VALUE`.
    #[error("`{0}` must be COLUMN=VALUE")]
    Filter(String),
    /// No cell passes these filters.
    #[error("no cell has {0}")]
    NoCells(String),
    /// A column cannot serve as the cells' depths.
    #[error("column `{column}` must give every cell's total count, but {problem}")]
    Depth {
        /// The column.
        column: String,
        /// What it holds instead.
        problem: String,
    },
}

fn list(candidates: &[Candidate]) -> String {
    let described: Vec<_> = candidates.iter().map(Candidate::to_string).collect();
    described.join("; ")
}
