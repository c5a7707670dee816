//! `screplica summarize`: a file's sums by donor, to be tested elsewhere with those of other files.

use screplica::summaries::{Summaries, SummarizeOptions, write_summaries};

use crate::args::{DepthArgs, RunArgs};
use crate::data::DataArgs;
use crate::error::Result;
use crate::output::{Exclusion, Invocation};
use crate::run::Run;
use crate::text;

const EXAMPLES: &str = "\
Example:
  screplica summarize site1.h5ad --donor donor --condition disease --by cell_type --out site1
  screplica summarize site2.h5ad --donor donor --condition disease --by cell_type --out site2
  screplica de site*/summaries.scsum --donor donor --condition disease --case ASD --by cell_type";

/// Sum cells by donor into a small file that de, composition and audit take in their place (summaries.scsum)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("no_report", |arg| arg.hide(true)), mut_arg("seed", |arg| arg.hide(true)))]
pub struct Args {
    /// Column that names each cell's donor
    #[arg(long, value_name = "COL")]
    donor: String,

    /// Column that holds the condition; it is needed if a donor has cells under several
    #[arg(long, value_name = "COL")]
    condition: Option<String>,

    /// Another column that varies within a donor, such as the cell type; repeat it for more
    #[arg(long, value_name = "COL")]
    by: Vec<String>,

    #[command(flatten)]
    data: DataArgs,

    #[command(flatten)]
    depth: DepthArgs,

    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args, invocation: Invocation) -> Result<()> {
    let mut run = Run::start(&args.run, invocation)?;
    let dataset = args.data.open(&mut run)?;
    let options = SummarizeOptions {
        by: [args.donor]
            .into_iter()
            .chain(args.condition)
            .chain(args.by)
            .collect(),
        depth: args.depth.depth,
    };
    let path = run.file(&format!("summaries.{}", Summaries::EXTENSION))?;
    let strata = write_summaries(path, &dataset, &options, run.progress())?;

    let columns = dataset.cells().columns().map(|(name, _)| name);
    let (kept, varying): (Vec<_>, Vec<_>) = columns.partition(|name| strata.column(name).is_ok());
    run.finding(format!(
        "The cells were summed in {}, by {}. The columns kept are {}.",
        text::plural(strata.len(), "part"),
        text::list(&options.by, 8),
        text::list(kept, 100)
    ));
    run.exclude(Exclusion::named(
        "column",
        varying,
        "not the same in all cells of a part; --by keeps such a column",
    ));
    run.finish()
}
