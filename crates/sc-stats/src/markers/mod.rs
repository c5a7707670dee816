//! Marker genes: which genes set each group of cells apart.
//!
//! [`find_markers`] reads the matrix once into a compact store, turns it a few genes at a time into
//! blocks for any [`BlockTest`], and sums up each group's comparisons in one [`Marker`] a gene. If the
//! store would outgrow [`MarkerOptions::memory`], it holds a range of genes at a time and the matrix
//! is read once more for each range.
//!
//! Between clusters found in these same counts, the p-values only rank genes: clustering makes
//! differences where there are none.
//!
//! ```
//! use ndarray::array;
//! use sc_core::{Counts, Labels, Silent};
//! use sc_stats::Wilcoxon;
//! use sc_stats::markers::{MarkerDesign, MarkerOptions, find_markers};
//!
//! let counts = Counts::new(array![[9, 1], [8, 2], [7, 1], [0, 5], [1, 9], [0, 7]]);
//! let groups = Labels::from_names(["B", "B", "B", "T", "T", "T"]);
//! let design = MarkerDesign::new(&groups);
//! let markers = find_markers(&counts, &design, &Wilcoxon::default(), &MarkerOptions::default(), &Silent)?;
//! assert_eq!(markers.ranking(groups.find("T")?), [1, 0]);
//! assert_eq!(markers.get(1, 1).auc, 1.0);
//! # Ok::<(), sc_stats::Error>(())
//! ```

mod batches;
mod cells;
mod evidence;
mod options;
mod pooled;
mod pseudobulk;
mod questions;
mod result;
mod store;
mod summary;

use rayon::prelude::*;
use sc_core::{CellSource, Progress, Scale, Subset};

use crate::{Adjustment, BlockTest, Error, Result, Unit, adjust};
use cells::Cells;
pub use cells::{LeftOut, random_halves};
use evidence::Analysis;
pub use options::{Direction, GroupSizes, MarkerDesign, MarkerOptions, Versus};
use questions::Questions;
pub use result::{Caution, Marker, Markers, Significance};
use store::Store;

/// Tests every gene in every group.
///
/// # Errors
/// If an option is out of range, the design does not fit the cells or the test, no two groups can
/// be compared, or the matrix holds a bad value.
pub fn find_markers(
    source: &dyn CellSource,
    design: &MarkerDesign<'_>,
    test: &dyn BlockTest,
    options: &MarkerOptions,
    progress: &dyn Progress,
) -> Result<Markers> {
    options.check()?;
    check_test(source, design, test)?;
    let mut cells = Cells::choose(source, design, options)?;
    let questions = Questions::new(&cells.groups, options)?;
    let chosen = Subset::new(source, |cell| cells.positions.binary_search(&cell).is_ok());
    let store = Store::read(&chosen, options.memory, progress)?;
    cells.set_depths(&chosen, store.cell_totals(), options.normalization)?;

    let analysis = Analysis::new(&cells, &questions, test, options);
    let pooled = pooled::test_all_genes(&analysis, &store, progress)?;
    let most_genes = questions.most_genes_at_once();
    let slices = store.map_slices("Testing genes", most_genes, progress, &|genes| {
        analysis.markers(genes, pooled.as_deref())
    })?;

    let (mut table, mut across_groups) = (Vec::new(), Vec::new());
    for slice in slices {
        table.extend(slice.markers);
        across_groups.extend(slice.across_groups);
    }
    adjust_each_group(&mut table, options.adjustment);
    Ok(Markers::new(
        table,
        &across_groups,
        cells,
        questions,
        options,
    ))
}

/// Runs the same test between [two random halves](random_halves) of one group, where every call is false.
///
/// The results are those of group 0, the half called `a`.
///
/// # Errors
/// As [`find_markers`]; the group needs four cells.
pub fn sanity_run(
    source: &dyn CellSource,
    design: &MarkerDesign<'_>,
    group: usize,
    test: &dyn BlockTest,
    options: &MarkerOptions,
    progress: &dyn Progress,
) -> Result<Markers> {
    let halves = random_halves(design.groups, group, options.seed);
    let design = MarkerDesign {
        groups: &halves,
        ..*design
    };
    let options = MarkerOptions {
        versus: Versus::Group("b".into()),
        ..options.clone()
    };
    find_markers(source, &design, test, &options, progress)
}

fn check_test(
    source: &dyn CellSource,
    design: &MarkerDesign<'_>,
    test: &dyn BlockTest,
) -> Result<()> {
    let needs_counts = test.scale() == Scale::Counts || test.unit() == Unit::Donors;
    if needs_counts && source.scale() == Scale::Log {
        return Err(Error::Design(
            "this test needs counts, and the matrix holds log values; the Wilcoxon and t-tests take those".into(),
        ));
    }
    if test.unit() == Unit::Donors && design.donors.is_none() {
        return Err(Error::Design(
            "this test compares donors, so it needs each cell's donor".into(),
        ));
    }
    Ok(())
}

/// Sets the q-values of a table of genes × groups, each group's genes being one family of tests.
fn adjust_each_group(table: &mut [Vec<Marker>], adjustment: Adjustment) {
    // A few groups at a time keeps their q-values small beside a table of thousands.
    const GROUPS_AT_ONCE: usize = 64;
    let n_groups = table.first().map_or(0, Vec::len);
    for first in (0..n_groups).step_by(GROUPS_AT_ONCE) {
        let groups = first..n_groups.min(first + GROUPS_AT_ONCE);
        let adjusted: Vec<_> = (groups.clone().into_par_iter())
            .map(|group| {
                let log_p: Vec<_> = table.iter().map(|gene| gene[group].log_p()).collect();
                adjust(&log_p, adjustment)
            })
            .collect();
        table
            .par_iter_mut()
            .enumerate()
            .for_each(|(gene, markers)| {
                for (marker, log_q) in markers[groups.clone()].iter_mut().zip(&adjusted) {
                    if let (Ok(significance), Some(log_q)) = (&mut marker.significance, log_q[gene])
                    {
                        significance.log_q = log_q;
                    }
                }
            });
    }
}
