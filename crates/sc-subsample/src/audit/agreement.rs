//! How far the findings in one set of donors hold in another.

use sc_stats::Moments;

use super::{Finding, Recovery, Score, mean};

/// A call is confirmed by a change of the same sign with a p-value this small.
const CONFIRMING_P: f64 = 0.05;

/// A discovery set's findings against a validation set's, over the genes that both tested.
///
/// ```
/// use sc_core::LogP;
/// use sc_subsample::audit::{Agreement, Finding};
///
/// let gene = |log2_fold_change, p| Some(Finding::new(log2_fold_change, LogP::from_p(p), LogP::from_p(p)));
/// let discovery = [gene(2.0, 0.001), gene(1.0, 0.001), gene(0.1, 0.9)];
/// let validation = [gene(1.5, 0.001), gene(0.2, 0.5), gene(0.0, 0.9)];
/// let agreement = Agreement::of(&discovery, &validation, 0.05);
/// assert_eq!((agreement.n_confirmed, agreement.score.confusion.matthews_correlation()), (1, Some(0.5)));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Agreement {
    /// The discovery set's calls, with the validation set's as the truth. A call of the wrong sign is false.
    pub score: Score,
    /// The calls whose change in the validation set has the same sign and a p-value of at most 0.05.
    pub n_confirmed: usize,
    /// Pearson's correlation of the log fold changes.
    pub fold_change_correlation: Option<f64>,
    /// The same among the discovery set's calls, if there are three or more.
    pub called_fold_change_correlation: Option<f64>,
}

impl Agreement {
    /// Compares two lists with an entry for each gene, in which genes are called at `fdr`.
    pub fn of(discovery: &[Option<Finding>], validation: &[Option<Finding>], fdr: f64) -> Self {
        let genes = shared(discovery, validation).map(|(_, found, checked)| (found, checked));
        let calls = genes.clone().filter(|(found, _)| found.is_discovery(fdr));
        let is_confirmed = |&(found, checked): &(Finding, Finding)| {
            same_sign(found, checked) && checked.log_p.p() <= CONFIRMING_P
        };
        let with_truth = |(found, checked): (Finding, Finding)| {
            let is_contrary = found.is_discovery(fdr) && !same_sign(found, checked);
            (checked.is_discovery(fdr) && !is_contrary, Some(found))
        };
        Self {
            score: Score::of(genes.clone().map(with_truth), fdr),
            n_confirmed: calls.clone().filter(is_confirmed).count(),
            fold_change_correlation: correlation(genes),
            called_fold_change_correlation: correlation(calls),
        }
    }
}

/// One gene's changes in two sets of donors: a point of their scatter plot.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MatchedGene {
    /// Its position in the data.
    pub gene: usize,
    /// Its log2 fold change in the discovery set and in the validation set.
    pub log2_fold_changes: [f32; 2],
    /// Whether each set calls it.
    pub is_called: [bool; 2],
}

impl MatchedGene {
    pub(super) fn all(
        discovery: &[Option<Finding>],
        validation: &[Option<Finding>],
        fdr: f64,
    ) -> Vec<Self> {
        let matched = |(gene, found, checked): (usize, Finding, Finding)| Self {
            gene,
            log2_fold_changes: [found, checked].map(|finding| finding.log2_fold_change as f32),
            is_called: [found, checked].map(|finding| finding.is_discovery(fdr)),
        };
        shared(discovery, validation).map(matched).collect()
    }
}

fn shared(
    discovery: &[Option<Finding>],
    validation: &[Option<Finding>],
) -> impl Iterator<Item = (usize, Finding, Finding)> + Clone {
    let genes = discovery.iter().zip(validation).enumerate();
    genes.filter_map(|(gene, (&found, &checked))| Some((gene, found?, checked?)))
}

fn same_sign(first: Finding, second: Finding) -> bool {
    first.log2_fold_change * second.log2_fold_change > 0.0
}

fn correlation(genes: impl Iterator<Item = (Finding, Finding)>) -> Option<f64> {
    let (first, second): (Vec<f64>, Vec<f64>) = genes
        .map(|(a, b)| (a.log2_fold_change, b.log2_fold_change))
        .unzip();
    let (x, y) = (Moments::of(&first), Moments::of(&second));
    let products: f64 = first
        .iter()
        .zip(&second)
        .map(|(a, b)| (a - x.mean) * (b - y.mean))
        .sum();
    let scale = (x.squared_deviations * y.squared_deviations).sqrt();
    (first.len() >= 3 && scale > 0.0).then(|| products / scale)
}

/// The agreement in several comparisons. A score is `None` if none of them defines it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agreements {
    /// The comparisons.
    pub runs: Vec<Agreement>,
}

impl Agreements {
    /// The mean number of calls in a discovery set.
    pub fn mean_calls(&self) -> Option<f64> {
        mean(self.runs.iter().map(|run| run.score.n_calls() as f64))
    }

    /// The share of all calls that were confirmed.
    pub fn confirmed_share(&self) -> Option<f64> {
        let confirmed = mean(self.runs.iter().map(|run| run.n_confirmed as f64))?;
        self.mean_calls()
            .filter(|&calls| calls > 0.0)
            .map(|calls| confirmed / calls)
    }

    /// The mean Matthews correlation of the calls. Where a set has none, nothing replicated: it counts as 0.
    pub fn matthews_correlation(&self) -> Option<f64> {
        mean(
            self.runs
                .iter()
                .map(|run| run.score.confusion.matthews_correlation().unwrap_or(0.0)),
        )
    }

    /// The mean correlation of all genes' fold changes.
    pub fn fold_change_correlation(&self) -> Option<f64> {
        mean(
            self.runs
                .iter()
                .filter_map(|run| run.fold_change_correlation),
        )
    }

    /// The mean correlation of the called genes' fold changes.
    pub fn called_fold_change_correlation(&self) -> Option<f64> {
        mean(
            self.runs
                .iter()
                .filter_map(|run| run.called_fold_change_correlation),
        )
    }

    /// Power, false discoveries and ROC, with the validation sets' calls as the truth.
    pub fn recovery(&self) -> Recovery {
        Recovery {
            runs: self.runs.iter().map(|run| run.score.clone()).collect(),
        }
    }
}
