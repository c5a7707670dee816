//! Differential expression across donors, calibrated by permuting them.

mod count_model;
mod custom;
mod fold_change;
mod group;
mod options;
mod pseudobulk;
mod result;
mod screen;
mod welch;

use std::ops::Range;

use rayon::prelude::*;
use sc_core::{CellSource, Progress};
use sc_stats::DonorSummary;

pub(crate) use group::Analysis;
pub use options::{ExpressionOptions, ExpressionTest};
pub use result::{DifferentialExpression, GeneExpression, GeneStatus, GeneTest, GroupExpression};
pub(crate) use screen::Screened;

use crate::{Error, Result, Study};

/// Finds, in each group of a study, the genes whose change between the arms will replicate in other donors.
///
/// It sums the cells by donor, in one pass if the sums [fit](ExpressionOptions::memory_limit).
/// Then, for each group, it models the sums, runs the inner
/// test through the [subsampling framework](crate::framework), and adjusts the p-values. The time
/// beyond summing is O(genes × permutations × subsamples × donors).
///
/// ```
/// use sc_core::Silent;
/// use sc_subsample::{ExpressionOptions, Study, StudyOptions, differential_expression};
///
/// let simulated = sc_sim::SimulatedStudyOptions { n_cells: 2_000, n_genes: 400, n_types: 1, ..Default::default() };
/// let data = sc_sim::SimulatedStudy::new(&simulated)?;
/// let study = Study::new(data.cells(), &StudyOptions::new("donor", "condition", "case"))?;
/// let result = differential_expression(&data, &study, &ExpressionOptions::default(), &Silent)?;
///
/// let strongest = result.groups[0].discoveries(0.05)[0];
/// assert_ne!(data.log2_fold_changes()[[0, strongest]], 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If an option is out of range, the source does not hold counts, or no group can be tested.
pub fn differential_expression(
    source: &dyn CellSource,
    study: &Study,
    options: &ExpressionOptions<'_>,
    progress: &dyn Progress,
) -> Result<DifferentialExpression> {
    options.check()?;
    study.require_design(options.min_cells)?;
    source.scale().check_counts("summing cells by donor")?;
    let (mut wanted, n_genes) = (options.summary_options(), source.n_genes());
    let totals;
    if wanted.needs_totals(source) {
        totals = source.cell_totals(progress)?;
        wanted.depths = Some(&totals);
    }
    let max_samples = options.memory_limit.0 / wanted.n_bytes(n_genes).max(1) as u64;
    let mut groups = Vec::new();
    for pass in study.passes(max_samples.try_into().unwrap_or(usize::MAX)) {
        let samples: Vec<_> = (pass.clone().flat_map(|group| study.samples_of(group))).collect();
        let analysis = Analysis {
            source: Some(source),
            study,
            summaries: &study.summarize(source, &samples, &wanted, progress)?,
            n_genes,
            options,
        };
        groups.extend(test_groups(analysis, pass, progress)?);
    }
    gather(groups, study, options)
}

/// [`differential_expression`] from one summary for each of the study's samples, with the same result.
///
/// `options.depths` only says whether the summaries' depths were given, and so are to be trusted.
///
/// # Errors
/// As there, or if the summaries do not fit the study or lack what the inner test needs.
pub fn differential_expression_from_summaries(
    summaries: &[DonorSummary],
    study: &Study,
    options: &ExpressionOptions<'_>,
    progress: &dyn Progress,
) -> Result<DifferentialExpression> {
    options.check()?;
    study.check_summaries(summaries)?;
    study.require_design(options.min_cells)?;
    let lacks_logs = |summary: &DonorSummary| summary.log_moments(0).is_none();
    if options.summary_options().normalization.is_some() && summaries.iter().any(lacks_logs) {
        return Err(Error::NeedsCells(
            "without sums of log values, Welch's test",
        ));
    }
    let analysis = Analysis {
        source: None,
        study,
        summaries,
        n_genes: summaries.first().map_or(0, DonorSummary::n_genes),
        options,
    };
    let groups = test_groups(analysis, 0..study.groups().len(), progress)?;
    gather(groups, study, options)
}

fn test_groups(
    analysis: Analysis<'_>,
    groups: Range<usize>,
    progress: &dyn Progress,
) -> Result<Vec<GroupExpression>> {
    let Analysis { study, options, .. } = analysis;
    progress.begin("Testing genes", groups.len() * analysis.n_genes);
    let test = |group: usize| {
        let seed = options.seed.named(&study.groups()[group]);
        let mut found = analysis.test(study.samples_of(group), seed, progress)?;
        found.keep_leading_counts(analysis.summaries);
        Ok(found)
    };
    groups.into_par_iter().map(test).collect()
}

/// The result, unless no group could be tested.
fn gather(
    groups: Vec<GroupExpression>,
    study: &Study,
    options: &ExpressionOptions<'_>,
) -> Result<DifferentialExpression> {
    let cohorts = groups.iter().map(|group| group.cohort.clone());
    study.require_cohort(cohorts, options.min_cells)?;
    Ok(DifferentialExpression { groups })
}
