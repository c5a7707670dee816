//! Restricted maximum likelihood for cells within samples within donors, and Kenward–Roger inference.
//!
//! The cells' covariance is σ² V, with V = I + γ₁ [same donor] + γ₂ [same sample]. For Z, the fixed
//! terms and then the response, Zᵀ V⁻¹ Z is the scatter within samples, plus a term for each donor's
//! weighted mean and one for the gap between its two samples. Its Cholesky factor gives the estimate
//! of the last fixed term, that estimate's variance σ² c, and the residual sum of squares S. The γ ≥ 0
//! maximise −(D + (n − p) ln S) / 2, where D = ln |V| + ln |Xᵀ V⁻¹ X|.
//!
//! V is linear in γ, so the expected information on (ln σ², γ) consists of derivatives of D alone. With
//! W its inverse, Kenward and Roger (1997) for one coefficient come down to a variance of
//! σ² (c − Σ Wⱼₖ ∂ⱼ∂ₖ c) on 2 / gᵀWg degrees of freedom, where g = (1, ∂ ln c).

use ndarray::{Array1, Array2};

use super::newton::{Expansion, dot, maximize};
use crate::Untestable;

/// The greatest ln(1 + γ · mean sample size); a variance within samples smaller than that is rounding.
const MAX_RATIO: f64 = 30.0;

/// Which variances are estimated, besides that of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Components {
    Donor,
    DonorAndSample,
}

/// All that the model needs of the cells. Columns are the fixed terms, the tested one last, then the response.
#[derive(Clone, Debug)]
pub(super) struct Summaries {
    /// Each donor's number of samples, 1 or 2. Samples are in the order of their donors.
    pub donor_sizes: Vec<usize>,
    /// Each sample's number of cells.
    pub sizes: Vec<f64>,
    /// Samples × columns.
    pub means: Array2<f64>,
    /// The sums of products about the samples' means. Only the lower triangle is read.
    pub within: Array2<f64>,
}

/// The tested term's estimate.
pub(super) struct MixedFit {
    pub effect: f64,
    pub standard_error: f64,
    pub degrees_of_freedom: f64,
}

/// Generalised least squares at given variance ratios.
struct Solution {
    /// D.
    ln_determinants: f64,
    /// S.
    squares: f64,
    effect: f64,
    /// c.
    unscaled_variance: f64,
}

impl Summaries {
    pub fn fit(&self, components: Components) -> Result<MixedFit, Untestable> {
        match components {
            Components::Donor => self.fit_with::<1>(),
            Components::DonorAndSample => self.fit_with::<2>(),
        }
    }

    fn fit_with<const N: usize>(&self) -> Result<MixedFit, Untestable> {
        let n_cells: f64 = self.sizes.iter().sum();
        let freedom = n_cells - (self.means.ncols() - 1) as f64;
        let size = n_cells / self.sizes.len() as f64;
        let mut scratch = Vec::new();
        let mut solve = |ratios: [f64; N]| {
            self.solve(
                ratios[0],
                ratios.get(1).copied().unwrap_or(0.0),
                &mut scratch,
            )
        };
        let response = self.means.ncols() - 1;
        let between = self
            .means
            .column(response)
            .fold(0.0, |sum, mean| sum + size * mean * mean);
        if self.within[[response, response]] <= 1e-20 * between {
            return Err(Untestable::NoVariance);
        }

        // Like the dispersion of counts, each ratio is linear near its bound at 0 and logarithmic beyond.
        let ratios_at = |point: [f64; N]| point.map(|x| x.exp_m1() / size);
        let mut point = [0.5; N];
        let mut objective = |point: [f64; N]| {
            let solution = solve(ratios_at(point));
            -0.5 * (solution.ln_determinants + freedom * solution.squares.ln())
        };
        let expand = &mut |point: &[f64], sum: &mut Expansion| {
            sum.by_differences(point, [1e-3; N], &mut objective)
        };
        maximize(&mut point, &[(0.0, MAX_RATIO); N], expand).ok_or(Untestable::NotConverged)?;

        let ratios = ratios_at(point);
        let best = solve(ratios);
        let (inflation, degrees_of_freedom) =
            kenward_roger(ratios, size, freedom, solve).ok_or(Untestable::TooFewValues)?;
        let variance = inflation * best.unscaled_variance * best.squares / freedom;
        Ok(MixedFit {
            effect: best.effect,
            standard_error: variance.sqrt(),
            degrees_of_freedom,
        })
    }

    fn solve(&self, donor_ratio: f64, sample_ratio: f64, scratch: &mut Vec<f64>) -> Solution {
        let n = self.means.ncols();
        let means = self.means.as_slice().expect("built row by row");
        scratch.clear();
        scratch.extend(self.within.as_slice().expect("built row by row"));
        scratch.resize(n * n + n, 0.0);
        let (gram, mixed) = scratch.split_at_mut(n * n);
        let mut determinants = Product::default();
        let mut first = 0;
        for &n_samples in &self.donor_sizes {
            let variance = |sample: usize| self.sizes[sample].recip() + sample_ratio;
            let (a, b) = (
                &means[first * n..][..n],
                &means[(first + n_samples - 1) * n..][..n],
            );
            let mut of_mean = variance(first);
            if n_samples == 2 {
                let of_gap = of_mean + variance(first + 1);
                mixed
                    .iter_mut()
                    .zip(a.iter().zip(b))
                    .for_each(|(gap, (a, b))| *gap = b - a);
                add_outer(gram, mixed, of_gap.recip());
                determinants.times(of_gap);
                let share = of_mean / of_gap;
                mixed
                    .iter_mut()
                    .zip(a)
                    .for_each(|(gap, a)| *gap = a + share * *gap);
                of_mean *= 1.0 - share;
            } else {
                mixed.copy_from_slice(a);
            }
            add_outer(gram, mixed, (of_mean + donor_ratio).recip());
            determinants.times(of_mean + donor_ratio);
            first += n_samples;
        }

        for i in 0..n {
            let (done, row) = gram.split_at_mut(i * n);
            for j in 0..i {
                row[j] = (row[j] - dot(&row[..j], &done[j * n..])) / done[j * n + j];
            }
            let pivot = row[i] - dot(&row[..i], row);
            row[i] = pivot.sqrt();
            if i < n - 1 {
                determinants.times(pivot);
            }
        }
        let (tested, response) = (n - 2, n - 1);
        let precision = gram[tested * n + tested];
        Solution {
            ln_determinants: determinants.ln(),
            squares: gram[response * n + response].powi(2),
            effect: gram[response * n + tested] / precision,
            unscaled_variance: precision.powi(-2),
        }
    }
}

/// The factor on the estimate's variance, and its degrees of freedom; `None` if the design cannot
/// tell a variance from the fixed terms.
fn kenward_roger<const N: usize>(
    ratios: [f64; N],
    size: f64,
    freedom: f64,
    mut solve: impl FnMut([f64; N]) -> Solution,
) -> Option<(f64, f64)> {
    // Each ratio is measured against all the variance at and below its level, which makes D's derivatives comparable.
    let units: [f64; N] = std::array::from_fn(|i| size.recip() + ratios[i..].iter().sum::<f64>());
    let mut expand = |part: fn(Solution) -> f64| {
        let mut expansion = Expansion::zeros(N);
        let moved =
            |by: [f64; N]| part(solve(std::array::from_fn(|i| ratios[i] + by[i] * units[i])));
        expansion.by_differences(&[0.0; N], [1e-3; N], moved);
        expansion
    };
    let (d, c) = (
        expand(|at| at.ln_determinants),
        expand(|at| at.unscaled_variance),
    );
    let second = |of: &Expansion, i: usize, j: usize| of.hessian[i.max(j) * N + i.min(j)];
    // Eliminating ln σ² leaves the information on the ratios alone.
    let information = Array2::from_shape_fn((N, N), |(i, j)| {
        -0.5 * (second(&d, i, j) + d.gradient[i] * d.gradient[j] / freedom)
    });
    if information
        .diag()
        .iter()
        .any(|&information| information < 1e-6)
    {
        return None;
    }
    let covariance = sc_linalg::cholesky(information.view()).ok()?.inverse();
    let slopes = Array1::from_shape_fn(N, |i| c.gradient[i] / c.value - d.gradient[i] / freedom);
    let (mut spread, mut bias) = (2.0 / freedom, 0.0);
    for ((i, j), covariance) in covariance.indexed_iter() {
        spread += covariance * slopes[i] * slopes[j];
        bias += covariance * second(&c, i, j) / c.value;
    }
    Some((1.0 - bias.min(0.0), 2.0 / spread))
}

#[inline]
fn add_outer(gram: &mut [f64], vector: &[f64], weight: f64) {
    for (i, row) in gram.chunks_exact_mut(vector.len()).enumerate() {
        let scaled = weight * vector[i];
        row[..=i]
            .iter_mut()
            .zip(vector)
            .for_each(|(entry, x)| *entry += scaled * x);
    }
}

/// A product of any size, at the price of few logarithms.
struct Product {
    ln: f64,
    factor: f64,
}

impl Default for Product {
    fn default() -> Self {
        Self {
            ln: 0.0,
            factor: 1.0,
        }
    }
}

impl Product {
    #[inline]
    fn times(&mut self, factor: f64) {
        self.factor *= factor;
        if !(1e-200..1e200).contains(&self.factor) {
            *self = Self {
                ln: self.ln(),
                factor: 1.0,
            };
        }
    }

    fn ln(&self) -> f64 {
        self.ln + self.factor.ln()
    }
}
