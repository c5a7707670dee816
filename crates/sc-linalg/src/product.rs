//! Dense matrix products on the calling thread, in O(mnk) time and without copies.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, NdFloat};

/// `f32` or `f64`.
pub trait Real: NdFloat + sealed::Multiply {}

impl Real for f32 {}
impl Real for f64 {}

mod sealed {
    use ndarray::{ArrayView2, ArrayViewMut2};

    pub trait Multiply: Sized {
        /// Adds `factor · a b` to `out`, or without a factor, overwrites `out` with `a b`.
        fn multiply(
            a: ArrayView2<'_, Self>,
            b: ArrayView2<'_, Self>,
            factor: Option<Self>,
            out: ArrayViewMut2<'_, Self>,
        );
    }

    macro_rules! implement {
        ($($real:ty),*) => {$(
            impl Multiply for $real {
                // Never inlined, so that the kernels are compiled here and not in every dependent crate.
                #[inline(never)]
                fn multiply(
                    a: ArrayView2<'_, Self>,
                    b: ArrayView2<'_, Self>,
                    factor: Option<Self>,
                    out: ArrayViewMut2<'_, Self>,
                ) {
                    crate::backend::multiply(a, b, factor, out);
                }
            }
        )*};
    }
    implement!(f32, f64);
}

/// The product `a b`, in row-major order.
///
/// ```
/// use ndarray::array;
///
/// let a = array![[1.0_f32, 2.0], [3.0, 4.0]];
/// assert_eq!(sc_linalg::matmul(a.t(), a.view()), array![[10.0, 14.0], [14.0, 20.0]]);
/// ```
///
/// # Panics
/// If `a` has not as many columns as `b` has rows.
pub fn matmul<T: Real>(a: ArrayView2<'_, T>, b: ArrayView2<'_, T>) -> Array2<T> {
    let mut product = Array2::zeros((a.nrows(), b.ncols()));
    matmul_into(a, b, product.view_mut());
    product
}

/// Overwrites `out` with `a b`.
///
/// # Panics
/// If the shapes do not fit.
pub fn matmul_into<T: Real>(a: ArrayView2<'_, T>, b: ArrayView2<'_, T>, out: ArrayViewMut2<'_, T>) {
    T::multiply(a, b, None, out);
}

/// Adds `factor · a b` to `out`.
///
/// # Panics
/// If the shapes do not fit.
pub fn matmul_add<T: Real>(
    factor: T,
    a: ArrayView2<'_, T>,
    b: ArrayView2<'_, T>,
    out: ArrayViewMut2<'_, T>,
) {
    T::multiply(a, b, Some(factor), out);
}
