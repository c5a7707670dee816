//! Tests of the detection rate: the share of cells in which a gene is above zero.
//!
//! The exact tests add up all outcomes no more likely than the one seen, as SciPy and R do, in time
//! proportional to the square root of the number of cells.

use ndarray::Array2;
use sc_core::{Block, LogP};

use crate::outcome::check_finite;
use crate::sides::{Pools, checked_sizes, on_log_values_of_cells, side_sizes, test_each_gene};
use crate::{BlockTest, Design, Outcome, Properties, Result};
use crate::{TwoGroupTest, Untestable, Verdict, tail};

/// A test of the detection rate. Its effect is the difference of the two rates, and its statistic
/// is that difference's z-score: the signed root of Pearson's chi-square.
///
/// ```
/// use sc_stats::DetectionTest;
///
/// let outcome = DetectionTest::Fisher.test_counts((3, 3), (0, 3)).unwrap();
/// assert!((outcome.log_p.p() - 0.1).abs() < 1e-14);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DetectionTest {
    /// Are the detections shared between the groups like their cells? Conservative for common genes.
    Binomial,
    /// Pearson's chi-square with Yates's continuity correction, which the statistic includes.
    ChiSquare,
    /// Fisher's exact test.
    Fisher,
}

/// Outcomes whose probabilities differ by a smaller share than this count as equally likely.
const EQUALLY_LIKELY: f64 = 1e-7;

impl DetectionTest {
    /// Tests from each group's numbers of cells `(with the gene, in all)`.
    ///
    /// # Errors
    /// If a group is empty, or the gene is in all cells or in none.
    ///
    /// # Panics
    /// If a group has more detections than cells.
    pub fn test_counts(self, case: (usize, usize), control: (usize, usize)) -> Verdict {
        assert!(
            case.0 <= case.1 && control.0 <= control.1,
            "more detections than cells"
        );
        let (detected, total) = (case.0 + control.0, case.1 + control.1);
        if case.1 == 0 || control.1 == 0 {
            return Err(Untestable::TooFewValues);
        } else if detected == 0 {
            return Err(Untestable::Constant);
        } else if detected == total {
            return Err(Untestable::AlwaysDetected);
        }
        let [k, m, n, d] = [case.0, case.1, control.1, detected].map(|x| x as f64);
        let excess = k * (m + n) - d * m;
        let correction = if self == Self::ChiSquare {
            0.5 * (m + n)
        } else {
            0.0
        };
        let z = (excess.abs() - correction).max(0.0) / (m * n * d * (m + n - d) / (m + n)).sqrt();
        let log_p = match self {
            Self::ChiSquare => tail::normal(z),
            Self::Binomial => Discrete {
                support: (0.0, d),
                mode: ((d + 1.0) * m / (m + n)).floor(),
                ln_chance: |k| {
                    ln_choose(d, k) + k * (m / (m + n)).ln() + (d - k) * (n / (m + n)).ln()
                },
                next_ratio: |k| (d - k) * m / ((k + 1.0) * n),
            }
            .two_sided(k),
            Self::Fisher => hypergeometric(m, n, d).two_sided(k),
        };
        Ok(Outcome {
            effect: excess / (m * n),
            statistic: z.copysign(excess) + 0.0,
            log_p,
        })
    }
}

/// Twice the smaller tail of Fisher's test, which is quicker than its two-sided p-value.
pub(crate) fn doubled_fisher_tail(case: (usize, usize), control: (usize, usize)) -> LogP {
    let [k, m, n, d] = [case.0, case.1, control.1, case.0 + control.0].map(|x| x as f64);
    let cases = hypergeometric(m, n, d);
    let (least, most) = cases.support;
    let end = if k * (m + n) < d * m { least } else { most };
    LogP::from_ln((cases.ln_chance)(k) + (2.0 * cases.tail_ratio(k, end)).ln())
}

/// The number of `d` detections that fall among `m` cases, beside `n` controls.
fn hypergeometric(m: f64, n: f64, d: f64) -> Discrete<impl Fn(f64) -> f64, impl Fn(f64) -> f64> {
    let ln_all = ln_choose(m + n, d);
    Discrete {
        support: ((d - n).max(0.0), d.min(m)),
        mode: ((d + 1.0) * (m + 1.0) / (m + n + 2.0)).floor(),
        ln_chance: move |k| ln_choose(m, k) + ln_choose(n, d - k) - ln_all,
        next_ratio: move |k| (m - k) * (d - k) / ((k + 1.0) * (n - d + k + 1.0)),
    }
}

fn ln_choose(n: f64, k: f64) -> f64 {
    libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0)
}

/// A distribution on whole numbers with one peak.
struct Discrete<L, R> {
    support: (f64, f64),
    mode: f64,
    ln_chance: L,
    /// P(k + 1) / P(k).
    next_ratio: R,
}

impl<L: Fn(f64) -> f64, R: Fn(f64) -> f64> Discrete<L, R> {
    fn two_sided(&self, seen: f64) -> LogP {
        let ln_seen = (self.ln_chance)(seen);
        let is_as_rare = |k: f64| (self.ln_chance)(k) <= ln_seen + EQUALLY_LIKELY;
        if is_as_rare(self.mode) {
            return LogP::ONE;
        }
        let (least, most) = self.support;
        let (near_end, far_end) = if seen < self.mode {
            (least, most)
        } else {
            (most, least)
        };
        let mut sum = self.tail_ratio(seen, near_end);
        if is_as_rare(far_end) {
            let (mut common, mut rare) = (self.mode, far_end);
            while (rare - common).abs() > 1.0 {
                let middle = (0.5 * (common + rare)).floor();
                *(if is_as_rare(middle) {
                    &mut rare
                } else {
                    &mut common
                }) = middle;
            }
            sum += ((self.ln_chance)(rare) - ln_seen).exp() * self.tail_ratio(rare, far_end);
        }
        LogP::from_ln(ln_seen + sum.ln())
    }

    /// The chance of the outcomes from `k` out to `end`, over that of `k`.
    fn tail_ratio(&self, mut k: f64, end: f64) -> f64 {
        let (mut term, mut sum) = (1.0, 1.0);
        while k != end && term > f64::EPSILON * sum {
            if k < end {
                term *= (self.next_ratio)(k);
                k += 1.0;
            } else {
                k -= 1.0;
                term /= (self.next_ratio)(k);
            }
            sum += term;
        }
        sum
    }
}

impl TwoGroupTest for DetectionTest {
    fn properties(&self) -> Properties {
        BlockTest::properties(self)
    }

    fn test(&self, case: &[f64], control: &[f64]) -> Verdict {
        check_finite(&[case, control])?;
        let count = |values: &[f64]| (values.iter().filter(|&&x| x > 0.0).count(), values.len());
        self.test_counts(count(case), count(control))
    }
}

impl BlockTest for DetectionTest {
    on_log_values_of_cells!();

    fn properties(&self) -> Properties {
        Properties {
            equal_tails: *self == Self::ChiSquare,
            ..Properties::RANKS
        }
    }

    fn test_block(&self, genes: &Block, design: &Design<'_>) -> Result<Array2<Verdict>> {
        let sizes = side_sizes(&checked_sizes(genes, design)?, design.comparisons);
        let mut detected = Pools::new(design.groups.n_levels(), |a, b| a + b);
        test_each_gene(genes, design, |gene, verdicts| {
            detected.groups.fill(0);
            for (row, x) in gene.entries() {
                if let Some(group) = design.groups.code(row) {
                    detected.groups[group] += usize::from(x > 0.0);
                }
            }
            let sides = detected.sides(design.comparisons).zip(&sizes);
            verdicts.extend(sides.map(|((a, b), &(m, n))| self.test_counts((a, m), (b, n))));
        })
    }
}
