//! Simulated single populations, in which every marker is false.

use screplica::sim::{SimulatedPopulation, SimulatedPopulationOptions as Options};

use crate::methods::{Case, FDR};
use crate::{Args, Outcome, print_header};

fn simulate(args: &Args, name: &str, options: &Options, run: usize) -> Outcome<Case> {
    let seed = args.seed(name).nth(run);
    let cells = SimulatedPopulation::new(&Options {
        seed,
        ..options.clone()
    })?;
    let batches = (options.n_batches > 1).then(|| cells.batches().clone());
    Case::new(&cells, None, batches, seed)
}

pub fn single(args: &Args) -> Outcome<()> {
    print_header(&[
        "Population",
        "Runs",
        "Naive",
        "Published",
        "Default",
        "Default, no labels",
        "Lowest valley",
    ]);
    let rows = [
        ("Gaussian", Options::default()),
        ("Sparse", Options::sparse()),
        ("Bimodal depth", Options::bimodal_depth()),
        ("Skewed", Options::skewed()),
        ("Two batches", Options::two_batches()),
        ("Ring", Options::ring()),
    ];
    for (name, options) in rows.iter().filter(|row| args.wants(row.0)) {
        let (mut n_with_genes, mut lowest) = ([0; 4], 1.0_f64);
        for run in 0..args.runs {
            let case = simulate(args, name, options, run)?;
            let seed = args.seed("nulls").nth(run);
            let published = case.published(seed)?;
            let [given, found] = case.default_markers(seed)?;
            lowest = lowest.min(given.1).min(found.1);
            let lists = [case.naive()?, published.discoveries(FDR), given.0, found.0];
            for (count, list) in n_with_genes.iter_mut().zip(lists) {
                *count += usize::from(!list.is_empty());
            }
        }
        let counts = n_with_genes.map(|count| count.to_string()).join(" | ");
        println!("| {name} | {} | {counts} | {lowest:.2} |", args.runs);
    }
    Ok(())
}
