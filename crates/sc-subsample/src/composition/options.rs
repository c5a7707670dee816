//! The choices of an analysis of composition.

use sc_core::{Seed, check_option};

use crate::Result;
use crate::framework::PlanOptions;

/// The test that is run on each subsample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CompositionTest {
    /// A weighted t on the fourth roots of the donors' shares, with variances pooled across types.
    #[default]
    Moderated,
    /// The 2 × 2 chi-square on the donors' summed counts, as in the talk.
    ChiSquare,
}

/// The options of [`composition`](super::composition).
#[derive(Clone, Debug, PartialEq)]
pub struct CompositionOptions {
    /// The inner test.
    pub test: CompositionTest,
    /// A type that is believed not to change. Each other type is then set against it, not against all the rest.
    pub reference: Option<String>,
    /// A sample with fewer cells is left out: by default, 10.
    pub min_cells: usize,
    /// The number of subsamples: by default, 100.
    pub subsamples: usize,
    /// The number of permutations. If not set, 100 for each type, and from 2,000 to 10,000.
    pub permutations: Option<usize>,
    /// The share of donors in a subsample. If not set, 0.75 for the moderated test and 0.5 for the chi-square.
    pub fraction: Option<f64>,
    /// The least share of subsamples in which the evidence must hold, with the same defaults.
    pub quantile_floor: Option<f64>,
    /// The seed of the subsamples and permutations.
    pub seed: Seed,
}

impl Default for CompositionOptions {
    fn default() -> Self {
        Self {
            test: CompositionTest::default(),
            reference: None,
            min_cells: 10,
            subsamples: 100,
            permutations: None,
            fraction: None,
            quantile_floor: None,
            seed: Seed::default(),
        }
    }
}

impl CompositionOptions {
    pub(super) fn check(&self) -> Result<()> {
        check_option(
            self.min_cells >= 1,
            "min_cells",
            self.min_cells,
            "at least 1",
        )?;
        let plan = self.plan(1);
        check_option(
            plan.permutations >= 20,
            "permutations",
            plan.permutations,
            "at least 20",
        )?;
        plan.check()
    }

    pub(super) fn plan(&self, n_types: usize) -> PlanOptions {
        PlanOptions {
            subsamples: self.subsamples,
            fraction: self.fraction.unwrap_or(self.default_share()),
            permutations: (self.permutations).unwrap_or((100 * n_types).clamp(2_000, 10_000)),
            seed: self.seed,
        }
    }

    pub(super) fn quantile_floor(&self) -> f64 {
        self.quantile_floor.unwrap_or(self.default_share())
    }

    fn default_share(&self) -> f64 {
        match self.test {
            CompositionTest::Moderated => 0.75,
            CompositionTest::ChiSquare => 0.5,
        }
    }
}
