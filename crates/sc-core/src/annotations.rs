//! Tables that describe cells, genes or donors.

use crate::{Error, Labels, Result};

/// One column of [`Annotations`].
///
/// ```
/// use sc_core::Column;
///
/// let batch = Column::Integers(vec![Some(10), Some(2), None]);
/// assert_eq!(batch.to_labels().levels(), ["2", "10"]);
/// assert_eq!(batch.to_numbers()?, [Some(10.0), Some(2.0), None]);
/// # Ok::<(), sc_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Categories or free text.
    Labels(Labels),
    /// Whole numbers.
    Integers(Vec<Option<i64>>),
    /// Real numbers. NaN reads as missing.
    Numbers(Vec<Option<f64>>),
    /// Truth values. As labels they read `True` and `False`, as pandas prints them.
    Booleans(Vec<Option<bool>>),
}

impl Column {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Labels(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Numbers(values) => values.len(),
            Self::Booleans(values) => values.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads the column as categories. The levels of numbers are in numeric order.
    pub fn to_labels(&self) -> Labels {
        match self {
            Self::Labels(labels) => labels.clone(),
            Self::Integers(values) => sorted_labels(values, i64::cmp, i64::to_string),
            Self::Numbers(values) => {
                // Adding zero makes −0 and 0 one level.
                sorted_labels(
                    &without_nan(values),
                    |a, b| (a + 0.0).total_cmp(&(b + 0.0)),
                    |x| (x + 0.0).to_string(),
                )
            }
            Self::Booleans(values) => sorted_labels(values, bool::cmp, |&x| {
                if x { "True" } else { "False" }.to_owned()
            }),
        }
    }

    /// Reads the column as numbers.
    ///
    /// # Errors
    /// If a label in use does not spell a finite number, or a number is infinite.
    pub fn to_numbers(&self) -> Result<Vec<Option<f64>>> {
        let numbers: Vec<_> = match self {
            Self::Labels(labels) => {
                let parse = |name: &str| {
                    name.trim()
                        .parse()
                        .map_err(|_| Error::NotANumber(name.into()))
                };
                labels
                    .names()
                    .map(|name| name.map(parse).transpose())
                    .collect::<Result<_>>()?
            }
            Self::Integers(values) => values.iter().map(|x| x.map(|x| x as f64)).collect(),
            Self::Numbers(values) => without_nan(values),
            Self::Booleans(values) => values.iter().map(|x| x.map(f64::from)).collect(),
        };
        match numbers.iter().flatten().find(|x| !x.is_finite()) {
            Some(x) => Err(Error::NotANumber(x.to_string())),
            None => Ok(numbers),
        }
    }

    /// The given rows.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row]).collect()
        }
        match self {
            Self::Labels(labels) => Self::Labels(labels.select(rows)),
            Self::Integers(values) => Self::Integers(pick(values, rows)),
            Self::Numbers(values) => Self::Numbers(pick(values, rows)),
            Self::Booleans(values) => Self::Booleans(pick(values, rows)),
        }
    }
}

fn without_nan(values: &[Option<f64>]) -> Vec<Option<f64>> {
    values.iter().map(|x| x.filter(|x| !x.is_nan())).collect()
}

fn sorted_labels<T: Copy>(
    values: &[Option<T>],
    order: impl Fn(&T, &T) -> std::cmp::Ordering,
    spell: impl Fn(&T) -> String,
) -> Labels {
    let mut distinct: Vec<T> = values.iter().flatten().copied().collect();
    distinct.sort_unstable_by(&order);
    distinct.dedup_by(|a, b| order(a, b).is_eq());
    let codes = values
        .iter()
        .map(|x| x.map(|x| distinct.partition_point(|d| order(d, &x).is_lt())));
    Labels::from_codes(distinct.iter().map(spell).collect(), codes)
        .expect("distinct values are spelled differently, and each value is among them")
}

/// An id and any number of named columns for each cell, gene or donor.
///
/// ```
/// use sc_core::{Annotations, Column, Labels};
///
/// let mut cells = Annotations::new(vec!["c1".into(), "c2".into()]);
/// cells.insert("donor", Column::Labels(Labels::from_names(["a", "b"])))?;
/// assert_eq!(cells.labels("donor")?.n_levels(), 2);
/// assert!(cells.column("Donor").is_err());
/// # Ok::<(), sc_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    ids: Vec<String>,
    columns: Vec<(String, Column)>,
}

impl Annotations {
    /// A table with these rows and no columns.
    pub fn new(ids: Vec<String>) -> Self {
        Self {
            ids,
            columns: Vec::new(),
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Each row's id.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }

    /// The columns with their names, in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, &Column)> {
        self.columns
            .iter()
            .map(|(name, column)| (name.as_str(), column))
    }

    /// Adds a column, or replaces the one of that name.
    ///
    /// # Errors
    /// If its length is not the table's.
    pub fn insert(&mut self, name: &str, column: Column) -> Result<()> {
        Error::check_length(
            &format!("rows of column `{name}`"),
            column.len(),
            self.len(),
        )?;
        match self.columns.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = column,
            None => self.columns.push((name.to_owned(), column)),
        }
        Ok(())
    }

    /// The column called `name`.
    ///
    /// # Errors
    /// If there is none; the error offers the closest.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let found = self.columns().find(|&(known, _)| known == name);
        let unknown = || Error::unknown("column", name, self.columns().map(|(known, _)| known));
        found.map(|(_, column)| column).ok_or_else(unknown)
    }

    /// The column called `name`, read as categories.
    ///
    /// # Errors
    /// If there is none.
    pub fn labels(&self, name: &str) -> Result<Labels> {
        self.column(name).map(Column::to_labels)
    }

    /// The given rows.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            ids: rows.iter().map(|&row| self.ids[row].clone()).collect(),
            columns: self
                .columns()
                .map(|(name, column)| (name.to_owned(), column.select(rows)))
                .collect(),
        }
    }
}
