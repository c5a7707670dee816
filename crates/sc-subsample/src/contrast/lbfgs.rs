//! Maximising a smooth function by limited-memory BFGS, with a backtracking line search.

use std::collections::VecDeque;

use ndarray::Array1;

const MEMORY: usize = 8;
const MAX_STEPS: usize = 200;
/// A step must gain this share of what the slope promises.
const SUFFICIENT: f64 = 1e-4;
/// The search ends at a gradient this short.
const FLAT: f64 = 1e-5;

/// Climbs from `start`, given the value and gradient at any point. It returns the top and its value.
pub(super) fn maximize(
    start: Array1<f64>,
    evaluate: impl Fn(&Array1<f64>) -> (f64, Array1<f64>),
) -> (Array1<f64>, f64) {
    let mut point = start;
    let (mut value, mut gradient) = evaluate(&point);
    let mut history = VecDeque::new();
    for _ in 0..MAX_STEPS {
        if gradient.dot(&gradient).sqrt() < FLAT {
            break;
        }
        let direction = precondition(&gradient, &history);
        let slope = direction.dot(&gradient);
        let attempt = |halvings| {
            let length = 0.5_f64.powi(halvings);
            let step = &direction * length;
            let reached = evaluate(&(&point + &step));
            (reached.0 > value + SUFFICIENT * length * slope).then_some((step, reached))
        };
        let Some((step, reached)) = (0..25).find_map(attempt) else {
            break;
        };
        point += &step;
        let fall = &gradient - &reached.1;
        (value, gradient) = reached;
        // Where the function is not concave, the pair would turn the next direction downhill.
        if step.dot(&fall) > 0.0 {
            if history.len() == MEMORY {
                history.pop_front();
            }
            history.push_back((step, fall));
        } else {
            history.clear();
        }
    }
    (point, value)
}

/// The gradient times the inverse curvature that the last steps and their falls in gradient imply.
fn precondition(
    gradient: &Array1<f64>,
    history: &VecDeque<(Array1<f64>, Array1<f64>)>,
) -> Array1<f64> {
    let mut direction = gradient.clone();
    let mut shares = Vec::with_capacity(history.len());
    for (step, fall) in history.iter().rev() {
        let share = step.dot(&direction) / step.dot(fall);
        direction.scaled_add(-share, fall);
        shares.push(share);
    }
    direction *= match history.back() {
        Some((step, fall)) => step.dot(fall) / fall.dot(fall),
        None => 0.2 / gradient.dot(gradient).sqrt(),
    };
    for ((step, fall), share) in history.iter().zip(shares.iter().rev()) {
        let back = fall.dot(&direction) / step.dot(fall);
        direction.scaled_add(share - back, step);
    }
    direction
}
