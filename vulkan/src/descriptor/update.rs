//! Writes and copies descriptors, directly or through templates.

use std::{ffi::c_void, iter, mem, sync::Arc};

use ash::vk::{self, DescriptorType as Kind};
use nagapipe::internal::device::{BufferSlice, Resource, TextureView};

use super::Set;
use crate::device::Device;
use crate::ffi::{self, Result};
use crate::object::{Create, Handle};

/// What a write has taken out of arrays. Running shaders may have read it already.
type Replaced = Vec<Resource>;

impl Set {
    pub unsafe fn write(&mut self, write: &vk::WriteDescriptorSet) -> Replaced {
        let (data, stride) = match write.descriptor_type {
            Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => array(write.p_texel_buffer_view),
            Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER => array(write.p_buffer_info),
            Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC => array(write.p_buffer_info),
            Kind::INLINE_UNIFORM_BLOCK => {
                let block = ffi::chained::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next);
                (block.expect("Vulkan requires the block's data").p_data, 1)
            }
            Kind::ACCELERATION_STRUCTURE_KHR => {
                let given = ffi::chained::<vk::WriteDescriptorSetAccelerationStructureKHR>(write.p_next);
                array(given.expect("Vulkan requires the structures").p_acceleration_structures)
            }
            _ => array(write.p_image_info),
        };
        let vk::WriteDescriptorSet { dst_binding, dst_array_element, descriptor_count, descriptor_type, .. } = *write;
        let entry = vk::DescriptorUpdateTemplateEntry {
            dst_binding,
            dst_array_element,
            descriptor_count,
            descriptor_type,
            offset: 0,
            stride,
        };
        self.write_entry(&entry, data)
    }

    pub unsafe fn write_template(&mut self, template: &Template, data: *const c_void) -> Replaced {
        template.entries.iter().flat_map(|entry| self.write_entry(entry, data)).collect()
    }

    /// Writes the descriptors that `entry` finds in `data`.
    unsafe fn write_entry(&mut self, entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) -> Replaced {
        if entry.descriptor_type == Kind::INLINE_UNIFORM_BLOCK {
            let bytes = ffi::slice(data.cast::<u8>().wrapping_add(entry.offset), entry.descriptor_count);
            self.write_block(entry.dst_binding, entry.dst_array_element, bytes);
            return Replaced::new();
        }
        let immutable = self.specials.immutable.contains(&entry.dst_binding);
        let new = |index, old: &Resource| {
            let offset = entry.offset + index * entry.stride;
            let image = || ffi::read::<vk::DescriptorImageInfo>(data, offset);
            let view = || image().image_view.try_get().map(|view| view.0.clone());
            let sampler = || match immutable {
                true => old.sampler().cloned(),
                false => image().sampler.try_get().map(|sampler| sampler.0.clone()),
            };
            let written = match entry.descriptor_type {
                Kind::SAMPLER => sampler().map(Resource::Sampler),
                Kind::COMBINED_IMAGE_SAMPLER => {
                    sampler().map(|sampler| Resource::Combined(view().unwrap_or_else(TextureView::null), sampler))
                }
                Kind::SAMPLED_IMAGE | Kind::STORAGE_IMAGE | Kind::INPUT_ATTACHMENT => view().map(Resource::Texture),
                Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => {
                    ffi::read::<vk::BufferView>(data, offset).try_get().map(|view| Resource::Texture(view.0.clone()))
                }
                Kind::ACCELERATION_STRUCTURE_KHR => ffi::read::<vk::AccelerationStructureKHR>(data, offset)
                    .try_get()
                    .and_then(|it| it.descriptor().ok()),
                _ => {
                    let vk::DescriptorBufferInfo { buffer, offset, range } = ffi::read(data, offset);
                    buffer.try_get().map(|buffer| Resource::Buffer(buffer.slice(offset, range)))
                }
            };
            written.unwrap_or_default()
        };
        Arc::make_mut(&mut self.group).write(entry.dst_binding, entry.dst_array_element, entry.descriptor_count, new)
    }

    /// Stores copies of another set's descriptors.
    pub(super) fn assign(&mut self, binding: u32, element: u32, mut sources: Vec<Resource>) -> Replaced {
        let immutable = self.specials.immutable.contains(&binding);
        Arc::make_mut(&mut self.group).write(binding, element, sources.len() as u32, |at, old| {
            match (mem::take(&mut sources[at]), old.sampler()) {
                (Resource::Combined(view, _), Some(own)) if immutable => Resource::Combined(view, own.clone()),
                (_, Some(own)) if immutable => Resource::Sampler(own.clone()),
                (source, _) => source,
            }
        })
    }

    /// The bytes of inline uniform blocks from one on, through the blocks that follow.
    fn block_bytes(&self, first: u32, skipped: u32) -> impl Iterator<Item = (BufferSlice, usize)> {
        let bindings = self.specials.blocks.iter().filter(move |(binding, _)| *binding >= first);
        let blocks = bindings.filter_map(|&(binding, _)| match self.group.read(binding, 0).next()? {
            Resource::Buffer(block) => Some(block),
            _ => None,
        });
        blocks.flat_map(|block| (0..block.size()).map(move |at| (block.clone(), at))).skip(skipped as usize)
    }

    fn write_block(&self, binding: u32, offset: u32, bytes: &[u8]) {
        iter::zip(bytes, self.block_bytes(binding, offset)).for_each(|(byte, (block, at))| block.write(at, *byte));
    }
}

fn array<T>(first: *const T) -> (*const c_void, usize) {
    (first.cast(), size_of::<T>())
}

unsafe fn copy(copy: &vk::CopyDescriptorSet) -> Replaced {
    let source = copy.src_set.get();
    let count = copy.descriptor_count as usize;
    if source.specials.blocks.iter().any(|(binding, _)| *binding == copy.src_binding) {
        let bytes = source.block_bytes(copy.src_binding, copy.src_array_element).take(count);
        let bytes = Vec::from_iter(bytes.filter_map(|(block, at)| block.read::<u8>(at)));
        copy.dst_set.get().write_block(copy.dst_binding, copy.dst_array_element, &bytes);
        return Replaced::new();
    }
    let resources = source.group.read(copy.src_binding, copy.src_array_element).take(count).collect();
    copy.dst_set.get_mut().assign(copy.dst_binding, copy.dst_array_element, resources)
}

pub unsafe fn update(
    device: &Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    let written = ffi::slice(writes, write_count).iter().flat_map(|write| write.dst_set.get_mut().write(write));
    device.core.retire(written.chain(ffi::slice(copies, copy_count).iter().flat_map(|given| copy(given))).collect());
}

pub struct Template {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Where it pushes its descriptors, if it does.
    pub point: vk::PipelineBindPoint,
}

impl Create for Template {
    type Info<'a> = vk::DescriptorUpdateTemplateCreateInfo<'a>;

    unsafe fn new(info: &vk::DescriptorUpdateTemplateCreateInfo) -> Result<Self> {
        let entries = ffi::slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count).into();
        Ok(Self { entries, point: info.pipeline_bind_point })
    }
}

pub unsafe fn with_template(device: &Device, set: &mut Set, template: &Template, data: *const c_void) {
    device.core.retire(set.write_template(template, data));
}
