//! What 10x Genomics' Cell Ranger writes, before and since its version 3, and the choice of features.

mod folder;
mod h5;
mod market;

use std::sync::Arc;

use sc_core::{Annotations, Labels};

use crate::error::{Attempt, Problem};
use crate::format::Matrix;
use crate::matrix::{Blocks, LeftOutFeatures, select_genes};
pub(crate) use folder::{open_folder, open_market, samples_in};
pub(crate) use h5::open_hdf5;

/// The genes' columns have scanpy's names.
const IDS: &str = "gene_ids";
const KINDS: &str = "feature_types";
const GENOMES: &str = "genome";

const EXPRESSION: &str = "Gene Expression";
const ALL_GENOMES: &str = "all";

/// Keeps the features that are genes of one genome.
fn gene_expression(
    features: &Annotations,
    blocks: Arc<dyn Blocks>,
    n_cells: usize,
    genome: Option<&str>,
) -> Attempt<Matrix> {
    let mut kept: Vec<_> = (0..features.len()).collect();
    let mut left_out = Vec::new();
    // Some programs put other things in the third column, such as `Gene` or a gene's biotype.
    let is_kind =
        |x: &String| x == EXPRESSION || x == "Peaks" || x == "Custom" || x.ends_with(" Capture");
    if let Some(kinds) = features
        .labels(KINDS)
        .ok()
        .filter(|x| x.levels().iter().any(is_kind))
    {
        if kinds.find(EXPRESSION).is_err() {
            let kinds = kinds.levels().join("`, `");
            return Err(Problem(format!(
                "it has no gene expression, only `{kinds}`"
            )));
        }
        left_out = keep(&mut kept, &kinds, EXPRESSION, "not gene expression");
    }
    if let Ok(genomes) = features.labels(GENOMES) {
        let counts = genomes.select(&kept).counts();
        let levels = genomes.levels().iter().zip(counts);
        let used = levels.filter(|(name, n)| *n > 0 && !name.is_empty());
        let used: Vec<_> = used.map(|(name, _)| name.clone()).collect();
        if !used.is_empty() && genome != Some(ALL_GENOMES) {
            let chosen = choose_genome(&used, genome, ", or give `all` to take them together")?;
            if used.len() > 1 {
                left_out.extend(keep(&mut kept, &genomes, chosen, "another genome"));
            }
        }
    }
    Ok(Matrix {
        genes: features.select(&kept),
        blocks: select_genes(blocks, [n_cells, features.len()], &kept)?,
        left_out,
    })
}

fn keep(kept: &mut Vec<usize>, labels: &Labels, wanted: &str, why: &str) -> Vec<LeftOutFeatures> {
    let counts = labels.select(kept).counts();
    kept.retain(|&feature| labels.name(feature) == Some(wanted));
    let levels = labels.levels().iter().zip(counts);
    let others = levels.filter(|(level, n)| *n > 0 && *level != wanted);
    let left_out = others.map(|(level, n_features)| LeftOutFeatures {
        n_features,
        reason: format!("{level} is {why}"),
    });
    left_out.collect()
}

fn choose_genome<'a>(known: &'a [String], asked: Option<&str>, or: &str) -> Attempt<&'a str> {
    match (asked, known) {
        (None, [only]) => Ok(only),
        (None, _) => Err(Problem(format!(
            "it has the genomes `{}`; choose one with the option `genome`{or}",
            known.join("`, `")
        ))),
        (Some(asked), _) => match known.iter().find(|name| *name == asked) {
            Some(name) => Ok(name),
            None => Err(sc_core::Error::unknown("genome", asked, known).into()),
        },
    }
}
