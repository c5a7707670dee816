//! The experiments whose truth is planted.

use screplica::CellSource;
use screplica::sim::{SimulatedPopulation, SimulatedPopulationOptions as Options};

use crate::methods::{Case, FDR, jaccard, mean};
use crate::{Args, Outcome, print_header};

fn simulate(
    args: &Args,
    name: &str,
    options: &Options,
    run: usize,
) -> Outcome<(SimulatedPopulation, Case)> {
    let seed = args.seed(name).nth(run);
    let cells = SimulatedPopulation::new(&Options {
        seed,
        ..options.clone()
    })?;
    let batches = (options.n_batches > 1).then(|| cells.batches().clone());
    let case = Case::new(&cells, None, batches, seed)?;
    Ok((cells, case))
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
            let (_, case) = simulate(args, name, options, run)?;
            let seed = args.seed("nulls").nth(run);
            let published = case.published(seed)?;
            let [given, found] = case.default_markers(seed)?;
            lowest = lowest.min(given.1).min(found.1);
            let lists = [case.naive()?, published.markers(FDR), given.0, found.0];
            for (count, list) in n_with_genes.iter_mut().zip(lists) {
                *count += usize::from(!list.is_empty());
            }
        }
        let counts = n_with_genes.map(|count| count.to_string()).join(" | ");
        println!("| {name} | {} | {counts} | {lowest:.2} |", args.runs);
    }
    Ok(())
}

/// One method's runs.
#[derive(Default)]
struct Tally {
    false_shares: Vec<f64>,
    powers: Vec<f64>,
    jaccards: Vec<f64>,
}

impl Tally {
    fn add(&mut self, truth: &SimulatedPopulation, markers: &[usize], again: Option<Vec<usize>>) {
        let n_planted = (0..truth.n_genes())
            .filter(|&gene| truth.is_marker(gene))
            .count();
        let n_true = markers
            .iter()
            .filter(|&&gene| truth.is_marker(gene))
            .count();
        self.false_shares
            .push((markers.len() - n_true) as f64 / markers.len().max(1) as f64);
        self.powers.push(n_true as f64 / n_planted as f64);
        self.jaccards
            .extend(again.and_then(|again| jaccard(markers, &again)));
    }

    fn fdr_and_power(self) -> String {
        format!("{} / {}", mean(self.false_shares, 3), mean(self.powers, 2))
    }
}

pub fn pairs(args: &Args) -> Outcome<()> {
    print_header(&[
        "Types",
        "Runs",
        "Naive",
        "Published",
        "Default",
        "Default, no labels",
        "Supported",
        "Jaccard, published",
        "Jaccard, default",
    ]);
    let rows = [
        ("50:50", Options::two_types()),
        ("90:10", Options::rare_type()),
        ("Unequal depth", Options::unequal_depth()),
        ("15 markers", Options::few_markers()),
        ("Weak", Options::weak_types()),
    ];
    for (name, options) in rows.iter().filter(|row| args.wants(row.0)) {
        let mut tallies: [Tally; 4] = Default::default();
        let mut n_supported = 0;
        for run in 0..args.runs {
            let (truth, case) = simulate(args, name, options, run)?;
            let [seed, other] = ["nulls", "other nulls"].map(|name| args.seed(name).nth(run));
            let published = case.published(seed)?;
            let default = case.default(seed)?;
            n_supported += usize::from(default.support == screplica::clusterde::Support::Supported);
            let mut again = [None, None];
            if run < args.full_runs {
                again = [case.published(other)?, case.default(other)?]
                    .map(|split| Some(split.markers(FDR)));
                tallies[3].add(&truth, &case.unlabelled(seed)?.markers(FDR), None);
            }
            tallies[0].add(&truth, &case.naive()?, None);
            tallies[1].add(&truth, &published.markers(FDR), again[0].take());
            tallies[2].add(&truth, &default.markers(FDR), again[1].take());
        }
        let jaccards = [1, 2]
            .map(|method| mean(tallies[method].jaccards.clone(), 2))
            .join(" | ");
        let rates = tallies.map(Tally::fdr_and_power).join(" | ");
        println!(
            "| {name} | {} | {rates} | {n_supported} | {jaccards} |",
            args.runs
        );
    }
    Ok(())
}
