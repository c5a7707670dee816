//! Benchmarks of screplica against its peers.

pub mod peer;
