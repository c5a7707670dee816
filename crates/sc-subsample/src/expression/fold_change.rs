//! The fold change and its interval, from the counts.
//!
//! It is the coefficient of the arm in a negative binomial regression with a log link, a baseline
//! for each pair, the covariates, and the library sizes as offsets. Among donors of equal size
//! that is the ratio of the arms' mean counts. Each arm gets a pseudocount, spread over its
//! samples by size. Hidden factors are not taken out, so it is the figure that other tools give.

use std::f64::consts::LN_2;

use super::count_model::CountModel;
use crate::{Arm, Cohort};

/// The counts added to each arm, so that a gene that one arm lacks has a modest, finite fold change.
pub const PSEUDOCOUNT: f64 = 0.5;

const MOST_STEPS: usize = 50;
const LONGEST_STEP: f64 = 3.0;
const TOLERANCE: f64 = 1e-6;

/// The pseudocount for each unit of library size.
fn prior_rate(sizes: &[f64]) -> f64 {
    2.0 * PSEUDOCOUNT / sizes.iter().sum::<f64>()
}

/// The log2 ratio of the arms' pooled counts, for a gene that is not modelled.
pub(super) fn pooled(cohort: &Cohort, sizes: &[f64], count: impl Fn(usize) -> f64) -> f64 {
    let rate = |arm: Arm| {
        let samples = (0..sizes.len()).filter(|&sample| cohort.samples()[sample].arm == arm);
        let (counts, size) = samples.fold((0.0, 0.0), |sums, sample| {
            (sums.0 + count(sample), sums.1 + sizes[sample])
        });
        counts / size
    };
    sc_stats::log2_fold_change(rate(Arm::Case), rate(Arm::Control), prior_rate(sizes))
}

/// Fits one gene after another, reusing its memory.
pub(super) struct Estimator<'a> {
    cohort: &'a Cohort,
    model: &'a CountModel<'a>,
    /// The covariates, the arm and the working response, one after the other.
    columns: Vec<f64>,
    weights: Vec<f64>,
    /// Each sample's count with its pseudocount, its fitted mean, and the log of that over its size.
    samples: Vec<[f64; 3]>,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(cohort: &'a Cohort, model: &'a CountModel<'a>) -> Self {
        Self {
            cohort,
            model,
            columns: Vec::new(),
            weights: Vec::new(),
            samples: Vec::new(),
        }
    }

    /// The log2 fold change, and its standard error if the counts vary just as the model expects.
    pub(super) fn estimate(&mut self, gene: usize) -> (f64, f64) {
        let (sizes, counts) = (&self.model.sizes, self.model.counts.column(gene));
        let prior = prior_rate(sizes);
        let overall = f64::from(counts.sum()) / sizes.iter().sum::<f64>();
        self.samples.clear();
        self.samples
            .extend(counts.iter().zip(sizes).map(|(&count, size)| {
                let count = f64::from(count) + prior * size;
                let start = 0.9 * count + 0.1 * overall * size;
                [count, start, (start / size).ln()]
            }));
        let (mut effect, mut information) = (f64::INFINITY, 0.0);
        for _ in 0..MOST_STEPS {
            let before = effect;
            (effect, information) = self.step(gene);
            if (effect - before).abs() < TOLERANCE {
                break;
            }
        }
        let effect = if effect.abs() < TOLERANCE {
            0.0
        } else {
            effect
        };
        (effect / LN_2, information.sqrt().recip() / LN_2)
    }

    /// One step of iteratively reweighted least squares, solved by Gram–Schmidt.
    fn step(&mut self, gene: usize) -> (f64, f64) {
        let Self {
            cohort,
            model,
            columns,
            weights,
            samples,
        } = self;
        let n = samples.len();
        let working = |&[count, mean, log]: &[f64; 3]| log + (count / mean - 1.0).min(LONGEST_STEP);
        weights.clear();
        weights.extend(
            samples
                .iter()
                .enumerate()
                .map(|(at, &[_, mean, _])| mean / (1.0 + mean * model.dispersion(at, gene))),
        );
        columns.clear();
        columns.extend(cohort.covariates().t());
        columns.extend(
            cohort
                .samples()
                .iter()
                .map(|sample| sample.arm.sign() / 2.0),
        );
        columns.extend(samples.iter().map(working));

        let dot = |a: &[f64], b: &[f64]| {
            a.iter()
                .zip(b)
                .zip(&*weights)
                .map(|((a, b), w)| a * b * w)
                .sum::<f64>()
        };
        for baseline in cohort.baselines() {
            let weights = &weights[baseline.clone()];
            for column in columns
                .chunks_mut(n)
                .map(|column| &mut column[baseline.clone()])
            {
                let mean = column.iter().zip(weights).map(|(x, w)| x * w).sum::<f64>()
                    / weights.iter().sum::<f64>();
                column.iter_mut().for_each(|x| *x -= mean);
            }
        }
        let (mut slope, mut information) = (0.0, 0.0);
        for end in (n..columns.len()).step_by(n) {
            let (done, later) = columns.split_at_mut(end);
            let term = &done[end - n..];
            information = dot(term, term).max(f64::MIN_POSITIVE);
            for column in later.chunks_mut(n) {
                slope = dot(term, column) / information;
                column
                    .iter_mut()
                    .zip(term)
                    .for_each(|(x, along)| *x -= slope * along);
            }
        }
        let residuals = &columns[columns.len() - n..];
        for ((sample, residual), size) in samples.iter_mut().zip(residuals).zip(&model.sizes) {
            let log = working(sample) - residual;
            *sample = [sample[0], size * log.exp(), log];
        }
        (slope, information)
    }
}
