//! What clusters that know nothing of the truth would score.
//!
//! Balancing makes a few cells stand for many, so their luck does not average out and balanced
//! scores of random clusters are above zero. Each shuffle takes time linear in the cells.

use rayon::prelude::*;

use crate::contingency::Counts;
use crate::error::check_option;
use crate::shuffle::Stream;
use crate::weights::Weights;
use crate::{Contingency, Result, ScoreOptions, Scores, Weighting};

/// How the chance level is estimated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChanceOptions {
    /// The form of the scores: balanced by default.
    pub scores: ScoreOptions,
    /// The number of shuffles whose scores are averaged, from 1 to a million.
    pub n_shuffles: usize,
    /// The seed of the shuffles.
    pub seed: u64,
}

impl Default for ChanceOptions {
    fn default() -> Self {
        Self {
            scores: Weighting::Balanced.into(),
            n_shuffles: 100,
            seed: 0,
        }
    }
}

impl<T, C> Contingency<T, C> {
    /// The mean scores when the same cluster labels are dealt to the cells at random.
    ///
    /// ```
    /// let table = sc_metrics::Contingency::from_counts([[300, 300, 300], [1, 1, 0], [0, 1, 1]]);
    /// assert!(table.chance(&Default::default())?.ari > 0.1);
    /// # Ok::<(), sc_metrics::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the number of shuffles is out of range, or there are over a billion cells.
    pub fn chance(&self, options: &ChanceOptions) -> Result<Scores> {
        chance(&self.counts, options)
    }
}

fn chance(counts: &Counts, options: &ChanceOptions) -> Result<Scores> {
    let (n_shuffles, n_cells) = (options.n_shuffles, counts.n_cells);
    check_option(
        (1..=1_000_000).contains(&n_shuffles),
        "n_shuffles",
        n_shuffles as f64,
        "from 1 to 1,000,000",
    )?;
    check_option(
        n_cells <= 1_000_000_000,
        "n_cells",
        n_cells as f64,
        "at most a billion for cells to be shuffled",
    )?;
    // Sorted sizes make the draws the same in whatever order the cells came.
    let mut sorted = Counts {
        entries: Vec::new(),
        ..counts.clone()
    };
    sorted.class_sizes.sort_unstable();
    sorted.cluster_sizes.sort_unstable();
    let score = |deck: &mut Vec<u32>, shuffle| {
        let table = deal(&sorted, deck, Stream::new(options.seed, shuffle));
        Weights::new(&table, options.scores.weighting).scores(&options.scores)
    };
    let draws: Vec<Scores> = (0..n_shuffles)
        .into_par_iter()
        .map_init(Vec::new, score)
        .collect();
    let mean = |score: fn(&Scores) -> f64| draws.iter().map(score).sum::<f64>() / n_shuffles as f64;
    Ok(Scores {
        ari: mean(|scores| scores.ari),
        ami: mean(|scores| scores.ami),
        homogeneity: mean(|scores| scores.homogeneity),
        completeness: mean(|scores| scores.completeness),
        v_measure: mean(|scores| scores.v_measure),
    })
}

/// A random table with the same margins. The last class takes what is left, and needs no draws.
fn deal(margins: &Counts, deck: &mut Vec<u32>, mut stream: Stream) -> Counts {
    deck.clear();
    for (cluster, &size) in (0..).zip(&margins.cluster_sizes) {
        deck.extend(std::iter::repeat_n(cluster, size));
    }
    stream.draw(
        deck,
        margins.n_cells - margins.class_sizes.last().unwrap_or(&0),
    );

    let mut table = margins.clone();
    let mut tally = vec![0; margins.cluster_sizes.len()];
    let mut rest = deck.as_slice();
    for (class, &size) in margins.class_sizes.iter().enumerate() {
        let first = table.entries.len();
        for &cluster in rest.split_off(..size).expect("the margins have one total") {
            if tally[cluster as usize] == 0 {
                table.entries.push((class, cluster as usize, 0));
            }
            tally[cluster as usize] += 1;
        }
        for (_, cluster, count) in &mut table.entries[first..] {
            *count = std::mem::take(&mut tally[*cluster]);
        }
    }
    table
}
