//! A column and a row in one word, so that one instruction serves both axes.

use crate::ir::{Bool, U32, ZERO_BYTE};

/// `x` in the low 16 bits and `y` in the high ones. Arithmetic wraps within each half.
#[derive(Clone, Copy)]
pub struct PackedXy<'f>(pub U32<'f>);

const ONE_EACH: u32 = 1 | 1 << 16;

impl<'f> PackedXy<'f> {
    /// Both must be below 2^16.
    pub fn new(x: U32<'f>, y: U32<'f>) -> Self {
        Self(x + (y << 16))
    }

    pub fn x(self) -> U32<'f> {
        self.0.bytes(0, [0, 1, ZERO_BYTE, ZERO_BYTE])
    }

    pub fn y(self) -> U32<'f> {
        self.0.bytes(0, [2, 3, ZERO_BYTE, ZERO_BYTE])
    }

    pub fn with_y_of(self, other: Self) -> Self {
        Self(self.0.bytes(other.0, [0, 1, 6, 7]))
    }

    pub fn next_row(self) -> Self {
        Self(self.0 + (1 << 16))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.sub16(other.0))
    }

    pub fn minus_one(self) -> Self {
        Self(self.0.sub16(ONE_EACH))
    }

    /// The lesser of each half, taken as unsigned.
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min16(other.0))
    }

    /// The sum of the halves' products, taken as signed.
    pub fn dot(self, other: Self) -> U32<'f> {
        self.0.dot16(other.0).unsigned()
    }

    /// `x`, taken as signed, times a number below 2^15.
    pub fn x_times(self, factor: u32) -> U32<'f> {
        self.0.dot16(factor).unsigned()
    }

    pub fn x_is_not_one(self) -> Bool<'f> {
        (self.0 & 0xffff).ne(1)
    }

    pub fn either_is_not_one(self) -> Bool<'f> {
        self.0.ne(ONE_EACH)
    }
}
