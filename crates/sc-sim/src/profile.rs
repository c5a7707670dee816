//! Negative binomial counts for all genes of a cell, at a cost per molecule and not per gene.
//!
//! A negative binomial of mean μ and dispersion φ is a sum of bursts, those of size k arriving as a
//! Poisson process of rate pᵏ/(kφ) = μ · (1 − p)pᵏ⁻¹ · 1/k, where p = φμ/(1 + φμ). So a cell draws a
//! Poisson number of events, deals them to genes in proportion to their means with an alias table,
//! gives each a geometric size k and keeps it with probability 1/k. The result is exact, and genes
//! without a count cost nothing.

use rand::{Rng, RngExt};
use rand_distr::{Distribution, Poisson};

/// The number of values of a random `u32`.
const WORDS: f32 = 4_294_967_296.0;

/// The number of events that are drawn together.
const BATCH: usize = 1024;

/// The expression of one population of cells.
pub struct Profile {
    slots: Vec<Slot>,
    /// Each gene's odds p/(1 − p) = φμ at depth 1.
    burstiness: Vec<f32>,
    total: f64,
}

/// One of equally likely slots: it stands for its own gene below the threshold, and else for its alias.
#[derive(Clone, Copy)]
struct Slot {
    threshold: u32,
    alias: u32,
}

impl Profile {
    /// Takes each gene's mean in a cell of depth 1, and its dispersion.
    pub fn new(means: &[f64], dispersions: &[f64]) -> Self {
        let total: f64 = means.iter().sum();
        let mut loads: Vec<f64> = means
            .iter()
            .map(|mean| mean * means.len() as f64 / total)
            .collect();
        let genes = 0..means.len() as u32;
        let mut slots: Vec<_> = genes
            .clone()
            .map(|alias| Slot {
                threshold: u32::MAX,
                alias,
            })
            .collect();
        let (mut light, mut heavy): (Vec<u32>, Vec<u32>) =
            genes.partition(|&gene| loads[gene as usize] < 1.0);
        while let (Some(gene), Some(&alias)) = (light.pop(), heavy.last()) {
            let load = loads[gene as usize];
            slots[gene as usize] = Slot {
                threshold: (load * f64::from(WORDS)) as u32,
                alias,
            };
            loads[alias as usize] -= 1.0 - load;
            if loads[alias as usize] < 1.0 {
                light.extend(heavy.pop());
            }
        }
        let burstiness = means
            .iter()
            .zip(dispersions)
            .map(|(mean, dispersion)| (mean * dispersion) as f32);
        Self {
            slots,
            burstiness: burstiness.collect(),
            total,
        }
    }

    /// Adds the counts of a cell of this depth to `tally`.
    pub fn draw(&self, depth: f64, generator: &mut impl Rng, tally: &mut Tally) {
        let n_events = Poisson::new(depth * self.total)
            .map_or(0.0, |events| events.sample(generator)) as usize;
        let (mut genes, mut words) = ([0_u32; BATCH], [0_u32; BATCH]);
        for start in (0..n_events).step_by(BATCH) {
            let mut n_growing = BATCH.min(n_events - start);
            generator.fill(&mut genes[..n_growing]);
            genes[..n_growing]
                .iter_mut()
                .for_each(|word| *word = self.deal(*word));
            // All bursts take one step at a time, so that no branch depends on a draw.
            let mut size = 1;
            while n_growing > 0 {
                let words = &mut words[..std::mem::take(&mut n_growing)];
                generator.fill(words);
                for (event, &word) in words.iter().enumerate() {
                    let gene = genes[event];
                    let odds = depth as f32 * self.burstiness[gene as usize];
                    // Out of 1 + odds: 1 to stop here, odds/(size + 1) to be dropped, and the rest to grow.
                    let lot = word as f32 / WORDS * (1.0 + odds) - 1.0;
                    tally.add(gene as usize, size * u32::from(lot <= 0.0));
                    genes[n_growing] = gene;
                    n_growing += usize::from(lot * (size + 1) as f32 > odds);
                }
                size += 1;
            }
        }
    }

    /// The gene that a random word stands for.
    #[inline]
    fn deal(&self, word: u32) -> u32 {
        // The high half of the product picks a slot, and the low half is uniform within it.
        let product = u64::from(word) * self.slots.len() as u64;
        let own = (product >> 32) as u32;
        let Slot { threshold, alias } = self.slots[own as usize];
        std::hint::select_unpredictable((product as u32) < threshold, own, alias)
    }
}

/// One cell's counts, with a bit for each gene that has any.
pub struct Tally {
    counts: Vec<u32>,
    seen: Vec<u64>,
}

impl Tally {
    pub fn new(n_genes: usize) -> Self {
        Self {
            counts: vec![0; n_genes],
            seen: vec![0; n_genes.div_ceil(64)],
        }
    }

    #[inline]
    fn add(&mut self, gene: usize, count: u32) {
        self.counts[gene] += count;
        self.seen[gene / 64] |= u64::from(count > 0) << (gene % 64);
    }

    /// The genes with counts, in order, leaving the tally empty.
    pub fn take(&mut self) -> Vec<(u32, u32)> {
        let n_seen: u32 = self.seen.iter().map(|bits| bits.count_ones()).sum();
        let mut entries = Vec::with_capacity(n_seen as usize);
        for (word, bits) in self.seen.iter_mut().enumerate() {
            while *bits != 0 {
                let gene = 64 * word + bits.trailing_zeros() as usize;
                entries.push((gene as u32, std::mem::take(&mut self.counts[gene])));
                *bits &= *bits - 1;
            }
        }
        entries
    }
}

#[cfg(test)]
mod tests {
    use sc_core::Seed;

    use super::*;

    #[test]
    fn counts_have_the_negative_binomial_probabilities() {
        const CELLS: usize = 100_000;
        let (means, dispersions) = ([0.05, 1.0, 3.0, 20.0], [2.0, 1e-9, 0.5, 0.3]);
        let profile = Profile::new(&means.map(|mean| mean / 2.0), &dispersions);
        let (mut generator, mut tally) = (Seed(1).generator(), Tally::new(4));
        let mut seen = [[0.0; 40]; 4];
        for _ in 0..CELLS {
            profile.draw(2.0, &mut generator, &mut tally);
            let mut counts = [0; 4];
            tally
                .take()
                .into_iter()
                .for_each(|(gene, count)| counts[gene as usize] = count as usize);
            for (seen, count) in seen.iter_mut().zip(counts).filter(|&(_, count)| count < 40) {
                seen[count] += 1.0;
            }
        }
        for ((seen, mean), dispersion) in seen.iter().zip(means).zip(dispersions) {
            let odds: f64 = mean * dispersion;
            let mut expected = CELLS as f64 * (-odds.ln_1p() / dispersion).exp();
            for (count, seen) in (0..).map(f64::from).zip(seen) {
                assert!(
                    (seen - expected).abs() < 4.0 * expected.sqrt() + 2.0,
                    "mean {mean}, count {count}: {seen}, not {expected}"
                );
                expected *= (count + 1.0 / dispersion) / (count + 1.0) * odds / (1.0 + odds);
            }
        }
    }
}
