//! Streamed reading and writing of single-cell files.
