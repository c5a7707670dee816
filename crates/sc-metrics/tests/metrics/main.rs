//! The scores against their definitions.

mod clusterings;
mod embeddings;
mod lists;
mod predictions;

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not {expected}"
    );
}
