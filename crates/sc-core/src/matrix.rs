//! Callers' own matrices as sources of cells.

use std::ops::{Deref, Range};

use ndarray::{ArrayBase, Data, Ix2};
use sprs::{CsMatBase, SpIndex};

use crate::{Block, CellSource, Extent, Layout, Result, Scale};

/// A number that a matrix may hold: any primitive integer or float.
pub trait Value: Copy + Send + Sync {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! impl_value {
    ($($number:ty),*) => {$(
        impl Value for $number {
            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
impl_value!(u8, u16, u32, u64, usize, i8, i16, i32, i64, f32, f64);

/// A cells × genes matrix in memory: an `ndarray` array or `sprs` matrix, owned, viewed or borrowed.
pub trait Matrix: Sync {
    /// The numbers of cells and of genes.
    fn dimensions(&self) -> (usize, usize);

    /// Whether its lanes are cells or genes.
    fn layout(&self) -> Layout;

    /// The number of values stored, zero or not.
    fn n_stored(&self) -> usize;

    /// Appends the entries of one lane.
    fn append_lane(&self, lane: usize, indices: &mut Vec<u32>, values: &mut Vec<f64>);
}

impl<S: Data<Elem: Value> + Sync> Matrix for ArrayBase<S, Ix2> {
    fn dimensions(&self) -> (usize, usize) {
        self.dim()
    }

    fn layout(&self) -> Layout {
        Layout::ByCell
    }

    fn n_stored(&self) -> usize {
        self.len()
    }

    fn append_lane(&self, lane: usize, indices: &mut Vec<u32>, values: &mut Vec<f64>) {
        indices.extend(0..self.ncols() as u32);
        values.extend(self.row(lane).iter().map(|x| x.to_f64()));
    }
}

impl<N, I, Offset, Offsets, Indices, Values> Matrix
    for CsMatBase<N, I, Offsets, Indices, Values, Offset>
where
    N: Value,
    I: SpIndex,
    Offset: SpIndex,
    Offsets: Deref<Target = [Offset]> + Sync,
    Indices: Deref<Target = [I]> + Sync,
    Values: Deref<Target = [N]> + Sync,
{
    fn dimensions(&self) -> (usize, usize) {
        self.shape()
    }

    fn layout(&self) -> Layout {
        if self.is_csr() {
            Layout::ByCell
        } else {
            Layout::ByGene
        }
    }

    fn n_stored(&self) -> usize {
        self.nnz()
    }

    fn append_lane(&self, lane: usize, indices: &mut Vec<u32>, values: &mut Vec<f64>) {
        let stored = self.indptr().outer_inds_sz(lane);
        indices.extend(
            self.indices()[stored.clone()]
                .iter()
                .map(|index| index.index() as u32),
        );
        values.extend(self.data()[stored].iter().map(|x| x.to_f64()));
    }
}

impl<M: Matrix> Matrix for &M {
    fn dimensions(&self) -> (usize, usize) {
        M::dimensions(self)
    }

    fn layout(&self) -> Layout {
        M::layout(self)
    }

    fn n_stored(&self) -> usize {
        M::n_stored(self)
    }

    fn append_lane(&self, lane: usize, indices: &mut Vec<u32>, values: &mut Vec<f64>) {
        M::append_lane(self, lane, indices, values);
    }
}

/// A block of this many values stays in the processor's cache.
const VALUES_PER_BLOCK: usize = 1 << 17;

/// How a matrix is cut into blocks.
struct Cut {
    n_lanes: usize,
    lanes_per_block: usize,
}

impl Cut {
    fn of(matrix: &impl Matrix) -> Self {
        let (n_cells, n_genes) = matrix.dimensions();
        let n_lanes = if matrix.layout() == Layout::ByCell {
            n_cells
        } else {
            n_genes
        };
        let n_blocks = matrix.n_stored().div_ceil(VALUES_PER_BLOCK).max(1);
        Self {
            n_lanes,
            lanes_per_block: n_lanes.div_ceil(n_blocks).max(1),
        }
    }

    fn n_blocks(&self) -> usize {
        self.n_lanes.div_ceil(self.lanes_per_block)
    }

    fn lanes(&self, block: usize) -> Range<usize> {
        block * self.lanes_per_block..((block + 1) * self.lanes_per_block).min(self.n_lanes)
    }
}

macro_rules! scaled_matrix {
    ($(#[$doc:meta])* $name:ident, $scale:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name<M>(M);

        impl<M: Matrix> $name<M> {
            /// Wraps a cells × genes matrix. Its values are checked as they are read.
            pub fn new(matrix: M) -> Self {
                Self(matrix)
            }

            /// The matrix.
            pub fn matrix(&self) -> &M {
                &self.0
            }

            /// Gives the matrix back.
            pub fn into_matrix(self) -> M {
                self.0
            }
        }

        impl<M: Matrix> CellSource for $name<M> {
            fn n_cells(&self) -> usize {
                self.0.dimensions().0
            }

            fn n_genes(&self) -> usize {
                self.0.dimensions().1
            }

            fn scale(&self) -> Scale {
                $scale
            }

            fn n_blocks(&self) -> usize {
                Cut::of(&self.0).n_blocks()
            }

            fn extent(&self, index: usize) -> Extent {
                let lanes = Cut::of(&self.0).lanes(index);
                match self.0.layout() {
                    Layout::ByCell => Extent { cells: lanes, genes: 0..self.n_genes() },
                    Layout::ByGene => Extent { cells: 0..self.n_cells(), genes: lanes },
                }
            }

            fn load(&self, index: usize, block: &mut Block) -> Result<()> {
                block.fill(self.extent(index), self.0.layout(), |offsets, indices, values| {
                    for lane in Cut::of(&self.0).lanes(index) {
                        self.0.append_lane(lane, indices, values);
                        offsets.push(values.len());
                    }
                    Ok(())
                })
            }
        }
    };
}

scaled_matrix! {
    /// Raw counts.
    ///
    /// ```
    /// use sc_core::{CellSource, Counts, Silent};
    ///
    /// let matrix = sprs::CsMat::new((2, 3), vec![0, 1, 3], vec![2, 0, 1], vec![4_f32, 1.0, 1.0]);
    /// assert_eq!(Counts::new(&matrix).cell_totals(&Silent)?, [4.0, 2.0]);
    /// # Ok::<(), sc_core::Error>(())
    /// ```
    Counts, Scale::Counts
}

scaled_matrix! {
    /// Values that are already ln(1 + normalised count). No analysis logs them again.
    ///
    /// ```
    /// use sc_core::{CellSource, LogNormalized, Scale};
    ///
    /// let values = LogNormalized::new(ndarray::array![[0.0, 1.5]]);
    /// assert_eq!(values.scale(), Scale::Log);
    /// assert_eq!(values.into_matrix()[[0, 1]], 1.5);
    /// ```
    LogNormalized, Scale::Log
}
