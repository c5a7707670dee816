//! Seeded mutation of every format. `SCREPLICA_FUZZ_ROUNDS` makes the run longer.
//!
//! A failure names the round and shows the damaged bytes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rand::{Rng, RngExt};
use sc_core::{CellSource, Scale, Seed, Silent};
use sc_io::{DataFile, ReadOptions};

use crate::market::{BARCODES, FEATURES, plain, write};
use crate::{delimited::BY_GENE, fixture};

const TOKENS: [&str; 24] = [
    "\"",
    ",",
    ";",
    "\t",
    " ",
    "\n",
    "\r",
    "\0",
    "-",
    ".",
    "0",
    "1",
    "%",
    "#",
    "é",
    "\u{feff}",
    "NA",
    "1e999",
    "4294967296",
    "99999999999",
    "18446744073709551615",
    "null",
    "[]",
    "\n\n",
];

fn mutate(bytes: &mut Vec<u8>, keeps_length: bool, generator: &mut impl Rng) {
    for _ in 0..generator.random_range(1..5) {
        let mut at = generator.random_range(0..=bytes.len());
        if keeps_length {
            // Binary files are mostly padding.
            at += bytes[at..].iter().position(|&byte| byte != 0).unwrap_or(0);
            at = (at + generator.random_range(0..8)) % bytes.len();
            bytes[at] = [0, 1, 0x7f, 0xff, generator.random()][generator.random_range(0..5)];
            continue;
        }
        let reach = [1, 4, 60][generator.random_range(0..3)];
        let span = at..bytes.len().min(at + generator.random_range(0..=reach));
        let new = match generator.random_range(0..8) {
            0 => Vec::new(),
            1 => bytes[span.clone()].repeat(2),
            2 => vec![generator.random()],
            3 => {
                bytes.truncate(at);
                continue;
            }
            _ => TOKENS[generator.random_range(0..TOKENS.len())].into(),
        };
        bytes.splice(span, new);
    }
}

fn read_matrices(path: &Path) -> sc_io::Result<()> {
    let options = ReadOptions {
        genome: Some("hg19".into()),
        rows: None,
    };
    let file = DataFile::open_all(&[path], &options)?;
    let read = |name: &String| Ok(file.matrix(name, Scale::Counts)?.cell_totals(&Silent)?);
    let results: Vec<sc_io::Result<_>> = file.matrix_names().iter().map(read).collect();
    results.into_iter().try_for_each(|result| result.map(drop))
}

/// Counts panics, even those that the reader catches, since a user would see them.
fn n_panics() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    static WATCH: std::sync::Once = std::sync::Once::new();
    WATCH.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let in_test = panic
                .location()
                .is_some_and(|at| at.file().contains("tests"));
            COUNT.fetch_add(usize::from(!in_test), Relaxed);
            report(panic);
        }));
    });
    COUNT.load(Relaxed)
}

/// Overwriting makes some file systems wait for the disk.
fn replace(file: &Path, bytes: &[u8]) {
    fs::remove_file(file).unwrap();
    fs::write(file, bytes).unwrap();
}

/// Damages one of `files` at a time, which `read` must take or refuse.
fn fuzz(files: &[PathBuf], keeps_length: bool, share: usize, read: impl Fn() -> sc_io::Result<()>) {
    let rounds = std::env::var("SCREPLICA_FUZZ_ROUNDS").map_or(1000, |x| x.parse().unwrap());
    let (mut generator, mut n_refused) = (Seed(rounds as u64).generator(), 0);
    let before = n_panics();
    read().unwrap();
    for round in 0..rounds / share {
        let file = &files[generator.random_range(0..files.len())];
        let whole = fs::read(file).unwrap();
        let mut bytes = whole.clone();
        mutate(&mut bytes, keeps_length, &mut generator);
        replace(file, &bytes);
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(&read));
        let shown = bytes[..bytes.len().min(1000)].escape_ascii();
        assert_eq!(
            n_panics(),
            before,
            "round {round} of {rounds}, {file:?}: {shown}"
        );
        n_refused += usize::from(result.unwrap().is_err());
        replace(file, &whole);
    }
    assert!(n_refused > 0, "the damage must reach what is read");
}

#[test]
fn damaged_text_never_causes_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let kinds = FEATURES.replace('\n', "\tGene Expression\n");
    let files = [
        ("matrix.mtx", &*plain()),
        ("features.tsv", &kinds),
        ("barcodes.tsv", BARCODES),
    ];
    write(folder.path(), &files);
    let paths = files.map(|(name, _)| folder.path().join(name));
    fuzz(&paths, false, 1, || read_matrices(folder.path()));

    let path = [folder.path().join("table")];
    for text in [
        BY_GENE,
        "Title\n\"cell\";\"donor\";\"x\";\"y\"\nc;\"d\";1,0;2\ne;f;0;1\n",
        "cell1\nLYZ\t1\n",
    ] {
        fs::write(&path[0], text).unwrap();
        fuzz(&path, false, 1, || read_matrices(&path[0]));
        fuzz(&path, false, 1, || sc_io::read_table(&path[0]).map(drop));
    }
}

#[test]
fn damaged_binary_files_never_cause_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    let names = [
        "records.h5ad",
        "zstd.h5ad",
        "study.loom",
        "tenx2.h5",
        "tenx3.h5",
        "matrix.xlsx",
        "v2.zarr.zip",
    ];
    for name in &names[..names.len() - usize::from(!cfg!(feature = "zarr"))] {
        let path = [folder.path().join(name)];
        fs::copy(fixture("formats").join(name), &path[0]).unwrap();
        fuzz(&path, true, 10, || read_matrices(&path[0]));
    }
}

#[cfg(feature = "zarr")]
#[test]
fn damaged_zarr_chunks_and_metadata_never_cause_a_panic() {
    fn files_in(path: PathBuf) -> Vec<PathBuf> {
        let Ok(entries) = path.read_dir() else {
            return vec![path];
        };
        let mut files: Vec<_> = entries
            .flat_map(|entry| files_in(entry.unwrap().path()))
            .collect();
        files.sort();
        files
    }
    for (name, inner) in [("v2.zarr.zip", "study.zarr"), ("v3.zarr.zip", "")] {
        let folder = crate::unzip(&fixture("formats").join(name));
        let store = folder.path().join(inner);
        for keeps_length in [true, false] {
            fuzz(&files_in(store.clone()), keeps_length, 10, || {
                read_matrices(&store)
            });
        }
    }
}
