//! Brings a tile of each attachment into a worker's cache, and back out.

use std::sync::OnceLock;

use super::planes::Tile;
use super::point::{AttachmentPoint, depth_bits, stencil_bits};
use super::rows::{Pattern, Rows, covers_tile, fill_tiles};
use crate::format::{Aspect, Format};
use crate::jit::Scratch;
use crate::pipeline::samples::SamplePattern;
use crate::pipeline::state::{MAX_COLOR_TARGETS, RenderState};
use crate::pipeline::texture::MAX_SIZE;
use crate::pipeline::tile::{
    Clear, ClearArgs, Move, MoveArgs, PLANE_BYTES, QUAD_ROW_BYTES, Resolve, ResolveArgs, SPAN, TILE,
};
use crate::raster::draws::{DrawItem, DrawList, Framebuffer};
use crate::raster::grid::Grid;
use crate::raster::{Attachment, ClearRect, Layers, Load, Rect, RenderPass, Target};
use crate::resource::{AttachmentRows, TextureShape};
use crate::runtime::{Compiled, Runtime};
use crate::{Error, limits};

/// The first and last pixel of a tile.
const WHOLE: [[u32; 2]; 2] = [[0; 2], [TILE - 1; 2]];

/// One of the times that a pass in several parts draws a tile.
#[derive(Clone, Copy)]
pub struct Visit {
    pub is_first: bool,
    pub is_last: bool,
}

/// One aspect of an attachment.
struct Bound {
    point: AttachmentPoint,
    memory: AttachmentRows,
    clear: Option<[u32; 4]>,
    store: bool,
    resolve: Option<AttachmentRows>,
    /// Whether the tiles may differ from memory.
    is_written: bool,
    is_tested: bool,
    is_streamed: bool,
    routines: Routines,
}

// SAFETY: the addresses are only written through a `Tile`, whose area is one thread's.
unsafe impl Sync for Bound {}

/// Each is compiled when it is first needed.
#[derive(Default)]
struct Routines {
    clear: OnceLock<Compiled<ClearArgs>>,
    clear_part: OnceLock<Compiled<ClearArgs>>,
    repeat_texel: OnceLock<Compiled<ClearArgs>>,
    load: OnceLock<Compiled<MoveArgs>>,
    store: OnceLock<Compiled<MoveArgs>>,
    stream: OnceLock<Compiled<MoveArgs>>,
    resolve: OnceLock<Compiled<ResolveArgs>>,
}

/// What planes are filled with.
enum Fill {
    /// A value that has yet to be encoded, from a first to a last pixel.
    Clear([u32; 4], [[u32; 2]; 2]),
    /// The texel that a blank tile holds everywhere.
    Blank(u64),
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Load,
    Store,
    Stream,
}

impl Bound {
    /// `of` picks the attachment from each of some passes that are drawn as one.
    fn new<T: Copy>(
        point: AttachmentPoint,
        passes: &[&RenderPass],
        of: impl Fn(&RenderPass) -> &Option<Attachment<T>>,
        bits: fn(T) -> [u32; 4],
    ) -> Option<Self> {
        let all = || passes.iter().filter_map(|pass| of(pass).as_ref());
        let first = all().next()?;
        let memory = |target: &Target| target.view.attachment_rows(point.aspect(), target.layer);
        let clear = if let Load::Clear(value) = first.load { Some(bits(value)) } else { None };
        Some(Self {
            point,
            memory: memory(&first.target)?,
            clear,
            store: all().any(|attachment| attachment.store),
            resolve: all().next_back()?.resolve.as_ref().and_then(memory),
            is_written: clear.is_some(),
            is_tested: false,
            is_streamed: false,
            routines: Routines::default(),
        })
    }

    fn format(&self) -> Format {
        self.memory.format
    }

    fn is_worth_streaming(&self, area: Rect) -> bool {
        let AttachmentRows { format, address, row_pitch, sample_pitch, layer_pitch, samples, .. } = self.memory;
        let bytes: u64 = [format.bytes(), samples, area.width, area.height].map(u64::from).iter().product();
        let is_large = bytes >= TextureShape::LEAST_UNCACHED_BYTES;
        // What has just been loaded is in the cache.
        is_large
            && self.clear.is_some()
            && Move::can_stream(format.bytes(), address, [row_pitch, sample_pitch, layer_pitch])
    }

    fn store_direction(&self) -> Direction {
        if self.is_streamed { Direction::Stream } else { Direction::Store }
    }
}

pub struct Attachments<'a> {
    runtime: &'a Runtime,
    pub framebuffer: Framebuffer,
    samples: u32,
    bound: Vec<Bound>,
}

impl<'a> Attachments<'a> {
    /// Starts compiling what a pass with this state is likely to need.
    pub fn compile_ahead(runtime: &Runtime, state: &RenderState) {
        let samples = state.multisample.samples;
        for format in state.targets.iter().flatten().map(|target| target.format) {
            runtime.compiler.fixed(Clear { format, bounded: false });
            runtime.compiler.fixed(Move::Store(format.bytes()));
            if samples > 1 {
                runtime.compiler.fixed(Resolve { format, samples });
            }
        }
        if let Some(format) = state.depth_stencil.and_then(|test| test.format.plane(Aspect::Depth)) {
            runtime.compiler.fixed(Clear { format, bounded: false });
        }
    }

    /// Cuts the area and the layers to what every attachment has, so that no tile lies outside one.
    pub fn new(runtime: &'a Runtime, passes: &[&RenderPass]) -> Result<Self, Error> {
        let color =
            |target| Bound::new(AttachmentPoint::Color(target), passes, move |pass| &pass.colors[target], |bits| bits);
        let depth = Bound::new(AttachmentPoint::Depth, passes, |pass| &pass.depth, depth_bits);
        let stencil = Bound::new(AttachmentPoint::Stencil, passes, |pass| &pass.stencil, stencil_bits);
        let mut bound: Vec<_> = (0..MAX_COLOR_TARGETS).map(color).chain([depth, stencil]).flatten().collect();

        let RenderPass { area, samples, layers, .. } = *passes[0];
        let fits = |it: &Bound| {
            let resolves = it.resolve.as_ref().is_none_or(|target| target.format.bytes() == it.format().bytes());
            it.memory.samples == samples && SamplePattern::standard(samples).is_some() && resolves
        };
        if !bound.iter().all(fits) {
            return Err(Error::Unsupported("a pass's attachments differ in their samples or formats".into()));
        }
        let all = bound.iter().flat_map(|it| std::iter::once(&it.memory).chain(&it.resolve));
        let least = |size: [u32; 3], memory: &AttachmentRows| [0, 1, 2].map(|axis| size[axis].min(memory.size[axis]));
        let [width, height, held] = all.fold([MAX_SIZE, MAX_SIZE, limits::TEXTURE_SLICES], least);
        let framebuffer = Framebuffer {
            area: area.intersect(Rect { x: 0, y: 0, width, height }),
            layers: match layers {
                // With nothing to hold them apart, one layer of tiles does for all.
                Layers::Count(count) => Layers::Count(if bound.is_empty() { 1 } else { count.clamp(1, held) }),
                Layers::Views(mask) => Layers::Views(mask & !u32::MAX.unbounded_shl(held)),
            },
            color_targets: bound
                .iter()
                .map(|it| if let AttachmentPoint::Color(at) = it.point { 1 << at } else { 0 })
                .sum(),
        };
        bound.iter_mut().for_each(|it| it.is_streamed = it.is_worth_streaming(framebuffer.area));
        Ok(Self { runtime, framebuffer, samples, bound })
    }

    pub fn grid(&self) -> Grid {
        Grid::new(self.framebuffer.area, self.framebuffer.layers.end())
    }

    /// Of all attachments, within the area.
    pub fn bytes(&self) -> usize {
        let Framebuffer { area, layers, .. } = self.framebuffer;
        let pixel: u32 = self.bound.iter().map(|it| it.format().bytes() * self.samples).sum();
        [pixel, area.width, area.height, layers.end()].iter().map(|&factor| factor as usize).product()
    }

    pub fn note_uses(&mut self, draws: &DrawList) {
        for bound in self.bound.iter_mut().filter(|bound| !bound.is_written) {
            bound.is_written = draws.items.iter().any(|item| match item {
                DrawItem::Draw(draw) => bound.point.is_written_by(&draw.pipeline.state),
                DrawItem::Clear(clear) => bound.point.value_in(clear).is_some(),
                DrawItem::CopyCounter(_) => false,
            });
            let tests = |item: &DrawItem| matches!(item, DrawItem::Draw(draw) if bound.point.is_tested_by(&draw.pipeline.state));
            bound.is_tested = !bound.is_written && draws.items.iter().any(tests);
        }
    }

    /// Whether a tile with nothing to draw still has to be cleared or resolved.
    pub fn need(&self, visit: Visit) -> bool {
        let needs = |it: &Bound| it.resolve.is_some() || (visit.is_first && it.clear.is_some() && it.store);
        visit.is_last && self.bound.iter().any(needs)
    }

    pub fn change_every_tile(&self) -> bool {
        self.need(Visit { is_first: true, is_last: true })
    }

    /// Whether a tile with nothing to draw ends as the clear values, so that [`Self::only_clear`] does for it.
    pub fn can_only_clear(&self) -> bool {
        self.bound.iter().all(|it| it.resolve.is_none() || it.clear.is_some())
    }

    /// Writes the clear values to a row of tiles, without a pass through the planes.
    pub fn only_clear(&self, tile: &Tile, scratch: &mut Scratch) -> Result<(), Error> {
        for bound in &self.bound {
            let Some(value) = bound.clear else { continue };
            let mut targets = bound.store.then_some(&bound.memory).into_iter().chain(&bound.resolve).peekable();
            if targets.peek().is_none() {
                continue;
            }
            let pattern = self.encode(bound, tile, value, scratch)?;
            // SAFETY: the area lies inside the attachment, and these tiles of it are this thread's.
            targets.for_each(|memory| unsafe { fill_tiles(memory, &pattern, tile.area, tile.layer) });
        }
        Ok(())
    }

    /// The texel of a clear value, repeated. It uses the tile's planes.
    fn encode(&self, bound: &Bound, tile: &Tile, value: [u32; 4], scratch: &mut Scratch) -> Result<Pattern, Error> {
        self.fill(bound, tile, Fill::Clear(value, WHOLE), 1, scratch)?;
        let planes = tile.planes(bound.point);
        // SAFETY: each word of the texel has just been written to the start of its plane.
        let byte = |at: usize| unsafe { planes.add(at / 4 * PLANE_BYTES as usize + at % 4).read() };
        let bytes = bound.format().bytes() as usize;
        Ok(Pattern::new(std::array::from_fn(|at| byte(at % bytes))))
    }

    /// Clears or loads the planes, apart from colours that will be painted over.
    pub fn begin(&self, tile: &Tile, visit: Visit, is_painted_over: bool, scratch: &mut Scratch) -> Result<(), Error> {
        let mut needed = self.bound.iter().filter(|bound| !(is_painted_over && bound.point.aspect() == Aspect::Color));
        needed.try_for_each(|bound| match bound.clear.filter(|_| visit.is_first) {
            Some(value) => self.fill(bound, tile, Fill::Clear(value, WHOLE), self.samples, scratch),
            None if bound.is_written || bound.is_tested || bound.resolve.is_some() => self.load(bound, tile, scratch),
            // GL programs carry a stencil buffer that they never use.
            None => Ok(()),
        })
    }

    /// `bounds` are the first and last pixel of the rectangle in this tile.
    pub fn clear(
        &self,
        tile: &Tile,
        clear: &ClearRect,
        bounds: [[u32; 2]; 2],
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let mut cleared = self.bound.iter().filter_map(|bound| Some((bound, bound.point.value_in(clear)?)));
        cleared.try_for_each(|(bound, value)| self.fill(bound, tile, Fill::Clear(value, bounds), self.samples, scratch))
    }

    pub fn end(&self, tile: &Tile, visit: Visit, scratch: &mut Scratch) -> Result<(), Error> {
        for bound in &self.bound {
            if bound.is_written && (bound.store || !visit.is_last) {
                self.store(bound, tile, bound.store_direction(), &bound.memory, self.samples, scratch)?;
            }
            if let Some(target) = bound.resolve.as_ref().filter(|_| visit.is_last) {
                let stage = Resolve { format: bound.format(), samples: self.samples };
                let routine = bound.routines.resolve.get_or_init(|| self.runtime.compiler.fixed(stage));
                // SAFETY: the tile has room for the most samples of the largest texel.
                unsafe { routine.call(&ResolveArgs { planes: tile.planes(bound.point) }, scratch) }?;
                self.store(bound, tile, Direction::Store, target, 1, scratch)?;
            }
        }
        Ok(())
    }

    fn fill(&self, bound: &Bound, tile: &Tile, fill: Fill, samples: u32, scratch: &mut Scratch) -> Result<(), Error> {
        let (routines, format) = (&bound.routines, bound.format());
        let (routine, format, value, bounds) = match fill {
            Fill::Clear(value, WHOLE) => (&routines.clear, format, value, WHOLE),
            Fill::Clear(value, bounds) => (&routines.clear_part, format, value, bounds),
            Fill::Blank(texel) => {
                let words = if format.words() == 1 { Format::R32Uint } else { Format::Rg32Uint };
                (&routines.repeat_texel, words, [texel as u32, (texel >> 32) as u32, 0, 0], WHOLE)
            }
        };
        let routine = routine.get_or_init(|| self.runtime.compiler.fixed(Clear { format, bounded: bounds != WHOLE }));
        let args = ClearArgs { planes: tile.planes(bound.point), samples, value, bounds };
        // SAFETY: the tile has room for the most samples of the largest texel.
        unsafe { routine.call(&args, scratch) }
    }

    fn load(&self, bound: &Bound, tile: &Tile, scratch: &mut Scratch) -> Result<(), Error> {
        match bound.memory.blank_tiles.as_ref().and_then(|blank_tiles| blank_tiles.texel(tile.place())) {
            Some(texel) => self.fill(bound, tile, Fill::Blank(texel), self.samples, scratch),
            None => self.transfer(bound, tile, Direction::Load, &bound.memory, self.samples, scratch),
        }
    }

    /// Stores the first samples, unless the tile was blank and still is, as a background is after a pass over all of it.
    fn store(
        &self,
        bound: &Bound,
        tile: &Tile,
        direction: Direction,
        memory: &AttachmentRows,
        samples: u32,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let Some(blank_tiles) = memory.blank_tiles.as_ref().filter(|blank_tiles| blank_tiles.are_trusted()) else {
            return self.transfer(bound, tile, direction, memory, samples, scratch);
        };
        let texel = tile.only_texel(bound.point, bound.format().bytes(), samples);
        if !blank_tiles.holds(tile.place(), texel) {
            self.transfer(bound, tile, direction, memory, samples, scratch)?;
            blank_tiles.note(tile.place(), texel.filter(|_| covers_tile(memory, tile.area)));
        }
        Ok(())
    }

    /// Loads or stores the first samples of the tile's area.
    fn transfer(
        &self,
        bound: &Bound,
        tile: &Tile,
        direction: Direction,
        memory: &AttachmentRows,
        samples: u32,
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        let bytes = bound.format().bytes();
        let ([x, y], inside) = (tile.origin(), tile.area);
        let is_direct =
            inside.x == x && inside.width.is_multiple_of(SPAN) && (inside.y | inside.height).is_multiple_of(2);
        let (routine, stage) = match direction {
            Direction::Load => (&bound.routines.load, Move::Load(bytes)),
            Direction::Stream if is_direct => (&bound.routines.stream, Move::Stream(bytes)),
            Direction::Store | Direction::Stream => (&bound.routines.store, Move::Store(bytes)),
        };
        let routine = routine.get_or_init(|| self.runtime.compiler.fixed(stage));
        for sample in 0..samples {
            let planes = tile.planes(bound.point).wrapping_add((sample * bytes.div_ceil(4) * PLANE_BYTES) as usize);
            let rows = Rows::at(memory, [inside.x, inside.y, tile.layer], sample);
            if is_direct {
                let planes = planes.wrapping_add(((inside.y - y) / 2 * QUAD_ROW_BYTES) as usize);
                let args =
                    MoveArgs { planes, rows: rows.start, row_pitch: rows.pitch, size: [inside.width, inside.height] };
                // SAFETY: the tile's area lies inside the attachment, and is this thread's.
                unsafe { routine.call(&args, scratch) }?;
                continue;
            }

            // The routine moves whole spans, so it works on a copy of the rows.
            let staging = tile.staging();
            let pitch = TILE * bytes;
            let staged =
                Rows { start: staging.wrapping_add(((inside.y - y) * pitch + (inside.x - x) * bytes) as usize), pitch };
            let size = [
                (inside.x + inside.width - x).next_multiple_of(SPAN),
                (inside.y + inside.height - y).next_multiple_of(2),
            ];
            // SAFETY: as above, and the staging rows hold a whole tile.
            unsafe {
                if direction == Direction::Load {
                    staged.copy_from(rows, inside.width * bytes, inside.height);
                }
                routine.call(&MoveArgs { planes, rows: staging, row_pitch: pitch, size }, scratch)?;
                if direction != Direction::Load {
                    rows.copy_from(staged, inside.width * bytes, inside.height);
                }
            }
        }
        Ok(())
    }
}
