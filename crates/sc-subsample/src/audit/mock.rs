//! False calls under shuffled labels.

use rayon::prelude::*;
use sc_core::Progress;

use super::{Auditor, Finding, Method, SplitOptions};
use crate::Result;

/// What one method called when there was nothing to find.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FalseCalls {
    /// The number of genes called in each split.
    pub calls: Vec<usize>,
}

impl FalseCalls {
    /// The number of splits with any call.
    pub fn n_with_any(&self) -> usize {
        self.calls.iter().filter(|&&calls| calls > 0).count()
    }

    /// Their share, if there were splits. It is the false discovery rate, since every call is false.
    pub fn share_with_any(&self) -> Option<f64> {
        (!self.calls.is_empty()).then(|| self.n_with_any() as f64 / self.calls.len() as f64)
    }

    /// The mean number of calls in a split, if there were splits.
    pub fn mean_calls(&self) -> Option<f64> {
        super::mean(self.calls.iter().map(|&calls| calls as f64))
    }
}

impl Auditor<'_> {
    /// Counts each method's calls under shuffled labels, giving groups × methods.
    ///
    /// # Errors
    /// If a method fails.
    pub fn false_calls(
        &self,
        methods: &[&dyn Method],
        splits: &SplitOptions,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<FalseCalls>>> {
        let n_groups = self.study.groups().len();
        progress.begin("Shuffling labels", n_groups * splits.repeats);
        let count = |findings: &Vec<Option<Finding>>| {
            findings
                .iter()
                .flatten()
                .filter(|finding| finding.is_discovery(self.fdr))
                .count()
        };
        let audit_group = |group: usize| {
            let cohort = self.cohort(group).ok();
            let run = |repeat: usize| {
                let seed = self.seed("mock", group, repeat);
                let split = cohort.as_ref().and_then(|cohort| splits.draw(cohort, seed));
                let findings = split.map(|split| self.run(methods, &split, seed));
                progress.advance(1);
                findings.map(|findings| Ok(findings?.iter().map(count).collect()))
            };
            let runs: Vec<Vec<usize>> = (0..splits.repeats)
                .into_par_iter()
                .filter_map(run)
                .collect::<Result<_>>()?;
            Ok((0..methods.len())
                .map(|method| FalseCalls {
                    calls: runs.iter().map(|run| run[method]).collect(),
                })
                .collect())
        };
        (0..n_groups).map(audit_group).collect()
    }
}
