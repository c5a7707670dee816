//! Single-cell simulators with known truth.
