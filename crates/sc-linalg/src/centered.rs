//! A matrix with its column means removed.
//!
//! Removing means is a projection of the rows, so it is applied to the vectors and the matrix stays
//! as sparse as it was.

use ndarray::{Array2, ArrayView2};

use crate::Operator;

/// A matrix with the column means of all its rows, or of each group of rows, taken out.
///
/// ```
/// use ndarray::{Array2, array};
/// use sc_linalg::{Centered, Operator};
///
/// let matrix = array![[1.0], [3.0], [10.0], [20.0]];
/// let centered = Centered::within(&matrix, &[0, 0, 1, 1]);
/// assert_eq!(centered.times(Array2::eye(1).view()), array![[-1.0], [1.0], [-5.0], [5.0]]);
/// ```
#[derive(Debug)]
pub struct Centered<'a, M: ?Sized> {
    matrix: &'a M,
    groups: Option<&'a [usize]>,
}

impl<'a, M: Operator + ?Sized> Centered<'a, M> {
    /// Takes out the means of all rows.
    pub fn new(matrix: &'a M) -> Self {
        Self {
            matrix,
            groups: None,
        }
    }

    /// Takes out each group's own means. Groups are numbered from 0.
    ///
    /// # Panics
    /// Unless there is one group for each row.
    pub fn within(matrix: &'a M, groups: &'a [usize]) -> Self {
        assert_eq!(groups.len(), matrix.size().0, "one group for each row");
        Self {
            matrix,
            groups: Some(groups),
        }
    }
}

/// Takes from each column its mean over all rows, or over each group of rows. Groups are numbered from 0.
///
/// ```
/// use ndarray::array;
///
/// assert_eq!(sc_linalg::centered(array![[1.0], [3.0]], None), array![[-1.0], [1.0]]);
/// ```
///
/// # Panics
/// If a row has no group.
pub fn centered(vectors: Array2<f64>, groups: Option<&[usize]>) -> Array2<f64> {
    let mut vectors = match vectors.is_standard_layout() {
        true => vectors,
        false => vectors.as_standard_layout().into_owned(),
    };
    let width = vectors.ncols().max(1);
    let group_of = |row: usize| groups.map_or(0, |groups| groups[row]);
    let last_group = groups.and_then(|groups| groups.iter().max());
    let mut sizes = vec![0.0; last_group.map_or(1, |last| last + 1)];
    let mut means = vec![0.0; sizes.len() * width];
    let values = vectors.as_slice_mut().expect("the layout is standard");
    for (row, values) in values.chunks_exact(width).enumerate() {
        sizes[group_of(row)] += 1.0;
        let sums = means[group_of(row) * width..].iter_mut();
        sums.zip(values).for_each(|(sum, x)| *sum += x);
    }
    for (sums, size) in means.chunks_exact_mut(width).zip(sizes) {
        sums.iter_mut().for_each(|sum| *sum /= size);
    }
    for (row, values) in values.chunks_exact_mut(width).enumerate() {
        let means = &means[group_of(row) * width..];
        values
            .iter_mut()
            .zip(means)
            .for_each(|(x, mean)| *x -= mean);
    }
    vectors
}

impl<M: Operator + ?Sized> Operator for Centered<'_, M> {
    fn size(&self) -> (usize, usize) {
        self.matrix.size()
    }

    fn times(&self, vectors: ArrayView2<'_, f64>) -> Array2<f64> {
        centered(self.matrix.times(vectors), self.groups)
    }

    fn transposed_times(&self, vectors: ArrayView2<'_, f64>) -> Array2<f64> {
        let centered = centered(vectors.to_owned(), self.groups);
        self.matrix.transposed_times(centered.view())
    }
}
