//! The named simulations of batches. Each donor is one batch.

use ndarray::{Array2, s};
use sc_core::{Annotations, Column, Labels};

use super::{SimulatedBatches, SimulatedBatchesOptions};
use crate::error::check;
use crate::names::numbered;
use crate::{Result, ScenarioOptions, Simulation, Truth};

pub fn balanced(size: &ScenarioOptions) -> Result<Simulation> {
    simulate(&sized(size)?)
}

/// The first batch alone has type 2, and lacks type 1, its relative. It has a tenth of type 3.
pub fn imbalanced(size: &ScenarioOptions) -> Result<Simulation> {
    let mut options = sized(size)?;
    check("n_types", options.n_cells.nrows(), 3..=200)?;
    options.n_cells[[0, 0]] = 0;
    options.n_cells.slice_mut(s![1, 1..]).fill(0);
    options.n_cells[[2, 0]] /= 10;
    if let Some(wanted) = size.n_cells {
        check("n_cells", wanted, options.n_cells.len()..=20_000_000)?;
        // Rounding the running total, not each group, makes the groups add up.
        let (total, mut so_far) = (options.n_cells.sum(), 0);
        for group in &mut options.n_cells {
            let before = so_far * wanted / total;
            so_far += *group;
            *group = so_far * wanted / total - before;
        }
    }
    simulate(&options)
}

pub fn trajectory(size: &ScenarioOptions) -> Result<Simulation> {
    simulate(&SimulatedBatchesOptions {
        trajectory: true,
        ..sized(size)?
    })
}

fn sized(size: &ScenarioOptions) -> Result<SimulatedBatchesOptions> {
    let usual = SimulatedBatchesOptions::default();
    let n_types = size.n_types.unwrap_or(usual.n_cells.nrows());
    let n_batches = size.n_donors.unwrap_or(usual.n_cells.ncols());
    SimulatedBatchesOptions::check_shape(n_types, n_batches)?;
    let n_groups = n_types * n_batches;
    let n_cells = size.n_cells.unwrap_or(n_groups * usual.n_cells[[0, 0]]);
    Ok(SimulatedBatchesOptions {
        n_cells: Array2::from_shape_fn((n_types, n_batches), |(cell_type, batch)| {
            n_cells / n_groups + usize::from(cell_type * n_batches + batch < n_cells % n_groups)
        }),
        n_genes: size.n_genes.unwrap_or(usual.n_genes),
        depth: size.depth.unwrap_or(usual.depth),
        seed: size.seed,
        ..usual
    })
}

fn simulate(options: &SimulatedBatchesOptions) -> Result<Simulation> {
    let batches = SimulatedBatches::new(options)?;
    let (key, table) = match batches.times() {
        Some(times) => {
            let mut table = Annotations::new(batches.cells.ids().to_vec());
            table.insert(
                "time",
                Column::Numbers(times.iter().copied().map(Some).collect()),
            )?;
            ("cell", table)
        }
        None => ("cell_type", kinship(options)?),
    };
    Ok(Simulation {
        cells: batches.cells.clone(),
        genes: Annotations::new(batches.genes.clone()),
        truth: vec![Truth {
            name: "truth",
            key,
            table,
        }],
        counts: Box::new(batches),
    })
}

/// Each type's close relative, if it has one, and its cells in each batch.
fn kinship(options: &SimulatedBatchesOptions) -> Result<Annotations> {
    let (n_types, n_batches) = options.n_cells.dim();
    let names = numbered("type", n_types);
    let relatives = (0..n_types).map(|one| {
        names
            .get(one ^ 1)
            .filter(|_| one / 2 < options.relatives.len())
    });
    let relatives = Labels::from_optional_names(relatives);
    let mut table = Annotations::new(names);
    table.insert("relative", Column::Labels(relatives))?;
    for (name, counts) in numbered("batch", n_batches)
        .iter()
        .zip(options.n_cells.columns())
    {
        table.insert(
            name,
            Column::Integers(counts.iter().map(|&n| Some(n as i64)).collect()),
        )?;
    }
    Ok(table)
}
