//! Generates the code for a shader's image operations, specialised on the image's format and the sampler's modes.
//!
//! A sample goes through `lod` (which levels), `cube` (which face), `axis` (which texels along each axis),
//! `footprint` (their loads) and `filter` (their weights). Every coordinate, NaN included, ends at an address inside
//! the texture, so no load needs a mask. A branch that skips work which no lane needs gives the same bits as doing it.

mod axis;
mod blank;
pub mod convert;
mod cube;
mod descriptor;
mod direct;
mod filter;
mod footprint;
mod image;
mod key;
mod lod;
mod packed;
mod pair;
mod runs;
mod sample;
mod shared;
mod ycbcr;

pub use blank::{BlankNotes, NOT_BLANK};
pub use descriptor::{ImageDescriptor, LevelDescriptor, MAX_LEVELS, MAX_SIZE, SamplerDescriptor};
pub use key::{AddressMode, Filter, ImageKey, Reduction, SamplerKey, Swizzle, ViewDimension};
pub use shared::Samplers;
pub use ycbcr::{ColorModel, YcbcrConversion, YcbcrKey};

use crate::ir::{I64, Word};
use crate::shader::{ImageAction, ImageType};
use image::Image;
use sample::Sampling;

/// Does what a shader asks of an image. Each key comes with the address of its descriptor.
///
/// A null view, a view of another dimension than the shader declares, and a missing sampler all give zeros.
pub fn operate<'f>(
    ty: ImageType,
    action: &ImageAction<'f>,
    (key, descriptor): (ImageKey, I64<'f>),
    sampler: Option<(SamplerKey, I64<'f>)>,
) -> [Word<'f>; 4] {
    let zero = descriptor.builder().constant(0u32).word();
    let one = |word: Word<'f>| [word, zero, zero, zero];
    let result = Image::new(ty, key, descriptor).and_then(|image| {
        let sampling = |lookup| Sampling::new(image, sampler?, lookup);
        Some(match *action {
            ImageAction::Sample { lookup, lod, min_lod } => match key.ycbcr {
                Some(ycbcr) => ycbcr.sample(image, sampler?, lookup)?,
                None => sampling(lookup)?.sample(lod, min_lod),
            },
            ImageAction::Gather { lookup, channel } => sampling(lookup)?.gather(channel),
            ImageAction::QueryLod(lookup) => {
                let [level, lod] = sampling(lookup)?.query_lod();
                [level.word(), lod.word(), zero, zero]
            }
            ImageAction::Read(texel) => image.read(texel),
            ImageAction::Write(texel, channels) => {
                image.write(texel, channels);
                [zero; 4]
            }
            ImageAction::Atomic { texel, op, value, comparand } => {
                one(image.atomic(texel, op, value, comparand).word())
            }
            ImageAction::WideAtomic { texel, op, value, comparand } => {
                let old = image.atomic(texel, op, value, comparand);
                [old.narrow().word(), (old >> 32).narrow().word(), zero, zero]
            }
            ImageAction::Size { level } => image.size(level),
            ImageAction::Levels => one(image.level_count().word()),
            ImageAction::Samples => one(image.samples().word()),
        })
    });
    result.unwrap_or([zero; 4])
}
