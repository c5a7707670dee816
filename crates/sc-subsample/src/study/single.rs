//! What analyses of a whole study, not split into groups, ask of it.

use sc_core::check_option;

use super::{Cohort, Sample, Study};
use crate::Result;

impl Study {
    pub(crate) fn require_one_group(&self) -> Result<()> {
        let n_groups = self.groups().len();
        Ok(check_option(
            n_groups == 1,
            "the number of groups",
            n_groups,
            "1; make the study without `by`",
        )?)
    }

    /// Arranges the samples that have `min_cells`, or refuses the study and shows its design.
    pub(crate) fn cohort_or_refusal(
        &self,
        samples: Vec<Sample>,
        min_cells: usize,
    ) -> Result<Cohort> {
        let cohort = Cohort::new(samples);
        self.require_cohort([cohort.clone()].into_iter(), min_cells)?;
        Ok(cohort.expect("it was required"))
    }
}
