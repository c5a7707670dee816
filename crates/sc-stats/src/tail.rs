//! Tail probabilities as [`LogP`], which never underflow, and their inverses.
//!
//! Each is accurate to about 1e-12 in ln p, relative to the larger of 1 and |ln p|. The normal tail
//! is `erfc`, then its asymptotic series; the others are incomplete beta and gamma functions, whose
//! leading factor stays on the log scale. A NaN argument gives a NaN.
//!
//! ```
//! use sc_core::LogP;
//! use sc_stats::tail;
//!
//! assert!((tail::normal(1.959_963_984_540_054).p() - 0.05).abs() < 1e-15);
//! assert!((tail::normal(100.0).neg_log10() - 2173.5705).abs() < 1e-4);
//! assert!((tail::student_t_inverse(LogP::from_p(0.05), 10.0) - 2.228_138_852).abs() < 1e-9);
//! ```

mod incomplete;

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, SQRT_2};

use sc_core::LogP;
use statrs::function::erf::{erf_inv, erfc_inv};

pub(crate) use incomplete::ln_beta;
use incomplete::{ln_incomplete_beta, ln_upper_gamma};

/// ln √(2/π).
const LN_SQRT_2_OVER_PI: f64 = -0.225_791_352_644_727_44;
/// Past this z, the asymptotic series is exact to rounding; `erfc` underflows a little later.
const FAR: f64 = 30.0;

/// The two-sided tail of the standard normal: P(|Z| ≥ |z|).
pub fn normal(z: f64) -> LogP {
    let z = z.abs();
    LogP::from_ln(if z < 0.5 {
        (-libm::erf(z * FRAC_1_SQRT_2)).ln_1p()
    } else if z < FAR {
        libm::erfc(z * FRAC_1_SQRT_2).ln()
    } else {
        LN_SQRT_2_OVER_PI - 0.5 * z * z + far_mills_ratio(z).ln()
    })
}

/// The normal tail over the normal density, for z past [`FAR`].
fn far_mills_ratio(z: f64) -> f64 {
    let w = 1.0 / (z * z);
    let odd = [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0];
    odd.iter().fold(1.0, |sum, k| 1.0 - k * w * sum) / z
}

/// The two-sided tail of Student's t: P(|T| ≥ |t|). The degrees of freedom may be fractional or infinite.
pub fn student_t(t: f64, degrees_of_freedom: f64) -> LogP {
    if degrees_of_freedom == f64::INFINITY {
        return normal(t);
    }
    let ln_odds = 2.0 * (t.abs() / degrees_of_freedom.sqrt()).ln();
    LogP::from_ln(ln_incomplete_beta(0.5 * degrees_of_freedom, 0.5, ln_odds))
}

/// The upper tail of the chi-square distribution. A statistic below 0 gives p = 1.
pub fn chi_square(statistic: f64, degrees_of_freedom: f64) -> LogP {
    if statistic <= 0.0 {
        LogP::ONE
    } else if degrees_of_freedom == 1.0 {
        normal(statistic.sqrt())
    } else {
        LogP::from_ln(ln_upper_gamma(0.5 * degrees_of_freedom, 0.5 * statistic))
    }
}

/// The upper tail of the F distribution. The denominator's degrees of freedom may be infinite.
pub fn f(statistic: f64, numerator: f64, denominator: f64) -> LogP {
    if statistic <= 0.0 || denominator == f64::INFINITY {
        return chi_square(statistic * numerator, numerator);
    }
    let ln_odds = (statistic * numerator / denominator).ln();
    LogP::from_ln(ln_incomplete_beta(
        0.5 * denominator,
        0.5 * numerator,
        ln_odds,
    ))
}

/// One tail of a symmetric test, from both: p/2 if the effect `agrees` with the alternative, else 1 − p/2.
pub fn one_sided(two_sided: LogP, agrees: bool) -> LogP {
    LogP::from_ln(if agrees {
        two_sided.ln() - LN_2
    } else {
        (-0.5 * two_sided.p()).ln_1p()
    })
}

/// The z ≥ 0 whose two-sided [`normal`] tail is `log_p`.
pub fn normal_inverse(log_p: LogP) -> f64 {
    let target = log_p.ln();
    if target > -0.5 {
        return SQRT_2 * erf_inv(target.exp_m1().abs());
    }
    if target > -0.6 * FAR * FAR {
        return SQRT_2 * erfc_inv(log_p.p());
    }
    let start = (-2.0 * target).sqrt();
    if !start.is_finite() {
        return start;
    }
    (0..4).fold(start, |z, _| {
        z + (normal(z).ln() - target) * far_mills_ratio(z)
    })
}

/// The t ≥ 0 whose two-sided [`student_t`] tail is `log_p`: with p = 0.05, the half-width of a 95% interval.
pub fn student_t_inverse(log_p: LogP, degrees_of_freedom: f64) -> f64 {
    let mut t = normal_inverse(log_p);
    if degrees_of_freedom == f64::INFINITY || t == 0.0 {
        return t;
    }
    let half = 0.5 * degrees_of_freedom;
    let ln_scale = LN_2 - ln_beta(half, 0.5);
    // ln p is concave in ln t, so Newton's method converges from any start.
    for _ in 0..100 {
        if !t.is_finite() {
            break;
        }
        let ln_p = student_t(t, degrees_of_freedom).ln();
        let ln_odds = 2.0 * (t / degrees_of_freedom.sqrt()).ln();
        let ln_density = ln_scale + 0.5 * ln_odds - (half + 0.5) * incomplete::ln_1p_exp(ln_odds);
        let step = (ln_p - log_p.ln()) * (ln_p - ln_density).exp();
        t *= step.exp();
        if step.abs() < 1e-9 {
            break;
        }
    }
    t
}
