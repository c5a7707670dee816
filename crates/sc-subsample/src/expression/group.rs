//! The test of one group of cells, step by step.

use rayon::prelude::*;
use sc_core::{CellSource, LogP, Progress, Seed};
use sc_stats::{Adjustment, BlockTest, DonorSummary, Unit, Untestable, Verdict, adjust};

use super::count_model::CountModel;
use super::custom::{Cells, Custom};
use super::fold_change::{FoldChange, fold_changes};
use super::pseudobulk::Pseudobulk;
use super::screen::Screened;
use super::welch::Welch;
use super::{
    ExpressionOptions, ExpressionTest, GeneExpression, GeneStatus, GeneTest, GroupExpression,
};
use crate::framework::{InnerTest, Null, Plan, Subsampled, subsample};
use crate::linear::{Factors, Moderated};
use crate::{Cohort, HiddenFactor, Result, Sample, Study};

/// With fewer permutations (2 v 2 donors, or three pairs) there is no null to speak of.
const MIN_PERMUTATIONS: usize = 6;
/// Nor is there with fewer permuted scores than this over all genes.
const MIN_SCORES: usize = 100;

/// A study whose cells have been summed. Its samples can be tested under any assignment to the arms.
#[derive(Clone, Copy)]
pub(crate) struct Analysis<'a> {
    /// Only a user's test of cells needs them.
    pub(crate) source: Option<&'a dyn CellSource>,
    pub(crate) study: &'a Study,
    /// One for each of the study's samples. Those that will not be tested may be empty.
    pub(crate) summaries: &'a [DonorSummary],
    pub(crate) n_genes: usize,
    pub(crate) options: &'a ExpressionOptions<'a>,
}

type Tests = Vec<Result<Subsampled, Untestable>>;

impl Analysis<'_> {
    /// Tests the samples of one group. `progress` advances by one a gene.
    pub(crate) fn test(
        &self,
        samples: &[Sample],
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<GroupExpression> {
        let (usable, too_small): (Vec<Sample>, _) = samples
            .iter()
            .cloned()
            .partition(|sample| self.can_use(sample));
        let cohort = Cohort::new(usable);
        let mut group = GroupExpression {
            cohort: cohort.clone(),
            too_small,
            library_sizes: Vec::new(),
            genes: Vec::new(),
            hidden_factors: Vec::new(),
            broad_effect: false,
            n_subsamples: 0,
            n_permutations: 0,
            leading_counts: Default::default(),
        };
        match cohort {
            Ok(cohort) => self.test_cohort(&cohort, seed, &mut group, progress)?,
            Err(unfit) => {
                let untested = GeneExpression {
                    status: GeneStatus::Unfit(unfit),
                    log2_fold_change: None,
                    test: None,
                };
                group.genes = vec![untested; self.n_genes];
                progress.advance(group.genes.len());
            }
        }
        Ok(group)
    }

    /// Whether a sample has enough cells, and any counts.
    pub(crate) fn can_use(&self, sample: &Sample) -> bool {
        sample.n_cells >= self.options.min_cells && self.summaries[sample.index].depth() > 0.0
    }

    /// A user's test run once, on all of a cohort's donors: a verdict for each screened gene.
    pub(crate) fn test_directly(
        &self,
        screened: &Screened<'_>,
        test: &dyn BlockTest,
    ) -> Result<Vec<Verdict>> {
        self.custom(screened, test, &screened.sizes, &[], Seed::default())?
            .verdicts()
    }

    fn custom<'b>(
        &'b self,
        screened: &'b Screened<'_>,
        test: &'b dyn BlockTest,
        sizes: &[f64],
        removed: &[f64],
        seed: Seed,
    ) -> Result<Custom<'b>> {
        let cells = self.source.map(|source| Cells {
            source,
            samples: self.study.cell_samples(),
            depths: self.options.depths,
        });
        let normalization = self.options.normalization.unwrap_or_default();
        Custom::new(
            test,
            (screened.cohort, &screened.counts, sizes),
            (cells, &screened.genes),
            removed,
            normalization,
            seed,
        )
    }

    fn test_cohort(
        &self,
        cohort: &Cohort,
        seed: Seed,
        group: &mut GroupExpression,
        progress: &dyn Progress,
    ) -> Result<()> {
        let screened = Screened::new(cohort, self.summaries, self.options);
        progress.advance(screened.statuses.len() - screened.genes.len());
        group.genes = screened
            .statuses
            .iter()
            .map(|&status| GeneExpression {
                status,
                log2_fold_change: None,
                test: None,
            })
            .collect();
        group.library_sizes.clone_from(&screened.sizes);
        if !screened.genes.is_empty() {
            self.test_genes(&screened, seed, group, progress)?;
        }
        group
            .genes
            .par_iter_mut()
            .enumerate()
            .for_each(|(gene, result)| {
                result
                    .log2_fold_change
                    .get_or_insert_with(|| screened.pooled_fold_change(gene, &group.library_sizes));
            });
        Ok(())
    }

    fn test_genes(
        &self,
        screened: &Screened<'_>,
        seed: Seed,
        group: &mut GroupExpression,
        progress: &dyn Progress,
    ) -> Result<()> {
        let Screened { cohort, genes, .. } = screened;
        let drawn = self.options.plan(genes.len(), seed);
        let plan = match self.options.test {
            ExpressionTest::Moderated => Plan::new(cohort, &drawn)?,
            ExpressionTest::Welch | ExpressionTest::Custom(_) => {
                Plan::within_covariates(cohort, &drawn)?
            }
        };
        let model = CountModel::new(screened)?;
        let pseudobulk = Pseudobulk::new(cohort, model, &plan, self.options)?;
        let fold_changes = fold_changes(cohort, &pseudobulk.model)?;
        let (mut tests, hidden_factors) = self.subsample(
            screened,
            &pseudobulk,
            &fold_changes,
            (&plan, seed),
            progress,
        )?;

        let plain = &pseudobulk.plain;
        let pseudobulk_log_p = plain.log_p();
        let n_permutations = plan.n_permutations();
        let is_parametric =
            n_permutations < MIN_PERMUTATIONS || n_permutations * genes.len() < MIN_SCORES;
        if is_parametric {
            tests
                .iter_mut()
                .zip(&pseudobulk_log_p)
                .for_each(|(test, &log_p)| *test = test.map(|test| Subsampled { log_p, ..test }));
        }
        let log_p: Vec<Option<LogP>> = tests
            .iter()
            .map(|test| test.ok().map(|test| test.log_p))
            .collect();
        let log_q = adjust(&log_p, Adjustment::BenjaminiHochberg);
        let of_tested = |(test, &log_p): (&Option<LogP>, &LogP)| test.and(Some(log_p));
        let conventional: Vec<_> = log_p.iter().zip(&pseudobulk_log_p).map(of_tested).collect();
        let pseudobulk_log_q = adjust(&conventional, Adjustment::BenjaminiHochberg);

        for (at, &gene) in genes.iter().enumerate() {
            let FoldChange { change, margin } = fold_changes[at];
            let influential = cohort.samples_of(plain.slopes[at].most_influential).start;
            group.genes[gene] = GeneExpression {
                status: match tests[at] {
                    Err(reason) => GeneStatus::Untestable(reason),
                    Ok(_) if is_parametric => GeneStatus::Parametric,
                    Ok(_) => GeneStatus::Ok,
                },
                log2_fold_change: Some(change),
                test: tests[at].ok().zip(log_q[at].zip(pseudobulk_log_q[at])).map(
                    |(subsampled, (log_q, pseudobulk_log_q))| GeneTest {
                        subsampled,
                        log_q,
                        interval: [change - margin, change + margin],
                        pseudobulk_log_p: pseudobulk_log_p[at],
                        pseudobulk_log_q,
                        most_influential_donor: cohort.samples()[influential].donor,
                    },
                ),
            };
        }
        group.library_sizes.clone_from(&pseudobulk.model.sizes);
        (group.hidden_factors, group.broad_effect) = (hidden_factors, pseudobulk.broad_effect);
        (group.n_subsamples, group.n_permutations) = (plan.subsamples().len(), n_permutations);
        Ok(())
    }

    /// Runs the chosen inner test through the framework.
    fn subsample(
        &self,
        screened: &Screened<'_>,
        pseudobulk: &Pseudobulk<'_>,
        fold_changes: &[FoldChange],
        (plan, seed): (&Plan, Seed),
        progress: &dyn Progress,
    ) -> Result<(Tests, Vec<HiddenFactor>)> {
        let run =
            |test: &dyn InnerTest| subsample(test, plan, self.options.quantile_floor(), progress);
        let Screened {
            cohort,
            summaries,
            genes,
            ..
        } = screened;
        let Pseudobulk {
            responses,
            plain,
            model,
            ..
        } = pseudobulk;
        match self.options.test {
            ExpressionTest::Moderated => {
                let adjusted = self
                    .options
                    .hidden_factors
                    .then(|| pseudobulk.with_hidden_factors())
                    .transpose()?;
                let none = Factors::default();
                let (factors, fit) = adjusted
                    .as_ref()
                    .map_or((&none, plain), |(factors, fit)| (factors, fit));
                let test = Moderated::new(
                    responses,
                    cohort,
                    (factors, fit),
                    &pseudobulk.changed(fit),
                    plan,
                    Null::Pooled,
                );
                Ok((run(&test)?, factors.describe(responses, cohort)))
            }
            ExpressionTest::Welch => {
                let changed = pseudobulk.clearly_changed();
                Ok((
                    run(&Welch::new(cohort, summaries, genes, &changed, plan))?,
                    Vec::new(),
                ))
            }
            ExpressionTest::Custom(test) => {
                let changed = match test.unit() {
                    Unit::Cells => pseudobulk.clearly_changed(),
                    Unit::Donors => pseudobulk.changed(plain),
                };
                let removed: Vec<f64> = fold_changes
                    .iter()
                    .zip(changed)
                    .map(|(fold, changed)| fold.change * f64::from(changed))
                    .collect();
                Ok((
                    run(&self.custom(screened, test, &model.sizes, &removed, seed)?)?,
                    Vec::new(),
                ))
            }
        }
    }
}
