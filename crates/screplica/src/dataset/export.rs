//! Writing a data set back out, with results beside its labels.

use std::path::Path;

use ndarray::{Array2, ArrayView2};
use sc_core::{Annotations, Column, Progress};
use sc_io::WriteOptions;

use super::{Dataset, Result};

/// The results that [`Dataset::write_h5ad`] adds.
#[derive(Clone, Debug, Default)]
pub struct Additions<'a> {
    /// Columns for `obs`, with a row for each cell of the data set.
    pub cell_columns: Vec<(&'a str, Column)>,
    /// Columns for `var`, with a row for each gene.
    pub gene_columns: Vec<(&'a str, Column)>,
    /// Arrays for `obsm`. Cells that one leaves out get NaN.
    pub cell_embeddings: Vec<Coordinates<'a>>,
    /// Arrays for `varm`. Genes that one leaves out get 0, as in scanpy's loadings.
    pub gene_embeddings: Vec<Coordinates<'a>>,
}

/// A named array with a row for all or some of the cells or genes.
#[derive(Clone, Debug)]
pub struct Coordinates<'a> {
    /// Its key, such as `X_pca`.
    pub name: &'a str,
    /// Its values.
    pub values: ArrayView2<'a, f64>,
    /// Each row's position in the data set, or `None` if there is a row for every one.
    pub rows: Option<&'a [usize]>,
}

/// A column that is written under another name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Renamed {
    /// The name that is taken, or that an `.h5ad` cannot hold.
    pub wanted: String,
    /// The name in the file.
    pub written: String,
}

impl Dataset {
    /// Streams the matrix, cells and genes in use into a compressed `.h5ad`, along with `additions`.
    ///
    /// No label is lost: a new column whose name is taken is written as `screplica_NAME`.
    ///
    /// ```
    /// use screplica::dataset::Additions;
    /// use screplica::{Annotations, Column, Counts, Dataset, Labels, Silent, io};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let (old, new) = (folder.path().join("old.h5ad"), folder.path().join("new.h5ad"));
    /// let (counts, ids) = (Counts::new(ndarray::array![[4]]), Annotations::new(vec!["a".into()]));
    /// io::write_h5ad(&old, &counts, &ids, &ids, &Default::default(), &Silent)?;
    ///
    /// let additions = Additions {
    ///     cell_columns: vec![("cluster", Column::Labels(Labels::from_names(["0"])))],
    ///     ..Default::default()
    /// };
    /// Dataset::open(old, &Default::default())?.write_h5ad(&new, &additions, &Silent)?;
    /// assert_eq!(io::DataFile::open(new)?.cells().labels("cluster")?.levels(), ["0"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If an addition has the wrong number of rows, `path` is one of the inputs, or a file cannot be read or written.
    pub fn write_h5ad(
        &self,
        path: impl AsRef<Path>,
        additions: &Additions<'_>,
        progress: &dyn Progress,
    ) -> Result<Vec<Renamed>> {
        self.check_not_input(path.as_ref())?;
        let mut renamed = Vec::new();
        let cells = extended(&self.cells, &additions.cell_columns, &mut renamed)?;
        let genes = extended(&self.genes, &additions.gene_columns, &mut renamed)?;
        let of_cells = spread(&additions.cell_embeddings, cells.len(), f64::NAN)?;
        let of_genes = spread(&additions.gene_embeddings, genes.len(), 0.0)?;
        let options = WriteOptions {
            gzip: true,
            cell_embeddings: of_cells.iter().map(|(name, x)| (*name, x.view())).collect(),
            gene_embeddings: of_genes.iter().map(|(name, x)| (*name, x.view())).collect(),
        };
        sc_io::write_h5ad(path, self, &cells, &genes, &options, progress)?;
        Ok(renamed)
    }
}

fn extended(
    table: &Annotations,
    added: &[(&str, Column)],
    renamed: &mut Vec<Renamed>,
) -> Result<Annotations> {
    let mut extended = Annotations::new(table.ids().to_vec());
    let added = added.iter().map(|(name, column)| (*name, column));
    for (wanted, column) in table.columns().chain(added) {
        let mut written = wanted.replace(['/', '\0'], "_");
        while matches!(&*written, "" | "." | "_index")
            || extended.columns().any(|(name, _)| name == written)
        {
            written.insert_str(0, "screplica_");
        }
        extended.insert(&written, column.clone())?;
        if written != wanted {
            let wanted = wanted.to_owned();
            renamed.push(Renamed { wanted, written });
        }
    }
    Ok(extended)
}

fn spread<'a>(
    embeddings: &[Coordinates<'a>],
    n_rows: usize,
    absent: f64,
) -> Result<Vec<(&'a str, Array2<f64>)>> {
    let spread = |&Coordinates { name, values, rows }: &Coordinates<'a>| {
        let Some(rows) = rows else {
            return Ok((name, values.to_owned()));
        };
        let what = format!("rows of `{name}` that lie in the data set");
        let n_inside = rows.iter().filter(|&&row| row < n_rows).count();
        sc_core::Error::check_length(&what, n_inside, rows.len())?;
        sc_core::Error::check_length(&what, n_inside, values.nrows())?;
        let mut all = Array2::from_elem((n_rows, values.ncols()), absent);
        for (&row, values) in rows.iter().zip(values.rows()) {
            all.row_mut(row).assign(&values);
        }
        Ok((name, all))
    };
    embeddings.iter().map(spread).collect()
}
