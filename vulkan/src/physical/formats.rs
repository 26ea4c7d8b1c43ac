//! What each format can be used for, read from nagapipe's table of formats.

use std::ffi::c_void;

use ash::vk::{self, FormatFeatureFlags2 as Can, ImageCreateFlags as Create, ImageUsageFlags as Usage};
use nagapipe::internal::device::Positions;
use nagapipe::internal::device::TextureShape;
use nagapipe::internal::format::{Aspect, Format};
use nagapipe::internal::limits;
use nagapipe::internal::pipeline::texture::MAX_SIZE;

use super::PhysicalDevice;
use super::properties::SAMPLE_COUNTS;
use crate::convert;
use crate::ffi::{self, Result, fill_chain};
use crate::image::planes::Planes;

const UNSUPPORTED: vk::Result = vk::Result::ERROR_FORMAT_NOT_SUPPORTED;

fn union(table: &[(bool, Can)]) -> Can {
    table.iter().filter(|(has, _)| *has).fold(Can::empty(), |all, (_, flags)| all | *flags)
}

#[derive(Default)]
struct Features {
    linear: Can,
    optimal: Can,
    buffer: Can,
}

impl Features {
    /// An old Zink keeps sRGB luminance with alpha in `R8G8_SRGB` if it can, and the alpha is then decoded as a colour.
    fn offered(device: &PhysicalDevice, format: vk::Format) -> Self {
        if device.for_zink && format == vk::Format::R8G8_SRGB { Self::default() } else { Self::of(format) }
    }

    fn of(format: vk::Format) -> Self {
        let texture = Can::SAMPLED_IMAGE | Can::TRANSFER_SRC | Can::TRANSFER_DST | Can::HOST_IMAGE_TRANSFER_EXT;
        if Planes::of(format).is_some() {
            let filters = Can::SAMPLED_IMAGE_FILTER_LINEAR | Can::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER;
            let image = texture | filters | Can::DISJOINT | Can::MIDPOINT_CHROMA_SAMPLES | Can::COSITED_CHROMA_SAMPLES;
            return Self { linear: image, optimal: image, buffer: Can::empty() };
        }
        if let Some(words) = convert::words_of_wide(format) {
            let is_texel = words == 2 && format != vk::Format::R64_SFLOAT;
            let storage = Can::STORAGE_READ_WITHOUT_FORMAT | Can::STORAGE_WRITE_WITHOUT_FORMAT;
            let image = union(&[(is_texel, texture | storage | Can::STORAGE_IMAGE | Can::STORAGE_IMAGE_ATOMIC)]);
            let texel_buffer = Can::UNIFORM_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER_ATOMIC;
            return Self {
                linear: image,
                optimal: image,
                buffer: Can::VERTEX_BUFFER | union(&[(is_texel, texel_buffer | storage)]),
            };
        }
        let Some(format) = Format::from_vulkan(format.as_raw()) else { return Self::default() };
        let can = format.capabilities();
        let color = format.aspects() == [Aspect::Color];
        let without_format = Can::STORAGE_READ_WITHOUT_FORMAT | Can::STORAGE_WRITE_WITHOUT_FORMAT;
        let image = union(&[
            (can.sampled, texture | Can::BLIT_SRC),
            (can.filtered, Can::SAMPLED_IMAGE_FILTER_LINEAR | Can::SAMPLED_IMAGE_FILTER_MINMAX),
            (format.aspects().contains(&Aspect::Depth), Can::SAMPLED_IMAGE_DEPTH_COMPARISON),
            (can.attachment && color, Can::COLOR_ATTACHMENT | Can::BLIT_DST),
            (can.attachment && !color, Can::DEPTH_STENCIL_ATTACHMENT | Can::BLIT_DST),
            (can.blended, Can::COLOR_ATTACHMENT_BLEND),
            (can.storage, Can::STORAGE_IMAGE | without_format),
            (can.atomic, Can::STORAGE_IMAGE_ATOMIC),
        ]);
        Self {
            // Every image is linear, but a program that writes blocks through a mapping would leave the decoded copy
            // stale.
            linear: union(&[(color && format.decoded().is_none(), image)]),
            optimal: image,
            buffer: union(&[
                (can.vertex, Can::VERTEX_BUFFER),
                (can.vertex && Positions::of(format).is_some(), Can::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR),
                (can.texel_buffer, Can::UNIFORM_TEXEL_BUFFER),
                (can.storage, Can::STORAGE_TEXEL_BUFFER | without_format),
                (can.atomic, Can::STORAGE_TEXEL_BUFFER_ATOMIC),
            ]),
        }
    }
}

pub fn format(device: &PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties) {
    let features = Features::offered(device, format);
    // The first version of the flags is the low 31 bits of the second.
    let short = |flags: Can| vk::FormatFeatureFlags::from_raw(flags.as_raw() as u32 & (u32::MAX >> 1));
    *out = vk::FormatProperties {
        linear_tiling_features: short(features.linear),
        optimal_tiling_features: short(features.optimal),
        buffer_features: short(features.buffer),
    };
}

pub unsafe fn format2(device: &PhysicalDevice, given: vk::Format, out: &mut vk::FormatProperties2) {
    format(device, given, &mut out.format_properties);
    let Features { linear, optimal, buffer } = Features::offered(device, given);
    fill_chain! { out.p_next;
        FormatProperties3 { linear_tiling_features: linear, optimal_tiling_features: optimal, buffer_features: buffer }
    }
}

/// The limits of images like this one, whatever its size, or why there can be none.
fn image_limits(image: &vk::ImageCreateInfo) -> std::result::Result<vk::ImageFormatProperties, &'static str> {
    let vk::ImageCreateInfo { flags, usage, .. } = *image;
    let linear = image.tiling == vk::ImageTiling::LINEAR;
    let features = Features::of(image.format);
    let can = if linear { features.linear } else { features.optimal };
    let planar = Planes::of(image.format).is_some();
    let plain = Format::from_vulkan(image.format.as_raw());
    let compressed = plain.is_some_and(|format| format.decoded().is_some());
    let depth_stencil = can.contains(Can::DEPTH_STENCIL_ATTACHMENT);

    // Each size of texel has a format that can do all that a colour format can.
    let has_plain_views = !depth_stencil && (!compressed || flags.contains(Create::BLOCK_TEXEL_VIEW_COMPATIBLE));
    let extended = flags.contains(Create::EXTENDED_USAGE) && has_plain_views;
    let usable = can | union(&[(extended, Can::STORAGE_IMAGE | Can::COLOR_ATTACHMENT)]);
    let attachment = Can::COLOR_ATTACHMENT | Can::DEPTH_STENCIL_ATTACHMENT;
    let lacks = |used, needed| usage.contains(used) && !usable.intersects(needed);
    let refusals = [
        (can.is_empty(), "it has no images of that format and tiling"),
        (lacks(Usage::STORAGE, Can::STORAGE_IMAGE), "the format cannot be a storage image"),
        (lacks(Usage::COLOR_ATTACHMENT, Can::COLOR_ATTACHMENT), "the format cannot be a colour attachment"),
        (lacks(Usage::DEPTH_STENCIL_ATTACHMENT, Can::DEPTH_STENCIL_ATTACHMENT), "the format has no depth or stencil"),
        (lacks(Usage::INPUT_ATTACHMENT, attachment), "the format cannot be an attachment"),
        // The decoded copy would go stale.
        (
            compressed && usage.intersects(Usage::STORAGE | Usage::COLOR_ATTACHMENT),
            "shaders cannot write compressed blocks",
        ),
        (flags.contains(Create::SPARSE_BINDING), "it has no sparse images"),
        (flags.contains(Create::PROTECTED), "it has no protected memory"),
        (planar && image.image_type != vk::ImageType::TYPE_2D, "an image with planes must be 2D"),
    ];
    if let Some((_, reason)) = refusals.into_iter().find(|(refused, _)| *refused) {
        return Err(reason);
    }

    let slices = limits::TEXTURE_SLICES;
    let ([width, height, depth], max_array_layers) = match image.image_type {
        vk::ImageType::TYPE_1D => ([MAX_SIZE, 1, 1], slices),
        vk::ImageType::TYPE_2D => ([MAX_SIZE, MAX_SIZE, 1], slices),
        _ => ([slices; 3], 1),
    };
    let multisampled = image.image_type == vk::ImageType::TYPE_2D
        && can.intersects(attachment | Can::STORAGE_IMAGE)
        && !(linear || flags.contains(Create::CUBE_COMPATIBLE));
    Ok(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: if planar { 1 } else { width.ilog2() + 1 },
        max_array_layers,
        sample_counts: if multisampled { SAMPLE_COUNTS } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: TextureShape::MAX_BYTES,
    })
}

/// Many programs make images without asking first, so one that would hold wrong data is refused with the reason.
pub fn check_image(image: &vk::ImageCreateInfo) -> Result {
    let reason = match image_limits(image) {
        Err(reason) => reason,
        Ok(most) if image.samples.as_raw().count_ones() != 1 || !most.sample_counts.contains(image.samples) => {
            "it cannot have that number of samples"
        }
        Ok(most)
            if image.extent.width.max(image.extent.height) > MAX_SIZE || image.mip_levels > most.max_mip_levels =>
        {
            "it is too large, or has too many levels"
        }
        Ok(_) => return Ok(()),
    };
    let vk::ImageCreateInfo { format, extent, usage, .. } = image;
    let samples = image.samples.as_raw();
    log::error!(
        "nagapipe cannot make an image of {format:?}, {extent:?} and {samples} samples for {usage:?}: {reason}"
    );
    Err(UNSUPPORTED)
}

/// What a chain says that an image's stencil is used for.
pub unsafe fn stencil_usage(next: *const c_void) -> Usage {
    ffi::chained::<vk::ImageStencilUsageCreateInfo>(next).map_or(Usage::empty(), |given| given.stencil_usage)
}

pub fn image(
    _: vk::PhysicalDevice,
    format: vk::Format,
    image_type: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: Create,
    out: &mut vk::ImageFormatProperties,
) -> Result {
    let limits = image_limits(&vk::ImageCreateInfo { format, image_type, tiling, usage, flags, ..Default::default() });
    *out = limits.unwrap_or_default();
    limits.map(drop).map_err(|_| UNSUPPORTED)
}

pub unsafe fn image2(
    device: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: &mut vk::ImageFormatProperties2,
) -> Result {
    fill_chain! { out.p_next;
        ExternalImageFormatProperties {}
        HostImageCopyDevicePerformanceQueryEXT { optimal_device_access: vk::TRUE, identical_memory_layout: vk::TRUE }
        SamplerYcbcrConversionImageFormatProperties { combined_image_sampler_descriptor_count: 1 }
    }
    let external = ffi::chained::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next);
    if external.is_some_and(|external| !external.handle_type.is_empty()) {
        out.image_format_properties = Default::default();
        return Err(UNSUPPORTED);
    }
    let usage = info.usage | stencil_usage(info.p_next);
    image(device, info.format, info.ty, info.tiling, usage, info.flags, &mut out.image_format_properties)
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
