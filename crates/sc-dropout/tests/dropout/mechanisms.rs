use ndarray::Array2;
use sc_core::Seed;
use sc_dropout::{Mechanism, remove_counts};

/// Columns of 0, 1, 4 and 40.
fn counts() -> Array2<u32> {
    Array2::from_shape_fn((10_000, 4), |(_, gene)| [0, 1, 4, 40][gene])
}

fn left(mechanism: Mechanism, rate: f64) -> Array2<u32> {
    remove_counts(counts().view(), mechanism, rate, Seed(1)).unwrap()
}

fn zeroed(left: &Array2<u32>) -> [f64; 3] {
    [1, 2, 3].map(|gene| left.column(gene).iter().filter(|&&x| x == 0).count() as f64 / 1e4)
}

#[test]
fn random_zeroing_ignores_the_count() {
    assert!(
        zeroed(&left(Mechanism::Random, 0.3))
            .iter()
            .all(|share| (share - 0.3).abs() < 0.015)
    );
}

#[test]
fn zeroing_by_expression_meets_its_rate_and_follows_its_curve() {
    for rate in [0.1, 0.5, 0.9] {
        let [one, four, forty] = zeroed(&left(Mechanism::Expression, rate));
        assert!(((one + four + forty) / 3.0 - rate).abs() < 0.01);
        assert!((one.powf((5_f64.ln() / 2_f64.ln()).powi(2)) - four).abs() < 0.02);
        assert!(one > four && four >= forty);
    }
}

#[test]
fn thinning_is_binomial() {
    let left = left(Mechanism::Thinning, 0.3);
    let forty = left.column(3).mapv(f64::from);
    assert!((forty.mean().unwrap() - 28.0).abs() < 0.1 && (forty.var(1.0) - 8.4).abs() < 0.4);
    let [one, four, _] = zeroed(&left);
    assert!((one - 0.3).abs() < 0.015 && (four - 0.0081).abs() < 0.003);
}

#[test]
fn nothing_is_added_and_zeroing_is_nested() {
    for &mechanism in Mechanism::ALL {
        assert_eq!(left(mechanism, 0.0), counts());
        let above = if mechanism == Mechanism::Thinning {
            counts()
        } else {
            left(mechanism, 0.3)
        };
        assert!(
            left(mechanism, 0.6)
                .iter()
                .zip(&above)
                .all(|(x, above)| x <= above)
        );
        for rate in [-0.1, 1.0, f64::NAN] {
            assert!(remove_counts(counts().view(), mechanism, rate, Seed(1)).is_err());
        }
    }
}
