//! How dropout changes correlations and trees.
