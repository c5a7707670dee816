//! False markers of `clusterde`, beside the naive Wilcoxon test and the published procedure.
//!
//! It prints Markdown tables of `docs/benchmarks.md`.

mod methods;
mod real;
mod simulated;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use screplica::Seed;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Subcommand)]
enum Experiment {
    /// Simulated single populations: the runs with any gene.
    Single,

    /// Sorted populations and cell lines.
    Real {
        /// The folder whose `data/` holds the files.
        reference: PathBuf,
    },
}

#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    experiment: Experiment,
    /// The simulated data sets in each row.
    #[arg(long, global = true, default_value_t = 20)]
    runs: usize,

    /// Only the rows whose names contain one of these.
    #[arg(long, global = true, value_delimiter = ',')]
    only: Vec<String>,
    #[arg(long, global = true, default_value_t = 2027)]
    seed: u64,
}

impl Args {
    fn wants(&self, row: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| row.contains(part))
    }

    fn seed(&self, row: &str) -> Seed {
        Seed(self.seed).named(row)
    }
}

fn main() -> Outcome<()> {
    let args = Args::parse();
    match &args.experiment {
        Experiment::Single => simulated::single(&args),

        Experiment::Real { reference } => real::run(&args, reference),
    }
}

fn print_header(columns: &[&str]) {
    println!(
        "| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}
