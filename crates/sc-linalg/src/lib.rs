//! Matrix products, eigenproblems, truncated SVD and PCA for screplica.
