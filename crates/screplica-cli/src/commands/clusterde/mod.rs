//! `screplica clusterde`: are these clusters real?

mod args;
mod report;
mod summary;
mod tables;

use screplica::clusterde::{
    ClusterDeOptions, ClusterTests, NullSplit, test_clusters, test_pair, test_population,
};

use crate::data::optional_labels;
use crate::error::Result;
use crate::output::Invocation;
use crate::run::Run;
pub use args::Args;

pub fn run(args: Args, invocation: Invocation) -> Result<()> {
    let parts = args.parts();
    let options = args.options(&parts)?;
    let mut run = Run::start(&args.run, invocation)?;
    let dataset = args.data.open(&mut run)?;
    if args.group.is_some() && options.null_split == NullSplit::Anchored {
        run.ignore(
            &["method"],
            "because --group with anchored splits needs no clustering",
        );
    }
    if options.n_nulls == 1 && options.quorum > 0.0 {
        run.ignore(&["quorum"], "because there is one null");
    }
    let (groups, batches) = (
        optional_labels(&dataset, args.group.as_deref())?,
        optional_labels(&dataset, args.batch.as_deref())?,
    );
    let depths = args.depth.read(&dataset, &mut run)?;
    let options = ClusterDeOptions {
        depths: depths.as_deref(),
        batches: batches.as_ref(),
        ..options
    };

    let tests = match (&groups, &args.pair[..]) {
        (Some(groups), [a, b]) => ClusterTests::from(test_pair(
            &dataset,
            groups,
            [a, b],
            &options,
            run.progress(),
        )?),
        (Some(groups), _) => test_clusters(&dataset, groups, &options, run.progress())?,
        (None, _) => ClusterTests::from(test_population(&dataset, &options, run.progress())?),
    };

    tables::write(&mut run, &tests.splits, dataset.genes(), options.fdr)?;
    match &groups {
        None => tables::write_cells(&mut run, &tests.splits[0], dataset.cells().ids())?,
        Some(groups) if args.pair.is_empty() => {
            tables::write_merges(&mut run, groups, &tests.merges)?
        }
        Some(_) => {}
    }
    if args.export_null {
        tables::write_nulls(&mut run, &tests.splits, &dataset, &options)?;
    }
    summary::describe(&mut run, &args, &options, &tests, &dataset);
    summary::exclude(&mut run, &args, groups.as_ref(), &tests.splits, &dataset);
    run.finish_with_report("Are these clusters real?", |page| {
        report::fill(page, &tests.splits, dataset.genes(), options.fdr);
    })
}
