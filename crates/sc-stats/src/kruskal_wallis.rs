//! The Kruskal-Wallis test: do any of k groups differ in their ranks?
//!
//! H = 12 (N − 1) Σ nᵢ (r̄ᵢ − r̄)² / (N³ − Σt³), for mean ranks r̄ᵢ and ties of sizes t, is referred
//! to chi-square on k − 1 degrees of freedom. Its cost is that of sorting the non-zero values.

use ndarray::Array2;
use sc_core::Block;

use crate::outcome::check_finite;
use crate::ranks::Ranks;
use crate::sides::{checked_sizes, on_log_values_of_cells};
use crate::{BlockTest, Design, Outcome, Properties, Result};
use crate::{TwoGroupTest, Untestable, Verdict, Wilcoxon, tail};

/// The Kruskal-Wallis test. Between two groups, it is [`Wilcoxon`] without the continuity
/// correction, and its statistic is H with the effect's sign.
///
/// ```
/// use sc_stats::KruskalWallis;
///
/// let outcome = KruskalWallis::test_groups(&[&[1.0, 1.0, 1.0], &[2.0, 2.0, 2.0], &[2.0, 2.0]]).unwrap();
/// assert!((outcome.statistic - 7.0).abs() < 1e-12);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KruskalWallis;

const TWO_GROUPS: Wilcoxon = Wilcoxon {
    continuity_correction: false,
    exact: false,
};

fn squared(outcome: Outcome) -> Outcome {
    Outcome {
        statistic: outcome.statistic * outcome.statistic.abs(),
        ..outcome
    }
}

impl KruskalWallis {
    /// Tests any number of groups. The effect is the share of the ranks' variance that lies between them.
    ///
    /// # Errors
    /// If fewer than two groups have values, or the values are all equal or not all finite.
    pub fn test_groups(groups: &[&[f64]]) -> Verdict {
        check_finite(groups)?;
        verdict(&Ranks::of(groups))
    }
}

fn verdict(ranks: &Ranks) -> Verdict {
    let groups = (ranks.sizes.iter().zip(&ranks.doubled_sums)).filter(|&(&size, _)| size > 0);
    let (n_groups, n) = (groups.clone().count(), ranks.n_values());
    let spread = (n as u128).pow(3) - ranks.tie_cubes;
    if n_groups < 2 {
        return Err(Untestable::TooFewValues);
    } else if spread == 0 {
        return Err(Untestable::Constant);
    }
    let between: f64 = groups
        .map(|(&size, &sum)| {
            (sum.abs_diff(size as u64 * (n as u64 + 1)) as f64).powi(2) / size as f64
        })
        .sum();
    let effect = 3.0 * between / spread as f64;
    let statistic = effect * (n - 1) as f64;
    Ok(Outcome {
        effect,
        statistic,
        log_p: tail::chi_square(statistic, (n_groups - 1) as f64),
    })
}

impl TwoGroupTest for KruskalWallis {
    fn properties(&self) -> Properties {
        BlockTest::properties(self)
    }

    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        TWO_GROUPS.test(case, control).map(squared)
    }
}

impl BlockTest for KruskalWallis {
    on_log_values_of_cells!();

    fn properties(&self) -> Properties {
        BlockTest::properties(&TWO_GROUPS)
    }

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        let verdicts = TWO_GROUPS.test_block(genes, design)?;
        Ok(verdicts.mapv_into(|verdict| verdict.map(squared)))
    }

    fn test_across_groups(
        &self,
        genes: &Block,
        design: &Design<'_>,
    ) -> Result<Option<Vec<Verdict>>> {
        let mut ranks = Ranks::new(checked_sizes(genes, design)?);
        let verdicts = genes.lanes().map(|gene| {
            ranks.load_gene(gene, design.groups);
            verdict(&ranks)
        });
        Ok(Some(verdicts.collect()))
    }
}
