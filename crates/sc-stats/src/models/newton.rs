//! Newton's method for a smooth function of a few bounded parameters.
//!
//! Parameters pressed against a bound are held there. Where the function is not concave, the pivots
//! of the curvature's LDLᵀ factorisation are taken in absolute value, so every step leads uphill; it
//! is halved until the function rises. A maximum at infinity, as under separation, is approached
//! until there is nothing left to gain. An iteration costs one evaluation and O(n³) for n parameters.

/// A step that promises less than this gain in log-likelihood is the last.
const TOLERANCE: f64 = 1e-8;
/// If rounding hides every rise, a promised gain below this still counts as the maximum.
const STALLED: f64 = 1e-3;
const MAX_ITERATIONS: usize = 200;
const MAX_HALVINGS: usize = 25;
/// A parameter moves at most this far in one step, plus its own size.
const MAX_STEP: f64 = 3.0;

/// The least and greatest value of a parameter. Equal bounds fix it.
pub(crate) type Bounds = (f64, f64);

/// The bounds of a parameter that has none.
pub(crate) const FREE: Bounds = (f64::NEG_INFINITY, f64::INFINITY);

/// A function's value and first two derivatives at a point.
#[derive(Clone, Debug)]
pub(crate) struct Expansion {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// The Hessian, row by row. Only its lower triangle is read.
    pub hessian: Vec<f64>,
}

impl Expansion {
    pub fn zeros(n: usize) -> Self {
        Self {
            value: 0.0,
            gradient: vec![0.0; n],
            hessian: vec![0.0; n * n],
        }
    }

    pub fn clear(&mut self) {
        self.value = 0.0;
        self.gradient.fill(0.0);
        self.hessian.fill(0.0);
    }

    /// Expands `function` by central differences of the given steps, in 1 + n + n² evaluations.
    pub fn by_differences<const N: usize>(
        &mut self,
        point: &[f64],
        steps: [f64; N],
        mut function: impl FnMut([f64; N]) -> f64,
    ) {
        let center = function(std::array::from_fn(|i| point[i]));
        let mut either_way = |i: usize, j: usize| {
            let moved =
                |sign: f64, k: usize| point[k] + sign * steps[k] * f64::from(k == i || k == j);
            [1.0, -1.0].map(|sign| function(std::array::from_fn(|k| moved(sign, k))) - center)
        };
        let mut bends = [0.0; N];
        for i in 0..N {
            let [up, down] = either_way(i, i);
            bends[i] = up + down;
            self.gradient[i] = (up - down) / (2.0 * steps[i]);
            self.hessian[i * N + i] = bends[i] / (steps[i] * steps[i]);
            for j in 0..i {
                let [up, down] = either_way(i, j);
                self.hessian[i * N + j] =
                    (up + down - bends[i] - bends[j]) / (2.0 * steps[i] * steps[j]);
            }
        }
        self.value = center;
    }
}

/// Moves `point` to a maximum and returns the value there, or `None` if it finds none.
pub(crate) fn maximize(
    point: &mut [f64],
    bounds: &[Bounds],
    expand: &mut dyn FnMut(&[f64], &mut Expansion),
) -> Option<f64> {
    let n = point.len();
    let (mut here, mut there) = (Expansion::zeros(n), Expansion::zeros(n));
    let (mut step, mut trial) = (Step::new(n), point.to_vec());
    step.take(0.0, &trial, bounds, point);
    expand(point, &mut here);
    for _ in 0..MAX_ITERATIONS {
        let gain = step.aim(&here, point, bounds);
        if !(here.value + gain).is_finite() {
            return None;
        }
        let mut length = step.reach(point, bounds);
        if gain < TOLERANCE + 1e-15 * here.value.abs() {
            step.take(length, point, bounds, &mut trial);
            point.copy_from_slice(&trial);
            return Some(here.value + gain);
        }
        // A step onto a bound that is very close gains less than rounding shows, but must be taken.
        let slack = if length * gain < TOLERANCE {
            TOLERANCE
        } else {
            0.0
        };
        let rose = (0..MAX_HALVINGS).any(|_| {
            step.take(length, point, bounds, &mut trial);
            there.clear();
            expand(&trial, &mut there);
            length /= 2.0;
            there.value + slack > here.value
        });
        if !rose {
            return (gain < STALLED).then_some(here.value);
        }
        point.copy_from_slice(&trial);
        std::mem::swap(&mut here, &mut there);
    }
    (step.aim(&here, point, bounds) < STALLED).then_some(here.value)
}

/// A direction uphill, with the space to find it in.
struct Step {
    direction: Vec<f64>,
    held: Vec<bool>,
    factor: Vec<f64>,
}

impl Step {
    fn new(n: usize) -> Self {
        Self {
            direction: vec![0.0; n],
            held: vec![false; n],
            factor: vec![0.0; n * n],
        }
    }

    /// Finds the direction, and returns the gain that a full step promises.
    fn aim(&mut self, here: &Expansion, point: &[f64], bounds: &[Bounds]) -> f64 {
        let blocked = |i: usize, toward: f64| {
            (point[i] <= bounds[i].0 && toward <= 0.0) || (point[i] >= bounds[i].1 && toward >= 0.0)
        };
        for (i, held) in self.held.iter_mut().enumerate() {
            *held = blocked(i, here.gradient[i]);
        }
        loop {
            self.solve(here);
            match (0..point.len()).find(|&i| !self.held[i] && blocked(i, self.direction[i])) {
                Some(i) => self.held[i] = true,
                None => break,
            }
        }
        let slopes = self.direction.iter().zip(&here.gradient);
        0.5 * slopes.map(|(step, slope)| step * slope).sum::<f64>()
    }

    fn solve(&mut self, here: &Expansion) {
        let Self {
            direction,
            held,
            factor,
        } = self;
        let n = held.len();
        for i in 0..n {
            let (done, rest) = factor.split_at_mut(i * n);
            let row = &mut rest[..=i];
            if held[i] {
                row.fill(0.0);
                (row[i], direction[i]) = (1.0, 0.0);
                continue;
            }
            for j in 0..i {
                let curvature = if held[j] {
                    0.0
                } else {
                    -here.hessian[i * n + j]
                };
                row[j] = curvature - dot(&row[..j], &done[j * n..]);
            }
            let diagonal = -here.hessian[i * n + i];
            let mut pivot = diagonal;
            for j in 0..i {
                let scaled = row[j] / done[j * n + j];
                pivot -= scaled * row[j];
                row[j] = scaled;
            }
            row[i] = pivot.abs() + 1e-12 * (1.0 + diagonal.abs());
            direction[i] = here.gradient[i] - dot(&row[..i], direction);
        }
        for i in (0..n).rev() {
            let later: f64 = (i + 1..n).map(|j| factor[j * n + i] * direction[j]).sum();
            direction[i] = direction[i] / factor[i * n + i] - later;
        }
    }

    /// The share of a full step that is neither too long nor carries a parameter past its bound.
    fn reach(&self, point: &[f64], bounds: &[Bounds]) -> f64 {
        let moving = self
            .direction
            .iter()
            .zip(point)
            .zip(bounds)
            .filter(|((step, _), _)| **step != 0.0);
        moving.fold(1.0, |share, ((&step, &x), &(low, high))| {
            let room = if step < 0.0 { x - low } else { high - x };
            // Overshooting by a hair makes the parameter land exactly on its bound.
            share.min((room * (1.0 + 1e-9)).min(MAX_STEP + x.abs()) / step.abs())
        })
    }

    fn take(&self, share: f64, from: &[f64], bounds: &[Bounds], to: &mut [f64]) {
        for (i, to) in to.iter_mut().enumerate() {
            *to = (from[i] + share * self.direction[i]).clamp(bounds[i].0, bounds[i].1);
        }
    }
}

/// The inner product over the shorter of two slices.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
