//! Random streams that do not depend on threads or on the order of work.

use std::convert::Infallible;

use rand::rand_core::utils::fill_bytes_via_next_word;
use rand::{Rng, SeedableRng, TryRng};

/// The random generator. It is named, because `StdRng` changes between versions of `rand`.
pub type Generator = rand_chacha::ChaCha8Rng;

/// The root of a tree of independent random streams.
///
/// Give each piece of parallel work its own branch, and the result is the same on any number of threads.
///
/// ```
/// use rand::RngExt;
/// use sc_core::Seed;
///
/// let draw = |seed: Seed| seed.generator().random::<u64>();
/// let permutations = Seed(7).named("permutations");
/// assert_eq!(draw(permutations.nth(3)), draw(permutations.nth(3)));
/// assert_ne!(draw(permutations.nth(3)), draw(permutations.nth(4)));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seed(pub u64);

impl Seed {
    /// The branch for the `index`-th piece of work.
    #[must_use]
    pub fn nth(self, index: usize) -> Self {
        Self(scramble(scramble(self.0) ^ index as u64))
    }

    /// The branch for a named purpose or group.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        let start = Self(!self.0).nth(name.len());
        name.bytes().fold(start, |seed, byte| seed.nth(byte.into()))
    }

    /// A generator at the start of this seed's stream.
    pub fn generator(self) -> Generator {
        Generator::seed_from_u64(self.0)
    }

    /// A generator that costs nothing to start, for streams of a few draws.
    pub(crate) fn short_generator(self) -> impl Rng {
        Counter(self, 0)
    }
}

/// Draws a seed's branches in turn.
struct Counter(Seed, usize);

impl TryRng for Counter {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|word| (word >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.1 += 1;
        Ok(self.0.nth(self.1).0)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

/// One step of SplitMix64 (Steele, Lea and Flood 2014), a bijection on 64 bits.
fn scramble(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
