//! The methods that an audit compares.

use std::fmt;

use ndarray::ArrayView2;
use sc_core::{LogP, Seed, Silent};
use sc_stats::{Adjustment, BlockTest, Moments, Unit, Verdict, Welch, adjust};

use crate::expression::{Analysis, Screened};
use crate::{Arm, Cohort, ExpressionOptions, ExpressionTest, GeneTest, Result};

/// What a method says of one gene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    /// Cases over controls.
    pub log2_fold_change: f64,
    /// The p-value, not yet adjusted.
    pub log_p: LogP,
}

/// A call with its Benjamini–Hochberg adjustment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// Cases over controls.
    pub log2_fold_change: f64,
    /// The p-value.
    pub log_p: LogP,
    /// The q-value.
    pub log_q: LogP,
}

impl Finding {
    /// A gene's result from elsewhere, as for a [`Reference`](super::Reference).
    pub fn new(log2_fold_change: f64, log_p: LogP, log_q: LogP) -> Self {
        Self {
            log2_fold_change,
            log_p,
            log_q,
        }
    }

    /// Whether its q-value is at most `fdr`.
    pub fn is_discovery(&self, fdr: f64) -> bool {
        self.log_q.p() <= fdr
    }
}

/// The number of genes called at `fdr`.
pub(super) fn count_calls(findings: &[Option<Finding>], fdr: f64) -> usize {
    findings
        .iter()
        .flatten()
        .filter(|finding| finding.is_discovery(fdr))
        .count()
}

/// A way to find changed genes. [`Direct`] and [`Replicable`] make one of any test.
pub trait Method: Sync {
    /// Its name in tables.
    fn name(&self) -> &str;

    /// Whether it needs the cells, or as by default, only the donors' sums.
    fn unit(&self) -> Unit {
        Unit::Donors
    }

    /// A call for each of the trial's [genes](Trial::genes), or `None` where it has none.
    ///
    /// # Errors
    /// If it cannot run at all.
    fn test(&self, trial: &Trial<'_>) -> Result<Vec<Option<Call>>>;
}

impl fmt::Debug for dyn Method + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One comparison of some donors, under true or shuffled labels, on true or thinned counts.
pub struct Trial<'a> {
    analysis: Analysis<'a>,
    screened: Screened<'a>,
    seed: Seed,
}

impl fmt::Debug for Trial<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trial")
            .field("cohort", &self.screened.cohort)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}

impl<'a> Trial<'a> {
    pub(super) fn new(analysis: Analysis<'a>, cohort: &'a Cohort, seed: Seed) -> Self {
        Self {
            analysis,
            screened: Screened::new(cohort, analysis.summaries, analysis.options),
            seed,
        }
    }

    /// The samples, in the arms that this trial gives them.
    pub fn cohort(&self) -> &Cohort {
        self.screened.cohort
    }

    /// The genes with enough counts to be tested, as positions in the data.
    pub fn genes(&self) -> &[usize] {
        &self.screened.genes
    }

    /// The summed counts: the cohort's samples × those genes.
    pub fn counts(&self) -> ArrayView2<'_, f32> {
        self.screened.counts.view()
    }

    /// Each method's findings, with one entry for each gene of the data.
    pub(super) fn run(&self, methods: &[&dyn Method]) -> Result<Vec<Vec<Option<Finding>>>> {
        let run = |method: &&dyn Method| {
            let calls = method.test(self)?;
            sc_core::Error::check_length(
                &format!("calls of `{}`", method.name()),
                calls.len(),
                self.genes().len(),
            )?;
            let log_p: Vec<_> = calls
                .iter()
                .map(|call| call.map(|call| call.log_p))
                .collect();
            let mut findings = vec![None; self.analysis.n_genes];
            for ((&gene, call), log_q) in self
                .genes()
                .iter()
                .zip(calls)
                .zip(adjust(&log_p, Adjustment::BenjaminiHochberg))
            {
                findings[gene] = call.zip(log_q).map(
                    |(
                        Call {
                            log2_fold_change,
                            log_p,
                        },
                        log_q,
                    )| Finding {
                        log2_fold_change,
                        log_p,
                        log_q,
                    },
                );
            }
            Ok(findings)
        };
        methods.iter().map(run).collect()
    }

    /// Joins a test's verdicts to the ratio of the arms' pooled counts.
    fn calls(&self, verdicts: impl IntoIterator<Item = Verdict>) -> Vec<Option<Call>> {
        let call = |(&gene, verdict): (&usize, Verdict)| {
            let log_p = verdict.ok()?.log_p;
            Some(Call {
                log2_fold_change: self.screened.pooled_fold_change(gene, &self.screened.sizes),
                log_p,
            })
        };
        self.genes().iter().zip(verdicts).map(call).collect()
    }

    fn analyse(
        &self,
        options: &ExpressionOptions<'_>,
        log_p: fn(GeneTest) -> LogP,
    ) -> Result<Vec<Option<Call>>> {
        let group = Analysis {
            options,
            ..self.analysis
        }
        .test(self.cohort().samples(), self.seed, &Silent)?;
        let call = |&gene: &usize| {
            let result = group.genes[gene];
            Some(Call {
                log2_fold_change: result.log2_fold_change?,
                log_p: log_p(result.test?),
            })
        };
        Ok(self.genes().iter().map(call).collect())
    }
}

/// Welch's t on all cells' log values, as if cells were replicates: what the usual tools do.
#[derive(Clone, Copy, Debug, Default)]
pub struct NaiveT;

impl Method for NaiveT {
    fn name(&self) -> &str {
        "naive_t"
    }

    fn unit(&self) -> Unit {
        Unit::Cells
    }

    fn test(&self, trial: &Trial<'_>) -> Result<Vec<Option<Call>>> {
        let pool = |gene: usize, arm: Arm| {
            let samples = trial
                .cohort()
                .samples()
                .iter()
                .zip(&trial.screened.summaries);
            let in_arm = samples.filter(|(sample, _)| sample.arm == arm);
            in_arm
                .filter_map(|(_, summary)| summary.log_moments(gene))
                .fold(Moments::zeros(0), Moments::merge)
        };
        let test =
            |&gene: &usize| Welch::test_moments(pool(gene, Arm::Case), pool(gene, Arm::Control));
        Ok(trial.calls(trial.genes().iter().map(test)))
    }
}

/// The parametric, moderated t on donors' summed counts: [`GeneTest::pseudobulk_log_p`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PlainPseudobulk;

impl Method for PlainPseudobulk {
    fn name(&self) -> &str {
        "pseudobulk"
    }

    fn test(&self, trial: &Trial<'_>) -> Result<Vec<Option<Call>>> {
        let (test, options) = (ExpressionTest::Moderated, *trial.analysis.options);
        // Its p-value needs no subsamples, so as few as possible are drawn.
        trial.analyse(
            &ExpressionOptions {
                test,
                n_subsamples: 1,
                hidden_factors: false,
                ..options
            },
            |test| test.pseudobulk_log_p,
        )
    }
}

/// [`differential_expression`](crate::differential_expression) with an inner test, under a name.
#[derive(Clone, Copy, Debug)]
pub struct Replicable<'a>(pub &'a str, pub ExpressionTest<'a>);

impl Method for Replicable<'_> {
    fn name(&self) -> &str {
        self.0
    }

    fn unit(&self) -> Unit {
        match self.1 {
            ExpressionTest::Moderated => Unit::Donors,
            ExpressionTest::Welch => Unit::Cells,
            ExpressionTest::Custom(test) => test.unit(),
        }
    }

    fn test(&self, trial: &Trial<'_>) -> Result<Vec<Option<Call>>> {
        trial.analyse(
            &ExpressionOptions {
                test: self.1,
                ..*trial.analysis.options
            },
            |test| test.subsampled.log_p,
        )
    }
}

/// A user's test as it is, run once on all donors, under a name.
#[derive(Clone, Copy)]
pub struct Direct<'a>(pub &'a str, pub &'a dyn BlockTest);

impl fmt::Debug for Direct<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Direct")
            .field(&self.0)
            .finish_non_exhaustive()
    }
}

impl Method for Direct<'_> {
    fn name(&self) -> &str {
        self.0
    }

    fn unit(&self) -> Unit {
        self.1.unit()
    }

    fn test(&self, trial: &Trial<'_>) -> Result<Vec<Option<Call>>> {
        Ok(trial.calls(trial.analysis.test_directly(&trial.screened, self.1)?))
    }
}
