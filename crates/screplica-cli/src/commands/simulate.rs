//! `screplica simulate`: a data set with known truth.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use screplica::Column;
use screplica::io::{WriteOptions, write_h5ad};
use screplica::sim::{Scenario, ScenarioOptions, Truth};

use crate::args::RunArgs;
use crate::error::{Error, Result};
use crate::output::{Field, Invocation};
use crate::run::Run;
use crate::text::plural;

const EXAMPLE: &str = "\
Example:
  screplica simulate confounded --donors 12 --out study
  screplica de study/data.h5ad --donor donor --condition condition --case case --by cell_type";

/// Write simulated counts (data.h5ad) and what was planted in them (truth.tsv)
#[derive(clap::Args)]
#[command(after_help = EXAMPLE, mut_arg("no_report", |arg| arg.hide(true)))]
pub struct Args {
    /// What to simulate
    #[arg(value_parser = scenarios())]
    scenario: Scenario,

    /// Number of cells [default: the scenario's number for each donor]
    #[arg(long, value_name = "N")]
    cells: Option<usize>,

    /// Number of genes [default: the scenario's]
    #[arg(long, value_name = "N")]
    genes: Option<usize>,

    /// Number of donors [default: the scenario's]
    #[arg(long, value_name = "N")]
    donors: Option<usize>,

    /// Number of cell types [default: the scenario's]
    #[arg(long, value_name = "N")]
    types: Option<usize>,

    /// Total count of a typical cell [default: the scenario's]
    #[arg(long, value_name = "N")]
    counts_per_cell: Option<f64>,

    /// Compress the counts
    #[arg(long)]
    gzip: bool,

    #[command(flatten)]
    run: RunArgs,
}

fn scenarios() -> impl TypedValueParser<Value = Scenario> {
    let names = Scenario::ALL
        .iter()
        .map(|scenario| PossibleValue::new(scenario.name).help(scenario.description));
    PossibleValuesParser::new(names).try_map(|name| Scenario::find(&name))
}

pub fn run(args: Args, invocation: Invocation) -> Result<()> {
    let options = ScenarioOptions {
        n_cells: args.cells,
        n_genes: args.genes,
        n_donors: args.donors,
        n_types: args.types,
        depth: args.counts_per_cell,
        seed: args.run.seed(),
    };
    let simulation = args
        .scenario
        .simulate(&options)
        .map_err(|error| Error::Usage(error.to_string()))?;
    let (cells, genes) = (&simulation.cells, &simulation.genes);

    let mut run = Run::start(&args.run, invocation)?;
    let format = WriteOptions {
        gzip: args.gzip,
        ..Default::default()
    };
    write_h5ad(
        &run.file("data.h5ad")?,
        &*simulation.counts,
        cells,
        genes,
        &format,
        run.progress(),
    )?;
    for truth in &simulation.truth {
        write_truth(&mut run, truth)?;
    }

    let describe = |(name, column): (&str, &Column)| match column {
        Column::Labels(labels) => format!("{name} ({})", labels.n_levels()),
        _ => name.to_owned(),
    };
    run.fact("scenario", args.scenario.name);
    run.fact(
        "size",
        format!(
            "{} x {}",
            plural(cells.len(), "cell"),
            plural(genes.len(), "gene")
        ),
    );
    run.fact(
        "columns",
        cells.columns().map(describe).collect::<Vec<_>>().join(", "),
    );
    run.finish()
}

fn write_truth(
    run: &mut Run,
    Truth {
        name, key, table, ..
    }: &Truth,
) -> Result<()> {
    let names: Vec<_> = std::iter::once(*key)
        .chain(table.columns().map(|(name, _)| name))
        .collect();
    run.table(&format!("{name}.tsv"), &names, |out| {
        for (row, id) in table.ids().iter().enumerate() {
            out.wide_row(&[id], table.columns().map(|(_, column)| Entry(column, row)));
        }
    })
}

/// One row of a column.
struct Entry<'a>(&'a Column, usize);

impl Field for Entry<'_> {
    fn append_to(&self, line: &mut String) {
        let &Self(column, row) = self;
        match column {
            Column::Labels(labels) => labels.name(row).append_to(line),
            Column::Integers(values) => values[row].append_to(line),
            Column::Numbers(values) => values[row].append_to(line),
            Column::Booleans(values) => values[row].append_to(line),
        }
    }
}
