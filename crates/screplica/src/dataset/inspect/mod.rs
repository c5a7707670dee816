//! A first look at a file: what it holds, how the study is laid out, and how to analyse it.
//!
//! It samples every matrix and reads the one with counts in full, so that a bad value shows now.

mod command;
mod comparison;
mod cross_table;
mod roles;

use std::path::Path;
use std::sync::Arc;

use sc_core::{Annotations, CellSource, Progress};
use sc_io::{AbsentChunks, DataFile, Sample, SkippedColumn};

use super::cells::Cells;
use super::choice::Choice;
use super::{Candidate, Dataset, DatasetOptions, Join, Provenance, Result};
pub use cross_table::CrossTable;
pub use roles::Role;

/// What [`inspect`] looks at. A column that is not given is guessed from the columns' names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InspectOptions {
    /// The matrix, label table and filters.
    pub dataset: DatasetOptions,
    /// The column of donors.
    pub donor: Option<String>,
    /// The column of conditions.
    pub condition: Option<String>,
    /// The column of cell types.
    pub cell_type: Option<String>,
}

/// What a file holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The inputs, in the order of their cells.
    pub samples: Vec<Sample>,
    /// Every matrix.
    pub matrices: Vec<Candidate>,
    /// The matrix that an analysis would use, if one suits.
    pub chosen: Option<Provenance>,
    /// The cells that pass the filters, with the label table's columns.
    pub cells: Arc<Annotations>,
    /// The number of cells that do not.
    pub n_filtered_out: usize,
    /// How the label table was joined, if there is one.
    pub join: Option<Join>,
    /// The columns that could not be read.
    pub skipped_columns: Vec<SkippedColumn>,
    /// The arrays for which a Zarr store lacks chunks.
    pub absent_chunks: Vec<AbsentChunks>,
    /// The column of donors, if one was given or found.
    pub donor: Option<Role>,
    /// The column of conditions, likewise.
    pub condition: Option<Role>,
    /// The column of cell types, likewise.
    pub cell_type: Option<Role>,
    /// Cells by donor and condition.
    pub donors_by_condition: Option<CrossTable>,
    /// Cells by donor and cell type.
    pub donors_by_type: Option<CrossTable>,
    /// Why conditions cannot be compared across donors as things stand.
    pub obstacles: Vec<String>,
    /// If nothing stands in the way, a `screplica de` command, quoted for a shell.
    pub command: Option<String>,
}

/// Describes any file that can be read, whether or not it can be analysed.
///
/// ```
/// use screplica::{Annotations, Counts, InspectOptions, Silent, inspect, io};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("unlabelled.h5ad");
/// let (counts, ids) = (Counts::new(ndarray::array![[4]]), Annotations::new(vec!["a".into()]));
/// io::write_h5ad(&path, &counts, &ids, &ids, &Default::default(), &Silent)?;
///
/// let inspection = inspect(&path, &InspectOptions::default(), &Silent)?;
/// assert_eq!(inspection.chosen.unwrap().matrix, "X");
/// assert!(inspection.obstacles[0].contains("donors"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file or table cannot be read, or the options name something that it lacks.
pub fn inspect(
    path: impl AsRef<Path>,
    options: &InspectOptions,
    progress: &dyn Progress,
) -> Result<Inspection> {
    inspect_all(&[path], options, progress)
}

/// Describes several inputs together, each a sample.
///
/// # Errors
/// As [`inspect`].
pub fn inspect_all(
    paths: &[impl AsRef<Path>],
    options: &InspectOptions,
    progress: &dyn Progress,
) -> Result<Inspection> {
    let file = DataFile::open_all(paths, &options.dataset.read)?;
    if let Some(layer) = &options.dataset.layer {
        file.find_matrix(layer)?;
    }
    let cells = Cells::read(&file, &options.dataset)?;
    let [donor, condition, cell_type] = roles::assign(&cells.annotations, options)?;
    let by_donor = |other: &Option<Role>| {
        Some(CrossTable::from_labels(
            &donor.as_ref()?.labels,
            &other.as_ref()?.labels,
        ))
    };
    let mut inspection = Inspection {
        samples: file.samples().to_vec(),
        matrices: file
            .matrix_names()
            .iter()
            .map(|name| sample(&file, name))
            .collect(),
        chosen: None,
        cells: Arc::clone(&cells.annotations),
        n_filtered_out: file.cells().len() - cells.annotations.len(),
        join: cells.join.clone(),
        skipped_columns: file.skipped_columns().to_vec(),
        absent_chunks: file.absent_chunks(),
        donors_by_condition: by_donor(&condition),
        donors_by_type: by_donor(&cell_type),
        donor,
        condition,
        cell_type,
        obstacles: Vec::new(),
        command: None,
    };

    let depth = Dataset::of(file, cells, &options.dataset).and_then(|dataset| {
        inspection.chosen = Some(dataset.provenance().clone());
        dataset.scan("Checking counts", progress, &|_, _| {})?;
        roles::panel_depth(&dataset)
    });
    match (depth, comparison::propose(&inspection)) {
        (Ok(depth), Ok(comparison)) => {
            let depth = depth.as_deref();
            let line = command::de(paths, &options.dataset, &comparison, depth);
            inspection.command = Some(line);
        }
        (depth, comparison) => {
            let obstacles = depth.err().map(|error| error.to_string()).into_iter();
            inspection.obstacles = obstacles.chain(comparison.err()).collect();
        }
    }
    Ok(inspection)
}

fn sample(file: &DataFile, name: &str) -> Candidate {
    match Choice::examine(file, name) {
        Ok(choice) => choice.candidate(),
        Err(error) => Candidate::unreadable(name, &error),
    }
}
