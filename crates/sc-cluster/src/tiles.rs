//! Sums over the dimensions for 4 × 8 pairs of points at once, which fill the vector registers.
//!
//! Each sum adds its terms in the order of the dimensions, so it is the same on any processor, and
//! the same for a pair either way round.

use ndarray::{ArrayView1, ArrayView2};

/// The points in a tile.
pub(crate) const LANES: usize = 8;
/// The points that are compared with a tile together.
pub(crate) const QUERIES: usize = 4;

/// Points in groups of `N`, each stored one dimension after another. The last is padded with zeros.
pub(crate) struct Tiles<const N: usize> {
    values: Vec<[f64; N]>,
    n_dimensions: usize,
}

impl<const N: usize> Tiles<N> {
    pub fn zeros(n_points: usize, n_dimensions: usize) -> Self {
        let n_dimensions = n_dimensions.max(1);
        Self {
            values: vec![[0.0; N]; n_points.div_ceil(N) * n_dimensions],
            n_dimensions,
        }
    }

    pub fn of(points: ArrayView2<'_, f64>) -> Self {
        let mut tiles = Self::zeros(points.nrows(), points.ncols());
        let rows = points.rows().into_iter().map(ArrayView1::into_iter);
        rows.enumerate()
            .for_each(|(point, row)| tiles.set(point, row.copied()));
        tiles
    }

    /// The given points, in tiles of another width.
    pub fn select<const M: usize>(&self, points: &[usize]) -> Tiles<M> {
        let mut tiles = Tiles::zeros(points.len(), self.n_dimensions);
        points
            .iter()
            .enumerate()
            .for_each(|(place, &point)| tiles.set(place, self.get(point)));
        tiles
    }

    pub fn get(&self, point: usize) -> impl Iterator<Item = f64> {
        let tile = &self.values[point / N * self.n_dimensions..][..self.n_dimensions];
        tile.iter().map(move |lanes| lanes[point % N])
    }

    pub fn set(&mut self, point: usize, values: impl IntoIterator<Item = f64>) {
        let tile = &mut self.values[point / N * self.n_dimensions..][..self.n_dimensions];
        tile.iter_mut()
            .zip(values)
            .for_each(|(lanes, x)| lanes[point % N] = x);
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, [f64; N]> {
        self.values.chunks_exact(self.n_dimensions)
    }
}

/// What each dimension adds to a pair's sum.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    SquaredDifference,
    AbsoluteDifference,
    Product,
}

/// The sum for each query and each point of the tile.
#[multiversion::multiversion(targets("x86_64+avx2"))]
pub(crate) fn sums(
    queries: &[[f64; QUERIES]],
    tile: &[[f64; LANES]],
    term: Term,
) -> [[f64; LANES]; QUERIES] {
    match term {
        Term::SquaredDifference => add_up(queries, tile, |x, y| (x - y) * (x - y)),
        Term::AbsoluteDifference => add_up(queries, tile, |x, y| (x - y).abs()),
        Term::Product => add_up(queries, tile, |x, y| x * y),
    }
}

#[inline(always)]
fn add_up(
    queries: &[[f64; QUERIES]],
    tile: &[[f64; LANES]],
    term: impl Fn(f64, f64) -> f64,
) -> [[f64; LANES]; QUERIES] {
    let mut sums = [[0.0; LANES]; QUERIES];
    for (xs, ys) in queries.iter().zip(tile) {
        for (sums, &x) in sums.iter_mut().zip(xs) {
            for (sum, &y) in sums.iter_mut().zip(ys) {
                *sum += term(x, y);
            }
        }
    }
    sums
}
