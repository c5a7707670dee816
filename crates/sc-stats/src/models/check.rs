//! What every model asks of its design.

use sc_core::{Block, Layout};

use crate::{Comparison, Design, Error, Result};

/// Checks that a design describes the rows of a block.
pub(super) fn check(genes: &Block, design: &Design<'_>) -> Result<()> {
    let n_rows = design.groups.len();
    if genes.layout() != Layout::ByGene && genes.n_lanes() > 0 {
        return Err(Error::Design("the block must be stored by gene".into()));
    }
    let lengths = [
        (
            "group labels",
            Some(genes.extent().cells.end).filter(|&end| end > n_rows),
        ),
        ("depths", design.depths.map(<[f64]>::len)),
        ("rows of covariates", design.covariates.map(|x| x.nrows())),
        ("donor labels", design.donors.map(sc_core::Labels::len)),
    ];
    for (what, length) in lengths {
        sc_core::Error::check_length(what, length.unwrap_or(n_rows), n_rows)?;
    }
    let depths = design.depths.unwrap_or_default();
    if let Some(row) = depths
        .iter()
        .position(|depth| !(depth.is_finite() && *depth >= 0.0))
    {
        let value = format!("{} for row {row}", depths[row]);
        return Err(Error::Option {
            name: "depth",
            value,
            expected: "finite and not negative",
        });
    }
    for (row, values) in design
        .covariates
        .iter()
        .flat_map(|all| all.rows().into_iter().enumerate())
    {
        if let Some(value) = values
            .iter()
            .find(|value| !value.is_finite() && design.groups.code(row).is_some())
        {
            return Err(Error::Option {
                name: "covariate",
                value: format!("{value} for row {row}"),
                expected: "finite",
            });
        }
    }
    for comparison in design.comparisons {
        let (case, control) = match comparison {
            Comparison::Rest(group) => (std::slice::from_ref(group), &[][..]),
            Comparison::Between { case, control } => (&case[..], &control[..]),
        };
        let unknown = case
            .iter()
            .chain(control)
            .any(|&group| group >= design.groups.n_levels());
        if unknown || case.iter().any(|group| control.contains(group)) {
            let n_groups = design.groups.n_levels();
            return Err(Error::Design(format!(
                "{comparison:?} must name groups below {n_groups}, each on one side only"
            )));
        }
    }
    Ok(())
}
