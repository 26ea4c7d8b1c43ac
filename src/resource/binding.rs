//! The resources that shaders see: bind groups (Vulkan's descriptor sets) and push constants.
//!
//! A draw looks each resource up by set, binding and element, so a device needs no pipeline layouts. What is missing
//! is [`Resource::Null`], which reads as zero and ignores writes.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{BufferSlice, Sampler, TextureView};
use crate::shader::Stage;

pub const MAX_BIND_GROUPS: usize = 8;
pub const MAX_PUSH_CONSTANT_BYTES: usize = 256;

#[derive(Clone, Debug, Default)]
pub enum Resource {
    #[default]
    Null,
    /// A uniform or storage buffer.
    Buffer(BufferSlice),
    /// A sampled or storage texture, an input attachment, or a buffer of texels.
    Texture(Arc<TextureView>),
    Sampler(Arc<Sampler>),
    Combined(Arc<TextureView>, Arc<Sampler>),
}

impl Resource {
    pub fn texture(&self) -> Option<&Arc<TextureView>> {
        match self {
            Self::Texture(view) | Self::Combined(view, _) => Some(view),
            _ => None,
        }
    }

    pub fn sampler(&self) -> Option<&Arc<Sampler>> {
        match self {
            Self::Sampler(sampler) | Self::Combined(_, sampler) => Some(sampler),
            _ => None,
        }
    }
}

/// One binding of a layout: an array of `count` resources.
#[derive(Clone, Copy, Debug)]
pub struct LayoutEntry {
    pub binding: u32,
    pub count: u32,
    /// Each element is a buffer that takes an offset when its group is bound.
    pub dynamic: bool,
}

/// Where each binding's resources and dynamic offsets are kept: in the order of the bindings' numbers.
#[derive(Debug, Default)]
pub struct BindGroupLayout {
    slots: Vec<Slot>,
    resources: usize,
    dynamic_offsets: usize,
}

#[derive(Debug)]
struct Slot {
    entry: LayoutEntry,
    first_resource: usize,
    first_offset: usize,
}

impl BindGroupLayout {
    pub fn new(entries: impl IntoIterator<Item = LayoutEntry>) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_unstable_by_key(|entry| entry.binding);
        let mut layout = Self::default();
        for entry in entries {
            layout.slots.push(Slot { entry, first_resource: layout.resources, first_offset: layout.dynamic_offsets });
            layout.resources += entry.count as usize;
            layout.dynamic_offsets += if entry.dynamic { entry.count as usize } else { 0 };
        }
        layout
    }

    /// How many dynamic offsets a group of this layout takes.
    pub fn dynamic_offsets(&self) -> usize {
        self.dynamic_offsets
    }

    fn slot(&self, binding: u32) -> Option<&Slot> {
        self.slots.binary_search_by_key(&binding, |slot| slot.entry.binding).ok().map(|index| &self.slots[index])
    }
}

#[derive(Clone, Debug)]
pub struct BindGroup {
    layout: Arc<BindGroupLayout>,
    resources: Box<[Resource]>,
}

impl BindGroup {
    /// A group of null resources.
    pub fn new(layout: Arc<BindGroupLayout>) -> Self {
        Self { resources: vec![Resource::Null; layout.resources].into(), layout }
    }

    pub fn layout(&self) -> &BindGroupLayout {
        &self.layout
    }

    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// The resources from an element on, through the bindings that follow.
    pub fn resources_from(&self, binding: u32, element: u32) -> &[Resource] {
        &self.resources[self.position(binding, element)..]
    }

    pub fn resources_from_mut(&mut self, binding: u32, element: u32) -> &mut [Resource] {
        let position = self.position(binding, element);
        &mut self.resources[position..]
    }

    fn position(&self, binding: u32, element: u32) -> usize {
        let first = self.layout.slot(binding).map_or(usize::MAX, |slot| slot.first_resource);
        first.saturating_add(element as usize).min(self.resources.len())
    }
}

/// A set of shader stages. Its bits are in the order of Vulkan's: vertex, the two of tessellation, geometry, fragment
/// and compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stages(u8);

impl Stages {
    const COUNT: usize = 6;
    pub const NONE: Self = Self(0);
    pub const COMPUTE: Self = Self::of(Stage::Compute);

    pub const fn of(stage: Stage) -> Self {
        Self(1 << Self::position(stage))
    }

    pub const fn from_bits(bits: u32) -> Self {
        Self((bits % (1 << Self::COUNT)) as u8)
    }

    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    const fn position(stage: Stage) -> usize {
        match stage {
            Stage::Vertex => 0,
            Stage::Fragment => 4,
            Stage::Compute => 5,
        }
    }
}

/// A change to the [`Bindings`].
#[derive(Clone, Debug)]
pub enum Bind {
    Group { set: u32, group: Arc<BindGroup>, dynamic_offsets: SmallVec<[u32; 4]> },
    PushConstants { stages: Stages, first_word: u32, words: SmallVec<[u32; 4]> },
}

/// What the [`Bind`] commands of a pass have set so far.
#[derive(Clone, Copy, Debug)]
pub struct Bindings<'a> {
    groups: [Option<(&'a BindGroup, &'a [u32])>; MAX_BIND_GROUPS],
    push_constants: [[u32; MAX_PUSH_CONSTANT_BYTES / 4]; Stages::COUNT],
}

impl Default for Bindings<'_> {
    fn default() -> Self {
        Self { groups: [None; _], push_constants: [[0; _]; _] }
    }
}

impl<'a> Bindings<'a> {
    pub fn apply(&mut self, bind: &'a Bind) {
        match bind {
            Bind::Group { set, group, dynamic_offsets } => self.groups[*set as usize] = Some((group, dynamic_offsets)),
            Bind::PushConstants { stages, first_word, words } => {
                for position in (0..Stages::COUNT).filter(|position| stages.0 >> position & 1 == 1) {
                    self.push_constants[position][*first_word as usize..][..words.len()].copy_from_slice(words);
                }
            }
        }
    }

    pub fn push_constants(&self, stage: Stage) -> &[u32] {
        &self.push_constants[Stages::position(stage)]
    }

    pub fn resource(&self, set: u32, binding: u32, element: u32) -> &'a Resource {
        self.find(set, binding, element).map_or(&Resource::Null, |(resource, _)| resource)
    }

    /// The bytes of a buffer, with its dynamic offset applied.
    pub fn buffer(&self, set: u32, binding: u32, element: u32) -> Option<*mut [u8]> {
        match self.find(set, binding, element)? {
            (Resource::Buffer(buffer), offset) => Some(buffer.shifted(offset)),
            _ => None,
        }
    }

    fn find(&self, set: u32, binding: u32, element: u32) -> Option<(&'a Resource, u32)> {
        let (group, offsets) = (*self.groups.get(set as usize)?)?;
        let slot = group.layout.slot(binding).filter(|slot| element < slot.entry.count)?;
        let offset = if slot.entry.dynamic { *offsets.get(slot.first_offset + element as usize)? } else { 0 };
        Some((&group.resources[slot.first_resource + element as usize], offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dynamic_offsets_follow_the_order_of_the_bindings() {
        let entry = |binding, count, dynamic| LayoutEntry { binding, count, dynamic };
        let layout = BindGroupLayout::new([entry(900, 1, true), entry(5, 1, false), entry(2, 2, true)]);
        let buffer = BufferSlice::allocate(1024).unwrap();
        let mut group = BindGroup::new(layout.into());
        group.resources_from_mut(2, 0).fill(Resource::Buffer(buffer.slice(0, 16)));
        let bind = Bind::Group { set: 1, group: group.into(), dynamic_offsets: [64, 128, 256][..].into() };
        let mut bindings = Bindings::default();
        bindings.apply(&bind);

        let offset = |binding, element| Some(bindings.buffer(1, binding, element)?.addr() - buffer.as_ptr().addr());
        assert_eq!([offset(2, 0), offset(2, 1), offset(5, 0), offset(900, 0)], [64, 128, 0, 256].map(Some));
        assert_eq!([offset(2, 2), offset(3, 0)], [None, None]);
    }
}
