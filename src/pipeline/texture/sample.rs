//! Samples: chooses the filter and the levels, and mixes what is found in each.

use std::mem::offset_of;

use super::axis::Position;
use super::cube::Face;
use super::filter::{Mixer, Values};
use super::image::Image;
use super::lod::{Derivatives, Line};
use super::{Filter, SamplerDescriptor, SamplerKey};
use crate::format::ChannelType;
use crate::ir::{Bool, F32, I64, Memory, Sharing, Word};
use crate::shader::{Arrangement, Dimension, Lod, Lookup};

/// One lookup in one image with one sampler.
#[derive(Clone, Copy)]
pub struct Sampling<'f> {
    pub image: Image<'f>,
    pub key: SamplerKey,
    pub descriptor: Memory<'f>,
    pub lookup: Lookup<'f>,
    pub face: Option<Face<'f>>,
    pub mixer: Mixer<'f>,
    /// The lanes that want the nearest texel, where others do not.
    pub snapped: Option<Bool<'f>>,
}

impl<'f> Sampling<'f> {
    pub fn new(image: Image<'f>, (mut key, descriptor): (SamplerKey, I64<'f>), lookup: Lookup<'f>) -> Option<Self> {
        let float = image.format.channel_type() == ChannelType::Float;
        if !float {
            [key.magnify, key.minify, key.mipmap] = [Filter::Nearest; 3];
        }
        key.anisotropic &= float && image.ty.dimension == Dimension::D2;
        let comparison = key.compare.zip(lookup.reference).filter(|_| float);
        (image.ty.dimension != Dimension::Buffer).then(|| Self {
            image,
            key,
            descriptor: descriptor.memory(Sharing::Constant),
            lookup,
            face: (image.ty.dimension == Dimension::Cube).then(|| Face::new(lookup.coordinates)),
            mixer: Mixer::new(image.f, image.format, comparison, key.reduction, key.is_linear()),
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
        let size = self.image.first_level().lengths;
        let size = if self.face.is_some() { &[size[0]; 3] } else { &size[..self.image.ty.dimension.coordinates()] };
        let project = |step| self.face.map_or(step, |face| face.project(step));
        match lod {
            Lod::Explicit(lod) => (lod + bias, None),
            Lod::Implicit { bias: more } => {
                let place = self.face.map_or(self.lookup.coordinates, |face| face.on_plane_of_quad());
                let step = place.map(|coordinate| coordinate - coordinate.quad([0; 4]));
                let derivatives = Derivatives::across_quad(&step, size);
                let bias = more.map_or(bias, |more| more + bias);
                let Some(face) = self.face else { return self.lod_of(&derivatives, bias) };
                let lod = derivatives.lod();
                let straddles = face.quad_straddles_seam();
                let mended = || straddles.select(face.lod_at_seam(size), lod);
                (self.image.f.choose(straddles.in_any_lane(), mended, || lod).quad([0; 4]) + bias, None)
            }
            Lod::Gradients(steps) => {
                self.lod_of(&Derivatives::from_steps(steps.map(|step| project(step).to_vec()), size), bias)
            }
        }
    }

    fn lod_of(&self, derivatives: &Derivatives<'f>, bias: F32<'f>) -> (F32<'f>, Option<Line<'f>>) {
        if !self.key.anisotropic {
            return (derivatives.lod() + bias, None);
        }
        let (lod, line) = derivatives.anisotropic(self.descriptor.field(offset_of!(SamplerDescriptor, max_anisotropy)));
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
        let taken = f.var(f.constant(0.0));
        let mean = f.var([f.constant(0.0); 4]);
        let count = f.repeat(|done| {
            let along = (taken.get() + 0.5).mul_add(1.0 / line.count, -0.5);
            let mut moved = *self;
            for (coordinate, &extent) in moved.lookup.coordinates.iter_mut().zip(&line.extent) {
                *coordinate = line.count.gt(1.0).select(extent.mul_add(along, *coordinate), *coordinate);
            }
            let values = moved.filter(level);
            let mut next = mean.get();
            taken.set(taken.get() + 1.0);
            for (mean, value) in next.iter_mut().zip(&values) {
                let updated = self.mixer.reduce(*mean, value.typed(), 1.0 / taken.get());
                *mean = taken.get().le(line.count).select(updated, *mean);
            }
            mean.set(next);
            f.exit_if(!taken.get().lt(line.count).in_any_lane(), done);
            values.len()
        });
        mean.get()[..count].iter().map(|mean| mean.word()).collect()
    }

    /// Whether a sample mixes two levels. The lanes then go through the levels together.
    pub fn mixes_levels(&self) -> bool {
        self.image.key.mipmapped && self.key.mipmap == Filter::Linear
    }

    fn filter(&self, level: Position<'f>) -> Values<'f> {
        let may_be_centred = self.is_of_picture() && self.lookup.arrangement != Arrangement::Scattered;
        // Integers are filtered so quickly that the test would cost as much as it saves.
        if self.key.is_linear() && may_be_centred && !self.mixer.sums_integers() {
            return self.linear_or_centred(&self.footprint(level.level()));
        }
        let in_level = |index, share| match self.key.is_linear() {
            true => self.linear(&self.footprint(index), share),
            false => self.mixer.texel(&self.load(self.nearest(index))),
        };
        self.mixer.finish(match self.mixes_levels() {
            true => self.mixer.mix_levels(level, in_level),
            false => in_level(level.level(), self.mixer.whole()),
        })
    }
}
