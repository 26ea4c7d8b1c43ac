//! Generates the conversions between a plain format's texels and the channels that shaders see.
//!
//! A texel is [`Format::words`] 32-bit words. A channel is a float or a 32-bit integer, as [`Format::channel_type`]
//! says. Encoding saturates, rounds to nearest but for halves, which round towards zero,
//! and gives back every texel that was decoded.

use super::{ChannelType, Field, Format, Numeric, srgb};
use crate::ir::{Builder, F32, I32, U32, Word, ZERO_BYTE};

/// Adding this to a float of less than 2^22 either way leaves the nearest integer in the low bits of the sum.
pub const ROUNDER: f32 = 12_582_912.0;

impl Field {
    /// The greatest value of the field taken as unsigned.
    pub fn unsigned_max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    pub fn signed_max(self) -> i32 {
        (self.unsigned_max() >> 1) as i32
    }

    /// Which of the texel's words holds the field.
    pub fn word(self) -> usize {
        usize::from(self.offset / 32)
    }

    /// The first bit within that word.
    pub fn shift(self) -> u32 {
        u32::from(self.offset % 32)
    }

    fn unsigned<'f>(self, texel: &[U32<'f>]) -> U32<'f> {
        match (self.shift(), self.bits) {
            (shift @ (8 | 16), 8) => texel[0].bytes(0, [shift as u8 / 8, ZERO_BYTE, ZERO_BYTE, ZERO_BYTE]),
            (shift, bits) => texel[self.word()].field(shift, bits.into()),
        }
    }

    fn signed<'f>(self, texel: &[U32<'f>]) -> I32<'f> {
        let spare = 32 - u32::from(self.bits);
        (texel[self.word()] << (spare - self.shift())).signed() >> spare as i32
    }
}

impl ChannelType {
    pub fn zero(self, f: &Builder) -> Word<'_> {
        if self == Self::Float { f.constant(0.0).word() } else { f.constant(0u32).word() }
    }

    pub fn one(self, f: &Builder) -> Word<'_> {
        if self == Self::Float { f.constant(1.0).word() } else { f.constant(1u32).word() }
    }
}

impl Format {
    /// Red, green, blue and alpha. Those that the format lacks are 0, or 1 for alpha. Bits past the texel are ignored.
    pub fn decode<'f>(self, texel: &[U32<'f>]) -> [Word<'f>; 4] {
        let stored = (0..self.channels()).map(|channel| self.decode_channel(channel, texel));
        self.complete(texel[0].builder(), stored)
    }

    /// The stored channels, followed by what stands in for the others.
    pub fn complete<'f>(self, f: &'f Builder, stored: impl IntoIterator<Item = Word<'f>>) -> [Word<'f>; 4] {
        let zero = self.channel_type().zero(f);
        let one = self.channel_type().one(f);
        let mut stored = stored.into_iter();
        [zero, zero, zero, one].map(|missing| stored.next().unwrap_or(missing))
    }

    /// A stored channel's field and its meaning.
    pub fn channel(self, channel: usize) -> (Field, Numeric) {
        let numeric = if self.numeric() == Numeric::Srgb && channel == 3 { Numeric::Unorm } else { self.numeric() };
        (self.fields().channels[channel].expect("the channel is stored"), numeric)
    }

    fn decode_channel<'f>(self, channel: usize, texel: &[U32<'f>]) -> Word<'f> {
        let (field, numeric) = self.channel(channel);
        let float = match numeric {
            Numeric::Uint => return field.unsigned(texel).word(),
            Numeric::Sint => return field.signed(texel).word(),
            Numeric::Uscaled => field.unsigned(texel).signed().to_f32(),
            Numeric::Sscaled => field.signed(texel).to_f32(),
            // A float has no bit to spare for the error of a reciprocal.
            Numeric::Unorm if field.bits == 24 => field.unsigned(texel).signed().to_f32() / field.unsigned_max() as f32,
            Numeric::Unorm => field.unsigned(texel).signed().to_f32() * (1.0 / field.unsigned_max() as f32),
            Numeric::Snorm => (field.signed(texel).to_f32() * (1.0 / field.signed_max() as f32)).max(-1.0),
            Numeric::Srgb => {
                // The first and third bytes share one decoding.
                let byte = field.offset / 8 % 2;
                let half = field.shift() / 16;
                let pair = srgb::decode_pair(texel[0].bytes(0, [ZERO_BYTE, byte, ZERO_BYTE, byte + 2]));
                pair.field(half * 16, 16).signed().to_f32() * (1.0 / srgb::WHITE as f32)
            }
            Numeric::Float => match field.bits {
                32 => texel[field.word()].cast(),
                16 => (texel[field.word()] >> field.shift()).half_to_f32(),
                bits => (field.unsigned(texel) << u32::from(15 - bits)).half_to_f32(),
            },
            Numeric::SharedExponent => {
                let scale = ((texel[0] >> 27) + (127 - SHARED_BIAS)) << 23;
                field.unsigned(texel).signed().to_f32() * scale.cast::<f32>()
            }
        };
        float.word()
    }

    /// The texel for these channels, with zeros past its end. A channel of another type is taken for its bits.
    pub fn encode<'f>(self, channels: [Word<'f>; 4]) -> Vec<U32<'f>> {
        if self.numeric() == Numeric::SharedExponent {
            return vec![encode_shared_exponent([0, 1, 2].map(|channel| channels[channel].typed()))];
        }
        let mut texel = vec![channels[0].builder().constant(0u32); self.words()];
        for (channel, &value) in channels.iter().enumerate().take(self.channels()) {
            let (field, numeric) = self.channel(channel);
            texel[field.word()] = texel[field.word()] | encode_field(field, numeric, value);
        }
        texel
    }

    /// One texel for a pixel's samples, which are a power of two: their mean in a float colour format, or else the first.
    pub fn resolve<'f>(self, samples: &[Vec<U32<'f>>]) -> Vec<U32<'f>> {
        if !self.capabilities().blended || samples.len() == 1 {
            return samples[0].clone();
        }
        if self.numeric() == Numeric::Unorm && self.has_byte_channels() {
            return vec![mean_of_bytes(samples)];
        }
        let mean = || {
            let mut means: Vec<_> = samples.iter().map(|texel| self.decode(texel).map(Word::typed::<f32>)).collect();
            while means.len() > 1 {
                let halve = |two: &[[F32<'f>; 4]]| [0, 1, 2, 3].map(|at| two[0][at].mul_add(0.5, two[1][at] * 0.5));
                means = means.chunks(2).map(halve).collect();
            }
            self.encode(means[0].map(F32::word))
        };
        // Away from edges a pixel's samples are the same, and need no decoding.
        let f = samples[0][0].builder();
        let first = &samples[0];
        let pairs = samples[1..].iter().flat_map(|texel| texel.iter().zip(first));
        let differ = pairs.fold(f.constant(0u32), |bits, (&a, &b)| bits | (a ^ b)).ne(0);
        f.choose(differ.in_any_lane(), || differ.pick(mean(), first.clone()), || first.clone())
    }

    /// A texel between three others. It is their mean, but taken without decoding in an sRGB format.
    pub fn mean_of_three<'f>(self, texels: [Vec<U32<'f>>; 3]) -> Vec<U32<'f>> {
        if matches!(self.numeric(), Numeric::Unorm | Numeric::Srgb) && self.has_byte_channels() {
            return vec![mean_of_bytes(&texels)];
        }
        let [a, b, c] = texels.map(|texel| self.decode(&texel).map(Word::typed::<f32>));
        self.encode([0, 1, 2, 3].map(|at| ((b[at] - a[at]) + (c[at] - a[at])).mul_add(1.0 / 3.0, a[at]).word()))
    }

    fn has_byte_channels(self) -> bool {
        self.fields().channels.iter().flatten().all(|field| field.bits == 8)
    }

    /// The bits of a texel that hold the chosen channels, for write masks.
    pub fn channel_bits(self, chosen: [bool; 4]) -> Vec<u32> {
        let mut bits = vec![0; self.words()];
        for (field, _) in self.fields().channels.iter().flatten().zip(chosen).filter(|(_, chosen)| *chosen) {
            bits[field.word()] |= field.unsigned_max() << field.shift();
        }
        bits
    }
}

/// The rounded mean of each byte of two or more one-word texels. Every other byte has room for its sum.
fn mean_of_bytes<'f>(texels: &[Vec<U32<'f>>]) -> U32<'f> {
    let count = texels.len() as u32;
    let [even, odd] = [0, 1].map(|byte| {
        let bytes = texels.iter().map(|texel| texel[0].bytes(0, [byte, ZERO_BYTE, byte + 2, ZERO_BYTE]));
        let sum = bytes.reduce(|a, b| a + b).expect("there are texels") + count / 2 * 0x1_0001;
        sum.mul_high16(0x1_0000u32.div_ceil(count) * 0x1_0001)
    });
    even | odd << 8
}

/// A channel's bits, in their place in their word.
fn encode_field(field: Field, numeric: Numeric, value: Word) -> U32 {
    let shift = field.shift();
    let max = field.unsigned_max();
    let signed_max = field.signed_max();
    // The bits of 2^23 are all in its top byte, so most shifts clear them for nothing.
    const UNSIGNED_ROUNDER: f32 = 8_388_608.0;
    let rounded_mask = if shift >= 8 { u32::MAX } else { max };
    let float = || value.typed::<f32>();
    let number = || float().is_nan().select(0.0, float());
    let (bits, mask) = match numeric {
        Numeric::Uint => (value.to_bits().min(max), u32::MAX),
        Numeric::Sint => (value.to_bits().signed().clamp(!signed_max, signed_max).unsigned(), max),
        Numeric::Unorm if field.bits == 24 => {
            ((float().clamp(0.0, 1.0) * max as f32).round().to_i32_unchecked().unsigned(), u32::MAX)
        }
        Numeric::Unorm => (float().clamp(0.0, 1.0).mul_add(max as f32, UNSIGNED_ROUNDER).cast(), rounded_mask),
        Numeric::Srgb => ((srgb::encode(float()) + UNSIGNED_ROUNDER).cast(), rounded_mask),
        Numeric::Uscaled => ((float().clamp(0.0, max as f32) + ROUNDER).cast(), max),
        Numeric::Snorm => (number().clamp(-1.0, 1.0).mul_add(signed_max as f32, ROUNDER).cast(), max),
        Numeric::Sscaled => ((number().clamp(!signed_max as f32, signed_max as f32) + ROUNDER).cast(), max),
        Numeric::Float => match field.bits {
            32 => (value.to_bits(), u32::MAX),
            // A highlight that became infinite would turn into NaNs in the next filter.
            16 => (float().to_half_toward_zero(), u32::MAX),
            bits => (encode_small_float(float(), u32::from(bits) - 5), max),
        },
        Numeric::SharedExponent => unreachable!("its channels are encoded together"),
    };
    (bits & mask) << shift
}

/// Rounds to an unsigned float with five bits of exponent. Finite values stay finite. Higher bits hold anything.
fn encode_small_float(value: F32, mantissa_bits: u32) -> U32 {
    const LEAST_NORMAL: f32 = 1.0 / 16384.0;
    let finite = value.clamp(0.0, 65536.0 - (32768 >> mantissa_bits) as f32);
    let power = finite.max(LEAST_NORMAL).cast::<u32>() & f32::INFINITY.to_bits();
    // The sum's low bits count the steps of that power's range. The leading one among them adds to the exponent.
    let dropped_bits = 23 - mantissa_bits;
    let steps = (finite + (power + (dropped_bits << 23)).cast::<f32>()).cast::<u32>();
    let code = steps + (power >> dropped_bits) - (LEAST_NORMAL.to_bits() >> dropped_bits);
    let infinity = 31 << mantissa_bits;
    value.lt(f32::INFINITY).select(code, value.is_nan().select(infinity | 1 << (mantissa_bits - 1), infinity))
}

/// A channel is its mantissa times two to the power of the shared exponent less this.
const SHARED_BIAS: u32 = 15 + 9;

fn encode_shared_exponent(rgb: [F32; 3]) -> U32 {
    let rgb = rgb.map(|channel| channel.clamp(0.0, 65408.0));
    // Adding half a step first lets a mantissa that rounds up to 512 carry into the exponent.
    let greatest = rgb[0].max(rgb[1]).max(rgb[2]).cast::<u32>() + (1 << 14);
    let exponent = (greatest >> 23).max(127 - 16) - (127 - 16);
    let scale = ((127 + SHARED_BIAS - exponent) << 23).cast::<f32>();
    let [red, green, blue] = rgb.map(|channel| channel.mul_add(scale, ROUNDER).cast::<u32>() & 511);
    red | green << 9 | blue << 18 | exponent << 27
}
