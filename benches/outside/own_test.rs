//! A project that adds only `sc-subsample` and `sc-stats`, and runs its own test across donors.

use sc_stats::sc_core::{Annotations, Column, Counts, Labels, Silent};
use sc_stats::{Lifted, Outcome, TwoGroupTest, Verdict, ndarray::Array2, tail};
use sc_subsample::{ExpressionOptions, ExpressionTest, Study, StudyOptions};

/// A z-test of means, for values of variance 1.
struct KnownVariance;

impl TwoGroupTest for KnownVariance {
    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        let [m, n] = [case.len() as f64, control.len() as f64];
        let effect = case.iter().sum::<f64>() / m - control.iter().sum::<f64>() / n;
        let statistic = effect / (1.0 / m + 1.0 / n).sqrt();
        Ok(Outcome {
            effect,
            statistic,
            log_p: tail::normal(statistic),
        })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Twelve donors of 20 cells. The first six are cases, in whom the first gene is higher.
    let counts = Array2::from_shape_fn((240, 50), |(cell, gene)| {
        (cell * cell + 7 * gene * cell + gene) as u32 % 11 + 9 * u32::from(gene == 0 && cell < 120)
    });
    let names = |size: usize| (0..240).map(move |cell: usize| (cell / size).to_string());
    let mut cells = Annotations::new(names(1).collect());
    cells.insert("donor", Column::Labels(Labels::from_names(names(20))))?;
    cells.insert("condition", Column::Labels(Labels::from_names(names(120))))?;

    let study = Study::new(&cells, &StudyOptions::new("donor", "condition", "0"))?;
    let options = ExpressionOptions {
        test: ExpressionTest::Custom(&Lifted(KnownVariance)),
        n_subsamples: 20,
        n_permutations: Some(100),
        ..Default::default()
    };
    let result =
        sc_subsample::differential_expression(&Counts::new(counts), &study, &options, &Silent)?;
    assert_eq!(result.groups[0].discoveries(0.05), [0]);
    Ok(())
}
