//! The first phase of a pass: takes jobs, and turns their primitives into binned triangles.

use super::Part;
use super::Rect;
use super::assemble::Assembly;
use super::bins::{self, Bins, Source};
use super::draws::{Draws, Item, Prepared};
use super::jobs::{Jobs, Piece};
use super::vertices::Vertices;
use super::widen::{self, Widener};
use crate::Error;
use crate::jit::Scratch;
use crate::pipeline::MAX_LANES;
use crate::pipeline::setup::{Bounds, Culled, Record, SetupArgs, Triangle, record_bytes};
use crate::pipeline::vertex::VertexArgs;
use crate::runtime::Worker;
use std::ptr::null_mut;

#[derive(Default)]
pub struct Buffers {
    pub assembly: Assembly,
    pub vertices: Vertices,
    /// Takes turns with the assembly's primitives.
    spare: Vec<Triangle>,
    bounds: Vec<Bounds>,
}

impl Buffers {
    /// Assembles a piece's primitives, and runs the vertex shader.
    pub fn shade(&mut self, draws: &Draws, draw: &Prepared, piece: &Piece, scratch: &mut Scratch) -> Result<(), Error> {
        self.assembly.assemble(draw, piece);
        let assembly = &self.assembly;
        let args = VertexArgs {
            table: draws.table(&draw.vertex).as_ptr(),
            draw: &draw.constants,
            vertex_ids: assembly.vertex_ids.as_ptr(),
            instance_ids: assembly.instance_ids.as_ptr(),
            count: assembly.vertex_count as u32,
            base_vertex: if draw.draw.indexed { draw.draw.base_vertex as u32 } else { draw.draw.first },
            first_instance: draw.draw.first_instance,
            draw_index: draw.index,
            vertices: self.vertices.reset(draw.pipeline.plan.vertex.layout, assembly.vertex_count),
        };
        // SAFETY: the lists are padded, and the table was made for this code.
        unsafe { draw.pipeline.vertex.call(&draw.vertex.code, &args, scratch) }
    }
}

/// Whether a piece's triangles found room in the bins.
type Fits = bool;

pub fn run(part: &Part, jobs: &Jobs, thread: usize, bins: &mut Bins, worker: &mut Worker) -> Result<(), Error> {
    let mut geometry = Geometry {
        part,
        thread,
        bins,
        buffers: &mut worker.locals.get::<super::Workspace>().geometry,
        scratch: &mut worker.scratch,
    };
    let (mut pieces, mut last) = (Vec::new(), None);
    while let Some(job) = jobs.take(last, &mut pieces) {
        last = Some(job);
        for piece in &pieces {
            let fits = geometry.piece(piece, Source { job: job.number, item: piece.item as u32 });
            if !matches!(fits, Ok(true)) {
                jobs.refuse(job);
                return fits.map(drop);
            }
        }
    }
    Ok(())
}

struct Geometry<'a> {
    part: &'a Part<'a>,
    thread: usize,
    bins: &'a mut Bins,
    buffers: &'a mut Buffers,
    scratch: &'a mut Scratch,
}

impl Geometry<'_> {
    fn piece(&mut self, piece: &Piece, source: Source) -> Result<Fits, Error> {
        let draw = match &self.part.draws.items[piece.item] {
            Item::Draw(draw) if !piece.primitives.is_empty() => draw,
            Item::Draw(_) => return Ok(true),
            Item::Clear(clear) => return Ok(self.bin_rect(clear.rect, source)),
        };
        self.buffers.shade(self.part.draws, draw, piece, self.scratch)?;
        // Only when some triangle needs clipping does each go through Rust.
        if !widen::is_filled(draw) || self.cull(draw)?.to_clip != 0 {
            let Buffers { assembly, vertices, spare, .. } = &mut *self.buffers;
            std::mem::swap(&mut assembly.primitives, spare);
            assembly.primitives.clear();
            let mut widener = Widener { draw, vertices, triangles: &mut assembly.primitives };
            spare.iter().for_each(|&primitive| widener.add(primitive));
            self.cull(draw)?;
        }
        self.set_up(draw, source)
    }

    fn setup_args(&mut self, draw: &Prepared) -> SetupArgs {
        let Buffers { assembly, vertices, bounds, .. } = &mut *self.buffers;
        let (count, last) = (assembly.primitives.len(), assembly.primitives.last().copied());
        let room = count + MAX_LANES as usize / 4 + 2;
        assembly.primitives.resize(room, last.unwrap_or_default());
        assembly.primitives.truncate(count);
        bounds.resize(bounds.len().max(room), Bounds::default());
        SetupArgs {
            draw: &draw.constants,
            vertices: vertices.as_ptr(),
            vertex_bytes: 4 * vertices.layout.words() as u32,
            varying_bytes: 4 * vertices.layout.varying_words() as u32,
            triangles: assembly.primitives.as_mut_ptr(),
            count: assembly.primitives.len() as u32,
            culled: null_mut(),
            records: null_mut(),
            bounds: bounds.as_mut_ptr(),
        }
    }

    fn cull(&mut self, draw: &Prepared) -> Result<Culled, Error> {
        let mut culled = Culled::default();
        let args = SetupArgs { culled: &mut culled, ..self.setup_args(draw) };
        // SAFETY: the list is padded, and its triangles name shaded vertices.
        unsafe { self.part.rasterizer.stages().cull.call(&args, self.scratch) }?;
        self.buffers.assembly.primitives.truncate(culled.kept as usize);
        Ok(culled)
    }

    fn set_up(&mut self, draw: &Prepared, source: Source) -> Result<Fits, Error> {
        let (args, arena, grid) = (self.setup_args(draw), self.part.arena, self.part.grid);
        if args.count == 0 {
            return Ok(true);
        }
        let record_bytes = record_bytes(self.buffers.vertices.layout);
        let Some(first) = arena.take(self.thread, args.count as usize * record_bytes as usize) else {
            return Ok(false);
        };
        let args = SetupArgs { records: arena.as_ptr().wrapping_add(first as usize), ..args };
        // SAFETY: as for culling, and the records' bytes are this thread's.
        unsafe { self.part.rasterizer.stages().set_up.call(&args, self.scratch) }?;

        let (mut entries, mut record, records) = (0, first, arena.as_ptr());
        for &bounds in &self.buffers.bounds[..args.count as usize] {
            // SAFETY: set-up has just written the record, at a multiple of 16 bytes.
            let touches = |origin| bins::touches(unsafe { &*records.add(record as usize).cast::<Record>() }, origin);
            entries += self.bins.add(grid, source, record, bounds, touches);
            record += record_bytes;
        }
        Ok(arena.charge(self.thread, entries))
    }

    fn bin_rect(&mut self, Rect { x, y, width, height }: Rect, source: Source) -> Fits {
        if width == 0 || height == 0 {
            return true;
        }
        let bounds = [[x, y], [x + width - 1, y + height - 1]].map(|pixel| pixel.map(|at| at as u16));
        self.part.arena.charge(self.thread, self.bins.add(self.part.grid, source, 0, bounds, |_| true))
    }
}
