//! Copies, fills, clears, blits and resolves.

use std::ffi::c_void;

use ash::vk::{self, ImageLayout as Layout};
use nagapipe::internal::device::{BufferRows, Command, TextureRegion, Transfer};
use nagapipe::internal::format::Aspect;

use super::Recorder;
use crate::convert;
use crate::ffi;
use crate::image::Image;
use crate::image::region::{ImageBox, pitches};
use crate::memory::Buffer;
use crate::object::Handle;

impl Recorder {
    fn transfer(&mut self, transfers: impl IntoIterator<Item = Transfer>) {
        self.commands.extend(transfers.into_iter().map(Command::Transfer));
    }
}

pub fn fill_buffer(recorder: &mut Recorder, buffer: &Buffer, offset: u64, size: u64, value: u32) {
    let target = buffer.slice(offset, size);
    recorder.transfer([Transfer::FillBuffer { target: target.slice(0, target.size() as u64 & !3), value }]);
}

pub unsafe fn update_buffer(recorder: &mut Recorder, buffer: &Buffer, offset: u64, size: u64, data: *const c_void) {
    let data = ffi::slice(data.cast::<u8>(), size).into();
    recorder.transfer([Transfer::UpdateBuffer { target: buffer.slice(offset, size), data }]);
}

/// Clears to a `VkClearColorValue` or a `VkClearDepthStencilValue`.
pub unsafe fn clear_image<Value>(
    recorder: &mut Recorder,
    image: &Image,
    _: Layout,
    value: *const Value,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    let clear = |target: TextureRegion| {
        let value = match target.aspect {
            Aspect::Color => ffi::read(value, 0),
            Aspect::Depth => [ffi::read(value, 0), 0, 0, 0],
            Aspect::Stencil => [ffi::read::<u32>(value, 4) & 0xff, 0, 0, 0],
        };
        Command::clear(target, value)
    };
    recorder.commands.extend(ffi::slice(ranges, count).iter().flat_map(|range| image.levels(range)).map(clear));
}

fn buffer_rows(buffer: &Buffer, offset: u64, size: [u32; 2], region: &TextureRegion) -> BufferRows {
    let [row_pitch, slice_pitch] = pitches(region, size);
    BufferRows { buffer: buffer.tail(offset), row_pitch, slice_pitch }
}

/// The box between two corners, and the axes along which they are in reverse.
fn between(subresource: vk::ImageSubresourceLayers, [from, to]: [vk::Offset3D; 2]) -> (ImageBox, [bool; 3]) {
    let offset = vk::Offset3D { x: from.x.min(to.x), y: from.y.min(to.y), z: from.z.min(to.z) };
    let [width, height, depth] = [from.x.abs_diff(to.x), from.y.abs_diff(to.y), from.z.abs_diff(to.z)];
    (
        ImageBox(subresource, offset, vk::Extent3D { width, height, depth }),
        [from.x > to.x, from.y > to.y, from.z > to.z],
    )
}

/// glibc gives its heap back to the system whenever more is free than twice the largest block that it has ever freed.
/// Mesa's own renderers free large ones, and nagapipe maps those itself. So a program that reads its frames back would
/// fault in all its copies of each picture again.
fn keep_heap_between_frames() {
    static DONE: std::sync::Once = std::sync::Once::new();
    DONE.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20))));
}

/// Each copy command has two versions, whose regions have the same fields. A row gives the first one's name, region and
/// parameters, the second one's name and structure, and the transfers for one region of either.
macro_rules! copies {
    ($(
        $first:ident($Region:ident; $($name:ident: $ty:ty),+ $(; $filter:ident)?), $second:ident($Info:ident)
            |$copy:ident| $transfers:block
    )+) => {$(
        #[allow(clippy::too_many_arguments, unused_variables, reason = "Vulkan's signature, in which layouts mean nothing")]
        pub unsafe fn $first(recorder: &mut Recorder, $($name: $ty,)+ count: u32, regions: *const vk::$Region, $($filter: vk::Filter)?) {
            ffi::slice(regions, count).iter().for_each(|$copy| recorder.transfer($transfers));
        }

        #[allow(unused_variables, reason = "layouts mean nothing")]
        pub unsafe fn $second(recorder: &mut Recorder, info: &vk::$Info) {
            let vk::$Info { $($name,)+ $($filter,)? .. } = *info;
            ffi::slice(info.p_regions, info.region_count).iter().for_each(|$copy| recorder.transfer($transfers));
        }
    )+};
}

copies! {
    copy_buffer(BufferCopy; src_buffer: vk::Buffer, dst_buffer: vk::Buffer),
    copy_buffer2(CopyBufferInfo2) |copy| {
        let source = src_buffer.get().slice(copy.src_offset, copy.size);
        [Transfer::CopyBuffer { source, target: dst_buffer.get().tail(copy.dst_offset) }]
    }

    buffer_to_image(BufferImageCopy; src_buffer: vk::Buffer, dst_image: vk::Image, dst_image_layout: Layout),
    buffer_to_image2(CopyBufferToImageInfo2) |copy| {
        let size = [copy.buffer_row_length, copy.buffer_image_height];
        let targets = dst_image.get().targets(ImageBox(copy.image_subresource, copy.image_offset, copy.image_extent));
        targets.map(move |target| {
            Transfer::BufferToTexture { source: buffer_rows(src_buffer.get(), copy.buffer_offset, size, &target), target }
        })
    }

    image_to_buffer(BufferImageCopy; src_image: vk::Image, src_image_layout: Layout, dst_buffer: vk::Buffer),
    image_to_buffer2(CopyImageToBufferInfo2) |copy| {
        keep_heap_between_frames();
        let size = [copy.buffer_row_length, copy.buffer_image_height];
        let sources = src_image.get().sources(ImageBox(copy.image_subresource, copy.image_offset, copy.image_extent));
        sources.map(move |source| {
            Transfer::TextureToBuffer { target: buffer_rows(dst_buffer.get(), copy.buffer_offset, size, &source), source }
        })
    }

    copy_image(
        ImageCopy; src_image: vk::Image, src_image_layout: Layout, dst_image: vk::Image, dst_image_layout: Layout
    ),
    copy_image2(CopyImageInfo2) |copy| {
        let from = ImageBox(copy.src_subresource, copy.src_offset, copy.extent);
        let to = ImageBox(copy.dst_subresource, copy.dst_offset, copy.extent);
        src_image.get().pairs(from, dst_image.get(), to).map(|(source, target)| Transfer::CopyTexture { source, target })
    }

    resolve_image(
        ImageResolve; src_image: vk::Image, src_image_layout: Layout, dst_image: vk::Image, dst_image_layout: Layout
    ),
    resolve_image2(ResolveImageInfo2) |copy| {
        let from = ImageBox(copy.src_subresource, copy.src_offset, copy.extent);
        let to = ImageBox(copy.dst_subresource, copy.dst_offset, copy.extent);
        src_image.get().pairs(from, dst_image.get(), to).map(|(source, target)| Transfer::Resolve { source, target })
    }

    blit_image(
        ImageBlit; src_image: vk::Image, src_image_layout: Layout, dst_image: vk::Image, dst_image_layout: Layout; filter
    ),
    blit_image2(BlitImageInfo2) |blit| {
        let (from, from_reversed) = between(blit.src_subresource, blit.src_offsets);
        let (to, to_reversed) = between(blit.dst_subresource, blit.dst_offsets);
        let mirrored = std::array::from_fn(|axis| from_reversed[axis] != to_reversed[axis]);
        let filter = convert::filter(filter);
        let pairs = src_image.get().pairs(from, dst_image.get(), to);
        pairs.map(move |(source, target)| Transfer::Blit { source, target, mirrored, filter })
    }
}
