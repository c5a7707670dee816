//! Counting cells by two labels at once.

use std::collections::BTreeMap;

use sc_core::Labels;

/// The number of cells for each donor and each level of another column.
///
/// ```
/// use screplica::Labels;
/// use screplica::dataset::CrossTable;
///
/// let donors = Labels::from_names(["a", "a", "b"]);
/// let table = CrossTable::from_labels(&donors, &Labels::from_names(["T", "T", "B"]));
/// assert_eq!((table.count(0, 1), table.count(0, 0)), (2, 0));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CrossTable {
    /// The donors.
    pub donors: Vec<String>,
    /// The other column's levels.
    pub levels: Vec<String>,
    /// For each level, the donors that have cells of it, by position, and how many.
    pub cells: Vec<BTreeMap<usize, usize>>,
}

impl CrossTable {
    /// Counts the cells that have both labels.
    pub fn from_labels(donors: &Labels, other: &Labels) -> Self {
        let mut cells = vec![BTreeMap::new(); other.n_levels()];
        for (donor, level) in donors
            .codes()
            .zip(other.codes())
            .filter_map(|(a, b)| a.zip(b))
        {
            *cells[level].entry(donor).or_default() += 1;
        }
        Self {
            donors: donors.levels().to_vec(),
            levels: other.levels().to_vec(),
            cells,
        }
    }

    /// The number of cells of one donor and level.
    pub fn count(&self, donor: usize, level: usize) -> usize {
        self.cells[level].get(&donor).copied().unwrap_or(0)
    }

    /// The number of donors seen at more than one level, which for conditions makes them paired.
    pub fn n_shared_donors(&self) -> usize {
        let mut n_levels = vec![0; self.donors.len()];
        for &donor in self.cells.iter().flat_map(BTreeMap::keys) {
            n_levels[donor] += 1;
        }
        n_levels.into_iter().filter(|&n| n > 1).count()
    }
}
