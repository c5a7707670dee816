//! The output folder, in which a run's files appear whole or not at all.
//!
//! Files are written to a hidden folder inside it and renamed into place when all are complete, so a
//! run that fails leaves earlier results as they were. A run replaces only what the same command wrote
//! there before. The record and report of another command are kept under that command's name.
//!
//! The record is renamed last. Until then it lies in the hidden folder, and vouches from there for the
//! files that a run had put in place when it was killed.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::invocation::hyphenated;
use super::record::Earlier;
use super::{RECORD, REPORT, Record};
use crate::error::{Error, Result};

/// How the names of the hidden folders start.
const STAGING_PREFIX: &str = ".screplica-";

/// Where a run's files go.
pub struct Folder {
    path: PathBuf,
    /// The folders made for this run, innermost first.
    created: Vec<PathBuf>,
    /// Made at the first write, so that an interrupted analysis leaves nothing behind.
    staging: Option<TempDir>,
}

/// The files of one earlier run, by the names that they have now.
struct Claim {
    command: String,
    files: Vec<String>,
    /// The run's hidden folder, if it was killed before its record was in place.
    staging: Option<PathBuf>,
}

impl Claim {
    /// What a record lists, as far as it lies directly in the output folder.
    fn read(record: &Path) -> Option<Self> {
        let Earlier {
            command,
            outputs: mut files,
            ..
        } = Earlier::read(record)?;
        files.retain(|name| {
            Path::new(name)
                .file_name()
                .is_some_and(|last| last == &**name)
        });
        Some(Self {
            command,
            files,
            staging: None,
        })
    }

    /// Follows the record and report to where another command has moved them.
    fn displace(&mut self) {
        for name in &mut self.files {
            *name = kept_name(name, &self.command);
        }
    }

    fn holds(&self, name: &str) -> bool {
        self.files.iter().any(|file| file == name)
    }
}

/// The name of a record or report once another command has written to its folder: `run.de.json`.
fn kept_name(name: &str, command: &str) -> String {
    match name {
        RECORD | REPORT => name.replace('.', &format!(".{}.", hyphenated(command))),
        _ => name.to_owned(),
    }
}

/// Where a file waits in a hidden folder. What a killed run leaves must not pass for a table.
fn staged(staging: &Path, name: &str) -> PathBuf {
    staging.join(format!("{name}.part"))
}

impl Folder {
    /// Makes the folder if need be, and checks now, before any long work, that results can go there.
    pub fn open(path: PathBuf) -> Result<Self> {
        let missing = path.ancestors().take_while(|folder| !folder.exists());
        let folder = Self {
            created: missing.map(Path::to_owned).collect(),
            staging: None,
            path,
        };
        fs::create_dir_all(&folder.path)
            .and_then(|()| tempfile::tempfile_in(&folder.path))
            .map_err(Error::file("write to the folder", &folder.path))?;
        let claims = folder.claims()?;
        for name in [RECORD, REPORT] {
            if folder.path.join(name).exists() && !claims.iter().any(|claim| claim.holds(name)) {
                return Err(folder.refusal(name, "not from a recorded screplica run"));
            }
        }
        Ok(folder)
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
                TempDir::with_prefix_in(STAGING_PREFIX, &self.path)
                    .map_err(Error::file("write to the folder", &self.path))?,
            ),
        };
        Ok(staged(staging.path(), name))
    }

    /// Puts the record's outputs in place, in order, and removes the other files of an earlier run of
    /// the same command. Returns the new names of another command's record and report, if they had to move.
    pub fn commit(&mut self, record: &Record) -> Result<Vec<String>> {
        let inputs: Vec<_> = record
            .inputs
            .iter()
            .flat_map(|input| input.path.canonicalize())
            .collect();
        let is_input = |file: &Path| file.canonicalize().is_ok_and(|file| inputs.contains(&file));
        let (own, others): (Vec<_>, Vec<_>) = (self.claims()?.into_iter())
            .partition(|claim| claim.command == record.invocation.command);
        let other_owner = |name: &str| others.iter().find(|claim| claim.holds(name));
        let displaced: Vec<_> = [REPORT, RECORD]
            .into_iter()
            .filter(|name| self.path.join(name).is_file())
            .filter_map(|name| Some((name, kept_name(name, &other_owner(name)?.command))))
            .collect();

        let written = (record.outputs.iter())
            .filter(|&name| displaced.iter().all(|(moved, _)| moved != name))
            .chain(displaced.iter().map(|(_, kept)| kept));
        for name in written {
            let file = self.path.join(name);
            let what = match other_owner(name) {
                _ if !file.exists() => continue,
                _ if file.is_dir() => "a folder".into(),
                _ if is_input(&file) => "an input".into(),
                Some(claim) => format!("a result of `screplica {}`", claim.command),
                None if own.iter().any(|claim| claim.holds(name)) => continue,
                None => "not from a recorded screplica run".into(),
            };
            return Err(self.refusal(name, &what));
        }

        // Some file systems report a full disk only now, and nothing may be replaced before that.
        let mut moves: Vec<_> = (displaced.iter())
            .map(|(name, kept)| (self.path.join(name), self.path.join(kept)))
            .collect();
        for name in &record.outputs {
            let (staged, file) = (self.stage(name)?, self.path.join(name));
            let opened = fs::File::options().write(true).open(&staged);
            opened
                .and_then(|staged| staged.sync_all())
                .map_err(Error::file("write", &file))?;
            moves.push((staged, file));
        }
        for (from, file) in moves {
            fs::rename(from, &file).map_err(Error::file("write", &file))?;
        }

        let stale = (own.iter().flat_map(|claim| &claim.files))
            .filter(|&name| !record.outputs.contains(name) && other_owner(name).is_none());
        for file in stale.map(|name| self.path.join(name)) {
            if file.is_file() && !is_input(&file) {
                fs::remove_file(&file).map_err(Error::file("remove the stale", &file))?;
            }
        }
        for staging in own.iter().flat_map(|claim| &claim.staging) {
            fs::remove_dir_all(staging).map_err(Error::file("remove the stale", staging))?;
        }
        Ok(displaced.into_iter().map(|(_, kept)| kept).collect())
    }

    /// The claims of the finished runs, and then of the killed ones.
    fn claims(&self) -> Result<Vec<Claim>> {
        let entries =
            fs::read_dir(&self.path).map_err(Error::file("list the folder", &self.path))?;
        let names: Vec<_> = (entries.flatten())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        let mut claims: Vec<_> = (names.iter())
            .filter(|name| name.starts_with("run.") && name.ends_with(".json"))
            .filter_map(|record| self.finished_claim(record))
            .collect();
        let latest = claims.iter().find(|claim| claim.holds(RECORD));
        let killed: Vec<_> = (names.iter())
            .filter(|name| name.starts_with(STAGING_PREFIX))
            .filter_map(|staging| self.killed_claim(staging, latest))
            .collect();
        claims.extend(killed);
        Ok(claims)
    }

    fn finished_claim(&self, record: &str) -> Option<Claim> {
        let mut claim = Claim::read(&self.path.join(record))?;
        if record == kept_name(RECORD, &claim.command) {
            claim.displace();
        }
        // A user's copy of a record does not list itself, and claims nothing.
        claim.holds(record).then_some(claim)
    }

    /// The files that have left a hidden folder whose record has not. A run still at work has none.
    fn killed_claim(&self, staging: &str, latest: Option<&Claim>) -> Option<Claim> {
        let staging = self.path.join(staging);
        let mut claim = Claim::read(&staged(&staging, RECORD))?;
        claim.files.retain(|name| !staged(&staging, name).exists());
        // The killed run moved any other command's record aside first, so this one came later.
        if latest.is_some_and(|latest| latest.command != claim.command) {
            claim.displace();
        }
        claim.staging = Some(staging);
        (!claim.files.is_empty()).then_some(claim)
    }

    fn refusal(&self, name: &str, what: &str) -> Error {
        Error::Input(format!(
            "`{}` is {what}, and would be replaced; move it, or choose another --out",
            self.path.join(name).display()
        ))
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
