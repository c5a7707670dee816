//! From counts to principal components.
//!
//! The steps are those of Seurat and scanpy: choose [variable genes](crate::variable_genes),
//! normalise and log, standardise each gene, cap large values, and take principal components.
//! Centring is left to the [PCA](sc_linalg::Centered), so zeros stay zeros: memory is 8 bytes for
//! each non-zero value of the chosen genes, and the source is read four times at most.

use ndarray::{Array1, Array2, ArrayView1};
use sc_core::{CellSource, Labels, Progress};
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
    /// The most standard deviations that a value may lie above its gene's mean.
    pub cap: f64,
    /// The accuracy of the components, as in [`SvdOptions`].
    pub tolerance: f64,
}

impl Default for EmbeddingOptions<'_> {
    fn default() -> Self {
        Self {
            n_genes: 2000,
            n_components: 50,
            normalization: Normalization::default(),
            depths: None,
            batches: None,
            cap: 10.0,
            tolerance: 1e-6,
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
        ];
        match positive.iter().find(|(_, x)| x.is_nan() || *x <= 0.0) {
            Some(&(name, value)) => Err(Error::Option {
                name,
                value: value.to_string(),
                expected: "above 0",
            }),
            None => Ok(()),
        }
    }
}

/// Cells as principal components, and the way there.
///
/// A chosen gene's log value x enters as (min(x, ceiling) − mean) / scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    /// The chosen genes' positions, in increasing order.
    pub genes: Vec<usize>,
    /// Each chosen gene's mean log value, after capping.
    pub means: Vec<f64>,
    /// Each chosen gene's standard deviation, before capping; 1 if its log values are all equal.
    pub scales: Vec<f64>,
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
    let genes = variable_genes(source, options.n_genes, progress)?.genes;
    if genes.is_empty() {
        return Err(Error::NothingVaries {
            n_cells: source.n_cells(),
            n_genes: source.n_genes(),
        });
    }
    let normalized = Normalized::new(source, options.normalization, options.depths)?;
    let mut matrix = log_values(source, &normalized, &genes, progress)?;
    let (means, scales) = column_moments(&matrix);
    let ceilings: Vec<f64> = (means.iter().zip(&scales))
        .map(|(mean, scale)| mean + options.cap * scale)
        .collect();
    let means = cap_and_scale(&mut matrix, &ceilings, &scales);

    progress.begin("principal components", 1);
    let batches: Option<Vec<usize>> = options.batches.map(|batches| {
        let codes = batches.codes();
        codes
            .map(|code| code.unwrap_or(batches.n_levels()))
            .collect()
    });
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
        let normalized = Normalized::new(source, options.normalization, options.depths)?;
        let mut matrix = log_values(source, &normalized, &self.genes, progress)?;
        cap_and_scale(&mut matrix, &self.ceilings, &self.scales);
        let center = &ArrayView1::from(&self.means) / &ArrayView1::from(&self.scales);
        Ok(matrix.times(self.loadings.view()) - center.dot(&self.loadings))
    }
}
