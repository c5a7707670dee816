//! The adapter from the narrow trait to the wide one.

use ndarray::Array2;
use sc_core::{Block, Scale};

use crate::sides::{checked_sizes, test_each_gene};
use crate::{BlockTest, Comparison, Design, Properties, Result, TwoGroupTest, Unit, Verdict};

/// Any [`TwoGroupTest`] as a [`BlockTest`]: it is called once for each gene and comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lifted<T>(pub T);

impl<T: TwoGroupTest> BlockTest for Lifted<T> {
    fn scale(&self) -> Scale {
        self.0.scale()
    }

    fn unit(&self) -> Unit {
        self.0.unit()
    }

    fn properties(&self) -> Properties {
        self.0.properties()
    }

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        checked_sizes(genes, design)?;
        let members = design.groups.members();
        let mut dense = vec![0.0; design.groups.len()];
        let mut by_group = vec![Vec::new(); members.len()];
        let (mut case_values, mut control_values) = (Vec::new(), Vec::new());
        test_each_gene(genes, design, |gene, verdicts| {
            gene.entries().for_each(|(row, x)| dense[row] = x);
            for (values, rows) in by_group.iter_mut().zip(&members) {
                values.clear();
                values.extend(rows.iter().map(|&row| dense[row]));
            }
            gene.entries().for_each(|(row, _)| dense[row] = 0.0);

            let pool = |values: &mut Vec<f64>, groups: &mut dyn Iterator<Item = usize>| {
                values.clear();
                groups.for_each(|group| values.extend(&by_group[group]));
            };
            for comparison in design.comparisons {
                match comparison {
                    &Comparison::Rest(group) => {
                        pool(&mut case_values, &mut [group].into_iter());
                        pool(
                            &mut control_values,
                            &mut (0..members.len()).filter(|&other| other != group),
                        );
                    }
                    Comparison::Between { case, control } => {
                        pool(&mut case_values, &mut case.iter().copied());
                        pool(&mut control_values, &mut control.iter().copied());
                    }
                }
                verdicts.push(self.0.test(&case_values, &control_values));
            }
        })
    }
}
