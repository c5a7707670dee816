//! The first two derivatives of ln Γ, for positive arguments.
//!
//! Each shifts its argument up by the recurrence, then sums the asymptotic series in Bernoulli numbers.

/// From here up, the series are exact to rounding.
const LARGE: f64 = 12.0;

/// The Bernoulli numbers B₂, B₄, … B₁₂.
const BERNOULLI: [f64; 6] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
];

/// Σₖ weight(2k) B₂ₖ / x²ᵏ.
#[inline]
fn series(x: f64, weight: impl Fn(f64) -> f64) -> f64 {
    let step = (x * x).recip();
    let terms = BERNOULLI.iter().enumerate().rev();
    terms.fold(0.0, |sum, (k, number)| {
        (sum + number * weight(2.0 * (k + 1) as f64)) * step
    })
}

/// Steps `x` up to [`LARGE`], adding up `term` at each value left behind.
#[inline]
fn shift(mut x: f64, term: impl Fn(f64) -> f64) -> (f64, f64) {
    if x < 0.0 {
        return (f64::NAN, f64::NAN);
    }
    let mut sum = 0.0;
    while x < LARGE {
        sum += term(x);
        x += 1.0;
    }
    (x, sum)
}

/// ψ(x), the derivative of ln Γ, for x > 0.
pub(crate) fn digamma(x: f64) -> f64 {
    let (x, passed) = shift(x, f64::recip);
    x.ln() - 0.5 / x - series(x, f64::recip) - passed
}

/// ψ′(x) for x > 0: the variance of the logarithm of a gamma variable of shape x.
pub(crate) fn trigamma(x: f64) -> f64 {
    let (x, passed) = shift(x, |x| (x * x).recip());
    (1.0 + 0.5 / x + series(x, |_| 1.0)) / x + passed
}

/// ψ″(x) for x > 0.
fn tetragamma(x: f64) -> f64 {
    let (x, passed) = shift(x, |x| 2.0 / (x * x * x));
    -(1.0 + 1.0 / x + series(x, |order| order + 1.0)) / (x * x) - passed
}

/// The x at which [`trigamma`] is `y`; infinite if `y` is not positive.
pub(crate) fn trigamma_inverse(y: f64) -> f64 {
    if y <= 0.0 {
        return f64::INFINITY;
    }
    if y > 1e14 {
        return y.sqrt().recip();
    }
    let mut x = 0.5 + y.recip();
    if y < 1e-7 {
        return x;
    }
    // 1/ψ′ is convex and nearly linear, so Newton's method on it descends to the root (Smyth 2004).
    for _ in 0..60 {
        let value = trigamma(x);
        let step = value * (1.0 - value / y) / tetragamma(x);
        x += step;
        if -step < 1e-12 * x {
            break;
        }
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polygamma_functions_match_known_values() {
        assert!((digamma(1.0) + 0.577_215_664_901_532_9).abs() < 1e-14);
        assert!((trigamma(0.5) / std::f64::consts::PI.powi(2) - 0.5).abs() < 5e-15);
        for x in (-9..9).map(|power| 10_f64.powi(power)) {
            assert!((trigamma_inverse(trigamma(x)) / x - 1.0).abs() < 1e-10);
        }
    }
}
