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
struct StippleCounter {
    pixels: f32,
    /// The vertex that a line must start at to go on with it.
    end: Option<VertexSlot>,
}

pub struct Widener<'a> {
    draw: &'a PreparedDraw<'a>,
    constants: &'a DrawConstants,
    pub vertices: &'a mut Vertices,
    pub triangles: &'a mut Vec<Primitive>,
    pen: Pen,
    stipple: StippleCounter,
    /// Whether a figure takes anything from its provoking vertex.
    has_flat: bool,
    /// The varying that is the first of a point's coordinates, or of a smooth line's sides.
    point_coord: Option<u32>,
    line_sides: Option<u32>,
}

/// The shape of a draw's lines.
#[derive(Clone, Copy)]
struct Pen {
    half_width: f32,
    /// A smooth line reaches this much further, to the centre of every pixel that it touches.
    margin: f32,
    is_rectangular: bool,
}

impl Pen {
    fn new(draw: &PreparedDraw) -> Self {
        let state = &draw.pipeline.state;
        let (width, margin, is_rectangular) = match state.primitive.line.mode {
            LineMode::Default => (draw.line_width, 0.0, state.multisample.samples > 1),
            LineMode::Rectangular => (draw.line_width, 0.0, true),
            LineMode::Smooth => (draw.line_width, 0.5, true),
            LineMode::Bresenham => (draw.line_width.round(), 0.0, false),
        };
        Self { half_width: half_width(width), margin, is_rectangular }
    }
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

/// Not `hypot`, whose bits depend on the C library.
fn length([right, down]: [f32; 2]) -> f32 {
    (right * right + down * down).sqrt()
}

/// How far a snapped coordinate is past the centre of its pixel.
fn off_centre(pixels: f32) -> f32 {
    ((pixels * SUBPIXELS as f32) as i32 & (SUBPIXELS - 1)) as f32 / SUBPIXELS as f32 - 0.5
}

impl<'a> Widener<'a> {
    pub fn new(
        draw: &'a PreparedDraw<'a>,
        constants: &'a DrawConstants,
        vertices: &'a mut Vertices,
        triangles: &'a mut Vec<Primitive>,
    ) -> Self {
        let plan @ Plan { varyings, .. } = &draw.pipeline.plan;
        Self {
            draw,
            constants,
            vertices,
            triangles,
            pen: Pen::new(draw),
            stipple: StippleCounter::default(),
            has_flat: plan.flat_words().next().is_some(),
            point_coord: varyings.built_in(BuiltIn::PointCoord),
            line_sides: varyings.find(VaryingSource::LineSide(0)),
        }
    }

    fn plan(&self) -> &'a Plan {
        &self.draw.pipeline.plan
    }

    pub fn add(&mut self, Primitive { corners, id }: &Primitive) {
        let state = &self.draw.pipeline.state.primitive;
        let (id, kind) = (*id, self.plan().produced);
        let clipped;
        let mut polygon = &corners[..kind.corners()];
        if !polygon.iter().all(|&slot| self.vertices.is_projected(slot)) {
            clipped = clip(self.draw.pipeline, self.constants, self.vertices, polygon);
            polygon = &clipped;
        }
        let Some(&provoking) = polygon.first() else { return };
        let face = Face { id, provoking, clockwise: self.constants.front_sign > 0.0, depth_slope: 0.0 };
        match (kind, polygon) {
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
            (PrimitiveKind::Triangle, [_, _, _, ..]) => self.outline(face, polygon),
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
    #[inline(always)]
    fn moved(&mut self, slot: VertexSlot, right: f32, down: f32) -> VertexSlot {
        let [x, y, ..] = self.vertices.window(slot);
        let copy = self.vertices.copy(slot);
        self.vertices.get_mut(copy)[..2].copy_from_slice(&[x + right, y + down]);
        copy
    }

    /// Sets some varyings that the rasterizer gives, at each corner.
    fn set_varyings<const N: usize>(&mut self, corners: [VertexSlot; 3], first: u32, values: [[f32; N]; 3]) {
        for (corner, values) in corners.into_iter().zip(values) {
            self.vertices.get_mut(corner)[VertexLayout::VARYINGS + first as usize..][..N].copy_from_slice(&values);
        }
    }

    /// The first corner is a copy of `source`, and lies between the others.
    #[inline(always)]
    fn parallelogram(&mut self, face: Face, source: VertexSlot, [a, b, c]: [VertexSlot; 3], is_clockwise: bool) {
        if self.has_flat && source != face.provoking {
            self.vertices.copy_flat(self.plan(), face.provoking, a);
        }
        self.vertices.get_mut(a)[VertexLayout::POLYGON_SLOPE] = face.depth_slope;
        let corners = if is_clockwise == face.clockwise { [a, b, c] } else { [a, c, b] };
        self.triangles.push(Primitive { corners, id: face.id });
    }

    fn point(&mut self, face: Face, slot: VertexSlot) {
        let half = half_width(self.plan().layout.point_size().map_or(1.0, |word| self.vertices.get(slot)[word]));
        let corners = [self.moved(slot, -half, -half), self.moved(slot, half, -half), self.moved(slot, -half, half)];
        if let Some(first) = self.point_coord {
            self.set_varyings(corners, first, [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]]);
        }
        self.parallelogram(face, slot, corners, true);
    }

    /// From one vertex to another, in the picture.
    #[inline(always)]
    fn direction(&self, from: VertexSlot, to: VertexSlot) -> [f32; 2] {
        let (from, to) = (self.vertices.window(from), self.vertices.window(to));
        [to[0] - from[0], to[1] - from[1]]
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
        let mut ends = [from, to];
        for (end, share) in ends.iter_mut().zip([0.0, 1.0]) {
            let place = self.vertices.get(*end);
            let past = off_centre(place[major]) * 1f32.copysign(direction[major]);
            let aside = off_centre(place[1 - major] - (self.pen.half_width - 0.5)).abs();
            // One branch, since no part of it can be predicted.
            if (past >= 0.0) & (past + aside < 0.5) & (direction[major] != 0.0) {
                *end = self.along(from, to, share - (past + 1.0 / SUBPIXELS as f32) / direction[major].abs());
            }
        }
        ends
    }

    /// A parallelogram is widened along its minor axis, so each column or row along it gets as many pixels. A rectangle
    /// looks equally thick in every direction.
    fn line(&mut self, face: Face, from: VertexSlot, to: VertexSlot) {
        let Pen { half_width, margin, is_rectangular } = self.pen;
        let starts_far = self.vertices.window(to)[3] > self.vertices.window(from)[3] * MOST_W_RATIO;
        let [from, to] = if starts_far { [to, from] } else { [from, to] };
        let [right, down] = self.direction(from, to);
        let (across, along, is_clockwise) = if is_rectangular && (right != 0.0 || down != 0.0) {
            let length = length([right, down]);
            let scaled = |x: f32, y: f32, size: f32| [snap(x / length * size), snap(y / length * size)];
            (scaled(-down, right, half_width + margin), scaled(right, down, margin), true)
        } else {
            let is_level = right.abs() >= down.abs();
            let downwards = half_width * f32::from(is_level);
            ([half_width - downwards, downwards], [0.0; 2], (is_level & (right > 0.0)) | (!is_level & (down < 0.0)))
        };

        let corners = [
            self.moved(from, -across[0] - along[0], -across[1] - along[1]),
            self.moved(to, along[0] - across[0], along[1] - across[1]),
            self.moved(from, across[0] - along[0], across[1] - along[1]),
        ];
        if let Some(first) = self.line_sides {
            let [wide, long] = [half_width, length([right, down]) / 2.0].map(|half| 2.0 * (half + margin));
            self.set_varyings(corners, first, [[0.0, wide, 0.0, long], [0.0, wide, long, 0.0], [wide, 0.0, 0.0, long]]);
        }
        self.parallelogram(face, from, corners, is_clockwise);
    }

    /// Draws the parts of a line that its stipple keeps, each as a line.
    fn dashes(&mut self, face: Face, from: VertexSlot, to: VertexSlot) {
        let Stipple { factor, pattern } = self.draw.line_stipple;
        let factor = factor.max(1) as f32;
        let [right, down] = self.direction(from, to);
        let major = usize::from(right.abs() < down.abs());
        let (length, counted) = if self.pen.is_rectangular {
            let length = length([right, down]);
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
        let (near, far) = (self.vertices.window(from)[3], self.vertices.window(to)[3]);
        let is_far = place_share < 0.0 && -2.0 * place_share * far.max(near) > near;
        let share = if is_far { 0.0 } else { place_share };
        let in_perspective = share * far / (near + share * (far - near));
        let varyings = (VertexLayout::VARYINGS..).zip(&self.plan().varyings.0);
        let (new, end) = self.vertices.last_and(to);
        for axis in 0..2 {
            new[axis] = snap(new[axis] + place_share * (end[axis] - new[axis]));
        }
        let mut mix = |word: usize, share: f32| new[word] += share * (end[word] - new[word]);
        (2..VertexLayout::POSITION).for_each(|word| mix(word, share));
        for (word, varying) in varyings {
            match varying.interpolation {
                Interpolation::Perspective => mix(word, in_perspective),
                Interpolation::Linear => mix(word, share),
                Interpolation::Flat => {}
            }
        }
        slot
    }
}
