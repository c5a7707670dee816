//! Correlations and distances between x and y in Anscombe's quartet (1973).
//!
//! The four sets share their means, variances and Pearson correlation, and so their Euclidean and
//! correlation distances. Only Spearman's correlation and the Manhattan distance tell them apart.
//!
//! `cargo run --release --example anscombe`

use ndarray::{ArrayView2, arr2};
use screplica::cluster::{
    Correlation, Distance, Distances, MemoryLimit, Result, correlation_matrix,
};

const X: [f64; 11] = [10.0, 8.0, 13.0, 9.0, 11.0, 14.0, 6.0, 4.0, 12.0, 7.0, 5.0];
const X_LAST: [f64; 11] = [8.0, 8.0, 8.0, 8.0, 8.0, 8.0, 8.0, 19.0, 8.0, 8.0, 8.0];

#[rustfmt::skip]
const QUARTET: [(&str, [[f64; 11]; 2]); 4] = [
    ("I", [X, [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68]]),
    ("II", [X, [9.14, 8.14, 8.74, 8.77, 9.26, 8.10, 6.13, 3.10, 9.13, 7.26, 4.74]]),
    ("III", [X, [7.46, 6.77, 12.74, 7.11, 7.81, 8.84, 6.08, 5.39, 8.15, 6.42, 5.73]]),
    ("IV", [X_LAST, [6.58, 5.76, 7.71, 8.84, 8.47, 7.04, 5.25, 12.50, 5.56, 7.91, 6.89]]),
];

/// Prints one value for each set, and says whether they differ by more than 1%.
fn tells_apart(name: &str, measure: impl Fn(ArrayView2<'_, f64>) -> Result<f64>) -> Result<bool> {
    let values = QUARTET
        .iter()
        .map(|(_, points)| measure(arr2(points).view()));
    let values = values.collect::<Result<Vec<_>>>()?;
    print!("{name:22}");
    values.iter().for_each(|value| print!("{value:8.3}"));
    println!();
    Ok(values
        .iter()
        .any(|value| (value / values[0] - 1.0).abs() > 0.01))
}

fn main() -> Result<()> {
    let limit = MemoryLimit::default();
    println!(
        "{:22}{}",
        "",
        QUARTET.map(|(name, _)| format!("{name:>8}")).concat()
    );
    for &correlation in Correlation::ALL {
        let differs = tells_apart(&format!("{correlation} correlation"), |set| {
            Ok(correlation_matrix(set, correlation, limit)?[[0, 1]])
        })?;
        assert_eq!(differs, correlation == Correlation::Spearman);
    }
    for &distance in Distance::ALL {
        let differs = tells_apart(&format!("{distance} distance"), |set| {
            Ok(Distances::between_rows(set, distance, limit)?.get(0, 1))
        })?;
        assert_eq!(differs, distance == Distance::Manhattan);
    }
    Ok(())
}
