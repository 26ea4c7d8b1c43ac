//! Views of images, and the conversions that views of video have.

use std::sync::Arc;

use ash::vk;
use nagapipe::internal::device::{TextureView, ViewRange};
use nagapipe::internal::pipeline::texture::{self, Swizzle};

use super::{Part, planes::Planes};
use crate::convert;
use crate::ffi::{self, Result};
use crate::object::{Create, Handle};

/// With the usage of its image.
pub struct ImageView(pub Arc<TextureView>, pub vk::ImageUsageFlags);

fn swizzle(vk::ComponentMapping { r, g, b, a }: vk::ComponentMapping) -> [Swizzle; 4] {
    std::array::from_fn(|channel| match [r, g, b, a][channel] {
        vk::ComponentSwizzle::IDENTITY => Swizzle::IDENTITY[channel],
        other => convert::swizzle(other),
    })
}

impl Create for ImageView {
    type Info<'a> = vk::ImageViewCreateInfo<'a>;

    unsafe fn new(info: &vk::ImageViewCreateInfo) -> Result<Self> {
        let image = info.image.get();
        let wanted = info.subresource_range;
        let parts = image.parts(wanted.aspect_mask);
        let planar = Planes::of(info.format).is_some();
        let range = ViewRange {
            format: if planar { parts[0].shape.format } else { convert::format(info.format)? },
            aspect: convert::aspects(wanted.aspect_mask).next().ok_or(vk::Result::ERROR_UNKNOWN)?,
            dimension: convert::view_dimension(info.view_type),
            levels: convert::span(wanted.base_mip_level, wanted.level_count),
            layers: convert::span(wanted.base_array_layer, wanted.layer_count),
            swizzle: swizzle(info.components),
        };
        let conversion = ffi::chained::<vk::SamplerYcbcrConversionInfo>(info.p_next).filter(|_| planar);
        let view = match conversion.and_then(|given| given.conversion.try_get()) {
            Some(&YcbcrConversion { conversion, swizzle }) => {
                let planes = Vec::from_iter(image.parts.iter().map(Part::texture));
                TextureView::ycbcr(&planes, &ViewRange { swizzle, ..range }, conversion)
            }
            None => {
                let part = parts.iter().find(|part| part.shape.format == range.format).unwrap_or(&parts[0]);
                TextureView::new(part.texture(), &range)
            }
        };
        Ok(Self(view, image.usage))
    }
}

/// A view and its sampler name the same conversion, and it is the view's that counts.
pub struct YcbcrConversion {
    conversion: texture::YcbcrConversion,
    swizzle: [Swizzle; 4],
}

impl Create for YcbcrConversion {
    type Info<'a> = vk::SamplerYcbcrConversionCreateInfo<'a>;

    unsafe fn new(info: &vk::SamplerYcbcrConversionCreateInfo) -> Result<Self> {
        if Planes::of(info.format).is_none() || info.force_explicit_reconstruction != vk::FALSE {
            log::error!("nagapipe converts Y'CbCr only in formats of several planes, with implicit reconstruction");
            return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
        }
        let conversion = texture::YcbcrConversion {
            model: convert::color_model(info.ycbcr_model),
            narrow_range: info.ycbcr_range == vk::SamplerYcbcrRange::ITU_NARROW,
            cosited: [info.x_chroma_offset, info.y_chroma_offset]
                .map(|offset| offset == vk::ChromaLocation::COSITED_EVEN),
        };
        Ok(Self { conversion, swizzle: swizzle(info.components) })
    }
}
