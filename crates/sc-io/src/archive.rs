//! Zip files, which hold workbooks and Zarr stores.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use zip::ZipArchive;

use crate::error::{Attempt, Problem};

pub(crate) const SIGNATURE: &[u8] = b"PK\x03\x04";

/// The file that marks a Zarr group, in versions 3 and 2.
pub(crate) const ZARR_MARKS: [&str; 2] = ["zarr.json", ".zgroup"];

pub(crate) type Archive = ZipArchive<BufReader<File>>;

pub(crate) fn damaged(error: impl std::fmt::Display) -> Problem {
    Problem(format!("it is truncated or damaged ({error})"))
}

pub(crate) fn open(path: &Path) -> Attempt<Archive> {
    ZipArchive::new(BufReader::new(File::open(path)?)).map_err(damaged)
}

pub(crate) fn is_workbook(path: &Path) -> Attempt<bool> {
    Ok(open(path)?.index_for_name("xl/workbook.xml").is_some())
}
