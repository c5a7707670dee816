//! The likelihood of Poisson, negative binomial and zero-inflated counts.
//!
//! With mean μ = depth · exp(predictor) and dispersion φ, a count y has, up to a constant,
//!
//! ln P(y) = −ln(1 + φμ)/φ + y (ln μ − ln(1 + φμ)) + Σ_{j<y} ln(1 + jφ).
//!
//! Unlike the form with Γ(y + 1/φ), this is smooth down to φ = 0, the Poisson model. The last sum
//! needs only a histogram of the counts. Zero inflation replaces a count by 0 with probability π.
//!
//! The shape parameters are ln(1 + φ · largest count) and −ln(1 − π). Both are linear near their
//! bound at 0, so that a fit on the boundary takes few steps, and logarithmic far from it.

use super::interpolation::difference;
use super::newton::Bounds;
use super::population::Gene;
use super::regression::{Likelihood, Row, Terms};
use crate::Untestable;

/// Terms of Σ ln(1 + jφ) from this j on are summed by the Euler–Maclaurin formula, to 1e-8.
const LONG: usize = 64;
const MAX_DISPERSION: f64 = 1e8;
/// The bounds of −ln(1 − π). At exactly 0, a zero that the counts cannot explain has an infinite slope.
const INFLATION: Bounds = (1e-10, 16.0);

/// How counts vary about their mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CountFamily {
    /// A negative binomial of this dispersion; with 0, Poisson.
    Fixed(f64),
    NegativeBinomial,
    ZeroInflated,
}

/// One gene's counts, without their cells.
pub(super) struct Histogram {
    /// For j from 1, how many counts exceed j.
    exceeding: Vec<f64>,
    /// Each count above [`LONG`], and how many cells have it.
    long: Vec<(f64, f64)>,
    largest: f64,
    pub total: f64,
    /// The sum of y (y − 1).
    pub pairs: f64,
}

impl Histogram {
    pub fn new(gene: &Gene) -> Result<Self, Untestable> {
        let (mut frequencies, mut long) = ([0.0; LONG + 1], Vec::new());
        let (mut largest, mut total, mut pairs) = (1.0_f64, 0.0, 0.0);
        for &(_, count) in &gene.entries {
            if count != (count as u64) as f64 {
                return Err(Untestable::NotCounts);
            }
            frequencies[LONG.min(count as usize)] += 1.0;
            if count > LONG as f64 {
                long.push(count);
            }
            (largest, total, pairs) = (
                largest.max(count),
                total + count,
                pairs + count * (count - 1.0),
            );
        }
        for count in (0..LONG).rev() {
            frequencies[count] += frequencies[count + 1];
        }
        long.sort_unstable_by(f64::total_cmp);
        Ok(Self {
            exceeding: frequencies[2..1 + LONG.min(largest as usize)].to_vec(),
            long: long
                .chunk_by(|a, b| a == b)
                .map(|run| (run[0], run.len() as f64))
                .collect(),
            largest,
            total,
            pairs,
        })
    }

    /// Σ over cells of Σ_{j<y} ln(1 + jφ), with its two derivatives in φ.
    fn rising(&self, dispersion: f64) -> [f64; 3] {
        let mut sums = [0.0; 3];
        let mut add = |weight: f64, terms: [f64; 3]| {
            sums = std::array::from_fn(|i| sums[i] + weight * terms[i])
        };
        for (j, &cells) in (1..).map(f64::from).zip(&self.exceeding) {
            let slope = j / (1.0 + j * dispersion);
            add(cells, [(j * dispersion).ln_1p(), slope, -slope * slope]);
        }
        let up_to = |end: f64| {
            let t = end - 0.5;
            let Saturation {
                ln,
                ratio: [g, g1, g2],
                inverse: q,
            } = Saturation::at(t * dispersion);
            [
                t * (g + ln - 1.0) - dispersion * q / 24.0,
                t * t * (g1 + q) - q * q / 24.0,
                t * t * t * (g2 - q * q) + t * q * q * q / 12.0,
            ]
        };
        for &(count, cells) in &self.long {
            add(cells, up_to(count));
        }
        if !self.long.is_empty() {
            add(-self.exceeding_long(), up_to(LONG as f64));
        }
        sums
    }

    fn exceeding_long(&self) -> f64 {
        self.long.iter().map(|&(_, cells)| cells).sum()
    }
}

/// Functions of x = φμ that stay accurate as x goes to 0.
struct Saturation {
    /// ln(1 + x).
    ln: f64,
    /// ln(1 + x) / x and its first two derivatives.
    ratio: [f64; 3],
    /// 1 / (1 + x).
    inverse: f64,
}

impl Saturation {
    #[inline]
    fn at(x: f64) -> Self {
        let inverse = 1.0 / (1.0 + x);
        if x < 4e-3 {
            let g = 1.0 - x * (0.5 - x * (1.0 / 3.0 - x * (0.25 - x * (0.2 - x / 6.0))));
            let g1 = x * (2.0 / 3.0 - x * (0.75 - x * (0.8 - x * 5.0 / 6.0))) - 0.5;
            let g2 = 2.0 / 3.0 - x * (1.5 - x * (2.4 - x * 10.0 / 3.0));
            return Self {
                ln: g * x,
                ratio: [g, g1, g2],
                inverse,
            };
        }
        // The second term restores what rounding 1 + x lost; `ln` is much faster than `ln_1p`.
        let ln = (1.0 + x).ln() + (x - ((1.0 + x) - 1.0)) * inverse;
        let per_x = 1.0 / x;
        let g = ln * per_x;
        let g1 = (inverse - g) * per_x;
        Self {
            ln,
            ratio: [g, g1, -(inverse * inverse + 2.0 * g1) * per_x],
            inverse,
        }
    }
}

/// A family, for one gene. The position of a row is its depth.
pub(super) struct CountLikelihood<'a> {
    pub family: CountFamily,
    pub histogram: &'a Histogram,
}

impl CountLikelihood<'_> {
    /// The shape parameters of a dispersion and a zero inflation.
    pub fn shape(&self, dispersion: f64, inflation: f64) -> [f64; 2] {
        [
            (dispersion * self.histogram.largest).ln_1p(),
            -(-inflation).ln_1p(),
        ]
    }

    /// The dispersion and zero inflation of shape parameters.
    pub fn natural(&self, shape: [f64; 2]) -> (f64, f64) {
        let inflation = if shape[1] > INFLATION.0 {
            -(-shape[1]).exp_m1()
        } else {
            0.0
        };
        (shape[0].exp_m1() / self.histogram.largest, inflation)
    }
}

impl Likelihood for CountLikelihood<'_> {
    fn bounds(&self) -> [Bounds; 2] {
        let between = |low, high| (self.shape(low, 0.0)[0], self.shape(high, 0.0)[0]);
        match self.family {
            CountFamily::Fixed(dispersion) => [between(dispersion, dispersion), (0.0, 0.0)],
            CountFamily::NegativeBinomial => [between(0.0, MAX_DISPERSION), (0.0, 0.0)],
            CountFamily::ZeroInflated => [between(0.0, MAX_DISPERSION), INFLATION],
        }
    }

    fn at(&self, shape: [f64; 2]) -> (Terms, impl Fn(f64, &[Row]) -> Terms) {
        let dispersion = self.natural(shape).0;
        // Both derivatives of the dispersion in its shape parameter.
        let stretch = dispersion + self.histogram.largest.recip();
        let reparametrize = move |mut terms: Terms| {
            terms.hessian[1][1] = stretch * (stretch * terms.hessian[1][1] + terms.gradient[1]);
            terms.gradient[1] *= stretch;
            terms.hessian[1][0] *= stretch;
            terms.hessian[2][1] *= stretch;
            terms
        };
        let mut shared = Terms::default();
        if !matches!(self.family, CountFamily::Fixed(_)) {
            [shared.value, shared.gradient[1], shared.hessian[1][1]] =
                self.histogram.rising(dispersion);
        }
        let inflation =
            (self.family == CountFamily::ZeroInflated).then(|| Inflation::new(shape[1]));
        let of_stratum = move |predictor: f64, rows: &[Row]| {
            reparametrize(stratum(predictor, rows, dispersion, inflation))
        };
        (reparametrize(shared), of_stratum)
    }
}

#[derive(Clone, Copy)]
struct Inflation {
    /// −ln(1 − π).
    shape: f64,
    /// π.
    lost: f64,
    /// 1 − π.
    kept: f64,
}

impl Inflation {
    fn new(shape: f64) -> Self {
        Self {
            shape,
            lost: -(-shape).exp_m1(),
            kept: (-shape).exp(),
        }
    }
}

/// A stratum's terms, with derivatives in the predictor, the dispersion itself and −ln(1 − π).
#[inline]
fn stratum(predictor: f64, rows: &[Row], dispersion: f64, inflation: Option<Inflation>) -> Terms {
    let rate = predictor.exp();
    let mut sum = Terms::default();
    for row in rows {
        let mean = rate * row.position;
        let Saturation {
            ln,
            ratio: [g, g1, g2],
            inverse,
        } = Saturation::at(dispersion * mean);
        let damped = mean * inverse;
        // The negative binomial's ln P(0), and its slopes.
        let (ln_zero, slopes) = (-mean * g, [-damped, -mean * mean * g1]);
        // How many cells the negative binomial accounts for.
        let mut cells = row.cells;
        if let Some(Inflation { shape, lost, kept }) = inflation {
            let zeros = difference(row.cells, row.detected);
            let sampled = kept * ln_zero.exp();
            let zero = lost + sampled;
            let (share, slope) = (sampled / zero, (kept - sampled) / zero);
            cells = row.detected + zeros * share;
            sum.value += row.detected * (ln_zero - shape) + zeros * zero.ln();
            sum.gradient[2] += zeros * slope - row.detected;
            sum.hessian[2][2] -= zeros * slope * (1.0 + slope);
            let (mixed, crossed) = (zeros * share * (1.0 - share), zeros * share * (1.0 + slope));
            for (i, j) in [(0, 0), (1, 0), (1, 1)] {
                sum.hessian[i][j] += mixed * slopes[i] * slopes[j];
            }
            sum.hessian[2][0] -= crossed * slopes[0];
            sum.hessian[2][1] -= crossed * slopes[1];
        } else {
            sum.value += cells * ln_zero;
        }
        sum.value += row.total * (predictor - ln);
        let surplus = row.total * inverse - cells * damped;
        sum.gradient[0] += surplus;
        sum.gradient[1] += cells * slopes[1] - row.total * damped;
        sum.hessian[0][0] -= (cells + row.total * dispersion) * damped * inverse;
        sum.hessian[1][0] -= surplus * damped;
        sum.hessian[1][1] += row.total * damped * damped - cells * mean * mean * mean * g2;
    }
    sum
}
