//! Video frames: samples each plane of a Y'CbCr image, and converts the result to RGB.

use super::image::Image;
use super::sample::Sampling;
use super::{ImageKey, SamplerKey, Swizzle};
use crate::format::Format;
use crate::ir::{F32, I64, Word};
use crate::shader::{Lod, Lookup};

/// What the planes' numbers mean. Before the conversion, red is Cr, green is Y' and blue is Cb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct YcbcrConversion {
    pub model: ColorModel,
    /// Whether black and white are 16 and 235 of 255, as in television.
    pub narrow_range: bool,
    /// For each axis, whether a chroma texel lies on the first of two luma texels, not midway between them.
    pub cosited: [bool; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ColorModel {
    /// The channels are left as they are.
    Rgb,
    /// Only the range is expanded.
    Ycbcr,
    Bt601,
    Bt709,
    Bt2020,
}

/// What the code for such an image is specialised on, beside the key of its luma plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct YcbcrKey {
    pub conversion: YcbcrConversion,
    /// With two channels, one plane holds Cb and Cr. Otherwise each has its own.
    pub chroma_format: Format,
    /// [`ImageKey::wide`], of the chroma planes.
    pub wide_chroma: bool,
}

impl YcbcrKey {
    pub(super) fn sample<'f>(
        self,
        luma: Image<'f>,
        sampler: (SamplerKey, I64<'f>),
        lookup: Lookup<'f>,
    ) -> Option<[Word<'f>; 4]> {
        let f = luma.f;
        let plain = ImageKey { swizzle: Swizzle::IDENTITY, ycbcr: None, ..luma.key };
        let chroma_key = ImageKey { format: Some(self.chroma_format), wide: self.wide_chroma, ..plain };
        let sample =
            |plane, lookup| Some(Sampling::new(plane, sampler, lookup)?.sample(Lod::Explicit(f.constant(0.0)), None));

        let mut shifted = lookup;
        for axis in (0..2).filter(|axis| self.conversion.cosited[*axis]) {
            shifted.coordinates[axis] = lookup.coordinates[axis] + 0.5 / luma.first_level().lengths[axis];
        }
        let second = Image::new(luma.ty, chroma_key, luma.next_plane())?;
        let [y, .., alpha] = sample(luma.with_key(plain), lookup)?;
        let [cb, mut cr, ..] = sample(second, shifted)?;
        if self.chroma_format.channels() == 1 {
            [cr, ..] = sample(Image::new(luma.ty, chroma_key, second.next_plane())?, shifted)?;
        }
        let [cr, y, cb, alpha] = luma.swizzled([cr, y, cb, alpha]);
        let bits = luma.format.channel(0).0.bits;
        let [red, green, blue] = self.conversion.to_rgb([cr, y, cb].map(Word::typed), bits);
        Some([red.word(), green.word(), blue.word(), alpha])
    }
}

impl YcbcrConversion {
    fn to_rgb<'f>(self, [cr, y, cb]: [F32<'f>; 3], bits: u8) -> [F32<'f>; 3] {
        let greatest = ((1u32 << bits) - 1) as f32;
        // The ranges are given in codes of 8 bits.
        let code = (1u32 << (bits - 8)) as f32;
        let expand = |value: F32<'f>, zero: f32, range: f32| value.mul_add(greatest / range, -zero * code / range);
        let luma = if self.narrow_range { expand(y, 16.0, 219.0 * code) } else { y };
        let chroma = |value| expand(value, 128.0, if self.narrow_range { 224.0 * code } else { greatest });
        // How much of luma red and blue give.
        let (red, blue): (f32, f32) = match self.model {
            ColorModel::Rgb => return [cr, y, cb],
            ColorModel::Ycbcr => return [chroma(cr), luma, chroma(cb)],
            ColorModel::Bt601 => (0.299, 0.114),
            ColorModel::Bt709 => (0.2126, 0.0722),
            ColorModel::Bt2020 => (0.2627, 0.0593),
        };
        let green = 1.0 - red - blue;
        let red_excess = chroma(cr) * (2.0 - 2.0 * red);
        let blue_excess = chroma(cb) * (2.0 - 2.0 * blue);
        [
            luma + red_excess,
            red_excess.mul_add(-red / green, blue_excess.mul_add(-blue / green, luma)),
            luma + blue_excess,
        ]
    }
}
