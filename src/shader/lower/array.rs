//! Variables that are too large for registers, or indexed too widely.

use crate::ir::{self, Builder, Private, U32, Word};
use crate::shader::math::{self, Unsigned};
use crate::shader::operations::from_bits;
use crate::shader::spirv::{Kind, Type};

/// Each lane's own scalars, in memory. If any has 64 bits, all take two words.
#[derive(Clone, Copy)]
pub struct Array<'f> {
    words: Private<'f>,
    stride: u32,
    scalars: u32,
}

impl<'f> Array<'f> {
    pub fn bytes_for(ty: &Type) -> usize {
        ty.scalars as usize * if ty.is_wide { 8 } else { 4 }
    }

    pub fn new(f: &'f Builder, ty: &Type) -> Self {
        let stride = if ty.is_wide { 2 } else { 1 };
        Array { words: f.private(ty.scalars * stride), stride, scalars: ty.scalars }
    }

    /// An index from which so many scalars fit, so that each needs no check of its own.
    pub fn start(self, index: U32<'f>, count: u32) -> U32<'f> {
        index.min(self.scalars.saturating_sub(count))
    }

    pub fn get(self, index: U32<'f>, kind: Kind) -> Word<'f> {
        let word = |at: u32| Unsigned::of(self.words.get(index * self.stride + at).word());
        let bits = if kind.bits() == 64 { math::regroup_bits(&[word(0), word(1)], 64)[0] } else { word(0) };
        from_bits(bits.word(), kind.widened())
    }

    pub fn set(self, index: U32<'f>, scalar: Word<'f>) {
        self.places(index, scalar).for_each(|(index, word)| self.words.set(index, word));
    }

    /// Sets a scalar in every lane, active or not.
    pub fn initialize(self, index: U32<'f>, scalar: Word<'f>) {
        self.places(index, scalar).for_each(|(index, word)| self.words.initialize(index, word));
    }

    pub fn clear(self, f: &'f Builder) {
        f.count(0, self.scalars * self.stride, 1, |index| self.words.initialize(index, f.constant(0)));
    }

    /// The words of a scalar, with their indices.
    fn places(self, index: U32<'f>, scalar: Word<'f>) -> impl Iterator<Item = (U32<'f>, U32<'f>)> {
        let words = match scalar.ty() {
            ir::Type::Bool => vec![scalar.typed::<bool>().select(1u32, 0)],
            ir::Type::I32 | ir::Type::F32 => vec![scalar.to_bits()],
            ir::Type::I64 | ir::Type::F64 => {
                math::regroup_bits(&[Unsigned::of(scalar.bits())], 32).iter().map(|half| half.word().typed()).collect()
            }
        };
        (0u32..).zip(words).map(move |(at, word)| (index * self.stride + at, word))
    }
}
