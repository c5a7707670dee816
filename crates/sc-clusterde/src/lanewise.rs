//! Elementary functions in single precision, free of branches and calls so that loops over them vectorise.
//!
//! Each is good to a few units in the last place, or to 5e-7 for the normal distribution function.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

/// A polynomial, from its highest power down.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// eˣ for x up to 0. Below −80 it stays at e⁻⁸⁰.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    /// Adding 1.5 × 2²³ leaves the nearest whole number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    /// ln 2 in two parts, the first of which multiplies a small whole number exactly.
    const PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let x = if x > -80.0 { x } else { -80.0 };
    let rounded = x * LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let rest = x - twos * PARTS[0] - twos * PARTS[1];
    let series = [
        1.0 / 720.0,
        1.0 / 120.0,
        1.0 / 24.0,
        1.0 / 6.0,
        0.5,
        1.0,
        1.0,
    ];
    f32::from_bits(
        polynomial(rest, series)
            .to_bits()
            .wrapping_add(rounded.to_bits() << 23),
    )
}

/// ln x for a positive, normal x.
#[inline(always)]
pub(crate) fn ln(x: f32) -> f32 {
    let twos = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let near_one = f32::from_bits(x.to_bits().wrapping_sub((twos << 23) as u32));
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    twos as f32 * LN_2 + ratio * polynomial(ratio * ratio, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0])
}

/// Φ(z), by formula 26.2.17 of Abramowitz and Stegun.
#[inline(always)]
pub(crate) fn normal_cdf(z: f32) -> f32 {
    const TERMS: [f32; 5] = [
        1.330_274_5,
        -1.821_256,
        1.781_477_9,
        -0.356_563_78,
        0.319_381_53,
    ];
    const DENSITY_AT_0: f32 = 0.398_942_3;
    let t = 1.0 / (1.0 + 0.231_641_9 * z.abs());
    let tail = DENSITY_AT_0 * t * polynomial(t, TERMS) * exp(-0.5 * z * z);
    if z > 0.0 { 1.0 - tail } else { tail }
}

/// Two independent standard normals from two random words (Box and Muller 1958).
#[inline(always)]
pub(crate) fn normal_pair(first: u32, second: u32) -> (f32, f32) {
    const WORDS: f32 = 4_294_967_296.0;
    let uniform = ((first >> 1) as i32 as f32 + 0.5) * (2.0 / WORDS);
    // The angle covers half of the circle, and a spare bit picks the half.
    let radius = f32::from_bits((-2.0 * ln(uniform)).sqrt().to_bits() ^ (first << 31));
    let angle = second as i32 as f32 * (PI / WORDS);
    let sine = [
        -1.0 / 39_916_800.0,
        1.0 / 362_880.0,
        -1.0 / 5040.0,
        1.0 / 120.0,
        -1.0 / 6.0,
        1.0,
    ];
    let cosine = [
        -1.0 / 3_628_800.0,
        1.0 / 40_320.0,
        -1.0 / 720.0,
        1.0 / 24.0,
        -0.5,
        1.0,
    ];
    let square = angle * angle;
    (
        radius * angle * polynomial(square, sine),
        radius * polynomial(square, cosine),
    )
}
