//! Cell types from an annotated reference.
//!
//! Cells are placed on the reference's principal components, over the genes that both have, and take
//! the label that their nearest reference cells vote for. No cell's label depends on any other query.

use std::collections::HashMap;
use std::fmt;

use ndarray::Axis;
use sc_core::{Block, CellSource, Extent, Labels, Progress, Scale, Seed, check_option};

use crate::measures::transfer;
use crate::{Error, Pipeline, Result};

/// Annotated cells to take labels from.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    /// Cells × genes.
    pub source: &'a dyn CellSource,
    /// Each gene's name, by which it is matched.
    pub genes: &'a [String],
    /// Each cell's type. Cells without one do not vote.
    pub types: &'a Labels,
}

impl fmt::Debug for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reference")
            .field("n_cells", &self.source.n_cells())
            .field("types", &self.types.levels())
            .finish_non_exhaustive()
    }
}

impl Reference<'_> {
    pub(super) fn annotate(
        &self,
        source: &dyn CellSource,
        genes: &[String],
        pipeline: &Pipeline,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<Labels> {
        sc_core::Error::check_length("reference's types", self.types.len(), self.source.n_cells())?;
        sc_core::Error::check_length(
            "reference's gene names",
            self.genes.len(),
            self.source.n_genes(),
        )?;
        let hides_total = self.source.scale() == Scale::Log && source.scale() == Scale::Counts;
        check_option(
            !(hides_total && pipeline.normalization.needs_all_depths()),
            "normalization",
            "set by the cells' depths",
            "the fixed total that the reference's log values were scaled to, or none",
        )?;
        let positions: HashMap<&String, usize> = genes.iter().zip(0..).collect();
        let mut is_shared = vec![false; genes.len()];
        let mut claim = |gene| {
            positions
                .get(gene)
                .copied()
                .filter(|&at| !std::mem::replace(&mut is_shared[at], true))
        };
        let matches: Vec<Option<usize>> = self.genes.iter().map(&mut claim).collect();
        let n_shared = matches.iter().flatten().count();
        if 10 * n_shared < genes.len().min(self.genes.len()).max(1) {
            let example = |genes: &[String]| genes.first().cloned().unwrap_or_default();
            return Err(Error::Design(format!(
                "the reference shares {n_shared} gene names with the data, which is too few; its first is `{}`, and theirs is `{}`",
                example(self.genes),
                example(genes)
            )));
        }
        let voters: Vec<usize> = (0..self.types.len())
            .filter(|&cell| self.types.code(cell).is_some())
            .collect();
        if voters.is_empty() {
            return Err(Error::Design("no cell of the reference has a type".into()));
        }
        let reference = Masked {
            source: self.source,
            keep: matches.iter().map(Option::is_some).collect(),
        };
        let fitted = pipeline.embed(&reference, None, seed, progress)?;
        let voter_scores = fitted.scores.select(Axis(0), &voters);
        let queries = Masked {
            source,
            keep: is_shared,
        };
        let mut model = fitted.model;
        for gene in &mut model.genes {
            gene.position = matches[gene.position].expect("a masked gene never varies");
        }
        let placed = model.project(&queries, None, progress)?;
        let labels: Vec<usize> = self.types.codes().flatten().collect();
        let called = transfer(placed.view(), voter_scores.view(), &labels, pipeline, seed)?;
        Ok(Labels::from_codes(
            self.types.levels().to_vec(),
            called.into_iter().map(Some),
        )?)
    }
}

/// A source in which some genes read as zero.
struct Masked<'a> {
    source: &'a dyn CellSource,
    keep: Vec<bool>,
}

impl CellSource for Masked<'_> {
    sc_core::forward_to_source! {
        fn n_cells() -> usize;
        fn n_genes() -> usize;
        fn scale() -> Scale;
        fn n_blocks() -> usize;
        fn extent(index) -> Extent;
        fn describe_cell(cell) -> String;
        fn describe_gene(gene) -> String;
    }

    fn load(&self, index: usize, block: &mut Block) -> sc_core::Result<()> {
        self.source.load(index, block)?;
        block.map_values(|_, gene, x| if self.keep[gene] { x } else { 0.0 });
        Ok(())
    }
}
