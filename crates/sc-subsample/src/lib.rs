//! Replicable single-cell tests by random subsampling of donors.
