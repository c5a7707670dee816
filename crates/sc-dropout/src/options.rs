//! What the experiment varies, and on which cells.

use sc_cluster::{Correlation, Distance, Linkage};
use sc_core::{Seed, check_option};
use sc_stats::Normalization;

use crate::error::check_rate;
use crate::{Combination, Mechanism, Result};

/// The grid of the experiment. Repeats in a list are ignored.
#[derive(Clone, Debug, PartialEq)]
pub struct DropoutOptions<'a> {
    /// How counts are removed.
    pub mechanism: Mechanism,
    /// Up to 50 shares to remove, each below 1. The rate 0 is always added.
    pub rates: Vec<f64>,
    /// How often each rate is drawn, up to 1,000.
    pub n_replicates: usize,
    /// The correlations to try.
    pub correlations: Vec<Correlation>,
    /// The distances to try.
    pub distances: Vec<Distance>,
    /// The linkages to try.
    pub linkages: Vec<Linkage>,
    /// More cells are subsampled to this many, the largest groups first. Time grows with its cube; the limit is 2,000.
    pub max_cells: usize,
    /// Of more genes, only this many of the most variable before dropout are used.
    pub max_genes: usize,
    /// How cells are scaled after dropout, before log1p.
    pub normalization: Normalization,
    /// Each cell's total over all genes, if the matrix is only a panel.
    pub depths: Option<&'a [f64]>,
    /// Keeps the first replicate's correlations and trees, to be drawn.
    pub keep_snapshots: bool,
    /// The seed of the subsample and of the dropout.
    pub seed: Seed,
}

impl Default for DropoutOptions<'_> {
    fn default() -> Self {
        Self {
            mechanism: Mechanism::default(),
            rates: (0..10).map(|tenths| f64::from(tenths) / 10.0).collect(),
            n_replicates: 10,
            correlations: Correlation::ALL.into(),
            distances: Distance::ALL.into(),
            linkages: Linkage::ALL.into(),
            max_cells: 300,
            max_genes: 2000,
            normalization: Normalization::default(),
            depths: None,
            keep_snapshots: false,
            seed: Seed::default(),
        }
    }
}

impl DropoutOptions<'_> {
    /// The same with no repeats, and with the rates in order from 0.
    pub(crate) fn checked(&self) -> Result<Self> {
        self.rates.iter().try_for_each(|&rate| check_rate(rate))?;
        let mut rates: Vec<f64> = self
            .rates
            .iter()
            .copied()
            .filter(|&rate| rate > 0.0)
            .chain([0.0])
            .collect();
        rates.sort_by(f64::total_cmp);
        rates.dedup();
        let (n_rates, n_replicates) = (rates.len() - 1, self.n_replicates);
        check_option(
            n_rates <= 50,
            "rates",
            format!("a list of {n_rates}"),
            "no longer than 50",
        )?;
        check_option(
            (1..=1000).contains(&n_replicates),
            "n_replicates",
            n_replicates,
            "from 1 to 1,000",
        )?;
        check_option(
            (4..=2000).contains(&self.max_cells),
            "max_cells",
            self.max_cells,
            "from 4 to 2,000",
        )?;
        check_option(
            self.max_genes >= 3,
            "max_genes",
            self.max_genes,
            "at least 3",
        )?;
        Ok(Self {
            rates,
            correlations: distinct("correlations", &self.correlations)?,
            distances: distinct("distances", &self.distances)?,
            linkages: distinct("linkages", &self.linkages)?,
            ..*self
        })
    }

    /// By correlation, then distance, then linkage.
    pub(crate) fn combinations(&self) -> Vec<Combination> {
        let mut combinations = Vec::new();
        for &correlation in &self.correlations {
            for &distance in &self.distances {
                combinations.extend(self.linkages.iter().map(|&linkage| Combination {
                    correlation,
                    distance,
                    linkage,
                }));
            }
        }
        combinations
    }
}

fn distinct<T: Copy + Eq>(name: &'static str, items: &[T]) -> Result<Vec<T>> {
    check_option(!items.is_empty(), name, "empty", "a list of at least one")?;
    let firsts = items
        .iter()
        .enumerate()
        .filter(|&(place, item)| !items[..place].contains(item));
    Ok(firsts.map(|(_, &item)| item).collect())
}
