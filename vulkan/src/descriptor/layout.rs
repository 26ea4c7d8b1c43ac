//! The layouts of descriptor sets and of pipelines.

use std::sync::Arc;

use ash::vk::{self, DescriptorBindingFlags as Flags, DescriptorType as Kind};
use nagapipe::internal::device::{self, BindGroup, BindGroupLayout, BufferSlice, LayoutEntry, Resource};
use nagapipe::internal::limits;

use super::Set;
use crate::ffi::{self, Result, failure, fill_chain};
use crate::object::{Create, Handle};

/// A layout is the set that its sets start as.
#[derive(Clone)]
pub struct SetLayout(Set);

/// The bindings that are not written in the ordinary way.
#[derive(Default)]
pub struct Specials {
    /// Their samplers belong to the layout.
    pub immutable: Vec<u32>,
    /// Inline uniform blocks in the order of their bindings, with their bytes. Each set has a buffer for each.
    pub blocks: Vec<(u32, u32)>,
}

unsafe fn bindings<'a>(
    info: &vk::DescriptorSetLayoutCreateInfo<'a>,
) -> impl Iterator<Item = (&'a vk::DescriptorSetLayoutBinding<'a>, Flags)> {
    let given = ffi::chained::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next);
    let flags = given.map_or(&[][..], |given| ffi::slice(given.p_binding_flags, given.binding_count));
    let flags = flags.iter().copied().chain(std::iter::repeat(Flags::empty()));
    ffi::slice(info.p_bindings, info.binding_count).iter().zip(flags)
}

fn entry((binding, flags): (&vk::DescriptorSetLayoutBinding, Flags)) -> LayoutEntry {
    let plain = LayoutEntry { binding: binding.binding, count: binding.descriptor_count, ..LayoutEntry::default() };
    match binding.descriptor_type {
        Kind::INLINE_UNIFORM_BLOCK => LayoutEntry { count: plain.count.min(1), ..plain },
        Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC => LayoutEntry { dynamic: true, ..plain },
        _ => LayoutEntry {
            update_after_bind: flags.intersects(Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING),
            variable_count: flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT),
            ..plain
        },
    }
}

fn no_room(error: device::Error) -> vk::Result {
    failure(vk::Result::ERROR_OUT_OF_HOST_MEMORY)(error)
}

impl Create for SetLayout {
    type Info<'a> = vk::DescriptorSetLayoutCreateInfo<'a>;

    unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo) -> Result<Self> {
        let mut group = BindGroup::new(BindGroupLayout::new(bindings(info).map(entry)).into()).map_err(no_room)?;
        let mut specials = Specials::default();
        for (given, _) in bindings(info).filter(|(given, _)| given.descriptor_count > 0) {
            match given.descriptor_type {
                Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER if !given.p_immutable_samplers.is_null() => {
                    let samplers = ffi::slice(given.p_immutable_samplers, given.descriptor_count);
                    let sampler = |at: usize, _: &_| Resource::Sampler(samplers[at].get().0.clone());
                    group.write(given.binding, 0, given.descriptor_count, sampler);
                    specials.immutable.push(given.binding);
                }
                Kind::INLINE_UNIFORM_BLOCK => specials.blocks.push((given.binding, given.descriptor_count)),
                _ => {}
            }
        }
        specials.blocks.sort_unstable();
        Ok(Self(Set { group: group.into(), specials: specials.into() }))
    }
}

impl SetLayout {
    pub fn new_set(&self, variable_count: u32) -> Result<Set> {
        let Set { group, specials } = &self.0;
        let mut group = group.duplicate(variable_count).map_err(no_room)?;
        for &(binding, bytes) in &specials.blocks {
            let block = BufferSlice::allocate(bytes as usize).map_err(no_room)?;
            Arc::make_mut(&mut group).write(binding, 0, 1, |_, _| Resource::Buffer(block.clone()));
        }
        Ok(Set { group, specials: specials.clone() })
    }

    /// The set that a push of descriptors writes to: a copy of the last one pushed, if that had the same bindings.
    pub fn set_after(&self, last: Option<Set>) -> Result<Set> {
        match last {
            Some(last) if Arc::ptr_eq(&last.specials, &self.0.specials) => {
                Ok(Set { group: last.group.duplicate(0).map_err(no_room)?, ..last })
            }
            Some(last) if last.group.layout() == self.0.group.layout() => {
                let mut set = self.new_set(0)?;
                for &LayoutEntry { binding, count, .. } in last.group.layout().entries() {
                    set.assign(binding, 0, last.group.read(binding, 0).take(count as usize).collect());
                }
                Ok(set)
            }
            _ => self.new_set(0),
        }
    }
}

pub unsafe fn support(
    _: vk::Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    out: &mut vk::DescriptorSetLayoutSupport,
) {
    let count = |binding| u64::from(entry(binding).count);
    let total: u64 = bindings(info).map(count).sum();
    out.supported = (total <= limits::DESCRIPTORS_PER_SET.into()).into();
    let variable = bindings(info).find(|(_, flags)| flags.contains(Flags::VARIABLE_DESCRIPTOR_COUNT));
    let most = variable.map_or(0, |binding| match binding.0.descriptor_type {
        Kind::INLINE_UNIFORM_BLOCK => limits::INLINE_BLOCK_BYTES,
        _ => u64::from(limits::DESCRIPTORS_PER_SET).saturating_sub(total - count(binding)) as u32,
    });
    fill_chain!(out.p_next; DescriptorSetVariableDescriptorCountLayoutSupport { max_variable_descriptor_count: most });
}

/// A draw finds each resource by its set and binding, so only pushed descriptors need this.
pub struct PipelineLayout(Vec<Option<SetLayout>>);

impl PipelineLayout {
    pub fn set(&self, set: u32) -> &SetLayout {
        self.0[set as usize].as_ref().expect("Vulkan requires this layout")
    }
}

impl Create for PipelineLayout {
    type Info<'a> = vk::PipelineLayoutCreateInfo<'a>;

    unsafe fn new(info: &vk::PipelineLayoutCreateInfo) -> Result<Self> {
        Ok(Self(
            ffi::slice(info.p_set_layouts, info.set_layout_count).iter().map(|set| set.try_get().cloned()).collect(),
        ))
    }
}
