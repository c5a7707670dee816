//! The three files of a Matrix Market folder, which GEO stores side by side under a prefix.

use std::path::{Path, PathBuf};

use sc_core::Annotations;

use super::market::Market;
use super::{IDS, KINDS, gene_expression};
use crate::ReadOptions;
use crate::error::{Attempt, Problem};
use crate::format::{Opened, extension, is_zarr_folder};
use crate::frame::{Axis, Frame, Values, check_label};
use crate::text::Text;

fn name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The visible entries of a folder, sorted.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| !name(path).starts_with('.'));
    paths.sort();
    paths
}

/// A matrix that is there both plain and gzipped counts once.
fn matrices_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths = entries(folder);
    paths.retain(|path| extension(path) == "mtx" && path.is_file());
    paths.dedup_by(|gzipped, plain| gzipped.with_extension("") == *plain);
    paths
}

/// The matrices of a folder that has several with barcodes of their own, or else the path itself.
pub(crate) fn samples_in(path: &Path) -> Vec<PathBuf> {
    let matrices = matrices_in(path);
    let is_sample =
        |matrix: &PathBuf| name(matrix).contains("matrix.mtx") || own(matrix, "barcodes").is_some();
    match matrices.len() > 1 && matrices.iter().all(is_sample) && !is_zarr_folder(path) {
        true => matrices,
        false => vec![path.to_owned()],
    }
}

pub(crate) fn open_folder(folder: &Path, options: &ReadOptions) -> Attempt<Opened> {
    folder.read_dir()?;
    let list = |paths: &[PathBuf]| {
        paths
            .iter()
            .map(|x| name(x))
            .collect::<Vec<_>>()
            .join("`, `")
    };
    let mut matrices = matrices_in(folder);
    if let Some(main) = matrices.iter().find(|x| name(x).starts_with("matrix.mtx")) {
        matrices = vec![main.clone()];
    }
    match &matrices[..] {
        [matrix] => return open_market(matrix, options),
        [] => {}
        several => {
            return Err(Problem(format!(
                "it holds `{}`; give one of them",
                list(several)
            )));
        }
    }
    // Before version 3, each genome has a folder.
    let mut inner = entries(folder);
    inner.retain(|path| !matrices_in(path).is_empty());
    let genome = inner.iter().find(|path| Some(name(path)) == options.genome);
    match (genome, &inner[..]) {
        (Some(inner), _) => open_folder(inner, options),
        (None, [inner]) if options.genome.is_none() => open_folder(inner, options),
        (None, []) => Err(Problem(
            "the folder is no Zarr store and holds no matrix.mtx; to read several files, name each"
                .into(),
        )),
        (None, several) => Err(Problem(format!(
            "it has matrices in `{}`; name the folders to read, or choose a genome with the option `genome`",
            list(several)
        ))),
    }
}

/// What a matrix's name has before `matrix.mtx`, or else before `.mtx`.
fn prefix(matrix: &Path) -> String {
    let name = name(matrix);
    let stem = name.rsplit_once(".mtx").map_or(&*name, |(stem, _)| stem);
    stem.strip_suffix("matrix").unwrap_or(stem).to_owned()
}

fn beside(matrix: &Path, stem: &str) -> Option<PathBuf> {
    let names = [".tsv", ".tsv.gz", ".txt", ".txt.gz"].map(|end| format!("{stem}{end}"));
    names
        .iter()
        .map(|name| matrix.with_file_name(name))
        .find(|path| path.is_file())
}

fn own(matrix: &Path, kind: &str) -> Option<PathBuf> {
    let prefix = prefix(matrix);
    ["", "_", "."]
        .iter()
        .find_map(|joint| beside(matrix, &format!("{prefix}{joint}{kind}")))
}

/// Samples of one study may share a file of genes, but another's barcodes would be wrong.
fn companion(matrix: &Path, kinds: &[&str]) -> Attempt<PathBuf> {
    let may_share = kinds != ["barcodes"] || !name(matrix).contains("matrix.mtx");
    let shared = || {
        kinds
            .iter()
            .find_map(|kind| beside(matrix, kind))
            .filter(|_| may_share)
    };
    let found = kinds
        .iter()
        .find_map(|kind| own(matrix, kind))
        .or_else(shared);
    found.ok_or_else(|| {
        let wanted = format!("{}{}.tsv", prefix(matrix), kinds[0]);
        Problem(format!(
            "`{wanted}`, plain or gzipped, must be beside `{}`",
            name(matrix)
        ))
    })
}

pub(crate) fn open_market(matrix: &Path, options: &ReadOptions) -> Attempt<Opened> {
    let barcodes = companion(matrix, &["barcodes"])?;
    let features = companion(matrix, &["features", "genes"])?;
    let within = |path: &Path| {
        let name = name(path);
        move |Problem(problem)| Problem(format!("in `{name}`, {problem}"))
    };
    let market = Market::open(matrix).map_err(within(matrix))?;
    let longest = market.n_rows.max(market.n_columns);
    let [ids] = read_columns(&barcodes, longest).map_err(within(&barcodes))?;
    let genes = read_columns(&features, longest)
        .and_then(to_features)
        .map_err(within(&features))?;

    let (n_cells, n_genes) = (ids.len(), genes.len());
    let rows = match (market.n_rows, market.n_columns) {
        shape if shape == (n_genes, n_cells) => Axis::Genes,
        shape if shape == (n_cells, n_genes) => Axis::Cells,
        (n_rows, n_columns) => {
            return Err(Problem(format!(
                "`{}` is {n_rows} x {n_columns}, but `{}` has {n_genes} lines and `{}` has {n_cells}; \
                 these must have a line for each gene and cell, and no header",
                name(matrix),
                name(&features),
                name(&barcodes)
            )));
        }
    };
    Axis::Genes.check_length(&name(matrix), n_genes)?;
    let blocks = market.read(rows).map_err(within(matrix))?;
    let matrix = gene_expression(&genes, blocks, n_cells, options.genome.as_deref());
    Ok((Frame::new(ids), Box::new(matrix)))
}

/// Up to `N` columns of a file without a header. Those that it lacks are empty.
fn read_columns<const N: usize>(path: &Path, most_rows: usize) -> Attempt<[Vec<String>; N]> {
    let mut records = Text::open(path)?.records(b'\t')?;
    let mut columns = [const { Vec::new() }; N];
    let mut record = csv::ByteRecord::new();
    while records.next(&mut record)? {
        for (column, field) in columns.iter_mut().zip(&record) {
            check_label(&name(path), field.len())?;
            column.push(crate::text::label(field)?);
        }
        // One line more may be a header, which the caller's message allows for.
        if columns[0].len() > most_rows + 1 {
            return Err(Problem(
                "there are more lines than the matrix has rows or columns".into(),
            ));
        }
    }
    Ok(columns)
}

fn to_features([ids, names, kinds]: [Vec<String>; 3]) -> Attempt<Annotations> {
    if [&names, &kinds]
        .iter()
        .any(|x| !x.is_empty() && x.len() != ids.len())
    {
        return Err(Problem("some lines have fewer fields than others".into()));
    }
    if names.is_empty() {
        return Ok(Annotations::new(ids));
    }
    let named = names.into_iter().zip(&ids);
    let names = named.map(|(name, id)| if name.is_empty() { id.clone() } else { name });
    let mut features = Annotations::new(names.collect());
    for (name, texts) in [(IDS, ids), (KINDS, kinds)] {
        if !texts.is_empty() {
            let values = Values::Texts(texts.into_iter().map(Some).collect());
            features.insert(name, values.into_column())?;
        }
    }
    Ok(features)
}
