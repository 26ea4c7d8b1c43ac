//! The arithmetic of filtering: mixes texels along each axis in turn, and then levels.
//!
//! Normalised formats of up to 16 bits are summed as integers, two texels an instruction, with 14-bit weights that add
//! up to exactly one. Other formats are interpolated as floats. Either way a constant texture gives its exact value,
//! and a texel without weight has no effect, whatever it holds.

use super::Reduction;
use super::axis::Position;
use super::pair::Pair;
use crate::format::{Format, Numeric, srgb};
use crate::ir::{Builder, Bundle, F32, U32, Word};
use crate::pipeline::state::Compare;

/// When the second of two values that are mixed is computed.
#[derive(Clone, Copy, PartialEq)]
pub enum Second {
    Always,
    /// If some lane gives it weight.
    IfNeeded,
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
    reduction: Reduction,
    integer: bool,
}

impl<'f> Mixer<'f> {
    /// `linear` is whether values come from [`Self::pair`], not [`Self::texel`].
    pub fn new(
        f: &'f Builder,
        format: Format,
        comparison: Option<(Compare, F32<'f>)>,
        reduction: Reduction,
        linear: bool,
    ) -> Self {
        let range = format.normalized_range();
        let clamped = |reference: F32<'f>| range.map_or(reference, |(low, high)| reference.clamp(low, high));
        let comparison = comparison.map(|(compare, reference)| (compare, clamped(reference)));
        let fits_halves = range.is_some() && format.channel(0).0.bits <= 16;
        let integer = linear && fits_halves && comparison.is_none() && reduction == Reduction::WeightedAverage;
        Self { f, format, comparison, reduction, integer }
    }

    /// Two texels as this filter wants them, from their words in memory.
    pub fn loaded(&self, words: Vec<U32<'f>>) -> Pair<'f> {
        let pair = Pair::new(self.format, words);
        if self.integer && self.format.channel(0).0.bits.is_multiple_of(8) { pair.zipped() } else { pair }
    }

    pub fn sums_integers(&self) -> bool {
        self.integer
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
        self.mix(weights, position, second, |side, _| self.texel(&texels[side]))
    }

    /// Mixes `value(0, ..)` and `value(1, ..)` by the position's fraction.
    pub fn mix(
        &self,
        share: Share<'f>,
        position: Position<'f>,
        second: Second,
        value: impl Fn(usize, Share<'f>) -> Values<'f>,
    ) -> Values<'f> {
        let upper = share.mul_high16(position.fraction16());
        let first = value(0, share - upper);
        let both = || self.add(&first, &value(1, upper), position.fraction());
        match second {
            Second::Always => both(),
            Second::IfNeeded => self.f.choose(position.has_fraction().in_any_lane(), both, || self.alone(&first)),
        }
    }

    /// What a filter in floats gives where one texel has all the weight.
    pub fn unmixed(&self, texel: &[U32<'f>]) -> Values<'f> {
        self.alone(&self.texel(texel))
    }

    /// What [`Self::add`] gives where the second values have no weight. An average makes its own NaNs.
    fn alone(&self, first: &Values<'f>) -> Values<'f> {
        let is_average = !self.integer && self.reduction == Reduction::WeightedAverage;
        first.iter().map(|&value| if is_average { value.typed::<f32>().computed().word() } else { value }).collect()
    }

    /// Like [`Second::IfNeeded`] for a `value` whose code is long, which two turns of a loop then share.
    pub fn mix_in_turns<B: Bundle<'f>>(
        &self,
        share: Share<'f>,
        position: Position<'f>,
        [first, second]: [B; 2],
        value: impl FnOnce(B, Share<'f>) -> Values<'f>,
    ) -> Values<'f> {
        let f = self.f;
        let upper = share.mul_high16(position.fraction16());
        let sum = f.var(self.zeros());
        let more = f.var(position.has_fraction().in_any_lane());
        let turn = f.var((first, (share - upper, f.constant(1.0))));
        f.repeat(|done| {
            let (input, (share, fraction)) = turn.get();
            sum.set(self.add(&sum.get(), &value(input, share), fraction));
            f.exit_if(!more.get(), done);
            more.set(f.constant(false));
            turn.set((second, (upper, position.fraction())));
        });
        sum.get()
    }

    /// Mixes `value(level, ..)` of the two levels around each lane's position.
    ///
    /// It takes a turn for each level that some lane wants, which is seldom more than two. So the level is uniform, and
    /// its sizes need no gather. The other lanes give it no weight.
    ///
    /// The levels are found by counting up to them. The CPU predicts those branches, and so starts on the texels while the
    /// level of detail is still being worked out.
    pub fn mix_levels(
        &self,
        position: Position<'f>,
        value: impl FnOnce(U32<'f>, Share<'f>) -> Values<'f>,
    ) -> Values<'f> {
        let f = self.f;
        let sum = f.var(self.zeros());
        let wanted = (position.has_fraction().select(0b11u32, 0b1) << position.level()).or_lanes();
        let next = f.var(f.constant(0u32));
        f.repeat(|done| {
            f.repeat(|found| {
                f.exit_if((wanted >> next.get() & 1).ne(0), found);
                next.set(next.get() + 1);
            });
            let level = next.get();
            let beyond = position.0 - (level.signed().to_f32() + Position::ZERO);
            let share = beyond.abs().mul_add(-(WHOLE as f32), WHOLE as f32).max(0.0).to_i32_unchecked().unsigned();
            let fraction = beyond.lt(1.0).select((beyond + 1.0).clamp(0.0, 1.0), 0.0);
            sum.set(self.add(&sum.get(), &value(level, share), fraction));
            next.set(level + 1);
            f.exit_if((wanted >> next.get()).eq(0), done);
        });
        sum.get()
    }

    pub fn zeros(&self) -> Values<'f> {
        vec![if self.integer { self.f.constant(0u32).word() } else { self.f.constant(0.0).word() }; self.count()]
    }

    fn add(&self, first: &Values<'f>, second: &Values<'f>, fraction: F32<'f>) -> Values<'f> {
        let add = |(a, b): (&Word<'f>, &Word<'f>)| {
            if self.integer {
                return (a.typed::<u32>() + b.typed::<u32>()).word();
            }
            let [a, b] = [a, b].map(|value| value.typed::<f32>());
            // Without weight, an infinity or a NaN must not spread. Comparisons give neither.
            match self.reduction {
                _ if self.comparison.is_some() => self.reduce(a, b, fraction),
                Reduction::WeightedAverage => (-fraction.gt(0.0).select(a - b, 0.0)).mul_add(fraction, a),
                _ => fraction.gt(0.0).select(self.reduce(a, b, fraction), a),
            }
            .word()
        };
        first.iter().zip(second).map(add).collect()
    }

    /// Two values, of which the second has some weight, and the first the rest.
    pub fn reduce(&self, first: F32<'f>, second: F32<'f>, weight: F32<'f>) -> F32<'f> {
        match self.reduction {
            Reduction::WeightedAverage => (second - first).mul_add(weight, first),
            Reduction::Min => weight.lt(1.0).select(first.min(second), second),
            Reduction::Max => weight.lt(1.0).select(first.max(second), second),
        }
    }

    /// One channel of both texels as signed 16-bit numbers, on the scale of [`Self::scale`].
    fn fixed(&self, pair: &Pair<'f>, channel: usize) -> U32<'f> {
        let both = |half: u32| half * 0x1_0001;
        let (field, numeric) = self.format.channel(channel);
        let unsigned = match numeric {
            Numeric::Srgb => srgb::decode_pair(pair.high_bytes(field)),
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
