//! An integer of any size, so that each formula is written once.
//!
//! One of 8 or 16 bits is computed in 32. What carries past its size stays there until [`Int::wrapped`], so that goes
//! before whatever reads the high bits of a sum, product or left shift.

use crate::ir::{Binary, Bool, Bundle, Type, Unary, Word};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

#[derive(Clone, Copy)]
pub struct Int<'f, const SIGNED: bool> {
    word: Word<'f>,
    bits: u32,
}

pub type Signed<'f> = Int<'f, true>;
pub type Unsigned<'f> = Int<'f, false>;

/// An integer or a number, which takes the size of the other operand.
pub trait IntOperand<'f, const S: bool>: Copy {
    fn like(self, other: Int<'f, S>) -> Int<'f, S>;
}

impl<'f, const S: bool> IntOperand<'f, S> for Int<'f, S> {
    fn like(self, other: Self) -> Self {
        self.resized(other.bits)
    }
}

impl<'f, const S: bool> IntOperand<'f, S> for i64 {
    fn like(self, other: Int<'f, S>) -> Int<'f, S> {
        other.with(other.word.with_bits(self as u64))
    }
}

impl<'f, const S: bool> Bundle<'f> for Int<'f, S> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        visit(&mut self.word);
    }
}

/// Implements operators that are defined for every input, as in WGSL. `$safe` adjusts the right operand.
macro_rules! operators {
    ($safe:ident: $($operator:ident $method:ident $signed:ident $unsigned:ident),*) => {$(
        impl<'f, const S: bool, R: IntOperand<'f, S>> $operator<R> for Int<'f, S> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.with(self.binary([Binary::$signed, Binary::$unsigned], self.$safe(right.like(self))))
            }
        }
    )*};
}

operators!(as_is: Add add Add Add, Sub sub Sub Sub, Mul mul Mul Mul);
operators!(as_is: BitAnd bitand And And, BitOr bitor Or Or, BitXor bitxor Xor Xor);
operators!(safe_count: Shl shl Shl Shl, Shr shr Sar Shr);
operators!(safe_divisor: Div div SDiv UDiv, Rem rem SRem URem);

impl<const S: bool> Neg for Int<'_, S> {
    type Output = Self;

    fn neg(self) -> Self {
        self.constant(0) - self
    }
}

impl<const S: bool> Not for Int<'_, S> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl<'f, const S: bool> Int<'f, S> {
    /// From a word whose bits past `bits` are zero.
    pub fn new(word: Word<'f>, bits: u32) -> Option<Self> {
        let fits = word.ty().is_integer() && word.ty().bits() == bits.max(32);
        fits.then_some(Int { word, bits }).map(|int| if S { int.wrapped() } else { int })
    }

    /// One that fills its word.
    pub fn of(word: Word<'f>) -> Self {
        Int { word, bits: word.ty().bits() }
    }

    pub fn word(self) -> Word<'f> {
        self.word
    }

    pub fn bits(self) -> i64 {
        self.bits.into()
    }

    fn with(self, word: Word<'f>) -> Self {
        Int { word, ..self }
    }

    pub fn constant(self, number: i64) -> Self {
        number.like(self)
    }

    pub fn least(self) -> Self {
        self.constant(if S { -1 << (self.bits - 1) } else { 0 })
    }

    pub fn greatest(self) -> Self {
        self.constant((u64::MAX >> (64 - self.bits + u32::from(S))) as i64)
    }

    /// The value that its own bits have.
    pub fn wrapped(self) -> Self {
        let whole = Self::of(self.word);
        let spare = whole.bits() - self.bits();
        match spare {
            0 => self,
            _ if S => self.with((whole << spare >> spare).word),
            _ => self & self.greatest(),
        }
    }

    /// The same bits, read with or without a sign.
    pub fn cast<const T: bool>(self) -> Int<'f, T> {
        Int { word: self.word, bits: self.bits }.wrapped()
    }

    /// The same value, or its low bits.
    pub fn resized(self, bits: u32) -> Self {
        let word = match (self.word.ty(), bits) {
            (Type::I32, 64) => self.word.unary(if S { Unary::SignExtend } else { Unary::ZeroExtend }),
            (Type::I64, ..64) => self.word.unary(Unary::Narrow),
            _ => self.word,
        };
        if bits < self.bits { Int { word, bits }.wrapped() } else { Int { word, bits } }
    }

    /// An operation on the whole word.
    pub fn unary(self, op: Unary) -> Self {
        self.with(self.word.unary(op))
    }

    fn binary(self, [signed, unsigned]: [Binary; 2], other: impl IntOperand<'f, S>) -> Word<'f> {
        self.word.binary(if S { signed } else { unsigned }, other.like(self).word)
    }

    fn as_is(self, right: Self) -> Self {
        right
    }

    fn safe_count(self, count: Self) -> Self {
        count & (self.bits() - 1)
    }

    fn safe_divisor(self, divisor: Self) -> Self {
        match S {
            true => (divisor.eq(0) | (self.eq(self.least()) & divisor.eq(-1))).pick(self.constant(1), divisor),
            false => divisor.max(1),
        }
    }

    pub fn eq(self, other: impl IntOperand<'f, S>) -> Bool<'f> {
        self.binary([Binary::Eq; 2], other).typed()
    }

    pub fn ne(self, other: impl IntOperand<'f, S>) -> Bool<'f> {
        self.binary([Binary::Ne; 2], other).typed()
    }

    pub fn lt(self, other: impl IntOperand<'f, S>) -> Bool<'f> {
        self.binary([Binary::SLt, Binary::ULt], other).typed()
    }

    pub fn le(self, other: impl IntOperand<'f, S>) -> Bool<'f> {
        self.binary([Binary::SLe, Binary::ULe], other).typed()
    }

    pub fn min(self, other: impl IntOperand<'f, S>) -> Self {
        self.with(self.binary([Binary::SMin, Binary::UMin], other))
    }

    pub fn max(self, other: impl IntOperand<'f, S>) -> Self {
        self.with(self.binary([Binary::SMax, Binary::UMax], other))
    }

    /// One where `holds`, or else zero.
    pub fn one_if(self, holds: Bool<'f>) -> Self {
        holds.pick(self.constant(1), self.constant(0))
    }
}
