//! Brings any primitive within the guard band, as triangles or as parallelograms. A point is a square one.

use super::clip::clip;
use super::vertices::{Vertices, snap};
use crate::limits::WIDEST_POINT_OR_LINE;
use crate::pipeline::constants::{DrawConstants, SUBPIXELS};
use crate::pipeline::plan::Plan;
use crate::pipeline::setup::{MOST_W_RATIO, Primitive, VertexSlot};
use crate::pipeline::state::{LineMode, LineState, PolygonMode, ProvokingVertex, Topology};
use crate::pipeline::varyings::VaryingSource;
use crate::pipeline::vertex_format::VertexLayout;
use crate::raster::Stipple;
use crate::raster::draws::PreparedDraw;
use crate::shader::{BuiltIn, Interpolation, PrimitiveKind};

/// How far a strip of lines has got in its pattern.
#[derive(Default)]
pub struct StippleCounter {
    pixels: f32,
    /// The vertex that a line must start at to go on with it.
    end: Option<VertexSlot>,
}

pub struct Widener<'a> {
    pub draw: &'a PreparedDraw<'a>,
    pub constants: &'a DrawConstants,
    pub vertices: &'a mut Vertices,
    pub triangles: &'a mut Vec<Primitive>,
    pub stipple: &'a mut StippleCounter,
}

/// What all figures that are made of one primitive have in common.
#[derive(Clone, Copy)]
struct Face {
    id: u32,
    provoking: VertexSlot,
    clockwise: bool,
    /// Of a polygon that is drawn as its outline.
    depth_slope: f32,
}

fn half_width(width: f32) -> f32 {
    snap(if width >= 1.0 { width.min(WIDEST_POINT_OR_LINE) } else { 1.0 } / 2.0)
}

impl<'a> Widener<'a> {
    fn plan(&self) -> &'a Plan {
        &self.draw.pipeline.plan
    }

    pub fn add(&mut self, Primitive { corners, id }: Primitive) {
        let state = &self.draw.pipeline.state.primitive;
        let kind = self.plan().produced;
        let polygon = clip(self.draw.pipeline, self.constants, self.vertices, &corners[..kind.corners()]);
        let Some(&provoking) = polygon.first() else { return };
        let face = Face { id, provoking, clockwise: self.constants.front_sign > 0.0, depth_slope: 0.0 };
        match (kind, &polygon[..]) {
            (PrimitiveKind::Point, _) => self.point(face, provoking),
            (PrimitiveKind::Line, &[a, b]) => {
                let has_direction = state.line.stippled || state.line.mode == LineMode::Bresenham;
                if !has_direction {
                    return self.line(face, a, b);
                }
                let in_order = |[a, b]: [VertexSlot; 2]| {
                    if state.provoking_vertex == ProvokingVertex::Last { [b, a] } else { [a, b] }
                };
                let [start, end] = in_order([corners[0], corners[1]]);
                let is_strip = state.topology == Topology::LineStrip || self.plan().geometry.is_some();
                if !is_strip || self.stipple.end != Some(start) {
                    self.stipple.pixels = 0.0;
                }
                self.stipple.end = Some(end);
                let [from, to] = in_order([a, b]);
                self.segment(face, from, to);
            }
            (PrimitiveKind::Triangle, [_, rest @ ..]) if state.polygon_mode == PolygonMode::Fill => {
                let fan = rest.windows(2).map(|side| Primitive { corners: [provoking, side[0], side[1]], id });
                self.triangles.extend(fan);
            }
            (PrimitiveKind::Triangle, [_, _, _, ..]) => self.outline(face, &polygon),
            // Clipping has left too little.
            (PrimitiveKind::Line | PrimitiveKind::Triangle, _) => {}
        }
    }

    fn outline(&mut self, face: Face, polygon: &[VertexSlot]) {
        let sides = || polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1));
        // Twice the polygon's area as seen along x, y and z.
        let normal = [(1, 2), (2, 0), (0, 1)].map(|(u, v)| {
            let place = |slot| self.vertices.window(slot).map(f64::from);
            sides().map(|(a, b)| place(a)[u] * place(b)[v] - place(b)[u] * place(a)[v]).sum::<f64>()
        });
        let depth_slope = if normal[2] == 0.0 { 0.0 } else { normal[0].abs().max(normal[1].abs()) / normal[2].abs() };
        let face = Face { clockwise: normal[2] > 0.0, depth_slope: depth_slope as f32, ..face };
        let state = &self.draw.pipeline.state.primitive;
        self.stipple.pixels = 0.0;
        for (from, to) in sides() {
            match state.polygon_mode {
                PolygonMode::Line => self.segment(face, from, to),
                _ => self.point(face, from),
            }
        }
    }

    /// A copy of a vertex, moved in the picture.
    fn moved(&mut self, slot: VertexSlot, by: [f32; 2]) -> VertexSlot {
        let copy = self.vertices.copy(slot);
        let vertex = self.vertices.get_mut(copy);
        vertex[0] += by[0];
        vertex[1] += by[1];
        copy
    }

    /// Sets some varyings that the rasterizer gives, if the plan has them.
    fn set_varyings(&mut self, slot: VertexSlot, first: Option<u32>, values: &[f32]) {
        if let Some(first) = first {
            let varyings = &mut self.vertices.get_mut(slot)[VertexLayout::VARYINGS + first as usize..];
            varyings[..values.len()].copy_from_slice(values);
        }
    }

    /// The first corner is a copy of `source`, and lies between the others.
    fn parallelogram(&mut self, face: Face, source: VertexSlot, [a, b, c]: [VertexSlot; 3], is_clockwise: bool) {
        if source != face.provoking {
            self.vertices.copy_flat(self.plan(), face.provoking, a);
        }
        self.vertices.get_mut(a)[VertexLayout::POLYGON_SLOPE] = face.depth_slope;
        let corners = if is_clockwise == face.clockwise { [a, b, c] } else { [a, c, b] };
        self.triangles.push(Primitive { corners, id: face.id });
    }

    fn point(&mut self, face: Face, slot: VertexSlot) {
        let half = half_width(self.plan().layout.point_size().map_or(1.0, |word| self.vertices.get(slot)[word]));
        let point_coord = self.plan().varyings.built_in(BuiltIn::PointCoord);
        let corners = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]].map(|coordinates: [f32; 2]| {
            let corner = self.moved(slot, coordinates.map(|at| (2.0 * at - 1.0) * half));
            self.set_varyings(corner, point_coord, &coordinates);
            corner
        });
        self.parallelogram(face, slot, corners, true);
    }

    /// From one vertex to another, in the picture.
    fn direction(&self, from: VertexSlot, to: VertexSlot) -> [f32; 2] {
        [0, 1].map(|axis| self.vertices.get(to)[axis] - self.vertices.get(from)[axis])
    }

    fn is_rectangular(&self) -> bool {
        let state = &self.draw.pipeline.state;
        match state.primitive.line.mode {
            LineMode::Default => state.multisample.samples > 1,
            LineMode::Rectangular | LineMode::Smooth => true,
            LineMode::Bresenham => false,
        }
    }

    /// A line as its mode and its stipple have it.
    fn segment(&mut self, face: Face, from: VertexSlot, to: VertexSlot) {
        let LineState { mode, stippled } = self.draw.pipeline.state.primitive.line;
        let [from, to] = if mode == LineMode::Bresenham { self.leaving_diamonds(from, to) } else { [from, to] };
        if stippled { self.dashes(face, from, to) } else { self.line(face, from, to) }
    }

    /// A Bresenham line has the pixels whose diamonds it leaves, and a parallelogram those whose centres it passes. They
    /// agree once each end that is inside a diamond lies short of its centre.
    fn leaving_diamonds(&mut self, from: VertexSlot, to: VertexSlot) -> [VertexSlot; 2] {
        let direction = self.direction(from, to);
        let major = usize::from(direction[0].abs() < direction[1].abs());
        let to_first_row = half_width(self.draw.line_width.round()) - 0.5;
        let off_centre = |pixels: f32| pixels - pixels.floor() - 0.5;
        [(from, 0.0), (to, 1.0)].map(|(end, share)| {
            let place = self.vertices.window(end);
            let past = off_centre(place[major]) * direction[major].signum();
            if past < 0.0 || past + off_centre(place[1 - major] - to_first_row).abs() >= 0.5 || direction[major] == 0.0
            {
                return end;
            }
            self.along(from, to, share - (past + 1.0 / SUBPIXELS as f32) / direction[major].abs())
        })
    }

    /// A parallelogram is widened along its minor axis, so each column or row along it gets as many pixels. A rectangle
    /// looks equally thick in every direction.
    fn line(&mut self, face: Face, from: VertexSlot, to: VertexSlot) {
        let mode = self.draw.pipeline.state.primitive.line.mode;
        let starts_far = self.vertices.window(to)[3] > self.vertices.window(from)[3] * MOST_W_RATIO;
        let [from, to] = if starts_far { [to, from] } else { [from, to] };
        let [right, down] = self.direction(from, to);
        let half =
            half_width(if mode == LineMode::Bresenham { self.draw.line_width.round() } else { self.draw.line_width });
        let length = (right * right + down * down).sqrt();
        // A smooth line reaches the centre of every pixel that it touches.
        let margin = if mode == LineMode::Smooth { 0.5 } else { 0.0 };
        let (across, along, is_clockwise) = if self.is_rectangular() && length > 0.0 {
            let scaled = |direction: [f32; 2], size: f32| direction.map(|part| snap(part / length * size));
            (scaled([-down, right], half + margin), scaled([right, down], margin), true)
        } else if right.abs() >= down.abs() {
            ([0.0, half], [0.0; 2], right > 0.0)
        } else {
            ([half, 0.0], [0.0; 2], down < 0.0)
        };

        let sides = if mode == LineMode::Smooth { self.plan().varyings.find(VaryingSource::LineSide(0)) } else { None };
        let corners = [(from, -1.0, -1.0), (to, -1.0, 1.0), (from, 1.0, -1.0)];
        let corners = corners.map(|(slot, side, end): (VertexSlot, f32, f32)| {
            let corner = self.moved(slot, [0, 1].map(|axis| across[axis] * side + along[axis] * end));
            let inside = [(side, half), (-side, half), (end, length / 2.0), (-end, length / 2.0)];
            self.set_varyings(corner, sides, &inside.map(|(sign, half)| (1.0 + sign) * (half + margin)));
            corner
        });
        self.parallelogram(face, from, corners, is_clockwise);
    }

    /// Draws the parts of a line that its stipple keeps, each as a line.
    fn dashes(&mut self, face: Face, from: VertexSlot, to: VertexSlot) {
        let Stipple { factor, pattern } = self.draw.line_stipple;
        let factor = factor.max(1) as f32;
        let [right, down] = self.direction(from, to);
        let major = usize::from(right.abs() < down.abs());
        let (length, counted) = if self.is_rectangular() {
            let length = (right * right + down * down).sqrt();
            (length, length)
        } else {
            let [first, last] = [from, to].map(|slot| self.vertices.get(slot)[major].round());
            ([right, down][major].abs(), (last - first).abs())
        };
        let start = self.stipple.pixels;
        self.stipple.pixels = (start + counted) % (u16::BITS as f32 * factor);

        let bits = (start / factor) as u32..((start + length) / factor).ceil() as u32;
        let is_drawn = |bit: u32| bits.contains(&bit) && pattern >> (bit % u16::BITS) & 1 == 1;
        for first in bits.clone().filter(|&bit| is_drawn(bit) && !is_drawn(bit.wrapping_sub(1))) {
            let end = (first..).find(|&bit| !is_drawn(bit)).expect("the line ends");
            let [a, b] = [first, end].map(|bit| self.between(from, to, (bit as f32 * factor - start) / length));
            self.line(face, a, b);
        }
    }

    /// The vertex that lies a share of the way along a line, in the picture.
    fn between(&mut self, from: VertexSlot, to: VertexSlot, share: f32) -> VertexSlot {
        if !(share > 0.0 && share < 1.0) {
            return if share >= 1.0 { to } else { from };
        }
        self.along(from, to, share)
    }

    /// Likewise, but it may lie before the line's start. Where that is far for so short or steep a line, only its place
    /// in the picture differs from the start's.
    fn along(&mut self, from: VertexSlot, to: VertexSlot, place_share: f32) -> VertexSlot {
        let slot = self.vertices.copy(from);
        let [near, far] = [from, to].map(|end| self.vertices.window(end)[3]);
        let is_far = place_share < 0.0 && -2.0 * place_share * far.max(near) > near;
        let share = if is_far { 0.0 } else { place_share };
        let in_perspective = share * far / (near + share * (far - near));
        let varyings = (VertexLayout::VARYINGS..).zip(&self.plan().varyings.0);
        let shares = varyings.filter_map(|(word, varying)| match varying.interpolation {
            Interpolation::Perspective => Some((word, in_perspective)),
            Interpolation::Linear => Some((word, share)),
            Interpolation::Flat => None,
        });
        for (word, share) in (0..VertexLayout::POSITION).map(|word| (word, share)).chain(shares) {
            let [a, b] = [from, to].map(|end| self.vertices.get(end)[word]);
            self.vertices.get_mut(slot)[word] =
                if word < 2 { snap(a + place_share * (b - a)) } else { a + share * (b - a) };
        }
        slot
    }
}
