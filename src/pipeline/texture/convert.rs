//! The routines behind clears, blits and resolves. Each call writes one row of a texture.

use std::mem::offset_of;

use super::image::{Image, store};
use super::sample::Sampling;
use super::{ImageDescriptor, ImageKey, SamplerDescriptor, SamplerKey};
use crate::format::Format;
use crate::ir::{Builder, Routine, Sharing, U32, Word};
use crate::pipeline::FixedStage;
use crate::shader::{Arrangement, Binding, Dimension, ImageType, Lod, Lookup, ScalarType, Texel};

/// What such a routine is specialised on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    pub source: Source,
    pub target: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Constant,
    Filtered(ImageKey, SamplerKey),
    Samples(ImageKey, u32),
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RowArgs {
    pub target: *mut u8,
    pub width: u32,
    pub constant: [u32; 4],
    pub image: *const ImageDescriptor,
    pub sampler: *const SamplerDescriptor,
    /// Where in the image the centre of the row's first texel lies, in texels and slices.
    pub start: [f32; 3],
    /// How far along the image's row each further texel lies.
    pub step: f32,
}

impl FixedStage for Conversion {
    type Args = RowArgs;

    fn routine(&self, lanes: u32) -> Routine {
        Builder::build("convert", lanes, |f| {
            let width = f.args().field::<u32>(offset_of!(RowArgs, width));
            let bytes = self.target.bytes();
            let row = f.args().pointer(offset_of!(RowArgs, target)).memory(Sharing::Shared).limited(width * bytes);
            f.count(0, width, lanes, |first| {
                let x = first + f.lane();
                store(row, x * bytes, self.target, &self.texel(f, x));
            });
        })
    }
}

impl Conversion {
    fn texel<'f>(self, f: &'f Builder, x: U32<'f>) -> Vec<U32<'f>> {
        let args = f.args();
        let [left, y, z] = [0, 4, 8].map(|at| args.field::<f32>(offset_of!(RowArgs, start) + at));
        let x = x.signed().to_f32().mul_add(args.field::<f32>(offset_of!(RowArgs, step)), left);
        let image = |key: ImageKey, multisampled| {
            let dimension = key.dimension;
            let arrayed = key.dimension != Dimension::D3;
            let ty = ImageType { dimension, arrayed, multisampled, storage: false, channels: ScalarType::Float };
            Image::new(ty, key, args.pointer(offset_of!(RowArgs, image))).expect("the source is a texture")
        };
        let channels: [Word; 4] = match self.source {
            Source::Constant => [0, 4, 8, 12].map(|at| args.field::<u32>(offset_of!(RowArgs, constant) + at).word()),
            Source::Filtered(key, modes) => {
                let sampler = Binding { resource: 0, element: f.constant(0) };
                let lookup = Lookup {
                    sampler,
                    coordinates: [x, y, z],
                    layer: z.floor(),
                    offset: None,
                    reference: None,
                    arrangement: Arrangement::Scattered,
                };
                let sampler = (modes, args.pointer(offset_of!(RowArgs, sampler)));
                let sampling = Sampling::new(image(key, false), sampler, lookup).expect("the source is a texture");
                sampling.sample(Lod::Explicit(f.constant(0.0)), None)
            }
            Source::Samples(key, count) => {
                let image = image(key, true);
                let coordinates = [x, y, z].map(|at| at.to_i32_unchecked());
                let texel = |sample| Texel {
                    coordinates,
                    layer: coordinates[2],
                    level: f.constant(0),
                    sample,
                    arrangement: Arrangement::Rows,
                };
                let samples: Vec<_> = (0..count as i32).map(|at| image.read_words(texel(f.constant(at)))).collect();
                if image.format == self.target {
                    return image.format.resolve(&samples);
                }
                image.format.decode(&image.format.resolve(&samples))
            }
        };
        self.target.encode(channels)
    }
}
