//! Bit fields, wide products, and numbers packed into a word.

use super::divide;
use crate::ir::{F32, I32, U32};

/// The low `count` bits set, for any count.
fn low_bits(count: U32) -> U32 {
    count.lt(32).select((1 << count) - 1, u32::MAX)
}

pub fn extract_bits<'f>(x: U32<'f>, offset: U32<'f>, count: U32<'f>) -> U32<'f> {
    (x >> offset) & low_bits(count)
}

pub fn extract_signed_bits<'f>(x: I32<'f>, offset: I32<'f>, count: I32<'f>) -> I32<'f> {
    count.eq(0).select(0, (x << (32 - offset - count)) >> (32 - count))
}

pub fn insert_bits<'f>(x: U32<'f>, field: U32<'f>, offset: U32<'f>, count: U32<'f>) -> U32<'f> {
    x ^ ((x ^ (field << offset)) & (low_bits(count) << offset))
}

/// All ones for zero, like the next two.
pub fn lowest_bit(x: U32) -> U32 {
    x.eq(0).select(u32::MAX, x.trailing_zeros())
}

pub fn highest_bit(x: U32) -> U32 {
    31 - x.leading_zeros()
}

/// The highest bit that differs from the sign.
pub fn highest_signed_bit(x: I32) -> U32 {
    highest_bit((x ^ (x >> 31)).unsigned())
}

/// With the sign of the divisor.
pub fn signed_modulo<'f>(x: I32<'f>, divisor: I32<'f>) -> I32<'f> {
    if divisor.as_constant().is_some_and(|divisor| divisor > 0 && divisor.count_ones() == 1) {
        return x & (divisor - 1);
    }
    let rest = x % divisor;
    (rest.ne(0) & (rest ^ divisor).lt(0)).select(rest + divisor, rest)
}

pub fn high_product<'f>(a: U32<'f>, b: U32<'f>) -> U32<'f> {
    ((a.widen() * b.widen()) >> 32).narrow().unsigned()
}

pub fn high_signed_product<'f>(a: I32<'f>, b: I32<'f>) -> I32<'f> {
    ((a.widen() * b.widen()) >> 32).narrow()
}

/// Equal fields of a word, lowest first.
#[derive(Clone, Copy)]
pub struct Fields {
    pub count: u32,
    pub signed: bool,
}

impl Fields {
    fn bits(self) -> u32 {
        32 / self.count
    }

    fn greatest(self) -> f32 {
        ((1u32 << (self.bits() - u32::from(self.signed))) - 1) as f32
    }

    pub fn split(self, word: U32) -> Vec<I32> {
        let bits = self.bits();
        let field = |at: u32| match self.signed {
            true => (word << (32 - bits - at * bits)).signed() >> (32 - bits) as i32,
            false => word.field(at * bits, bits).signed(),
        };
        (0..self.count).map(field).collect()
    }

    pub fn join<'f>(self, fields: impl Iterator<Item = U32<'f>>) -> U32<'f> {
        let placed = (0..).zip(fields).map(|(at, field)| field.field(0, self.bits()) << (at * self.bits()));
        placed.reduce(|word, field| word | field).expect("a word has a field")
    }

    /// From fractions of the greatest field.
    pub fn pack<'f>(self, fractions: &[F32<'f>]) -> U32<'f> {
        let least = if self.signed { -1.0 } else { 0.0 };
        let field = |x: &F32<'f>| x.clamp(least, 1.0).mul_add(self.greatest(), 0.5).floor().to_i32_unchecked();
        self.join(fractions.iter().map(field).map(I32::unsigned))
    }

    pub fn unpack<'f>(self, word: U32<'f>) -> Vec<F32<'f>> {
        let fraction = |field: I32<'f>| divide(field.to_f32(), word.builder().constant(self.greatest()));
        self.split(word).into_iter().map(fraction).map(|x| if self.signed { x.max(-1.0) } else { x }).collect()
    }
}
