//! Power and false discoveries when known genes are thinned in one arm of a random split.
//!
//! Binomial thinning plants an exact fold change and keeps all else that is real: the donors'
//! differences, their numbers of cells, and the correlations between genes.

use rand::RngExt;
use rand::seq::IndexedRandom;
use sc_core::{Progress, Seed, check_option};
use sc_stats::Unit;

use super::{
    Auditor, Finding, Method, Recovery, Score, SplitOptions, Trial, check_repeats, in_turns,
};
use crate::expression::Analysis;
use crate::{Arm, Cohort, Result};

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

impl SpikeOptions {
    pub(super) fn check(&self) -> Result<()> {
        check_option(
            self.share > 0.0 && self.share < 1.0,
            "share",
            self.share,
            "between 0 and 1",
        )?;
        let [least, most] = self.log2_fold_changes;
        let is_range = least > 0.0 && least <= most && most.is_finite();
        Ok(check_option(
            is_range,
            "log2_fold_changes",
            format!("{least} to {most}"),
            "a range above 0",
        )?)
    }
}

/// One group's split and planted effects.
pub(super) struct Spiked {
    pub(super) group: usize,
    pub(super) cohort: Cohort,
    pub(super) seed: Seed,
    /// The genes that are testable before thinning.
    genes: Vec<usize>,
    /// For each arm and each gene of the data: the share of its counts that is kept.
    kept: [Vec<f32>; 2],
}

impl Spiked {
    /// The share that an arm keeps of each gene.
    pub(super) fn kept(&self, arm: Arm) -> &[f32] {
        &self.kept[arm as usize]
    }

    fn score(&self, findings: &[Option<Finding>], fdr: f64) -> Score {
        let is_planted = |gene: usize| self.kept.iter().any(|kept| kept[gene] < 1.0);
        Score::of(
            self.genes
                .iter()
                .map(|&gene| (is_planted(gene), findings[gene])),
            fdr,
        )
    }
}

impl Auditor<'_> {
    /// Scores each method on spiked splits, giving groups × methods.
    ///
    /// All methods get the same splits, genes and effects. For tests of donors the sums are thinned,
    /// which is the same in law as thinning the cells. For tests of cells, each repeat reads the cells again.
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
        check_repeats("n_repeats", splits.n_repeats)?;
        spike.check()?;
        self.check_methods(methods)?;
        let mut recoveries = vec![vec![Recovery::default(); methods.len()]; self.groups().len()];
        let repeats: Vec<usize> = (0..splits.n_repeats).collect();
        for (unit, stage) in [
            (Unit::Donors, "Thinning donors' sums"),
            (Unit::Cells, "Thinning cells"),
        ] {
            let (places, chosen): (Vec<usize>, Vec<&dyn Method>) = methods
                .iter()
                .copied()
                .enumerate()
                .filter(|(_, method)| method.unit() == unit)
                .unzip();
            if chosen.is_empty() {
                continue;
            }
            progress.begin(stage, self.groups().len() * splits.n_repeats);
            let plant = |group, repeat| {
                let spiked = self.plant(group, repeat, splits, spike);
                progress.advance(usize::from(spiked.is_none()));
                spiked
            };
            let run = |analysis: Analysis<'_>, spiked: &Spiked| -> Result<(usize, Vec<Score>)> {
                let findings = Trial::new(analysis, &spiked.cohort, spiked.seed).run(&chosen)?;
                progress.advance(1);
                Ok((
                    spiked.group,
                    findings
                        .iter()
                        .map(|findings| spiked.score(findings, self.fdr))
                        .collect(),
                ))
            };
            let mut runs = Vec::new();
            if unit == Unit::Donors {
                for group in self.groups() {
                    let trial = |&repeat: &usize| {
                        plant(group, repeat)
                            .map(|spiked| self.on_thinned_sums(&spiked, run))
                            .transpose()
                    };
                    runs.extend(in_turns(&repeats, trial)?.into_iter().flatten());
                }
            } else {
                for &repeat in &repeats {
                    let groups: Vec<Spiked> = self
                        .groups()
                        .filter_map(|group| plant(group, repeat))
                        .collect();
                    runs.extend(self.on_thinned_cells(&groups, repeat, run)?);
                }
            }
            for (group, scores) in runs {
                for (&place, score) in places.iter().zip(scores) {
                    recoveries[group][place].runs.push(score);
                }
            }
        }
        Ok(recoveries)
    }

    fn plant(
        &self,
        group: usize,
        repeat: usize,
        splits: &SplitOptions,
        spike: &SpikeOptions,
    ) -> Option<Spiked> {
        let seed = self.seed("spike", group, repeat);
        let cohort = splits.draw(&self.cohort(group).ok()?, seed)?;
        let genes = Trial::new(self.analysis(), &cohort, seed).genes().to_vec();
        let mut generator = seed.named("effects").generator();
        let mut kept = [(); 2].map(|()| vec![1.0; self.n_genes()]);
        let n_planted = (spike.share * genes.len() as f64).ceil() as usize;
        let [least, most] = spike.log2_fold_changes;
        for &gene in genes.sample(&mut generator, n_planted) {
            let arm = if spike.one_way || generator.random() {
                Arm::Case
            } else {
                Arm::Control
            };
            kept[arm as usize][gene] = (-generator.random_range(least..=most)).exp2() as f32;
        }
        (n_planted > 0).then_some(Spiked {
            group,
            cohort,
            seed,
            genes,
            kept,
        })
    }
}
