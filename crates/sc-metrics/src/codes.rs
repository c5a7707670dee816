//! Numbers for labels of any type.

use std::hash::Hash;

pub(crate) type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// Labels numbered in order of first appearance, so that renaming them changes no bit of a score.
pub(crate) struct Coded<T> {
    pub levels: Vec<T>,
    pub codes: Vec<usize>,
}

impl<T: Eq + Hash> Coded<T> {
    pub fn of(labels: impl IntoIterator<Item = T>) -> Self {
        let mut seen = Map::default();
        let code = |label| {
            let next = seen.len();
            *seen.entry(label).or_insert(next)
        };
        let codes = labels.into_iter().map(code).collect();
        let mut levels: Vec<_> = seen.into_iter().collect();
        levels.sort_unstable_by_key(|&(_, code)| code);
        let levels = levels.into_iter().map(|(label, _)| label).collect();
        Self { levels, codes }
    }

    /// The items of each level, in order.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.levels.len()];
        for (item, &code) in self.codes.iter().enumerate() {
            members[code].push(item);
        }
        members
    }
}
