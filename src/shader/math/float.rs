//! A float of either size, so that each formula is written once.

use crate::ir::{Binary, Bool, Bundle, F32, Type, Unary, Word};
use crate::shader::spirv::FloatControls;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Float<'f> {
    word: Word<'f>,
    controls: FloatControls,
}

/// A float, or a number that takes the size of the other operand.
pub trait FloatOperand<'f>: Copy {
    fn like(self, other: Float<'f>) -> Float<'f>;
}

impl<'f> FloatOperand<'f> for Float<'f> {
    fn like(self, _: Float<'f>) -> Float<'f> {
        self
    }
}

impl<'f> FloatOperand<'f> for f64 {
    fn like(self, other: Float<'f>) -> Float<'f> {
        let bits = if other.is_double() { self.to_bits() } else { (self as f32).to_bits().into() };
        other.with(other.word.with_bits(bits))
    }
}

impl<'f> Bundle<'f> for Float<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        visit(&mut self.word);
    }
}

impl<'f> From<F32<'f>> for Float<'f> {
    fn from(single: F32<'f>) -> Self {
        Float { word: single.word(), controls: FloatControls::default() }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'f, R: FloatOperand<'f>> $operator<R> for Float<'f> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.with(self.binary(Binary::$op, right))
            }
        }

        impl<'f> $operator<Float<'f>> for f64 {
            type Output = Float<'f>;

            fn $method(self, right: Float<'f>) -> Float<'f> {
                self.like(right).$method(right)
            }
        }
    )*};
}

operators!(Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);

impl Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::FNeg)
    }
}

/// Defines methods that are one operation each.
macro_rules! methods {
    ($($name:ident = $op:ident),*; $($comparison:ident = $test:ident),*) => {
        $(pub fn $name(self) -> Self {
            self.unary(Unary::$op)
        })*

        $(pub fn $comparison(self, other: impl FloatOperand<'f>) -> Bool<'f> {
            self.binary(Binary::$test, other).typed()
        })*
    };
}

impl<'f> Float<'f> {
    pub fn new(word: Word<'f>, controls: FloatControls) -> Option<Self> {
        word.ty().is_float().then_some(Float { word, controls })
    }

    pub fn word(self) -> Word<'f> {
        self.word
    }

    /// Another float under the same rules.
    pub fn with(self, word: Word<'f>) -> Self {
        Float { word, ..self }
    }

    pub fn is_double(self) -> bool {
        self.word.ty() == Type::F64
    }

    /// The bits of its fraction.
    pub fn mantissa_bits(self) -> u32 {
        if self.is_double() { 52 } else { 23 }
    }

    pub fn constant(self, number: f64) -> Self {
        number.like(self)
    }

    pub fn orders_zeros(self) -> bool {
        self.controls.orders_zeros
    }

    /// Its value, if it is a single-precision constant for which a formula may take a shortcut that is wrong for
    /// infinities, NaNs or the sign of zero.
    pub fn as_shortcut(self) -> Option<f32> {
        (!self.controls.preserves_specials && !self.is_double()).then(|| self.word.typed::<f32>().as_constant())?
    }

    pub fn unary(self, op: Unary) -> Self {
        self.with(self.word.unary(op))
    }

    fn binary(self, op: Binary, other: impl FloatOperand<'f>) -> Word<'f> {
        self.word.binary(op, other.like(self).word)
    }

    methods! {
        abs = FAbs, sqrt = Sqrt, floor = Floor, ceil = Ceil, trunc = Trunc, round = RoundEven;
        eq = FEq, ne = FNe, lt = FLt, le = FLe
    }

    pub fn gt(self, other: impl FloatOperand<'f>) -> Bool<'f> {
        other.like(self).lt(self)
    }

    pub fn ge(self, other: impl FloatOperand<'f>) -> Bool<'f> {
        other.like(self).le(self)
    }

    pub fn is_nan(self) -> Bool<'f> {
        self.ne(self)
    }

    /// Gives `other` if either is NaN, as the next does.
    pub fn min(self, other: impl FloatOperand<'f>) -> Self {
        self.with(self.binary(Binary::FMin, other))
    }

    pub fn max(self, other: impl FloatOperand<'f>) -> Self {
        self.with(self.binary(Binary::FMax, other))
    }

    pub fn mul_add(self, factor: impl FloatOperand<'f>, term: impl FloatOperand<'f>) -> Self {
        self.with(self.word.mul_add(factor.like(self).word, term.like(self).word))
    }
}
