//! The experiments on public data.

use std::path::Path;

use screplica::{Dataset, DatasetOptions, Labels, Subset};

use crate::methods::{Case, FDR};
use crate::{Args, Outcome, print_header};

const PANEL_DEPTH: &str = "total_counts_all_genes";

pub fn run(args: &Args, reference: &Path) -> Outcome<()> {
    let open = |name: &str| {
        Dataset::open(
            reference.join("data").join(name),
            &DatasetOptions::default(),
        )
    };
    print_header(&[
        "Population",
        "Cells",
        "Naive",
        "Published",
        "Default (valley)",
        "Default, no labels (valley)",
    ]);
    let files = [
        ("macosko2015_hek293t.h5ad", None),
        ("tian2019_5celllines_10x_500genes.h5ad", Some("cell_type")),
        ("zheng2017_pbmc_sorted.h5ad", Some("cell_type")),
    ];
    for (file, column) in files {
        let dataset = open(file)?;
        let groups = match column {
            Some(column) => dataset.cells().labels(column)?,
            None => Labels::constant("HEK293T", dataset.cells().len()),
        };
        for (code, name) in groups
            .levels()
            .iter()
            .enumerate()
            .filter(|(_, name)| args.wants(name))
        {
            let cells = Subset::new(&dataset, |cell| groups.code(cell) == Some(code));
            let of_cells = |all: Vec<f64>| cells.cells().iter().map(|&cell| all[cell]).collect();
            let seed = args.seed(name);
            let case = Case::new(
                &cells,
                dataset.depths(PANEL_DEPTH).ok().map(of_cells),
                None,
                seed,
            )?;
            let published = case.published(seed)?;
            let defaults = (case.default_markers(seed)?).map(|(markers, height)| {
                format!(
                    "{} ({height:.2})",
                    if markers.is_empty() { "none" } else { "genes" }
                )
            });
            println!(
                "| {name} | {} | {} | {} | {} |",
                cells.cells().len(),
                case.naive()?.len(),
                published.discoveries(FDR).len(),
                defaults.join(" | ")
            );
        }
    }
    Ok(())
}
