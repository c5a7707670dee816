//! Principal components: the [truncated SVD](crate::truncated_svd) of a matrix with its column means removed.
//!
//! Removing means is a projection of the rows, so it is applied to the vectors and the matrix stays
//! as sparse as it was.

use ndarray::{Array1, Array2, ArrayView2};

use crate::{Operator, Result, SvdOptions, truncated_svd};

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

    /// Finds the principal components of the matrix so centred.
    ///
    /// # Errors
    /// If the matrix holds a value that is not finite.
    pub fn pca(&self, options: &SvdOptions) -> Result<Pca> {
        let degrees_of_freedom = self.size().0.saturating_sub(1);
        let options = SvdOptions {
            n_components: options.n_components.min(degrees_of_freedom),
            ..*options
        };
        let svd = truncated_svd(self, &options)?;
        Ok(Pca {
            variances: svd.values.mapv(|x| x * x / degrees_of_freedom as f64),
            // Not the left vectors, so that projecting the same rows again gives the same scores.
            scores: self.times(svd.right.view()),
            loadings: svd.right,
        })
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

/// Principal components, from the one of most variance down.
#[derive(Clone, Debug, PartialEq)]
pub struct Pca {
    /// Columns × components: the axes. The entry of largest size in each is positive.
    pub loadings: Array2<f64>,
    /// Rows × components: the centred rows times the loadings.
    pub scores: Array2<f64>,
    /// The variance of each component's scores, with n − 1 below the line.
    pub variances: Array1<f64>,
}

/// Finds the principal components of the rows of a dense or sparse matrix, without copying it.
///
/// ```
/// use ndarray::array;
/// use sc_linalg::{SvdOptions, pca};
///
/// let line = array![[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]];
/// let found = pca(&line, &SvdOptions::default())?;
/// assert!((found.variances[0] - 25.0).abs() < 1e-9 && (found.loadings[[1, 0]] - 0.8).abs() < 1e-9);
/// # Ok::<(), sc_linalg::Error>(())
/// ```
///
/// # Errors
/// If the matrix holds a value that is not finite.
pub fn pca(matrix: &(impl Operator + ?Sized), options: &SvdOptions) -> Result<Pca> {
    Centered::new(matrix).pca(options)
}
