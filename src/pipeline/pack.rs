//! The list of quads that a tile has yet to shade, and the routines that thin it out.
//!
//! Shading is put off for as long as the list has room. Walking it backwards then shows which samples a later opaque
//! draw overwrites, with no buffer of primitives' numbers, and what is left fills vectors from many triangles.

use super::args::{put, read};
use super::constants::DrawConstants;
use super::resources::Slot;
use super::state::MAX_COLOR_TARGETS;
use super::tile::TILE;
use crate::ir::{Builder, Routine, Sharing, U32, Unit};

/// Part of a triangle: four pixels or, in a list of [`Packing::Pixels`], the first of them alone.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Quad {
    pub record: u32,
    /// In a plane of the tile.
    pub offset: u16,
    /// Bit `4 * sample + pixel`.
    pub coverage: u16,
}

pub const QUAD_BYTES: u32 = size_of::<Quad>() as u32;
/// A list with more than this takes no further triangle.
pub const QUADS_BEFORE_FLUSH: u32 = 6 * 1024;
pub const QUADS_IN_TILE: u32 = TILE * TILE / 4;
/// The bits of [`Quad::coverage`] that belong to its first pixel.
pub const FIRST_PIXEL: u32 = 0x1111;

/// The lanes of a routine that has only uniform values.
const SCALAR: u32 = 4;

/// What fills a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    Quads,
    /// For shaders that take no derivative, so that the edges of small triangles leave no lane idle.
    Pixels,
}

/// What the last routine has done.
#[derive(Default)]
#[repr(C)]
pub struct Progress {
    pub entries: u32,
    pub quads: u32,
    pub pixels: u32,
    /// Samples that passed the depth and stencil tests.
    pub passed: u32,
}

/// The arguments of every stage that works on a tile's triangles.
#[repr(C)]
pub struct TileArgs {
    pub table: *const Slot,
    pub draw: *const DrawConstants,
    pub records: *const u8,
    /// The tile's first pixel.
    pub origin: [u32; 2],
    /// What the stage works through. For shading it is padded to whole vectors, and `count` is in lanes.
    pub list: *const u8,
    pub count: u32,
    /// The sample that is being shaded, where each is shaded by itself.
    pub sample: u32,
    /// Whether the quads of `list` hide what is behind them.
    pub opaque: u32,
    pub progress: *mut Progress,
    pub quads: *mut Quad,
    pub pixels: *mut Quad,
    /// For each quad of the tile, the samples that something later overwrites.
    pub hidden: *mut u16,
    pub batch: *mut u8,
    pub colors: [*mut u8; MAX_COLOR_TARGETS],
    pub depth: *mut u8,
    pub stencil: *mut u8,
}

/// What the list says of each lane.
pub struct Lanes<'f> {
    pub record: U32<'f>,
    pub offset: U32<'f>,
    /// Bit `4 * sample`.
    pub coverage: U32<'f>,
}

impl Packing {
    pub fn lanes_per_item(self) -> u32 {
        if self == Self::Quads { 4 } else { 1 }
    }

    /// The vector that starts at lane `first` of the list.
    pub fn lanes(self, first: U32<'_>) -> Lanes<'_> {
        let (f, each) = (first.builder(), self.lanes_per_item());
        let item = first * (QUAD_BYTES / each) + f.per_lane(|lane| lane / each * QUAD_BYTES);
        let (list, pixel) = (read!(f.args(), TileArgs.list), f.per_lane(|lane| lane % each));
        let [record, place] = match self {
            Self::Quads => [0, 4].map(|word| list.at(word).load(item)),
            Self::Pixels => [0, 1].map(|word| list.load_words(item, 2)[word]),
        };
        Lanes { record, offset: (place & 0xFFFF) + pixel * 4, coverage: place >> (pixel + 16) & FIRST_PIXEL }
    }
}

/// Clears the hidden samples of the list's quads, last first.
pub fn hide() -> Routine {
    Builder::build("hide", SCALAR, |f| {
        let (count, hidden) = (read!(f.args(), TileArgs.count), read!(f.args(), TileArgs.hidden));
        let list = read!(f.args(), TileArgs.list).address().memory(Sharing::Owned);
        let opaque = read!(f.args(), TileArgs.opaque).ne(0).select(u32::MAX, 0);
        f.count(0, count, 1, |from_end| {
            let quad = list.at((count - 1 - from_end) * QUAD_BYTES);
            let (place, coverage) = (quad.load_unit(4, Unit::Half) / 8, quad.load_unit(6, Unit::Half));
            let behind = hidden.load_unit(place, Unit::Half);
            quad.store_unit(6, Unit::Half, coverage & !behind);
            hidden.store_unit(place, Unit::Half, behind | (coverage & opaque));
        });
    })
}

/// Copies the list's quads that are not empty to `quads`, which may be the list. To `split` is to send those that
/// lack a pixel to `pixels` instead.
pub fn pack(split: bool) -> Routine {
    Builder::build("pack", SCALAR, |f| {
        let list = read!(f.args(), TileArgs.list).address().memory(Sharing::Owned);
        let [quads, pixels] =
            [read!(f.args(), TileArgs.quads), read!(f.args(), TileArgs.pixels)].map(|to| (to, f.var(f.constant(0u32))));
        f.count(0, read!(f.args(), TileArgs.count), 1, |at| {
            let [record, place] = [0, 4].map(|word| list.at(word).load::<u32>(at * QUAD_BYTES));
            let append = |(to, count): (crate::ir::Memory, crate::ir::Var<U32>), place: U32| {
                to.store_words(count.get() * QUAD_BYTES, &[record, place]);
                count.set(count.get() + place.gt(0xFFFF).select(1, 0));
            };
            if !split {
                return append(quads, place);
            }
            let pairs = place >> 16 | place >> 24;
            let each_pixel = || {
                for pixel in 0..4 {
                    append(pixels, ((place & 0xFFFF) + 4 * pixel) | (place >> pixel & FIRST_PIXEL << 16));
                }
            };
            f.if_else(((pairs | pairs >> 4) & 15).eq(15), || append(quads, place), each_pixel);
        });
        let progress = read!(f.args(), TileArgs.progress);
        put!(progress, Progress.quads = quads.1.get());
        put!(progress, Progress.pixels = pixels.1.get());
    })
}
