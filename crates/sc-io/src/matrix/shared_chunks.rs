//! Decompresses each chunk of an array once, though blocks end in the middle of chunks.
//!
//! A chunk that a read uses in part waits in memory until other reads have used the rest. In a
//! pass over all blocks that is about one chunk a thread.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use crate::array::{Array, Numbers};
use crate::error::Attempt;

/// Reads that skip about leave chunks waiting; the oldest go when they hold more values than this.
const MAX_WAITING_VALUES: usize = 1 << 23;
const MAX_WAITING_CHUNKS: usize = 256;

/// Uncompressed values are fetched in pieces that are still in the nearest caches when converted.
const PLAIN_PIECE: usize = 1 << 15;

type Decompressed = Arc<OnceLock<Attempt<Numbers>>>;

struct Waiting {
    chunk: usize,
    n_unread: usize,
    numbers: Decompressed,
}

/// An array with one axis.
pub(super) struct SharedChunks {
    array: Box<dyn Array>,
    waiting: Mutex<VecDeque<Waiting>>,
}

impl SharedChunks {
    pub fn new(array: Box<dyn Array>) -> Self {
        let waiting = Mutex::default();
        Self { array, waiting }
    }

    pub fn chunk_length(&self) -> Option<usize> {
        self.array.chunk_shape().map(|shape| shape[0])
    }

    /// Calls `take(numbers, part)` for consecutive parts that make up `span`.
    pub fn read(
        &self,
        span: Range<usize>,
        mut take: impl FnMut(&Numbers, Range<usize>),
    ) -> Attempt<()> {
        if span.is_empty() {
            return Ok(());
        }
        let Some(length) = self.chunk_length() else {
            for start in span.clone().step_by(PLAIN_PIECE) {
                let piece = start..span.end.min(start + PLAIN_PIECE);
                take(&self.array.read_span(piece.clone())?, 0..piece.len());
            }
            return Ok(());
        };
        // The thread with the block before this one needs our first chunk last. Going backwards,
        // each starts on a chunk that the next needs only when it has done its own.
        let mut parts = Vec::new();
        for chunk in (span.start / length..span.end.div_ceil(length)).rev() {
            let held = chunk * length..self.array.shape()[0].min((chunk + 1) * length);
            let part = span.start.max(held.start) - held.start..span.end.min(held.end) - held.start;
            let numbers = self.claim(chunk, held.len(), part.len());
            numbers.get_or_init(|| self.array.read_span(held));
            parts.push((numbers, part));
        }
        for (numbers, part) in parts.into_iter().rev() {
            take(numbers.wait().as_ref().map_err(Clone::clone)?, part);
        }
        Ok(())
    }

    /// The place for a chunk of `length` values, of which the caller will use `n_used`.
    fn claim(&self, chunk: usize, length: usize, n_used: usize) -> Decompressed {
        if n_used == length {
            return Decompressed::default();
        }
        let mut waiting = self.waiting.lock().expect("no holder panics");
        let known = waiting.iter().position(|known| known.chunk == chunk);
        let mut entry = known.and_then(|at| waiting.remove(at)).unwrap_or(Waiting {
            chunk,
            n_unread: length,
            numbers: Decompressed::default(),
        });
        let numbers = Arc::clone(&entry.numbers);
        entry.n_unread = entry.n_unread.saturating_sub(n_used);
        if entry.n_unread > 0 {
            waiting.push_front(entry);
            waiting.truncate((MAX_WAITING_VALUES / length).clamp(2, MAX_WAITING_CHUNKS));
        }
        numbers
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use rayon::prelude::*;

    use super::*;

    /// The numbers 0 to 999 in chunks of 64, counting how many it decompresses.
    struct Counting(Arc<AtomicUsize>);

    impl Array for Counting {
        fn place(&self) -> &str {
            "counting"
        }

        fn shape(&self) -> &[usize] {
            &[1000]
        }

        fn chunk_shape(&self) -> Option<&[usize]> {
            Some(&[64])
        }

        fn read(&self, ranges: &[Range<usize>]) -> Attempt<Numbers> {
            self.0.fetch_add(ranges[0].len(), Relaxed);
            Ok(Numbers::U32(ranges[0].clone().map(|x| x as u32).collect()))
        }
    }

    #[test]
    fn a_pass_decompresses_each_value_once_and_leaves_nothing_waiting() {
        for block_length in [10, 64, 100, 250] {
            let decompressed = Arc::new(AtomicUsize::new(0));
            let chunks = SharedChunks::new(Box::new(Counting(Arc::clone(&decompressed))));
            let starts = (0..1000).into_par_iter().step_by(block_length);
            let read = starts.flat_map_iter(|start| {
                let mut indices = Vec::new();
                let span = start..(start + block_length).min(1000);
                let take = |numbers: &Numbers, part| numbers.append_indices(part, &mut indices);
                chunks.read(span, take).unwrap();
                indices
            });
            assert_eq!(read.collect::<Vec<_>>(), (0..1000).collect::<Vec<_>>());
            assert_eq!(decompressed.load(Relaxed), 1000);
            assert!(chunks.waiting.lock().unwrap().is_empty());
        }
    }
}
