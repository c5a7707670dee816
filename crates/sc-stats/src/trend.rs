//! A smooth curve through a scatter of points: a natural cubic spline, fitted by least squares.
//!
//! Knots stand at evenly spaced quantiles of x, the outer two at its ends, and the curve continues
//! as a straight line beyond them. It is R's `lm(y ~ 0 + ns(x, df, intercept = TRUE))`. With n points
//! and k parameters, a fit takes O(n log n + nk²) time and an evaluation O(k).

use ndarray::{Array2, ArrayView1};

use crate::{Error, Result};

/// A smooth function of one covariate.
///
/// ```
/// let x = [0.0, 1.0, 2.0, 3.0, 4.0];
/// let trend = sc_stats::Trend::fit(&x, &x.map(|x| 1.0 + 2.0 * x), 3)?;
/// assert!((trend.at(2.5) - 6.0).abs() < 1e-12);
/// # Ok::<(), sc_stats::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Trend {
    knots: Vec<f64>,
    coefficients: Vec<f64>,
    n_parameters: usize,
}

impl Trend {
    /// The flat curve at `value`.
    pub fn constant(value: f64) -> Self {
        Self {
            knots: Vec::new(),
            coefficients: vec![value],
            n_parameters: 1,
        }
    }

    /// Fits a curve with up to `n_parameters`: 1 gives the mean, 2 a line, and each further one a bend.
    ///
    /// # Errors
    /// If there are no points, the lengths differ, or a value is not finite.
    pub fn fit(x: &[f64], y: &[f64], n_parameters: usize) -> Result<Self> {
        sc_core::Error::check_length("values of the trend's covariate", x.len(), y.len())?;
        sc_core::Error::check_length("points of the trend", x.len().min(1), 1)?;
        if let Some((at, &value)) = x.iter().chain(y).enumerate().find(|(_, x)| !x.is_finite()) {
            return Err(Error::BadValue {
                what: format!("point {} of the trend", at % x.len()),
                value,
                expected: "finite",
            });
        }
        let knots = knots(x, n_parameters.min(x.len()));
        if knots.len() < 2 {
            return Ok(Self::constant(y.iter().sum::<f64>() / y.len() as f64));
        }
        let design = Array2::from_shape_fn((x.len(), knots.len()), |(point, term)| {
            basis(&knots, term, x[point])
        });
        let qr = sc_linalg::thin_qr(design.view())?;
        let coefficients = qr.least_squares(ArrayView1::from(y)).to_vec();
        Ok(Self {
            knots,
            coefficients,
            n_parameters: qr.rank(),
        })
    }

    /// The curve's height at `x`.
    pub fn at(&self, x: f64) -> f64 {
        let terms = self.coefficients.iter().enumerate();
        terms
            .map(|(term, coefficient)| coefficient * basis(&self.knots, term, x))
            .sum()
    }

    /// The degrees of freedom that the fit used: fewer than were offered if x has many ties.
    pub fn n_parameters(&self) -> usize {
        self.n_parameters
    }

    /// The same curve, `amount` higher.
    #[must_use]
    pub(crate) fn raised(mut self, amount: f64) -> Self {
        self.coefficients[0] += amount;
        self
    }
}

/// The distinct values among `count` evenly spaced quantiles.
fn knots(x: &[f64], count: usize) -> Vec<f64> {
    if count < 2 {
        return Vec::new();
    }
    let mut sorted = x.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let quantile = |knot: usize| {
        let rank = (knot * (x.len() - 1)) as f64 / (count - 1) as f64;
        let (below, above) = (sorted[rank as usize], sorted[rank.ceil() as usize]);
        below + rank.fract() * (above - below)
    };
    let mut knots: Vec<f64> = (0..count).map(quantile).collect();
    knots.dedup();
    knots
}

/// One function of the truncated power basis, with x scaled to run from 0 to 1 between the outer knots.
fn basis(knots: &[f64], term: usize, x: f64) -> f64 {
    let (&[first, .., last], 1..) = (knots, term) else {
        return 1.0;
    };
    let scaled = |from: f64, to: f64| (to - from) / (last - first);
    let cube = |knot: f64| scaled(knot, x).max(0.0).powi(3);
    let bend = |knot: f64| (cube(knot) - cube(last)) / scaled(knot, last);
    match term {
        1 => scaled(first, x),
        _ => bend(knots[term - 2]) - bend(knots[knots.len() - 2]),
    }
}
