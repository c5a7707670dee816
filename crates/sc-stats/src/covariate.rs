//! Columns of annotations as numbers for a linear model.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use sc_core::{Annotations, Column, Labels};

use crate::{Error, Result};

/// Words that mark a column of numbers as identifiers.
const IDENTIFIERS: [&str; 22] = [
    "batch",
    "center",
    "centre",
    "channel",
    "chemistry",
    "chip",
    "cluster",
    "cohort",
    "donor",
    "experiment",
    "flowcell",
    "group",
    "id",
    "lane",
    "library",
    "plate",
    "pool",
    "replicate",
    "run",
    "sample",
    "site",
    "well",
];
/// Words that mark it as a measurement all the same, as in `library_size`.
const MEASUREMENTS: [&str; 8] = [
    "age", "count", "counts", "depth", "score", "size", "time", "weight",
];

/// How a covariate enters a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CovariateKind {
    /// As a straight line.
    Numeric,
    /// With a mean for each value.
    Categorical,
}

impl fmt::Display for CovariateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Numeric => "numeric",
            Self::Categorical => "categorical",
        })
    }
}

/// A column to adjust for. It parses from `age`, `age:numeric` or `batch:categorical`.
///
/// ```
/// use sc_core::{Annotations, Column};
/// use sc_stats::{Covariate, CovariateKind};
///
/// let mut cells = Annotations::new(vec!["a".into(), "b".into(), "c".into()]);
/// cells.insert("batch", Column::Integers(vec![Some(1), Some(2), Some(10)]))?;
/// let kind = |text: &str| Covariate::from(text).read(&cells).map(|values| values.kind());
/// assert_eq!(kind("batch")?, CovariateKind::Categorical);
/// assert_eq!(kind("batch:numeric")?, CovariateKind::Numeric);
/// # Ok::<(), sc_stats::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Covariate {
    /// The column's name.
    pub column: String,
    /// Its kind. If not set, numbers are numeric, except whole ones in a column named like an
    /// identifier (`batch`, `pool`, `lane`, `site` and so on); all else is categorical.
    pub kind: Option<CovariateKind>,
}

impl From<&str> for Covariate {
    fn from(text: &str) -> Self {
        let (column, kind) = match text.rsplit_once(':') {
            Some((column, "numeric")) => (column, Some(CovariateKind::Numeric)),
            Some((column, "categorical")) => (column, Some(CovariateKind::Categorical)),
            _ => (text, None),
        };
        Self {
            column: column.to_owned(),
            kind,
        }
    }
}

impl FromStr for Covariate {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl Covariate {
    /// Reads the column as its kind says.
    ///
    /// # Errors
    /// If there is no such column, if it is to be numeric and is not, or if it has no set kind and
    /// is mostly numbers with some other text, such as `90+` among ages.
    pub fn read(&self, annotations: &Annotations) -> Result<CovariateValues> {
        let column = annotations.column(&self.column)?;
        let name = &self.column;
        let categorical = || Ok(CovariateValues::Categorical(column.to_labels()));
        match (self.kind, column.to_numbers()) {
            (Some(CovariateKind::Categorical), _) => categorical(),
            (Some(CovariateKind::Numeric), Ok(numbers)) => Ok(CovariateValues::Numeric(numbers)),
            (Some(CovariateKind::Numeric), Err(cause)) => Err(Error::Design(format!(
                "the covariate `{name}` cannot be numeric: {cause}"
            ))),
            (None, _) if matches!(column, Column::Booleans(_)) => categorical(),
            (None, Ok(numbers))
                if self.names_identifiers()
                    && numbers.iter().flatten().all(|x| x.fract() == 0.0) =>
            {
                categorical()
            }
            (None, Ok(numbers)) => Ok(CovariateValues::Numeric(numbers)),
            (None, Err(cause))
                if !self.names_identifiers() && is_mostly_numbers(&column.to_labels()) =>
            {
                Err(Error::Design(format!(
                    "the covariate `{name}` is mostly numbers, but {cause}; mend or blank that value, \
                     or ask for `{name}:categorical`"
                )))
            }
            (None, Err(_)) => categorical(),
        }
    }

    fn names_identifiers(&self) -> bool {
        let name = self.column.to_lowercase();
        let words: Vec<&str> = name.split(|letter: char| !letter.is_alphabetic()).collect();
        let has = |known: &[&str]| words.iter().any(|word| known.contains(word));
        (has(&IDENTIFIERS) || name.contains("batch")) && !has(&MEASUREMENTS)
    }
}

fn is_mostly_numbers(labels: &Labels) -> bool {
    let numbers = labels
        .levels()
        .iter()
        .filter(|level| level.trim().parse::<f64>().is_ok());
    2 * numbers.count() > labels.n_levels()
}

/// A covariate's value for each row.
#[derive(Clone, Debug, PartialEq)]
pub enum CovariateValues {
    /// Numbers, which make one term of a model.
    Numeric(Vec<Option<f64>>),
    /// Categories, each but the first of which makes an indicator term.
    Categorical(Labels),
}

impl CovariateValues {
    /// The kind that was taken.
    pub fn kind(&self) -> CovariateKind {
        match self {
            Self::Numeric(_) => CovariateKind::Numeric,
            Self::Categorical(_) => CovariateKind::Categorical,
        }
    }

    /// The number of terms that it adds to a model.
    pub fn n_terms(&self) -> usize {
        match self {
            Self::Numeric(_) => 1,
            Self::Categorical(labels) => labels.n_levels().saturating_sub(1),
        }
    }

    /// Whether a row has a value.
    pub fn is_known(&self, row: usize) -> bool {
        match self {
            Self::Numeric(numbers) => numbers[row].is_some(),
            Self::Categorical(labels) => labels.code(row).is_some(),
        }
    }

    /// The one term that may be other than 0 in a row, with its value.
    pub fn term(&self, row: usize) -> Option<(usize, f64)> {
        match self {
            Self::Numeric(numbers) => Some((0, numbers[row]?)),
            Self::Categorical(labels) => Some((labels.code(row)?.checked_sub(1)?, 1.0)),
        }
    }
}
