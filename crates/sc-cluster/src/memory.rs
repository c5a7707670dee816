//! A ceiling on matrices that grow with the square of the cells.

use sc_core::MemoryLimit;

use crate::{Error, Result};

/// Checks that `n_values` numbers are within the limit, and that the system would grant them.
pub(crate) fn check_memory(
    limit: MemoryLimit,
    n_cells: usize,
    n_values: usize,
    advice: &'static str,
) -> Result<()> {
    let needed = MemoryLimit((n_values as u64).saturating_mul(size_of::<f64>() as u64));
    let limit = (needed.0 > limit.0).then_some(limit);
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
