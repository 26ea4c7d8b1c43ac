//! What the emitter needs of a code generator.

use super::Regs;
use crate::ir::{Access, Atomic, Binary, Ordering, Routine, SubroutineId, Type, Unary, Value};

/// What a [`Backend::Reg`] holds: a scalar, or one register's worth of lanes. A vector of `Bool` is a mask.
#[derive(Clone, Copy)]
pub struct RegType {
    pub ty: Type,
    pub is_vector: bool,
}

impl RegType {
    pub fn scalar(ty: Type) -> Self {
        Self { ty, is_vector: false }
    }

    pub fn vector(ty: Type) -> Self {
        Self { ty, is_vector: true }
    }

    /// What it takes in memory, where a register has `width` lanes.
    pub fn bytes(self, width: u32) -> u32 {
        self.ty.bits().max(32) / 8 * if self.is_vector { width } else { 1 }
    }
}

/// Writes one function. It drops what has no effect and is never used.
pub trait Backend {
    /// A value that never changes, of some [`RegType`].
    type Reg: Copy;
    type Variable: Copy;
    type Pointer: Copy;
    type Block: Copy;
    type Region;

    fn type_of(&self, reg: Self::Reg) -> RegType;
    /// A scalar.
    fn constant(&self, ty: Type, bits: u64) -> Self::Reg;
    /// A vector with these words.
    fn words(&self, words: &[u32]) -> Self::Reg;
    /// The address of the words, which `value` tells from other tables.
    fn table(&self, value: Value, words: &[u32]) -> Self::Reg;
    /// The routine's arguments.
    fn args(&self) -> Self::Pointer;
    fn scratch(&self) -> Self::Pointer;

    /// The operands of these four are all scalars or all vectors.
    fn unary(&self, op: Unary, a: Self::Reg) -> Self::Reg;
    fn binary(&self, op: Binary, a: Self::Reg, b: Self::Reg) -> Self::Reg;
    fn fma(&self, operands: [Self::Reg; 3]) -> Self::Reg;
    fn select(&self, condition: Self::Reg, a: Self::Reg, b: Self::Reg) -> Self::Reg;
    /// The low or high half of each word as a float, if there is a quicker way than by arithmetic.
    fn widen_halves(&self, _words: &[Self::Reg], _high: bool) -> Option<Regs<Self>> {
        None
    }

    fn broadcast(&self, scalar: Self::Reg) -> Self::Reg;
    fn extract(&self, ty: Type, vector: Self::Reg, lane: u32) -> Self::Reg;
    /// Every lane of a vector of words.
    fn take_apart(&self, words: Self::Reg) -> Vec<Self::Reg>;
    /// As [`Op::Shuffle`](crate::ir::Op::Shuffle), for sources below `size`.
    fn shuffle(&self, size: u32, regs: &[Self::Reg], sources: &[Self::Reg]) -> Regs<Self>;
    /// The same, for sources that are known.
    fn permute(&self, size: u32, regs: &[Self::Reg], source: impl Fn(u32) -> u32) -> Regs<Self>;
    /// Whether some lane of a mask is true.
    fn any(&self, mask: Self::Reg) -> Self::Reg;
    /// An `I64` with a bit for each lane.
    fn lane_bits(&self, mask: &[Self::Reg]) -> Self::Reg;

    /// Addresses are 64-bit integers until they are used.
    fn pointer(&self, address: Self::Reg) -> Self::Pointer;
    fn address(&self, pointer: Self::Pointer) -> Self::Reg;
    /// Moves on by an unsigned word of bytes.
    fn offset(&self, pointer: Self::Pointer, bytes: Self::Reg) -> Self::Pointer;
    fn offset_by(&self, pointer: Self::Pointer, bytes: i64) -> Self::Pointer;
    fn select_pointer(&self, condition: Self::Reg, a: Self::Pointer, b: Self::Pointer) -> Self::Pointer;
    /// Room for `count` of a type, until the function returns.
    fn stack_slot(&self, ty: RegType, count: u32) -> Self::Pointer;
    fn load(&self, ty: RegType, pointer: Self::Pointer, volatile: bool) -> Self::Reg;
    fn store(&self, pointer: Self::Pointer, value: Self::Reg);
    fn prefetch(&self, pointer: Self::Pointer, to_write: bool);

    /// These two move one of an access's units, as a scalar.
    fn load_unit(&self, access: &Access, pointer: Self::Pointer) -> Self::Reg;
    fn store_unit(&self, access: &Access, pointer: Self::Pointer, value: Self::Reg);
    /// A vector for each of an access's words, from a pointer for each run of lanes.
    fn gather(&self, access: &Access, pointers: &[Self::Pointer]) -> Regs<Self>;
    /// Stores a vector for each word, to a pointer for each lane in turn.
    fn scatter(&self, access: &Access, pointers: impl Iterator<Item = Self::Pointer>, words: &[Self::Reg]);
    /// Whether the next two take this access. They have a pointer for each group of lanes whose units are neighbours.
    fn moves_groups(&self, access: &Access) -> bool;
    /// Lanes outside the mask get zeros.
    fn load_groups(&self, access: &Access, pointers: &[Self::Pointer], mask: Option<Self::Reg>) -> Regs<Self>;
    fn store_groups(&self, access: &Access, pointers: &[Self::Pointer], words: &[Self::Reg], mask: Option<Self::Reg>);
    /// Whether such an access pays for a branch that spares it a full mask.
    fn avoids_mask(&self, access: &Access) -> bool;

    fn fence(&self, ordering: Ordering);
    /// An atomic compare-and-exchange. It gives what the memory held.
    fn swap_if(&self, pointer: Self::Pointer, expected: Self::Reg, new: Self::Reg) -> Self::Reg;
    /// The same for an update, if that is quicker than a loop of [`Self::swap_if`].
    fn update(&self, _op: Atomic, _pointer: Self::Pointer, _operand: Self::Reg) -> Option<Self::Reg> {
        None
    }

    fn variable(&self, ty: RegType) -> Self::Variable;
    fn get(&self, variable: Self::Variable, ty: RegType) -> Self::Reg;
    fn set(&self, variable: Self::Variable, value: Self::Reg);

    fn block(&self, name: &str) -> Self::Block;
    /// Goes on in `block`. The code before it ends in a jump.
    fn enter(&self, block: Self::Block);
    fn jump(&self, to: Self::Block);
    /// Jumps to `otherwise` unless `condition` holds.
    fn guard(&self, condition: Self::Reg, otherwise: Self::Block);
    /// The same, where it nearly always holds.
    fn expect(&self, condition: Self::Reg, otherwise: Self::Block) {
        self.guard(condition, otherwise);
    }
    /// Jumps to the block at `index`, or to `otherwise` if there is none.
    fn switch(&self, index: Self::Reg, blocks: &[Self::Block], otherwise: Self::Block);
    /// The present place, through which every path to the block that closes the region comes.
    fn open_region(&self) -> Self::Region;
    fn close_region(&self, region: Self::Region, end: Self::Block);

    /// Those of a subroutine.
    fn parameters(&self, types: &[RegType]) -> Vec<Self::Reg>;
    fn call(&self, callee: SubroutineId, args: &[Self::Reg], results: &[RegType]) -> Vec<Self::Reg>;
    fn run(&self, other: &Routine, args: Self::Pointer);
    /// Returns these results.
    fn give(&self, results: &[Self::Reg]);
    /// Returns with any results, unless `condition` holds.
    fn leave_unless(&self, condition: Self::Reg);

    /// Marks what follows with a line of the source, for listings.
    fn set_line(&self, _line: u32) {}

    /// A constant, in every lane if the type is a vector.
    fn constant_of(&self, ty: RegType, bits: u64) -> Self::Reg {
        let scalar = self.constant(ty.ty, bits);
        if ty.is_vector { self.broadcast(scalar) } else { scalar }
    }

    fn constant_like(&self, like: Self::Reg, bits: u64) -> Self::Reg {
        self.constant_of(self.type_of(like), bits)
    }

    fn with_constant(&self, op: Binary, a: Self::Reg, bits: u64) -> Self::Reg {
        self.binary(op, a, self.constant_like(a, bits))
    }
}
