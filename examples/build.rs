//! Turns each Rust snippet of `docs/` into a function, which `src/manual.rs` has compiled.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// What a snippet may take as given.
const SIGNATURE: &str = "(
    counts: impl screplica::CellSource,
    study: screplica::subsample::Study,
    my_test: impl screplica::stats::TwoGroupTest,
    my_scores: fn(&screplica::clusterde::Population) -> Vec<f64>,
) -> screplica::Result<()>";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../docs");
    let mut code = String::new();
    for entry in fs::read_dir("../docs")? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str());
        let Some(page) = name.and_then(|name| name.strip_suffix(".md")) else {
            continue;
        };
        let text = fs::read_to_string(&path)?;
        for (number, rest) in text.split("```rust").skip(1).enumerate() {
            let (snippet, _) = rest.split_once("```").ok_or("a snippet is not closed")?;
            let name = format!("{}_{number}", page.replace('-', "_"));
            writeln!(code, "fn {name}{SIGNATURE} {{{snippet}Ok(()) }}")?;
        }
    }
    let out = env::var("OUT_DIR")?;
    Ok(fs::write(Path::new(&out).join("snippets.rs"), code)?)
}
