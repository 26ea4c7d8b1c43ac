//! The arithmetic of filtering: mixes texels along each axis in turn, and then levels.
//!
//! Normalised formats are summed as integers, two texels an instruction, with 14-bit weights that add up to exactly
//! one. Other formats are interpolated as floats. Either way a constant texture gives its exact value, and a texel
//! without weight has no effect, whatever it holds.

use super::axis::Position;
use crate::format::{Field, Format, Numeric, srgb};
use crate::ir::{Builder, Bundle, F32, U32, Word, ZERO_BYTE};
use crate::pipeline::state::Compare;

/// Two neighbouring texels as they lie in memory.
#[derive(Clone)]
pub struct Pair<'f> {
    words: Vec<U32<'f>>,
    bytes: u32,
}

impl<'f> Bundle<'f> for Pair<'f> {
    fn each(&mut self, visit: &mut dyn FnMut(&mut Word<'f>)) {
        self.words.each(visit);
    }
}

impl<'f> Pair<'f> {
    pub fn from_words(format: Format, words: Vec<U32<'f>>) -> Self {
        Self { words, bytes: format.bytes() }
    }

    pub fn from_texels(format: Format, [left, right]: [Vec<U32<'f>>; 2]) -> Self {
        let words = match format.bytes() {
            1 => vec![left[0].bytes(right[0], [0, 4, ZERO_BYTE, ZERO_BYTE])],
            2 => vec![left[0].bytes(right[0], [0, 1, 4, 5])],
            _ => [left, right].concat(),
        };
        Self::from_words(format, words)
    }

    pub fn texels(&self) -> [Vec<U32<'f>>; 2] {
        let (left, right) = self.words.split_at(self.words.len() / 2);
        if self.bytes < 4 {
            [right.to_vec(), vec![right[0] >> (8 * self.bytes)]]
        } else {
            [left.to_vec(), right.to_vec()]
        }
    }

    /// The left texel's field in the low half of a word, and the right one's in the high half.
    fn halves(&self, field: Field) -> U32<'f> {
        let [left, right] = self.texels().map(|texel| texel[field.word()]);
        let byte = field.shift() as u8 / 8;
        match (field.bits, field.shift() % 8) {
            (8, 0) => self.widened(field, |left, right| [left, ZERO_BYTE, right, ZERO_BYTE]),
            (16, _) if self.bytes == 2 => left,
            (16, _) => left.bytes(right, [byte, byte + 1, byte + 4, byte + 5]),
            (bits, _) => left.field(field.shift(), bits.into()) | right.field(field.shift(), bits.into()) << 16,
        }
    }

    /// Spreads a one-byte field of both texels over a word, given the place of each.
    fn widened(&self, field: Field, spread: impl Fn(u8, u8) -> [u8; 4]) -> U32<'f> {
        let byte = field.offset / 8;
        match self.words[..] {
            // Two channels share the step that brings the texels together.
            [left, right] => {
                let both = left.bytes(right, [0, 1, 4, 5].map(|pick| pick + (byte & 2)));
                both.bytes(0, spread(byte & 1, (byte & 1) + 2))
            }
            _ => self.words[0].bytes(0, spread(byte, byte + self.bytes as u8)),
        }
    }
}

/// When the second of two values that are mixed is computed.
#[derive(Clone, Copy, PartialEq)]
pub enum Second {
    Always,
    /// If some lane gives it weight.
    IfNeeded,
    /// The same, by another turn of the first one's code, for when that is long.
    Looped,
}

/// What is left of a weight for part of a filter, in the low half of a word. Only integer sums use it.
pub type Share<'f> = U32<'f>;

/// The sum of all weights.
const WHOLE: u32 = 1 << 14;

/// A value for each stored channel, or the one result of a comparison.
pub type Values<'f> = Vec<Word<'f>>;

#[derive(Clone, Copy)]
pub struct Mixer<'f> {
    f: &'f Builder,
    format: Format,
    comparison: Option<(Compare, F32<'f>)>,
    integer: bool,
}

impl<'f> Mixer<'f> {
    /// `linear` is whether values come from [`Self::pair`], not [`Self::texel`].
    pub fn new(f: &'f Builder, format: Format, comparison: Option<(Compare, F32<'f>)>, linear: bool) -> Self {
        let range = format.normalized_range();
        let clamped = |reference: F32<'f>| range.map_or(reference, |(low, high)| reference.clamp(low, high));
        let comparison = comparison.map(|(compare, reference)| (compare, clamped(reference)));
        Self { f, format, comparison, integer: linear && range.is_some() && comparison.is_none() }
    }

    pub fn whole(&self) -> Share<'f> {
        self.f.constant(WHOLE)
    }

    fn count(&self) -> usize {
        if self.comparison.is_some() { 1 } else { self.format.channels() }
    }

    pub fn texel(&self, texel: &[U32<'f>]) -> Values<'f> {
        let channels = self.format.decode(texel);
        match self.comparison {
            Some((compare, reference)) => vec![compare.test(reference, channels[0].typed()).select(1.0, 0.0).word()],
            None => channels[..self.count()].to_vec(),
        }
    }

    /// Splits a share between the two halves of a word, for the texels of each [`Self::pair`] at this position.
    pub fn across(&self, share: Share<'f>, position: Position<'f>) -> Share<'f> {
        let right = share.mul_high16(position.fraction16());
        (right << 16) + share - right
    }

    /// Mixes two neighbours. The weights are from [`Self::across`].
    pub fn pair(&self, pair: &Pair<'f>, weights: Share<'f>, position: Position<'f>, second: Second) -> Values<'f> {
        if self.integer {
            return (0..self.count()).map(|channel| self.fixed(pair, channel).dot16(weights).word()).collect();
        }
        let texels = pair.texels();
        self.mix(weights, position, second, |side, _| self.texel(&texels[side.as_constant().unwrap_or(0) as usize]))
    }

    /// Mixes `value(0, ..)` and `value(1, ..)` by the position's fraction. The index is a constant unless `Looped`.
    pub fn mix(
        &self,
        share: Share<'f>,
        position: Position<'f>,
        second: Second,
        value: impl Fn(U32<'f>, Share<'f>) -> Values<'f>,
    ) -> Values<'f> {
        let f = self.f;
        let upper = share.mul_high16(position.fraction16());
        let needed = || position.has_fraction().in_any_lane();
        if second != Second::Looped {
            let first = value(f.constant(0), share - upper);
            let both = || self.add(&first, &value(f.constant(1), upper), position.fraction());
            return if second == Second::Always { both() } else { f.choose(needed(), both, || first.clone()) };
        }
        let zero = if self.integer { f.constant(0u32).word() } else { f.constant(0.0).word() };
        let (sum, more) = (f.var(vec![zero; self.count()]), f.var(needed()));
        let turn = f.var(((f.constant(0u32), share - upper), f.constant(1.0)));
        f.repeat(|done| {
            let ((index, share), fraction) = turn.get();
            sum.set(self.add(&sum.get(), &value(index, share), fraction));
            f.exit_if(!more.get(), done);
            more.set(f.constant(false));
            turn.set(((f.constant(1), upper), position.fraction()));
        });
        sum.get()
    }

    fn add(&self, first: &Values<'f>, second: &Values<'f>, fraction: F32<'f>) -> Values<'f> {
        let add = |(a, b): (&Word<'f>, &Word<'f>)| {
            if self.integer {
                return (a.typed::<u32>() + b.typed::<u32>()).word();
            }
            let (a, b) = (a.typed::<f32>(), b.typed::<f32>());
            let mixed = (b - a).mul_add(fraction, a);
            // Without weight, an infinity or a NaN must not spread. Comparisons give neither.
            if self.comparison.is_some() { mixed } else { fraction.gt(0.0).select(mixed, a) }.word()
        };
        first.iter().zip(second).map(add).collect()
    }

    /// One channel of both texels as signed 16-bit numbers, on the scale of [`Self::scale`].
    fn fixed(&self, pair: &Pair<'f>, channel: usize) -> U32<'f> {
        let both = |half: u32| half * 0x1_0001;
        let (field, numeric) = self.format.channel(channel);
        let unsigned = match numeric {
            Numeric::Srgb => srgb::decode_pair(pair.widened(field, |left, right| [ZERO_BYTE, left, ZERO_BYTE, right])),
            // The two least codes both mean -1.
            Numeric::Snorm => (pair.halves(field) ^ both(1 << (field.bits - 1))).saturating_sub16(both(1)),
            _ => pair.halves(field),
        };
        if field.bits == 16 { unsigned ^ both(0x8000) } else { unsigned }
    }

    /// What [`Self::fixed`] gives for 0.0, and how much more for 1.0.
    fn scale(&self, channel: usize) -> (i32, u32) {
        let (field, numeric) = self.format.channel(channel);
        let shift = if field.bits == 16 { 0x8000 } else { 0 };
        match numeric {
            Numeric::Srgb => (0, srgb::WHITE),
            Numeric::Snorm => (field.signed_max() - shift, field.signed_max() as u32),
            _ => (-shift, field.unsigned_max()),
        }
    }

    /// Turns what was mixed from a [`Self::whole`] share into channels.
    pub fn finish(&self, values: Values<'f>) -> Values<'f> {
        let channel = |(channel, sum): (usize, &Word<'f>)| {
            let (zero, one) = self.scale(channel);
            ((sum.typed::<i32>() - zero * WHOLE as i32).to_f32() * (1.0 / one as f32 / WHOLE as f32)).word()
        };
        if self.integer { values.iter().enumerate().map(channel).collect() } else { values }
    }
}
