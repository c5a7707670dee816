//! Power and false discoveries when known genes are thinned in one arm of a random split.
//!
//! Binomial thinning plants an exact fold change and keeps all else that is real: the donors'
//! differences, their numbers of cells, and the correlations between genes.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use sc_core::{Progress, Seed, Silent, Thinned};
use sc_metrics::{Confusion, roc_auc};

use super::{Auditor, Finding, Method, SplitOptions, Trial, mean};
use crate::expression::Analysis;
use crate::{Arm, Cohort, Error, Result};

/// The effects that are planted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpikeOptions {
    /// The share of the testable genes that get one: by default, a tenth.
    pub share: f64,
    /// The range from which their sizes, as log2 fold changes, are drawn evenly: by default, 0.5 to 1.5.
    pub log2_fold_changes: [f64; 2],
    /// Whether all are lower in cases, which also shifts the library sizes. By default, half are.
    pub one_way: bool,
}

impl Default for SpikeOptions {
    fn default() -> Self {
        Self {
            share: 0.1,
            log2_fold_changes: [0.5, 1.5],
            one_way: false,
        }
    }
}

/// How one method did on one spiked split.
#[derive(Clone, Debug, PartialEq)]
pub struct SpikedRun {
    /// Its calls against the planted genes, over the genes that were testable before thinning.
    pub confusion: Confusion,
    /// The area under the ROC curve of its p-values.
    pub auc: Option<f64>,
    /// That curve: the share of planted genes found at each of [`Recovery::FALSE_POSITIVE_RATES`].
    pub roc: Vec<f64>,
}

/// How one method did on all spiked splits. Each score is a mean over the splits, if there were any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recovery {
    /// The splits.
    pub runs: Vec<SpikedRun>,
}

impl Recovery {
    /// Where the ROC curve is measured.
    pub const FALSE_POSITIVE_RATES: [f64; 16] = [
        0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75,
        1.0,
    ];

    /// The share of planted genes that were called.
    pub fn power(&self) -> Option<f64> {
        self.mean_share(|confusion| (confusion.true_positives, confusion.false_negatives))
    }

    /// The share of calls that were false; a split without calls counts as 0.
    pub fn fdr(&self) -> Option<f64> {
        self.mean_share(|confusion| (confusion.false_positives, confusion.true_positives))
    }

    /// The area under the ROC curve.
    pub fn auc(&self) -> Option<f64> {
        mean(self.runs.iter().filter_map(|run| run.auc))
    }

    /// The ROC curve, as false and true positive rates.
    pub fn roc(&self) -> Vec<(f64, f64)> {
        let point = |(at, rate)| Some((rate, mean(self.runs.iter().map(|run| run.roc[at]))?));
        Self::FALSE_POSITIVE_RATES
            .into_iter()
            .enumerate()
            .filter_map(point)
            .collect()
    }

    fn mean_share(&self, parts: fn(Confusion) -> (usize, usize)) -> Option<f64> {
        mean(
            self.runs
                .iter()
                .map(|run| parts(run.confusion))
                .map(|(part, rest)| part as f64 / (part + rest).max(1) as f64),
        )
    }
}

/// One group's split and planted effects.
struct Spiked {
    cohort: Cohort,
    seed: Seed,
    /// The genes that are testable before thinning.
    genes: Vec<usize>,
    /// For each gene of the data: the arm that is thinned, and the share that it keeps.
    thinning: Vec<Option<(Arm, f64)>>,
}

impl Auditor<'_> {
    /// Scores each method on spiked splits, giving groups × methods. Each repeat reads the cells again.
    ///
    /// # Errors
    /// If an option is out of range, the cells cannot be read, or a method fails.
    pub fn recovery(
        &self,
        methods: &[&dyn Method],
        splits: &SplitOptions,
        spike: &SpikeOptions,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<Recovery>>> {
        let [least, most] = spike.log2_fold_changes;
        Error::check_option(
            spike.share > 0.0 && spike.share < 1.0,
            "share",
            spike.share,
            "between 0 and 1",
        )?;
        let is_range = least > 0.0 && least <= most && most.is_finite();
        Error::check_option(
            is_range,
            "log2_fold_changes",
            format!("{least} to {most}"),
            "a range above 0",
        )?;

        let cohorts: Vec<_> = (0..self.study.groups().len())
            .map(|group| self.cohort(group).ok())
            .collect();
        let mut recoveries = vec![vec![Recovery::default(); methods.len()]; cohorts.len()];
        progress.begin("Thinning genes", splits.repeats);
        for repeat in 0..splits.repeats {
            let plant = |(group, cohort): (usize, &Option<Cohort>)| {
                let seed = self.seed("spike", group, repeat);
                Some(self.plant(splits.draw(cohort.as_ref()?, seed)?, spike, seed))
            };
            let groups: Vec<Option<Spiked>> = cohorts.iter().enumerate().map(plant).collect();
            for (runs, recoveries) in self
                .run_spiked(methods, &groups, repeat)?
                .into_iter()
                .zip(&mut recoveries)
            {
                recoveries
                    .iter_mut()
                    .zip(runs)
                    .for_each(|(recovery, run)| recovery.runs.push(run));
            }
            progress.advance(1);
        }
        Ok(recoveries)
    }

    fn plant(&self, cohort: Cohort, spike: &SpikeOptions, seed: Seed) -> Spiked {
        let genes = Trial::new(self.analysis(), &cohort, seed).genes().to_vec();
        let mut generator = seed.named("effects").generator();
        let mut thinning = vec![None; self.source.n_genes()];
        let n_planted = (spike.share * genes.len() as f64).ceil() as usize;
        for &gene in genes.sample(&mut generator, n_planted) {
            let arm = if spike.one_way || generator.random() {
                Arm::Case
            } else {
                Arm::Control
            };
            let size =
                generator.random_range(spike.log2_fold_changes[0]..=spike.log2_fold_changes[1]);
            thinning[gene] = Some((arm, (-size).exp2()));
        }
        Spiked {
            cohort,
            seed,
            genes,
            thinning,
        }
    }

    /// Thins all groups in one pass, and scores each method in each.
    fn run_spiked(
        &self,
        methods: &[&dyn Method],
        groups: &[Option<Spiked>],
        repeat: usize,
    ) -> Result<Vec<Vec<SpikedRun>>> {
        let mut places = vec![None; self.study.samples().len()];
        for spiked in groups.iter().flatten() {
            spiked
                .cohort
                .samples()
                .iter()
                .for_each(|sample| places[sample.index] = Some((sample.arm, &spiked.thinning)));
        }
        let keep = |cell: usize, gene: usize| {
            let place = self
                .study
                .cell_samples()
                .code(cell)
                .and_then(|sample| places[sample]);
            let thinning = place
                .and_then(|(arm, thinning)| thinning[gene].filter(|thinning| thinning.0 == arm));
            thinning.map_or(1.0, |thinning| thinning.1)
        };
        let source = Thinned::new(
            self.source,
            keep,
            self.options.seed.named("thinning").nth(repeat),
        );
        let summaries = self.summarize(&source, &Silent)?;
        let analysis = Analysis {
            source: Some(&source),
            summaries: &summaries,
            ..self.analysis()
        };
        let run = |spiked: &Option<Spiked>| {
            let Some(spiked) = spiked else {
                return Ok(Vec::new());
            };
            let findings = Trial::new(analysis, &spiked.cohort, spiked.seed).run(methods)?;
            Ok(findings
                .iter()
                .map(|findings| spiked.score(findings, self.fdr))
                .collect())
        };
        groups.par_iter().map(run).collect()
    }
}

impl Spiked {
    fn score(&self, findings: &[Option<Finding>], fdr: f64) -> SpikedRun {
        let genes = self
            .genes
            .iter()
            .map(|&gene| (findings[gene], self.thinning[gene].is_some()));
        let called = |(finding, planted): (Option<Finding>, bool)| {
            (
                finding.is_some_and(|finding| finding.is_discovery(fdr)),
                planted,
            )
        };
        let scored = genes.clone().map(|(finding, planted)| {
            (
                finding.map_or(0.0, |finding| finding.log_p.neg_log10()),
                planted,
            )
        });
        let scores_of = |kind: bool| {
            scored
                .clone()
                .filter(move |gene| gene.1 == kind)
                .map(|gene| gene.0)
        };
        let mut unchanged: Vec<f64> = scores_of(false).collect();
        unchanged.sort_by(|a, b| b.total_cmp(a));
        let found_at = |rate: f64| {
            let threshold = unchanged
                .get((rate * unchanged.len() as f64) as usize)
                .copied()
                .unwrap_or(f64::NEG_INFINITY);
            mean(scores_of(true).map(|score| f64::from(score > threshold))).unwrap_or(0.0)
        };
        SpikedRun {
            confusion: Confusion::of(genes.map(called)),
            roc: Recovery::FALSE_POSITIVE_RATES.map(found_at).to_vec(),
            auc: roc_auc(scored),
        }
    }
}
