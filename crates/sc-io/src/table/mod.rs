//! Label tables: CSV and TSV files with a row for each cell or donor.

mod columns;
mod rows;

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use sc_core::Annotations;

use crate::error::{Attempt, Problem};
use crate::{Result, limits};
use rows::Rows;

/// Reads a UTF-8 table whose first line names its columns.
///
/// Tabs, commas, semicolons or single spaces may separate the fields. The first column gives the
/// ids, and is a column too if it has a name. Labels stay as typed, less the spaces around them, so
/// `01`, `1` and `NA` are three labels; only an empty field is missing.
///
/// ```
/// let file = tempfile::NamedTempFile::new()?;
/// std::fs::write(&file, "donor;age\r\n01;61,5\r\n1;48\r\n")?;
///
/// let table = sc_io::read_table(&file)?;
/// assert_eq!(table.ids(), ["01", "1"]);
/// assert_eq!(table.column("age")?.to_numbers()?, [Some(61.5), Some(48.0)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file cannot be read in exactly one way. The error names the line.
pub fn read_table(path: impl AsRef<Path>) -> Result<Annotations> {
    let path = path.as_ref();
    let table = read_text(path).and_then(|text| to_annotations(&Rows::split(&text)?));
    table.map_err(|problem| problem.reading(path))
}

fn read_text(path: &Path) -> Attempt<String> {
    let file = File::open(path)?;
    let too_long = || Problem(format!("a table may hold {} bytes", limits::TABLE_BYTES));
    if file.metadata()?.len() > limits::TABLE_BYTES {
        return Err(too_long());
    }
    // A pipe has no length to check beforehand.
    let mut bytes = Vec::new();
    if file.take(limits::TABLE_BYTES + 1).read_to_end(&mut bytes)? as u64 > limits::TABLE_BYTES {
        return Err(too_long());
    }
    let text = String::from_utf8(bytes).ok();
    text.filter(|text| !text.contains('\0'))
        .ok_or_else(|| Problem("it is not UTF-8 text; save it as CSV UTF-8".into()))
}

fn to_annotations(rows: &Rows) -> Attempt<Annotations> {
    let mut table = Annotations::new(rows.fields(0).map(str::to_owned).collect());
    let mut seen = HashSet::new();
    let line = rows.header_line;
    for (position, name) in rows.names.iter().enumerate() {
        let fields = rows.fields(position);
        if name.is_empty() {
            if position == 0 || fields.clone().all(str::is_empty) {
                continue;
            }
            return Err(Problem(format!(
                "line {line} gives column {} no name; the first line must name the columns, \
                 with no title above it",
                position + 1
            )));
        }
        if !seen.insert(name) {
            return Err(Problem(format!(
                "line {line} names two columns `{name}`; the first line must give each its own name"
            )));
        }
        table.insert(name, columns::interpret(fields, rows.separator))?;
    }
    Ok(table)
}
