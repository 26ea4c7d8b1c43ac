//! Takes primitives from any producer through culling, clipping and set-up, into the bins.

use super::origin::better_origin;
use super::primitives::Drawable;
use super::vertices::Vertices;
use super::widen::Widener;
use super::{GeometryPhase, Stop};
use crate::jit::Scratch;
use crate::pipeline::MAX_LANES;
use crate::pipeline::constants::DrawConstants;
use crate::pipeline::edges::BinEntry;
use crate::pipeline::setup::{
    ArenaOffset, Bounds, CullArgs, Culled, Figure, Primitive, Record, SetUpArgs, TriangleList, VertexSlot,
    record_bytes, varying_offset,
};
use crate::pipeline::vertex_format::VertexLayout;
use crate::raster::bins::{self, Bins, Owner};
use crate::raster::draws::PreparedDraw;
use crate::raster::memory::lengthen;
use crate::raster::{ClearRect, Layers, Rect};
use crate::{Error, limits};

/// Widened primitives are set up in portions of about this many triangles, while their vertices are in the cache.
const WIDENED_TRIANGLES: usize = 512;

/// What a thread keeps from piece to piece.
#[derive(Default)]
pub struct SetUpBuffers {
    of_viewport: Vec<Primitive>,
    widened: Vec<Primitive>,
    bounds: Vec<Bounds>,
}

pub struct SetUp<'a> {
    pub phase: &'a GeometryPhase<'a>,
    pub thread: usize,
    pub owner: Owner,
    pub bins: &'a mut Bins,
    pub buffers: &'a mut SetUpBuffers,
}

/// Some of a draw's primitives that have one viewport.
struct Portion<'a> {
    draw: &'a PreparedDraw<'a>,
    constants: &'a DrawConstants,
    vertices: &'a mut Vertices,
}

impl Portion<'_> {
    /// Turns a triangle whose first vertex is a poor one to interpolate from, and tells whether it did.
    fn turn(&mut self, Primitive { corners, .. }: &mut Primitive) -> bool {
        let provoking = corners[0];
        let Some(origin) = better_origin(corners.map(|slot| self.vertices.window(slot)), self.constants.scissor) else {
            return false;
        };
        corners.rotate_left(origin);
        corners[0] = self.vertices.copy(corners[0]);
        self.vertices.copy_flat(&self.draw.pipeline.plan, provoking, corners[0]);
        let slope = self.vertices.get(provoking)[VertexLayout::POLYGON_SLOPE];
        self.vertices.get_mut(corners[0])[VertexLayout::POLYGON_SLOPE] = slope;
        true
    }

    /// Pads the list, past its end.
    fn list(&self, triangles: &mut Vec<Primitive>) -> TriangleList {
        let count = triangles.len();
        triangles.resize(count + MAX_LANES as usize / 4 + 1, triangles.last().copied().unwrap_or_default());
        triangles.truncate(count);
        TriangleList {
            draw: self.constants,
            vertices: self.vertices.as_ptr(),
            vertex_bytes: 4 * self.draw.pipeline.plan.layout.words() as u32,
            count: count as u32,
            triangles: triangles.as_mut_ptr(),
        }
    }
}

impl SetUp<'_> {
    pub fn draw(&mut self, draw: &PreparedDraw, primitives: &mut Drawable, scratch: &mut Scratch) -> Result<(), Stop> {
        let Drawable { vertices, list, .. } = primitives;
        let Some(word) = draw.pipeline.plan.layout.viewport() else {
            return self.draw_portion(Portion { draw, constants: &draw.constants[0], vertices }, list, scratch);
        };

        let viewport_of = |vertices: &Vertices, slot: VertexSlot| vertices.get(slot)[word].to_bits() as usize;
        let mut is_used = [false; limits::VIEWPORTS as usize];
        for primitive in list.iter_mut() {
            let viewport = viewport_of(vertices, primitive.corners[0]);
            is_used[viewport] = true;
            // Each vertex was projected to its own viewport, and the provoking one's counts.
            for corner in &mut primitive.corners[1..] {
                if viewport_of(vertices, *corner) != viewport {
                    *corner = vertices.copy(*corner);
                    vertices.unproject(*corner);
                }
            }
        }
        // Order matters only where viewports overlap.
        if are_apart(&draw.constants, &is_used) {
            list.sort_by_key(|primitive| viewport_of(vertices, primitive.corners[0]));
        }

        let mut run = std::mem::take(&mut self.buffers.of_viewport);
        let mut rest = &list[..];
        while let Some(first) = rest.first() {
            let viewport = viewport_of(vertices, first.corners[0]);
            run.clear();
            run.extend(rest.iter().take_while(|primitive| viewport_of(vertices, primitive.corners[0]) == viewport));
            rest = &rest[run.len()..];
            self.owner.draw.viewport = viewport as u16;
            self.draw_portion(Portion { draw, constants: &draw.constants[viewport], vertices }, &mut run, scratch)?;
        }
        self.buffers.of_viewport = run;
        Ok(())
    }

    fn draw_portion(&mut self, portion: Portion, list: &mut Vec<Primitive>, scratch: &mut Scratch) -> Result<(), Stop> {
        let is_filled = portion.draw.pipeline.plan.cover.figure == Figure::Triangle;
        // Only when some triangle needs clipping does each go through Rust.
        if is_filled && self.cull(&portion, list, scratch)?.to_clip == 0 {
            return self.set_up(portion, list, scratch);
        }

        let Portion { draw, constants, vertices } = portion;
        let shaded = vertices.count();
        let mut triangles = std::mem::take(&mut self.buffers.widened);
        let mut widener = Widener::new(draw, constants, vertices, &mut triangles);
        let mut rest = &list[..];
        while !rest.is_empty() {
            widener.triangles.clear();
            while widener.triangles.len() < WIDENED_TRIANGLES
                && let Some(primitive) = rest.split_off_first()
            {
                widener.add(primitive);
            }
            let portion = Portion { draw, constants, vertices: widener.vertices };
            self.cull(&portion, widener.triangles, scratch)?;
            self.set_up(portion, widener.triangles, scratch)?;
            widener.vertices.truncate(shaded);
        }
        self.buffers.widened = triangles;
        Ok(())
    }

    fn cull(&self, portion: &Portion, triangles: &mut Vec<Primitive>, scratch: &mut Scratch) -> Result<Culled, Error> {
        let mut culled = Culled::default();
        let args = CullArgs { list: portion.list(triangles), culled: &mut culled };
        // SAFETY: the list is padded, and its triangles name shaded vertices.
        unsafe { portion.draw.pipeline.cull.call(&args, scratch) }?;
        triangles.truncate(culled.kept as usize);
        Ok(culled)
    }

    fn set_up(
        &mut self,
        mut portion: Portion,
        triangles: &mut Vec<Primitive>,
        scratch: &mut Scratch,
    ) -> Result<(), Stop> {
        if triangles.is_empty() {
            return Ok(());
        }
        let GeometryPhase { arena, grid, .. } = *self.phase;
        let plan = &portion.draw.pipeline.plan;
        let record_bytes = record_bytes(plan.layout);
        let first_record = arena.take(self.thread, triangles.len() * record_bytes as usize).ok_or(Stop::ArenaIsFull)?;
        lengthen(&mut self.buffers.bounds, triangles.len() + MAX_LANES as usize)?;
        let mut write_records = |portion: &Portion, triangles: &mut Vec<Primitive>| {
            let mut ill_conditioned = 0;
            let args = SetUpArgs {
                list: portion.list(triangles),
                varying_bytes: 4 * plan.layout.varying_words() as u32,
                id_offset: plan.primitive_id.map_or(0, |varying| varying_offset(varying, 0)),
                records: arena.at(first_record),
                bounds: self.buffers.bounds.as_mut_ptr(),
                ill_conditioned: &mut ill_conditioned,
            };
            // SAFETY: as for culling, and the records' bytes are this thread's.
            unsafe { portion.draw.pipeline.set_up.call(&args, scratch) }.map(|()| ill_conditioned != 0)
        };
        if write_records(&portion, triangles)? && triangles.iter_mut().fold(false, |any, it| portion.turn(it) | any) {
            write_records(&portion, triangles)?;
        }

        let view = portion.draw.view;
        let layer_word = plan.layout.layer().filter(|_| view.is_none());
        let layer_of = |triangle: &Primitive| {
            let chosen = |word: usize| portion.vertices.get(triangle.corners[0])[word].to_bits().min(grid.layers - 1);
            layer_word.map_or(view.unwrap_or(0), chosen)
        };
        // SAFETY: set-up has just written the record, at a multiple of 16 bytes.
        let touches =
            |record, corner| bins::touches(plan.cover.figure, unsafe { &*arena.at(record).cast::<Record>() }, corner);
        let mut done = 0;
        let mut entries = 0;
        for run in triangles.chunk_by(|a, b| layer_of(a) == layer_of(b)) {
            let record = move |at: usize| ArenaOffset(first_record.0 + (done + at) as u32 * record_bytes);
            let bounds = &self.buffers.bounds[done..][..run.len()];
            entries += self.bins.add(grid, layer_of(&run[0]), self.owner, record, bounds, touches)?;
            done += run.len();
        }
        self.charge(entries)
    }

    pub fn bin_clear(&mut self, clear: &ClearRect) -> Result<(), Stop> {
        let GeometryPhase { framebuffer, grid, .. } = *self.phase;
        let rect @ Rect { x, y, width, height } = clear.rect.intersect(framebuffer.area);
        let is_cleared = |layer: &u32| match framebuffer.layers {
            Layers::Count(_) => clear.layers.contains(layer),
            views => views.contains(*layer),
        };
        for layer in (0..grid.layers).filter(is_cleared).filter(|_| !rect.is_empty()) {
            let bounds = [[x, y], [x + width - 1, y + height - 1]].map(|pixel| pixel.map(|at| at as u16));
            let entries = self.bins.add(grid, layer, self.owner, |_| ArenaOffset::default(), &[bounds], |_, _| true)?;
            self.charge(entries)?;
        }
        Ok(())
    }

    /// Counts what the bins have taken from the heap against the arena's budget.
    fn charge(&self, entries: usize) -> Result<(), Stop> {
        self.phase.arena.take(self.thread, entries * size_of::<BinEntry>()).map(drop).ok_or(Stop::ArenaIsFull)
    }
}

/// Whether no two of the viewports that are used share a pixel.
fn are_apart(viewports: &[DrawConstants], is_used: &[bool]) -> bool {
    let used = || viewports.iter().zip(is_used).filter(|(_, is_used)| **is_used).map(|(viewport, _)| viewport.scissor);
    let overlap =
        |a: [[f32; 2]; 2], b: [[f32; 2]; 2]| (0..2).all(|axis| a[axis][0].max(b[axis][0]) < a[axis][1].min(b[axis][1]));
    used().enumerate().all(|(at, a)| !used().take(at).any(|b| overlap(a, b)))
}
