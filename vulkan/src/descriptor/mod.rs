//! Descriptor sets and their pools.
//!
//! A command buffer shares a set's bind group. If the set is then written, it takes a clone of the group, so that the
//! commands see only what is written to arrays and to bindings that are updated after bind.

pub mod layout;
pub mod update;

use std::{iter, sync::Arc};

use ash::vk;
use nagapipe::internal::device::BindGroup;
use rustc_hash::FxHashMap;

use crate::ffi::{self, Result};
use crate::object::{Create, Handle, Owned};
use layout::Specials;

#[derive(Clone)]
pub struct Set {
    pub group: Arc<BindGroup>,
    specials: Arc<Specials>,
}

/// Sets come from the heap, so a pool never runs out.
pub struct Pool(FxHashMap<vk::DescriptorSet, Owned<vk::DescriptorSet>>);

impl Create for Pool {
    type Info<'a> = vk::DescriptorPoolCreateInfo<'a>;

    unsafe fn new(_: &vk::DescriptorPoolCreateInfo) -> Result<Self> {
        Ok(Self(FxHashMap::default()))
    }
}

pub unsafe fn allocate(_: vk::Device, info: &vk::DescriptorSetAllocateInfo, out: *mut vk::DescriptorSet) -> Result {
    let out = ffi::slice_mut(out, info.descriptor_set_count);
    out.fill(vk::DescriptorSet::null());
    let variable = ffi::chained::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info.p_next);
    let counts = variable.map_or(&[][..], |given| ffi::slice(given.p_descriptor_counts, given.descriptor_set_count));
    let layouts = ffi::slice(info.p_set_layouts, info.descriptor_set_count).iter().enumerate();
    let sets = layouts.map(|(at, layout)| layout.get().new_set(counts.get(at).copied().unwrap_or(0)));
    for (out, set) in iter::zip(out, sets.collect::<Result<Vec<_>>>()?) {
        let set = Owned::new(set);
        *out = set.handle();
        info.descriptor_pool.get_mut().0.insert(*out, set);
    }
    Ok(())
}

pub unsafe fn free(_: vk::Device, pool: &mut Pool, count: u32, sets: *const vk::DescriptorSet) -> Result {
    ffi::slice(sets, count).iter().for_each(|set| drop(pool.0.remove(set)));
    Ok(())
}

pub fn reset_pool(_: vk::Device, pool: &mut Pool, _: vk::DescriptorPoolResetFlags) -> Result {
    pool.0.clear();
    Ok(())
}
