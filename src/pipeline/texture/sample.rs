//! Samples and gathers: chooses levels, finds the texels in each, and loads them for the filter.

use std::mem::offset_of;

use super::axis::{Axis, Position, Span, Tap};
use super::cube::Face;
use super::filter::{Mixer, Pair, Second, Share, Values};
use super::image::{Image, Level};
use super::lod::{Footprint, Line};
use super::{AddressMode, Filter, SamplerDescriptor, SamplerKey};
use crate::format::{ChannelType, ROUNDER};
use crate::ir::{Bool, F32, I64, Memory, Sharing, U32, Word};
use crate::shader::{Dimension, Lod, Lookup};

/// One lookup in one image with one sampler.
#[derive(Clone, Copy)]
pub struct Sampling<'f> {
    image: Image<'f>,
    key: SamplerKey,
    descriptor: Memory<'f>,
    lookup: Lookup<'f>,
    face: Option<Face<'f>>,
    mixer: Mixer<'f>,
    /// The lanes that want the nearest texel, where others do not.
    snapped: Option<Bool<'f>>,
}

/// Where a row starts, and the lanes in which it is all border.
#[derive(Clone, Copy)]
struct Row<'f> {
    offset: U32<'f>,
    outside: Option<Bool<'f>>,
}

fn either<'f>(a: Option<Bool<'f>>, b: Option<Bool<'f>>) -> Option<Bool<'f>> {
    a.into_iter().chain(b).reduce(|a, b| a | b)
}

impl<'f> Row<'f> {
    fn step(self, tap: Tap<'f>, pitch: U32<'f>) -> Self {
        Self { offset: self.offset + tap.index * pitch, outside: either(self.outside, tap.outside) }
    }
}

/// Picks from two values by an index that is a constant, or the same in all lanes.
fn pick<'f>(index: U32<'f>, [first, second]: [Tap<'f>; 2]) -> Tap<'f> {
    let is_first = index.eq(0);
    let outside = first.outside.zip(second.outside).map(|(first, second)| is_first.select(first, second));
    Tap { index: is_first.select(first.index, second.index), outside }
}

impl<'f> Sampling<'f> {
    pub fn new(image: Image<'f>, (mut key, descriptor): (SamplerKey, I64<'f>), lookup: Lookup<'f>) -> Option<Self> {
        let float = image.format.channel_type() == ChannelType::Float;
        if !float {
            [key.magnify, key.minify, key.mipmap] = [Filter::Nearest; 3];
        }
        let linear = key.magnify == Filter::Linear || key.minify == Filter::Linear;
        key.anisotropic &= float && image.ty.dimension == Dimension::D2;
        let comparison = key.compare.zip(lookup.reference).filter(|_| float);
        (image.ty.dimension != Dimension::Buffer).then(|| Self {
            image,
            key,
            descriptor: descriptor.memory(Sharing::Constant),
            lookup,
            face: (image.ty.dimension == Dimension::Cube).then(|| Face::new(lookup.coordinates)),
            mixer: Mixer::new(image.f, image.format, comparison, linear),
            snapped: None,
        })
    }

    pub fn sample(mut self, lod: Lod<'f>, min_lod: Option<F32<'f>>) -> [Word<'f>; 4] {
        let (lod, line) = self.lod(lod);
        let lod = min_lod.map_or(lod, |least| lod.max(least));
        if self.key.magnify != self.key.minify {
            let minified = self.within_limits(lod).ge(0.5 / 256.0);
            self.snapped = Some(if self.key.minify == Filter::Nearest { minified } else { !minified });
        }
        let level = self.level(lod);
        let values = line.map_or_else(|| self.filter(level), |line| self.filter_along(&line, level));
        self.image.swizzled(self.image.format.complete(self.image.f, values))
    }

    /// The level that a sample would use, and the level of detail before any clamping.
    pub fn query_lod(&self) -> [F32<'f>; 2] {
        let (lod, _) = self.lod(Lod::Implicit { bias: None });
        let level = self.level(lod).0 - Position::ZERO;
        [if self.key.mipmap == Filter::Nearest { level.floor() } else { level }, lod]
    }

    /// The biased level of detail, and the samples to take at it if the sampler is anisotropic.
    fn lod(&self, lod: Lod<'f>) -> (F32<'f>, Option<Line<'f>>) {
        let bias = self.descriptor.field::<f32>(offset_of!(SamplerDescriptor, lod_bias));
        let size = self.image.first_level().size.map(|size| size.signed().to_f32());
        let size = if self.face.is_some() { &[size[0]; 3] } else { &size[..self.image.ty.dimension.coordinates()] };
        let (footprint, bias) = match lod {
            Lod::Explicit(lod) => return (lod + bias, None),
            Lod::Implicit { bias: more } => {
                let point = self.face.map_or(self.lookup.coordinates, |face| face.point);
                (Footprint::across_quad(&point, size), more.map_or(bias, |more| more + bias))
            }
            Lod::Gradients(steps) => {
                let steps = steps.map(|step| self.face.map_or(step, |face| face.project(step)).to_vec());
                (Footprint::from_steps(steps, size), bias)
            }
        };
        if !self.key.anisotropic {
            return (footprint.lod() + bias, None);
        }
        let (lod, line) = footprint.anisotropic(self.descriptor.field(offset_of!(SamplerDescriptor, max_anisotropy)));
        (lod + bias, Some(line))
    }

    fn within_limits(&self, lod: F32<'f>) -> F32<'f> {
        let [least, most] = [offset_of!(SamplerDescriptor, min_lod), offset_of!(SamplerDescriptor, max_lod)];
        lod.clamp(self.descriptor.field::<f32>(least), self.descriptor.field::<f32>(most))
    }

    /// A place among the view's levels. Its whole part is the nearest level if the sampler takes only one.
    fn level(&self, lod: F32<'f>) -> Position<'f> {
        let f = self.image.f;
        let last = (self.image.level_count() - 1).signed().to_f32();
        let [least, most] = [f32::MIN, f32::MAX].map(|end| self.within_limits(f.constant(end)).clamp(0.0, last));
        let rounding = if self.key.mipmap == Filter::Nearest { 127.0 / 256.0 } else { 0.0 };
        Position(lod.clamp(least, most) + (Position::ZERO + rounding))
    }

    /// The mean of a line of samples. It is kept as a running mean, which leaves a constant exact.
    fn filter_along(&self, line: &Line<'f>, level: Position<'f>) -> Values<'f> {
        let f = self.image.f;
        let (taken, mean) = (f.var(f.constant(0.0)), f.var([f.constant(0.0); 4]));
        let count = f.repeat(|done| {
            let along = (taken.get() + 0.5).mul_add(1.0 / line.count, -0.5);
            let mut moved = *self;
            for (coordinate, &extent) in moved.lookup.coordinates.iter_mut().zip(&line.extent) {
                *coordinate = line.count.gt(1.0).select(extent.mul_add(along, *coordinate), *coordinate);
            }
            let (values, mut next) = (moved.filter(level), mean.get());
            taken.set(taken.get() + 1.0);
            for (mean, value) in next.iter_mut().zip(&values) {
                let updated = (value.typed::<f32>() - *mean).mul_add(1.0 / taken.get(), *mean);
                *mean = taken.get().le(line.count).select(updated, *mean);
            }
            mean.set(next);
            f.exit_if(!taken.get().lt(line.count).in_any_lane(), done);
            values.len()
        });
        mean.get()[..count].iter().map(|mean| mean.word()).collect()
    }

    fn filter(&self, level: Position<'f>) -> Values<'f> {
        let linear = self.key.magnify == Filter::Linear || self.key.minify == Filter::Linear;
        let in_level = |next: U32<'f>, share| {
            let level = self.image.level(level.whole() + next);
            if linear { self.linear(&level, share) } else { self.nearest(&level) }
        };
        self.mixer.finish(if self.image.key.mipmapped && self.key.mipmap == Filter::Linear {
            self.mixer.mix(self.mixer.whole(), level, Second::Looped, in_level)
        } else {
            in_level(self.image.f.constant(0), self.mixer.whole())
        })
    }

    fn axis(&self, level: &Level<'f>, axis: usize) -> Axis<'f> {
        let (size, snapped) = (level.size[axis], self.snapped);
        match self.face {
            Some(face) => {
                let coordinate = face.coordinates[axis].clamp(0.0, 1f32.next_down());
                Axis { mode: AddressMode::ClampToEdge, coordinate, size, offset: None, unnormalized: false, snapped }
            }
            None => Axis {
                mode: self.key.address[axis],
                coordinate: self.lookup.coordinates[axis],
                size,
                offset: self.lookup.offset.map(|offset| offset[axis]),
                unnormalized: self.key.unnormalized,
                snapped,
            },
        }
    }

    /// The first row of the lookup's array layer, or of its cube's first face.
    fn layer(&self, level: &Level<'f>) -> Row<'f> {
        let mut offset = level.offset;
        if self.image.ty.arrayed {
            let faces = if self.face.is_some() { 6 } else { 1 };
            let last = (self.image.first_level().size[2] / faces - 1).signed().to_f32();
            let layer = (self.lookup.layer.clamp(0.0, last) + ROUNDER).cast::<u32>() & 0xffff;
            offset = offset + layer * (level.slice_pitch * faces);
        }
        Row { offset, outside: None }
    }

    /// The first row of the lookup's layer or face.
    fn slice(&self, level: &Level<'f>) -> Row<'f> {
        let layer = self.layer(level);
        self.face.map_or(layer, |face| layer.step(Tap { index: face.index, outside: None }, level.slice_pitch))
    }

    fn nearest(&self, level: &Level<'f>) -> Values<'f> {
        let pitches = [self.image.f.constant(self.image.format.bytes()), level.row_pitch, level.slice_pitch];
        let axes = if self.face.is_some() { 2 } else { self.image.ty.dimension.coordinates() };
        let at = (0..axes).fold(self.slice(level), |at, axis| at.step(self.axis(level, axis).nearest(), pitches[axis]));
        self.mixer.texel(&self.bordered(self.image.load(at.offset), at.outside))
    }

    fn linear(&self, level: &Level<'f>, share: Share<'f>) -> Values<'f> {
        if let Some(face) = self.face {
            let (spans, pairs) = self.on_cube(face, level);
            return self.bilinear(spans, share, |row| pairs[row].clone());
        }
        let x = self.axis(level, 0).linear();
        if self.image.ty.dimension == Dimension::D1 {
            let pair = self.pair(self.slice(level), None, x.taps, x.adjacent);
            return self.mixer.pair(&pair, self.mixer.across(share, x.position), x.position, Second::Always);
        }
        let y = self.axis(level, 1).linear();
        let in_slice = |slice: Row<'f>, share| {
            self.bilinear([x, y], share, |row| match row {
                1 if y.adjacent => {
                    self.pair(slice.step(y.taps[0], level.row_pitch), Some(level.row_pitch), x.taps, x.adjacent)
                }
                _ => self.pair(slice.step(y.taps[row], level.row_pitch), None, x.taps, x.adjacent),
            })
        };
        if self.image.ty.dimension != Dimension::D3 {
            return in_slice(self.slice(level), share);
        }
        let z = self.axis(level, 2).linear();
        let at_depth = |side, share| in_slice(self.slice(level).step(pick(side, z.taps), level.slice_pitch), share);
        self.mixer.mix(share, z.position, Second::Looped, at_depth)
    }

    fn bilinear(&self, [x, y]: [Span<'f>; 2], share: Share<'f>, pair: impl Fn(usize) -> Pair<'f>) -> Values<'f> {
        // Full-screen passes and user interfaces mostly sample such textures at the centres of rows or columns.
        let flat = self.image.ty.dimension == Dimension::D2 && !self.image.key.mipmapped;
        let second = if flat && self.lookup.reference.is_none() { Second::IfNeeded } else { Second::Always };
        self.mixer.mix(self.mixer.across(share, x.position), y.position, second, |row, weights| {
            self.mixer.pair(&pair(row.as_constant().unwrap_or(0) as usize), weights, x.position, second)
        })
    }

    /// Loads two texels of a row, or of the row that is `below` it by a pitch. They come in one load, and the second
    /// again by itself if in some lane it is not the first one's neighbour.
    fn pair(&self, row: Row<'f>, below: Option<U32<'f>>, taps: [Tap<'f>; 2], adjacent: bool) -> Pair<'f> {
        let (f, format) = (self.image.f, self.image.format);
        let [left, right] = taps.map(|tap| row.step(tap, f.constant(format.bytes())));
        let load = |offset: U32<'f>, bytes: u32| match below {
            // A pitch that is the same in all lanes is added once, and the lanes' offsets serve both rows.
            Some(pitch) if !self.image.key.mipmapped => {
                self.image.texels().at(pitch).load_words(offset, bytes.div_ceil(4))
            }
            _ => self.image.texels().load_words(below.map_or(offset, |pitch| offset + pitch), bytes.div_ceil(4)),
        };
        let mut pair = Pair::from_words(format, load(left.offset, 2 * format.bytes()));
        if !adjacent {
            let apart = taps[1].index.ne(taps[0].index + 1).in_any_lane();
            let mended = || Pair::from_texels(format, [pair.texels()[0].clone(), load(right.offset, format.bytes())]);
            pair = f.choose(apart, mended, || pair.clone());
        }
        if left.outside.is_none() {
            return pair;
        }
        let [first, second] = pair.texels();
        Pair::from_texels(format, [self.bordered(first, left.outside), self.bordered(second, right.outside)])
    }

    /// The border colour is stored like a texel, and so loses the channels that the format lacks.
    fn bordered(&self, texel: Vec<U32<'f>>, outside: Option<Bool<'f>>) -> Vec<U32<'f>> {
        let Some(outside) = outside else { return texel };
        let color =
            [0, 4, 8, 12].map(|at| self.descriptor.field::<u32>(offset_of!(SamplerDescriptor, border) + at).word());
        outside.pick(self.image.format.encode(color), texel)
    }

    /// The two rows round a place on a cube's face.
    fn on_cube(&self, face: Face<'f>, level: &Level<'f>) -> ([Span<'f>; 2], [Pair<'f>; 2]) {
        let format = self.image.format;
        let spans = [0, 1].map(|axis| Axis { mode: AddressMode::ClampToBorder, ..self.axis(level, axis) }.linear());
        let on_seam = spans.iter().flat_map(|span| span.taps).map(|tap| tap.outside).fold(None, either);
        let across_seams = || {
            let corners = face.corners(spans, level, self.layer(level).offset, format.bytes());
            [0, 2].map(|left| Pair::from_texels(format, [left, left + 1].map(|at| self.image.load(corners[at]))))
        };
        let within_face = || {
            let [x, y] = spans.map(|span| span.taps.map(|tap| Tap { outside: None, ..tap }));
            let row = self.slice(level).step(y[0], level.row_pitch);
            [None, Some(level.row_pitch)].map(|below| self.pair(row, below, x, true))
        };
        (spans, self.image.f.choose(on_seam.expect("a border has an outside").in_any_lane(), across_seams, within_face))
    }

    /// One channel, or the comparison, of the four texels that a linear filter would mix in the first level.
    pub fn gather(&self, channel: usize) -> [Word<'f>; 4] {
        let level = self.image.first_level();
        let pairs = self.face.map_or_else(
            || {
                let [x, y] = [0, 1].map(|axis| self.axis(&level, axis).gathered());
                y.map(|y| self.pair(self.slice(&level).step(y, level.row_pitch), None, x, false))
            },
            |face| self.on_cube(face, &level).1,
        );
        let [[top_left, top_right], [bottom_left, bottom_right]] = pairs.map(|pair| pair.texels());
        [bottom_left, bottom_right, top_right, top_left].map(|texel| {
            self.image.swizzled(self.image.format.complete(self.image.f, self.mixer.texel(&texel)))[channel]
        })
    }
}
