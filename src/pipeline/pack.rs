//! The routines that thin out a tile's [list](super::list) before it is shaded.
//!
//! Shading is put off for as long as the list has room. Walking it backwards then shows which samples a later opaque
//! draw overwrites, with no buffer of primitives' numbers, and what is left fills vectors from many triangles.

use super::FixedStage;
use super::args::{put, read};
use super::list::{Fragment, FragmentList, LIST_BYTES, ListFormat, ListItem};
use super::tile::QUAD_BYTES;
use crate::ir::{Bool, Builder, Routine, U32, Unit, Var};

/// The lanes of a routine that has only uniform values. The baseline compiler takes none with fewer.
const SCALAR: u32 = 8;

/// Clears the samples of a list's quads that something later overwrites, last quad first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hide(pub ListFormat);

#[repr(C)]
pub struct HideArgs {
    pub list: *mut ListItem,
    pub count: u32,
    /// All ones if these quads hide what is behind them.
    pub opaque: u32,
    /// For each quad of the tile, the coverage of what is known to be drawn over it later.
    pub hidden: *mut u8,
    /// Receives the number of quads that have a sample left.
    pub visible: *mut u32,
}

impl FixedStage for Hide {
    type Args = HideArgs;

    fn routine(&self, _: u32) -> Routine {
        let format = self.0;
        let unit = format.coverage_unit();
        Builder::build("hide", SCALAR, |f| {
            let list = FragmentList { memory: read!(f.args(), HideArgs.list), format };
            let count = read!(f.args(), HideArgs.count);
            let hidden = read!(f.args(), HideArgs.hidden);
            let opaque = read!(f.args(), HideArgs.opaque);
            let visible = f.var(f.constant(0u32));
            f.count(0, count, 1, |from_end| {
                let item = list.skip(count - 1 - from_end);
                // A plane has `QUAD_BYTES` for each quad, where `hidden` has one coverage.
                let quad = item.places().load_unit(0, Unit::Half) / (QUAD_BYTES / format.coverage_bytes());
                let coverage = item.coverages().load_unit(0, unit);
                let overwritten = hidden.load_unit(quad, unit);
                let left = coverage & !overwritten;
                item.coverages().store_unit(0, unit, left);
                hidden.store_unit(quad, unit, overwritten | (coverage & opaque));
                visible.set(visible.get() + left.ne(0).select(1, 0));
            });
            read!(f.args(), HideArgs.visible).store(0, visible.get());
        })
    }
}

/// Moves a list's quads that are not empty to its front.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pack {
    pub format: ListFormat,
    /// Quads that lack a pixel go to the list of pixels instead.
    pub splits: bool,
}

#[repr(C)]
pub struct PackArgs {
    pub list: *mut ListItem,
    pub count: u32,
    pub pixels: *mut ListItem,
    pub packed: *mut Packed,
}

/// The lengths of the two lists.
#[derive(Default)]
#[repr(C)]
pub struct Packed {
    pub quads: u32,
    pub pixels: u32,
}

/// The end of a list that grows.
struct Appender<'f> {
    list: FragmentList<'f>,
    count: Var<'f, U32<'f>>,
}

impl<'f> Appender<'f> {
    fn new(list: FragmentList<'f>) -> Self {
        let f = list.memory.builder();
        Self { list, count: f.var(f.constant(0)) }
    }

    /// Writes the fragment in any case, since a branch could not be predicted.
    fn push_if(&self, wanted: Bool<'f>, fragment: Fragment<'f>) {
        self.list.set(self.count.get(), fragment);
        self.count.set(self.count.get() + wanted.select(1, 0));
    }
}

impl FixedStage for Pack {
    type Args = PackArgs;

    fn routine(&self, _: u32) -> Routine {
        Builder::build("pack", SCALAR, |f| {
            let appender = |memory| Appender::new(FragmentList { memory, format: self.format });
            let quads = appender(read!(f.args(), PackArgs.list));
            let pixels = appender(read!(f.args(), PackArgs.pixels));
            let partial = appender(f.scratch(LIST_BYTES));
            f.count(0, read!(f.args(), PackArgs.count), 1, |at| {
                let quad = quads.list.get(at);
                if !self.splits {
                    return quads.push_if(quad.coverage.any(), quad);
                }
                let is_whole = quad.coverage.has_every_pixel(self.format.most_samples());
                quads.push_if(is_whole, quad);
                partial.push_if(quad.coverage.any() & !is_whole, quad);
            });
            f.count(0, partial.count.get(), 1, |at| {
                let quad = partial.list.get(at);
                for pixel in (0..4).map(|pixel| quad.pixel(f.constant(pixel))) {
                    pixels.push_if(pixel.coverage.any(), pixel);
                }
            });
            let packed = read!(f.args(), PackArgs.packed);
            put!(packed, Packed.quads = quads.count.get());
            put!(packed, Packed.pixels = pixels.count.get());
        })
    }
}
