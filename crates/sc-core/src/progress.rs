//! How long computations say how far they are.

/// Receives progress from any thread. Stages follow each other; they never nest.
///
/// ```
/// use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
///
/// struct Steps(AtomicUsize);
///
/// impl sc_core::Progress for Steps {
///     fn begin(&self, _stage: &str, _steps: usize) {
///         self.0.store(0, Relaxed);
///     }
///     fn advance(&self, steps: usize) {
///         self.0.fetch_add(steps, Relaxed);
///     }
/// }
///
/// let steps = Steps(AtomicUsize::new(0));
/// sc_core::Progress::advance(&steps, 2);
/// assert_eq!(steps.0.into_inner(), 2);
/// ```
pub trait Progress: Sync {
    /// A stage of `steps` steps begins, and the one before it has ended.
    ///
    /// Users see its name, which says what is being done: "Reading cells".
    fn begin(&self, stage: &str, steps: usize);

    /// `steps` more steps of the current stage are done.
    fn advance(&self, steps: usize);
}

/// Ignores all progress.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _stage: &str, _steps: usize) {}
    fn advance(&self, _steps: usize) {}
}
