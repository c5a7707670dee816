//! Logarithms of the regularised incomplete beta and gamma functions.

use std::f64::consts::TAU;

/// Enough for parameters up to about 1e10: convergence takes the order of their square root.
const MAX_TERMS: u32 = 1_000_000;

/// ln(1 + eˣ), without overflow.
pub(super) fn ln_1p_exp(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// What Stirling's formula leaves of ln Γ(x).
fn stirling_error(x: f64) -> f64 {
    if x < 15.0 {
        return libm::lgamma(x) - ((x - 0.5) * x.ln() - x + 0.5 * TAU.ln());
    }
    let w = 1.0 / (x * x);
    let terms = [1188.0, 1680.0, 1260.0, 360.0, 12.0];
    terms.iter().fold(0.0, |sum, k| 1.0 / k - w * sum) / x
}

/// ln B(a, b), with the large terms of the three gamma functions cancelled beforehand.
pub(crate) fn ln_beta(a: f64, b: f64) -> f64 {
    let (small, large) = if a < b { (a, b) } else { (b, a) };
    let sum = a + b;
    if large < 15.0 {
        return libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(sum);
    }
    libm::lgamma(small) + small - small * sum.ln() - (large - 0.5) * (small / large).ln_1p()
        + (stirling_error(large) - stirling_error(sum))
}

/// b₀ + a₁/(b₁ + a₂/(b₂ + …)), where `term(m)` is (aₘ, bₘ), by Steed's method.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let (a, b) = term(1.0);
    let mut ratio = 1.0 / b;
    let mut step = a * ratio;
    let mut sum = first + step;
    for m in 2..MAX_TERMS {
        if step.abs() <= f64::EPSILON * sum.abs() || sum.is_nan() {
            break;
        }
        let (a, b) = term(f64::from(m));
        let next = 1.0 / (b + a * ratio);
        step *= -a * ratio * next;
        ratio = next;
        sum += step;
    }
    sum
}

/// ln Iₓ(a, b) at x = 1 / (1 + odds). Taking ln odds keeps both x and 1 − x exact.
pub(super) fn ln_incomplete_beta(a: f64, b: f64, ln_odds: f64) -> f64 {
    let shared = (-ln_odds.abs()).exp().ln_1p();
    let (ln_x, ln_y) = (-ln_odds.max(0.0) - shared, ln_odds.min(0.0) - shared);
    let (x, y) = (ln_x.exp(), ln_y.exp());
    let ln_front = a * ln_x + b * ln_y - ln_beta(a, b);
    if y * (a + b + 2.0) > b + 1.0 {
        ln_front - beta_fraction(a, b, x, y).ln()
    } else {
        (-ln_front.exp() / beta_fraction(b, a, y, x)).ln_1p()
    }
}

/// xᵃ yᵇ / (B(a, b) Iₓ(a, b)) with y = 1 − x, in a form that cancels nothing when x is near 1.
fn beta_fraction(a: f64, b: f64, x: f64, y: f64) -> f64 {
    let lead = a * y - b * x + 1.0;
    continued_fraction(a * lead / (a + 1.0), |m| {
        let scaled = x / (a + 2.0 * m - 1.0);
        let shared = m * (b - m) * scaled;
        (
            (a + m - 1.0) * (a + b + m - 1.0) * shared * scaled,
            m + shared + (a + m) * (lead + m * (1.0 + y)) / (a + 2.0 * m + 1.0),
        )
    })
}

/// ln Q(a, x), the upper regularised incomplete gamma function.
pub(super) fn ln_upper_gamma(a: f64, x: f64) -> f64 {
    if x == f64::INFINITY {
        return f64::NEG_INFINITY;
    }
    let excess = (x - a) / a;
    let ln_ratio = if excess > -0.5 {
        excess.ln_1p()
    } else {
        (x / a).ln()
    };
    let ln_front = a * (ln_ratio - excess) + 0.5 * (a / TAU).ln() - stirling_error(a);
    if x < a + 1.0 {
        let (mut term, mut sum, mut divisor) = (1.0 / a, 1.0 / a, a);
        while term > 0.1 * f64::EPSILON * sum {
            divisor += 1.0;
            term *= x / divisor;
            sum += term;
        }
        return (-ln_front.exp() * sum).ln_1p();
    }
    let first = x - a + 1.0;
    ln_front - continued_fraction(first, |m| (m * (a - m), first + 2.0 * m)).ln()
}
