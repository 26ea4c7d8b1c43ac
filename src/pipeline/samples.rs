//! Where a pixel's samples lie, and which of them a fragment covers.

use crate::ir::{Bool, F32, U32};
use crate::limits::SAMPLES;

/// A sample's place, in sixteenths of a pixel from the centre: from -8 to 7, as x and y.
pub type SampleLocation = [i8; 2];

/// The samples of every pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplePattern {
    count: u8,
    locations: [SampleLocation; SAMPLES as usize],
}

impl SamplePattern {
    pub const CENTRE: SampleLocation = [0, 0];
    pub const SINGLE: Self = Self { count: 1, locations: [Self::CENTRE; _] };

    /// Vulkan's standard pattern, if there is one for this many samples.
    pub fn standard(count: u32) -> Option<Self> {
        Some(Self::new(match count {
            1 => &[Self::CENTRE],
            2 => &[[4, 4], [-4, -4]],
            4 => &[[-2, -6], [6, -2], [-6, 2], [2, 6]],
            8 => &[[1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7]],
            _ => return None,
        }))
    }

    fn new(given: &[SampleLocation]) -> Self {
        let location = |sample: usize| given.get(sample).map_or(Self::CENTRE, |at| at.map(|at| at.clamp(-8, 7)));
        Self { count: given.len() as u8, locations: std::array::from_fn(location) }
    }

    /// As many samples, in other places.
    pub fn moved_to(self, locations: [SampleLocation; SAMPLES as usize]) -> Self {
        Self::new(&locations[..self.count.into()])
    }

    pub fn count(self) -> u32 {
        self.count.into()
    }

    /// Each sample's number and place.
    pub fn iter(self) -> impl Iterator<Item = (u32, SampleLocation)> {
        (0..self.count()).zip(self.locations)
    }

    pub fn location(self, sample: u32) -> SampleLocation {
        self.locations[sample as usize]
    }

    /// How far a sample lies from the centre along an axis at most, in pixels.
    pub fn reach(self) -> f32 {
        self.locations.as_flattened().iter().map(|at| in_pixels(*at).abs()).fold(0.0, f32::max)
    }

    /// Where a sample lies, in pixels from the centre. One that does not exist lies at the centre.
    pub fn position(self, sample: U32<'_>) -> [F32<'_>; 2] {
        [0, 1].map(|axis| {
            let choose =
                |other, (at, location): (u32, SampleLocation)| sample.eq(at).select(in_pixels(location[axis]), other);
            self.iter().fold(sample.builder().constant(0.0), choose)
        })
    }
}

pub fn in_pixels(sixteenths: i8) -> f32 {
    f32::from(sixteenths) / 16.0
}

/// The covered samples of a quad, a nibble for each sample with a bit for each pixel. A pixel's coverage is that of a
/// quad of which it is the first pixel.
///
/// ```text
///  bit     31..28     7  6  5  4   3  2  1  0        pixels of a quad   0 1
///  sample    7    ..  1  1  1  1   0  0  0  0                           2 3
///  pixel   3..0       3  2  1  0   3  2  1  0
/// ```
#[derive(Clone, Copy)]
pub struct Coverage<'f>(pub U32<'f>);

impl<'f> Coverage<'f> {
    /// The bits that belong to the first pixel.
    pub const FIRST_PIXEL: u32 = 0x1111_1111;
    const SAMPLE_BITS: u32 = 4;

    /// A pixel's coverage, from a mask with one bit for each sample.
    pub fn from_sample_mask(mask: U32<'f>, samples: u32) -> Self {
        Self(respace(mask, samples, 1, Self::SAMPLE_BITS))
    }

    /// A pixel's coverage, with one bit for each sample.
    pub fn sample_mask(self, samples: u32) -> U32<'f> {
        respace(self.0, samples, Self::SAMPLE_BITS, 1)
    }

    pub fn any(self) -> Bool<'f> {
        self.0.ne(0)
    }

    pub fn of_pixel(self, pixel: U32<'f>) -> Self {
        Self(self.0 >> pixel & Self::FIRST_PIXEL)
    }

    /// What a pixel's coverage has of one sample.
    pub fn of_sample(self, sample: U32<'f>) -> Self {
        Self(self.0 & 1 << (sample * Self::SAMPLE_BITS))
    }

    /// Whether a pixel's coverage has a sample.
    pub fn has(self, sample: u32) -> Bool<'f> {
        (self.0 & 1 << (sample * Self::SAMPLE_BITS)).ne(0)
    }

    /// Whether a pixel's coverage has every sample.
    pub fn has_all(self, samples: u32) -> Bool<'f> {
        self.0.eq(Self::FIRST_PIXEL >> (u32::BITS - samples * Self::SAMPLE_BITS))
    }

    /// Whether each pixel of a quad has some sample.
    pub fn has_every_pixel(self, samples: u32) -> Bool<'f> {
        let halvings = (0..samples.ilog2()).rev();
        let folded = halvings.fold(self.0, |bits, step| bits | bits >> (Self::SAMPLE_BITS << step));
        (folded & 0b1111).eq(0b1111)
    }
}

/// Moves bit `sample * from` to bit `sample * to`.
fn respace(bits: U32<'_>, samples: u32, from: u32, to: u32) -> U32<'_> {
    let moved = (0..samples).map(|sample| bits.field(sample * from, 1) << (sample * to));
    moved.reduce(|a, b| a | b).expect("a pixel has samples")
}
