//! Small studies, simulated or written out.

use ndarray::Array2;
use sc_core::{Annotations, CellSource, Column, Counts, Labels, Seed, Silent};
use sc_sim::{SimulatedStudy, SimulatedStudyOptions};
use sc_subsample::{
    DifferentialExpression, ExpressionOptions, GroupExpression, Result, Study, StudyOptions,
    differential_expression,
};

/// Cells × genes counts with the columns `donor` and `condition`.
#[derive(Clone)]
pub struct Data {
    pub counts: Array2<f64>,
    pub cells: Annotations,
    /// The planted log2 fold change of each gene in the first type, if simulated.
    pub truth: Vec<f64>,
}

/// One type, with few enough genes and cells to be quick.
pub fn small(n_donors: usize, seed: u64) -> SimulatedStudyOptions {
    SimulatedStudyOptions {
        n_donors,
        n_cells: 30 * n_donors,
        n_genes: 400,
        n_types: 1,
        seed: Seed(seed),
        ..Default::default()
    }
}

pub fn design() -> StudyOptions {
    StudyOptions::new("donor", "condition", "case")
}

impl Data {
    pub fn simulated(options: &SimulatedStudyOptions) -> Self {
        let study = SimulatedStudy::new(options).unwrap();
        let mut counts = Array2::zeros((study.n_cells(), study.n_genes()));
        study
            .gene_slice(0..study.n_genes())
            .unwrap()
            .for_each(|cell, gene, count| counts[[cell, gene]] = count);
        Self {
            counts,
            cells: study.cells().clone(),
            truth: study.log2_fold_changes().row(0).to_vec(),
        }
    }

    /// Samples, each a donor, a condition and a number of cells; `count` takes sample, cell within it, and gene.
    pub fn written(
        samples: &[(&str, &str, usize)],
        n_genes: usize,
        count: impl Fn(usize, usize, usize) -> usize,
    ) -> Self {
        let rows: Vec<(usize, usize)> = samples
            .iter()
            .enumerate()
            .flat_map(|(at, sample)| (0..sample.2).map(move |cell| (at, cell)))
            .collect();
        let counts = Array2::from_shape_fn((rows.len(), n_genes), |(row, gene)| {
            count(rows[row].0, rows[row].1, gene) as f64
        });
        let cells = Annotations::new((0..rows.len()).map(|row| format!("cell{row}")).collect());
        let mut data = Self {
            counts,
            cells,
            truth: Vec::new(),
        };
        data.label("donor", |row| samples[rows[row].0].0.into());
        data.label("condition", |row| samples[rows[row].0].1.into());
        data
    }

    pub fn label(&mut self, column: &str, name: impl Fn(usize) -> String) {
        let labels = Labels::from_names((0..self.cells.len()).map(name));
        self.cells.insert(column, Column::Labels(labels)).unwrap();
    }

    pub fn labels(&self, column: &str) -> Labels {
        self.cells.labels(column).unwrap()
    }

    pub fn study(&self, design: &StudyOptions) -> Study {
        Study::new(&self.cells, design).unwrap()
    }

    pub fn analyse(
        &self,
        design: &StudyOptions,
        options: &ExpressionOptions<'_>,
    ) -> Result<DifferentialExpression> {
        differential_expression(
            &Counts::new(&self.counts),
            &Study::new(&self.cells, design)?,
            options,
            &Silent,
        )
    }

    /// The one group of the plain design.
    pub fn test(&self, options: &ExpressionOptions<'_>) -> GroupExpression {
        self.analyse(&design(), options).unwrap().groups.remove(0)
    }

    /// The numbers of true and of false calls at 0.05.
    pub fn score(&self, group: &GroupExpression) -> [usize; 2] {
        let calls = group.discoveries(0.05);
        let n_true = calls
            .iter()
            .filter(|&&gene| self.truth[gene] != 0.0)
            .count();
        [n_true, calls.len() - n_true]
    }
}

pub fn p_values(group: &GroupExpression) -> Vec<Option<f64>> {
    group
        .genes
        .iter()
        .map(|gene| Some(gene.test?.subsampled.log_p.p()))
        .collect()
}

/// Asserts agreement to `tolerance`, relative to the larger of 1 and the expected value.
#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs().max(1.0),
        "found {found}, expected {expected}"
    );
}
