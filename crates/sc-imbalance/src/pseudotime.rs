//! Diffusion pseudotime (Haghverdi et al. 2016), in the form that scanpy computes.
//!
//! The graph's weights are divided by both ends' degrees, which takes out the density of cells, and
//! then made the symmetric twin T of a random walk. With T's leading eigenvalues λ and eigenvectors ψ,
//! the stationary one aside, a cell's pseudotime is the length of λ/(1 − λ) · (ψ(cell) − ψ(root)).
//!
//! Only the root's connected component is decomposed. The cost is some hundreds of passes over its edges.

use ndarray::{Array1, Array2, ArrayView2};
use sc_cluster::Graph;
use sc_core::check_option;
use sc_linalg::{Operator, SvdOptions, truncated_svd};
use sprs::CsMatI;

use crate::Result;

/// The options of [`diffusion_pseudotime`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PseudotimeOptions {
    /// The number of diffusion components, the stationary one included (10).
    pub n_components: usize,
    /// The accuracy of the components, as in [`SvdOptions`] (1e-4).
    pub tolerance: f64,
}

impl Default for PseudotimeOptions {
    fn default() -> Self {
        Self {
            n_components: 10,
            tolerance: 1e-4,
        }
    }
}

/// Each cell's pseudotime from 0 at `root` to 1, or `None` if no path leads to it.
///
/// ```
/// use sc_cluster::Graph;
///
/// let path = Graph::from_edges(5, [(0, 1, 1.0), (1, 2, 1.0), (2, 3, 1.0)])?;
/// let times = sc_imbalance::diffusion_pseudotime(&path, 0, &Default::default())?;
/// assert!(times[0] == Some(0.0) && times[1] < times[2] && times[4].is_none());
/// # Ok::<(), sc_imbalance::Error>(())
/// ```
///
/// # Errors
/// If the root is not a node, or there are under two components.
pub fn diffusion_pseudotime(
    graph: &Graph,
    root: usize,
    options: &PseudotimeOptions,
) -> Result<Vec<Option<f64>>> {
    let PseudotimeOptions {
        n_components,
        tolerance,
    } = *options;
    check_option(root < graph.n_nodes(), "root", root, "one of the cells")?;
    check_option(
        n_components >= 2,
        "n_components",
        n_components,
        "at least 2",
    )?;
    let (cells, places) = reachable(graph, root);
    let mut squares = Array1::<f64>::zeros(cells.len());
    if cells.len() > 1 {
        let walk = transitions(graph, &cells, &places);
        let vectors = truncated_svd(
            &LazyWalk(&walk),
            &SvdOptions {
                n_components,
                tolerance,
            },
        )?
        .right;
        let images = walk.times(vectors.view());
        for (vector, image) in vectors.columns().into_iter().zip(images.columns()).skip(1) {
            let value = vector.dot(&image);
            let weight = value / (1.0 - value).max(1e-12);
            squares.zip_mut_with(&vector, |sum, x| *sum += (weight * (x - vector[0])).powi(2));
        }
    }
    let most = squares.fold(f64::MIN_POSITIVE, |most, &x| most.max(x));
    Ok(places
        .iter()
        .map(|&place| Some((squares[place? as usize] / most).sqrt()))
        .collect())
}

/// The cells joined to the root, the root first, and each cell's place among them.
fn reachable(graph: &Graph, root: usize) -> (Vec<usize>, Vec<Option<u32>>) {
    let (mut cells, mut places) = (vec![root], vec![None; graph.n_nodes()]);
    places[root] = Some(0);
    let mut next = 0;
    while let Some(&cell) = cells.get(next) {
        for (other, _) in graph.edges(cell) {
            if places[other].is_none() {
                places[other] = Some(cells.len() as u32);
                cells.push(other);
            }
        }
        next += 1;
    }
    (cells, places)
}

type Transitions = CsMatI<f64, u32, usize>;

fn transitions(graph: &Graph, cells: &[usize], places: &[Option<u32>]) -> Transitions {
    let degrees = graph.strengths();
    let scale = |cell: usize| {
        let sum: f64 = graph
            .edges(cell)
            .map(|(other, weight)| weight / degrees[other])
            .sum();
        1.0 / (sum * degrees[cell]).sqrt()
    };
    let scales: Vec<f64> = (0..graph.n_nodes()).map(scale).collect();
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for &cell in cells {
        for (other, weight) in graph.edges(cell) {
            indices.push(places[other].expect("a neighbour is reachable"));
            values.push(weight * scales[cell] * scales[other]);
        }
        offsets.push(values.len());
    }
    Transitions::new_from_unsorted((cells.len(), cells.len()), offsets, indices, values)
        .expect("a graph lists each neighbour once")
}

/// ((T + I)/2)³. It has T's eigenvectors in T's order, no negative eigenvalue, and wider gaps near 1.
struct LazyWalk<'a>(&'a Transitions);

impl Operator for LazyWalk<'_> {
    fn size(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn times(&self, vectors: ArrayView2<'_, f64>) -> Array2<f64> {
        let start = vectors.as_standard_layout().into_owned();
        (0..3).fold(start, |vectors, _| {
            (self.0.times(vectors.view()) + vectors) * 0.5
        })
    }

    fn transposed_times(&self, vectors: ArrayView2<'_, f64>) -> Array2<f64> {
        self.times(vectors)
    }
}
