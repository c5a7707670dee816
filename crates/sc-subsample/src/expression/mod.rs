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

use rayon::prelude::*;
use sc_core::{CellSource, Progress};
use sc_stats::{DonorSummary, summarize_donors};

pub(crate) use group::Analysis;
pub use options::{ExpressionOptions, ExpressionTest};
pub use result::{DifferentialExpression, GeneExpression, GeneStatus, GeneTest, GroupExpression};
pub(crate) use screen::Screened;

use crate::{Error, Result, Study};

/// Finds, in each group of a study, the genes whose change between the arms will replicate in other donors.
///
/// It sums the cells by donor in one pass. Then, for each group, it models the sums, runs the inner
/// test through the [subsampling framework](crate::framework), and adjusts the p-values. The time
/// beyond that pass is O(genes × permutations × subsamples × donors).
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
    let summaries = summarize_donors(
        source,
        study.cell_samples(),
        &options.summary_options(),
        progress,
    )?;

    analyse(Some(source), summaries, study, options, progress)
}

/// [`differential_expression`] from one summary for each of the study's samples, with the same result.
///
/// `options.depths` only says whether the summaries' depths were given, and so are to be trusted.
///
/// # Errors
/// As there, or if the summaries do not fit the study or lack what the inner test needs.
pub fn differential_expression_from_summaries(
    summaries: Vec<DonorSummary>,
    study: &Study,
    options: &ExpressionOptions<'_>,
    progress: &dyn Progress,
) -> Result<DifferentialExpression> {
    options.check()?;
    study.check_summaries(&summaries)?;
    let lacks_logs = |summary: &DonorSummary| summary.log_moments(0).is_none();
    if options.summary_options().normalization.is_some() && summaries.iter().any(lacks_logs) {
        return Err(Error::NeedsCells(
            "without sums of log values, Welch's test",
        ));
    }
    analyse(None, summaries, study, options, progress)
}

fn analyse(
    source: Option<&dyn CellSource>,
    summaries: Vec<DonorSummary>,
    study: &Study,
    options: &ExpressionOptions<'_>,
    progress: &dyn Progress,
) -> Result<DifferentialExpression> {
    let analysis = Analysis {
        source,
        study,
        summaries: &summaries,
        options,
    };
    progress.begin("Testing genes", study.groups().len() * analysis.n_genes());
    let test = |(group, name): (usize, &String)| {
        analysis.test(study.samples_of(group), options.seed.named(name), progress)
    };
    let groups: Vec<GroupExpression> = study
        .groups()
        .par_iter()
        .enumerate()
        .map(test)
        .collect::<Result<_>>()?;
    study.require_cohort(
        groups.iter().map(|group| group.cohort.clone()),
        options.min_cells,
    )?;
    Ok(DifferentialExpression { groups, summaries })
}
