//! The number, mean and spread of some values.

/// The mean, or NaN of no values.
///
/// ```
/// assert_eq!(sc_stats::mean([1.0, 2.0, 6.0]), 3.0);
/// assert!(sc_stats::mean([]).is_nan());
/// ```
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, n) = (values.into_iter()).fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / n
}

/// The first two moments of some values, centred so that a large mean costs no precision.
///
/// ```
/// use sc_stats::Moments;
///
/// let moments = Moments::of(&[1.0, 2.0]).merge(Moments::of(&[6.0]));
/// assert_eq!((moments.n, moments.mean, moments.variance()), (3, 3.0, 7.0));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The number of values.
    pub n: usize,
    /// Their mean.
    pub mean: f64,
    /// The sum of their squared distances from the mean.
    pub squared_deviations: f64,
}

impl Moments {
    /// The moments of `values`. If all are equal, the mean is that value and the spread is 0, exactly.
    pub fn of(values: &[f64]) -> Self {
        let Some(&origin) = values.first() else {
            return Self::default();
        };
        let shift = values.iter().map(|x| x - origin).sum::<f64>() / values.len() as f64;
        Self {
            n: values.len(),
            mean: origin + shift,
            squared_deviations: values.iter().map(|x| (x - origin - shift).powi(2)).sum(),
        }
    }

    /// The moments of `n` zeros.
    pub fn zeros(n: usize) -> Self {
        Self {
            n,
            ..Self::default()
        }
    }

    /// The moments of both sets of values together.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        if self.n == 0 {
            return other;
        }
        let n = self.n + other.n;
        let (gap, share) = (other.mean - self.mean, other.n as f64 / n as f64);
        Self {
            n,
            mean: self.mean + gap * share,
            squared_deviations: self.squared_deviations
                + other.squared_deviations
                + gap * gap * share * self.n as f64,
        }
    }

    /// The unbiased variance, which is NaN for fewer than two values.
    pub fn variance(self) -> f64 {
        self.squared_deviations / self.n.saturating_sub(1) as f64
    }
}
