//! Markers between two halves of one group, where there are none to find.

use rand::seq::SliceRandom;
use sc_core::{CellSource, Labels, Progress, Seed};

use super::{MarkerDesign, MarkerOptions, Markers, Versus, find_markers};
use crate::{BlockTest, Result};

/// Runs the same test between two random halves of one group, where every call is false.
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

/// The cells of one group, dealt at random into the groups `a` and `b`; other cells have no label.
fn random_halves(groups: &Labels, group: usize, seed: Seed) -> Labels {
    let mut cells: Vec<usize> = (0..groups.len())
        .filter(|&cell| groups.code(cell) == Some(group))
        .collect();
    cells.shuffle(&mut seed.named("halves").generator());
    let mut codes = vec![None; groups.len()];
    for (dealt, cell) in cells.into_iter().enumerate() {
        codes[cell] = Some(dealt % 2);
    }
    Labels::from_codes(vec!["a".into(), "b".into()], codes).expect("two codes, two names")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_are_equal_and_hold_only_the_group() {
        let groups = Labels::from_names(["T", "T", "B", "T", "T"]);
        let halves = random_halves(&groups, 1, Seed(0));
        assert_eq!((halves.counts(), halves.code(2)), (vec![2, 2], None));
    }
}
