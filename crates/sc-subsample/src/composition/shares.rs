//! Each tested type against what it is compared with: all other cells, or those of the reference.

use ndarray::{Array1, Array2, Axis};
use sc_core::LogP;
use sc_stats::tail;

use super::CellCounts;
use crate::{Arm, Cohort};

/// Every array is the cohort's samples × the tested types.
pub(super) struct Shares {
    /// The cells of the type and of what it is compared with.
    pub(super) totals: Array2<f64>,
    /// The type's share of those. Where there are none, it is the mean share.
    pub(super) shares: Array2<f64>,
    /// Each type's mean share.
    pub(super) means: Array1<f64>,
    pub(super) has_reference: bool,
}

impl Shares {
    pub(super) fn new(
        counts: &CellCounts,
        cohort: &Cohort,
        tested: &[usize],
        reference: Option<usize>,
    ) -> Self {
        let shape = (cohort.samples().len(), tested.len());
        let row = |sample: usize| cohort.samples()[sample].index;
        let count = |sample, cell_type| counts.counts()[[row(sample), cell_type]] as f64;
        let totals = Array2::from_shape_fn(shape, |(sample, at)| match reference {
            Some(reference) => count(sample, tested[at]) + count(sample, reference),
            None => counts.total(row(sample)) as f64,
        });
        let mut shares =
            Array2::from_shape_fn(shape, |(sample, at)| count(sample, tested[at])) / &totals;
        let means = shares.map_axis(Axis(0), |shares| {
            let known = shares.iter().filter(|share| !share.is_nan());
            known.clone().sum::<f64>() / known.count() as f64
        });
        for ((_, at), share) in shares
            .indexed_iter_mut()
            .filter(|(_, share)| share.is_nan())
        {
            *share = means[at];
        }
        Self {
            totals,
            shares,
            means,
            has_reference: reference.is_some(),
        }
    }

    pub(super) fn n_types(&self) -> usize {
        self.means.len()
    }

    /// Whether a type has the same share in every sample, to within rounding.
    pub(super) fn is_constant(&self, at: usize) -> bool {
        let mut shares = self.shares.column(at).into_iter();
        shares.all(|share| (share - self.means[at]).abs() <= 1e-12 * self.means[at])
    }

    /// Pearson's test of each arm's pooled cells, as if they were independent.
    pub(super) fn pooled_chi_square(&self, cohort: &Cohort, at: usize) -> LogP {
        let [(case, n_case), (control, n_control)] = [Arm::Case, Arm::Control].map(|arm| {
            let samples = cohort.samples().iter().enumerate();
            let places = samples
                .filter(|(_, sample)| sample.arm == arm)
                .map(|(sample, _)| [sample, at]);
            places.fold((0.0, 0.0), |(count, total), place| {
                (
                    count + self.shares[place] * self.totals[place],
                    total + self.totals[place],
                )
            })
        });
        let share = (case + control) / (n_case + n_control);
        let variance = share * (1.0 - share) * (1.0 / n_case + 1.0 / n_control);
        tail::normal((case / n_case - control / n_control) / variance.sqrt())
    }
}
