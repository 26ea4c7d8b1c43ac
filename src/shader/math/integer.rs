//! Bit fields, wide products, and numbers packed into a word.

use super::{Float, Int, Signed, Unsigned, divide, regroup_bits};
use crate::ir::{F32, I32, U32, Unary, ZERO_BYTE};

/// The low `count` bits of something like `x` set, for any count.
fn low_bits<'f>(x: Unsigned<'f>, count: Unsigned<'f>) -> Unsigned<'f> {
    count.lt(x.bits()).pick((x.constant(1) << count) - 1, x.greatest())
}

pub fn extract_bits<'f>(x: Unsigned<'f>, offset: Unsigned<'f>, count: Unsigned<'f>) -> Unsigned<'f> {
    (x >> offset) & low_bits(x, count)
}

pub fn extract_signed_bits<'f>(x: Signed<'f>, offset: Signed<'f>, count: Signed<'f>) -> Signed<'f> {
    let spare = x.constant(x.bits()) - count;
    count.eq(0).pick(x.constant(0), (x << (spare - offset)).wrapped() >> spare)
}

pub fn insert_bits<'f>(
    x: Unsigned<'f>,
    field: Unsigned<'f>,
    offset: Unsigned<'f>,
    count: Unsigned<'f>,
) -> Unsigned<'f> {
    x ^ ((x ^ (field << offset)) & (low_bits(x, count) << offset))
}

pub fn reverse_bits(x: Unsigned) -> Unsigned {
    let whole = Unsigned::of(x.word());
    whole.unary(Unary::ReverseBits) >> (whole.bits() - x.bits())
}

/// -1 for zero, like the next two.
pub fn lowest_bit(x: Unsigned) -> Signed {
    let place = Signed::of(x.word().unary(Unary::TrailingZeros));
    x.eq(0).pick(place.constant(-1), place)
}

pub fn highest_bit(x: Unsigned) -> Signed {
    let zeros = Signed::of(x.word().unary(Unary::LeadingZeros));
    zeros.constant(zeros.bits() - 1) - zeros
}

/// The highest bit that differs from the sign.
pub fn highest_signed_bit(x: Signed) -> Signed {
    highest_bit((x ^ (x >> (x.bits() - 1))).cast())
}

/// With the sign of the divisor.
pub fn signed_modulo<'f>(x: Signed<'f>, divisor: Signed<'f>) -> Signed<'f> {
    if divisor.word().as_constant().is_some_and(|bits| bits.is_power_of_two() && bits < divisor.word().ty().sign_bit())
    {
        return x & (divisor - 1);
    }
    let rest = x % divisor;
    (rest.ne(0) & (rest ^ divisor).lt(0)).pick(rest + divisor, rest)
}

/// The half of a product that does not fit.
pub fn high_product<'f, const S: bool>(a: Int<'f, S>, b: Int<'f, S>) -> Int<'f, S> {
    let bits = a.bits();
    if bits < 64 {
        return ((a.resized(2 * bits as u32) * b) >> bits).resized(bits as u32);
    }
    let halves = |x: Int<'f, S>| regroup_bits(&[x.resized(64).cast()], 32).into_iter().map(|half| half.resized(64));
    let products = Vec::from_iter(halves(a).flat_map(|a| halves(b).map(move |b| a * b)));
    let middle = products[1] + (products[0] >> 32);
    let carried = products[2] + (middle & 0xFFFF_FFFF);
    let high = (products[3] + (middle >> 32) + (carried >> 32)).cast();
    if S { high - ((a >> 63) & b) - ((b.resized(64) >> 63) & a) } else { high }
}

pub fn saturating_add<'f, const S: bool>(a: Int<'f, S>, b: Int<'f, S>) -> Int<'f, S> {
    let sum = (a + b).wrapped();
    match S {
        true => ((a ^ sum) & (sum ^ b)).lt(0).pick(a.lt(0).pick(a.least(), a.greatest()), sum),
        false => sum.lt(a).pick(a.greatest(), sum),
    }
}

/// The dot product of the bytes of two words, as two of pairs of 16-bit numbers. `b` is signed only if `a` is.
pub fn dot_of_bytes<'f>([a, b]: [U32<'f>; 2], [is_a_signed, is_b_signed]: [bool; 2]) -> I32<'f> {
    let in_low_bytes = |x: U32<'f>, first| x.bytes(0, [first, ZERO_BYTE, first + 2, ZERO_BYTE]);
    // In the high byte of each half a byte has its sign for nothing, and is 256 times as large.
    let in_high_bytes = |x: U32<'f>, first| x.bytes(0, [ZERO_BYTE, first, ZERO_BYTE, first + 2]);
    let [even, odd] = [0, 1].map(|first| {
        let a = if is_a_signed { in_high_bytes(a, first) } else { in_low_bytes(a, first) };
        let b =
            if is_b_signed { in_low_bytes(b ^ 0x8080_8080, first).sub16(0x80_0080) } else { in_low_bytes(b, first) };
        a.dot16(b)
    });
    (even + odd) >> if is_a_signed { 8 } else { 0 }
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

    fn split(self, word: U32) -> Vec<I32> {
        let bits = self.bits();
        let field = |at: u32| match self.signed {
            true => (word << (32 - bits - at * bits)).signed() >> (32 - bits) as i32,
            false => word.field(at * bits, bits).signed(),
        };
        (0..self.count).map(field).collect()
    }

    fn join<'f>(self, fields: impl Iterator<Item = U32<'f>>) -> U32<'f> {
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
        let greatest = Float::from(word.builder().constant(self.greatest()));
        let fraction = |field: I32<'f>| divide(field.to_f32().into(), greatest).word().typed::<f32>();
        self.split(word).into_iter().map(fraction).map(|x| if self.signed { x.max(-1.0) } else { x }).collect()
    }
}
