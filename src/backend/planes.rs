//! wgpu's textures. One of video is two of the device's: luma, and chroma at half the size.

use std::sync::Arc;

use wgpu::{TextureFormat, TextureUses, hal};

use super::convert;
use crate::device::{Error, Texture, TextureShape};
use crate::format::{Aspect, Format};

pub const SHADER_STORES: TextureUses =
    TextureUses::STORAGE_WRITE_ONLY.union(TextureUses::STORAGE_READ_WRITE).union(TextureUses::STORAGE_ATOMIC);

#[derive(Debug)]
pub struct Planes {
    pub first: Arc<Texture>,
    chroma: Option<Arc<Texture>>,
}

/// Those of luma and chroma, for a format of video.
pub fn video_formats(format: TextureFormat) -> Option<[Format; 2]> {
    match format {
        TextureFormat::NV12 => Some([Format::R8Unorm, Format::Rg8Unorm]),
        TextureFormat::P010 => Some([Format::R16Unorm, Format::Rg16Unorm]),
        _ => None,
    }
}

/// Of the first plane.
pub fn first_format(format: TextureFormat) -> Format {
    video_formats(format).map_or_else(|| convert::format(format), |[luma, _]| luma)
}

impl Planes {
    pub fn single(texture: Arc<Texture>) -> Self {
        Self { first: texture, chroma: None }
    }

    pub fn allocate(desc: &hal::TextureDescriptor) -> Result<Self, Error> {
        let hal::CopyExtent { width, height, depth } = desc.copy_extent();
        let shape = TextureShape {
            format: first_format(desc.format),
            size: [width, height, depth],
            layers: desc.array_layer_count(),
            levels: desc.mip_level_count,
            samples: desc.sample_count,
        };
        let chroma = |[_, format]: [Format; 2]| {
            Texture::allocate(TextureShape { format, size: [width / 2, height / 2, depth], ..shape })
        };
        let first = Texture::allocate(shape)?;
        let is_attachment = desc.usage.intersects(TextureUses::COLOR_TARGET | TextureUses::DEPTH_WRITE);
        if is_attachment && !desc.usage.intersects(SHADER_STORES) {
            first.track_blank_tiles();
        }
        Ok(Self { first, chroma: video_formats(desc.format).map(chroma).transpose()? })
    }

    /// The texture that holds each of these aspects, and which of its own that is.
    pub fn parts(&self, aspects: hal::FormatAspects) -> impl Iterator<Item = (&Arc<Texture>, Aspect)> {
        use hal::FormatAspects as Flag;
        let first = Some(&self.first);
        let table = [
            (Flag::COLOR | Flag::PLANE_0, first, Aspect::Color),
            (Flag::DEPTH, first, Aspect::Depth),
            (Flag::STENCIL, first, Aspect::Stencil),
            (Flag::PLANE_1, self.chroma.as_ref(), Aspect::Color),
        ];
        let chosen = table.into_iter().filter(move |(flags, ..)| aspects.intersects(*flags));
        chosen.filter_map(|(_, texture, aspect)| Some((texture?, aspect)))
    }
}
