//! The distributions behind the model-based tests, to fit and to sample.
//!
//! A count's mean is proportional to its cell's depth, and parameters describe a cell of depth 1.
//! Depths may be total counts or size factors; without any, all are 1.
//!
//! ```
//! use sc_core::Seed;
//! use sc_stats::distributions::{CountDistribution, NegativeBinomial};
//!
//! let truth = NegativeBinomial { mean: 0.002, dispersion: 0.5 };
//! let depths: Vec<f64> = (1000..5000).map(f64::from).collect();
//! let mut generator = Seed(1).generator();
//! let counts: Vec<f64> = depths.iter().map(|&depth| truth.sample(depth, &mut generator)).collect();
//!
//! let fitted = NegativeBinomial::fit(&counts, Some(&depths))?;
//! assert!((fitted.mean - 0.002).abs() < 1e-4 && (fitted.dispersion - 0.5).abs() < 0.05);
//! # Ok::<(), sc_stats::Error>(())
//! ```

mod hurdle_normal;
mod negative_binomial;
mod poisson;
mod poisson_beta;
mod zero_inflated;

use rand::Rng;
use sc_core::Block;

pub use hurdle_normal::HurdleNormal;
pub use negative_binomial::NegativeBinomial;
pub use poisson::Poisson;
pub use poisson_beta::PoissonBeta;
pub use zero_inflated::ZeroInflatedNegativeBinomial;

use crate::models::{self, CountFamily};
use crate::{Error, Result, Untestable};

/// A distribution of one gene's counts over cells of any depth. Its parameters are not checked.
pub trait CountDistribution: Sized {
    /// Fits each gene of a block stored [by gene](sc_core::Layout::ByGene), by maximum likelihood.
    ///
    /// Cells of depth 0 are left out. A gene without counts gets a mean of 0.
    ///
    /// # Errors
    /// If a value is not a count, or there is not one finite, non-negative depth for each cell.
    fn fit_genes(genes: &Block, depths: Option<&[f64]>) -> Result<Vec<Self>>;

    /// Fits one gene's counts, zeros included. For many genes, [`fit_genes`](Self::fit_genes) is faster.
    ///
    /// # Errors
    /// As for [`fit_genes`](Self::fit_genes).
    fn fit(counts: &[f64], depths: Option<&[f64]>) -> Result<Self> {
        sc_core::Error::check_length(
            "depths",
            depths.map_or(counts.len(), <[f64]>::len),
            counts.len(),
        )?;
        Ok(Self::fit_genes(&models::single_gene(counts)?, depths)?.remove(0))
    }

    /// The mean count in a cell of this depth.
    fn mean_at(&self, depth: f64) -> f64;

    /// The variance of the count in a cell of this depth.
    fn variance_at(&self, depth: f64) -> f64;

    /// The natural logarithm of the probability of a count in a cell of this depth.
    fn ln_probability(&self, count: u64, depth: f64) -> f64;

    /// Draws the count of a cell of this depth, or NaN if a parameter is out of range.
    fn sample<R: Rng + ?Sized>(&self, depth: f64, generator: &mut R) -> f64;
}

/// Fits each gene's mean, dispersion and zero inflation, and makes a distribution of them.
fn fit_family<T>(
    genes: &Block,
    depths: Option<&[f64]>,
    family: CountFamily,
    make: impl Fn([f64; 3]) -> T,
) -> Result<Vec<T>> {
    let fits = models::fit_genes(genes, depths, family)?
        .into_iter()
        .zip(genes.lanes());
    fits.map(|(fit, gene)| fit.map(&make).map_err(|reason| unfit(gene, reason)))
        .collect()
}

fn unfit(gene: sc_core::Lane<'_>, reason: Untestable) -> Error {
    match gene
        .entries()
        .find(|&(_, value)| !(value >= 0.0 && value.fract() == 0.0))
    {
        Some((cell, value)) => Error::Data(sc_core::Error::BadValue {
            cell: cell.to_string(),
            gene: gene.position.to_string(),
            value,
            expected: "a count is a whole number that is not negative",
        }),
        None => Error::Design(format!("gene {} cannot be fitted: {reason}", gene.position)),
    }
}
