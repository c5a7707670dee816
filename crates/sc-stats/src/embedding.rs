//! From counts to principal components.
//!
//! The steps are those of Seurat and scanpy: choose [variable genes](crate::variable_genes),
//! normalise and log, standardise each gene, cap large values, and take principal components.
//! Centring is left to the [PCA](sc_linalg::Centered), so zeros stay zeros: memory is 8 bytes for
//! each non-zero value of the chosen genes, and the source is read four times at most. Very many cells
//! are projected, a part at a time, on the components of a sample of them, which bounds that memory.

use ndarray::{Array1, Array2, ArrayView1, s};
use sc_core::{CellSource, Labels, Progress, Seed, Silent, Subset, check_option};
use sc_linalg::{Centered, Operator, SvdOptions};

use crate::chosen_genes::{cap_and_scale, column_moments, log_values};
use crate::{Error, Normalization, Normalized, Result, variable_genes};

/// How cells are turned into principal components.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EmbeddingOptions<'a> {
    /// The number of variable genes kept.
    pub n_genes: usize,
    /// The number of components. Data with fewer cells or genes give fewer.
    pub n_components: usize,
    /// How counts are scaled before they are logged.
    pub normalization: Normalization,
    /// Each cell's depth, if it is not its total count.
    pub depths: Option<&'a [f64]>,
    /// Each cell's batch, to give each batch the same gene means. Cells without one form a batch.
    pub batches: Option<&'a Labels>,
    /// Gives each gene its [standardised variance](crate::VariableGenes), and not 1, so that the most variable weigh most.
    pub weighted: bool,
    /// The most standard deviations that a value may lie from its gene's mean.
    pub cap: f64,
    /// The accuracy of the components, as in [`SvdOptions`].
    pub tolerance: f64,
    /// With more cells than this, the components are those of a fixed random sample of this many.
    pub max_fitted_cells: usize,
}

impl Default for EmbeddingOptions<'_> {
    fn default() -> Self {
        Self {
            n_genes: 2000,
            n_components: 50,
            normalization: Normalization::default(),
            depths: None,
            batches: None,
            weighted: false,
            cap: 10.0,
            tolerance: 1e-6,
            max_fitted_cells: 200_000,
        }
    }
}

impl EmbeddingOptions<'_> {
    fn check(&self, n_cells: usize) -> Result<()> {
        if let Some(batches) = self.batches {
            sc_core::Error::check_length("batch labels", batches.len(), n_cells)?;
        }
        let positive = [
            ("n_genes", self.n_genes as f64),
            ("n_components", self.n_components as f64),
            ("cap", self.cap),
            ("tolerance", self.tolerance),
            ("max_fitted_cells", self.max_fitted_cells as f64),
        ];
        for (name, value) in positive {
            check_option(value > 0.0, name, value, "above 0")?;
        }
        Ok(())
    }

    /// Each cell's batch as a number, if there are batches.
    fn batch_codes(&self) -> Option<Vec<usize>> {
        let batches = self.batches?;
        let code = |code: Option<usize>| code.unwrap_or(batches.n_levels());
        Some(batches.codes().map(code).collect())
    }
}

/// Cells as principal components, and the way there.
///
/// A chosen gene's log value x enters as (clamp(x, floor, ceiling) − mean) / scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    /// The chosen genes' positions, in increasing order.
    pub genes: Vec<usize>,
    /// Each chosen gene's mean log value, after capping.
    pub means: Vec<f64>,
    /// Each chosen gene's standard deviation, before capping, over its weight; 1 if its log values are all equal.
    pub scales: Vec<f64>,
    /// The least log value of each chosen gene: 0, unless a zero would lie beyond the cap.
    pub floors: Vec<f64>,
    /// The log value at which each chosen gene is capped.
    pub ceilings: Vec<f64>,
    /// Chosen genes × components.
    pub loadings: Array2<f64>,
    /// Cells × components.
    pub scores: Array2<f64>,
    /// The variance of each component.
    pub variances: Array1<f64>,
}

/// Finds the principal components of the standardised log values of the most variable genes.
///
/// ```
/// use ndarray::Array2;
/// use sc_core::{Counts, Silent};
/// use sc_stats::{EmbeddingOptions, principal_components};
///
/// let counts = Array2::from_shape_fn((20, 6), |(cell, gene)| cell % 3 + 9 * usize::from((cell < 10) == (gene < 3)));
/// let embedding = principal_components(&Counts::new(counts), &EmbeddingOptions::default(), &Silent)?;
/// assert!(embedding.scores[[0, 0]] * embedding.scores[[19, 0]] < 0.0);
/// # Ok::<(), sc_stats::Error>(())
/// ```
///
/// # Errors
/// If an option is out of range, the matrix cannot be read, or no gene varies.
pub fn principal_components(
    source: &dyn CellSource,
    options: &EmbeddingOptions<'_>,
    progress: &dyn Progress,
) -> Result<Embedding> {
    options.check(source.n_cells())?;
    let variable = variable_genes(source, options.n_genes, progress)?;
    let weight = |gene: usize| match options.weighted {
        true => variable.standardized_variances[gene].max(1e-6).sqrt(),
        false => 1.0,
    };
    let genes: Vec<_> = variable
        .genes
        .iter()
        .map(|&gene| (gene, weight(gene)))
        .collect();
    if genes.is_empty() {
        return Err(Error::NothingVaries {
            n_cells: source.n_cells(),
            n_genes: source.n_genes(),
        });
    }
    let normalized = Normalized::new(source, options.normalization, options.depths, progress)?;
    let batches = options.batch_codes();
    if source.n_cells() <= options.max_fitted_cells {
        return fit(source, &normalized, genes, batches, options, progress);
    }

    let mut is_fitted = vec![false; source.n_cells()];
    let mut generator = Seed(0).named("fitted cells").generator();
    rand::seq::index::sample(&mut generator, source.n_cells(), options.max_fitted_cells)
        .into_iter()
        .for_each(|cell| is_fitted[cell] = true);
    let sample = Subset::new(source, |cell| is_fitted[cell]);
    let of_sample = |all: &Vec<usize>| sample.cells().iter().map(|&cell| all[cell]).collect();
    let mut embedding = fit(
        &sample,
        &alike(&normalized, &sample)?,
        genes,
        batches.as_ref().map(of_sample),
        options,
        progress,
    )?;
    let scores = embedding.scores_of(source, &normalized, options, progress)?;
    embedding.scores = sc_linalg::centered(scores, batches.as_deref());
    Ok(embedding)
}

/// Some cells, normalised as they are among all.
fn alike<'a>(all: &Normalized<'_>, part: &'a Subset<'_>) -> Result<Normalized<'a>> {
    let of_part = |depths: &[f64]| part.cells().iter().map(|&cell| depths[cell]).collect();
    let depths: Option<Vec<f64>> = all.depths().map(of_part);
    let target = all.target();
    let normalization = target.map_or(Normalization::None, Normalization::FixedTotal);
    Normalized::new(part, normalization, depths.as_deref(), &Silent)
}

fn fit(
    source: &dyn CellSource,
    normalized: &Normalized<'_>,
    genes: Vec<(usize, f64)>,
    batches: Option<Vec<usize>>,
    options: &EmbeddingOptions<'_>,
    progress: &dyn Progress,
) -> Result<Embedding> {
    let (genes, weights): (Vec<_>, Vec<_>) = genes.into_iter().unzip();
    let mut matrix = log_values(source, normalized, &genes, progress)?;
    let (means, mut scales) = column_moments(&matrix);
    let floors: Vec<f64> = (means.iter().zip(&scales))
        .map(|(mean, scale)| (mean - options.cap * scale).max(0.0))
        .collect();
    let ceilings: Vec<f64> = (means.iter().zip(&scales))
        .map(|(mean, scale)| mean + options.cap * scale)
        .collect();
    (scales.iter_mut().zip(weights)).for_each(|(scale, weight)| *scale /= weight);
    let means = cap_and_scale(&mut matrix, &floors, &ceilings, &scales);

    progress.begin("Finding principal components", 1);
    let centered = match &batches {
        Some(batches) => Centered::within(&matrix, batches),
        None => Centered::new(&matrix),
    };
    let pca = centered.pca(&SvdOptions {
        n_components: options.n_components,
        tolerance: options.tolerance,
    })?;
    progress.advance(1);
    Ok(Embedding {
        genes,
        means,
        scales,
        floors,
        ceilings,
        loadings: pca.loadings,
        scores: pca.scores,
        variances: pca.variances,
    })
}

impl Embedding {
    /// Places other cells, with the same genes in the same order, on these components.
    ///
    /// Of `options`, the normalisation and depths apply; batch means are not removed.
    ///
    /// # Errors
    /// If the source cannot be read or has too few genes.
    pub fn project(
        &self,
        source: &dyn CellSource,
        options: &EmbeddingOptions<'_>,
        progress: &dyn Progress,
    ) -> Result<Array2<f64>> {
        let needed = self.genes.last().map_or(0, |last| last + 1);
        sc_core::Error::check_length("genes", source.n_genes().min(needed), needed)?;
        let normalized = Normalized::new(source, options.normalization, options.depths, progress)?;
        self.scores_of(source, &normalized, options, progress)
    }

    fn scores_of(
        &self,
        source: &dyn CellSource,
        normalized: &Normalized<'_>,
        options: &EmbeddingOptions<'_>,
        progress: &dyn Progress,
    ) -> Result<Array2<f64>> {
        let center = (&ArrayView1::from(&self.means) - &ArrayView1::from(&self.floors))
            / ArrayView1::from(&self.scales);
        let center = center.dot(&self.loadings);
        let (n_cells, step) = (source.n_cells(), options.max_fitted_cells.max(1));
        let mut scores = Array2::zeros((n_cells, self.loadings.ncols()));
        progress.begin("Projecting cells", n_cells);
        for start in (0..n_cells).step_by(step) {
            let cells = start..n_cells.min(start.saturating_add(step));
            let part = Subset::new(source, |cell| cells.contains(&cell));
            let mut matrix = log_values(&part, &alike(normalized, &part)?, &self.genes, &Silent)?;
            cap_and_scale(&mut matrix, &self.floors, &self.ceilings, &self.scales);
            progress.advance(cells.len());
            (scores.slice_mut(s![cells, ..]))
                .assign(&(matrix.times(self.loadings.view()) - &center));
        }
        Ok(scores)
    }
}
