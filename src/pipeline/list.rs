//! The list of fragments that a tile has yet to shade.
//!
//! An item is a quad or, with [`Packing::Pixels`], one pixel. The list is three arrays of words, so that the items of a
//! vector load together:
//!
//! ```text
//!  records    │ the offset of the triangle's record in the arena                 │
//!  places     │ coverage, of up to four samples │ the offset in a plane of the tile │
//!  coverages  │ coverage, of eight samples; otherwise this array is not touched  │
//!              31                             16 15                               0
//! ```

use super::MAX_LANES;
use super::samples::Coverage;
use super::setup::ArenaOffset;
use super::tile::{PIXEL_BYTES, QUAD_BYTES, QUAD_ROW_BYTES, TILE};
use crate::ir::{Bool, Builder, F32, Memory, U32, Unit};

pub const QUADS_IN_TILE: u32 = TILE * TILE / 4;
/// A list with more than this takes no further triangle.
pub const QUADS_BEFORE_FLUSH: u32 = 6 * QUADS_IN_TILE;
/// The length of each array: three pixels of every quad that a list can have, and padding. That also leaves room for
/// the few empty quads that align a triangle's pairs.
const LIST_ITEMS: u32 = 3 * (QUADS_BEFORE_FLUSH + QUADS_IN_TILE) + 5 * MAX_LANES;
pub const LIST_BYTES: u32 = 3 * ARRAY_BYTES;
const ARRAY_BYTES: u32 = 4 * LIST_ITEMS;
/// The part of a place that is the offset.
const OFFSET_BITS: u32 = 0xFFFF;

/// An item's word in the first array. A pointer to it stands for the item, or for the list from there on.
#[repr(transparent)]
pub struct ListItem(ArenaOffset);

/// Where a list keeps coverage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListFormat {
    Narrow,
    Wide,
}

impl ListFormat {
    pub fn for_samples(samples: u32) -> Self {
        if samples <= Self::Narrow.most_samples() { Self::Narrow } else { Self::Wide }
    }

    pub fn most_samples(self) -> u32 {
        2 * self.coverage_bytes()
    }

    pub fn coverage_bytes(self) -> u32 {
        if self == Self::Narrow { 2 } else { 4 }
    }

    pub fn coverage_unit(self) -> Unit {
        if self == Self::Narrow { Unit::Half } else { Unit::Word }
    }

    /// # Safety
    ///
    /// `item` is in a list of this format.
    pub unsafe fn read_coverage(self, item: *const ListItem) -> u32 {
        // SAFETY: the caller's promise.
        unsafe {
            let coverage = item.byte_add(self.coverage_offset() as usize);
            if self == Self::Narrow { coverage.cast::<u16>().read().into() } else { coverage.cast::<u32>().read() }
        }
    }

    /// For each array in use, its distance from the first in bytes, and the bits of its words that are not coverage.
    pub fn arrays(self) -> &'static [(u32, u32)] {
        match self {
            Self::Narrow => &[(0, u32::MAX), (ARRAY_BYTES, OFFSET_BITS)],
            Self::Wide => &[(0, u32::MAX), (ARRAY_BYTES, u32::MAX), (2 * ARRAY_BYTES, 0)],
        }
    }

    /// How far an item's coverage is from its record, in bytes.
    pub fn coverage_offset(self) -> u32 {
        if self == Self::Narrow { ARRAY_BYTES + 2 } else { 2 * ARRAY_BYTES }
    }
}

/// What fills a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    Quads,
    /// For shaders that take no derivative, so that the edges of small triangles leave no lane idle.
    Pixels,
}

impl Packing {
    pub fn lanes_per_item(self) -> u32 {
        if self == Self::Quads { 4 } else { 1 }
    }
}

/// A quad or a pixel of one triangle.
#[derive(Clone, Copy)]
pub struct Fragment<'f> {
    pub record: U32<'f>,
    /// In a plane of the tile.
    pub offset: U32<'f>,
    pub coverage: Coverage<'f>,
}

impl<'f> Fragment<'f> {
    /// One of a quad's pixels.
    pub fn pixel(self, pixel: U32<'f>) -> Self {
        Self { offset: self.offset + pixel * PIXEL_BYTES, coverage: self.coverage.of_pixel(pixel), ..self }
    }
}

/// A narrow list's word for a fragment.
pub fn place<T: std::ops::Shl<u32, Output = T> + std::ops::BitOr<Output = T>>(offset: T, coverage: T) -> T {
    coverage << 16 | offset
}

#[derive(Clone, Copy)]
pub struct FragmentList<'f> {
    pub memory: Memory<'f>,
    pub format: ListFormat,
}

impl<'f> FragmentList<'f> {
    pub fn records(self) -> Memory<'f> {
        self.memory
    }

    pub fn places(self) -> Memory<'f> {
        self.memory.at(ARRAY_BYTES)
    }

    /// Each item's is one [`ListFormat::coverage_unit`], four bytes after the last's.
    pub fn coverages(self) -> Memory<'f> {
        self.memory.at(self.format.coverage_offset())
    }

    /// The list without its first items.
    pub fn skip(self, items: U32<'f>) -> Self {
        Self { memory: self.memory.at(items * 4), ..self }
    }

    pub fn get(self, index: U32<'f>) -> Fragment<'f> {
        let place: U32 = self.places().load(index * 4);
        let coverage = match self.format {
            ListFormat::Narrow => place >> 16,
            ListFormat::Wide => self.coverages().load(index * 4),
        };
        Fragment { record: self.records().load(index * 4), offset: place & OFFSET_BITS, coverage: Coverage(coverage) }
    }

    pub fn set(self, index: U32<'f>, fragment: Fragment<'f>) {
        self.records().store(index * 4, fragment.record);
        self.set_place(index, fragment.offset, fragment.coverage);
    }

    pub fn set_place(self, index: U32<'f>, offset: U32<'f>, coverage: Coverage<'f>) {
        if self.format == ListFormat::Narrow {
            return self.places().store(index * 4, place(offset, coverage.0));
        }
        self.places().store(index * 4, offset);
        self.coverages().store(index * 4, coverage.0);
    }

    /// The items of the vector that starts at lane `first`.
    pub fn vector(self, packing: Packing, first: U32<'f>) -> ListedVector<'f> {
        let list = Self { memory: self.memory.at(first * (4 / packing.lanes_per_item())), ..self };
        ListedVector { list, packing }
    }
}

/// The part of a list that fills one vector.
#[derive(Clone, Copy)]
pub struct ListedVector<'f> {
    list: FragmentList<'f>,
    packing: Packing,
}

impl<'f> ListedVector<'f> {
    fn builder(self) -> &'f Builder {
        self.list.memory.builder()
    }

    /// Each lane's item.
    fn items(self) -> Fragment<'f> {
        self.list.get(self.builder().per_lane(|lane| lane / self.packing.lanes_per_item()))
    }

    /// Which pixel of its item each lane has.
    fn pixel_in_item(self) -> U32<'f> {
        self.builder().per_lane(|lane| lane % self.packing.lanes_per_item())
    }

    /// Each lane's pixel.
    pub fn pixels(self) -> Fragment<'f> {
        self.items().pixel(self.pixel_in_item())
    }

    /// The centre of each lane's pixel, in a tile whose first pixel is `origin`.
    pub fn centres(self, origin: [U32<'f>; 2]) -> [F32<'f>; 2] {
        let offset = self.items().offset;
        let in_quad = if self.packing == Packing::Quads { self.pixel_in_item() } else { offset / PIXEL_BYTES };
        // Along an axis: the bits of an offset that count quads, and the bytes from one quad to the next.
        let axes = [(QUAD_ROW_BYTES - QUAD_BYTES, QUAD_BYTES), (OFFSET_BITS & !(QUAD_ROW_BYTES - 1), QUAD_ROW_BYTES)];
        [0, 1].map(|axis| {
            let (bits, quad_step) = axes[axis];
            let first_centre = origin[axis].signed().to_f32() + 0.5;
            let in_first_quad = in_quad.field(axis as u32, 1).signed().to_f32() + first_centre;
            (offset & bits).signed().to_f32().mul_add(2.0 / quad_step as f32, in_first_quad)
        })
    }

    /// One of the vector's quads, the same in all lanes.
    pub fn quad(self, quad: u32) -> Fragment<'f> {
        self.list.get(self.builder().constant(quad))
    }

    /// Whether all quads are of one triangle, whose quads are always together in the list.
    pub fn is_one_triangle(self) -> Bool<'f> {
        self.quad(0).record.eq(self.quad(self.builder().lanes() / 4 - 1).record)
    }

    /// Runs `body` once for all quads or, if two of them `collide`, for each in turn. It gets a mask of its lanes.
    pub fn in_turns<R>(
        self,
        collide: impl Fn(Fragment<'f>, Fragment<'f>) -> Bool<'f>,
        body: impl FnOnce(U32<'f>) -> R,
    ) -> R {
        let f = self.builder();
        let quads = f.lanes() / 4;
        let any_pair = || {
            let pairs = (0..quads).flat_map(|a| (0..a).map(move |b| (a, b)));
            pairs.fold(f.constant(false), |found, (a, b)| found | collide(self.quad(a), self.quad(b)))
        };
        let must_take_turns = f.choose((!self.is_one_triangle()).any(), any_pair, || f.constant(false));

        // The turn after the last quad's is that of all.
        let mask = |turn, lane| if turn == quads || lane / 4 == turn { u32::MAX } else { 0 };
        let masks = f.table((0..=quads).flat_map(|turn| (0..f.lanes()).map(move |lane| mask(turn, lane))).collect());
        let turn = f.var(must_take_turns.select(0, quads));
        f.repeat(|done| {
            let result = body(masks.load((turn.get() * f.lanes() + f.lane()) * 4));
            turn.set(turn.get() + 1);
            f.exit_if(turn.get().ge(quads), done);
            result
        })
    }
}
