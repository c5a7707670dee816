//! Cells of one batch and nearly one depth, which the fit treats alike.
//!
//! A gene's zeros then cost one term for each class, and not one for each cell. Depths within a
//! class vary by 1.4%, which adds 0.0002 to a gene's dispersion 1/θ.

use std::collections::HashMap;

use sc_core::Labels;

/// The range of ln depth that one class covers.
const WIDTH: f64 = 0.05;

pub(super) struct Class {
    pub batch: usize,
    pub n_cells: f64,
    /// The mean size factor.
    pub size_factor: f64,
}

pub(super) struct DepthClasses {
    pub classes: Vec<Class>,
    pub of_cell: Vec<usize>,
    /// The sum of each batch's size factors.
    pub batch_sizes: Vec<f64>,
}

impl DepthClasses {
    pub fn new(size_factors: &[f64], batches: &Labels) -> Self {
        let (mut classes, mut of_cell, mut numbers) = (Vec::new(), Vec::new(), HashMap::new());
        let mut batch_sizes = vec![0.0; batches.n_levels()];
        for (&size_factor, batch) in size_factors.iter().zip(batches.codes().flatten()) {
            let step = (size_factor.ln() / WIDTH).floor() as i64;
            let number = *numbers.entry((batch, step)).or_insert_with(|| {
                classes.push(Class {
                    batch,
                    n_cells: 0.0,
                    size_factor: 0.0,
                });
                classes.len() - 1
            });
            classes[number].n_cells += 1.0;
            classes[number].size_factor += size_factor;
            batch_sizes[batch] += size_factor;
            of_cell.push(number);
        }
        for class in &mut classes {
            class.size_factor /= class.n_cells;
        }
        Self {
            classes,
            of_cell,
            batch_sizes,
        }
    }
}
