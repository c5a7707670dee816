//! A study that is ready for trials.

use sc_core::{CellSource, Progress, Seed};
use sc_stats::{DonorSummary, SummaryOptions, summarize_donors};

use super::{Finding, Method, Trial};
use crate::expression::Analysis;
use crate::{Cohort, Error, ExpressionOptions, Result, Study, Unfit};

/// Runs methods on a study's donors, relabelled, thinned or split.
///
/// ```
/// use sc_core::Silent;
/// use sc_subsample::audit::{Auditor, NaiveT, PlainPseudobulk, SplitOptions};
/// use sc_subsample::{ExpressionOptions, Study, StudyOptions};
///
/// let simulated = sc_sim::SimulatedStudyOptions { n_cells: 2_000, n_genes: 300, n_types: 1, ..Default::default() };
/// let data = sc_sim::SimulatedStudy::new(&simulated)?;
/// let study = Study::new(data.cells(), &StudyOptions::new("donor", "condition", "case"))?;
/// let auditor = Auditor::new(&data, &study, &ExpressionOptions::default(), 0.05, &Silent)?;
///
/// let splits = SplitOptions { repeats: 10, ..SplitOptions::default() };
/// let groups = auditor.false_calls(&[&NaiveT, &PlainPseudobulk], &splits, &Silent)?;
/// let (naive, pseudobulk) = (&groups[0][0], &groups[0][1]);
/// assert!(naive.share_with_any() > pseudobulk.share_with_any());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Auditor<'a> {
    pub(super) source: &'a dyn CellSource,
    pub(super) study: &'a Study,
    pub(super) options: ExpressionOptions<'a>,
    pub(super) fdr: f64,
    summaries: Vec<DonorSummary>,
}

impl<'a> Auditor<'a> {
    /// Sums the cells. `options` hold for every method, except for their test; genes are called at `fdr`.
    ///
    /// # Errors
    /// As [`differential_expression`](crate::differential_expression).
    pub fn new(
        source: &'a dyn CellSource,
        study: &'a Study,
        options: &ExpressionOptions<'a>,
        fdr: f64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        options.check()?;
        Error::check_option(fdr > 0.0 && fdr < 1.0, "fdr", fdr, "between 0 and 1")?;
        let mut auditor = Self {
            source,
            study,
            options: *options,
            fdr,
            summaries: Vec::new(),
        };
        auditor.summaries = auditor.summarize(source, progress)?;
        study.require_cohort(
            (0..study.groups().len()).map(|group| auditor.cohort(group)),
            options.min_cells,
        )?;
        Ok(auditor)
    }

    /// A group's usable samples under their true labels.
    ///
    /// # Errors
    /// The reason, if they cannot be compared. Such a group has no trials.
    pub fn cohort(&self, group: usize) -> Result<Cohort, Unfit> {
        self.study
            .cohort(group, |sample| self.analysis().can_use(sample))
    }

    /// Each method's findings in a cohort of this study's samples, with one entry for each gene.
    ///
    /// # Errors
    /// If a method fails.
    pub fn run(
        &self,
        methods: &[&dyn Method],
        cohort: &Cohort,
        seed: Seed,
    ) -> Result<Vec<Vec<Option<Finding>>>> {
        Trial::new(self.analysis(), cohort, seed).run(methods)
    }

    pub(super) fn analysis(&self) -> Analysis<'_> {
        Analysis {
            source: Some(self.source),
            study: self.study,
            summaries: &self.summaries,
            options: &self.options,
        }
    }

    pub(super) fn summarize(
        &self,
        source: &dyn CellSource,
        progress: &dyn Progress,
    ) -> Result<Vec<DonorSummary>> {
        let logs = Some(self.options.normalization.unwrap_or_default());
        Ok(summarize_donors(
            source,
            self.study.cell_samples(),
            &SummaryOptions {
                depths: self.options.depths,
                logs,
            },
            progress,
        )?)
    }

    /// The seed of one repeat of one kind of trial in one group.
    pub(super) fn seed(&self, kind: &str, group: usize, repeat: usize) -> Seed {
        self.options
            .seed
            .named(kind)
            .named(&self.study.groups()[group])
            .nth(repeat)
    }
}
