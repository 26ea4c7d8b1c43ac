//! Descriptor sets. A command buffer shares a set's bind group, which is copied if the set is then written.

use std::{ffi::c_void, iter, sync::Arc};

use ash::vk::{self, DescriptorType as Kind};
use nagapipe::internal::device::{BindGroup, BindGroupLayout, LayoutEntry, Resource, TextureView};
use rustc_hash::FxHashMap;

use crate::ffi::{self, Result};
use crate::object::{Create, Handle, Object, Owned};
use crate::physical::properties::MAX_SET_DESCRIPTORS;

/// A layout is the set that its sets start as.
pub struct SetLayout(Set);

fn bindings<'a>(info: &vk::DescriptorSetLayoutCreateInfo<'a>) -> &'a [vk::DescriptorSetLayoutBinding<'a>] {
    ffi::slice(info.p_bindings, info.binding_count)
}

impl Create for SetLayout {
    type Info<'a> = vk::DescriptorSetLayoutCreateInfo<'a>;

    fn new(info: &vk::DescriptorSetLayoutCreateInfo) -> Result<Self> {
        let layout = BindGroupLayout::new(bindings(info).iter().map(|binding| LayoutEntry {
            binding: binding.binding,
            count: binding.descriptor_count,
            dynamic: matches!(binding.descriptor_type, Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC),
        }));
        let (mut group, mut immutable) = (BindGroup::new(layout.into()), Vec::new());
        for binding in bindings(info) {
            if matches!(binding.descriptor_type, Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER) {
                let samplers = ffi::slice(binding.p_immutable_samplers, binding.descriptor_count);
                for (resource, sampler) in iter::zip(group.resources_from_mut(binding.binding, 0), samplers) {
                    *resource = Resource::Sampler(sampler.get().0.clone());
                }
                immutable.extend(samplers.first().map(|_| binding.binding));
            }
        }
        Ok(Self(Set { group: group.into(), immutable: immutable.into() }))
    }
}

pub fn layout_support(
    _: vk::Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    out: &mut vk::DescriptorSetLayoutSupport,
) {
    let total: u64 = bindings(info).iter().map(|binding| u64::from(binding.descriptor_count)).sum();
    out.supported = (total <= MAX_SET_DESCRIPTORS.into()).into();
}

#[derive(Clone)]
pub struct Set {
    pub group: Arc<BindGroup>,
    /// The bindings whose samplers belong to the layout.
    immutable: Arc<[u32]>,
}

impl Set {
    /// Writes the descriptors that `entry` finds in `data`.
    fn write(&mut self, entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) {
        let immutable = self.immutable.contains(&entry.dst_binding);
        let resources = Arc::make_mut(&mut self.group).resources_from_mut(entry.dst_binding, entry.dst_array_element);
        for (index, resource) in resources.iter_mut().take(entry.descriptor_count as usize).enumerate() {
            let offset = entry.offset + index * entry.stride;
            let image = || ffi::read::<vk::DescriptorImageInfo>(data, offset);
            let view = || image().image_view.try_get().map(|view| view.0.clone());
            let sampler = || match immutable {
                true => resource.sampler().cloned(),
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
                _ => {
                    let vk::DescriptorBufferInfo { buffer, offset, range } = ffi::read(data, offset);
                    buffer.try_get().map(|buffer| Resource::Buffer(buffer.slice(offset, range)))
                }
            };
            *resource = written.unwrap_or_default();
        }
    }

    fn copy(&mut self, copy: &vk::CopyDescriptorSet, sources: Vec<Resource>) {
        let immutable = self.immutable.contains(&copy.dst_binding);
        let targets = Arc::make_mut(&mut self.group).resources_from_mut(copy.dst_binding, copy.dst_array_element);
        for (target, source) in iter::zip(targets, sources) {
            *target = match (source, target.sampler()) {
                (Resource::Combined(view, _), Some(own)) if immutable => Resource::Combined(view, own.clone()),
                (_, Some(own)) if immutable => Resource::Sampler(own.clone()),
                (source, _) => source,
            };
        }
    }
}

pub fn update(
    _: vk::Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    for write in ffi::slice(writes, write_count) {
        let (data, stride) = match write.descriptor_type {
            Kind::UNIFORM_TEXEL_BUFFER | Kind::STORAGE_TEXEL_BUFFER => array(write.p_texel_buffer_view),
            Kind::UNIFORM_BUFFER | Kind::STORAGE_BUFFER => array(write.p_buffer_info),
            Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC => array(write.p_buffer_info),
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
        write.dst_set.get_mut().write(&entry, data);
    }
    for copy in ffi::slice(copies, copy_count) {
        let sources = copy.src_set.get().group.resources_from(copy.src_binding, copy.src_array_element);
        let sources = sources[..copy.descriptor_count as usize].to_vec();
        copy.dst_set.get_mut().copy(copy, sources);
    }
}

fn array<T>(first: *const T) -> (*const c_void, usize) {
    (first.cast(), size_of::<T>())
}

pub struct Template(Vec<vk::DescriptorUpdateTemplateEntry>);

impl Create for Template {
    type Info<'a> = vk::DescriptorUpdateTemplateCreateInfo<'a>;

    fn new(info: &vk::DescriptorUpdateTemplateCreateInfo) -> Result<Self> {
        Ok(Self(ffi::slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count).into()))
    }
}

pub fn update_with_template(_: vk::Device, set: &mut Set, template: &Template, data: *const c_void) {
    template.0.iter().for_each(|entry| set.write(entry, data));
}

/// Sets come from the heap, so a pool never runs out.
pub struct Pool(FxHashMap<vk::DescriptorSet, Owned<vk::DescriptorSet>>);

impl Create for Pool {
    type Info<'a> = vk::DescriptorPoolCreateInfo<'a>;

    fn new(_: &vk::DescriptorPoolCreateInfo) -> Result<Self> {
        Ok(Self(FxHashMap::default()))
    }
}

pub fn allocate(_: vk::Device, info: &vk::DescriptorSetAllocateInfo, out: *mut vk::DescriptorSet) -> Result {
    let count = info.descriptor_set_count;
    for (out, layout) in iter::zip(ffi::slice_mut(out, count), ffi::slice(info.p_set_layouts, count)) {
        *out = layout.get().0.clone().into_handle();
        info.descriptor_pool.get_mut().0.insert(*out, Owned(*out));
    }
    Ok(())
}

pub fn free(_: vk::Device, pool: &mut Pool, count: u32, sets: *const vk::DescriptorSet) -> Result {
    ffi::slice(sets, count).iter().for_each(|set| drop(pool.0.remove(set)));
    Ok(())
}

pub fn reset_pool(_: vk::Device, pool: &mut Pool, _: vk::DescriptorPoolResetFlags) -> Result {
    pool.0.clear();
    Ok(())
}
