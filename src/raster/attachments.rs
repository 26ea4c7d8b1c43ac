//! Brings a tile of each attachment into a worker's cache, and back out.

use super::draws::{Draws, Item};
use super::{Attachment, ClearRect, Load, Rasterizer, Rect, RenderPass};
use crate::Error;
use crate::format::{Aspect, Format};
use crate::jit::Scratch;
use crate::pipeline::depth_stencil::ordered_depth;
use crate::pipeline::state::{MAX_COLOR_TARGETS, RenderState};
use crate::pipeline::tile::{ClearArgs, MoveArgs, PIECE, PLANE_BYTES, TILE};
use crate::pipeline::{ClearStage, MoveStage};
use crate::resource::Plane;
use crate::runtime::Compiled;
use std::sync::OnceLock;

/// After the colour targets, the slots of the other two attachments.
pub const DEPTH: usize = MAX_COLOR_TARGETS;
pub const STENCIL: usize = DEPTH + 1;
/// A tile has room for the largest attachment in each slot, so no pipeline can reach outside it. What is not used is
/// never touched, and so costs nothing.
pub const SLOT_BYTES: usize = 4 * 4 * PLANE_BYTES as usize + 1024;
/// After the slots: rows for a tile that the area cuts.
pub const TILE_MEMORY_BYTES: usize = (STENCIL + 1) * SLOT_BYTES + (TILE * TILE * 16) as usize;

/// The first and last pixel of a tile.
const WHOLE: [[u32; 2]; 2] = [[0; 2], [TILE - 1; 2]];

/// Which part of a pass a tile is drawn in.
#[derive(Clone, Copy)]
pub struct Stage {
    /// No earlier part has drawn this tile.
    pub is_first: bool,
    pub is_last: bool,
}

pub struct Attachments<'a> {
    rasterizer: &'a Rasterizer,
    area: Rect,
    samples: u32,
    layers: Vec<Layer>,
}

/// One aspect of an attachment.
struct Layer {
    slot: usize,
    plane: Plane,
    clear: Option<[u32; 4]>,
    store: bool,
    resolve: Option<Plane>,
    /// Whether the tiles may differ from memory.
    is_written: bool,
    /// One for each [`Step`].
    routines: [OnceLock<Compiled<MoveArgs>>; 3],
    /// For a whole tile, and for a part.
    clears: [OnceLock<Compiled<ClearArgs>>; 2],
}

// SAFETY: the planes' addresses are only handed to generated code, and each tile is one thread's.
unsafe impl Sync for Layer {}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Load,
    Store,
    Resolve,
}

impl Step {
    fn stage(self, format: Format) -> MoveStage {
        match self {
            Self::Load => MoveStage::Load(format.bytes()),
            Self::Store => MoveStage::Store(format.bytes()),
            Self::Resolve => MoveStage::Resolve(format),
        }
    }
}

pub fn compile_ahead(rasterizer: &Rasterizer, state: &RenderState) {
    for target in state.targets.iter().flatten() {
        rasterizer.runtime.compiler.fixed(ClearStage { format: target.format, bounded: false });
        let steps = [Step::Store].into_iter().chain((state.multisample.samples > 1).then_some(Step::Resolve));
        steps.for_each(|step| _ = rasterizer.runtime.compiler.fixed(step.stage(target.format)));
    }
    let depth = state.depth_stencil.and_then(|test| test.format.plane(Aspect::Depth));
    _ = depth.map(|format| rasterizer.runtime.compiler.fixed(ClearStage { format, bounded: false }));
}

impl Layer {
    fn new<T: Copy>(
        slot: usize,
        aspect: Aspect,
        attachment: &Option<Attachment<T>>,
        bits: fn(T) -> [u32; 4],
    ) -> Option<Self> {
        let Attachment { target, load, store, resolve } = attachment.as_ref()?;
        let clear = if let Load::Clear(value) = load { Some(bits(*value)) } else { None };
        Some(Layer {
            slot,
            plane: target.view.plane(aspect, target.layer)?,
            clear,
            store: *store,
            resolve: resolve.as_ref().and_then(|target| target.view.plane(aspect, target.layer)),
            is_written: clear.is_some(),
            routines: Default::default(),
            clears: Default::default(),
        })
    }
}

/// A tile in a worker's memory.
pub struct Tile<'a> {
    pub origin: [u32; 2],
    pub memory: *mut u8,
    pub scratch: &'a mut Scratch,
}

impl Tile<'_> {
    pub fn slot(&self, slot: usize) -> *mut u8 {
        self.memory.wrapping_add(slot * SLOT_BYTES)
    }
}

impl<'a> Attachments<'a> {
    pub fn new(rasterizer: &'a Rasterizer, pass: &RenderPass) -> Self {
        let colors =
            pass.colors.iter().enumerate().map(|(slot, color)| Layer::new(slot, Aspect::Color, color, |bits| bits));
        let depth = Layer::new(DEPTH, Aspect::Depth, &pass.depth, |depth| [ordered_depth(depth).to_bits(); 4]);
        let stencil = Layer::new(STENCIL, Aspect::Stencil, &pass.stencil, |stencil| [stencil.into(); 4]);
        let layers = colors.chain([depth, stencil]).flatten().collect();
        Attachments { rasterizer, area: pass.area, samples: pass.samples, layers }
    }

    /// A bit for each colour attachment.
    pub fn color_targets(&self) -> u32 {
        self.layers.iter().filter(|layer| layer.slot < DEPTH).map(|layer| 1 << layer.slot).sum()
    }

    /// A flush may store and load every attachment, so the bins may take about as much memory before one.
    pub fn budget_for_bins(&self) -> usize {
        let pixel: usize = self.layers.iter().map(|layer| (layer.plane.format.bytes() * self.samples) as usize).sum();
        (pixel * self.area.width as usize * self.area.height as usize).clamp(8 << 20, 256 << 20)
    }

    pub fn note_writes(&mut self, draws: &Draws) {
        for layer in self.layers.iter_mut().filter(|layer| !layer.is_written) {
            layer.is_written = draws.items.iter().any(|item| match (item, layer.slot) {
                (Item::Clear(clear), slot) => clear_value(clear, slot).is_some(),
                (Item::Draw(draw), DEPTH) => draw.pipeline.state.depth_stencil.is_some_and(|test| test.depth_write),
                (Item::Draw(draw), STENCIL) => {
                    draw.pipeline.state.depth_stencil.is_some_and(|test| test.writes_stencil())
                }
                (Item::Draw(draw), slot) => draw.pipeline.state.targets[slot].is_some(),
            });
        }
    }

    /// Whether a tile with nothing to draw still has to be cleared or resolved.
    pub fn need_visit(&self, stage: Stage) -> bool {
        let needs = |layer: &Layer| layer.resolve.is_some() || (stage.is_first && layer.clear.is_some() && layer.store);
        stage.is_last && self.layers.iter().any(needs)
    }

    pub fn begin(&self, tile: &mut Tile, stage: Stage) -> Result<(), Error> {
        self.layers.iter().try_for_each(|layer| match layer.clear.filter(|_| stage.is_first) {
            Some(value) => self.fill(layer, tile, value, WHOLE),
            None => {
                (0..self.samples).try_for_each(|sample| self.transfer(layer, tile, Step::Load, &layer.plane, sample))
            }
        })
    }

    /// `bounds` are the first and last pixel of the rectangle in this tile.
    pub fn clear(&self, tile: &mut Tile, clear: &ClearRect, bounds: [[u32; 2]; 2]) -> Result<(), Error> {
        let mut cleared = self.layers.iter().filter_map(|layer| Some((layer, clear_value(clear, layer.slot)?)));
        cleared.try_for_each(|(layer, value)| self.fill(layer, tile, value, bounds))
    }

    pub fn end(&self, tile: &mut Tile, stage: Stage) -> Result<(), Error> {
        for layer in &self.layers {
            if layer.is_written && (layer.store || !stage.is_last) {
                (0..self.samples)
                    .try_for_each(|sample| self.transfer(layer, tile, Step::Store, &layer.plane, sample))?;
            }
            if let Some(target) = layer.resolve.as_ref().filter(|_| stage.is_last) {
                let args =
                    MoveArgs { planes: tile.slot(layer.slot), rows: std::ptr::null_mut(), row_pitch: 0, size: [0; 2] };
                // SAFETY: the slot has room for four samples.
                unsafe { self.routine(layer, Step::Resolve).call(&args, tile.scratch) }?;
                self.transfer(layer, tile, Step::Store, target, 0)?;
            }
        }
        Ok(())
    }

    fn routine<'l>(&self, layer: &'l Layer, step: Step) -> &'l Compiled<MoveArgs> {
        layer.routines[step as usize]
            .get_or_init(|| self.rasterizer.runtime.compiler.fixed(step.stage(layer.plane.format)))
    }

    fn fill(&self, layer: &Layer, tile: &mut Tile, value: [u32; 4], bounds: [[u32; 2]; 2]) -> Result<(), Error> {
        let args = ClearArgs { planes: tile.slot(layer.slot), samples: self.samples, value, bounds };
        let stage = ClearStage { format: layer.plane.format, bounded: bounds != WHOLE };
        let routine =
            layer.clears[usize::from(stage.bounded)].get_or_init(|| self.rasterizer.runtime.compiler.fixed(stage));
        // SAFETY: the slot has room for the samples.
        unsafe { routine.call(&args, tile.scratch) }
    }

    /// Loads or stores one sample of the part of the tile that lies in the pass's area.
    fn transfer(&self, layer: &Layer, tile: &mut Tile, step: Step, plane: &Plane, sample: u32) -> Result<(), Error> {
        let (bytes, [left, top]) = (layer.plane.format.bytes() as usize, tile.origin);
        let part = self.area.intersect(Rect { x: left, y: top, width: TILE, height: TILE });
        let start = sample as usize * plane.sample_pitch as usize + part.y as usize * plane.row_pitch as usize;
        let rows = plane.address.wrapping_add(start + part.x as usize * bytes);
        let planes = tile.slot(layer.slot).wrapping_add(sample as usize * bytes.div_ceil(4) * PLANE_BYTES as usize);
        let routine = self.routine(layer, step);
        if [part.x, part.y] == tile.origin && part.width.is_multiple_of(PIECE) && part.height.is_multiple_of(2) {
            let args = MoveArgs { planes, rows, row_pitch: plane.row_pitch, size: [part.width, part.height] };
            // SAFETY: the area lies inside the attachment, and this tile of it is this thread's.
            return unsafe { routine.call(&args, tile.scratch) };
        }

        let (staged, row_pitch) = (tile.slot(STENCIL + 1), TILE * bytes as u32);
        let copy_rows = || {
            for row in 0..part.height as usize {
                let outside = rows.wrapping_add(row * plane.row_pitch as usize);
                let inside = staged.wrapping_add(
                    ((part.y - top) as usize + row) * row_pitch as usize + (part.x - left) as usize * bytes,
                );
                let (from, to) = if step == Step::Load { (outside, inside) } else { (inside, outside) };
                // SAFETY: as above, and the staged rows hold a whole tile.
                unsafe { to.copy_from_nonoverlapping(from, part.width as usize * bytes) };
            }
        };
        (step == Step::Load).then(copy_rows);
        let size =
            [(part.x + part.width - left).next_multiple_of(PIECE), (part.y + part.height - top).next_multiple_of(2)];
        // SAFETY: the staged rows hold a whole tile.
        unsafe { routine.call(&MoveArgs { planes, rows: staged, row_pitch, size }, tile.scratch) }?;
        (step == Step::Store).then(copy_rows);
        Ok(())
    }
}

fn clear_value(clear: &ClearRect, slot: usize) -> Option<[u32; 4]> {
    match slot {
        DEPTH => clear.depth.map(|depth| [ordered_depth(depth).to_bits(); 4]),
        STENCIL => clear.stencil.map(|stencil| [stencil.into(); 4]),
        _ => clear.color.filter(|&(index, _)| index as usize == slot).map(|(_, value)| value),
    }
}
