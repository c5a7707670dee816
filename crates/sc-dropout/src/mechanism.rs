//! Three ways for counts to go missing, each in time linear in the matrix.

use std::collections::BTreeMap;
use std::fmt;

use ndarray::{Array2, ArrayView2};
use rand::RngExt;
use sc_core::{Seed, thin};

use crate::Result;
use crate::error::check_rate;

/// How counts go missing, and so what the rate is a share of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mechanism {
    /// Each molecule is lost with probability `rate`, as with poorer capture or shallower sequencing.
    #[default]
    Thinning,
    /// Each count becomes zero with probability `rate`, however large it is.
    Random,
    /// A count x becomes zero with probability exp(−λ ln²(1 + x)), after Pierson and Yau (2015).
    /// λ is set so that a share `rate` of the counts above zero is expected to go.
    Expression,
}

impl Mechanism {
    /// Every kind.
    pub const ALL: &'static [Self] = &[Self::Thinning, Self::Random, Self::Expression];
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Thinning => "thinning",
            Self::Random => "random",
            Self::Expression => "expression",
        })
    }
}

/// The counts after dropout. With one seed, what is zeroed at a rate is zeroed at all higher ones too, except in thinning.
///
/// ```
/// use sc_dropout::{Mechanism, remove_counts};
///
/// let counts = ndarray::Array2::from_elem((100, 10), 4);
/// let left = remove_counts(counts.view(), Mechanism::Random, 0.75, sc_core::Seed(0))?;
/// assert!(left.iter().all(|&x| x == 0 || x == 4) && (800..1200).contains(&left.sum()));
/// # Ok::<(), sc_dropout::Error>(())
/// ```
///
/// # Errors
/// If the rate is below 0, or is 1 or more.
pub fn remove_counts(
    counts: ArrayView2<'_, u32>,
    mechanism: Mechanism,
    rate: f64,
    seed: Seed,
) -> Result<Array2<u32>> {
    check_rate(rate)?;
    let mut left = counts.as_standard_layout().into_owned();
    if rate == 0.0 {
        return Ok(left);
    }
    let mut generator = seed.generator();
    let present = left.iter_mut().filter(|count| **count > 0);
    let mut zero =
        |count: &mut u32, chance: f64| *count *= u32::from(generator.random::<f64>() >= chance);
    match mechanism {
        Mechanism::Random => present.for_each(|count| zero(count, rate)),
        Mechanism::Expression => {
            let decay = decay(counts, rate);
            present.for_each(|count| zero(count, chance_of_zero(*count, decay)));
        }
        Mechanism::Thinning => present
            .for_each(|count| *count = thin((*count).into(), 1.0 - rate, &mut generator) as u32),
    }
    Ok(left)
}

fn chance_of_zero(count: u32, decay: f64) -> f64 {
    (-decay * f64::from(count).ln_1p().powi(2)).exp()
}

/// Finds λ by bisection of its logarithm.
fn decay(counts: ArrayView2<'_, u32>, rate: f64) -> f64 {
    let mut tally = BTreeMap::new();
    for &count in counts.iter().filter(|&&count| count > 0) {
        *tally.entry(count).or_insert(0.0) += 1.0;
    }
    let wanted = rate * tally.values().sum::<f64>();
    let (mut low, mut high) = (-45.0_f64, 8.0);
    for _ in 0..50 {
        let middle = 0.5 * (low + high);
        let lost: f64 = tally
            .iter()
            .map(|(&count, n)| n * chance_of_zero(count, middle.exp()))
            .sum();
        *(if lost > wanted { &mut low } else { &mut high }) = middle;
    }
    low.exp()
}
