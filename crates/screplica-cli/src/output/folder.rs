//! The output folder, in which a run's files appear whole or not at all.
//!
//! Files are written to a hidden folder inside it and renamed into place when all are complete, so a
//! run that fails leaves earlier results as they were.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::record::Earlier;
use super::{RECORD, REPORT, Record};
use crate::error::{Error, Result};

/// Where a run's files go.
pub struct Folder {
    path: PathBuf,
    /// The folders made for this run, innermost first.
    created: Vec<PathBuf>,
    /// Made at the first write, so that an interrupted analysis leaves nothing behind.
    staging: Option<TempDir>,
    earlier: Option<Earlier>,
}

impl Folder {
    /// Makes the folder if need be, and checks now, before any long work, that results can go there.
    pub fn open(path: PathBuf) -> Result<Self> {
        let missing = path.ancestors().take_while(|folder| !folder.exists());
        let folder = Self {
            created: missing.map(Path::to_owned).collect(),
            staging: None,
            earlier: Earlier::read(&path.join(RECORD)),
            path,
        };
        fs::create_dir_all(&folder.path)
            .and_then(|()| tempfile::tempfile_in(&folder.path))
            .map_err(Error::file("write to the folder", &folder.path))?;
        let is_listed = |name: &str| folder.earlier_outputs().any(|output| output == name);
        let foreign = [RECORD, REPORT]
            .map(|name| (folder.path.join(name), is_listed(name)))
            .into_iter()
            .find(|(file, is_listed)| file.exists() && !is_listed);
        match foreign {
            Some((file, _)) => Err(Error::Input(format!(
                "`{}` is not from the last screplica run in that folder; move it, or choose another --out",
                file.display()
            ))),
            None => Ok(folder),
        }
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where to write the file that [`commit`](Self::commit) will put in place as `name`.
    pub fn stage(&mut self, name: &str) -> Result<PathBuf> {
        let staging = match &self.staging {
            Some(staging) => staging,
            None => self.staging.insert(
                TempDir::with_prefix_in(".screplica-", &self.path)
                    .map_err(Error::file("write to the folder", &self.path))?,
            ),
        };
        // What a killed run leaves must not pass for a table.
        Ok(staging.path().join(format!("{name}.part")))
    }

    /// Puts the record's outputs in place, in order, and removes what they make stale: the earlier
    /// report, and any other file of an earlier run of the same command.
    pub fn commit(&mut self, record: &Record) -> Result<()> {
        let inputs: Vec<_> = record
            .inputs
            .iter()
            .flat_map(|input| input.path.canonicalize())
            .collect();
        let is_input = |file: &Path| file.canonicalize().is_ok_and(|file| inputs.contains(&file));
        for file in record.outputs.iter().map(|name| self.path.join(name)) {
            if is_input(&file) || file.is_dir() {
                let what = if file.is_dir() {
                    "a folder"
                } else {
                    "an input"
                };
                return Err(Error::Input(format!(
                    "`{}` is {what}, and a result would replace it; choose another --out",
                    file.display()
                )));
            }
        }

        // Some file systems report a full disk only now, and nothing may be replaced before that.
        let mut moves = Vec::new();
        for name in &record.outputs {
            let (staged, file) = (self.stage(name)?, self.path.join(name));
            let opened = fs::File::options().write(true).open(&staged);
            opened
                .and_then(|staged| staged.sync_all())
                .map_err(Error::file("write", &file))?;
            moves.push((staged, file));
        }
        for (staged, file) in moves {
            fs::rename(staged, &file).map_err(Error::file("write", &file))?;
        }

        let is_rerun = self
            .earlier
            .as_ref()
            .is_some_and(|earlier| earlier.command == record.invocation.command);
        let is_replaced = |name: &str| record.outputs.iter().any(|output| output == name);
        let stale = self
            .earlier_outputs()
            .filter(|&name| (name == REPORT || is_rerun) && !is_replaced(name));
        for file in stale.map(|name| self.path.join(name)) {
            if file.is_file() && !is_input(&file) {
                fs::remove_file(&file).map_err(Error::file("remove the stale", &file))?;
            }
        }

        Ok(())
    }

    /// The files that the earlier record lists, as far as they lie directly in this folder.
    fn earlier_outputs(&self) -> impl Iterator<Item = &str> {
        let names = self.earlier.iter().flat_map(|earlier| &earlier.outputs);
        names
            .map(String::as_str)
            .filter(|&name| Path::new(name).file_name().is_some_and(|last| last == name))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.staging = None;
        // Only an empty folder can be removed, and it is empty only if the run failed.
        for folder in &self.created {
            let _ = fs::remove_dir(folder);
        }
    }
}
