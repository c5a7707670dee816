//! Donors' rows, summed by side into samples.

use std::collections::BTreeMap;

use ndarray::Array2;
use sc_core::Labels;

use crate::Untestable;
use crate::models::population::{Contrast, Population};

/// The samples of one comparison: all controls, then all cases; if paired, in the same order of donors.
pub(super) struct Samples {
    /// The sample that each row of the population is added to, if any.
    pub sample_of: Vec<Option<usize>>,
    pub depths: Vec<f64>,
    /// Samples × the intercept and covariates, averaged over each sample's rows by depth.
    pub covariates: Array2<f64>,
    pub n_control: usize,
    pub paired: bool,
}

impl Samples {
    pub fn new(
        population: &Population,
        contrast: &Contrast,
        donors: &Labels,
        depths: &[f64],
    ) -> Result<Self, Untestable> {
        let mut by_donor = BTreeMap::<_, [Vec<usize>; 2]>::new();
        for (cell, is_case) in population.is_case(contrast).into_iter().enumerate() {
            by_donor
                .entry(donors.code(population.rows[cell]))
                .or_default()[usize::from(is_case)]
            .push(cell);
        }
        let (both, single): (Vec<_>, Vec<_>) = by_donor
            .into_values()
            .partition(|sides| sides.iter().all(|side| !side.is_empty()));
        let on_side = |donors: &[[Vec<usize>; 2]], side: usize| {
            donors
                .iter()
                .filter(|sides| !sides[side].is_empty())
                .count()
        };
        let n_unpaired = on_side(&single, 0).min(on_side(&single, 1));
        if both.len().max(n_unpaired) < 2 {
            return Err(Untestable::TooFewValues);
        }
        let paired = both.len() >= n_unpaired;
        let chosen = if paired { both } else { single };
        let members: Vec<_> = (0..2)
            .flat_map(|side| chosen.iter().map(move |sides| &sides[side]))
            .filter(|rows| !rows.is_empty())
            .collect();

        let depth = |cell: usize| depths[population.rows[cell]];
        let totals: Vec<f64> = members
            .iter()
            .map(|cells| cells.iter().map(|&cell| depth(cell)).sum())
            .collect();
        let mut sample_of = vec![None; population.rows.len()];
        let mut covariates = Array2::zeros((members.len(), population.patterns.ncols()));
        for (sample, cells) in members.iter().enumerate() {
            for &cell in *cells {
                sample_of[cell] = Some(sample);
                let pattern = population.patterns.row(population.pattern_of[cell]);
                covariates
                    .row_mut(sample)
                    .scaled_add(depth(cell) / totals[sample], &pattern);
            }
        }
        Ok(Self {
            sample_of,
            depths: totals,
            covariates,
            n_control: on_side(&chosen, 0),
            paired,
        })
    }

    /// The constant c that is added to each share of counts; see [the test](super).
    pub fn pseudocount(&self) -> f64 {
        let mean_inverse = |depths: &[f64]| {
            depths.iter().map(|depth| depth.recip()).sum::<f64>() / depths.len() as f64
        };
        let (control, case) = self.depths.split_at(self.n_control);
        let gap = (mean_inverse(case) - mean_inverse(control)).abs();
        0.5 * mean_inverse(&self.depths) + gap * case.len().min(control.len()) as f64
    }
}
