//! Imbalance diagnosis and perturbation experiments for data integration.
