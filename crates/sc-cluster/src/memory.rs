//! A ceiling on matrices that grow with the square of the cells.

use std::fmt;

use crate::{Error, Result};

/// The most bytes that a matrix of distances or correlations may take: 4 GB by default.
///
/// ```
/// use sc_cluster::MemoryLimit;
///
/// assert_eq!(MemoryLimit::default().to_string(), "4.0 GB");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryLimit(pub u64);

impl Default for MemoryLimit {
    fn default() -> Self {
        Self(4_000_000_000)
    }
}

impl fmt::Display for MemoryLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 as f64 {
            bytes if bytes < 1e6 => write!(f, "{bytes} bytes"),
            bytes if bytes < 1e9 => write!(f, "{:.1} MB", bytes / 1e6),
            bytes => write!(f, "{:.1} GB", bytes / 1e9),
        }
    }
}

impl MemoryLimit {
    /// Checks that `n_values` numbers are within the limit, and that the system would grant them.
    pub(crate) fn check(self, n_cells: usize, n_values: usize, advice: &'static str) -> Result<()> {
        let needed = Self((n_values as u64).saturating_mul(size_of::<f64>() as u64));
        let limit = (needed.0 > self.0).then_some(self);
        if limit.is_none()
            && std::hint::black_box(&mut Vec::<f64>::new())
                .try_reserve_exact(n_values)
                .is_ok()
        {
            return Ok(());
        }
        Err(Error::TooLarge {
            n_cells,
            needed,
            limit,
            advice,
        })
    }
}
