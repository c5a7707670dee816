//! The verdict: whether a study is big enough for a method.

use std::fmt;

use sc_stats::Moments;

use super::{Agreements, FalseCalls, Recovery};

/// Shuffles with calls are too many if a sound method would give as many this rarely.
const RARELY: f64 = 0.01;

/// How far a method's calls in one group can be trusted, from least to most. It prints as in tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Trust {
    /// On these donors it makes clearly more false calls than it promises.
    Unreliable,
    /// Nothing shows that other donors would give the same calls.
    TooSmall,
    /// The calls replicate between halves of the donors, but many true changes are missed.
    StrongestOnly,
    /// Most planted changes are found, and the halves do not contradict each other.
    BigEnough,
}

impl Trust {
    /// The power that a study needs to be [big enough](Self::BigEnough).
    pub const POWER: f64 = 0.8;
    /// Calls replicate if the other half confirms this share of them.
    pub const CONFIRMED: f64 = 0.5;

    /// The verdict in a few words, for a reader.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Unreliable => "unreliable",
            Self::TooSmall => "too small",
            Self::StrongestOnly => "strongest changes only",
            Self::BigEnough => "big enough",
        }
    }

    /// Weighs the three kinds of trial, for a method that calls genes at `fdr`.
    ///
    /// ```
    /// use sc_subsample::audit::{FalseCalls, Trust};
    ///
    /// let always_wrong = FalseCalls { calls: vec![300; 20] };
    /// assert_eq!(Trust::of(&always_wrong, &Default::default(), &Default::default(), 0.05), Trust::Unreliable);
    /// ```
    pub fn of(shuffled: &FalseCalls, thinned: &Recovery, halves: &Agreements, fdr: f64) -> Self {
        if calls_too_often(shuffled, fdr) || errs_too_often(thinned, fdr) {
            return Self::Unreliable;
        }
        let is_powerful = thinned.power().is_some_and(|power| power >= Self::POWER);
        match (replicates(halves), is_powerful) {
            (Some(false), _) | (None, false) => Self::TooSmall,
            (Some(true), false) => Self::StrongestOnly,
            (_, true) => Self::BigEnough,
        }
    }
}

/// `None` unless most halves make a call, since a rare call is what chance gives too.
fn replicates(halves: &Agreements) -> Option<bool> {
    let n_with_calls = halves
        .runs
        .iter()
        .filter(|run| run.score.n_calls() > 0)
        .count();
    let share = halves
        .confirmed_share()
        .filter(|_| 2 * n_with_calls > halves.runs.len())?;
    Some(share >= Trust::CONFIRMED)
}

/// Twice the promised rate, and beyond chance by a binomial test.
fn calls_too_often(shuffled: &FalseCalls, fdr: f64) -> bool {
    let (n, n_with_any) = (shuffled.calls.len() as f64, shuffled.n_with_any());
    let (mut ln_chance, mut chance_of_fewer) = (n * (-fdr).ln_1p(), 0.0);
    for k in (0..n_with_any).map(|k| k as f64) {
        chance_of_fewer += ln_chance.exp();
        ln_chance += ((n - k) / (k + 1.0) * fdr / (1.0 - fdr)).ln();
    }
    n_with_any as f64 > 2.0 * fdr * n && 1.0 - chance_of_fewer < RARELY
}

/// Twice the promised rate, and three standard errors above it.
fn errs_too_often(thinned: &Recovery, fdr: f64) -> bool {
    let shares: Vec<f64> = thinned.runs.iter().map(|run| run.false_share()).collect();
    let Moments {
        n,
        mean,
        squared_deviations,
    } = Moments::of(&shares);
    n >= 3
        && mean > 2.0 * fdr
        && mean - fdr > 3.0 * (squared_deviations / (n * (n - 1)) as f64).sqrt()
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unreliable => "unreliable",
            Self::TooSmall => "too_small",
            Self::StrongestOnly => "strongest_only",
            Self::BigEnough => "big_enough",
        })
    }
}
