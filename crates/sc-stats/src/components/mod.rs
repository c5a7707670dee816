//! From counts to principal components.
//!
//! The steps are those of Seurat and scanpy: choose [variable genes](crate::variable_genes),
//! normalise and log, standardise each gene, cap large values, and take principal components.
//! Centring is left to the [PCA](sc_linalg::Centered), so zeros stay zeros: memory is 8 bytes for
//! each non-zero value of the chosen genes, and the source is read four times at most. Very many cells
//! are projected, a part at a time, on the components of a sample of them, which bounds that memory.

mod log_values;
mod model;

use ndarray::{Array1, Array2};
use sc_core::{CellSource, Labels, Progress, Seed, Subset, check_option};
use sc_linalg::{Centered, SvdOptions};

use crate::{Error, Normalization, Normalized, Result, variable_genes};
use log_values::{cap_and_scale, column_moments, log_values};
pub use model::{ComponentModel, ScaledGene};

/// How cells are turned into principal components.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrincipalComponentsOptions<'a> {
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
    /// With more cells than this, the components are those of a random sample of this many.
    pub max_fitted_cells: usize,
    /// The seed of that sample.
    pub seed: Seed,
}

impl Default for PrincipalComponentsOptions<'_> {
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
            seed: Seed::default(),
        }
    }
}

impl PrincipalComponentsOptions<'_> {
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
        self.normalization.total(&[]).map(drop)
    }

    /// Each cell's batch as a number, if there are batches.
    fn batch_codes(&self) -> Option<Vec<usize>> {
        let batches = self.batches?;
        let code = |code: Option<usize>| code.unwrap_or(batches.n_levels());
        Some(batches.codes().map(code).collect())
    }
}

/// Cells as principal components, and the way there.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PrincipalComponents {
    /// The way from a cell's values to its scores. Its genes are in increasing order.
    pub model: ComponentModel,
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
/// use sc_stats::{PrincipalComponentsOptions, principal_components};
///
/// let counts = Array2::from_shape_fn((20, 6), |(cell, gene)| cell % 3 + 9 * usize::from((cell < 10) == (gene < 3)));
/// let embedding = principal_components(&Counts::new(counts), &PrincipalComponentsOptions::default(), &Silent)?;
/// assert!(embedding.scores[[0, 0]] * embedding.scores[[19, 0]] < 0.0);
/// # Ok::<(), sc_stats::Error>(())
/// ```
///
/// # Errors
/// If an option is out of range, the matrix cannot be read, or no gene varies.
pub fn principal_components(
    source: &dyn CellSource,
    options: &PrincipalComponentsOptions<'_>,
    progress: &dyn Progress,
) -> Result<PrincipalComponents> {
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
    let mut generator = options.seed.named("fitted cells").generator();
    rand::seq::index::sample(&mut generator, source.n_cells(), options.max_fitted_cells)
        .into_iter()
        .for_each(|cell| is_fitted[cell] = true);
    let sample = Subset::new(source, |cell| is_fitted[cell]);
    let of_sample = |all: &Vec<usize>| sample.cells().iter().map(|&cell| all[cell]).collect();
    let mut embedding = fit(
        &sample,
        &normalized.of_part(&sample),
        genes,
        batches.as_ref().map(of_sample),
        options,
        progress,
    )?;
    let scores = embedding
        .model
        .scores(source, &normalized, options.max_fitted_cells, progress)?;
    embedding.scores = sc_linalg::centered(scores, batches.as_deref());
    Ok(embedding)
}

fn fit(
    source: &dyn CellSource,
    normalized: &Normalized<'_>,
    weights: Vec<(usize, f64)>,
    batches: Option<Vec<usize>>,
    options: &PrincipalComponentsOptions<'_>,
    progress: &dyn Progress,
) -> Result<PrincipalComponents> {
    let positions: Vec<usize> = weights.iter().map(|&(position, _)| position).collect();
    let mut matrix = log_values(source, normalized, &positions, progress)?;
    let (means, deviations) = column_moments(&matrix);
    let mut genes: Vec<_> = (weights.into_iter().zip(means).zip(deviations))
        .map(|(((position, weight), mean), deviation)| ScaledGene {
            position,
            mean,
            scale: deviation / weight,
            floor: (mean - options.cap * deviation).max(0.0),
            ceiling: mean + options.cap * deviation,
        })
        .collect();
    let capped_means = cap_and_scale(&mut matrix, &genes);
    for (gene, mean) in genes.iter_mut().zip(capped_means) {
        gene.mean = mean;
    }
    // Log values were scaled before they came here, to a total that only the options can tell.
    let total = match normalized.depths() {
        Some(_) => normalized.total(),
        None => options.normalization.total(&[])?,
    };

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
    Ok(PrincipalComponents {
        model: ComponentModel {
            genes,
            loadings: pca.loadings,
            total,
        },
        scores: pca.scores,
        variances: pca.variances,
    })
}
