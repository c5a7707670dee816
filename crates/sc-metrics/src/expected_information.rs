//! The mutual information expected of random tables with given margins (Vinh, Epps and Bailey 2010).
//!
//! An entry with margins r and c among N cells is hypergeometric, and adds E[(x/N) ln(Nx / (rc))].
//! Each expectation is summed outwards from the mode by the ratio of successive probabilities, and
//! stops once they are negligible, so it takes some 20 standard deviations of terms and no factorial.
//! Equal margins are done once: N cells have fewer than √(2N) distinct ones.

use rayon::prelude::*;

/// Beyond this share of the mode's probability, a tail cannot change a 64-bit sum.
const NEGLIGIBLE: f64 = 1e-19;

pub(crate) fn expected_information(margins: [Vec<usize>; 2], n_cells: usize) -> f64 {
    let [rows, columns] = margins.map(distinct);
    let n = n_cells as f64;
    let of_row = |&(row, n_rows): &(f64, f64)| {
        let terms = columns
            .iter()
            .map(|&(column, n_columns)| n_columns * of_entry(row, column, n));
        n_rows * terms.sum::<f64>()
    };
    let parts: Vec<f64> = rows.par_iter().with_min_len(16).map(of_row).collect();
    parts.iter().sum()
}

/// Each sum above 0, with how often it occurs.
fn distinct(mut sums: Vec<usize>) -> Vec<(f64, f64)> {
    sums.retain(|&sum| sum > 0);
    sums.sort_unstable();
    sums.chunk_by(usize::eq)
        .map(|run| (run[0] as f64, run.len() as f64))
        .collect()
}

fn of_entry(row: f64, column: f64, n: f64) -> f64 {
    let neither = n - row - column;
    let (least, most) = ((-neither).max(0.0), row.min(column));
    if least > most {
        // Truncated margins can exceed the number of cells.
        return 0.0;
    }
    let mean = row * column / n;
    let term = |x: f64| if x > 0.0 { x * (x / mean).ln() } else { 0.0 };
    let mode = ((row + 1.0) * (column + 1.0) / (n + 2.0))
        .floor()
        .clamp(least, most);
    let (mut sum, mut mass) = (term(mode), 1.0);

    let (mut x, mut probability) = (mode, 1.0);
    while x < most && probability > NEGLIGIBLE {
        probability *= (row - x) * (column - x) / ((x + 1.0) * (neither + x + 1.0));
        x += 1.0;
        sum += probability * term(x);
        mass += probability;
    }
    (x, probability) = (mode, 1.0);
    while x > least && probability > NEGLIGIBLE {
        probability *= x * (neither + x) / ((row - x + 1.0) * (column - x + 1.0));
        x -= 1.0;
        sum += probability * term(x);
        mass += probability;
    }
    sum / (mass * n)
}
