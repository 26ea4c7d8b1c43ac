//! Copies to and from images that need no command buffer.

use std::ffi::c_void;

use ash::vk::{self, ImageLayout as Layout};
use nagapipe::internal::device::{HostRows, TextureRegion};

use super::region::{ImageBox, pitches};
use crate::ffi::{self, Result, failure};
use crate::object::Handle;

/// All layouts are the same, so these are all that an image with data can have.
pub const LAYOUTS: &[Layout] = &[
    Layout::GENERAL,
    Layout::PREINITIALIZED,
    Layout::COLOR_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    Layout::SHADER_READ_ONLY_OPTIMAL,
    Layout::TRANSFER_SRC_OPTIMAL,
    Layout::TRANSFER_DST_OPTIMAL,
    Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
    Layout::DEPTH_ATTACHMENT_OPTIMAL,
    Layout::DEPTH_READ_ONLY_OPTIMAL,
    Layout::STENCIL_ATTACHMENT_OPTIMAL,
    Layout::STENCIL_READ_ONLY_OPTIMAL,
    Layout::READ_ONLY_OPTIMAL,
    Layout::ATTACHMENT_OPTIMAL,
    Layout::PRESENT_SRC_KHR,
    Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
    Layout::RENDERING_LOCAL_READ_KHR,
];

fn rows(region: &TextureRegion, flags: vk::HostImageCopyFlagsEXT, start: *const c_void, size: [u32; 2]) -> HostRows {
    let own = region.texture.shape().layout(region.aspect, region.level);
    let as_stored = flags.contains(vk::HostImageCopyFlagsEXT::MEMCPY);
    let [row_pitch, slice_pitch] = if as_stored { [own.row_pitch, own.slice_pitch] } else { pitches(region, size) };
    HostRows { start: start.cast_mut().cast(), row_pitch, slice_pitch }
}

pub unsafe fn from_memory(_: vk::Device, info: &vk::CopyMemoryToImageInfoEXT) -> Result {
    for copy in ffi::slice(info.p_regions, info.region_count) {
        for region in
            info.dst_image.get().targets(ImageBox(copy.image_subresource, copy.image_offset, copy.image_extent))
        {
            let rows =
                rows(&region, info.flags, copy.p_host_pointer, [copy.memory_row_length, copy.memory_image_height]);
            // SAFETY: Vulkan has the program give memory that holds the region.
            unsafe { region.write_now(rows) }.map_err(failure(vk::Result::ERROR_UNKNOWN))?;
        }
    }
    Ok(())
}

pub unsafe fn to_memory(_: vk::Device, info: &vk::CopyImageToMemoryInfoEXT) -> Result {
    for copy in ffi::slice(info.p_regions, info.region_count) {
        for region in
            info.src_image.get().sources(ImageBox(copy.image_subresource, copy.image_offset, copy.image_extent))
        {
            let rows =
                rows(&region, info.flags, copy.p_host_pointer, [copy.memory_row_length, copy.memory_image_height]);
            // SAFETY: Vulkan has the program give memory with room for the region.
            unsafe { region.read_now(rows) }.map_err(failure(vk::Result::ERROR_UNKNOWN))?;
        }
    }
    Ok(())
}

pub unsafe fn to_image(_: vk::Device, info: &vk::CopyImageToImageInfoEXT) -> Result {
    for copy in ffi::slice(info.p_regions, info.region_count) {
        let from = ImageBox(copy.src_subresource, copy.src_offset, copy.extent);
        let to = ImageBox(copy.dst_subresource, copy.dst_offset, copy.extent);
        for (source, target) in info.src_image.get().pairs(from, info.dst_image.get(), to) {
            source.copy_now(&target).map_err(failure(vk::Result::ERROR_UNKNOWN))?;
        }
    }
    Ok(())
}
