//! Typed values, and the operations on them that have no operator.

use super::{Builder, Bundle};
use crate::ir::{Binary, Op, Type, Unary, Value};
use std::marker::PhantomData;

/// A Rust type that a lane can hold.
pub trait Scalar: Copy + 'static {
    const TYPE: Type;
    /// How it does `==`, `!=`, `<`, `<=`, `min` and `max`.
    const ORDER: [Binary; 6];

    fn bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! scalars {
    ($($rust:ty: $ty:ident, [$($order:ident),*], $bits:expr, $from_bits:expr;)*) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$ty;
            const ORDER: [Binary; 6] = [$(Binary::$order),*];

            fn bits(self) -> u64 {
                $bits(self)
            }

            fn from_bits(bits: u64) -> Self {
                $from_bits(bits)
            }
        }

        impl<'f> Operand<'f, $rust> for $rust {
            fn val(self, f: &'f Builder) -> Val<'f, $rust> {
                f.constant(self)
            }
        }
    )*};
}

scalars! {
    bool: Bool, [Eq, Ne, ULt, ULe, And, Or], u64::from, |bits| bits != 0;
    u32: I32, [Eq, Ne, ULt, ULe, UMin, UMax], u64::from, |bits| bits as u32;
    i32: I32, [Eq, Ne, SLt, SLe, SMin, SMax], |x| u64::from(x as u32), |bits| bits as i32;
    i64: I64, [Eq, Ne, SLt, SLe, SMin, SMax], |x| x as u64, |bits| bits as i64;
    f32: F32, [FEq, FNe, FLt, FLe, FMin, FMax], |x: f32| x.to_bits().into(), |bits| f32::from_bits(bits as u32);
}

/// A value or a Rust constant.
pub trait Operand<'f, T>: Copy {
    fn val(self, f: &'f Builder) -> Val<'f, T>;
}

impl<'f, T: Scalar> Operand<'f, T> for Val<'f, T> {
    fn val(self, _: &'f Builder) -> Self {
        self
    }
}

/// A value whose type is known only while the routine is built, such as a shader's or a texel's channel.
#[derive(Clone, Copy)]
pub struct Word<'f> {
    pub(super) f: &'f Builder,
    pub(super) id: Value,
}

/// One `T` in each lane.
#[derive(Clone, Copy)]
pub struct Val<'f, T> {
    pub(super) word: Word<'f>,
    scalar: PhantomData<T>,
}

pub type Bool<'f> = Val<'f, bool>;
pub type U32<'f> = Val<'f, u32>;
pub type I32<'f> = Val<'f, i32>;
/// Also an address.
pub type I64<'f> = Val<'f, i64>;
pub type F32<'f> = Val<'f, f32>;

impl<'f> Word<'f> {
    pub fn builder(self) -> &'f Builder {
        self.f
    }

    pub fn ty(self) -> Type {
        self.f.state.borrow().routine[self.id].ty
    }

    /// The bits, if they were computed from constants without passing through a variable.
    pub fn as_constant(self) -> Option<u64> {
        self.f.state.borrow().routine.constant(self.id)
    }

    /// The same bits as a `T`. Only floats and integers of one size convert into each other.
    ///
    /// The bits of a NaN differ between CPUs: where they could reach a result, use [`F32::to_bits`].
    pub fn typed<T: Scalar>(self) -> Val<'f, T> {
        Val { word: self.with_type(T::TYPE), scalar: PhantomData }
    }

    /// Like [`Word::typed`], for a type known only at run time.
    pub fn with_type(self, ty: Type) -> Word<'f> {
        match (self.ty(), ty) {
            (Type::F32, Type::I32) | (Type::F64, Type::I64) => self.unary(Unary::FloatToBits),
            (Type::I32, Type::F32) | (Type::I64, Type::F64) => self.unary(Unary::BitsToFloat),
            (from, to) if from == to => self,
            (from, to) => panic!("{from:?} is not {to:?}"),
        }
    }

    /// The bits of an integer or float, the same on every CPU, as an integer of its size.
    pub fn bits(self) -> Word<'f> {
        if self.ty().is_float() { self.unary(Unary::Canonical).unary(Unary::FloatToBits) } else { self }
    }

    /// [`Word::bits`] of a 32-bit value.
    pub fn to_bits(self) -> U32<'f> {
        self.bits().typed()
    }

    /// A constant of the same type.
    pub fn with_bits(self, bits: u64) -> Word<'f> {
        self.f.word(self.ty(), bits)
    }

    /// `self * factor + term`, rounded once.
    pub fn mul_add(self, factor: Word<'f>, term: Word<'f>) -> Word<'f> {
        self.f.define(self.ty(), Op::Fma(self.id, factor.id, term.id))
    }

    /// See [`Op::Quad`].
    pub fn quad(self, order: [u8; 4]) -> Word<'f> {
        self.f.define(self.ty(), Op::Quad(order, self.id))
    }

    /// See [`Op::Shuffle`]. The routine has at least `size` lanes.
    pub fn shuffle(self, size: u32, source: U32<'f>) -> Word<'f> {
        self.f.define(self.ty(), Op::Shuffle(size, self.id, source.word.id))
    }

    pub fn unary(self, op: Unary) -> Word<'f> {
        self.f.define(op.result(self.ty()), Op::Unary(op, self.id))
    }

    pub fn binary(self, op: Binary, other: Word<'f>) -> Word<'f> {
        debug_assert_eq!(self.ty(), other.ty());
        self.f.define(op.result(self.ty()), Op::Binary(op, self.id, other.id))
    }
}

impl<'f, T: Scalar> From<Val<'f, T>> for Word<'f> {
    fn from(value: Val<'f, T>) -> Self {
        value.word
    }
}

/// Defines methods that are one operation each.
macro_rules! methods {
    (unary: $($(#[$doc:meta])* $name:ident = $op:ident -> $result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(self) -> Val<'f, $result> {
            self.word.unary(Unary::$op).typed()
        }
    )*};
    (binary $operand:ty: $($(#[$doc:meta])* $name:ident = $op:expr => $result:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: impl Operand<'f, $operand>) -> Val<'f, $result> {
            self.binary($op, other).typed()
        }
    )*};
}

impl<'f, T: Scalar> Val<'f, T> {
    pub fn builder(self) -> &'f Builder {
        self.word.f
    }

    pub fn word(self) -> Word<'f> {
        self.word
    }

    /// See [`Word::typed`].
    pub fn cast<U: Scalar>(self) -> Val<'f, U> {
        self.word.typed()
    }

    /// See [`Word::as_constant`].
    pub fn as_constant(self) -> Option<T> {
        self.word.as_constant().map(T::from_bits)
    }

    pub(super) fn binary(self, op: Binary, other: impl Operand<'f, T>) -> Word<'f> {
        self.word.binary(op, other.val(self.word.f).word)
    }

    methods! { binary T:
        eq = T::ORDER[0] => bool;
        ne = T::ORDER[1] => bool;
        lt = T::ORDER[2] => bool;
        le = T::ORDER[3] => bool;
        /// Gives `other` if either is NaN.
        min = T::ORDER[4] => T;
        /// Gives `other` if either is NaN.
        max = T::ORDER[5] => T;
    }

    pub fn gt(self, other: impl Operand<'f, T>) -> Bool<'f> {
        other.val(self.word.f).lt(self)
    }

    pub fn ge(self, other: impl Operand<'f, T>) -> Bool<'f> {
        other.val(self.word.f).le(self)
    }

    /// Gives `low` for NaN.
    pub fn clamp(self, low: impl Operand<'f, T>, high: impl Operand<'f, T>) -> Self {
        self.max(low).min(high)
    }

    /// Lane `i` of each quad takes the value of the quad's lane `order[i]`. A quad is top left, top right, bottom
    /// left, bottom right. What is computed from `[n; 4]` alone is known to be equal across the quad.
    pub fn quad(self, order: [u8; 4]) -> Self {
        self.word.quad(order).typed()
    }

    /// The value in one lane, active or not.
    pub fn in_lane(self, lane: u32) -> Self {
        self.word.f.define(T::TYPE, Op::Lane(lane, self.word.id)).typed()
    }
}

impl<'f> Bool<'f> {
    pub fn select<T: Scalar>(self, then: impl Operand<'f, T>, otherwise: impl Operand<'f, T>) -> Val<'f, T> {
        self.pick(then.val(self.word.f), otherwise.val(self.word.f))
    }

    /// [`Bool::select`] for bundles.
    pub fn pick<B: Bundle<'f>>(self, then: B, otherwise: B) -> B {
        let select = |(a, b): (Word<'f>, Word<'f>)| {
            debug_assert_eq!(a.ty(), b.ty());
            self.word.f.define(a.ty(), Op::Select(self.word.id, a.id, b.id))
        };
        then.with_words(then.words().into_iter().zip(otherwise.words()).map(select))
    }

    /// Whether it holds in some active lane. A branch on the result is a real branch.
    pub fn any(self) -> Self {
        self.word.f.define(Type::Bool, Op::Any(self.word.id)).typed()
    }

    /// Whether it holds in every active lane.
    pub fn all(self) -> Self {
        !(!self).any()
    }

    /// Whether it holds in some lane of this quad, active or not.
    pub fn any_in_quad(self) -> Self {
        let row = self | self.quad([1, 0, 3, 2]);
        row.quad([0; 4]) | row.quad([2; 4])
    }

    methods! { unary:
        /// One bit for each of the first 32 lanes, active or not.
        lane_bits = LaneBits -> u32;
        /// Whether it holds in some lane, active or not. A branch on this serves inactive lanes too.
        in_any_lane = AnyLane -> bool;
    }
}

impl<'f> F32<'f> {
    methods! { unary:
        /// For a loaded value that another routine computed: [`F32::to_bits`] then makes its NaNs canonical.
        computed = Computed -> f32;
        /// The nearest `f16`.
        round_to_half = RoundToHalf -> f32;
        abs = FAbs -> f32;
        sqrt = Sqrt -> f32;
        floor = Floor -> f32;
        ceil = Ceil -> f32;
        trunc = Trunc -> f32;
        /// To nearest, ties to even.
        round = RoundEven -> f32;
        /// Rounds towards zero. Out of range or NaN, the result is some number that differs between CPUs.
        to_i32_unchecked = FloatToSigned -> i32;
    }

    /// `self * factor + term`, rounded once.
    pub fn mul_add(self, factor: impl Operand<'f, f32>, term: impl Operand<'f, f32>) -> Self {
        let f = self.word.f;
        self.word.mul_add(factor.val(f).word, term.val(f).word).typed()
    }

    /// The bits, with one pattern for every NaN that arithmetic made.
    pub fn to_bits(self) -> U32<'f> {
        self.word.to_bits()
    }

    /// The nearest `f16`, in the low 16 bits.
    pub fn to_half(self) -> U32<'f> {
        self.word.unary(Unary::Canonical).unary(Unary::FloatToHalf).typed()
    }

    /// The `f16` that is next towards zero, in the low 16 bits.
    pub fn to_half_toward_zero(self) -> U32<'f> {
        self.word.unary(Unary::Canonical).unary(Unary::FloatToHalfTowardZero).typed()
    }

    /// Rounds towards zero, and saturates to the nearest integer that is also a float. NaN gives the least.
    pub fn to_i32(self) -> I32<'f> {
        self.clamp(i32::MIN as f32, 2_147_483_520.0).to_i32_unchecked()
    }

    /// Like [`F32::to_i32`].
    pub fn to_u32(self) -> U32<'f> {
        const HALF: f32 = 2_147_483_648.0;
        let x = self.clamp(0.0, 4_294_967_040.0);
        let high = x.ge(HALF);
        high.select(x - HALF, x).to_i32_unchecked().cast::<u32>() | high.select(1u32 << 31, 0u32)
    }

    pub fn is_nan(self) -> Bool<'f> {
        self.ne(self)
    }
}

impl<'f> U32<'f> {
    methods! { unary:
        /// Slower than [`I32::to_f32`], unless the value is known to be below 2^31.
        to_f32 = UnsignedToFloat -> f32;
        /// Reads the low 16 bits as an `f16`.
        half_to_f32 = HalfToFloat -> f32;
        widen = ZeroExtend -> i64;
        count_ones = CountOnes -> u32;
        leading_zeros = LeadingZeros -> u32;
        trailing_zeros = TrailingZeros -> u32;
        reverse_bits = ReverseBits -> u32;
    }

    methods! { binary u32:
        /// See [`Binary::Dot16`].
        dot16 = Binary::Dot16 => i32;
        sub16 = Binary::Sub16 => u32;
        saturating_sub16 = Binary::SaturatingSub16 => u32;
        min16 = Binary::Min16 => u32;
        mul_high16 = Binary::MulHigh16 => u32;
    }

    /// See [`Binary::Bytes`].
    pub fn bytes(self, other: impl Operand<'f, u32>, picks: [u8; 4]) -> Self {
        self.binary(Binary::Bytes(picks), other).typed()
    }

    methods! { unary:
        /// The bits that are set in some lane, active or not.
        or_lanes = OrLanes -> u32;
    }

    pub fn signed(self) -> I32<'f> {
        self.cast()
    }

    /// `count` bits, from bit `first` up.
    pub fn field(self, first: u32, count: u32) -> Self {
        (self >> first) & (u32::MAX >> (32 - count))
    }
}

impl<'f> I32<'f> {
    methods! { unary:
        to_f32 = SignedToFloat -> f32;
        widen = SignExtend -> i64;
    }

    pub fn unsigned(self) -> U32<'f> {
        self.cast()
    }

    pub fn abs(self) -> Self {
        self.max(-self)
    }
}

impl<'f> I64<'f> {
    methods! { unary:
        to_f32 = SignedToFloat -> f32;
        /// The low 32 bits.
        narrow = Narrow -> i32;
    }

    pub fn trailing_zeros(self) -> U32<'f> {
        self.word.unary(Unary::TrailingZeros).unary(Unary::Narrow).typed()
    }
}
