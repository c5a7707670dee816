//! Which genes of a cohort are worth testing, with their counts and the samples' library sizes.

use ndarray::Array2;
use rayon::prelude::*;
use sc_stats::{DonorSummary, Normalization, Untestable, library_sizes};

use super::{ExpressionOptions, GeneStatus, fold_change};
use crate::{Arm, Cohort};

pub(crate) struct Screened<'a> {
    pub(crate) cohort: &'a Cohort,
    /// Those of the cohort's samples.
    pub(crate) summaries: Vec<&'a DonorSummary>,
    /// One for each gene of the data.
    pub(super) statuses: Vec<GeneStatus>,
    /// The genes to be tested.
    pub(crate) genes: Vec<usize>,
    /// Samples × those genes.
    pub(crate) counts: Array2<f32>,
    /// The samples' library sizes, found without the labels.
    pub(crate) sizes: Vec<f64>,
}

impl<'a> Screened<'a> {
    /// `summaries` are those of the whole study.
    pub(crate) fn new(
        cohort: &'a Cohort,
        summaries: &'a [DonorSummary],
        options: &ExpressionOptions<'_>,
    ) -> Self {
        let summaries: Vec<&DonorSummary> = cohort
            .samples()
            .iter()
            .map(|sample| &summaries[sample.index])
            .collect();
        let status = |gene| status(cohort, &summaries, gene, options.min_mean_count);
        let statuses: Vec<GeneStatus> = (0..summaries[0].n_genes())
            .into_par_iter()
            .map(status)
            .collect();
        let genes: Vec<usize> = (0..statuses.len())
            .filter(|&gene| statuses[gene] == GeneStatus::Ok)
            .collect();
        let shape = (summaries.len(), genes.len());
        let counts = Array2::from_shape_fn(shape, |(sample, at)| {
            summaries[sample].count(genes[at]) as f32
        });
        let sizes = sizes(&summaries, &counts, options);
        Self {
            cohort,
            summaries,
            statuses,
            genes,
            counts,
            sizes,
        }
    }

    /// The log2 ratio of the arms' pooled counts of any gene.
    pub(crate) fn pooled_fold_change(&self, gene: usize, sizes: &[f64]) -> f64 {
        fold_change::pooled(self.cohort, sizes, |sample| {
            self.summaries[sample].count(gene) as f64
        })
    }
}

fn status(
    cohort: &Cohort,
    summaries: &[&DonorSummary],
    gene: usize,
    min_mean_count: f64,
) -> GeneStatus {
    let constant_in = |arm: Arm| {
        let in_arm = cohort
            .samples()
            .iter()
            .zip(summaries)
            .filter(|(sample, _)| sample.arm == arm);
        let mut counts = in_arm.map(|(_, summary)| summary.constant_count(gene));
        counts
            .next()?
            .filter(|&first| counts.all(|count| count == Some(first)))
    };
    let total: f64 = summaries
        .iter()
        .map(|summary| summary.count(gene) as f64)
        .sum();
    match (constant_in(Arm::Case), constant_in(Arm::Control)) {
        (Some(case), Some(control)) if case == control => {
            GeneStatus::Untestable(Untestable::Constant)
        }
        (Some(_), Some(_)) => GeneStatus::Untestable(Untestable::NoVariance),
        _ if total < min_mean_count * summaries.len() as f64 => {
            GeneStatus::Untestable(Untestable::LowCounts)
        }
        _ => GeneStatus::Ok,
    }
}

/// Sizes that add up to the samples' depths, so that a count over its size is a share of the transcripts.
fn sizes(
    summaries: &[&DonorSummary],
    counts: &Array2<f32>,
    options: &ExpressionOptions<'_>,
) -> Vec<f64> {
    let depths: Vec<f64> = summaries.iter().map(|summary| summary.depth()).collect();
    let relative = match options.normalization {
        Some(Normalization::None) => summaries
            .iter()
            .map(|summary| summary.n_cells() as f64)
            .collect(),
        _ if options.estimates_sizes() => library_sizes(counts.view()),
        _ => return depths,
    };
    if relative.contains(&0.0) {
        return depths;
    }
    let scale = depths.iter().sum::<f64>() / relative.iter().sum::<f64>();
    relative.iter().map(|size| size * scale).collect()
}
