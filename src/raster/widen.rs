//! Turns any primitive into triangles within the guard band: a point is a square, and a line a parallelogram.

use super::assemble::corners;
use super::clip::{clip, copy_flat};
use super::draws::{Prepared, is_polygon};
use super::vertices::{Vertices, snap};
use crate::pipeline::setup::Triangle;
use crate::pipeline::state::PolygonMode;
use crate::pipeline::vertex::VertexLayout;

/// The widest point or line, in pixels.
const WIDEST: f32 = 256.0;

pub struct Widener<'a> {
    pub draw: &'a Prepared<'a>,
    pub vertices: &'a mut Vertices,
    pub triangles: &'a mut Vec<Triangle>,
}

/// Whether a draw's primitives are triangles as they stand.
pub fn is_filled(draw: &Prepared) -> bool {
    let primitive = &draw.pipeline.state.primitive;
    is_polygon(primitive) && primitive.polygon_mode == PolygonMode::Fill
}

impl Widener<'_> {
    pub fn add(&mut self, primitive: Triangle) {
        let state = &self.draw.pipeline.state.primitive;
        let corners = corners(state.topology) as usize;
        let polygon = clip(self.draw, self.vertices, &primitive[..corners]);
        let faces_front = self.draw.constants.front_sign > 0.0;
        match (corners, &polygon[..]) {
            (1, &[point]) => self.point(point, faces_front),
            (2, &[from, to]) => self.line(from, from, to, faces_front),
            (3, &[first, ref rest @ ..]) if state.polygon_mode == PolygonMode::Fill => {
                self.triangles.extend(rest.windows(2).map(|side| [first, side[0], side[1]]));
            }
            (3, &[first, _, _, ..]) => {
                let sides = || polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1));
                let [x, y] = [0, 1].map(|axis| move |vertices: &Vertices, slot| f64::from(vertices.get(slot)[axis]));
                let term =
                    |(a, b)| x(self.vertices, a) * y(self.vertices, b) - x(self.vertices, b) * y(self.vertices, a);
                let clockwise = sides().map(term).sum::<f64>() > 0.0;
                for (from, to) in sides() {
                    match state.polygon_mode {
                        PolygonMode::Line => self.line(first, from, to, clockwise),
                        _ => {
                            let corner = self.vertices.copy(from);
                            copy_flat(self.draw, self.vertices, first, corner);
                            self.point(corner, clockwise);
                        }
                    }
                }
            }
            _ => {}
        }
    }

    /// A copy of a vertex, moved in the picture.
    fn moved(&mut self, slot: u32, by: [f32; 2]) -> u32 {
        let copy = self.vertices.copy(slot);
        let vertex = self.vertices.get_mut(copy);
        [vertex[0], vertex[1]] = [vertex[0] + by[0], vertex[1] + by[1]];
        copy
    }

    /// Both triangles start at the first corner, which has the flat varyings.
    fn quad(&mut self, [a, b, c, d]: [u32; 4], keeps_winding: bool) {
        self.triangles.extend(if keeps_winding { [[a, b, c], [a, c, d]] } else { [[a, c, b], [a, d, c]] });
    }

    fn point(&mut self, slot: u32, clockwise: bool) {
        let size = self.vertices.layout.point_size().map_or(1.0, |word| self.vertices.get(slot)[word]);
        let shading = self.draw.pipeline.plan.shading.as_ref().filter(|shading| shading.fragment.point_coord);
        let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|coordinates: [f32; 2]| {
            let corner = self.moved(slot, coordinates.map(|at| (2.0 * at - 1.0) * half_width(size)));
            if shading.is_some() {
                let end = VertexLayout::VARYINGS + self.vertices.layout.varyings as usize;
                self.vertices.get_mut(corner)[end - 2..end].copy_from_slice(&coordinates);
            }
            corner
        });
        self.quad(corners, clockwise);
    }

    /// The line is widened along its minor axis, so each column or row along it gets one pixel. With
    /// multisampling it is a rectangle instead, which looks equally thick in every direction.
    fn line(&mut self, provoking: u32, from: u32, to: u32, clockwise: bool) {
        let [right, down] = [0, 1].map(|axis| self.vertices.get(to)[axis] - self.vertices.get(from)[axis]);
        let half = half_width(self.draw.line_width);
        let length = (right * right + down * down).sqrt();
        let (side, is_clockwise) = if self.draw.pipeline.state.multisample.samples > 1 && length > 0.0 {
            ([-down, right].map(|across| snap(across / length * half)), true)
        } else if right.abs() >= down.abs() {
            ([0.0, half], right > 0.0)
        } else {
            ([half, 0.0], down < 0.0)
        };
        let corners = [(from, -1.0), (to, -1.0), (to, 1.0), (from, 1.0)]
            .map(|(slot, sign)| self.moved(slot, side.map(|by| by * sign)));
        if provoking != from {
            copy_flat(self.draw, self.vertices, provoking, corners[0]);
        }
        self.quad(corners, is_clockwise == clockwise);
    }
}

fn half_width(width: f32) -> f32 {
    snap(if width >= 1.0 { width.min(WIDEST) } else { 1.0 } / 2.0)
}
