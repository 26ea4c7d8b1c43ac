//! The list of quads that a tile has yet to shade, and the routines that thin it out.
//!
//! Shading is put off for as long as the list has room. Walking it backwards then shows which samples a later opaque
//! draw overwrites, with no buffer of primitives' numbers, and what is left fills vectors from many triangles.

use super::MAX_LANES;
use super::args::{put, read};
use super::constants::DrawConstants;
use super::edges::Entry;
use super::resources::Slot;
use super::state::MAX_COLOR_TARGETS;
use super::tile::{QUAD_ROW_BYTES, TILE};
use crate::ir::{Bool, Builder, F32, Memory, Routine, Sharing, U32, Unit, Var};

/// A list is two arrays of words, this far apart. The first has each item's record. The second has its *place*: its
/// offset in a plane of the tile and, in the high half, its coverage, as bit `4 * sample + pixel`.
///
/// An item is a quad or, with [`Packing::Pixels`], the first pixel of one. Once hidden samples are gone, a list has at
/// most one for each sample of the tile. Padding follows.
pub const LIST_ITEMS: u32 = 4 * TILE * TILE + 5 * MAX_LANES;
/// A list with more than this takes no further triangle.
pub const QUADS_BEFORE_FLUSH: u32 = 6 * 1024;
pub const QUADS_IN_TILE: u32 = TILE * TILE / 4;
/// The bits of a quad's coverage that belong to its first pixel.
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
    /// Those that are prepared, followed by at least [`PREFETCHED_AHEAD`](super::cover::PREFETCHED_AHEAD) more.
    pub entries: *const Entry,
    pub record_bytes: u32,
    /// The sample that is being shaded, where each is shaded by itself.
    pub sample: u32,
    /// Whether the quads of `list` hide what is behind them.
    pub opaque: u32,
    pub progress: *mut Progress,
    pub pixels: *mut u32,
    /// For each quad of the tile, the samples that something later overwrites.
    pub hidden: *mut u16,
    pub prepared: *mut u8,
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
    /// The pixel's centre in the picture.
    pub centre: [F32<'f>; 2],
}

/// See [`LIST_ITEMS`].
#[derive(Clone, Copy)]
pub struct List<'f>(pub Memory<'f>);

impl<'f> List<'f> {
    /// The list that a stage is to work through.
    pub fn given(f: &'f Builder, sharing: Sharing) -> Self {
        List(read!(f.args(), TileArgs.list).address().memory(sharing))
    }

    pub fn records(self) -> Memory<'f> {
        self.0
    }

    pub fn places(self) -> Memory<'f> {
        self.0.at(4 * LIST_ITEMS)
    }

    /// Its record and its place.
    pub fn item(self, at: U32<'f>) -> [U32<'f>; 2] {
        [self.records(), self.places()].map(|words| words.load(at * 4))
    }

    /// The item of one quad of the vector that starts at lane `first`.
    pub fn quad(first: U32<'f>, quad: u32) -> [U32<'f>; 2] {
        let list = Self::given(first.builder(), Sharing::Constant);
        [list.records(), list.places()].map(|words| words.at(first).load(quad * 4))
    }
}

impl Packing {
    pub fn lanes_per_item(self) -> u32 {
        if self == Self::Quads { 4 } else { 1 }
    }

    /// The vector that starts at lane `first` of the list.
    pub fn lanes(self, first: U32<'_>) -> Lanes<'_> {
        let (f, each) = (first.builder(), self.lanes_per_item());
        let (list, item) = (List::given(f, Sharing::Constant), f.per_lane(|lane| lane / each * 4));
        let [record, place] =
            [list.records(), list.places()].map(|words| words.at(first * (4 / each)).load::<u32>(item));
        let pixel = f.per_lane(|lane| lane % each);
        let centre = [(QUAD_ROW_BYTES - 16, 8, 0), (0xFFFF & !(QUAD_ROW_BYTES - 1), QUAD_ROW_BYTES / 2, 1)].map(
            |(bits, step, axis)| {
                let in_quad = if self == Self::Quads { pixel } else { place >> 2 }.field(axis, 1).signed().to_f32();
                let corner = read!(f.args(), TileArgs.origin)[axis as usize].signed().to_f32() + 0.5;
                (place & bits).signed().to_f32().mul_add(1.0 / step as f32, in_quad + corner)
            },
        );
        Lanes { record, offset: (place & 0xFFFF) + pixel * 4, coverage: place >> (pixel + 16) & FIRST_PIXEL, centre }
    }
}

/// Clears the hidden samples of the list's quads, last first. Counts in [`Progress::quads`] those that have some left.
pub fn hide() -> Routine {
    Builder::build("hide", SCALAR, |f| {
        let (count, hidden) = (read!(f.args(), TileArgs.count), read!(f.args(), TileArgs.hidden));
        let (places, left) = (List::given(f, Sharing::Owned).places(), f.var(f.constant(0u32)));
        let opaque = read!(f.args(), TileArgs.opaque).ne(0).select(u32::MAX, 0);
        f.count(0, count, 1, |from_end| {
            let place = places.at((count - 1 - from_end) * 4);
            let (quad, coverage) = (place.load_unit(0, Unit::Half) / 8, place.load_unit(2, Unit::Half));
            let behind = hidden.load_unit(quad, Unit::Half);
            place.store_unit(2, Unit::Half, coverage & !behind);
            hidden.store_unit(quad, Unit::Half, behind | (coverage & opaque));
            left.set(left.get() + (coverage & !behind).ne(0).select(1, 0));
        });
        put!(read!(f.args(), TileArgs.progress), Progress.quads = left.get());
    })
}

/// Moves the list's quads that are not empty to its front. To `split` is to send those that lack a pixel to
/// [`TileArgs::pixels`] instead.
pub fn pack(split: bool) -> Routine {
    Builder::build("pack", SCALAR, |f| {
        let (list, pixels) = (List::given(f, Sharing::Owned), List(read!(f.args(), TileArgs.pixels)));
        let partial = List(f.scratch(2 * 4 * LIST_ITEMS));
        let [quad_count, partial_count, pixel_count] = [(); 3].map(|()| f.var(f.constant(0u32)));
        f.count(0, read!(f.args(), TileArgs.count), 1, |at| {
            let [record, place] = list.item(at);
            let (pairs, shows) = (place >> 16 | place >> 24, place.gt(0xFFFF));
            let is_whole = if split { ((pairs | pairs >> 4) & 15).eq(15) } else { shows };
            append(list, &quad_count, [record, place], is_whole);
            if split {
                append(partial, &partial_count, [record, place], shows & !is_whole);
            }
        });
        f.count(0, partial_count.get(), 1, |at| {
            let [record, place] = partial.item(at);
            for pixel in 0..4 {
                let coverage = place >> pixel & FIRST_PIXEL << 16;
                append(pixels, &pixel_count, [record, ((place & 0xFFFF) + 4 * pixel) | coverage], coverage.ne(0));
            }
        });
        let progress = read!(f.args(), TileArgs.progress);
        put!(progress, Progress.quads = quad_count.get());
        put!(progress, Progress.pixels = pixel_count.get());
    })
}

/// Writes an item, and counts it if it is `wanted`. A branch could not be predicted.
fn append<'f>(list: List<'f>, count: &Var<'f, U32<'f>>, [record, place]: [U32<'f>; 2], wanted: Bool<'f>) {
    list.records().store(count.get() * 4, record);
    list.places().store(count.get() * 4, place);
    count.set(count.get() + wanted.select(1, 0));
}
