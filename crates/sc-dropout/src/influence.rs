//! Which factor matters most: the analysis of variance of the ARI against the groups.
//!
//! The grid is a full factorial with equal replicates, so the factors' sums of squares do not depend
//! on their order, and add up with those of the interactions and the replicates to the total.

use std::fmt;

use sc_cluster::Linkage;
use sc_stats::mean;

use crate::Experiment;

/// Something that the experiment varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Factor {
    /// The rate of dropout.
    Rate,
    /// The correlation.
    Correlation,
    /// The distance.
    Distance,
    /// The linkage.
    Linkage,
}

impl Factor {
    /// All four.
    pub const ALL: &'static [Self] =
        &[Self::Rate, Self::Correlation, Self::Distance, Self::Linkage];
}

impl fmt::Display for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Rate => "rate",
            Self::Correlation => "correlation",
            Self::Distance => "distance",
            Self::Linkage => "linkage",
        })
    }
}

/// Shares of the variance of the ARI, which add up to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Influence {
    /// Each factor's share by itself, the largest first.
    pub factors: [(Factor, f64); 4],
    /// The share of factors acting together.
    pub interactions: f64,
    /// The share of the draws of dropout.
    pub replicates: f64,
}

impl Experiment {
    /// The shares over the whole grid, unless the ARI never varies.
    pub fn influence(&self) -> Option<Influence> {
        self.influence_among(Linkage::ALL)
    }

    /// The linkages whose mean ARI is at least half the best one's.
    ///
    /// Linkages that fail everywhere can hide all else, so it pays to ask what matters
    /// [among](Self::influence_among) the others.
    pub fn working_linkages(&self) -> Vec<Linkage> {
        let ranking = self.ranking();
        let score = |linkage| {
            mean(
                ranking
                    .iter()
                    .filter(|of| of.combination.linkage == linkage)
                    .map(|of| of.ari),
            )
        };
        let best = Linkage::ALL.iter().copied().map(score).fold(0.0, f64::max);
        Linkage::ALL
            .iter()
            .copied()
            .filter(|&linkage| score(linkage) >= 0.5 * best)
            .collect()
    }

    /// The shares over the part of the grid that has these linkages, unless the ARI never varies there.
    pub fn influence_among(&self, linkages: &[Linkage]) -> Option<Influence> {
        let (mut cells, mut within) = (Vec::new(), Vec::new());
        for (index, of) in self
            .combinations
            .iter()
            .enumerate()
            .filter(|(_, of)| linkages.contains(&of.linkage))
        {
            for (rate, ari) in self
                .curve(index, |agreement| agreement.ari)
                .into_iter()
                .enumerate()
            {
                cells.push((
                    [
                        rate,
                        of.correlation as usize,
                        of.distance as usize,
                        of.linkage as usize,
                    ],
                    ari,
                ));
                within.extend(
                    self.trials
                        .row(rate)
                        .iter()
                        .map(|trial| (trial.agreements[index].ari - ari).powi(2)),
                );
            }
        }
        let center = mean(cells.iter().map(|&(_, ari)| ari));
        let between = mean(cells.iter().map(|&(_, ari)| (ari - center).powi(2)));
        let within = mean(within);
        let total = between + within;
        let share = |factor: Factor| {
            let of_level = |level| {
                mean(
                    cells
                        .iter()
                        .filter(|cell| cell.0[factor as usize] == level)
                        .map(|cell| cell.1),
                )
            };
            let variance = mean(
                cells
                    .iter()
                    .map(|(levels, _)| (of_level(levels[factor as usize]) - center).powi(2)),
            );
            (factor, variance / total)
        };
        let mut factors: [_; 4] = std::array::from_fn(|at| share(Factor::ALL[at]));
        factors.sort_by(|a, b| b.1.total_cmp(&a.1));
        let alone: f64 = factors.iter().map(|(_, share)| share).sum();
        // Below this, the scores differ by rounding only.
        (total > 1e-24).then(|| Influence {
            factors,
            interactions: (between / total - alone).max(0.0),
            replicates: within / total,
        })
    }
}
