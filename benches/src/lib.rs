//! Benchmarks of screplica against its peers.
