//! Products against a triple loop, and dense decompositions against their definitions.

use ndarray::{Array2, ArrayView2, array, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sc_linalg::{
    Error, cholesky, generalized_eigen, leading_sign, matmul, matmul_add, matmul_into,
    symmetric_eigen, thin_qr,
};

fn naive(a: ArrayView2<'_, f64>, b: ArrayView2<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn((a.nrows(), b.ncols()), |(i, j)| {
        a.row(i).iter().zip(b.column(j)).map(|(x, y)| x * y).sum()
    })
}

#[track_caller]
fn assert_close(a: &Array2<f64>, b: &Array2<f64>) {
    assert_eq!(a.dim(), b.dim());
    assert!(
        a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-8),
        "{a}\n{b}"
    );
}

/// Small integers, so that products are exact and ranks are often deficient.
fn matrices() -> impl Strategy<Value = Array2<f64>> {
    (0..40_usize, 0..40_usize).prop_flat_map(|shape| {
        let entries = prop::collection::vec(prop_oneof![Just(0), -3..4], shape.0 * shape.1);
        entries.prop_map(move |entries| {
            Array2::from_shape_vec(shape, entries)
                .unwrap()
                .mapv(f64::from)
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn products_take_any_strides(matrix in matrices()) {
        for a in [matrix.view(), matrix.t(), matrix.slice(s![..;-1, ..;2]), matrix.slice(s![..;3, ..;-2])] {
            let expected = naive(a, a.t());
            prop_assert_eq!(&matmul(a, a.t()), &expected);
            let single = a.mapv(|x| x as f32);
            prop_assert_eq!(&matmul(single.view(), single.t()).mapv(f64::from), &expected);

            let mut wide = Array2::from_elem((a.nrows(), 2 * a.nrows()), f64::NAN);
            matmul_into(a, a.t(), wide.slice_mut(s![..;-1, ..;2]));
            matmul_add(2.0, a, a.t(), wide.slice_mut(s![..;-1, ..;2]));
            prop_assert_eq!(wide.slice(s![..;-1, ..;2]), 3.0 * expected);
        }
    }

    #[test]
    fn eigenvectors_solve_their_problems(matrix in matrices()) {
        let identity = Array2::<f64>::eye(matrix.ncols());
        let a = naive(matrix.t(), matrix.view()) - 5.0 * &identity;
        let half = matrix.slice(s![..;2, ..;-1]);
        let b = naive(half.t(), half) + &identity;
        for (eigen, b) in [(symmetric_eigen(a.view())?, &identity), (generalized_eigen(a.view(), b.view())?, &b)] {
            let scaled = naive(b.view(), eigen.vectors.view());
            assert_close(&naive(a.view(), eigen.vectors.view()), &(&scaled * &eigen.values));
            assert_close(&naive(eigen.vectors.t(), scaled.view()), &identity);
            prop_assert!(eigen.values.iter().rev().is_sorted());
            prop_assert!(eigen.vectors.columns().into_iter().all(|vector| leading_sign(vector) > 0.0));
        }
    }

    #[test]
    fn cholesky_solves_and_inverts(matrix in matrices()) {
        let identity = Array2::<f64>::eye(matrix.ncols());
        let a = naive(matrix.t(), matrix.view()) + &identity;
        let factor = cholesky(a.view())?;
        assert_close(&naive(factor.lower(), factor.lower().t()), &a);
        assert_close(&naive(a.view(), factor.solve(matrix.t()).view()), &matrix.t().to_owned());
        assert_close(&naive(a.view(), factor.inverse().view()), &identity);
    }

    #[test]
    fn qr_rebuilds_the_matrix_and_finds_its_rank(half in matrices()) {
        let matrix = ndarray::concatenate![ndarray::Axis(1), half, half.slice(s![.., ..;3])];
        let qr = thin_qr(matrix.view())?;
        let squares = symmetric_eigen(naive(matrix.t(), matrix.view()).view())?.values;
        assert_close(&naive(qr.q.view(), qr.r.view()), &matrix);
        assert_close(&naive(qr.q.t(), qr.q.view()), &Array2::eye(qr.rank()));
        prop_assert_eq!(qr.rank(), squares.iter().filter(|&&value| value > 1e-9).count());
        prop_assert!(qr.independent.iter().all(|&column| column < half.ncols()));
    }
}

#[test]
fn bad_matrices_are_refused() {
    let error = symmetric_eigen(array![[1.0, 0.0], [f64::NAN, 1.0]].view()).unwrap_err();
    assert!(error.to_string().contains("NaN at row 1, column 0"));
    assert!(matches!(
        cholesky(Array2::ones((2, 3)).view()),
        Err(Error::Shape { .. })
    ));
    for matrix in [
        array![[1.0, 2.0], [2.0, 1.0]],
        array![[0.1, 0.3], [0.3, 0.9]],
    ] {
        assert_eq!(cholesky(matrix.view()), Err(Error::NotPositiveDefinite));
    }
}
