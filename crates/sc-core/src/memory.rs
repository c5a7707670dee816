//! A ceiling on the memory that a method may take.

use std::fmt;

/// The most bytes that a method's largest table may take: 4 GB by default.
///
/// ```
/// use sc_core::MemoryLimit;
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
