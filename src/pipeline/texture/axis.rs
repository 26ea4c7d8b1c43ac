//! From a coordinate to the texels along one axis of a level, in each address mode.

use super::AddressMode::{self, ClampToBorder, ClampToEdge, MirrorClampToEdge, MirrorRepeat, Repeat};
use super::packed::PackedXy;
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

    /// The whole part of a place among levels.
    pub fn level(self) -> U32<'f> {
        self.0.cast::<u32>().field(8, 4)
    }

    /// The whole parts of two positions.
    fn wholes([x, y]: [Self; 2]) -> PackedXy<'f> {
        PackedXy(x.0.cast::<u32>().bytes(y.0.cast::<u32>(), [1, 2, 5, 6]))
    }

    pub fn fraction(self) -> F32<'f> {
        self.0 - self.0.floor()
    }

    /// The fraction in 65536ths, in both halves of the word.
    pub fn fraction16(self) -> U32<'f> {
        self.0.cast::<u32>().bytes(0, [ZERO_BYTE, 0, ZERO_BYTE, 0])
    }

    pub fn has_fraction(self) -> Bool<'f> {
        self.either_has_fraction(self)
    }

    pub fn either_has_fraction(self, other: Self) -> Bool<'f> {
        ((self.0.cast::<u32>() | other.0.cast::<u32>()) & 0xff).ne(0)
    }
}

/// What a coordinate counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Texels,
    Normalized,
    /// Normalised, and known to be from 0 up to 1.
    Inside,
}

/// One axis of one level, and a coordinate on it.
#[derive(Clone, Copy)]
pub struct Axis<'f> {
    pub mode: AddressMode,
    pub coordinate: F32<'f>,
    pub size: U32<'f>,
    /// The same as a float.
    pub length: F32<'f>,
    /// In texels.
    pub offset: Option<I32<'f>>,
    pub scale: Scale,
    /// The lanes in which a linear filter must give the nearest texel.
    pub snapped: Option<Bool<'f>>,
}

/// A texel's index, which is always inside the level.
#[derive(Clone, Copy)]
pub struct Tap<'f> {
    pub index: U32<'f>,
    /// Where the border stands in for the texel.
    pub border: Option<Bool<'f>>,
}

/// The columns and rows of the four texels that a filter takes.
#[derive(Clone, Copy)]
pub struct Corners<'f> {
    pub first: PackedXy<'f>,
    /// Nothing if these are the next texels wherever they have weight. A texture ends with a spare row, so those can
    /// be loaded without a test.
    pub second: Option<PackedXy<'f>>,
    /// For each axis and texel, where the border stands in for it.
    pub borders: [[Option<Bool<'f>>; 2]; 2],
}

impl<'f> Corners<'f> {
    /// The texels of a linear filter, and positions whose fractions weigh the second ones. With `wrapped`, the second
    /// texels are always given, and the positions count from texel -1.
    pub fn linear(axes: [Axis<'f>; 2], extent: PackedXy<'f>, wrapped: bool) -> (Self, [Position<'f>; 2]) {
        let wrapped = wrapped || axes.iter().any(Axis::wraps);
        let positions = axes.map(|axis| axis.linear(u8::from(wrapped).into()));
        let whole = Position::wholes(positions);
        let borders = [0, 1].map(|at| {
            let index = positions[at].whole();
            [index - 1, index].map(|index| (axes[at].mode == ClampToBorder).then(|| index.ge(axes[at].size)))
        });
        if !wrapped {
            return (Self { first: whole, second: None, borders }, positions);
        }
        // An index below zero is a large number, so each `min` wraps one end.
        let first = whole.minus_one().min(extent.minus_one());
        let second = whole.min(whole.minus(extent));
        (Self { first, second: Some(second), borders }, positions)
    }

    /// The same texels, in their order before mirroring and whatever their weights.
    pub fn gathered(axes: [Axis<'f>; 2]) -> Self {
        let [x, y] = axes.map(|axis| axis.gathered());
        let [first, second] = [0, 1].map(|at| PackedXy::new(x[at].index, y[at].index));
        Self { first, second: Some(second), borders: [x, y].map(|taps| taps.map(|tap| tap.border)) }
    }
}

impl<'f> Axis<'f> {
    fn texels_in_one(&self) -> F32<'f> {
        if self.scale == Scale::Texels { self.size.builder().constant(1.0) } else { self.length }
    }

    /// Whether the texel that a filter takes after the last one, or before the first, can have weight.
    pub fn wraps(&self) -> bool {
        matches!(self.mode, Repeat | ClampToBorder)
    }

    /// The coordinate in texels, plus `bias`. Repeats and mirrors are folded away, which leaves the edges to handle.
    fn texels(&self, bias: f32) -> F32<'f> {
        let f = self.size.builder();
        let scale = self.texels_in_one();
        let offset = self.offset.map(I32::to_f32);
        let moved = offset.map_or(self.coordinate, |offset| self.coordinate + offset / scale);
        let (folded, scale) = match self.mode {
            _ if self.scale == Scale::Inside => (self.coordinate, scale),
            ClampToEdge | ClampToBorder => {
                return self.coordinate.mul_add(scale, offset.map_or(f.constant(bias), |offset| offset + bias));
            }
            Repeat => ((moved - moved.floor()).max(0.0), self.length),
            MirrorRepeat => ((moved * 0.5).round().mul_add(-2.0, moved).abs(), scale),
            MirrorClampToEdge => (moved.abs(), scale),
        };
        folded.mul_add(scale, bias)
    }

    pub fn nearest(&self) -> Tap<'f> {
        // Scaled pictures put whole columns on the edge between two texels, where rounding would choose for each pixel.
        const TIE_BREAK: f32 = 1.0 / 4096.0;
        let texels = self.texels(TIE_BREAK);
        let index = if self.mode == Repeat { texels } else { texels.max(0.0) }.min(self.length - 1.0);
        let border = (self.mode == ClampToBorder).then(|| !(texels.ge(0.0) & texels.lt(self.length)));
        Tap { index: index.to_i32_unchecked().unsigned(), border }
    }

    /// The position of the coordinate, counted from the centre of texel `-before`, which is 1 if the axis wraps.
    fn linear(&self, before: f32) -> Position<'f> {
        let origin = Position::ZERO + before;
        let mut position = self.texels(origin - 0.5);
        if let Some(snapped) = self.snapped {
            let nearest = self.nearest();
            let index = nearest.index.signed().to_f32();
            let index = nearest.border.map_or(index, |border| border.select(-1.0, index));
            position = snapped.select(index + origin, position);
        }
        Position(match self.mode {
            Repeat => position,
            ClampToBorder => {
                // All weight is on the border at zero, so that serves for the far side too.
                position.lt(self.length + origin).select(position, Position::ZERO).max(Position::ZERO)
            }
            _ => position.clamp(origin, self.length + (origin - 1.0)),
        })
    }

    fn gathered(&self) -> [Tap<'f>; 2] {
        let scale = self.texels_in_one();
        let first = self.coordinate.mul_add(scale, -0.5 + 0.5 / 256.0).floor();
        let first = self.offset.map_or(first, |offset| first + offset.to_f32());
        let tap = |centre: f32| Axis { coordinate: (first + centre) * (1.0 / scale), offset: None, ..*self }.nearest();
        [tap(0.5), tap(1.5)]
    }
}
