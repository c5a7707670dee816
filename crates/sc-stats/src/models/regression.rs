//! Maximum likelihood for any model with one linear predictor and up to two further parameters.
//!
//! The predictor is covariates · coefficients, plus an effect in cases. Rows that share it form a
//! stratum, so the chain rule over p covariates costs O(p²) for each stratum and not for each row.

use super::newton::{Bounds, Expansion, FREE, dot, maximize};
use super::population::Population;
use crate::Untestable;

/// Cells at one position. The weights need be neither whole nor positive; see [`interpolation`](super::interpolation).
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Row {
    pub position: f64,
    pub cells: f64,
    /// How many of them had a non-zero response.
    pub detected: f64,
    /// The sum of their responses.
    pub total: f64,
}

/// Part of a log-likelihood, with its derivatives in the predictor and the two shape parameters.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Terms {
    pub value: f64,
    pub gradient: [f64; 3],
    /// Only the lower triangle is read.
    pub hessian: [[f64; 3]; 3],
}

/// A model of the response.
pub(super) trait Likelihood {
    /// The bounds of the shape parameters.
    fn bounds(&self) -> [Bounds; 2];

    /// The terms that depend on the shape alone, and those of a stratum given its predictor and rows.
    fn at(&self, shape: [f64; 2]) -> (Terms, impl Fn(f64, &[Row]) -> Terms);
}

/// The parameters of a model: a coefficient for each covariate, the effect, and the shape.
#[derive(Clone, Debug)]
pub(super) struct Parameters(Vec<f64>);

impl Parameters {
    /// An intercept and a shape, with no effect of covariates or groups.
    pub fn new(population: &Population, intercept: f64, shape: [f64; 2]) -> Self {
        let mut values = vec![0.0; population.patterns.ncols() + 1];
        values[0] = intercept;
        values.extend(shape);
        Self(values)
    }

    pub fn intercept(&self) -> f64 {
        self.0[0]
    }

    pub fn effect(&self) -> f64 {
        self.0[self.0.len() - 3]
    }

    pub fn shape(&self) -> [f64; 2] {
        shape_of(&self.0)
    }

    /// The same parameters with the predictor of controls and of cases moved.
    pub fn shifted(&self, [control, case]: [f64; 2]) -> Self {
        let mut values = self.0.clone();
        values[0] += control;
        values[self.0.len() - 3] += case - control;
        Self(values)
    }

    /// The same coefficients with another shape.
    pub fn reshaped(&self, shape: [f64; 2]) -> Self {
        Self([&self.0[..self.0.len() - 2], &shape].concat())
    }
}

fn shape_of(parameters: &[f64]) -> [f64; 2] {
    *parameters
        .last_chunk()
        .expect("parameters end with a shape")
}

/// A model at its maximum.
#[derive(Clone, Debug)]
pub(super) struct Fit {
    pub parameters: Parameters,
    pub ln_likelihood: f64,
}

struct Stratum {
    pattern: usize,
    is_case: bool,
    start: usize,
    end: usize,
}

/// The data of one fit. If no row is a case, the model has no effect.
pub(super) struct Table<'a> {
    population: &'a Population,
    strata: Vec<Stratum>,
    rows: Vec<Row>,
}

impl<'a> Table<'a> {
    pub fn new(population: &'a Population, capacity: usize) -> Self {
        Self {
            population,
            strata: Vec::new(),
            rows: Vec::with_capacity(capacity),
        }
    }

    #[inline]
    pub fn push(&mut self, pattern: usize, is_case: bool, row: Row) {
        let start = self.rows.len();
        match self.strata.last_mut() {
            Some(last) if (last.pattern, last.is_case) == (pattern, is_case) => last.end += 1,
            _ => self.strata.push(Stratum {
                pattern,
                is_case,
                start,
                end: start + 1,
            }),
        }
        self.rows.push(row);
    }

    /// The sum of `term(predictor, rows)` over the strata of controls, and over those of cases.
    pub fn sum_by_side(
        &self,
        parameters: &Parameters,
        term: impl Fn(f64, &[Row]) -> f64,
    ) -> [f64; 2] {
        let mut sums = [0.0; 2];
        for stratum in &self.strata {
            let rows = &self.rows[stratum.start..stratum.end];
            sums[usize::from(stratum.is_case)] +=
                term(self.predictor(stratum, &parameters.0), rows);
        }
        sums
    }

    /// Climbs from `start` to a maximum of the likelihood.
    pub fn fit(&self, likelihood: &impl Likelihood, start: Parameters) -> Result<Fit, Untestable> {
        let has_cases = self.strata.iter().any(|stratum| stratum.is_case);
        let mut bounds = vec![FREE; self.population.patterns.ncols()];
        bounds.push(if has_cases { FREE } else { (0.0, 0.0) });
        bounds.extend(likelihood.bounds());
        let mut parameters = start;
        let expand = &mut |point: &[f64], sum: &mut Expansion| self.expand(likelihood, point, sum);
        let ln_likelihood =
            maximize(&mut parameters.0, &bounds, expand).ok_or(Untestable::NotConverged)?;
        Ok(Fit {
            parameters,
            ln_likelihood,
        })
    }

    #[inline]
    fn predictor(&self, stratum: &Stratum, point: &[f64]) -> f64 {
        let covariates = self.population.pattern(stratum.pattern);
        dot(covariates, point) + f64::from(stratum.is_case) * point[covariates.len()]
    }

    fn expand(&self, likelihood: &impl Likelihood, point: &[f64], sum: &mut Expansion) {
        let (shared, of_stratum) = likelihood.at(shape_of(point));
        add(sum, &shared, &[], false);
        for stratum in &self.strata {
            let terms = of_stratum(
                self.predictor(stratum, point),
                &self.rows[stratum.start..stratum.end],
            );
            add(
                sum,
                &terms,
                self.population.pattern(stratum.pattern),
                stratum.is_case,
            );
        }
    }
}

/// Applies the chain rule from a stratum's predictor to the coefficients.
#[inline]
fn add(sum: &mut Expansion, terms: &Terms, covariates: &[f64], is_case: bool) {
    let n = sum.gradient.len();
    let (effect, case) = (n - 3, f64::from(is_case));
    let mut add_row = |row: usize, slope: f64, bend: f64| {
        sum.gradient[row] += slope;
        let entries = &mut sum.hessian[row * n..][..n];
        entries
            .iter_mut()
            .zip(covariates)
            .for_each(|(entry, x)| *entry += bend * x);
        entries[effect] += bend * case;
    };
    for (row, x) in covariates.iter().enumerate() {
        add_row(row, x * terms.gradient[0], x * terms.hessian[0][0]);
    }
    add_row(effect, case * terms.gradient[0], case * terms.hessian[0][0]);
    for shape in 1..3 {
        add_row(
            effect + shape,
            terms.gradient[shape],
            terms.hessian[shape][0],
        );
    }
    for (i, j) in [(1, 1), (2, 1), (2, 2)] {
        sum.hessian[(effect + i) * n + effect + j] += terms.hessian[i][j];
    }
    sum.value += terms.value;
}
