//! Real donors under random labels, so that no gene has a true effect.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::SliceRandom;
use sc_core::{Generator, Seed};

use super::MAX_DRAWS;
use crate::{Arm, Cohort, Sample};

/// How donors are given random labels. Pairs are flipped, and single donors shuffled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitOptions {
    /// The number of splits in each group: by default, 100.
    pub n_repeats: usize,
    /// If set, each split takes this many donors at random, with single donors in equal arms.
    /// Otherwise it takes all, in arms of their true sizes.
    pub n_donors: Option<usize>,
    /// Whether single donors trade labels only with donors who have the same covariates, which
    /// keeps the covariates' correlation with the condition.
    pub within_covariates: bool,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self {
            n_repeats: 100,
            n_donors: None,
            within_covariates: false,
        }
    }
}

impl SplitOptions {
    /// A split of `cohort` that can be tested and is neither its true labelling nor the mirror image.
    pub(super) fn draw(&self, cohort: &Cohort, seed: Seed) -> Option<Cohort> {
        self.candidates(cohort, seed).next()
    }

    /// A split for each seed, until no more can be found that differ from those before.
    pub(super) fn draw_distinct(
        &self,
        cohort: &Cohort,
        seeds: impl Iterator<Item = Seed>,
    ) -> Vec<(Cohort, Seed)> {
        let mut seen = HashSet::new();
        let mut is_new = |split: &Cohort| {
            let first = split.samples()[0].arm;
            let sides = split
                .samples()
                .iter()
                .map(|sample| (sample.index, sample.arm == first));
            seen.insert(sides.collect::<Vec<_>>())
        };
        seeds
            .map_while(|seed| Some((self.candidates(cohort, seed).find(&mut is_new)?, seed)))
            .collect()
    }

    fn candidates(&self, cohort: &Cohort, seed: Seed) -> impl Iterator<Item = Cohort> {
        let mut generator = seed.named("split").generator();
        (0..MAX_DRAWS).filter_map(move |_| {
            let (samples, true_arms) = self.relabel(cohort, &mut generator);
            let n_kept = samples
                .iter()
                .zip(true_arms)
                .filter(|(sample, arm)| sample.arm == *arm)
                .count();
            let is_new = n_kept > 0 && n_kept < samples.len();
            Cohort::new(samples).ok().filter(|_| is_new)
        })
    }

    /// Some samples in new arms, and their true arms.
    fn relabel(&self, cohort: &Cohort, generator: &mut Generator) -> (Vec<Sample>, Vec<Arm>) {
        let mut units: Vec<&[Sample]> = (0..cohort.n_units())
            .map(|unit| &cohort.samples()[cohort.samples_of(unit)])
            .collect();
        units.shuffle(generator);
        units.truncate(self.n_donors.unwrap_or(usize::MAX));
        units.sort_by_key(|unit| unit.len());
        let n_singles = units.iter().filter(|unit| unit.len() == 1).count();
        let mut samples = units.concat();
        let true_arms = samples.iter().map(|sample| sample.arm).collect();

        let (singles, pairs) = samples.split_at_mut(n_singles);
        for pair in pairs.chunks_mut(2).filter(|_| generator.random()) {
            pair.iter_mut()
                .for_each(|sample| sample.arm = sample.arm.opposite());
        }
        if self.n_donors.is_some() && !self.within_covariates {
            singles
                .iter_mut()
                .enumerate()
                .for_each(|(at, sample)| sample.arm = [Arm::Control, Arm::Case][at % 2]);
        }
        for last in 1..singles.len() {
            let may_trade = |&at: &usize| {
                !self.within_covariates || singles[at].covariates == singles[last].covariates
            };
            let partners: Vec<usize> = (0..=last).filter(may_trade).collect();
            let partner = partners[generator.random_range(0..partners.len())];
            (singles[last].arm, singles[partner].arm) = (singles[partner].arm, singles[last].arm);
        }
        (samples, true_arms)
    }
}
