//! `screplica markers`.

mod args;
mod report;
mod summary;
mod tables;

use rayon::prelude::*;
use screplica::agreement::{Agreement, MarkerList, most_similar};
use screplica::stats::markers::{MarkerDesign, MarkerOptions, Markers, find_markers, sanity_run};
use screplica::stats::{CovariateValues, Normalization};
use screplica::{CellSource, Dataset, Labels, Scale};

use crate::error::Result;
use crate::output::Invocation;
use crate::run::Run;
pub use args::Args;
use args::Test;

/// What the tables, the summary and the report are made from.
struct Results<'a> {
    args: &'a Args,
    options: &'a MarkerOptions,
    genes: &'a [String],
    markers: Markers,
    /// One for each tested group.
    lists: Vec<MarkerList>,
    /// Each group with its most similar one, and then with itself under each other test.
    agreements: Vec<Compared>,
    sanity: Option<(usize, Markers)>,
}

/// The agreement of a group's list with another list.
struct Compared {
    group: usize,
    other_group: usize,
    other_test: Test,
    agreement: Agreement,
}

impl Results<'_> {
    fn name(&self, group: usize) -> &str {
        &self.markers.groups().levels()[group]
    }

    /// Each tested group with its list.
    fn groups(&self) -> impl Iterator<Item = (usize, &MarkerList)> + Clone {
        self.markers
            .tested_groups()
            .iter()
            .copied()
            .zip(&self.lists)
    }
}

pub fn run(args: Args, invocation: Invocation) -> Result<()> {
    args.check()?;
    let mut run = Run::start(&args.run, invocation)?;
    let dataset = args.data.open_accepting_log(&mut run)?;
    let labels = |column: &Option<String>| {
        column
            .as_ref()
            .map(|name| dataset.cells().labels(name))
            .transpose()
    };
    let (groups, batches, donors) = (
        dataset.cells().labels(&args.group)?,
        labels(&args.batch)?,
        labels(&args.donor)?,
    );
    let covariates = read_covariates(&args, &dataset, &mut run)?;
    let depths = args.depth.read(&dataset, &mut run)?;
    if dataset.scale() == Scale::Log
        && (depths.is_some() || args.normalize.normalize != Normalization::default())
    {
        run.warn("The matrix is already normalised and logged, so --normalize and --depth changed nothing.");
    }
    let design = MarkerDesign {
        groups: &groups,
        batches: batches.as_ref(),
        donors: donors.as_ref(),
        depths: depths.as_deref(),
        covariates: &covariates,
    };

    let options = args.options();
    let results = analyse(&args, &options, &dataset, &design, &run)?;
    tables::write(&mut run, &results)?;
    summary::describe(&mut run, &results, &groups);
    let shown = report::Shown::read(&results, &dataset, &run)?;
    run.finish_with_report(&format!("Marker genes by {}", args.group), |report| {
        report::fill(report, &results, &shown);
    })
}

fn read_covariates(args: &Args, dataset: &Dataset, run: &mut Run) -> Result<Vec<CovariateValues>> {
    let mut covariates = Vec::new();
    for covariate in &args.covariates.covariates {
        let values = covariate.read(dataset.cells())?;
        run.fact(
            "covariate",
            format!("{} ({})", covariate.column, values.kind()),
        );
        covariates.push(values);
    }
    Ok(covariates)
}

fn analyse<'a>(
    args: &'a Args,
    options: &'a MarkerOptions,
    dataset: &'a Dataset,
    design: &MarkerDesign<'_>,
    run: &Run,
) -> Result<Results<'a>> {
    let (test, fdr, progress) = (args.block_test(args.test), args.fdr.fdr, run.progress());
    let markers = find_markers(dataset, design, &*test, options, progress)?;
    let groups = markers.tested_groups();
    let lists: Vec<_> = groups
        .par_iter()
        .map(|&group| MarkerList::of(&markers, group, fdr))
        .collect();

    let compared = |index: usize, other_group, other_test, other: &MarkerList| Compared {
        group: groups[index],
        other_group,
        other_test,
        agreement: lists[index].agreement(other),
    };
    let mut agreements: Vec<_> = (most_similar(&lists).into_par_iter().enumerate())
        .filter_map(|(index, other)| {
            Some(compared(index, groups[other?], args.test, &lists[other?]))
        })
        .collect();
    for &other_test in &args.compare_with {
        let covariates = if other_test.takes_covariates() {
            design.covariates
        } else {
            &[]
        };
        let design = MarkerDesign {
            covariates,
            ..*design
        };
        let other = find_markers(
            dataset,
            &design,
            &*args.block_test(other_test),
            options,
            progress,
        )?;
        agreements.par_extend((groups.par_iter().enumerate()).map(|(index, &group)| {
            compared(
                index,
                group,
                other_test,
                &MarkerList::of(&other, group, fdr),
            )
        }));
    }

    let sanity = args.sanity.then(|| {
        let group = largest(markers.groups());
        sanity_run(dataset, design, group, &*test, options, progress).map(|halves| (group, halves))
    });
    Ok(Results {
        args,
        options,
        genes: dataset.genes(),
        markers,
        lists,
        agreements,
        sanity: sanity.transpose()?,
    })
}

fn largest(groups: &Labels) -> usize {
    let sizes = groups.counts();
    (0..sizes.len())
        .rev()
        .max_by_key(|&group| sizes[group])
        .unwrap_or(0)
}
