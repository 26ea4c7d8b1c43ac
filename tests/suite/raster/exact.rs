//! Interpolates in double precision, to say who is right where nagapipe and lavapipe differ.

use super::frame::{Code, Draw, Frame, INSTANCES, Vertex};
use crate::kit::{Gpu, LAVAPIPE, NAGAPIPE};

/// The colour at a pixel's centre, if the triangle holds that. Vertices lie on eighths of a pixel, as `scatter` puts them.
fn exact_color(triangle: [Vertex; 3], instance: u32, size: [u32; 2], pixel: [u32; 2]) -> Option<[f64; 4]> {
    let shift = [instance, instance * 3 % INSTANCES];
    let places = triangle.map(|Vertex { position: [x, y, _, w], .. }| {
        let shares = [(1.0 + x / w) / 2.0, (1.0 - y / w) / 2.0];
        let place = |axis: usize| f64::from((shares[axis] * size[axis] as f32 * 8.0).round() / 8.0);
        [0, 1].map(|axis| place(axis) + f64::from(shift[axis]) - (f64::from(pixel[axis]) + 0.5))
    });
    let areas = [(1, 2), (2, 0), (0, 1)].map(|(a, b)| places[a][0] * places[b][1] - places[b][0] * places[a][1]);
    let whole: f64 = areas.iter().sum();
    let weights = [0, 1, 2].map(|corner| areas[corner] / whole / f64::from(triangle[corner].position[3]));
    let weigh = |channel: usize| (0..3).map(|at| weights[at] * f64::from(triangle[at].color[channel])).sum::<f64>();
    let color = [0, 1, 2, 3].map(|channel| weigh(channel) / weights.iter().sum::<f64>());
    (whole != 0.0 && weights.iter().all(|&weight| weight >= 0.0)).then_some(color)
}

/// Whether, drawn alone, some triangle over a sample of a single-sampled frame gets its exact colour there from nagapipe
/// and a colour that is more than `slack` off from lavapipe.
pub fn lavapipe_misinterpolates(frame: &Frame, sample: usize, slack: f32) -> bool {
    let pixel = [sample as u32 % frame.size[0], sample as u32 / frame.size[0]];
    let shows_it = |triangle: [Vertex; 3], instance: u32| {
        let Some(exact) = exact_color(triangle, instance, frame.size, pixel) else { return false };
        let draw = Draw { instances: instance..instance + 1, code: Code::PLAIN, ..Draw::of(triangle.into()) };
        let alone = Frame::new(frame.size, vec![draw]);
        let is_right = |gpu: &Gpu| {
            let found = alone.draw(gpu).layers[0].samples[sample];
            found.iter().zip(exact).all(|(&found, exact)| (f64::from(found) - exact).abs() <= f64::from(slack))
        };
        is_right(&NAGAPIPE) && !is_right(&LAVAPIPE)
    };
    let in_draw = |draw: &Draw| {
        let in_order = || (0..draw.vertices.len() as u32).collect();
        let indices: Vec<u32> = draw.indices.clone().map_or_else(in_order, |(indices, _)| indices);
        let step = if draw.primitive.topology.is_strip() { 1 } else { 3 };
        let whole = indices.windows(3).step_by(step).filter(|corners| !corners.contains(&u32::MAX));
        let mut triangles = whole.map(|corners| [0, 1, 2].map(|at| draw.vertices[corners[at] as usize]));
        triangles.any(|triangle| draw.instances.clone().any(|instance| shows_it(triangle, instance)))
    };
    frame.samples == 1 && frame.draws.iter().any(in_draw)
}
