//! The adjusted Rand index (Hubert and Arabie 1985), adjusted mutual information (Vinh, Epps and
//! Bailey 2010), and homogeneity, completeness and V-measure (Rosenberg and Hirschberg 2007).
//!
//! All but AMI take one pass over the table's entries.

use crate::error::check_option;
use crate::expected_information::expected_information;
use crate::weights::Weights;
use crate::{Contingency, Result, Weighting};

/// Five scores of clusters against the truth. Each is 1 if the two agree, or if there are no cells.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The adjusted Rand index: agreement on which pairs of cells belong together.
    pub ari: f64,
    /// The adjusted mutual information.
    pub ami: f64,
    /// How far each cluster holds one class only.
    pub homogeneity: f64,
    /// How far each class lies in one cluster only.
    pub completeness: f64,
    /// The harmonic mean of homogeneity and completeness.
    pub v_measure: f64,
}

fn v_measure(homogeneity: f64, completeness: f64, beta: f64) -> f64 {
    let scale = beta * homogeneity + completeness;
    match scale > 0.0 {
        true => (1.0 + beta) * homogeneity * completeness / scale,
        false => 0.0,
    }
}

impl Scores {
    /// The V-measure in which completeness weighs `beta` times as much as homogeneity.
    ///
    /// ```
    /// let split = sc_metrics::Contingency::from_counts([[2, 0, 0], [0, 1, 1]]).ordinary();
    /// assert!((split.weighted_v_measure(2.0)? - 0.75).abs() < 1e-12);
    /// assert!(split.weighted_v_measure(-1.0).is_err());
    /// # Ok::<(), sc_metrics::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `beta` is negative or not finite.
    pub fn weighted_v_measure(&self, beta: f64) -> Result<f64> {
        let is_weight = beta >= 0.0 && beta.is_finite();
        check_option(is_weight, "beta", beta, "finite, and 0 or more")?;
        Ok(v_measure(self.homogeneity, self.completeness, beta))
    }

    /// The scores with the names of their fields.
    pub fn named(&self) -> [(&'static str, f64); 5] {
        [
            ("ari", self.ari),
            ("ami", self.ami),
            ("homogeneity", self.homogeneity),
            ("completeness", self.completeness),
            ("v_measure", self.v_measure),
        ]
    }
}

/// Which mean of the two labellings' entropies is AMI's upper bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Average {
    /// Half their sum.
    #[default]
    Arithmetic,
    /// The root of their product.
    Geometric,
    /// The smaller, which forgives splitting and merging.
    Min,
    /// The larger.
    Max,
}

/// Which form of the scores to take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoreOptions {
    /// How much each cell counts.
    pub weighting: Weighting,
    /// How AMI is scaled.
    pub average: Average,
}

impl Default for ScoreOptions {
    fn default() -> Self {
        Weighting::Ordinary.into()
    }
}

impl From<Weighting> for ScoreOptions {
    fn from(weighting: Weighting) -> Self {
        Self {
            weighting,
            average: Average::Arithmetic,
        }
    }
}

impl<T, C> Contingency<T, C> {
    /// The scores in which every cell counts once.
    pub fn ordinary(&self) -> Scores {
        self.scores(&Weighting::Ordinary.into())
    }

    /// The scores in which every class counts the same. Read them against [`chance`](Self::chance).
    pub fn balanced(&self) -> Scores {
        self.scores(&Weighting::Balanced.into())
    }

    /// The balanced scores as published, with [truncated](Weighting::BalancedReference) weights.
    pub fn balanced_reference(&self) -> Scores {
        self.scores(&Weighting::BalancedReference.into())
    }

    /// The scores in any form.
    ///
    /// ```
    /// use sc_metrics::{Average, Contingency, ScoreOptions};
    ///
    /// let split = Contingency::from_counts([[5, 5, 0], [0, 0, 10]]);
    /// let lenient = ScoreOptions { average: Average::Min, ..Default::default() };
    /// assert!(split.ordinary().ami < 0.8 && split.scores(&lenient).ami > 0.999);
    /// ```
    pub fn scores(&self, options: &ScoreOptions) -> Scores {
        Weights::new(&self.counts, options.weighting).scores(options)
    }

    /// The adjusted Rand index alone, which is the quickest.
    pub fn ari(&self, weighting: Weighting) -> f64 {
        Weights::new(&self.counts, weighting).ari()
    }
}

impl Weights {
    pub fn scores(&self, options: &ScoreOptions) -> Scores {
        let entropies = [&self.rows, &self.columns].map(|sums| entropy(sums, self.total));
        let information = self.information();
        let [homogeneity, completeness] = entropies.map(|entropy| match entropy > 0.0 {
            true => (information / entropy).min(1.0),
            false => 1.0,
        });
        let ami = self.ami(information, entropies, options.average);
        Scores {
            ari: self.ari(),
            ami,
            homogeneity,
            completeness,
            v_measure: v_measure(homogeneity, completeness, 1.0),
        }
    }

    /// From the ordered pairs of cells that each labelling joins or parts.
    fn ari(&self) -> f64 {
        let n = self.n_cells as f64;
        let (mut joined, mut merged, mut split, mut parted) = (-n, 0.0, 0.0, 0.0);
        for &(class, cluster, weight) in &self.entries {
            let (row, column) = (self.rows[class], self.columns[cluster]);
            joined += weight * weight;
            merged += weight * (column - weight);
            split += weight * (row - weight);
            parted += weight * ((self.total - column) - (row - weight));
        }
        if self.weighting == Weighting::BalancedReference {
            // The reference counts the pairs lost to truncation as rightly parted.
            parted += n * n - self.total * self.total;
        }
        if merged == 0.0 && split == 0.0 {
            return 1.0;
        }
        let scale = (joined + split) * (split + parted) + (joined + merged) * (merged + parted);
        2.0 * (joined * parted - split * merged) / scale + 0.0
    }

    fn information(&self) -> f64 {
        let term = |&(class, cluster, weight): &(usize, usize, f64)| {
            let ratio = (self.total / self.rows[class]) * (weight / self.columns[cluster]);
            weight / self.total * ratio.ln()
        };
        let sum: f64 = self.entries.iter().map(term).sum();
        if sum < f64::EPSILON { 0.0 } else { sum }
    }

    fn ami(&self, information: f64, [first, second]: [f64; 2], average: Average) -> f64 {
        let (n_classes, n_clusters) = (self.rows.len(), self.columns.len());
        if n_classes <= 1 || n_clusters <= 1 {
            return f64::from(n_classes == n_clusters);
        }
        if n_classes == self.n_cells
            || (n_clusters == self.n_cells && self.weighting == Weighting::Ordinary)
        {
            // With a label for each cell, every shuffle is alike. If both have one, the ratio is 0/0.
            return f64::from(
                n_classes == n_clusters && self.weighting != Weighting::BalancedReference,
            );
        }
        let bound = match average {
            Average::Arithmetic => 0.5 * (first + second),
            Average::Geometric => (first * second).sqrt(),
            Average::Min => first.min(second),
            Average::Max => first.max(second),
        };
        let expected = expected_information(self.whole_margins(), self.n_cells);
        let room = bound - expected;
        ((information - expected) / room.abs().max(f64::EPSILON).copysign(room)).min(1.0)
    }
}

fn entropy(sums: &[f64], total: f64) -> f64 {
    let used = sums.iter().filter(|&&sum| sum > 0.0);
    used.map(|sum| sum / total * (total / sum).ln()).sum()
}
