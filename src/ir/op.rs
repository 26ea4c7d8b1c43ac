//! The operations that define values. Their doc comments are their specification.
//!
//! Arithmetic on floats gives one NaN, [`Type::nan`], whatever its operands. What only moves a float or clears its sign
//! keeps its bits.

use smallvec::SmallVec;
use std::sync::Arc;

/// The result of an [`Op`], by its place in its routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(super) u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What one lane holds. Integers have no sign, their operations do. An address is an `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
        }
    }

    /// The constant with every bit set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    /// The integer that holds its bits in memory.
    pub fn integer(self) -> Type {
        if self.bits() == 64 { Type::I64 } else { Type::I32 }
    }

    /// The float of its size.
    pub fn float(self) -> Type {
        if self.bits() == 64 { Type::F64 } else { Type::F32 }
    }

    /// The bits of the canonical NaN of its size.
    pub fn nan(self) -> u64 {
        if self.bits() == 64 { 0x7FF8 << 48 } else { 0x7FC0 << 16 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    CountOnes,
    /// The width for zero.
    LeadingZeros,
    /// The width for zero.
    TrailingZeros,
    ReverseBits,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Changes nothing by these rules. CPUs make NaNs of their own, though, and generated code mends those only here,
    /// so this goes before whatever reads a float's bits.
    Canonical,
    /// Arithmetic that changes no number: it marks a value that arithmetic elsewhere made.
    Computed,
    /// Arithmetic that gives the nearest `f16`, as an `F32`.
    RoundToHalf,
    /// These four take an `I32` or an `I64`.
    SignedToFloat,
    UnsignedToFloat,
    SignedToDouble,
    UnsignedToDouble,
    /// These two take either float, and round towards zero. The result is unspecified if it does not fit.
    FloatToSigned,
    FloatToLong,
    /// The same for an `F32`, rounding to even.
    RoundToSigned,
    FloatToDouble,
    DoubleToFloat,
    /// These two keep the size.
    FloatToBits,
    BitsToFloat,
    /// Reads the low 16 bits.
    HalfToFloat,
    /// Rounds to nearest, and clears the high 16 bits.
    FloatToHalf,
    /// The same, rounding towards zero, so that what is finite stays so.
    FloatToHalfTowardZero,
    SignExtend,
    ZeroExtend,
    /// The low half of an `I64`.
    Narrow,
    /// One bit for each of the first 32 lanes, active or not.
    LaneBits,
    /// In how many lanes the operand is true, active or not.
    CountLanes,
    /// Whether the operand is true in some lane, active or not.
    AnyLane,
    /// The bits of an `I32` that are set in some lane, active or not.
    OrLanes,
    /// The line at which a float stopped being finite. Only [`Routine::trace_origins`](super::Routine) computes it.
    Origin,
}

impl Unary {
    pub fn result(self, operand: Type) -> Type {
        use Unary::*;
        match self {
            SignedToFloat | UnsignedToFloat | HalfToFloat | DoubleToFloat => Type::F32,
            SignedToDouble | UnsignedToDouble | FloatToDouble => Type::F64,
            FloatToSigned | RoundToSigned | FloatToHalf | FloatToHalfTowardZero => Type::I32,
            Narrow | LaneBits | CountLanes | Origin => Type::I32,
            FloatToLong | SignExtend | ZeroExtend => Type::I64,
            FloatToBits => operand.integer(),
            BitsToFloat => operand.float(),
            _ => operand,
        }
    }
}

/// In [`Binary::Bytes`], picks a zero.
pub const ZERO_BYTE: u8 = 8;

/// Both operands have one type. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The four divisions need a divisor that is not zero, and a quotient that fits.
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    /// The three shifts need a count below the width.
    Shl,
    Shr,
    Sar,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `if a < b { a } else { b }`, so `b` if either is NaN.
    FMin,
    /// `if a > b { a } else { b }`.
    FMax,
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    /// True if either is NaN; the other comparisons are false then.
    FNe,
    FLt,
    FLe,
    /// Takes each `I32` as two signed 16-bit numbers: `a.low * b.low + a.high * b.high`.
    Dot16,
    /// These four work on each unsigned 16-bit half of an `I32`.
    Sub16,
    SaturatingSub16,
    Min16,
    MulHigh16,
    /// Picks each byte of the result, lowest first: 0 to 3 from `a`, 4 to 7 from `b`, or [`ZERO_BYTE`].
    Bytes([u8; 4]),
}

impl Binary {
    pub fn result(self, operand: Type) -> Type {
        use Binary::*;
        if matches!(self, Eq | Ne | SLt | SLe | ULt | ULe | FEq | FNe | FLt | FLe) { Type::Bool } else { operand }
    }

    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul | Eq | Ne | FEq | FNe)
    }
}

/// A relaxed read-modify-write of one `I32` or `I64`, in lane order. It gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Sub,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    Exchange,
    /// Writes only if the old value equals the comparand.
    CompareExchange,
    /// These three take the bits as floats. The last two pass over a NaN, and put -0 below +0.
    FAdd,
    FMin,
    FMax,
}

/// Which of this thread's accesses a fence keeps in order, as other threads see them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    /// Earlier loads, before all that follows.
    Acquire,
    /// All that came before, before later stores.
    Release,
    AcquireRelease,
}

/// Who else touches a piece of memory, which decides what may be done to its loads and stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// Nobody writes it while the routine runs. Loads are shared and hoisted, even out of branches, so the address
    /// must be valid whether or not the load is reached.
    Constant,
    /// This thread's alone. An inactive lane may store back what it read, so its address must be valid too.
    Owned,
    /// Like `Owned`, but all lanes store, active or not.
    Spare,
    /// Other threads write beside it.
    Shared,
    /// Like `Shared`, and each load really happens.
    Volatile,
}

/// The size of what a lane loads or stores. The two small ones are zero-extended to `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Byte = 1,
    Half = 2,
    Word = 4,
    Long = 8,
}

/// `count` consecutive units at `base + offset`, which need no alignment.
///
/// A load may read up to 16 bytes from there, or from `base` where it is out of its limit, and discard the excess.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub base: Value,
    /// Unsigned bytes.
    pub offset: Value,
    /// Below 2 GiB. At this offset or past it, an access loads zeros and stores nothing.
    pub limit: Option<Value>,
    pub unit: Unit,
    /// Up to four, for words alone.
    pub count: u8,
    pub sharing: Sharing,
    pub locality: Locality,
}

/// A hint for the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Locality {
    Usual,
    /// Loads will soon come to the lines on either side of this one's.
    Wandering,
    /// A store may go past the caches, so that its line is not read first. If the lanes' units are consecutive, they must
    /// start at a multiple of their size together, or of 64. Other threads see it after this one's next lock or unlock.
    Streaming,
}

impl Unit {
    /// What a register holds it as.
    pub fn ty(self) -> Type {
        if self == Unit::Long { Type::I64 } else { Type::I32 }
    }

    /// The unit that holds the bits of a value.
    pub fn of(ty: Type) -> Unit {
        if ty.bits() == 64 { Unit::Long } else { Unit::Word }
    }
}

impl Access {
    pub fn bytes(&self) -> u32 {
        self.unit as u32 * u32::from(self.count)
    }

    /// Whether, with offsets of this shape, neighbouring lanes' units make a vector. Four words a lane do not count,
    /// since they are as quickly transposed.
    pub fn is_consecutive(&self, offset: super::Shape) -> bool {
        self.count <= 2 && offset.stride == self.bytes() && offset.group >= 4
    }

    /// For a load: one that also takes the few bytes up to the next lane's, and so is consecutive. Otherwise the same.
    pub fn spanning(&self, offset: super::Shape) -> Access {
        let has_gaps = matches!(offset.stride, 4 | 8) && self.bytes() < offset.stride;
        if has_gaps { Access { unit: Unit::Word, count: offset.stride as u8 / 4, ..*self } } else { self.clone() }
    }

    /// Whether a lane that does not act may have any offset at all.
    pub fn may_stray(&self) -> bool {
        self.limit.is_some() || matches!(self.sharing, Sharing::Shared | Sharing::Volatile)
    }

    pub(super) fn visit_operands(&mut self, visit: impl FnMut(&mut Value)) {
        [&mut self.base, &mut self.offset].into_iter().chain(&mut self.limit).for_each(visit);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a constant. It belongs to no block.
    Const(u64),
    /// An `I32` constant for each lane.
    Lanes(Arc<[u32]>),
    /// The address of constant words, which a load may overrun as usual.
    Table(Arc<[u32]>),
    /// The address of the caller's arguments.
    Args,
    /// The address of the scratch memory: the thread's watch, then private arrays.
    Scratch,
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// `a * b + c`, rounded once.
    Fma(Value, Value, Value),
    /// The second operand where the first is true, or else the third.
    Select(Value, Value, Value),
    /// Lane `i` of each group of four takes the value of lane `order[i]` of that group.
    Quad([u8; 4], Value),
    /// Within each group of this many lanes, 4 or 8, a lane takes the first operand from the lane that the low bits of
    /// its second operand name.
    Shuffle(u32, Value, Value),
    /// One lane's value, for all lanes.
    Lane(u32, Value),
    /// Whether the operand is true in some active lane.
    Any(Value),
    /// Whether this lane is active.
    Active,
    /// With a `count` above one, only [`Op::Part`] may use it.
    Load(Access),
    /// One word of a load.
    Part(u8, Value),
    /// The operation, its place, its operand and its comparand.
    Atomic(Atomic, Access, Value, Value),
    /// A variable's present value. Gone after optimisation.
    Get(super::VarId),
    /// Set by a statement: a block's result, or a parameter of a loop or subroutine.
    Bound,
}

impl Op {
    /// Whether it belongs to no block, and is visible everywhere.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Op::Const(_) | Op::Lanes(_) | Op::Table(_) | Op::Args | Op::Scratch)
    }

    /// Whether the result depends on the operands alone, so that it may be shared, moved or dropped.
    pub fn is_pure(&self) -> bool {
        match self {
            Op::Load(access) => access.sharing == Sharing::Constant,
            Op::Any(_) | Op::Active | Op::Atomic(..) | Op::Get(_) | Op::Bound => false,
            _ => true,
        }
    }

    /// Whether it is arithmetic on floats, which makes its own NaNs and does not care which it is given.
    pub fn is_float_arithmetic(&self) -> bool {
        use Binary::{FAdd, FDiv, FMul, FSub};
        use Unary::{Ceil, Computed, DoubleToFloat, FNeg, FloatToDouble, Floor, RoundEven, RoundToHalf, Sqrt, Trunc};
        match self {
            Op::Unary(FNeg | Sqrt | Floor | Ceil | Trunc | RoundEven | Computed, _) => true,
            Op::Unary(RoundToHalf | FloatToDouble | DoubleToFloat, _) => true,
            other => matches!(other, Op::Binary(FAdd | FSub | FMul | FDiv, ..) | Op::Fma(..)),
        }
    }

    #[inline]
    pub(super) fn visit_operands(&mut self, mut visit: impl FnMut(&mut Value)) {
        match self {
            Op::Const(_) | Op::Lanes(_) | Op::Table(_) | Op::Args | Op::Scratch => {}
            Op::Active | Op::Get(_) | Op::Bound => {}
            Op::Unary(_, a) | Op::Quad(_, a) | Op::Lane(_, a) | Op::Any(a) | Op::Part(_, a) => visit(a),
            Op::Binary(_, a, b) | Op::Shuffle(_, a, b) => [a, b].into_iter().for_each(visit),
            Op::Fma(a, b, c) | Op::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Op::Load(access) => access.visit_operands(visit),
            Op::Atomic(_, access, a, b) => {
                access.visit_operands(&mut visit);
                [a, b].into_iter().for_each(visit);
            }
        }
    }

    /// Every pass asks this of every operation, so it fills an array and grows nothing.
    #[inline]
    pub fn operands(&self) -> SmallVec<[Value; 5]> {
        let (mut operands, mut count) = ([Value(0); 5], 0);
        self.clone().visit_operands(|operand| {
            operands[count] = *operand;
            count += 1;
        });
        SmallVec::from_buf_and_len(operands, count)
    }
}
