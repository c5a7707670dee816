//! The one rule that fixes the sign of an eigenvector or a singular vector.

use ndarray::{ArrayView1, ArrayViewMut2};

/// Entries this close in size count as tied, so that rounding does not decide a sign.
const TIE: f64 = 1e-9;

/// The sign, 1 or −1, of a vector's largest entry in size; of tied entries, the first.
///
/// ```
/// assert_eq!(sc_linalg::leading_sign(ndarray::array![1.0, -2.0, 2.0].view()), -1.0);
/// ```
pub fn leading_sign(vector: ArrayView1<'_, f64>) -> f64 {
    let largest = vector.fold(0.0, |largest, x| x.abs().max(largest));
    let leader = vector.iter().find(|x| x.abs() >= largest * (1.0 - TIE));
    if leader.is_some_and(|&x| x < 0.0) {
        -1.0
    } else {
        1.0
    }
}

/// Negates each column whose [`leading_sign`] is negative.
pub fn fix_signs(mut vectors: ArrayViewMut2<'_, f64>) {
    for mut column in vectors.columns_mut() {
        column *= leading_sign(column.view());
    }
}
