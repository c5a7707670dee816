//! What an analysis of expression finds.

use std::collections::BTreeMap;
use std::fmt;

use sc_core::LogP;
use sc_stats::{DonorSummary, Untestable};

use crate::framework::Subsampled;
use crate::{Cohort, HiddenFactor, Sample, Unfit};

/// The result of [`differential_expression`](super::differential_expression).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DifferentialExpression {
    /// One for each of the study's [groups](crate::Study::groups), tested or not.
    pub groups: Vec<GroupExpression>,
}

/// The findings in one group of cells.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroupExpression {
    /// The samples that were compared, or why none could be.
    pub cohort: Result<Cohort, Unfit>,
    /// The samples that were left out for too few cells, or for no counts. See also [`Cohort::unmatched`].
    pub too_small: Vec<Sample>,
    /// The library size of each of the cohort's samples.
    pub library_sizes: Vec<f64>,
    /// One for each gene, tested or not.
    pub genes: Vec<GeneExpression>,
    /// The notable hidden factors that the moderated test damped, strongest first.
    pub hidden_factors: Vec<HiddenFactor>,
    /// Whether the condition explains more of the whole data than chance would. If so, library sizes
    /// and hidden factors come from the genes that look unchanged.
    pub broad_effect: bool,
    /// The number of subsamples that were drawn.
    pub n_subsamples: usize,
    /// The number of permutations that were drawn.
    pub n_permutations: usize,
    /// For a few genes, the count in each of the cohort's samples.
    pub(super) leading_counts: BTreeMap<usize, Vec<u64>>,
}

impl GroupExpression {
    /// The number of leading genes whose [`expression`](Self::expression) is kept.
    pub const N_LEADING: usize = 50;

    /// A leading gene's counts per 10,000 in each of the cohort's samples.
    ///
    /// A gene leads if it is among the [`N_LEADING`](Self::N_LEADING) strongest of those that changed at
    /// least as much. For other genes, use [`summarize_donors`](sc_stats::summarize_donors).
    pub fn expression(&self, gene: usize) -> Option<Vec<(&Sample, f64)>> {
        let counts = self.leading_counts.get(&gene)?.iter();
        let shares =
            (counts.zip(&self.library_sizes)).map(|(&count, size)| 1e4 * count as f64 / size);
        Some(
            self.cohort
                .as_ref()
                .ok()?
                .samples()
                .iter()
                .zip(shares)
                .collect(),
        )
    }

    /// Keeps the counts of the leading genes, from the summaries of the whole study.
    pub(super) fn keep_leading_counts(&mut self, summaries: &[DonorSummary]) {
        let Ok(cohort) = &self.cohort else { return };
        let mut largest = Vec::new();
        for gene in self.ranking() {
            let size = self.genes[gene].log2_fold_change.map_or(0.0, f64::abs);
            let n_larger = largest.partition_point(|&other| other >= size);
            if n_larger < Self::N_LEADING {
                largest.insert(n_larger, size);
                let samples = cohort.samples().iter();
                let counts = samples.map(|sample| summaries[sample.index].count(gene));
                self.leading_counts.insert(gene, counts.collect());
            }
        }
    }

    /// The genes whose q-value is at most `fdr`, strongest first.
    pub fn discoveries(&self, fdr: f64) -> Vec<usize> {
        let mut ranked = self.ranking();
        ranked.retain(|&gene| self.genes[gene].is_discovery(fdr));
        ranked
    }

    /// The tested genes, strongest first.
    pub fn ranking(&self) -> Vec<usize> {
        let mut tested: Vec<_> = self
            .genes
            .iter()
            .enumerate()
            .filter_map(|(gene, result)| Some((gene, result.test?.subsampled)))
            .collect();
        tested.sort_by(|(_, a), (_, b)| {
            a.log_p
                .total_cmp(&b.log_p)
                .then(b.statistic.abs().total_cmp(&a.statistic.abs()))
        });
        tested.into_iter().map(|(gene, _)| gene).collect()
    }
}

/// The findings for one gene in one group.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GeneExpression {
    /// Whether and how it was tested.
    pub status: GeneStatus,
    /// Cases over controls, if the group could be compared. Half a count is added to each arm.
    pub log2_fold_change: Option<f64>,
    /// Its test, if it had one.
    pub test: Option<GeneTest>,
}

impl GeneExpression {
    /// Whether its q-value is at most `fdr`.
    pub fn is_discovery(&self, fdr: f64) -> bool {
        self.test.is_some_and(|test| test.log_q.p() <= fdr)
    }

    /// Whether it is also changed by at least `min_log2_fold_change`, either way. That alters no q-value.
    pub fn is_called(&self, fdr: f64, min_log2_fold_change: f64) -> bool {
        self.is_discovery(fdr) && self.reaches(min_log2_fold_change)
    }

    /// The same by the [conventional test](GeneTest::pseudobulk_log_p).
    pub fn is_called_by_pseudobulk(&self, fdr: f64, min_log2_fold_change: f64) -> bool {
        self.test
            .is_some_and(|test| test.pseudobulk_log_q.p() <= fdr)
            && self.reaches(min_log2_fold_change)
    }

    fn reaches(&self, size: f64) -> bool {
        self.log2_fold_change
            .is_some_and(|change| change.abs() >= size)
    }
}

/// The evidence for one gene.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GeneTest {
    /// What the subsamples say, with the calibrated p-value.
    pub subsampled: Subsampled,
    /// That p-value after Benjamini–Hochberg adjustment within the group.
    pub log_q: LogP,
    /// The 95% interval of the log2 fold change.
    pub interval: [f64; 2],
    /// The conventional p-value: a weighted, moderated t on all donors' summed counts, with no hidden
    /// factors, subsamples or permutations.
    pub pseudobulk_log_p: LogP,
    /// That p-value, adjusted over the same genes as [`log_q`](Self::log_q).
    pub pseudobulk_log_q: LogP,
    /// The donor whose removal would change the effect most, as a position in [`Study::donors`](crate::Study::donors).
    pub most_influential_donor: usize,
}

/// Whether and how a gene was tested. It prints as the `status` of a result table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GeneStatus {
    /// Tested, and calibrated by permutation.
    Ok,
    /// Tested, but there are too few ways to permute the donors: the p-value is the parametric one.
    Parametric,
    /// It has too few counts, or the test has nothing to work with.
    Untestable(Untestable),
    /// Its group's samples cannot be compared.
    Unfit(Unfit),
}

impl fmt::Display for GeneStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => f.pad("ok"),
            Self::Parametric => f.pad("parametric"),
            Self::Untestable(reason) => reason.fmt(f),
            Self::Unfit(reason) => reason.fmt(f),
        }
    }
}
