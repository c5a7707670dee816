//! The design as a table, for people.

use std::collections::BTreeMap;
use std::fmt;

use super::{CovariateInfo, Sample, Study};

/// The most rows that are printed.
const MAX_ROWS: usize = 40;

/// A row for each donor and arm, with its cells and covariates. It prints as aligned text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DesignTable {
    /// `donor`, `arm`, `cells`, and then the covariates.
    pub columns: Vec<String>,
    /// The rows, cases first. A covariate that differs between groups reads `mixed`.
    pub rows: Vec<Vec<String>>,
}

impl DesignTable {
    /// Tabulates a study, with all its groups together.
    pub fn new(study: &Study) -> Self {
        let mut donors = BTreeMap::<_, Vec<&Sample>>::new();
        for sample in study.samples() {
            donors
                .entry((sample.arm, sample.donor))
                .or_default()
                .push(sample);
        }
        let rows = donors.into_iter().map(|((arm, donor), samples)| {
            let n_cells: usize = samples.iter().map(|sample| sample.n_cells).sum();
            let mut row = vec![
                study.donors()[donor].clone(),
                study.arm_name(arm).to_owned(),
                n_cells.to_string(),
            ];
            let mut start = 0;
            for covariate in study.covariates() {
                let terms = start..start + covariate.levels.len().checked_sub(1).unwrap_or(1);
                let first = &samples[0].covariates[terms.clone()];
                let agree = samples
                    .iter()
                    .all(|sample| sample.covariates[terms.clone()] == *first);
                row.push(
                    spell(covariate, first)
                        .filter(|_| agree)
                        .unwrap_or_else(|| "mixed".into()),
                );
                start = terms.end;
            }
            row
        });
        let covariates = study
            .covariates()
            .iter()
            .map(|covariate| covariate.column.as_str());
        let columns = ["donor", "arm", "cells"]
            .into_iter()
            .chain(covariates)
            .map(String::from)
            .collect();
        Self {
            columns,
            rows: rows.collect(),
        }
    }
}

fn spell(covariate: &CovariateInfo, terms: &[f64]) -> Option<String> {
    if covariate.levels.is_empty() {
        return Some((terms[0] as f32).to_string());
    }
    match terms.iter().position(|&share| share != 0.0) {
        None => Some(covariate.levels[0].clone()),
        Some(term) => (terms[term] == 1.0).then(|| covariate.levels[term + 1].clone()),
    }
}

impl fmt::Display for DesignTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Both ends are shown, so that both arms are.
        let hidden = self.rows.len().saturating_sub(MAX_ROWS);
        let (head, tail) = self.rows.split_at(self.rows.len().min(MAX_ROWS / 2));
        let shown = || {
            [&self.columns]
                .into_iter()
                .chain(head)
                .chain(&tail[hidden..])
        };
        let width = |column: usize| {
            shown()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
                .min(40)
        };
        let widths: Vec<usize> = (0..self.columns.len()).map(width).collect();
        let line = |row: &Vec<String>| {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(cell, &width)| format!("  {cell:width$}"));
            cells.collect::<String>().trim_end().to_owned()
        };
        let mut lines: Vec<String> = shown().map(line).collect();
        if hidden > 0 {
            lines.insert(1 + head.len(), format!("  ({hidden} more rows)"));
        }
        f.write_str(&lines.join("\n"))
    }
}
