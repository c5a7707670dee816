//! The local inverse Simpson's index (Korsunsky et al. 2019): how many labels lie around a cell.
//!
//! A cell's neighbours get weights exp(−β d), with β set so that their perplexity is the one asked
//! for. With p the labels' shares of that weight, the index is 1 / Σp². The cost is linear in the lists.

use std::borrow::Borrow;
use std::hash::Hash;

use rayon::prelude::*;

use crate::codes::Coded;
use crate::error::{check_length, check_option, check_value, look_up};
use crate::{Error, Result};

/// How neighbours are weighed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LisiOptions {
    /// The effective number of neighbours. Lists should be about three times as long.
    pub perplexity: f64,
    /// Divides each neighbour's weight by the size of its label, so that well-mixed labels approach
    /// their number however unequal they are.
    pub balanced: bool,
}

impl Default for LisiOptions {
    fn default() -> Self {
        Self {
            perplexity: 30.0,
            balanced: false,
        }
    }
}

/// Each cell's effective number of labels among its neighbours, itself not listed: 1 if they have one label.
///
/// ```
/// let neighbors = [[1, 2], [0, 2], [0, 1]];
/// let index = sc_metrics::lisi(neighbors, [[1.0; 2]; 3], ["a", "a", "b"], &Default::default())?;
/// assert_eq!(index, [2.0, 2.0, 1.0]);
/// # Ok::<(), sc_metrics::Error>(())
/// ```
///
/// # Errors
/// If the inputs do not fit each other, a list is empty or a distance is not finite.
pub fn lisi(
    neighbors: impl IntoIterator<Item = impl IntoIterator<Item = impl Borrow<u32>>>,
    distances: impl IntoIterator<Item = impl IntoIterator<Item = impl Borrow<f64>>>,
    labels: impl IntoIterator<Item = impl Eq + Hash>,
    options: &LisiOptions,
) -> Result<Vec<f64>> {
    let perplexity = options.perplexity;
    check_option(perplexity >= 1.0, "perplexity", perplexity, "at least 1")?;
    let labels = Coded::of(labels);
    let worth = |cells: &Vec<usize>| {
        if options.balanced {
            1.0 / cells.len() as f64
        } else {
            1.0
        }
    };
    let worth: Vec<f64> = labels.members().iter().map(worth).collect();

    let (mut codes, mut ends) = (Vec::new(), vec![0]);
    for (row, list) in neighbors.into_iter().enumerate() {
        for neighbor in list {
            codes.push(*look_up(&labels.codes, row, *neighbor.borrow())? as u32);
        }
        if codes.len() == ends[row] {
            return Err(Error::NoNeighbors(row));
        }
        ends.push(codes.len());
    }
    let mut lengths = Vec::with_capacity(codes.len());
    for (row, list) in distances.into_iter().enumerate() {
        for (column, distance) in list.into_iter().enumerate() {
            lengths.push(check_value(*distance.borrow(), row, column)?);
        }
        let end = ends.get(row + 1).copied().unwrap_or(codes.len());
        check_length("distances", lengths.len(), end)?;
    }
    check_length("distances", lengths.len(), codes.len())?;
    Ok(indices(&codes, &lengths, &ends, &worth, perplexity))
}

fn indices(
    codes: &[u32],
    distances: &[f64],
    ends: &[usize],
    worth: &[f64],
    perplexity: f64,
) -> Vec<f64> {
    let scratch = || (Vec::new(), vec![0.0; worth.len()]);
    let index = |(weights, shares): &mut (Vec<f64>, Vec<f64>), ends: &[usize]| {
        let codes = &codes[ends[0]..ends[1]];
        weigh(&distances[ends[0]..ends[1]], perplexity.ln(), weights);
        for (&code, weight) in codes.iter().zip(weights) {
            shares[code as usize] += *weight * worth[code as usize];
        }
        let (mut sum, mut squares) = (0.0, 0.0);
        for &code in codes {
            let share = std::mem::take(&mut shares[code as usize]);
            sum += share;
            squares += share * share;
        }
        sum * sum / squares
    };
    ends.par_windows(2).map_init(scratch, index).collect()
}

/// Finds the weights by Newton's method on ln β, within a bracket. They do not depend on the distances' unit.
fn weigh(distances: &[f64], target_entropy: f64, weights: &mut Vec<f64>) {
    const TOLERANCE: f64 = 1e-9;
    weights.clear();
    weights.resize(distances.len(), 1.0);
    let nearest = distances.iter().copied().fold(f64::INFINITY, f64::min);
    let spread = distances.iter().map(|d| d - nearest).sum::<f64>() / distances.len() as f64;
    if spread == 0.0 || (distances.len() as f64).ln() <= target_entropy {
        return;
    }
    let (mut low, mut high, mut log_beta) = (-40.0, 40.0, 1.0_f64);
    for _ in 0..100 {
        let beta = log_beta.exp();
        let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
        for (weight, distance) in weights.iter_mut().zip(distances) {
            let x = beta * ((distance - nearest) / spread);
            *weight = (-x).exp();
            total += *weight;
            first += *weight * x;
            second += *weight * x * x;
        }
        let mean = first / total;
        let excess = total.ln() + mean - target_entropy;
        *(if excess > 0.0 { &mut low } else { &mut high }) = log_beta;
        if excess.abs() < TOLERANCE || high - low < TOLERANCE {
            return;
        }
        let step = log_beta + excess / (second / total - mean * mean);
        log_beta = if low < step && step < high {
            step
        } else {
            0.5 * (low + high)
        };
    }
}
