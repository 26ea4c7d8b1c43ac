//! From a coordinate to the texels along one axis of a level, in each address mode.

use super::AddressMode::{self, ClampToBorder, ClampToEdge, MirrorClampToEdge, MirrorRepeat, Repeat};
use crate::ir::{Bool, F32, I32, U32, ZERO_BYTE};

/// A place between two texels or levels, rounded to a 256th as on GPUs. The rounding is what makes a one-to-one copy
/// exact although its coordinates are not.
///
/// It is held as a float from 2^15 to 2^16, whose low three bytes are the number in fixed point: a multiply-add that
/// scales a coordinate also rounds and converts it.
#[derive(Clone, Copy)]
pub struct Position<'f>(pub F32<'f>);

impl<'f> Position<'f> {
    pub const ZERO: f32 = 32768.0;

    pub fn whole(self) -> U32<'f> {
        self.0.cast::<u32>().bytes(0, [1, 2, ZERO_BYTE, ZERO_BYTE])
    }

    pub fn fraction(self) -> F32<'f> {
        self.0 - self.0.floor()
    }

    /// The fraction in 65536ths, in both halves of the word.
    pub fn fraction16(self) -> U32<'f> {
        self.0.cast::<u32>().bytes(0, [ZERO_BYTE, 0, ZERO_BYTE, 0])
    }

    pub fn has_fraction(self) -> Bool<'f> {
        (self.0.cast::<u32>() & 0xff).ne(0)
    }
}

/// One axis of one level, and a coordinate on it.
#[derive(Clone, Copy)]
pub struct Axis<'f> {
    pub mode: AddressMode,
    pub coordinate: F32<'f>,
    pub size: U32<'f>,
    /// In texels.
    pub offset: Option<I32<'f>>,
    pub unnormalized: bool,
    /// The lanes in which a linear filter must give the nearest texel.
    pub snapped: Option<Bool<'f>>,
}

/// A texel's index, which is always inside the level.
#[derive(Clone, Copy)]
pub struct Tap<'f> {
    pub index: U32<'f>,
    /// Where the border stands in for the texel.
    pub outside: Option<Bool<'f>>,
}

/// The two texels that a linear filter mixes.
#[derive(Clone, Copy)]
pub struct Span<'f> {
    pub taps: [Tap<'f>; 2],
    /// Its fraction is the second texel's weight.
    pub position: Position<'f>,
    /// Whether the second texel is the one after the first wherever its weight is not zero. A texture ends with a
    /// spare row, so that one can then be loaded without a test.
    pub adjacent: bool,
}

impl<'f> Axis<'f> {
    fn extent(&self) -> F32<'f> {
        self.size.signed().to_f32()
    }

    /// The coordinate in texels, plus `bias`. Repeats and mirrors are folded away, which leaves the edges to handle.
    fn texels(&self, bias: f32) -> F32<'f> {
        let f = self.size.builder();
        let scale = if self.unnormalized { f.constant(1.0) } else { self.extent() };
        let offset = self.offset.map(I32::to_f32);
        let moved = offset.map_or(self.coordinate, |offset| self.coordinate + offset / scale);
        let (folded, scale) = match self.mode {
            ClampToEdge | ClampToBorder => {
                return self.coordinate.mul_add(scale, offset.map_or(f.constant(bias), |offset| offset + bias));
            }
            Repeat => ((moved - moved.floor()).max(0.0), self.extent()),
            MirrorRepeat => ((moved * 0.5).round().mul_add(-2.0, moved).abs(), scale),
            MirrorClampToEdge => (moved.abs(), scale),
        };
        folded.mul_add(scale, bias)
    }

    pub fn nearest(&self) -> Tap<'f> {
        let texels = self.texels(0.0);
        let index = if self.mode == Repeat { texels } else { texels.max(0.0) }.min(self.extent() - 1.0);
        let outside = (self.mode == ClampToBorder).then(|| !(texels.ge(0.0) & texels.lt(self.extent())));
        Tap { index: index.to_i32_unchecked().unsigned(), outside }
    }

    /// The position of the coordinate, counted from the centre of texel `-first`.
    fn position(&self, first: f32) -> F32<'f> {
        let origin = Position::ZERO + first;
        let linear = self.texels(origin - 0.5);
        let Some(snapped) = self.snapped else { return linear };
        let nearest = self.nearest();
        let index = nearest.index.signed().to_f32();
        snapped.select(nearest.outside.map_or(index, |outside| outside.select(-1.0, index)) + origin, linear)
    }

    pub fn linear(&self) -> Span<'f> {
        let last = self.size - 1;
        let (position, taps, adjacent);
        match self.mode {
            ClampToEdge | MirrorRepeat | MirrorClampToEdge => {
                position = Position(self.position(0.0).clamp(Position::ZERO, self.extent() + (Position::ZERO - 1.0)));
                let first = position.whole();
                taps = [first, (first + 1).min(last)].map(|index| Tap { index, outside: None });
                adjacent = true;
            }
            Repeat => {
                position = Position(self.position(1.0));
                // An index below zero is a large number, so each `min` wraps one end.
                let second = position.whole();
                taps =
                    [(second - 1).min(last), second.min(second - self.size)].map(|index| Tap { index, outside: None });
                adjacent = false;
            }
            ClampToBorder => {
                position = Position(self.position(1.0).clamp(Position::ZERO, self.extent() + (Position::ZERO + 1.0)));
                let tap = |index: U32<'f>| Tap { index: index.min(last), outside: Some(index.gt(last)) };
                taps = [position.whole() - 1, position.whole()].map(tap);
                adjacent = false;
            }
        }
        Span { taps, position, adjacent }
    }

    /// The two texels of [`Self::linear`], in their order before mirroring and whatever their weights.
    pub fn gathered(&self) -> [Tap<'f>; 2] {
        let scale = if self.unnormalized { self.size.builder().constant(1.0) } else { self.extent() };
        let first = self.coordinate.mul_add(scale, -0.5 + 0.5 / 256.0).floor();
        let first = self.offset.map_or(first, |offset| first + offset.to_f32());
        let tap = |centre: f32| Axis { coordinate: (first + centre) * (1.0 / scale), offset: None, ..*self }.nearest();
        [tap(0.5), tap(1.5)]
    }
}
