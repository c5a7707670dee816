//! Single-cell RNA-seq results that replicate.
