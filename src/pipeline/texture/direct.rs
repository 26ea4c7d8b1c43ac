//! Operations that need no sampler: reads, writes and atomics on one texel, and the size of a level.
//!
//! A texel outside the image reads as zeros and is not written.

use super::MAX_LEVELS;
use super::image::{Image, Level, store};
use super::runs::Runs;
use crate::ir::{Atomic, Bool, I32, Memory, Scalar, U32, Val, Word};
use crate::shader::{Dimension, Texel};

impl<'f> Image<'f> {
    fn any_level(&self, level: I32<'f>) -> Level<'f> {
        self.level(level.unsigned().min(MAX_LEVELS as u32))
    }

    /// Whether the image has the texel, and its offset if so.
    fn locate(&self, texel: Texel<'f>) -> (Bool<'f>, U32<'f>) {
        let level = self.any_level(texel.level);
        let [x, y, z] = texel.coordinates;
        let slice = if self.ty.dimension == Dimension::D3 { z } else { texel.layer };
        let axes = [
            (x, level.size[0], self.f.constant(self.format.bytes())),
            (y, level.size[1], level.row_pitch),
            (slice, level.size[2], level.slice_pitch),
            (texel.sample, self.samples(), self.sample_pitch()),
            (texel.level, self.level_count(), self.f.constant(0)),
        ];
        let used = axes.into_iter().filter(|(index, ..)| index.as_constant() != Some(0));
        used.fold((self.f.constant(true), level.offset), |(inside, offset), (index, count, pitch)| {
            (inside & index.unsigned().lt(count), offset + index.unsigned() * pitch)
        })
    }

    pub fn read_words(&self, texel: Texel<'f>) -> Vec<U32<'f>> {
        let by_lane = || {
            let (inside, offset) = self.locate(texel);
            let offset = inside.select(offset, 0);
            self.prefetch_below(self.texels().at(offset.in_lane(0)));
            self.load(offset).into_iter().map(|word| inside.select(word, 0)).collect()
        };
        // What does not depend on the sample comes before any branch, so that it stays outside a loop over samples.
        let (inside, offset) = self.locate(Texel { sample: self.f.constant(0), ..texel });
        let Some(runs) = Runs::new(self, texel.arrangement, inside.select(offset, 0)) else { return by_lane() };
        let are_apart = (!inside | runs.strays).in_any_lane();
        let sample = texel.sample.unsigned().in_lane(0).min(self.samples() - 1);
        let from_memory = || {
            let texels = self.texels().at(sample * self.sample_pitch());
            self.prefetch_below(texels.at(runs.offsets.in_lane(0)));
            runs.load(texels)
        };
        let blank = self.read_blank(texel, inside);
        let together = || match blank {
            Some((is_blank, words)) => self.f.choose(is_blank, || words, from_memory),
            None => from_memory(),
        };
        self.f.choose(!are_apart & !texel.sample.unsigned().ne(sample).in_any_lane(), together, by_lane)
    }

    /// Each sample has rows of its own, which are more streams than a CPU follows by itself. A vector's pixels lie in a
    /// band of four rows, and the next band comes soon.
    fn prefetch_below(&self, texel: Memory<'f>) {
        if self.ty.multisampled {
            (4..8).for_each(|row| texel.at(self.first_level().row_pitch * row).prefetch());
        }
    }

    pub fn read(&self, texel: Texel<'f>) -> [Word<'f>; 4] {
        self.swizzled(self.format.decode(&self.read_words(texel)))
    }

    pub fn write(&self, texel: Texel<'f>, channels: [Word<'f>; 4]) {
        let (inside, offset) = self.locate(texel);
        self.f.when(inside, || store(self.texels(), offset, self.format, &self.format.encode(channels)));
    }

    pub fn atomic<T: Scalar>(
        &self,
        texel: Texel<'f>,
        op: Atomic,
        value: Val<'f, T>,
        comparand: Val<'f, T>,
    ) -> Val<'f, T> {
        let (inside, offset) = self.locate(texel);
        let possible = inside & (self.format.bytes() as usize == size_of::<T>());
        self.f.choose(
            possible,
            || self.texels().atomic(op, offset, value, comparand),
            || self.f.constant(T::from_bits(0)),
        )
    }

    pub fn size(&self, level: I32<'f>) -> [Word<'f>; 4] {
        let [width, height, slices] = self.any_level(level).size;
        let zero = self.f.constant(0);
        let size = match self.ty.dimension {
            Dimension::D1 | Dimension::Buffer => [width, slices, zero, zero],
            Dimension::D2 | Dimension::D3 => [width, height, slices, zero],
            Dimension::Cube => [width, height, slices / 6, zero],
        };
        size.map(U32::word)
    }
}
