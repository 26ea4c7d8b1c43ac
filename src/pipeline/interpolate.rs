//! Interpolates a batch of fragments' inputs, into one row of the batch for each.
//!
//! Values come from each pixel's own position, never by stepping, so they do not depend on what shares its vector.

use super::args::read;
use super::constants::sample_offsets;
use super::depth_stencil::depth_at;
use super::pack::{FIRST_PIXEL, Lanes, List, Packing, TileArgs};
use super::setup::{Record, varying_offset};
use super::state::MAX_COLOR_TARGETS;
use crate::ir::{Builder, F32, Memory, Routine, U32};
use crate::shader::{Interpolation, Place, Sampling};
use rustc_hash::FxHashMap;
use std::mem::offset_of;

/// The lanes that go through interpolation, the shader and the output stage together.
pub const BATCH_LANES: u32 = 256;
/// The padding spreads the rows over the cache's sets.
pub const ROW_BYTES: u32 = BATCH_LANES * 4 + 64;

/// One word for each lane of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Row {
    /// As [`Lanes::coverage`]. The shader's stage narrows it.
    Coverage,
    /// All ones for a back face.
    Back,
    FragCoord(u32),
    /// The depth of a sample, for a late test.
    Depth(u32),
    /// One of the shader's colour outputs. The second source follows the last target.
    Color {
        target: u32,
        channel: u32,
    },
    Varying(u32),
}

impl Row {
    pub const SECOND_SOURCE: u32 = MAX_COLOR_TARGETS as u32;

    pub const fn index(self) -> u32 {
        match self {
            Self::Coverage => 0,
            Self::Back => 1,
            Self::FragCoord(component) => 2 + component,
            Self::Depth(sample) => 6 + sample,
            Self::Color { target, channel } => 10 + 4 * target + channel,
            Self::Varying(word) => 10 + 4 * (Self::SECOND_SOURCE + 1) + word,
        }
    }

    pub fn of(self, f: &Builder) -> Memory<'_> {
        read!(f.args(), TileArgs.batch).at(self.index() * ROW_BYTES)
    }
}

/// Where each row holds the vector that starts at lane `first`.
pub fn in_row(first: U32<'_>) -> U32<'_> {
    first * 4 + first.builder().lane() * 4
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Interpolate {
    pub samples: u32,
    pub per_sample: bool,
    pub varyings: Vec<(Interpolation, Sampling)>,
    /// The rows to fill apart from the coverage and the varyings.
    pub rows: Vec<Row>,
}

/// A vector of fragments and their triangles.
struct Fragments<'f> {
    record: U32<'f>,
    is_one_triangle: bool,
    coverage: U32<'f>,
    /// The pixel's centre in the picture.
    centre: [F32<'f>; 2],
}

/// Where a sample lies, in pixels from the centre. One that does not exist lies at the centre.
pub fn sample_position(samples: u32, sample: U32<'_>) -> [F32<'_>; 2] {
    let along = |axis: usize| {
        let offsets = (0u32..).zip(sample_offsets(samples)).map(|(at, offset)| (at, offset[axis] as f32 / 16.0));
        offsets.fold(sample.builder().constant(0.0), |found, (at, offset)| sample.eq(at).select(offset, found))
    };
    [0, 1].map(along)
}

impl Interpolate {
    /// Takes [`TileArgs`].
    pub fn routine(&self, packing: Packing, lanes: u32) -> Routine {
        Builder::build("interpolate", lanes, |f| {
            f.count(0, read!(f.args(), TileArgs.count), lanes, |first| {
                let Lanes { record, mut coverage, centre, .. } = packing.lanes(first);
                if self.per_sample {
                    coverage = coverage & 1 << (read!(f.args(), TileArgs.sample) * 4);
                }
                Row::Coverage.of(f).store(in_row(first), coverage);
                let fill = |record, is_one_triangle| {
                    self.fill(&Fragments { record, is_one_triangle, coverage, centre }, in_row(first))
                };
                if packing == Packing::Pixels {
                    return fill(record, false);
                }
                // A triangle's quads are together in the list. One triangle needs no shuffles.
                let records = [0, lanes / 4 - 1].map(|quad| List::quad(first, quad)[0]);
                f.if_else(records[0].eq(records[1]), || fill(records[0], true), || fill(record, false));
            });
        })
    }

    fn fill<'f>(&self, fragments: &Fragments<'f>, lanes: U32<'f>) {
        let f = lanes.builder();
        let depth = |sample| depth_at(fragments.floats(offset_of!(Record, depth)), fragments.off_origin(), sample);
        let [inverse_w] = fragments.floats(offset_of!(Record, inverse_w));
        for &row in &self.rows {
            let value = match row {
                Row::Back => (inverse_w.cast::<i32>() >> 31).cast(),
                Row::FragCoord(axis @ (0 | 1)) => {
                    fragments.centre[axis as usize] + self.offset(fragments, Sampling::Sample)[axis as usize]
                }
                Row::FragCoord(2) => {
                    let (sample, offsets) = (read!(f.args(), TileArgs.sample), sample_offsets(self.samples));
                    let of_sample = |found, (at, &offset): (u32, _)| sample.eq(at).select(depth(offset), found);
                    (0..).zip(offsets).filter(|_| self.per_sample).fold(depth([0, 0]), of_sample)
                }
                Row::FragCoord(_) => {
                    inverse_w.abs()
                        * fragments.over_w(fragments.linear_weights(self.offset(fragments, Sampling::Sample))).0
                }
                Row::Depth(sample) => depth(sample_offsets(self.samples)[sample as usize]),
                _ => unreachable!("{row:?} is not interpolated"),
            };
            row.of(f).store(lanes, value.cast::<u32>());
        }
        let mut weights = FxHashMap::default();
        for (word, &(interpolation, sampling)) in (0..).zip(&self.varyings) {
            let offset = self.offset(fragments, sampling);
            let weights =
                weights.entry((interpolation, sampling)).or_insert_with(|| fragments.mixture(interpolation, offset));
            let value = fragments.varying(word, *weights);
            Row::Varying(word).of(f).store(lanes, value.cast::<u32>());
        }
    }

    /// Where to interpolate, in pixels from the centre.
    fn offset<'f>(&self, fragments: &Fragments<'f>, sampling: Sampling) -> [F32<'f>; 2] {
        let f = fragments.record.builder();
        match sampling {
            Sampling::Centroid | Sampling::Sample if self.per_sample => {
                sample_position(self.samples, read!(f.args(), TileArgs.sample))
            }
            Sampling::Centroid => fragments.centroid(self.samples),
            // Adding this zero changes no bit, so it costs nothing.
            _ => [f.constant(-0.0); 2],
        }
    }
}

/// A varying of the vector of quads that starts at lane `first`, for a shader that chooses the place itself.
pub fn varying_at<'f>(
    first: U32<'f>,
    samples: u32,
    word: u32,
    interpolation: Interpolation,
    place: Place<'f>,
) -> F32<'f> {
    let Lanes { record, coverage, centre, .. } = Packing::Quads.lanes(first);
    let fragments = Fragments { record, is_one_triangle: false, coverage, centre };
    let offset = match place {
        Place::Centroid => fragments.centroid(samples),
        Place::Sample(sample) => sample_position(samples, sample),
        Place::Offset(offset) => offset,
    };
    fragments.varying(word, fragments.mixture(interpolation, offset))
}

impl<'f> Fragments<'f> {
    /// The second and third vertex's weights, at `offset` pixels from the centre. A flat varying has none.
    fn mixture(&self, interpolation: Interpolation, offset: [F32<'f>; 2]) -> Option<[F32<'f>; 2]> {
        let (f, linear) = (self.record.builder(), self.linear_weights(offset));
        let divided = || {
            let (sum, scaled) = self.over_w(linear);
            scaled.map(|weight| weight * (1.0 / sum))
        };
        match interpolation {
            Interpolation::Flat => None,
            Interpolation::Linear => Some(linear),
            Interpolation::Perspective if !self.is_one_triangle => Some(divided()),
            // Where every w is the same the sum is exactly one, and flat drawing need not wait for a division.
            Interpolation::Perspective => {
                let records = read!(f.args(), TileArgs.records).at(offset_of!(Record, w_ratios) as u32);
                let ones = i64::from(1f32.to_bits()) * 0x1_0000_0001;
                Some(f.choose(records.load::<i64>(self.record).eq(ones).any(), || linear, divided))
            }
        }
    }

    fn varying(&self, word: u32, weights: Option<[F32<'f>; 2]>) -> F32<'f> {
        let [[first], [to_second], [to_third]] =
            [0, 1, 2].map(|corner| self.floats((varying_offset(word, corner) + word % 4 * 4) as usize));
        // From the first vertex, so that a constant stays exact.
        weights.map_or(first, |[b, c]| b.mul_add(to_second, c.mul_add(to_third, first)))
    }

    /// The centre of a pixel that is wholly covered, or else its first covered sample.
    fn centroid(&self, samples: u32) -> [F32<'f>; 2] {
        let (f, is_covered) = (self.record.builder(), |sample: u32| (self.coverage & 1 << (4 * sample)).ne(0));
        let first = (0..samples).rev().fold(f.constant(samples), |found, at| is_covered(at).select(at, found));
        sample_position(samples, self.coverage.eq(FIRST_PIXEL).select(samples, first))
    }

    /// Words of the record. They are loaded in fours, which neighbours share.
    fn floats<const N: usize>(&self, offset: usize) -> [F32<'f>; N] {
        let records = read!(self.record.builder().args(), TileArgs.records);
        let word = |at: usize| records.at(at as u32 / 4 * 16).load_words(self.record, 4)[at % 4].cast();
        std::array::from_fn(|at| word(offset / 4 + at))
    }

    fn off_origin(&self) -> [F32<'f>; 2] {
        let origin: [_; 2] = self.floats(offset_of!(Record, origin));
        [0, 1].map(|axis| self.centre[axis] - origin[axis])
    }

    /// The second and third vertex's weights in the picture.
    fn linear_weights(&self, offset: [F32<'f>; 2]) -> [F32<'f>; 2] {
        let [x, y] = [0, 1].map(|axis| self.off_origin()[axis] + offset[axis]);
        let gradients: [_; 4] = self.floats(offset_of!(Record, gradients));
        [0, 2].map(|at| x.mul_add(gradients[at], y * gradients[at + 1]))
    }

    /// The sum of all three weights, each over its vertex's w, and those two terms of it. Each w is counted in units of
    /// the first's.
    fn over_w(&self, linear: [F32<'f>; 2]) -> (F32<'f>, [F32<'f>; 2]) {
        let ratios: [_; 2] = self.floats(offset_of!(Record, w_ratios));
        let sum = linear[0].mul_add(ratios[0] - 1.0, linear[1].mul_add(ratios[1] - 1.0, 1.0));
        (sum, [0, 1].map(|at| linear[at] * ratios[at]))
    }
}
