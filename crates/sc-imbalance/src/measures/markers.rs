//! Whether the types' marker genes still mark some cluster.
//!
//! Genes are ranked by Wilcoxon's z against all other cells, highest first, so a depleted gene never
//! counts as a marker and no p-value underflows into a tie.

use sc_core::{Block, CellSource, Labels, Silent, Subset};
use sc_stats::{BlockTest, Comparison, Design, Normalized, Wilcoxon};

use crate::{Pipeline, Result, RunCells};

const MARKERS_PER_TYPE: usize = 10;
const MIN_CELLS: usize = 5;

/// The union over batches of each type's best genes, as pairs of a gene and its type.
pub(crate) fn choose_markers(
    cells: &RunCells<'_>,
    genes: &[String],
    pipeline: &Pipeline,
) -> Result<Vec<(usize, usize)>> {
    let normalized = normalized(cells, pipeline)?;
    let mut markers = Vec::new();
    for members in cells
        .batches
        .members()
        .iter()
        .filter(|members| !members.is_empty())
    {
        let batch = Subset::new(&normalized, |cell| members.binary_search(&cell).is_ok());
        let types = cells.types.select(members);
        let sizes = types.counts();
        for (one, statistics) in statistics(&batch.gene_slice(0..genes.len())?, &types)? {
            if sizes[one] >= MIN_CELLS {
                let is_eligible =
                    |&gene: &usize| statistics[gene] > 0.0 && !is_housekeeping(&genes[gene]);
                let mut ranking: Vec<usize> = (0..genes.len()).filter(is_eligible).collect();
                ranking.sort_by(|&a, &b| statistics[b].total_cmp(&statistics[a]));
                markers.extend(
                    ranking
                        .iter()
                        .take(MARKERS_PER_TYPE)
                        .map(|&gene| (gene, one)),
                );
            }
        }
    }
    markers.sort_unstable_by_key(|&(gene, one)| (one, gene));
    markers.dedup();
    Ok(markers)
}

/// Whether a symbol is of a mitochondrial gene or a ribosomal protein.
fn is_housekeeping(gene: &str) -> bool {
    let gene = gene.to_uppercase();
    ["MT-", "RPS", "RPL"]
        .iter()
        .any(|start| gene.starts_with(start))
}

fn normalized<'a>(cells: &'a RunCells<'_>, pipeline: &Pipeline) -> Result<Normalized<'a>> {
    Ok(Normalized::new(
        &cells.source,
        pipeline.normalization,
        cells.depths.as_deref(),
        &Silent,
    )?)
}

pub(super) fn log_values(cells: &RunCells<'_>, pipeline: &Pipeline) -> Result<Block> {
    let normalized = normalized(cells, pipeline)?;
    Ok(normalized.gene_slice(0..normalized.n_genes())?)
}

/// For each marker, the fewest genes that outrank it in any cluster.
pub(super) fn best_ranks(
    expression: &Block,
    clusters: &Labels,
    markers: &[(usize, usize)],
) -> Result<Vec<u32>> {
    let mut ranks = vec![expression.n_lanes() as u32; markers.len()];
    for (_, statistics) in statistics(expression, clusters)? {
        for (rank, &(gene, _)) in ranks.iter_mut().zip(markers) {
            let own = statistics[gene];
            if own.is_finite() {
                *rank = (*rank).min(statistics.iter().filter(|&&other| other > own).count() as u32);
            }
        }
    }
    Ok(ranks)
}

/// Each group that has cells, with every gene's z; −∞ where it cannot be tested.
fn statistics(expression: &Block, groups: &Labels) -> Result<Vec<(usize, Vec<f64>)>> {
    let sizes = groups.counts();
    let present: Vec<usize> = (0..sizes.len()).filter(|&group| sizes[group] > 0).collect();
    let comparisons: Vec<_> = present.iter().copied().map(Comparison::Rest).collect();
    let test = Wilcoxon {
        continuity_correction: false,
        exact: false,
    };
    let verdicts = test.test_block(expression, &Design::new(groups, &comparisons))?;
    let statistics = verdicts.columns().into_iter().map(|verdicts| {
        verdicts
            .iter()
            .map(|verdict| verdict.map_or(f64::NEG_INFINITY, |outcome| outcome.statistic))
            .collect()
    });
    Ok(present.into_iter().zip(statistics).collect())
}
