//! The two-sample Kolmogorov-Smirnov test, conditional on the ties.
//!
//! D is the largest gap between the two empirical distribution functions. Its p-value is the share
//! of relabellings that reach it: labels are dealt to the values from the highest down, and the gap
//! is looked at only where a tie ends. The lowest tie, the zeros, needs no steps, because the gap
//! closes there. The walk costs (non-zero values) × (states within the gap).
//!
//! Where that is too costly, the limit takes over: a Brownian bridge, watched only over the share s
//! of values above the lowest tie. With s = 1 that is Kolmogorov's distribution. It ignores the
//! other ties, which makes it conservative.

use std::f64::consts::LN_2;

use ndarray::Array2;
use sc_core::{Block, LogP};

use crate::outcome::check_finite;
use crate::ranks::Ranks;
use crate::sides::{checked_sizes, on_log_values_of_cells, test_each_gene};
use crate::{BlockTest, Comparison, Design, Outcome, Properties, Result};
use crate::{TwoGroupTest, Untestable, Verdict, tail};

/// The Kolmogorov-Smirnov test. Its effect and statistic are D, positive if cases are higher at the widest gap.
///
/// ```
/// use sc_stats::{KolmogorovSmirnov, TwoGroupTest};
///
/// let outcome = KolmogorovSmirnov.test(&[1.0, 1.0, 2.0], &[0.0, 0.0, 0.0]).unwrap();
/// assert_eq!(outcome.statistic, 1.0);
/// assert!((outcome.log_p.p() - 0.1).abs() < 1e-15);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KolmogorovSmirnov;

/// The most states that the exact walk may visit: about a tenth of a millisecond.
const MAX_STATES: u64 = 100_000;
/// Below this, the walk's probabilities start to underflow.
const MIN_EXACT_P: f64 = 1e-280;

/// Tests from the numbers of cases and controls at each value, in rising order.
fn verdict(ties: &[[usize; 2]]) -> Verdict {
    let [m, n] = [0, 1].map(|side| ties.iter().map(|tie| tie[side] as i64).sum::<i64>());
    if m == 0 || n == 0 {
        return Err(Untestable::TooFewValues);
    } else if ties.len() == 1 {
        return Err(Untestable::Constant);
    }
    // Gaps are in units of 1/mn, so that they compare exactly.
    let (mut gap, mut widest) = (0_i64, 0_i64);
    for &[cases, controls] in ties {
        gap += controls as i64 * m - cases as i64 * n;
        widest = if gap.abs() > widest.abs() {
            gap
        } else {
            widest
        };
    }
    let distance = widest as f64 / (m * n) as f64;
    let n_steps = m + n - (ties[0][0] + ties[0][1]) as i64;
    let n_states = (2 * widest.abs() / (m + n) + 1).min(m.min(n) + 1);
    let limit = || {
        let scaled = distance.abs() * ((m * n) as f64 / (m + n) as f64).sqrt();
        bridge_tail(scaled, n_steps as f64 / (m + n) as f64)
    };
    let log_p = if widest == 0 {
        LogP::ONE
    } else if (n_steps * n_states) as u64 > MAX_STATES {
        limit()
    } else {
        match walk(&ties[1..], m.min(n), m + n, widest.abs()) {
            p if p >= MIN_EXACT_P => LogP::from_p(p),
            _ => LogP::from_ln(limit().ln().min(MIN_EXACT_P.ln())),
        }
    };
    Ok(Outcome {
        effect: distance,
        statistic: distance,
        log_p,
    })
}

/// The chance that the gap reaches `widest` when `m` of `total` labels are dealt at random.
fn walk(ties: &[[usize; 2]], m: i64, total: i64, widest: i64) -> f64 {
    // chances[i] is that of having dealt `first + i` of the m labels without reaching the gap.
    let (mut chances, mut first) = (vec![1.0], 0);
    let (mut dealt, mut reached) = (0, 0.0);
    for tie in ties.iter().rev() {
        for _ in 0..tie[0] + tie[1] {
            let left = (total - dealt) as f64;
            let (share, mut labels_left, mut carried) = (1.0 / left, (m - first) as f64, 0.0);
            for chance in &mut chances {
                let each = *chance * share;
                *chance = each * (left - labels_left) + carried;
                carried = each * labels_left;
                labels_left -= 1.0;
            }
            if carried > 0.0 {
                chances.push(carried);
            }
            dealt += 1;
        }
        let gap = |state: usize| (first + state as i64) * total - dealt * m;
        while !chances.is_empty() && gap(chances.len() - 1) >= widest {
            reached += chances.pop().unwrap_or_default();
        }
        let n_below = (0..chances.len())
            .take_while(|&i| gap(i) <= -widest)
            .count();
        reached += chances.drain(..n_below).sum::<f64>();
        first += n_below as i64;
        if chances.is_empty() {
            break;
        }
    }
    reached
}

/// P(|B(t)| ≥ `level` for some t ≤ `share`) for a Brownian bridge B, by the method of images.
fn bridge_tail(level: f64, share: f64) -> LogP {
    let deviation = (share * (1.0 - share)).sqrt();
    let ln_below = |x: f64| tail::one_sided(tail::normal(x / deviation), x < 0.0).ln();
    let ln_image = |k: f64| {
        let centre = 2.0 * k * level * (1.0 - share);
        let (upper, lower) = (ln_below(level - centre), ln_below(-level - centre));
        upper + (-(lower - upper).exp()).ln_1p() - 2.0 * (k * level).powi(2)
    };
    let ln_scale = ln_below(-level).max(ln_image(1.0));
    let images = (1_u32..).map(|k| (k, (ln_image(k.into()) - ln_scale).exp()));
    let sum: f64 = images
        .take_while(|&(_, term)| term > f64::EPSILON)
        .map(|(k, term)| if k % 2 == 1 { term } else { -term })
        .sum();
    LogP::from_ln(LN_2 + ln_scale + ((ln_below(-level) - ln_scale).exp() + sum).ln())
}

impl TwoGroupTest for KolmogorovSmirnov {
    fn properties(&self) -> Properties {
        BlockTest::properties(self)
    }

    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        check_finite(&[case, control])?;
        let mut ties = Vec::new();
        Ranks::of(&[case, control]).ties_between(&Comparison::Rest(0), &mut ties);
        verdict(&ties)
    }
}

impl BlockTest for KolmogorovSmirnov {
    on_log_values_of_cells!();

    fn properties(&self) -> Properties {
        Properties {
            equal_tails: false,
            ..Properties::RANKS
        }
    }

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        let mut ranks = Ranks::new(checked_sizes(genes, design)?);
        let mut ties = Vec::new();
        test_each_gene(genes, design, |gene, verdicts| {
            ranks.load_gene(gene, design.groups);
            verdicts.extend(design.comparisons.iter().map(|comparison| {
                ranks.ties_between(comparison, &mut ties);
                verdict(&ties)
            }));
        })
    }
}
