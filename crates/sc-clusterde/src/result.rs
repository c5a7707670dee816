//! What a test says of one split.

use std::fmt;

use ndarray::Array2;
use sc_core::{Labels, LogP, Seed};
use sc_stats::Untestable;

use crate::{NullModel, Population, SplitTest, Valley};

/// Whether two groups are distinct. It prints as the `status` of a result table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// They are. Without the split test, this means that some gene was selected.
    Supported,
    /// They look like parts of one population, in enough cells to have shown a clear gap.
    NoEvidence,
    /// Even a clear gap might have been missed in groups this small.
    TooFewCells,
}

impl Support {
    /// The verdict in a few words, for a reader.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Supported => "distinct",
            Self::NoEvidence => "no evidence of two groups",
            Self::TooFewCells => "too few cells to tell",
        }
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Supported => "supported",
            Self::NoEvidence => "no_evidence",
            Self::TooFewCells => "too_few_cells",
        })
    }
}

/// Two groups of cells, and whether they are distinct.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Split {
    /// The group whose excess counts as positive.
    pub group: String,
    /// The other group.
    pub versus: String,
    /// The positions of both groups' cells in the source. Cells without counts are left out.
    pub cells: Vec<usize>,
    /// Whether each of those is in `group`.
    pub in_group: Vec<bool>,
    /// The conclusion.
    pub support: Support,
    /// What it rests on; `None` if a group has under [`MIN_CELLS`](crate::MIN_CELLS).
    pub evidence: Option<Evidence>,
}

impl Split {
    /// The numbers of cells in `group` and in `versus`.
    pub fn sizes(&self) -> [usize; 2] {
        sizes(&self.in_group)
    }

    /// Whether the batches leave under a tenth of the smaller group with cells of the other to compare with.
    pub fn follows_batches(&self, batches: &Labels) -> bool {
        let mut sizes = vec![[0_usize; 2]; batches.n_levels() + 1];
        for (&cell, &is_in) in self.cells.iter().zip(&self.in_group) {
            sizes[batches.code(cell).unwrap_or(batches.n_levels())][usize::from(is_in)] += 1;
        }
        let matched: usize = sizes.iter().map(|&[a, b]| a.min(b)).sum();
        self.sizes().iter().all(|&size| 10 * matched < size)
    }

    /// Every gene's result, or none if the split was not tested.
    pub fn genes(&self) -> &[GeneResult] {
        self.evidence
            .as_ref()
            .map_or(&[], |evidence| &evidence.genes)
    }

    /// The genes' positions, from the largest contrast down.
    pub fn ranking(&self) -> Vec<usize> {
        let genes = self.genes();
        let mut order: Vec<usize> = (0..genes.len()).collect();
        order.sort_by(|&a, &b| genes[b].contrast.total_cmp(&genes[a].contrast));
        order
    }

    /// The genes whose q-value is at most `fdr`, best first.
    pub fn discoveries(&self, fdr: f64) -> Vec<usize> {
        let mut genes = self.ranking();
        genes.retain(|&gene| self.genes()[gene].q_value <= fdr);
        genes
    }

    /// The genes that the test alone would report, with the Benjamini-Hochberg adjustment.
    pub fn naive_discoveries(&self, fdr: f64) -> Vec<usize> {
        let is_called = |&gene: &usize| {
            self.genes()[gene]
                .naive_log_q
                .is_ok_and(|log_q| log_q.p() <= fdr)
        };
        (0..self.genes().len()).filter(is_called).collect()
    }
}

pub(crate) fn sizes(in_group: &[bool]) -> [usize; 2] {
    let n_in = in_group.iter().filter(|&&is_in| is_in).count();
    [n_in, in_group.len() - n_in]
}

/// The comparison of a split with its nulls.
#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    /// Every gene, in the source's order.
    pub genes: Vec<GeneResult>,
    /// The split test, if the procedure has one.
    pub split_test: Option<SplitTest>,
    /// The real cells.
    pub real: SplitCells,
    /// The cells of the first null.
    pub null: SplitCells,
    pub(crate) model: NullModel,
    pub(crate) seed: Seed,
}

impl Evidence {
    /// The counts of the `index`-th null, drawn again.
    pub fn null_counts(&self, index: usize) -> Population {
        self.model.sample(self.seed.nth(index))
    }
}

/// Real or null cells in two groups.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SplitCells {
    /// Cells × principal components.
    pub scores: Array2<f64>,
    /// Whether each cell is in the first group.
    pub in_group: Vec<bool>,
    /// The density between the groups.
    pub valley: Valley,
}

/// One gene in one split.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GeneResult {
    /// log2 of the ratio of the groups' mean normalised counts.
    pub log2_fold_change: f64,
    /// −log10 p of the test on the real cells. Clustering has inflated it.
    pub score: f64,
    /// That p-value after the Benjamini-Hochberg adjustment, or why the gene has none.
    pub naive_log_q: Result<LogP, Untestable>,
    /// The median over nulls of the real score less the null's.
    pub contrast: f64,
    /// The share of nulls that select the gene, whether or not the split is supported.
    pub selection_frequency: f64,
    /// The least false discovery rate at which it is a marker; 1 if the split test failed.
    pub q_value: f64,
}
