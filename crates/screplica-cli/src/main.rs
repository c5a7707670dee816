//! The `screplica` command line.

fn main() {}
