//! Standard normals by the million, from sixteen xoshiro128++ streams side by side (Blackman and Vigna 2021).

use multiversion::multiversion;
use rand::RngExt;
use sc_core::Generator;

use super::quantiles::RUN;
use crate::lanewise;

const STREAMS: usize = RUN / 2;

pub(super) struct Noise([[u32; STREAMS]; 4]);

impl Noise {
    pub fn new(generator: &mut Generator) -> Self {
        Self(std::array::from_fn(|_| {
            std::array::from_fn(|_| generator.random())
        }))
    }

    /// Fills whole runs.
    pub fn fill(&mut self, normals: &mut [f32]) {
        fill(&mut self.0, normals);
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn fill(state: &mut [[u32; STREAMS]; 4], normals: &mut [f32]) {
    let [a, b, c, d] = state;
    for run in normals.as_chunks_mut::<RUN>().0 {
        for at in 0..STREAMS {
            let mut words = [a[at], b[at], c[at], d[at]];
            (run[at], run[STREAMS + at]) =
                lanewise::normal_pair(next(&mut words), next(&mut words));
            [a[at], b[at], c[at], d[at]] = words;
        }
    }
}

#[inline(always)]
fn next(words: &mut [u32; 4]) -> u32 {
    let [a, b, c, d] = *words;
    *words = [
        a ^ b ^ d,
        a ^ b ^ c,
        a ^ c ^ (b << 9),
        (b ^ d).rotate_left(11),
    ];
    a.wrapping_add(d).rotate_left(7).wrapping_add(a)
}
