//! What each format can be used for, read from nagapipe's table of formats.

use ash::vk::{self, FormatFeatureFlags as Can, ImageUsageFlags as Usage};
use nagapipe::internal::device::TextureShape;
use nagapipe::internal::format::{Aspect, Format};
use nagapipe::internal::limits;
use nagapipe::internal::pipeline::texture::MAX_SIZE;

use super::properties::SAMPLE_COUNTS;
use crate::ffi::{self, Result, fill_chain};

fn union(table: &[(bool, Can)]) -> Can {
    table.iter().filter(|(has, _)| *has).fold(Can::empty(), |all, (_, flags)| all | *flags)
}

fn features(format: vk::Format) -> vk::FormatProperties {
    let Some(format) = Format::from_vulkan(format.as_raw()) else { return Default::default() };
    let (can, color) = (format.capabilities(), format.aspects() == [Aspect::Color]);
    let image = union(&[
        (can.sampled, Can::SAMPLED_IMAGE | Can::TRANSFER_SRC | Can::TRANSFER_DST | Can::BLIT_SRC),
        (can.filtered, Can::SAMPLED_IMAGE_FILTER_LINEAR),
        (can.attachment && color, Can::COLOR_ATTACHMENT | Can::BLIT_DST),
        (can.attachment && !color, Can::DEPTH_STENCIL_ATTACHMENT | Can::BLIT_DST),
        (can.blended, Can::COLOR_ATTACHMENT_BLEND),
        (can.storage, Can::STORAGE_IMAGE),
        (can.atomic, Can::STORAGE_IMAGE_ATOMIC),
    ]);
    vk::FormatProperties {
        // Every image is linear, but a program that writes blocks through a mapping would leave the decoded copy stale.
        linear_tiling_features: union(&[(color && format.decoded().is_none(), image)]),
        optimal_tiling_features: image,
        buffer_features: union(&[
            (can.vertex, Can::VERTEX_BUFFER),
            (can.texel_buffer, Can::UNIFORM_TEXEL_BUFFER),
            (can.storage, Can::STORAGE_TEXEL_BUFFER),
            (can.atomic, Can::STORAGE_TEXEL_BUFFER_ATOMIC),
        ]),
    }
}

pub fn format(_: vk::PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties) {
    *out = features(format);
}

pub fn format2(_: vk::PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties2) {
    out.format_properties = features(format);
}

pub fn image(
    _: vk::PhysicalDevice,
    format: vk::Format,
    kind: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: vk::ImageCreateFlags,
    out: &mut vk::ImageFormatProperties,
) -> Result {
    *out = Default::default();
    let linear = tiling == vk::ImageTiling::LINEAR;
    let can = if linear { features(format).linear_tiling_features } else { features(format).optimal_tiling_features };
    let attachment = Can::COLOR_ATTACHMENT | Can::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (Usage::STORAGE, Can::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Can::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Can::DEPTH_STENCIL_ATTACHMENT),
        (Usage::INPUT_ATTACHMENT, attachment),
    ];
    let usable = flags.contains(vk::ImageCreateFlags::EXTENDED_USAGE)
        || needs.iter().all(|(used, needed)| !usage.contains(*used) || can.intersects(*needed));
    let refused = vk::ImageCreateFlags::SPARSE_BINDING | vk::ImageCreateFlags::PROTECTED;
    // Shaders that wrote blocks would leave the decoded copy stale too.
    let writes_blocks = flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE)
        && usage.intersects(Usage::STORAGE | Usage::COLOR_ATTACHMENT);
    if can.is_empty() || !usable || flags.intersects(refused) || writes_blocks {
        return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
    }

    let slices = limits::TEXTURE_SLICES;
    let ([width, height, depth], max_array_layers) = match kind {
        vk::ImageType::TYPE_1D => ([MAX_SIZE, 1, 1], slices),
        vk::ImageType::TYPE_2D => ([MAX_SIZE, MAX_SIZE, 1], slices),
        _ => ([slices; 3], 1),
    };
    let multisampled = kind == vk::ImageType::TYPE_2D
        && can.intersects(attachment)
        && !(linear || flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE) || usage.contains(Usage::STORAGE));
    *out = vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: if multisampled { SAMPLE_COUNTS } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: TextureShape::MAX_BYTES,
    };
    Ok(())
}

pub fn image2(
    device: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: &mut vk::ImageFormatProperties2,
) -> Result {
    let external = ffi::chained::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next);
    if external.is_some_and(|external| !external.handle_type.is_empty()) {
        return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
    }
    fill_chain! { out.p_next;
        ExternalImageFormatProperties {}
        SamplerYcbcrConversionImageFormatProperties { combined_image_sampler_descriptor_count: 1 }
    }
    image(device, info.format, info.ty, info.tiling, info.usage, info.flags, &mut out.image_format_properties)
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn sparse(
    _: vk::PhysicalDevice,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: Usage,
    _: vk::ImageTiling,
    count: &mut u32,
    _: *mut vk::SparseImageFormatProperties,
) {
    *count = 0;
}

/// Answers any other question about sparse images, of which there are none.
pub fn no_sparse<Parent, Subject, Answer>(_: Parent, _: Subject, count: &mut u32, _: *mut Answer) {
    *count = 0;
}

pub fn bind_sparse(_: vk::Queue, _: u32, _: *const vk::BindSparseInfo, _: vk::Fence) -> Result {
    log::error!("the program binds sparse memory, which nagapipe does not have");
    Err(vk::Result::ERROR_FEATURE_NOT_PRESENT)
}
