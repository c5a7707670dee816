//! Each decomposition against its definition.

mod dense;
mod truncated;
