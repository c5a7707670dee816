//! One way to get from cells to a tree.

use std::fmt;

use sc_cluster::{Correlation, Distance, Linkage};

/// A correlation between cells, a distance between the rows of that matrix, and a linkage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Combination {
    /// How two cells' genes are compared.
    pub correlation: Correlation,
    /// How two cells' correlations with all cells are compared.
    pub distance: Distance,
    /// How the tree is grown.
    pub linkage: Linkage,
}

impl fmt::Display for Combination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} correlation, {} distance and {} linkage",
            self.correlation, self.distance, self.linkage
        )
    }
}
