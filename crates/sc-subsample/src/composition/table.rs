//! Telling the cell types of a table with a row for each sample from the columns that describe samples.
//!
//! Taking an age for a cell type, or missing a type, changes every share. So a column is taken or
//! passed over only for a reason that can be shown, and a table that leaves doubt is refused.

use std::fmt;

use ndarray::Array2;
use sc_core::{Annotations, Column};

use super::counts::{MAX_CELLS, check_types};
use crate::{Error, Result, StudyOptions};

/// A column with one of these words in its name describes the sample, unless it also speaks of cells.
const DESCRIPTIVE: &str = "age batch bmi date day days donor dose duration ethnicity gender height \
    hour hours id individual lane month months participant patient pmi pool replicate rin sample \
    score sex subject timepoint visit week weeks weight year years";
/// So does one whose name has only these words, and no digit.
const BARE: &str = "all cell cells center centre cohort condition count counts grade group index \
    library mouse n ncells no num number of rep run severity site size stage status sum time total";

/// Which columns of a table are cell types, where that should not be inferred.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CountTableOptions {
    /// If there are any, exactly these columns are the cell types.
    pub types: Vec<String>,
    /// These columns are not.
    pub not_types: Vec<String>,
}

/// Why a column of numbers was not taken for a cell type. It prints as a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NotAType {
    /// The options say so.
    Asked,
    /// Its name is that of something known about a sample, such as `age`.
    Descriptive,
    /// It holds fractions.
    Measurement,
    /// It is the sum of the types.
    Total,
}

impl fmt::Display for NotAType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Asked => "not a cell type, as asked",
            Self::Descriptive => "not a cell type: its name describes the sample",
            Self::Measurement => "not a cell type: it holds fractions",
            Self::Total => "not a cell type: it is the sum of the others",
        })
    }
}

/// The counts in a table that has a row for each sample and a column for each cell type.
///
/// ```
/// use sc_core::{Annotations, Column, Labels};
/// use sc_subsample::{CountTable, StudyOptions};
///
/// let mut table = Annotations::new(vec!["d1".into(), "d2".into()]);
/// table.insert("donor", Column::Labels(Labels::from_names(["d1", "d2"])))?;
/// table.insert("state", Column::Labels(Labels::from_names(["ill", "well"])))?;
/// for (name, values) in [("age", [61, 48]), ("B", [120, 95]), ("T", [800, 910])] {
///     table.insert(name, Column::Integers(values.map(Some).into()))?;
/// }
/// let counts = CountTable::new(&table, &StudyOptions::new("donor", "state", "ill"), &Default::default())?;
/// assert_eq!(counts.types, ["B", "T"]);
/// # Ok::<(), sc_subsample::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CountTable {
    /// The columns that were taken for cell types.
    pub types: Vec<String>,
    /// Rows × types. A row without a donor or a condition, such as one of totals, holds zeros.
    pub counts: Array2<u64>,
    /// The columns of numbers that were passed over, apart from those of the design.
    pub passed_over: Vec<(String, NotAType)>,
}

impl CountTable {
    /// Finds the cell types among the columns that `design` does not use, and reads their counts.
    ///
    /// # Errors
    /// If a type's column holds anything but counts, the types cannot be told from other numbers, or
    /// there are fewer than two.
    pub fn new(
        table: &Annotations,
        design: &StudyOptions,
        options: &CountTableOptions,
    ) -> Result<Self> {
        for name in options.types.iter().chain(&options.not_types) {
            table.column(name)?;
        }
        let (donors, conditions) = (
            table.labels(&design.donor)?,
            table.labels(&design.condition)?,
        );
        let rows: Vec<usize> = (0..table.len())
            .filter(|&row| donors.code(row).and(conditions.code(row)).is_some())
            .collect();
        if rows.is_empty() {
            let (donor, condition) = (&design.donor, &design.condition);
            return Err(Error::Input(format!(
                "no row has a value in both `{donor}` and `{condition}`"
            )));
        }
        let is_covariate = |name: &str| {
            design
                .covariates
                .iter()
                .any(|covariate| covariate.column == name)
        };

        let (mut types, mut passed_over) = (Vec::new(), Vec::new());
        // The number of columns of text, or of the design, before each type.
        let (mut n_breaks, mut blocks) = (0, Vec::new());
        for (name, column) in table.columns() {
            let is_in = |names: &[String]| names.iter().any(|known| known == name);
            let column = column.select(&rows);
            let reason = if is_in(&options.types) {
                None
            } else if name == design.donor || name == design.condition || !is_numeric(&column) {
                n_breaks += usize::from(options.types.is_empty());
                continue;
            } else if is_covariate(name) {
                continue;
            } else if is_in(&options.not_types) || !options.types.is_empty() {
                Some(NotAType::Asked)
            } else if is_descriptive(name) {
                Some(NotAType::Descriptive)
            } else {
                is_measurement(&column).then_some(NotAType::Measurement)
            };
            if let Some(reason) = reason {
                passed_over.push((name.to_owned(), reason));
                continue;
            }
            let row_name = |at: usize| table.ids()[rows[at]].clone();
            types.push((
                name.to_owned(),
                read_counts(name, &column, row_name).map_err(Error::Columns)?,
            ));
            blocks.push(n_breaks);
        }
        check_types(types.len())?;
        if let Some(at) = find_total(&types).filter(|_| options.types.is_empty()) {
            passed_over.push((types.remove(at).0, NotAType::Total));
            blocks.remove(at);
        }
        let (types, columns): (Vec<String>, Vec<Vec<u64>>) = types.into_iter().unzip();
        require_one_block(&types, &blocks)?;

        let mut counts = Array2::zeros((table.len(), types.len()));
        for (cell_type, column) in columns.iter().enumerate() {
            rows.iter()
                .zip(column)
                .for_each(|(&row, &count)| counts[[row, cell_type]] = count);
        }
        Ok(Self {
            types,
            counts,
            passed_over,
        })
    }

    /// Each row's number of cells.
    pub fn totals(&self) -> Vec<usize> {
        self.counts
            .rows()
            .into_iter()
            .map(|row| row.sum() as usize)
            .collect()
    }

    /// Reads one column as numbers of cells, as a table with a row for each sample and type has.
    ///
    /// # Errors
    /// If there is no such column, or it holds anything but counts.
    pub fn read_column(table: &Annotations, name: &str) -> Result<Vec<usize>> {
        let counts = read_counts(name, table.column(name)?, |row| table.ids()[row].clone())
            .map_err(Error::Input)?;
        Ok(counts.into_iter().map(|count| count as usize).collect())
    }
}

/// Whether most values are numbers, however they are punctuated. A few slips must not hide a type.
fn is_numeric(column: &Column) -> bool {
    let Column::Labels(labels) = column else {
        return !matches!(column, Column::Booleans(_)) && column.to_labels().n_levels() > 0;
    };
    let is_number = |text: &&str| {
        let is_mark = |c: char| c.is_whitespace() || ".,'’%".contains(c);
        text.parse::<f64>().is_ok() || text.chars().all(|c| c.is_ascii_digit() || is_mark(c))
    };
    let values = labels
        .names()
        .flatten()
        .filter(|text| !["NA", "N/A", "NaN", "nan", "-"].contains(text));
    2 * values.clone().filter(is_number).count() > values.count()
}

fn is_descriptive(name: &str) -> bool {
    // `SampleID` and `AgeYears` have two words each.
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let spaced = spaced.to_lowercase();
    let words: Vec<&str> = spaced
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    let among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_bare = !name.contains(char::is_numeric) && words.iter().all(|word| among(BARE, word));
    let names_cells = words
        .iter()
        .any(|word| among("associated cell cells", word));
    is_bare
        || words == ["unnamed"]
        || (!names_cells && words.iter().any(|word| among(DESCRIPTIVE, word)))
}

/// Whether most values are fractions, and cannot be counts whose thousands are marked, as in `1.385`.
fn is_measurement(column: &Column) -> bool {
    let Column::Numbers(values) = column else {
        return false;
    };
    let known = values.iter().flatten();
    let fractions: Vec<f64> = known
        .clone()
        .copied()
        .filter(|x| x.fract() != 0.0)
        .collect();
    let have_decimals = |n: i32| {
        fractions.iter().all(|x| {
            let shifted = x * 10_f64.powi(n);
            (shifted - shifted.round()).abs() < 1e-6
        })
    };
    let may_be_counts = have_decimals(3) && !have_decimals(2) && fractions.iter().all(|&x| x > 1.0);
    2 * fractions.len() > known.count() && !may_be_counts
}

fn read_counts(
    name: &str,
    column: &Column,
    row_name: impl Fn(usize) -> String,
) -> Result<Vec<u64>, String> {
    let labels = column.to_labels();
    let read = |(row, text): (usize, Option<&str>)| {
        let number = text.and_then(|text| text.parse::<f64>().ok());
        let count = number.filter(|x| x.fract() == 0.0 && (0.0..=MAX_CELLS as f64).contains(x));
        count.map(|count| count as u64).ok_or_else(|| {
            format!(
                "column `{name}` has {} in row `{}`; a count of cells is a whole number, written \
                 without separators, and 0 if there are none",
                text.map_or("no value".into(), |text| format!("`{text}`")),
                row_name(row)
            )
        })
    };
    labels.names().enumerate().map(read).collect()
}

/// The column that is the sum of two or more others in every row.
fn find_total(types: &[(String, Vec<u64>)]) -> Option<usize> {
    let n_rows = types.get(2)?.1.len();
    let sums: Vec<u64> = (0..n_rows)
        .map(|row| types.iter().map(|(_, counts)| counts[row]).sum())
        .collect();
    let is_total = |counts: &[u64]| {
        counts
            .iter()
            .zip(&sums)
            .all(|(count, &sum)| 2 * count == sum)
    };
    types.iter().position(|(_, counts)| is_total(counts))
}

/// Types stand side by side. Whole numbers elsewhere could as well be a clinical score.
fn require_one_block(types: &[String], blocks: &[usize]) -> Result<()> {
    let Some(main) = blocks
        .chunk_by(|a, b| a == b)
        .max_by_key(|block| block.len())
        .filter(|_| blocks.len() > 1)
    else {
        return Err(Error::Columns(format!(
            "the table needs a column of counts for each of two or more cell types, but has {}. \
             Counts are whole numbers of cells, not shares",
            types
                .first()
                .map_or("none".into(), |only| format!("only `{only}`"))
        )));
    };
    let apart = types
        .iter()
        .zip(blocks)
        .filter(|(_, block)| **block != main[0]);
    let apart: Vec<&str> = apart.map(|(name, _)| name.as_str()).take(10).collect();
    if apart.is_empty() {
        return Ok(());
    }
    Err(Error::Columns(format!(
        "cannot tell whether the whole numbers in `{}` count cells, since other columns stand \
         between them and the rest of the counts",
        apart.join("`, `")
    )))
}
