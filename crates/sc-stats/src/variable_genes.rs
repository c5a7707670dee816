//! The genes that vary more than their level of expression explains.
//!
//! A quartic in log mean, fitted to log variance over all genes, gives each gene an expected
//! deviation. Its counts are standardised by that deviation and capped at √n, so that no single cell
//! makes a gene variable, and genes are ranked by the variance of the result. This is the "vst"
//! method of Seurat (Stuart et al. 2019) with a polynomial in place of loess. Log values are turned
//! back into normalised counts first.
//!
//! It takes one pass over the matrix, and a second if any count exceeds its cap. Sums are integers,
//! so the result does not depend on storage or threads.

use std::sync::Mutex;

use ndarray::{Array1, Array2};
use sc_core::{CellSource, Layout, Progress, Scale};

use crate::Result;

/// Each gene's variability, and the genes chosen by it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct VariableGenes {
    /// The chosen genes' positions, in increasing order. A constant gene is never among them.
    pub genes: Vec<usize>,
    /// Every gene's mean count.
    pub means: Vec<f64>,
    /// Every gene's variance.
    pub variances: Vec<f64>,
    /// Every gene's variance after standardising and capping: about 1 for an ordinary gene.
    pub standardized_variances: Vec<f64>,
}

/// Chooses the `n_genes` most variable genes, or all that vary if there are fewer.
///
/// ```
/// use ndarray::Array2;
/// use sc_core::{Counts, Silent};
///
/// // Gene 7 has the mean of its neighbours, but all of it in a quarter of the cells.
/// let counts = Array2::from_shape_fn((40, 20), |(cell, gene)| match gene {
///     7 => 32 * usize::from(cell < 10),
///     _ => gene + cell % 3,
/// });
/// assert_eq!(sc_stats::variable_genes(&Counts::new(counts), 1, &Silent)?.genes, [7]);
/// # Ok::<(), sc_stats::Error>(())
/// ```
///
/// # Errors
/// If the matrix cannot be read.
pub fn variable_genes(
    source: &dyn CellSource,
    n_genes: usize,
    progress: &dyn Progress,
) -> Result<VariableGenes> {
    let n = source.n_cells() as f64;
    let unit = units_per_count(source.scale());
    let sums = sums_above(
        source,
        &vec![0; source.n_genes()],
        "Finding variable genes",
        progress,
    )?;
    let means: Vec<f64> = sums.iter().map(|sums| sums.first as f64 / n).collect();
    let variances: Vec<f64> = sums
        .iter()
        .map(|sums| sums.variance(source.n_cells()))
        .collect();
    let expected = expected_variances(&means, &variances)?;

    let caps: Vec<f64> = (means.iter().zip(&expected))
        .map(|(mean, expected)| mean + (n * expected).sqrt())
        .collect();
    let floors: Vec<u32> = caps.iter().map(|&cap| cap as u32).collect();
    let capped = match sums
        .iter()
        .zip(&floors)
        .any(|(sums, &floor)| sums.largest > floor)
    {
        true => sums_above(source, &floors, "Capping outlying counts", progress)?,
        false => vec![Sums::default(); sums.len()],
    };
    let standardized_variances: Vec<f64> = (0..sums.len())
        .map(|gene| {
            let at_cap = f64::from(capped[gene].count) * (caps[gene] - means[gene]).powi(2);
            let excess = capped[gene].squares_about(means[gene]) - at_cap;
            match variances[gene] > 0.0 {
                true => (variances[gene] - excess / (n - 1.0)) / expected[gene],
                false => 0.0,
            }
        })
        .collect();

    let mut genes: Vec<usize> = (0..sums.len())
        .filter(|&gene| variances[gene] > 0.0)
        .collect();
    genes.sort_by(|&a, &b| standardized_variances[b].total_cmp(&standardized_variances[a]));
    genes.truncate(n_genes);
    genes.sort_unstable();
    Ok(VariableGenes {
        genes,
        means: means.iter().map(|mean| mean / unit).collect(),
        variances: variances
            .iter()
            .map(|variance| variance / (unit * unit))
            .collect(),
        standardized_variances,
    })
}

/// Normalised counts are fractions, so they are summed in fixed point.
fn units_per_count(scale: Scale) -> f64 {
    match scale {
        Scale::Counts => 1.0,
        Scale::Log => 1024.0,
    }
}

/// Exact sums over some of a gene's values.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: u32,
    largest: u32,
    first: u64,
    second: u128,
}

impl Sums {
    #[inline]
    fn of(value: u32) -> Self {
        Self {
            count: 1,
            largest: value,
            first: value.into(),
            second: u64::from(value).pow(2).into(),
        }
    }

    #[inline]
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.largest = self.largest.max(other.largest);
        self.first += other.first;
        self.second += other.second;
    }

    fn variance(&self, n_cells: usize) -> f64 {
        let spread = n_cells as u128 * self.second - u128::from(self.first).pow(2);
        spread as f64 / (n_cells as f64 * (n_cells as f64 - 1.0)).max(1.0)
    }

    fn squares_about(&self, mean: f64) -> f64 {
        self.second as f64 - mean * (2.0 * self.first as f64 - mean * f64::from(self.count))
    }
}

/// For each gene, the sums over its values that exceed its floor.
fn sums_above(
    source: &dyn CellSource,
    floors: &[u32],
    stage: &str,
    progress: &dyn Progress,
) -> Result<Vec<Sums>> {
    let scale = source.scale();
    let least: Vec<f64> = floors.iter().map(|&floor| f64::from(floor) + 1.0).collect();
    let zeros = || vec![Sums::default(); floors.len()];
    // Threads borrow running sums, since a block may hold few values for each gene.
    let idle = Mutex::new(Vec::new());
    source.scan(stage, progress, &|_, block| {
        let borrowed = idle.lock().expect("no holder panics").pop();
        let mut sums = borrowed.unwrap_or_else(zeros);
        let mut add = |gene: usize, value: f64| {
            if value >= least[gene] {
                sums[gene].add(Sums::of(value as u32));
            }
        };
        match scale {
            Scale::Counts if block.layout() == Layout::ByGene => {
                for lane in block.lanes() {
                    let (mut of_lane, least) = (Sums::default(), least[lane.position]);
                    let above = lane.values.iter().filter(|&&x| x >= least);
                    above.for_each(|&x| of_lane.add(Sums::of(x as u32)));
                    sums[lane.position].add(of_lane);
                }
            }
            Scale::Counts => block.for_each(|_, gene, x| add(gene, x)),
            Scale::Log => {
                block.for_each(|_, gene, x| add(gene, x.exp_m1() * units_per_count(scale) + 0.5));
            }
        }
        idle.lock().expect("no holder panics").push(sums);
    })?;
    let mut total = zeros();
    for sums in idle.into_inner().expect("no holder panics") {
        total
            .iter_mut()
            .zip(sums)
            .for_each(|(total, sums)| total.add(sums));
    }
    Ok(total)
}

/// The variance that the trend gives each gene; infinite for a constant one, which is never capped.
fn expected_variances(means: &[f64], variances: &[f64]) -> Result<Vec<f64>> {
    const MAX_TERMS: usize = 5;
    const GENES_PER_TERM: usize = 4;
    let mut expected = vec![f64::INFINITY; means.len()];
    let varying: Vec<usize> = (0..means.len())
        .filter(|&gene| variances[gene] > 0.0)
        .collect();
    let logs = |values: &[f64]| Array1::from_iter(varying.iter().map(|&gene| values[gene].ln()));
    let log_means = logs(means);
    let Some(center) = log_means.mean() else {
        return Ok(expected);
    };
    let n_terms = (varying.len() / GENES_PER_TERM).clamp(1, MAX_TERMS);
    let powers = Array2::from_shape_fn((varying.len(), n_terms), |(gene, power)| {
        (log_means[gene] - center).powi(power as i32)
    });
    let coefficients = sc_linalg::thin_qr(powers.view())?.least_squares(logs(variances).view());
    for (&gene, powers) in varying.iter().zip(powers.rows()) {
        expected[gene] = powers.dot(&coefficients).exp();
    }
    Ok(expected)
}
