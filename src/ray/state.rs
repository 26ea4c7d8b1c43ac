//! The memory of a query, in blocks of up to [`RAYS`] rays.
//!
//! ```text
//! │ head │ rows, with a value for each ray │ ray 0: tests, items, distances │ ray 1 ...
//! ```
//!
//! A shader reads a row as vectors. The traversal reads one ray's value as a scalar, or those of eight as a vector.

use std::array::from_fn;
use std::marker::PhantomData;

use super::layout::{LEVELS, WIDTH};
use super::structure::{Item, Structure};
use crate::address::AddressTable;
use crate::ir::{Bool, Memory, Operand, Scalar, Sharing, U32, Val};

/// A bit of a word for each.
pub const RAYS: u32 = 32;
/// Each level of both structures leaves all but one of a node's children. The rest is for the bottom entry and a whole
/// vector past the top, and makes a ray's bytes an odd number of cache lines.
pub const STACK_ENTRIES: u32 = (2 * LEVELS * (WIDTH - 1) + 3 * WIDTH) as u32;
pub const BLOCK_BYTES: u32 = block_bytes(RAYS);

const HEAD_BYTES: u32 = 64;
const ROW_BYTES: u32 = 4 * RAYS;
const ROWS_BYTES: u32 = 88 * ROW_BYTES;
const VECTOR_BYTES: u32 = 4 * WIDTH as u32;
const TESTS_BYTES: u32 = 4 * VECTOR_BYTES;
const RAY_BYTES: u32 = TESTS_BYTES + 2 * 4 * STACK_ENTRIES;

/// The traversal touches the memory of whole vectors of rays.
pub const fn block_bytes(rays: u32) -> u32 {
    HEAD_BYTES + ROWS_BYTES + rays.next_multiple_of(WIDTH as u32) * RAY_BYTES
}

/// SPIR-V's ray flags.
pub mod flag {
    pub const OPAQUE: u32 = 0x1;
    pub const NOT_OPAQUE: u32 = 0x2;
    pub const END_ON_FIRST_HIT: u32 = 0x4;
    pub const CULL_BACK: u32 = 0x10;
    pub const CULL_FRONT: u32 = 0x20;
    pub const CULL_OPAQUE: u32 = 0x40;
    pub const CULL_NOT_OPAQUE: u32 = 0x80;
    pub const SKIP_TRIANGLES: u32 = 0x100;
    pub const SKIP_BOXES: u32 = 0x200;
}

/// What a [`Hit`] is, by SPIR-V's numbers for a committed one.
pub mod kind {
    pub const NONE: u32 = 0;
    pub const TRIANGLE: u32 = 1;
    pub const BOX: u32 = 2;
}

/// What all rays of a block share.
#[derive(Clone, Copy)]
pub struct Head<'f>(pub Memory<'f>);

impl<'f> Head<'f> {
    pub fn set(self, table: AddressTable<'f>, rays: u32) {
        self.0.store(0, table.entries.address());
        self.0.store(8, table.bytes);
        self.0.store(12, self.0.builder().constant(rays));
    }

    pub fn table(self) -> AddressTable<'f> {
        AddressTable { entries: self.0.pointer(0).memory(Sharing::Constant), bytes: self.0.load(8) }
    }

    pub fn rays(self) -> U32<'f> {
        self.0.load(12)
    }
}

/// Each lane's place in a row.
#[derive(Clone, Copy)]
pub struct Cell<'f, T> {
    rows: Rows<'f>,
    scalar: PhantomData<T>,
}

impl<'f, T: Scalar> Cell<'f, T> {
    pub fn get(self) -> Val<'f, T> {
        self.rows.block.at(self.rows.next).load(self.offset())
    }

    pub fn set(self, value: impl Operand<'f, T>) {
        self.store(self.rows.block, value);
    }

    /// Sets it in every lane, active or not.
    pub fn initialize(self, value: impl Operand<'f, T>) {
        self.store(self.rows.block.address().memory(Sharing::Spare), value);
    }

    fn store(self, block: Memory<'f>, value: impl Operand<'f, T>) {
        block.at(self.rows.next).store(self.offset(), value.val(block.builder()));
    }

    fn offset(self) -> U32<'f> {
        self.rows.column * (T::TYPE.bits() / 32)
    }
}

pub fn set_all<'f, T: Scalar, const N: usize>(cells: [Cell<'f, T>; N], values: [Val<'f, T>; N]) {
    cells.into_iter().zip(values).for_each(|(cell, value)| cell.set(value));
}

/// Hands out rows in turn.
#[derive(Clone, Copy)]
struct Rows<'f> {
    block: Memory<'f>,
    /// Where each lane's word is in a row.
    column: U32<'f>,
    next: u32,
}

impl<'f> Rows<'f> {
    fn one<T: Scalar>(&mut self) -> Cell<'f, T> {
        let cell = Cell { rows: *self, scalar: PhantomData };
        self.next += ROW_BYTES * T::TYPE.bits() / 32;
        assert!(self.next <= HEAD_BYTES + ROWS_BYTES, "the block has room for its rows");
        cell
    }

    fn several<T: Scalar, const N: usize>(&mut self) -> [Cell<'f, T>; N] {
        from_fn(|_| self.one())
    }

    fn pair<R>(&mut self, take: fn(&mut Self) -> R) -> Pair<'f, R> {
        let start = *self;
        take(self);
        let bytes = self.next - start.next;
        take(self);
        Pair { start, bytes, take }
    }
}

/// Two groups of the same rows, between which a step can choose without a branch.
#[derive(Clone, Copy)]
pub struct Pair<'f, R> {
    start: Rows<'f>,
    bytes: u32,
    take: fn(&mut Rows<'f>) -> R,
}

impl<'f, R> Pair<'f, R> {
    fn half(&self, is_second: bool) -> R {
        (self.take)(&mut Rows { next: self.start.next + u32::from(is_second) * self.bytes, ..self.start })
    }

    pub fn second_if(&self, condition: Bool<'f>) -> R {
        (self.take)(&mut Rows { block: self.start.block.at(condition.select(self.bytes, 0)), ..self.start })
    }
}

/// A ray in the space of one structure, ready to be tested against boxes.
#[derive(Clone, Copy)]
pub struct Frame<'f> {
    pub start: Cell<'f, i64>,
    pub last: Cell<'f, u32>,
    /// A plane at `p` is `p * inverse + term` away. The two terms err towards a hit.
    pub inverse: [Cell<'f, f32>; 3],
    pub near_term: [Cell<'f, f32>; 3],
    pub far_term: [Cell<'f, f32>; 3],
    /// Where a node has the planes that the ray meets first, and its order for the ray's octant.
    pub near_planes: [Cell<'f, u32>; 3],
    pub order: Cell<'f, u32>,
}

impl<'f> Frame<'f> {
    fn take(rows: &mut Rows<'f>) -> Self {
        Self {
            start: rows.one(),
            last: rows.one(),
            inverse: rows.several(),
            near_term: rows.several(),
            far_term: rows.several(),
            near_planes: rows.several(),
            order: rows.one(),
        }
    }

    pub fn structure(self) -> Structure<'f> {
        Structure { start: self.start.get().memory(Sharing::Constant), last: self.last.get() }
    }
}

/// A ray in an instance's space, ready to be tested against triangles. Its direction is longest along the last axis.
#[derive(Clone, Copy)]
pub struct Shear<'f> {
    pub axes: [Cell<'f, u32>; 3],
    pub origin: [Cell<'f, f32>; 3],
    /// What takes the direction to (0, 0, 1): two factors for the last coordinate to add to the others, and its own.
    pub factors: [Cell<'f, f32>; 3],
}

/// What the flags of a ray and an instance make of a primitive. Each is four bits: the two high ones are for opaque
/// geometry, and the two odd ones for a positive determinant.
#[derive(Clone, Copy)]
pub struct Rules<'f> {
    pub opaque: Cell<'f, u32>,
    pub front: Cell<'f, u32>,
    pub kept: Cell<'f, u32>,
}

/// A candidate, or the committed intersection.
#[derive(Clone, Copy)]
pub struct Hit<'f> {
    pub kind: Cell<'f, u32>,
    /// Until something is committed, the end of the ray.
    pub distance: Cell<'f, f32>,
    /// Two items.
    pub instance: Cell<'f, u32>,
    pub leaf: Cell<'f, u32>,
    pub slot: Cell<'f, u32>,
    pub name: [Cell<'f, u32>; 2],
    pub barycentrics: [Cell<'f, f32>; 2],
    /// 1 if a triangle faces the ray, or if a box is opaque.
    pub quality: Cell<'f, u32>,
}

impl<'f> Hit<'f> {
    fn take(rows: &mut Rows<'f>) -> Self {
        Self {
            kind: rows.one(),
            distance: rows.one(),
            instance: rows.one(),
            leaf: rows.one(),
            slot: rows.one(),
            name: rows.several(),
            barycentrics: rows.several(),
            quality: rows.one(),
        }
    }
}

/// The state of each lane's ray.
#[derive(Clone, Copy)]
pub struct State<'f> {
    pub flags: Cell<'f, u32>,
    pub mask: Cell<'f, u32>,
    pub origin: [Cell<'f, f32>; 3],
    pub direction: [Cell<'f, f32>; 3],
    pub least_distance: Cell<'f, f32>,
    pub address: [Cell<'f, u32>; 2],
    /// 1 if it takes part in this call of the traversal.
    pub proceeds: Cell<'f, u32>,
    /// What it visits next, and where that is.
    pub item: Cell<'f, u32>,
    pub place: Cell<'f, i64>,
    /// How many entries its stack has.
    pub height: Cell<'f, u32>,
    /// The instance that it is in, its last leaf, and a bit for each triangle there that it has yet to report.
    pub instance: Cell<'f, u32>,
    pub leaf: Cell<'f, u32>,
    pub pending: Cell<'f, u32>,
    pub shear: Shear<'f>,
    pub rules: Rules<'f>,
    /// The instance's, then the world's.
    pub frames: Pair<'f, Frame<'f>>,
    /// The candidate, then the committed one.
    pub hits: Pair<'f, Hit<'f>>,
    rows: Rows<'f>,
}

impl<'f> State<'f> {
    /// `column` is four times each lane's ray.
    pub fn new(block: Memory<'f>, column: U32<'f>) -> Self {
        let rows = &mut Rows { block, column, next: HEAD_BYTES };
        Self {
            flags: rows.one(),
            mask: rows.one(),
            origin: rows.several(),
            direction: rows.several(),
            least_distance: rows.one(),
            address: rows.several(),
            proceeds: rows.one(),
            item: rows.one(),
            place: rows.one(),
            height: rows.one(),
            instance: rows.one(),
            leaf: rows.one(),
            pending: rows.one(),
            shear: Shear { axes: rows.several(), origin: rows.several(), factors: rows.several() },
            rules: Rules { opaque: rows.one(), front: rows.one(), kept: rows.one() },
            frames: rows.pair(Frame::take),
            hits: rows.pair(Hit::take),
            rows: *rows,
        }
    }

    pub fn object(&self) -> Frame<'f> {
        self.frames.half(false)
    }

    pub fn world(&self) -> Frame<'f> {
        self.frames.half(true)
    }

    pub fn candidate(&self) -> Hit<'f> {
        self.hits.half(false)
    }

    pub fn committed(&self) -> Hit<'f> {
        self.hits.half(true)
    }

    pub fn next_item(&self) -> Item<'f> {
        Item(self.item.get())
    }

    pub fn has(&self, flag: u32) -> Bool<'f> {
        (self.flags.get() & flag).ne(0)
    }

    /// A vector each for what the last leaf's triangles gave: distances, determinants, and two edge functions.
    pub fn tests(&self) -> [Memory<'f>; 4] {
        from_fn(|at| self.own().at(at as u32 * VECTOR_BYTES))
    }

    /// The items on its stack, and how far away each begins.
    pub fn stack(&self) -> [Memory<'f>; 2] {
        from_fn(|at| self.own().at(TESTS_BYTES + at as u32 * 4 * STACK_ENTRIES))
    }

    fn own(&self) -> Memory<'f> {
        self.rows.block.at(self.rows.column * (RAY_BYTES / 4)).at(HEAD_BYTES + ROWS_BYTES)
    }
}
