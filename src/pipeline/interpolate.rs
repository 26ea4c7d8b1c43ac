//! Interpolates a [batch](super::batch) of fragments' inputs, into one row for each.
//!
//! Values come from each pixel's own position, never by stepping, so they do not depend on what shares its vector.

use super::FixedStage;
use super::args::read;
use super::batch::{BatchArgs, BatchVector, Row};
use super::cover::twice;
use super::depth_stencil::depth_at;
use super::list::Packing;
use super::samples::{Coverage, SampleLocation, SamplePattern};
use super::setup::{Record, varying_offset};
use super::tile::TileContext;
use crate::ir::{Builder, F32, Memory, Routine, U32};
use crate::shader::{Interpolation, Place, Sampling};
use rustc_hash::FxHashMap;
use std::mem::offset_of;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Interpolate {
    pub packing: Packing,
    pub samples: SamplePattern,
    pub per_sample: bool,
    pub varyings: Vec<(Interpolation, Sampling)>,
    /// The rows to fill apart from the coverage and the varyings.
    pub rows: Vec<Row>,
}

/// The second and third vertex's barycentric weights.
type Weights<'f> = [F32<'f>; 2];

/// A vector of pixels and their triangles.
#[derive(Clone, Copy)]
struct Pixels<'f> {
    records: Memory<'f>,
    record: U32<'f>,
    is_one_triangle: bool,
    coverage: Coverage<'f>,
    /// In the picture.
    centre: [F32<'f>; 2],
}

impl FixedStage for Interpolate {
    type Args = BatchArgs;

    fn routine(&self, lanes: u32) -> Routine {
        Builder::build("interpolate", Self::lanes(lanes), |f| {
            BatchVector::each(f, self.samples.count(), self.packing, |vector| {
                let mut pixels = Pixels::new(vector);
                if self.per_sample {
                    pixels.coverage = pixels.coverage.of_sample(vector.sample());
                }
                vector.store(Row::Coverage, pixels.coverage.0);
                if self.packing == Packing::Pixels {
                    return self.fill(vector, pixels);
                }
                // One triangle needs no shuffles.
                let of_one = Pixels { record: vector.listed.quad(0).record, is_one_triangle: true, ..pixels };
                f.if_else(vector.listed.is_one_triangle(), || self.fill(vector, of_one), || self.fill(vector, pixels));
            });
        })
    }
}

impl Interpolate {
    /// A value is a long chain of few instructions, beside which a second register of up to 256 bits costs little.
    pub fn lanes(register_lanes: u32) -> u32 {
        (2 * register_lanes).min(16)
    }

    fn fill<'f>(&self, vector: BatchVector<'f>, pixels: Pixels<'f>) {
        let [inverse_w] = pixels.floats(offset_of!(Record, inverse_w));
        let shaded_at = self.offset(vector, pixels, Sampling::Sample);
        for &row in &self.rows {
            let value = match row {
                Row::Back => (inverse_w.cast::<i32>() >> 31).cast(),
                Row::FragCoord(axis @ (0 | 1)) => pixels.centre[axis as usize] + shaded_at[axis as usize],
                Row::FragCoord(2) => {
                    let choose = |other, (at, location)| vector.sample().eq(at).select(pixels.depth(location), other);
                    self.samples.iter().filter(|_| self.per_sample).fold(pixels.depth(SamplePattern::CENTRE), choose)
                }
                Row::FragCoord(_) => inverse_w.abs() * pixels.sum_over_w(pixels.linear_weights(shaded_at)),
                Row::Depth(sample) => pixels.depth(self.samples.location(sample)),
                _ => unreachable!("{row:?} is not interpolated"),
            };
            vector.store(row, value.cast());
        }
        let mut known = FxHashMap::default();
        for (word, &(interpolation, sampling)) in (0..).zip(&self.varyings) {
            let weigh = || pixels.weights(interpolation, self.offset(vector, pixels, sampling));
            let weights = *known.entry((interpolation, sampling)).or_insert_with(weigh);
            vector.store(Row::Varying(word), pixels.varying(word, weights).cast());
        }
    }

    /// Where to interpolate, in pixels from the centre.
    fn offset<'f>(&self, vector: BatchVector<'f>, pixels: Pixels<'f>, sampling: Sampling) -> [F32<'f>; 2] {
        match sampling {
            Sampling::Sample if self.per_sample => self.samples.position(vector.sample()),
            Sampling::Centroid => pixels.centroid(self.samples, self.per_sample.then(|| vector.sample())),
            // Adding this zero changes no bit, so it costs nothing.
            _ => [vector.f.constant(-0.0); 2],
        }
    }
}

/// A varying of a vector of quads, for a shader that chooses the place itself.
pub fn varying_at<'f>(
    vector: BatchVector<'f>,
    samples: SamplePattern,
    per_sample: bool,
    word: u32,
    interpolation: Interpolation,
    place: Place<'f>,
) -> F32<'f> {
    let pixels = Pixels::new(vector);
    let offset = match place {
        Place::Centroid => pixels.centroid(samples, per_sample.then(|| vector.sample())),
        Place::Sample(sample) => samples.position(sample),
        Place::Offset(offset) => offset,
    };
    pixels.varying(word, pixels.weights(interpolation, offset))
}

impl<'f> Pixels<'f> {
    fn new(vector: BatchVector<'f>) -> Self {
        let fragments = vector.listed.pixels();
        Self {
            records: read!(vector.tile(), TileContext.records),
            record: fragments.record,
            is_one_triangle: false,
            coverage: fragments.coverage,
            centre: vector.listed.centres(read!(vector.tile(), TileContext.origin)),
        }
    }

    /// The weights at `offset` pixels from the centre. A flat varying has none.
    fn weights(self, interpolation: Interpolation, offset: [F32<'f>; 2]) -> Option<Weights<'f>> {
        let f = self.record.builder();
        let linear = self.linear_weights(offset);
        let in_perspective = || {
            let ratios = self.w_ratios();
            let scale = 1.0 / self.sum_over_w(linear);
            [0, 1].map(|vertex| linear[vertex] * ratios[vertex] * scale)
        };
        match interpolation {
            Interpolation::Flat => None,
            Interpolation::Linear => Some(linear),
            Interpolation::Perspective if !self.is_one_triangle => Some(in_perspective()),
            // Where every w is the same the sum is exactly one, and flat drawing need not wait for a division.
            Interpolation::Perspective => {
                let both_ratios = self.records.at(offset_of!(Record, w_ratios) as u32).load::<i64>(self.record);
                let is_affine = both_ratios.eq(twice(f.constant(1f32.to_bits())));
                Some(f.choose(is_affine.any(), || linear, in_perspective))
            }
        }
    }

    fn varying(self, word: u32, weights: Option<Weights<'f>>) -> F32<'f> {
        let [[first], [to_second], [to_third]] = [0, 1, 2].map(|at| self.floats(varying_offset(word, at) as usize));
        // From the first vertex, so that a constant stays exact.
        weights.map_or(first, |[b, c]| b.mul_add(to_second, c.mul_add(to_third, first)))
    }

    fn depth(self, location: SampleLocation) -> F32<'f> {
        depth_at(self.floats(offset_of!(Record, depth)), self.off_origin(), location)
    }

    /// The sample that is shaded by itself, or the centre of a wholly covered pixel, or else its first covered sample.
    fn centroid(self, samples: SamplePattern, shaded: Option<U32<'f>>) -> [F32<'f>; 2] {
        if let Some(sample) = shaded {
            return samples.position(sample);
        }
        let none = self.record.builder().constant(samples.count());
        let first = (0..samples.count()).rfold(none, |later, sample| self.coverage.has(sample).select(sample, later));
        samples.position(self.coverage.has_all(samples.count()).select(none, first))
    }

    /// Words of the record. They are loaded in fours, which neighbours share.
    fn floats<const N: usize>(self, offset: usize) -> [F32<'f>; N] {
        let word = |at: usize| self.records.at(at as u32 / 4 * 16).load_words(self.record, 4)[at % 4].cast();
        std::array::from_fn(|at| word(offset / 4 + at))
    }

    fn w_ratios(self) -> [F32<'f>; 2] {
        self.floats(offset_of!(Record, w_ratios))
    }

    fn off_origin(self) -> [F32<'f>; 2] {
        let origin: [_; 2] = self.floats(offset_of!(Record, origin));
        [0, 1].map(|axis| self.centre[axis] - origin[axis])
    }

    /// The weights in the picture, without perspective.
    fn linear_weights(self, offset: [F32<'f>; 2]) -> Weights<'f> {
        let [x, y] = [0, 1].map(|axis| self.off_origin()[axis] + offset[axis]);
        let gradients: [_; 4] = self.floats(offset_of!(Record, gradients));
        [0, 2].map(|at| x.mul_add(gradients[at], y * gradients[at + 1]))
    }

    /// The sum of all three weights, each over its vertex's w, which is counted in units of the first's.
    fn sum_over_w(self, linear: Weights<'f>) -> F32<'f> {
        let ratios = self.w_ratios();
        linear[0].mul_add(ratios[0] - 1.0, linear[1].mul_add(ratios[1] - 1.0, 1.0))
    }
}
