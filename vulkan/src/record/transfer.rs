//! Copies, fills, clears, blits and resolves.

use std::{ffi::c_void, iter};

use ash::vk;
use nagapipe::internal::device::{BufferRows, Command, TextureRegion, Transfer};
use nagapipe::internal::format::Aspect;

use super::Recorder;
use crate::convert;
use crate::ffi;
use crate::image::Image;
use crate::memory::Buffer;

impl Recorder {
    fn transfer(&mut self, transfers: impl IntoIterator<Item = Transfer>) {
        self.commands.extend(transfers.into_iter().map(Command::Transfer));
    }
}

/// The same box in each of the aspects named.
fn regions(
    image: &Image,
    part: vk::ImageSubresourceLayers,
    vk::Offset3D { x, y, z }: vk::Offset3D,
    vk::Extent3D { width, height, depth }: vk::Extent3D,
) -> impl Iterator<Item = TextureRegion> {
    let layers = part.layer_count.min(image.texture().shape().layers.saturating_sub(part.base_array_layer));
    let (first, slices) = if image.volume { (z as u32, depth) } else { (part.base_array_layer, layers) };
    convert::aspects(part.aspect_mask).map(move |aspect| TextureRegion {
        texture: image.texture().clone(),
        aspect,
        level: part.mip_level,
        origin: [x as u32, y as u32, first],
        size: [width, height, slices],
    })
}

fn buffer_copies(
    buffer: &Buffer,
    image: &Image,
    copies: &[vk::BufferImageCopy],
) -> impl Iterator<Item = (BufferRows, TextureRegion)> {
    copies.iter().flat_map(move |copy| {
        regions(image, copy.image_subresource, copy.image_offset, copy.image_extent).map(move |region| {
            let format = region.texture.shape().layout(region.aspect, region.level).format;
            let blocks = |given: u32, axis: usize| {
                u64::from(if given == 0 { region.size[axis] } else { given }.div_ceil(format.block_size()[axis]))
            };
            let row_pitch = blocks(copy.buffer_row_length, 0) * u64::from(format.bytes());
            let slice_pitch = blocks(copy.buffer_image_height, 1) * row_pitch;
            (BufferRows { buffer: buffer.tail(copy.buffer_offset), row_pitch, slice_pitch }, region)
        })
    })
}

pub fn copy_buffer(
    recorder: &mut Recorder,
    source: &Buffer,
    target: &Buffer,
    count: u32,
    copies: *const vk::BufferCopy,
) {
    recorder.transfer(ffi::slice(copies, count).iter().map(|copy| Transfer::CopyBuffer {
        source: source.slice(copy.src_offset, copy.size),
        target: target.tail(copy.dst_offset),
    }));
}

pub fn fill_buffer(recorder: &mut Recorder, buffer: &Buffer, offset: u64, size: u64, value: u32) {
    let target = buffer.slice(offset, size);
    recorder.transfer([Transfer::FillBuffer { target: target.slice(0, target.size() as u64 & !3), value }]);
}

pub fn update_buffer(recorder: &mut Recorder, buffer: &Buffer, offset: u64, size: u64, data: *const c_void) {
    let data = ffi::slice(data.cast::<u8>(), size).into();
    recorder.transfer([Transfer::UpdateBuffer { target: buffer.slice(offset, size), data }]);
}

pub fn buffer_to_image(
    recorder: &mut Recorder,
    buffer: &Buffer,
    image: &Image,
    _: vk::ImageLayout,
    count: u32,
    copies: *const vk::BufferImageCopy,
) {
    let copies = image.with_twin().flat_map(|image| buffer_copies(buffer, image, ffi::slice(copies, count)));
    recorder.transfer(copies.map(|(source, target)| Transfer::BufferToTexture { source, target }));
}

pub fn image_to_buffer(
    recorder: &mut Recorder,
    image: &Image,
    _: vk::ImageLayout,
    buffer: &Buffer,
    count: u32,
    copies: *const vk::BufferImageCopy,
) {
    let copies = buffer_copies(buffer, image, ffi::slice(copies, count));
    recorder.transfer(copies.map(|(target, source)| Transfer::TextureToBuffer { source, target }));
}

/// Copies and resolves are described by structures with the same fields.
macro_rules! between_images {
    ($($name:ident: $region:ident => $transfer:ident,)+) => {$(
        pub fn $name(
            recorder: &mut Recorder,
            source: &Image,
            _: vk::ImageLayout,
            target: &Image,
            _: vk::ImageLayout,
            count: u32,
            copies: *const vk::$region,
        ) {
            let copies = ffi::slice(copies, count).iter();
            for (copy, target) in copies.flat_map(|copy| iter::repeat(copy).zip(target.with_twin())) {
                let sources = regions(source, copy.src_subresource, copy.src_offset, copy.extent);
                let targets = regions(target, copy.dst_subresource, copy.dst_offset, copy.extent);
                recorder.transfer(sources.zip(targets).map(|(source, target)| Transfer::$transfer { source, target }));
            }
        }
    )+};
}

between_images! {
    copy_image: ImageCopy => CopyTexture,
    resolve_image: ImageResolve => Resolve,
}

/// The box between two corners, and the axes along which they are in reverse.
fn between([from, to]: [vk::Offset3D; 2]) -> (vk::Offset3D, vk::Extent3D, [bool; 3]) {
    let offset = vk::Offset3D { x: from.x.min(to.x), y: from.y.min(to.y), z: from.z.min(to.z) };
    let [width, height, depth] = [from.x.abs_diff(to.x), from.y.abs_diff(to.y), from.z.abs_diff(to.z)];
    (offset, vk::Extent3D { width, height, depth }, [from.x > to.x, from.y > to.y, from.z > to.z])
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn blit_image(
    recorder: &mut Recorder,
    source: &Image,
    _: vk::ImageLayout,
    target: &Image,
    _: vk::ImageLayout,
    count: u32,
    blits: *const vk::ImageBlit,
    filter: vk::Filter,
) {
    for blit in ffi::slice(blits, count) {
        let (from, to) = (between(blit.src_offsets), between(blit.dst_offsets));
        let (mirrored, filter) = (std::array::from_fn(|axis| from.2[axis] != to.2[axis]), convert::filter(filter));
        let sources = regions(source, blit.src_subresource, from.0, from.1);
        let pairs = iter::zip(sources, regions(target, blit.dst_subresource, to.0, to.1));
        recorder.transfer(pairs.map(|(source, target)| Transfer::Blit { source, target, mirrored, filter }));
    }
}

/// Clears to a `VkClearColorValue` or a `VkClearDepthStencilValue`.
pub fn clear_image<Value>(
    recorder: &mut Recorder,
    image: &Image,
    _: vk::ImageLayout,
    value: *const Value,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    for range in ffi::slice(ranges, count) {
        let levels = convert::span(range.base_mip_level, range.level_count);
        for level in levels.take_while(|level| *level < image.texture().shape().levels) {
            recorder.transfer(convert::aspects(range.aspect_mask).map(|aspect| {
                let mut target = TextureRegion::level(image.texture(), aspect, level);
                if !image.volume {
                    (target.origin[2], target.size[2]) = (range.base_array_layer, range.layer_count);
                }
                let value = match aspect {
                    Aspect::Color => ffi::read(value, 0),
                    Aspect::Depth => [ffi::read(value, 0), 0, 0, 0],
                    Aspect::Stencil => [ffi::read::<u32>(value, 4) & 0xff, 0, 0, 0],
                };
                Transfer::Clear { target, value }
            }));
        }
    }
}
