//! The markers of every group.

use std::fmt;

use sc_core::{Labels, LogP};

use super::cells::{Cells, LeftOutCells};
use super::options::{Direction, MarkerOptions};
use super::questions::Questions;
use crate::{Untestable, Verdict, adjust};

/// What a test says of a gene, once all genes are in.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Significance {
    /// The test's statistic; with batches, the combined score.
    pub statistic: f64,
    /// The p-value.
    pub log_p: LogP,
    /// The p-value adjusted for the genes tested.
    pub log_q: LogP,
}

/// Why a tested gene should not be taken at its q-value. It prints as the `status` of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caution {
    /// The fold change is below the least that was asked for. Such a gene is never called.
    SmallEffect,
    /// So few cells detect it that the p-value is too small, as an exact test of who detects it
    /// shows. Such a gene is never called.
    FewDetected,
    /// A side has too few cells to trust.
    FewCells,
}

impl fmt::Display for Caution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SmallEffect => "small_effect",
            Self::FewDetected => "few_detected",
            Self::FewCells => "few_cells",
        })
    }
}

/// One gene in one group. Among pairwise comparisons, all but the p-value are those of the deciding pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marker {
    /// The log2 ratio of the mean normalised counts; NaN if the group is not tested.
    pub log2_fold_change: f64,
    /// The chance that a cell of the group is higher than one of the others, with ties as half.
    pub auc: f64,
    /// The share of the group's cells that detect the gene: `pct_in` in tables.
    pub share_in: f32,
    /// The share of the cells that it is compared with: `pct_out`.
    pub share_out: f32,
    /// The test's result, or why there is none.
    pub significance: Result<Significance, Untestable>,
    /// What limits that result.
    pub caution: Option<Caution>,
    pub(super) versus: Option<u16>,
    pub(super) n_batches: u16,
    /// Whether the gene differs in one batch and clearly not in the others.
    pub one_batch: bool,
}

impl Marker {
    pub(super) fn untested(share_in: f32, share_out: f32) -> Self {
        Self {
            log2_fold_change: f64::NAN,
            auc: f64::NAN,
            share_in,
            share_out,
            significance: Err(if share_in.is_nan() {
                Untestable::NoCells
            } else {
                Untestable::TooFewCells
            }),
            caution: None,
            versus: None,
            n_batches: 0,
            one_batch: false,
        }
    }

    /// The group that it is compared with, or `None` for the rest.
    pub fn versus(&self) -> Option<usize> {
        self.versus.map(usize::from)
    }

    /// The number of batches in which the comparison could be made.
    pub fn n_batches(&self) -> usize {
        self.n_batches.into()
    }

    /// The p-value, if the gene was tested.
    pub fn log_p(&self) -> Option<LogP> {
        self.significance.ok().map(|found| found.log_p)
    }

    /// Whether the gene was tested and is higher in the group.
    pub fn is_higher(&self) -> bool {
        self.significance.is_ok_and(|found| found.statistic > 0.0)
    }

    /// Whether its q-value is at most `fdr`, and no caution rules it out.
    pub fn is_discovery(&self, fdr: f64) -> bool {
        !self.is_ruled_out() && self.significance.is_ok_and(|found| found.log_q.p() <= fdr)
    }

    fn is_ruled_out(&self) -> bool {
        matches!(
            self.caution,
            Some(Caution::SmallEffect | Caution::FewDetected)
        )
    }

    /// `ok`, or why the gene was not tested, or its caution.
    pub fn status(&self) -> &dyn fmt::Display {
        match (&self.significance, &self.caution) {
            (Err(reason), _) => reason,
            (Ok(_), Some(caution)) => caution,
            (Ok(_), None) => &"ok",
        }
    }
}

/// A [`Marker`] for every gene in every group. Groups keep the codes of the design's labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Markers {
    /// Groups × genes.
    table: Vec<Vec<Marker>>,
    across_groups: Vec<Result<Significance, Untestable>>,
    cells: Vec<usize>,
    groups: Labels,
    left_out: LeftOutCells,
    tested_groups: Vec<usize>,
    reference: Option<usize>,
    direction: Direction,
}

impl Markers {
    pub(super) fn new(
        table: Vec<Vec<Marker>>,
        across_groups: &[Verdict],
        cells: &Cells,
        questions: &Questions,
        options: &MarkerOptions,
    ) -> Self {
        let log_p: Vec<_> = across_groups
            .iter()
            .map(|verdict| Some(verdict.ok()?.log_p))
            .collect();
        let adjusted = across_groups
            .iter()
            .zip(adjust(&log_p, options.adjustment))
            .map(|(verdict, log_q)| {
                verdict.map(|outcome| Significance {
                    statistic: outcome.statistic,
                    log_p: outcome.log_p,
                    log_q: log_q.unwrap_or(outcome.log_p),
                })
            });
        Self {
            table,
            across_groups: adjusted.collect(),
            cells: cells.positions.clone(),
            groups: cells.groups.clone(),
            left_out: cells.left_out,
            tested_groups: (0..questions.views.len())
                .filter(|&group| !questions.views[group].is_empty())
                .collect(),
            reference: questions.reference,
            direction: options.direction,
        }
    }

    /// One gene in one group.
    pub fn get(&self, group: usize, gene: usize) -> &Marker {
        &self.table[group][gene]
    }

    /// One group's markers, in the order of the genes.
    pub fn of_group(&self, group: usize) -> impl ExactSizeIterator<Item = &Marker> + Clone {
        self.table[group].iter()
    }

    /// How good a marker each gene is: −log10 p, negative for a lower gene if both directions count, and NaN if untested.
    pub fn scores(&self, group: usize) -> impl ExactSizeIterator<Item = f64> + Clone {
        self.of_group(group).map(|marker| match marker.log_p() {
            Some(log_p) if self.direction == Direction::Both && !marker.is_higher() => {
                0.0 - log_p.neg_log10()
            }
            Some(log_p) => log_p.neg_log10(),
            None => f64::NAN,
        })
    }

    /// All genes, from the best [score](Self::scores) down. Those that a caution rules out follow
    /// the others, and untested ones come last.
    pub fn ranking(&self, group: usize) -> Vec<usize> {
        self.best(group, usize::MAX)
    }

    /// The first `n` genes of the [ranking](Self::ranking), found without sorting the others.
    pub fn best(&self, group: usize, n: usize) -> Vec<usize> {
        let tier = |marker: &Marker| match marker.significance {
            Ok(_) => u8::from(marker.is_ruled_out()),
            Err(_) => 2,
        };
        let tiers = self.of_group(group).map(tier);
        let mut keys: Vec<_> = tiers.zip(self.scores(group)).zip(0_usize..).collect();
        let order = |a: &((u8, f64), usize), b: &((u8, f64), usize)| {
            let by_score = b.0.1.total_cmp(&a.0.1);
            a.0.0.cmp(&b.0.0).then(by_score).then(a.1.cmp(&b.1))
        };
        if n < keys.len() {
            keys.select_nth_unstable_by(n, order);
            keys.truncate(n);
        }
        keys.sort_unstable_by(order);
        keys.into_iter().map(|(_, gene)| gene).collect()
    }

    /// The genes called at `fdr`, best first: the higher ones, unless lower ones were asked for.
    pub fn discoveries(&self, group: usize, fdr: f64) -> Vec<usize> {
        let wants_higher = self.direction != Direction::Down;
        let mut called: Vec<(LogP, usize)> = (self.of_group(group).zip(0..))
            .filter(|(marker, _)| marker.is_higher() == wants_higher && marker.is_discovery(fdr))
            .filter_map(|(marker, gene)| Some((marker.log_p()?, gene)))
            .collect();
        called.sort_by(|a, b| a.0.total_cmp(&b.0));
        called.into_iter().map(|(_, gene)| gene).collect()
    }

    /// Each gene's test for any difference among all groups, if the test has that form.
    pub fn across_groups(&self) -> Option<&[Result<Significance, Untestable>]> {
        (!self.across_groups.is_empty()).then_some(&self.across_groups)
    }

    /// The groups that have results: those of two cells or more, but for the reference.
    pub fn tested_groups(&self) -> &[usize] {
        &self.tested_groups
    }

    /// The group that all others were compared with, if there is one.
    pub fn reference(&self) -> Option<usize> {
        self.reference
    }

    /// The positions in the source of the cells that took part.
    pub fn cells(&self) -> &[usize] {
        &self.cells
    }

    /// The groups of those cells.
    pub fn groups(&self) -> &Labels {
        &self.groups
    }

    /// How many other cells there were.
    pub fn left_out(&self) -> LeftOutCells {
        self.left_out
    }
}
