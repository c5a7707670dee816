//! Embeddings that were made elsewhere.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayView2, Axis};
use sc_core::{Annotations, Column, Seed};
use sc_imbalance::{Cells, Error, Integrator, Metadata, Plan, Result};

use super::{check_unique, failed};

/// Reads the coordinates of some cells from a CSV or TSV: a header, then each cell's id and coordinates.
///
/// ```
/// let file = tempfile::NamedTempFile::new()?;
/// std::fs::write(&file, "cell,x,y\nb,3,4\nc,5,6\na,1,2\n")?;
/// let embedding = screplica::integration::read_embedding(&file, &["a".into(), "b".into()])?;
/// assert_eq!(embedding, ndarray::array![[1.0, 2.0], [3.0, 4.0]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If a cell has no row or two, or a coordinate is missing or no number.
pub fn read_embedding(path: impl AsRef<Path>, ids: &[String]) -> Result<Array2<f64>> {
    read_rows(path.as_ref(), ids, Rows::AtLeast)
}

/// Whether a file may have rows for other cells too.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rows {
    AtLeast,
    Exactly,
}

pub(super) fn read_rows(path: &Path, ids: &[String], rows: Rows) -> Result<Array2<f64>> {
    check_unique(ids)?;
    let table = sc_io::read_table(path).map_err(Error::other)?;
    join(&table, ids, rows).map_err(failed("use the embedding", path))
}

fn join(table: &Annotations, ids: &[String], allowed: Rows) -> Result<Array2<f64>, String> {
    let mut row_of = HashMap::new();
    if let Some((_, id)) = (0..)
        .zip(table.ids())
        .find(|&(row, id)| row_of.insert(id.as_str(), row).is_some())
    {
        return Err(format!("it has two rows for cell `{id}`"));
    }
    let find = |id: &String| {
        row_of.remove(id.trim()).ok_or_else(|| {
            format!("it has no row for cell `{id}`; its first line must name the columns, and its first column hold the cell ids")
        })
    };
    let rows: Vec<usize> = ids.iter().map(find).collect::<Result<_, _>>()?;
    if let Some(id) = row_of.keys().min().filter(|_| allowed == Rows::Exactly) {
        return Err(format!(
            "it has a row for cell `{id}`, which is not in this run; it may be of another run or plan"
        ));
    }
    let mut columns = table.columns().peekable();
    columns.next_if(|(_, first)| {
        first
            .to_labels()
            .names()
            .eq(table.ids().iter().map(|id| Some(id.as_str())))
    });
    let has_fractions = table
        .columns()
        .any(|(_, column)| matches!(column, Column::Numbers(_)));
    let mut embedding = Array2::zeros((ids.len(), columns.len()));
    for ((name, column), mut target) in columns.zip(embedding.columns_mut()) {
        if has_fractions
            && matches!(column, Column::Integers(_) | Column::Booleans(_))
            && (2..table.len()).contains(&column.to_labels().n_levels())
        {
            return Err(format!(
                "column `{name}` holds whole numbers, as labels do; keep only the ids and coordinates"
            ));
        }
        let numbers = column
            .select(&rows)
            .to_numbers()
            .map_err(|error| format!("in column `{name}`, {error}"))?;
        for ((x, number), id) in target.iter_mut().zip(numbers).zip(ids) {
            *x = number.ok_or_else(|| format!("cell `{id}` has no value in column `{name}`"))?;
        }
    }
    match embedding.ncols() {
        0 => Err("it has no column besides the ids".into()),
        _ => Ok(embedding),
    }
}

/// One method's embeddings of the runs of a plan, as `run_1.tsv` or `run_1.csv` and so on in one folder.
#[derive(Clone, Debug)]
pub struct SavedEmbeddings {
    name: String,
    /// In order of run.
    files: Vec<PathBuf>,
    stamps: String,
}

impl SavedEmbeddings {
    /// Finds a file for every run.
    ///
    /// # Errors
    /// If a run has none, or two.
    pub fn open(name: &str, folder: impl AsRef<Path>, plan: &Plan) -> Result<Self> {
        let (folder, mut files, mut missing) = (folder.as_ref(), Vec::new(), Vec::new());
        let refuse = |problem: String| Err(failed("use the embeddings in", folder)(problem));
        folder
            .read_dir()
            .map_err(failed("read the folder", folder))?;
        for number in plan.runs().map(|run| run.number()) {
            let names = ["tsv", "csv"].map(|ending| folder.join(format!("run_{number}.{ending}")));
            match names
                .iter()
                .filter(|path| path.is_file())
                .collect::<Vec<_>>()[..]
            {
                [] => missing.push(number),
                [path] => files.push(path.clone()),
                _ => return refuse(format!("it has both run_{number}.tsv and run_{number}.csv")),
            }
        }
        if let Some(first) = missing.first() {
            let (n_missing, n_runs) = (missing.len(), missing.len() + files.len());
            return refuse(format!(
                "it lacks {n_missing} of the plan's {n_runs} runs, the first being run_{first}.tsv"
            ));
        }
        let stamps = files
            .iter()
            .flat_map(std::fs::metadata)
            .map(|file| format!("{} {:?} ", file.len(), file.modified().ok()));
        Ok(Self {
            name: name.to_owned(),
            stamps: stamps.collect(),
            files,
        })
    }
}

impl Integrator for SavedEmbeddings {
    fn name(&self) -> &str {
        &self.name
    }

    fn integrate(&self, cells: &Cells<'_>, _: Seed) -> Result<Array2<f64>> {
        let file = cells
            .run
            .and_then(|number| self.files.get(number.checked_sub(1)?));
        read_rows(
            file.ok_or_else(|| Error::other("it has embeddings for the runs of its plan only"))?,
            cells.ids,
            Rows::Exactly,
        )
    }

    fn settings(&self) -> String {
        format!("{:?} {}", self.files.first(), self.stamps)
    }
}

/// One embedding of a whole data set, for a diagnosis.
#[derive(Clone, Debug)]
pub struct GivenEmbedding {
    name: String,
    ids: Vec<String>,
    embedding: Array2<f64>,
}

impl GivenEmbedding {
    /// Reads the rows of the cells that have a batch, as [`read_embedding`] does.
    ///
    /// # Errors
    /// As [`read_embedding`].
    pub fn read(name: &str, path: impl AsRef<Path>, metadata: &Metadata<'_>) -> Result<Self> {
        let ids = with_batch(metadata).1;
        Ok(Self {
            name: name.to_owned(),
            embedding: read_embedding(path, &ids)?,
            ids,
        })
    }

    /// Takes a row for each cell of the data, such as those of [`Dataset::cell_embedding`](crate::Dataset::cell_embedding).
    ///
    /// # Errors
    /// If the rows are not as many as the cells.
    pub fn new(
        name: &str,
        embedding: ArrayView2<'_, f64>,
        metadata: &Metadata<'_>,
    ) -> Result<Self> {
        sc_core::Error::check_length(
            "rows of the embedding",
            embedding.nrows(),
            metadata.ids.len(),
        )?;
        let (rows, ids) = with_batch(metadata);
        Ok(Self {
            name: name.to_owned(),
            embedding: embedding.select(Axis(0), &rows),
            ids,
        })
    }
}

/// The positions and ids of the cells that have a batch.
fn with_batch(metadata: &Metadata<'_>) -> (Vec<usize>, Vec<String>) {
    let cells = metadata
        .ids
        .iter()
        .zip(metadata.batches.codes())
        .enumerate();
    cells
        .filter_map(|(cell, (id, batch))| batch.map(|_| (cell, id.clone())))
        .unzip()
}

impl Integrator for GivenEmbedding {
    fn name(&self) -> &str {
        &self.name
    }

    fn integrate(&self, cells: &Cells<'_>, _: Seed) -> Result<Array2<f64>> {
        match cells.ids == self.ids {
            true => Ok(self.embedding.clone()),
            false => Err(Error::other("it is an embedding of other cells")),
        }
    }
}
