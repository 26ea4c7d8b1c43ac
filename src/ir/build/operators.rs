//! Rust's operators on values. All are defined for every input, as in WGSL: integers wrap, shift counts wrap, and a
//! division by zero or one that overflows divides by one instead.

use super::{Bool, F32, I32, I64, Operand, U32, Val};
use crate::ir::{Binary, Unary};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

/// Implements operators with a value or a constant on either side. `$safe` adjusts the right operand.
macro_rules! operators {
    ($ty:ty, $safe:ident: $($operator:ident $method:ident $op:ident),*) => {$(
        impl<'f, R: Operand<'f, $ty>> $operator<R> for Val<'f, $ty> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.binary(Binary::$op, $safe(self, right.val(self.builder()))).typed()
            }
        }

        impl<'f> $operator<Val<'f, $ty>> for $ty {
            type Output = Val<'f, $ty>;

            fn $method(self, right: Val<'f, $ty>) -> Val<'f, $ty> {
                right.builder().constant(self).$method(right)
            }
        }
    )*};
}

operators!(f32, as_is: Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);
operators!(bool, as_is: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(u32, as_is: Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(i32, as_is: Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(i64, as_is: Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(u32, unsigned_count: Shl shl Shl, Shr shr Shr);
operators!(i32, signed_count: Shl shl Shl, Shr shr Sar);
operators!(i64, long_count: Shl shl Shl, Shr shr Sar);
operators!(u32, unsigned_divisor: Div div UDiv, Rem rem URem);
operators!(i32, signed_divisor: Div div SDiv, Rem rem SRem);

fn as_is<T>(_: T, right: T) -> T {
    right
}

fn unsigned_count<'f>(_: U32, count: U32<'f>) -> U32<'f> {
    count & 31
}

fn signed_count<'f>(_: I32, count: I32<'f>) -> I32<'f> {
    count & 31
}

fn long_count<'f>(_: I64, count: I64<'f>) -> I64<'f> {
    count & 63
}

fn unsigned_divisor<'f>(_: U32, divisor: U32<'f>) -> U32<'f> {
    divisor.max(1)
}

fn signed_divisor<'f>(dividend: I32<'f>, divisor: I32<'f>) -> I32<'f> {
    (divisor.eq(0) | (dividend.eq(i32::MIN) & divisor.eq(-1))).select(1, divisor)
}

macro_rules! prefix_operators {
    ($($operator:ident $method:ident for $ty:ident = |$x:ident| $result:expr;)*) => {$(
        impl $operator for $ty<'_> {
            type Output = Self;

            fn $method(self) -> Self {
                let $x = self;
                $result
            }
        }
    )*};
}

prefix_operators! {
    Neg neg for F32 = |x| x.word.unary(Unary::FNeg).typed();
    Neg neg for I32 = |x| 0 - x;
    Neg neg for I64 = |x| 0 - x;
    Not not for Bool = |x| x.word.unary(Unary::Not).typed();
    Not not for U32 = |x| x.word.unary(Unary::Not).typed();
    Not not for I32 = |x| x.word.unary(Unary::Not).typed();
}
