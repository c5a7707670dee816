//! Why something cannot be scored.

/// The result of scoring.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Labels, coordinates or options that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two inputs describe different numbers of things.
    #[error("there are {found} {what}, where {expected} are needed")]
    Length {
        /// What was counted.
        what: &'static str,
        /// How many there are.
        found: usize,
        /// How many would fit.
        expected: usize,
    },
    /// A coordinate or distance is NaN, infinite, or too large to square.
    #[error("row {row}, column {column} holds {value:e}; values must be finite and below 1e100")]
    BadValue {
        /// The value.
        value: f64,
        /// Its row.
        row: usize,
        /// Its column.
        column: usize,
    },
    /// A neighbour list names a cell that has no label.
    #[error("row {row} lists cell {neighbor} as a neighbour, but only {n_cells} cells have labels")]
    Neighbor {
        /// The list's row.
        row: usize,
        /// The cell that it names.
        neighbor: u32,
        /// The number of labels.
        n_cells: usize,
    },
    /// A neighbour list is empty.
    #[error("row {0} lists no neighbours")]
    NoNeighbors(usize),
    /// A silhouette needs another class to compare with.
    #[error("a silhouette needs at least two labels")]
    OneClass,
    /// An option is out of range.
    #[error("`{name}` is {value}; it must be {expected}")]
    Option {
        /// The option.
        name: &'static str,
        /// Its value.
        value: f64,
        /// What would work.
        expected: &'static str,
    },
}

pub(crate) fn check_length(what: &'static str, found: usize, expected: usize) -> Result<()> {
    match found == expected {
        true => Ok(()),
        false => Err(Error::Length {
            what,
            found,
            expected,
        }),
    }
}

pub(crate) fn check_option(
    holds: bool,
    name: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<()> {
    match holds {
        true => Ok(()),
        false => Err(Error::Option {
            name,
            value,
            expected,
        }),
    }
}

pub(crate) fn check_value(value: f64, row: usize, column: usize) -> Result<f64> {
    match value.abs() < 1e100 {
        true => Ok(value),
        false => Err(Error::BadValue { value, row, column }),
    }
}

/// What `per_cell` holds for a neighbour listed in `row`.
pub(crate) fn look_up<T>(per_cell: &[T], row: usize, neighbor: u32) -> Result<&T> {
    let n_cells = per_cell.len();
    per_cell.get(neighbor as usize).ok_or(Error::Neighbor {
        row,
        neighbor,
        n_cells,
    })
}
