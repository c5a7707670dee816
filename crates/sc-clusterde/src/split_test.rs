//! Is the valley between two groups deeper than one population would show?

use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use sc_core::Seed;

use crate::result::sizes;
use crate::{Result, SplitCells, Support, valley};

const LEVEL: f64 = 0.05;
/// Two types this many of their own deviations apart have a clear gap.
const CLEAR_GAP: f64 = 6.0;
const ENOUGH_POWER: f64 = 0.8;
/// From this size of the smaller group on, a test that fails does not do so for want of cells.
const PLENTY_OF_CELLS: usize = 200;

/// The comparison of the real valley with those of the nulls.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SplitTest {
    /// The height of the real [valley](crate::valley).
    pub valley: f64,
    /// The highest that can be supported.
    pub max_valley: f64,
    /// The lowest that each null gave.
    pub null_valleys: Vec<f64>,
    /// (1 + nulls with a valley as low) / (1 + nulls).
    pub p_value: f64,
    /// The chance of support for two normal groups of these sizes, six deviations apart, against these nulls.
    pub power: f64,
    /// Supported if p is at most 0.05 and the valley within its limit; else small groups need a power of 0.8 for "no evidence".
    pub support: Support,
}

impl SplitTest {
    pub(crate) fn new(
        real: &SplitCells,
        null_valleys: Vec<f64>,
        max_valley: f64,
        seed: Seed,
    ) -> Result<Self> {
        const TRIALS: usize = 40;
        let p_value = |height: f64| {
            let n_as_low = null_valleys.iter().filter(|&&null| null <= height).count();
            (1 + n_as_low) as f64 / (1 + null_valleys.len()) as f64
        };
        let passes = |height: f64| height <= max_valley && p_value(height) <= LEVEL;
        let (mut generator, mut n_passed) = (seed.generator(), 0);
        for _ in 0..TRIALS {
            let cells = Array2::from_shape_fn(real.scores.dim(), |(cell, component)| {
                let shift = f64::from(component == 0 && real.in_group[cell]) * CLEAR_GAP;
                shift + generator.sample::<f64, _>(StandardNormal)
            });
            n_passed += usize::from(passes(valley(cells.view(), &real.in_group)?.height));
        }
        let power = n_passed as f64 / TRIALS as f64;
        let is_small = sizes(&real.in_group)
            .iter()
            .any(|&size| size < PLENTY_OF_CELLS);
        let height = real.valley.height;
        let support = match passes(height) {
            true => Support::Supported,
            false if is_small && power < ENOUGH_POWER => Support::TooFewCells,
            false => Support::NoEvidence,
        };
        Ok(Self {
            valley: height,
            max_valley,
            p_value: p_value(height),
            null_valleys,
            power,
            support,
        })
    }
}
