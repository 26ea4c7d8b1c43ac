//! The operations that define values. Their doc comments are their specification.

use smallvec::{SmallVec, smallvec};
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
}

impl Type {
    /// The constant with every bit set.
    pub fn ones(self) -> u64 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::F32 => u32::MAX.into(),
            Type::I64 => u64::MAX,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Not,
    CountOnes,
    /// 32 for zero.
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
    /// Replaces a NaN that arithmetic made, whose bits differ between CPUs, with `f32::NAN`.
    Canonical,
    /// Changes nothing, but says that arithmetic elsewhere made the value.
    Computed,
    /// From `I32` or `I64`.
    SignedToFloat,
    UnsignedToFloat,
    /// Rounds towards zero. The result is unspecified if it does not fit an `i32`.
    FloatToSigned,
    FloatToBits,
    BitsToFloat,
    /// Reads the low 16 bits.
    HalfToFloat,
    /// Rounds to nearest, and clears the high 16 bits.
    FloatToHalf,
    SignExtend,
    ZeroExtend,
    /// The low half of an `I64`.
    Narrow,
    /// One bit for each of the first 32 lanes, active or not.
    LaneBits,
    /// Whether the operand is true in some lane, active or not.
    AnyLane,
    /// The line at which a float stopped being finite. Only [`Routine::trace_origins`](super::Routine) computes it.
    Origin,
}

impl Unary {
    pub fn result(self, operand: Type) -> Type {
        use Unary::*;
        match self {
            SignedToFloat | UnsignedToFloat | BitsToFloat | HalfToFloat => Type::F32,
            FloatToSigned | FloatToBits | FloatToHalf | Narrow | LaneBits | Origin => Type::I32,
            SignExtend | ZeroExtend => Type::I64,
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

/// A relaxed read-modify-write of one word, in lane order. It gives the old value.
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
}

/// Who else touches a piece of memory, which decides what may be done to its loads and stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// Nobody writes it while the routine runs. Loads are shared and hoisted, even out of branches, so the address
    /// must be valid whether or not the load is reached.
    Constant,
    /// This thread's alone. An inactive lane may store back what it read, so its address must be valid too.
    Owned,
    /// Like `Owned`, and nothing reads an inactive lane's place, so all lanes may store.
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
    /// A size in bytes below 2 GiB. An access that does not fit in it loads zeros and stores nothing.
    pub limit: Option<Value>,
    pub unit: Unit,
    /// Up to four, for words alone.
    pub count: u8,
    pub sharing: Sharing,
    /// A hint that loads will soon come to the cache lines on either side of this one's.
    pub prefetches: bool,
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

    /// Whether a lane that does not act may have any offset at all.
    pub fn may_stray(&self) -> bool {
        self.limit.is_some() || matches!(self.sharing, Sharing::Shared | Sharing::Volatile)
    }

    pub(super) fn operands_mut(&mut self) -> SmallVec<[&mut Value; 5]> {
        [&mut self.base, &mut self.offset].into_iter().chain(&mut self.limit).collect()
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

    pub(super) fn operands_mut(&mut self) -> SmallVec<[&mut Value; 5]> {
        match self {
            Op::Const(_) | Op::Lanes(_) | Op::Table(_) | Op::Args | Op::Scratch => smallvec![],
            Op::Active | Op::Get(_) | Op::Bound => smallvec![],
            Op::Unary(_, a) | Op::Quad(_, a) | Op::Lane(_, a) | Op::Any(a) | Op::Part(_, a) => smallvec![a],
            Op::Binary(_, a, b) => smallvec![a, b],
            Op::Fma(a, b, c) | Op::Select(a, b, c) => smallvec![a, b, c],
            Op::Load(access) => access.operands_mut(),
            Op::Atomic(_, access, a, b) => access.operands_mut().into_iter().chain([a, b]).collect(),
        }
    }

    pub fn operands(&self) -> SmallVec<[Value; 5]> {
        self.clone().operands_mut().into_iter().map(|value| *value).collect()
    }
}
