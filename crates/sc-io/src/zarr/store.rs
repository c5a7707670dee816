//! The files of a store, listed once. Nothing outside that list is ever read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::DeflateDecoder;
use serde_json::Value;
use zarrs::storage::byte_range::{ByteRange, ByteRangeIterator};
use zarrs::storage::{Bytes, MaybeBytesIterator, ReadableStorageTraits, StorageError, StoreKey};
use zip::CompressionMethod;

use crate::archive::{self, ZARR_MARKS, damaged};
use crate::error::{Attempt, Problem};
use crate::limits;

const MAX_METADATA_BYTES: u64 = 64 << 20;

/// Deeper than any array's chunks, and an end to links that lead in a circle.
const MAX_DEPTH: usize = 12;

#[derive(Clone, Copy)]
struct Entry {
    size: u64,
    zipped: Option<Zipped>,
}

#[derive(Clone, Copy)]
struct Zipped {
    start: u64,
    is_deflated: bool,
    checksum: u32,
}

pub(super) struct Store {
    path: PathBuf,
    entries: BTreeMap<String, Entry>,
    /// Its size on disk.
    pub n_bytes: u64,
}

impl Store {
    pub fn open(path: &Path) -> Attempt<Self> {
        let mut entries = BTreeMap::new();
        let n_bytes = if path.is_dir() {
            list_folder(path, "", &mut entries)?;
            entries.values().map(|entry| entry.size).sum()
        } else {
            entries = list_archive(path)?;
            path.metadata()?.len()
        };
        Ok(Self {
            path: path.to_owned(),
            entries,
            n_bytes,
        })
    }

    /// The files at any depth within a group or array, by their paths from it.
    pub fn files(&self, place: &str) -> impl Iterator<Item = &str> {
        let prefix = key(place, "");
        let keys = self.entries.range(prefix.clone()..);
        keys.map_while(move |(key, _)| key.strip_prefix(&prefix))
    }

    /// The names of the groups and arrays directly in a group.
    pub fn children(&self, place: &str) -> Vec<String> {
        let split = self.files(place).filter_map(|rest| rest.split_once('/'));
        let nodes = split.filter(|(_, file)| *file == ".zarray" || ZARR_MARKS.contains(file));
        let mut names: Vec<_> = nodes.map(|(name, _)| name.to_owned()).collect();
        names.dedup();
        names
    }

    pub fn json(&self, place: &str, file: &str) -> Attempt<Option<Value>> {
        let key = key(place, file);
        let Some(&entry) = self.entries.get(&key) else {
            return Ok(None);
        };
        let bytes = self.read(&key, entry, 0..entry.size.min(MAX_METADATA_BYTES))?;
        match serde_json::from_slice(&bytes) {
            Ok(object @ Value::Object(_)) => Ok(Some(object)),
            Ok(_) => Err(Problem::at(&key, "is damaged: it is not a JSON object")),
            Err(error) => Err(Problem::at(&key, format!("is damaged ({error})"))),
        }
    }

    /// Each read opens the file anew, so that threads share no position in it.
    fn read(&self, key: &str, entry: Entry, range: Range<u64>) -> Attempt<Vec<u8>> {
        let (file, start) = match entry.zipped {
            Some(zipped) => (File::open(&self.path), zipped.start),
            None => (File::open(self.path.join(key)), 0),
        };
        let (mut file, length, mut bytes) = (file?, range.end - range.start, Vec::new());
        if entry.zipped.is_some_and(|zipped| zipped.is_deflated) {
            file.seek(SeekFrom::Start(start))?;
            let mut decoder = DeflateDecoder::new(file);
            std::io::copy(
                &mut decoder.by_ref().take(range.start),
                &mut std::io::sink(),
            )?;
            decoder.take(length).read_to_end(&mut bytes)?;
        } else {
            file.seek(SeekFrom::Start(start.saturating_add(range.start)))?;
            bytes.try_reserve_exact(length.min(self.n_bytes) as usize)?;
            file.take(length).read_to_end(&mut bytes)?;
        }
        let is_altered = |zipped: Zipped| {
            let mut crc = flate2::Crc::new();
            crc.update(&bytes);
            crc.sum() != zipped.checksum
        };
        if bytes.len() as u64 != length
            || length == entry.size && entry.zipped.is_some_and(is_altered)
        {
            return Err(Problem::at(key, "is truncated or damaged"));
        }
        Ok(bytes)
    }
}

fn key(place: &str, file: &str) -> String {
    format!("{place}/{file}").trim_start_matches('/').to_owned()
}

fn list_folder(folder: &Path, place: &str, entries: &mut BTreeMap<String, Entry>) -> Attempt<()> {
    for item in folder.read_dir()? {
        let item = item?;
        let (path, key) = (item.path(), key(place, &item.file_name().to_string_lossy()));
        let metadata = path
            .metadata()
            .map_err(|x| Problem::at(&key, format!("cannot be read: {x}")))?;
        if metadata.is_file() {
            entries.insert(
                key,
                Entry {
                    size: metadata.len(),
                    zipped: None,
                },
            );
        } else if metadata.is_dir() && key.split('/').count() <= MAX_DEPTH {
            list_folder(&path, &key, entries)?;
        }
    }
    Ok(())
}

/// The store is the archive's outermost group, which zipping a folder puts one level down.
fn list_archive(path: &Path) -> Attempt<BTreeMap<String, Entry>> {
    let (mut archive, mut entries) = (archive::open(path)?, BTreeMap::new());
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(damaged)?;
        let is_deflated = file.compression() == CompressionMethod::DEFLATE;
        if file.encrypted() || !is_deflated && file.compression() != CompressionMethod::STORE {
            return Err(Problem(
                "it has a password or an unusual compression; unzip it first".into(),
            ));
        }
        if is_deflated && file.size() > limits::CHUNK_BYTES {
            return Err(Problem(
                "it holds a compressed file of over 1 GiB; unzip it first".into(),
            ));
        }
        let start = file
            .data_start()
            .ok_or_else(|| damaged("an entry has no start"))?;
        let zipped = Some(Zipped {
            start,
            is_deflated,
            checksum: file.crc32(),
        });
        let name = file.name().map_err(damaged)?.into_owned();
        entries.insert(
            name,
            Entry {
                size: file.size(),
                zipped,
            },
        );
    }
    let groups = entries
        .keys()
        .flat_map(|key| ZARR_MARKS.map(|mark| key.strip_suffix(mark)));
    let groups = groups
        .flatten()
        .filter(|place| place.is_empty() || place.ends_with('/'));
    let Some(root) = groups.min_by_key(|place| place.len()) else {
        return Err(Problem(
            "it is a zip file without a Zarr store or workbook; unzip it first".into(),
        ));
    };
    let within = entries
        .iter()
        .filter_map(|(key, &x)| Some((key.strip_prefix(root)?.to_owned(), x)));
    Ok(within.collect())
}

/// The files of one array. `zarrs` would refuse some of anndata's paths, such as `__categories`.
pub(super) struct Within {
    pub store: Arc<Store>,
    pub place: String,
}

impl Within {
    pub fn has(&self, file: &StoreKey) -> bool {
        self.entry(file).is_some()
    }

    fn entry(&self, file: &StoreKey) -> Option<(&String, &Entry)> {
        self.store
            .entries
            .get_key_value(&key(&self.place, file.as_str()))
    }
}

impl ReadableStorageTraits for Within {
    fn get_partial_many<'a>(
        &'a self,
        key: &StoreKey,
        ranges: ByteRangeIterator<'a>,
    ) -> Result<MaybeBytesIterator<'a>, StorageError> {
        let Some((key, &entry)) = self.entry(key) else {
            return Ok(None);
        };
        let read = move |range| {
            let (start, end) = match range {
                ByteRange::FromStart(start, None) => (Some(start), Some(entry.size)),
                ByteRange::FromStart(start, Some(length)) => {
                    (Some(start), start.checked_add(length))
                }
                ByteRange::Suffix(length) => (entry.size.checked_sub(length), Some(entry.size)),
            };
            let bytes = match start.zip(end) {
                Some((start, end)) if start <= end && end <= entry.size => {
                    self.store.read(key, entry, start..end)
                }
                _ => Err(Problem::at(key, "is truncated")),
            };
            bytes
                .map(Bytes::from)
                .map_err(|Problem(problem)| StorageError::Other(problem))
        };
        Ok(Some(Box::new(ranges.map(read))))
    }

    fn size_key(&self, key: &StoreKey) -> Result<Option<u64>, StorageError> {
        Ok(self.entry(key).map(|(_, entry)| entry.size))
    }

    fn supports_get_partial(&self) -> bool {
        true
    }
}
