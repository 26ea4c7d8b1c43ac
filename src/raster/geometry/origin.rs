//! Chooses the vertex that a triangle is interpolated from, where its first would cost too much precision.

use crate::pipeline::setup::{MOST_ORIGIN_DISTANCE, MOST_W_RATIO};

/// In pixels. Snapping the vertices moves a value by as much.
const TOLERATED_ERROR: f32 = 1.0 / 256.0;

/// A better corner than the first, if that is a poor one. Each is its x, y, depth and 1/w.
pub fn better_origin(corners: [[f32; 4]; 3], scissor: [[f32; 2]; 2]) -> Option<usize> {
    // Only these are sure to come here, and a triangle's bytes must not depend on its neighbours.
    let [first, second, third] = corners;
    let is_outside =
        |axis: usize| (scissor[axis][0] - first[axis]).max(first[axis] - scissor[axis][1]) > MOST_ORIGIN_DISTANCE;
    let is_doubted = second[3].max(third[3]) > first[3] * MOST_W_RATIO || is_outside(0) || is_outside(1);
    if !is_doubted {
        return None;
    }
    let errors = [0, 1, 2].map(|origin| error([0, 1, 2].map(|at| corners[(origin + at) % 3]), scissor));
    let best = (0..3).min_by(|&a, &b| errors[a].total_cmp(&errors[b]))?;
    (errors[0] > TOLERATED_ERROR && best != 0).then_some(best)
}

/// About how many pixels rounding moves a value that is interpolated from the first corner.
fn error(corners: [[f32; 4]; 3], scissor: [[f32; 2]; 2]) -> f32 {
    let [origin, second, third] = corners;
    let shown = [0, 1].map(|axis| {
        let [a, b, c] = corners.map(|corner| corner[axis]);
        [a.min(b).min(c).max(scissor[axis][0]), a.max(b).max(c).min(scissor[axis][1])]
    });
    let length = |[x, y]: [f32; 2]| x.abs().max(y.abs());
    let size = length(shown.map(|[start, end]| end - start));
    let reach = length([0, 1].map(|axis| length(shown[axis].map(|end| end - origin[axis]))));

    // Between sides that are nearly parallel, the other two weights are steep and all but cancel.
    let [one, other] = [second, third].map(|corner| [0, 1].map(|axis| corner[axis] - origin[axis]));
    let area = f64::from(one[0]) * f64::from(other[1]) - f64::from(one[1]) * f64::from(other[0]);
    let sine = area.abs() as f32 / (length(one) * length(other));
    // A far corner's values are rounded too coarsely for what is near.
    let w_ratio = second[3].max(third[3]).max(origin[3]) / origin[3];
    (reach / sine + size * w_ratio) * f32::EPSILON / 2.0
}
