//! The experiments on public data.

use std::path::Path;

use screplica::clusterde::Split;
use screplica::{Dataset, DatasetOptions, Labels, Subset};

use crate::methods::{Case, FDR, jaccard, mean};
use crate::{Args, Outcome, print_header};

type Procedure = fn(&Case, screplica::Seed) -> Outcome<Split>;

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
            let defaults = (case.default_markers(seed)?)
                .map(|(markers, height)| format!("{} ({height:.2})", markers.len()));
            println!(
                "| {name} | {} | {} | {} | {} |",
                cells.cells().len(),
                case.naive()?.len(),
                published.markers(FDR).len(),
                defaults.join(" | ")
            );
        }
    }
    if args.wants("monocytes") {
        monocytes(args, &open("pbmc3k.h5ad")?)?;
    }
    Ok(())
}

fn monocytes(args: &Args, dataset: &Dataset) -> Outcome<()> {
    let types = dataset.cells().labels("cell_type")?;
    let cells = Subset::new(dataset, |cell| {
        types.name(cell).is_some_and(|name| name.contains("Mono"))
    });
    let mut case = Case::new(&cells, None, None, args.seed("monocytes"))?;
    case.clusters.fill(Labels::from_optional_names(
        types.select(cells.cells()).names(),
    ));
    println!();
    print_header(&[
        "Procedure",
        "Naive",
        "Genes, three seeds",
        "Jaccard",
        "Valley",
        "First genes",
    ]);
    let procedures: [(_, Procedure); 3] = [
        ("Published", Case::published),
        ("Default", Case::default),
        ("Default, no labels", Case::unlabelled),
    ];
    for (name, test) in procedures {
        let splits = (0..3).map(|run| test(&case, args.seed(name).nth(run)));
        let splits: Vec<_> = splits.collect::<Outcome<_>>()?;
        let lists: Vec<_> = splits.iter().map(|split| split.markers(FDR)).collect();
        let sizes: Vec<_> = lists.iter().map(|list| list.len().to_string()).collect();
        let agreement = (0..3).filter_map(|run| jaccard(&lists[run], &lists[(run + 1) % 3]));
        let first: Vec<_> = (splits[0].ranking().iter().take(6))
            .map(|&gene| dataset.genes()[gene].as_str())
            .collect();
        println!(
            "| {name} | {} | {} | {} | {} | {} |",
            splits[0].naive_markers(FDR).len(),
            sizes.join(", "),
            mean(agreement, 2),
            mean(
                splits[0]
                    .evidence
                    .iter()
                    .map(|evidence| evidence.real.valley.height),
                2
            ),
            first.join(", ")
        );
    }
    Ok(())
}
