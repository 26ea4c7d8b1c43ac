//! Bind groups, which are Vulkan's descriptor sets, and their layouts.
//!
//! A binding of one descriptor is a value, which a clone of the group does not share. An array, or a binding that may
//! change after it is bound, is a [`DescriptorArray`], which it does.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{DescriptorArray, Resource};
use crate::Error;

/// One binding of a layout: an array of `count` resources.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LayoutEntry {
    pub binding: u32,
    pub count: u32,
    /// Each element is a buffer that takes an offset when its group is bound.
    pub dynamic: bool,
    /// Commands see what is written to it after they were recorded.
    pub update_after_bind: bool,
    /// `count` is only the most that a group may have.
    pub variable_count: bool,
}

/// Where each binding's resources and dynamic offsets are kept: in the order of the bindings' numbers.
#[derive(Debug, Default, PartialEq)]
pub struct BindGroupLayout {
    bindings: Vec<Placed>,
    values: usize,
    arrays: usize,
    dynamic_offsets: usize,
    has_dynamic_arrays: bool,
}

#[derive(Debug, PartialEq)]
struct Placed {
    entry: LayoutEntry,
    home: Home,
    first_offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Home {
    Value(usize),
    Array(usize),
}

impl BindGroupLayout {
    pub fn new(entries: impl IntoIterator<Item = LayoutEntry>) -> Self {
        let mut entries = Vec::from_iter(entries.into_iter().filter(|entry| entry.count > 0));
        // Zink 22.3 lists a binding twice if a shader has two views of its buffer.
        entries.sort_unstable_by_key(|entry| (entry.binding, Reverse(entry.count)));
        entries.dedup_by_key(|entry| entry.binding);
        let mut layout = Self::default();
        for entry in entries {
            let is_array = entry.count > 1 || entry.update_after_bind;
            let home = if is_array { Home::Array(layout.arrays) } else { Home::Value(layout.values) };
            layout.bindings.push(Placed { entry, home, first_offset: layout.dynamic_offsets });
            layout.arrays += usize::from(is_array);
            layout.values += usize::from(!is_array);
            layout.dynamic_offsets += if entry.dynamic { entry.count as usize } else { 0 };
            layout.has_dynamic_arrays |= entry.dynamic && is_array;
        }
        layout
    }

    /// How many dynamic offsets a group of this layout takes.
    pub fn dynamic_offsets(&self) -> usize {
        self.dynamic_offsets
    }

    pub fn entries(&self) -> impl Iterator<Item = &LayoutEntry> {
        self.bindings.iter().map(|placed| &placed.entry)
    }

    fn bindings_from(&self, binding: u32) -> &[Placed] {
        &self.bindings[self.bindings.partition_point(|placed| placed.entry.binding < binding)..]
    }

    /// The elements from one on, through the bindings that follow.
    fn elements_from(&self, binding: u32, mut skipped: u32) -> impl Iterator<Item = (Home, u32)> {
        self.bindings_from(binding).iter().flat_map(move |placed| {
            let first = skipped.min(placed.entry.count);
            skipped -= first;
            (first..placed.entry.count).map(|element| (placed.home, element))
        })
    }

    fn arrays(&self) -> impl Iterator<Item = &Placed> {
        self.bindings.iter().filter(|placed| matches!(placed.home, Home::Array(_)))
    }
}

#[derive(Clone, Debug)]
pub struct BindGroup {
    layout: Arc<BindGroupLayout>,
    values: Box<[Resource]>,
    arrays: Box<[Arc<DescriptorArray>]>,
}

/// What a group holds at a binding.
#[derive(Clone, Copy)]
pub enum Held<'a> {
    /// With its dynamic offset.
    Value(&'a Resource, u32),
    Array(&'a DescriptorArray),
}

impl Held<'_> {
    pub const NOTHING: Self = Self::Value(&Resource::Null, 0);

    /// Calls `read` with an element and its dynamic offset.
    #[inline]
    pub fn with<R>(self, element: u32, read: impl FnOnce(&Resource, u32) -> R) -> R {
        match self {
            Self::Value(resource, offset) => read(if element == 0 { resource } else { &Resource::Null }, offset),
            Self::Array(array) => array.with(element, |resource| read(resource, 0)),
        }
    }
}

impl BindGroup {
    /// A group of null resources.
    pub fn new(layout: Arc<BindGroupLayout>) -> Result<Self, Error> {
        let arrays = layout.arrays().map(|placed| DescriptorArray::new(placed.entry.count).map(Arc::new));
        let arrays = arrays.collect::<Result<_, _>>()?;
        Ok(Self { values: vec![Resource::Null; layout.values].into(), arrays, layout })
    }

    /// A group with the same resources, that shares no array with this one.
    pub fn duplicate(self: &Arc<Self>, variable_count: u32) -> Result<Arc<Self>, Error> {
        if self.arrays.is_empty() {
            return Ok(self.clone());
        }
        self.with_arrays(|Placed { entry, .. }, array| {
            let count = if entry.variable_count { variable_count.min(entry.count) } else { entry.count };
            array.map(count, |_, resource| resource.clone()).map(Arc::new)
        })
    }

    /// The group to bind with these dynamic offsets. Shaders read arrays in place, so those need theirs added.
    pub fn for_offsets(self: &Arc<Self>, offsets: &[u32]) -> Result<Arc<Self>, Error> {
        if !self.layout.has_dynamic_arrays {
            return Ok(self.clone());
        }
        self.with_arrays(|placed, array| {
            let offset = |element| offsets.get(placed.first_offset + element as usize).copied().unwrap_or(0);
            let shift = |element, resource: &Resource| match resource {
                Resource::Buffer(buffer) => Resource::Buffer(buffer.moved(offset(element))),
                other => other.clone(),
            };
            if placed.entry.dynamic { array.map(array.count(), shift).map(Arc::new) } else { Ok(array.clone()) }
        })
    }

    fn with_arrays(
        &self,
        change: impl Fn(&Placed, &Arc<DescriptorArray>) -> Result<Arc<DescriptorArray>, Error>,
    ) -> Result<Arc<Self>, Error> {
        let arrays = self.layout.arrays().zip(&self.arrays).map(|(placed, array)| change(placed, array));
        let arrays = arrays.collect::<Result<_, _>>()?;
        Ok(Arc::new(Self { layout: self.layout.clone(), values: self.values.clone(), arrays }))
    }

    pub fn layout(&self) -> &Arc<BindGroupLayout> {
        &self.layout
    }

    /// What the bindings of one descriptor hold.
    pub fn resources(&self) -> &[Resource] {
        &self.values
    }

    #[inline]
    pub fn held(&self, binding: u32, dynamic_offsets: &[u32]) -> Held<'_> {
        let Ok(at) = self.layout.bindings.binary_search_by_key(&binding, |placed| placed.entry.binding) else {
            return Held::NOTHING;
        };
        let Placed { entry, home, first_offset } = &self.layout.bindings[at];
        let offset = dynamic_offsets.get(*first_offset).filter(|_| entry.dynamic);
        match *home {
            Home::Value(at) => Held::Value(&self.values[at], offset.copied().unwrap_or(0)),
            Home::Array(at) => Held::Array(&self.arrays[at]),
        }
    }

    /// The resources from an element on, through the bindings that follow.
    pub fn read(&self, binding: u32, element: u32) -> impl Iterator<Item = Resource> {
        self.layout.elements_from(binding, element).map(|(home, element)| match home {
            Home::Value(at) => self.values[at].clone(),
            Home::Array(at) => self.arrays[at].with(element, Resource::clone),
        })
    }

    /// Replaces `count` resources from an element on, through the bindings that follow. `new` is given each one's
    /// number and old value. Gives those that arrays held, which must outlive any command that is running.
    pub fn write(
        &mut self,
        binding: u32,
        element: u32,
        count: u32,
        mut new: impl FnMut(usize, &Resource) -> Resource,
    ) -> Vec<Resource> {
        let mut replaced = Vec::new();
        for (number, (home, element)) in self.layout.elements_from(binding, element).take(count as usize).enumerate() {
            match home {
                Home::Value(at) => self.values[at] = new(number, &self.values[at]),
                Home::Array(at) => match self.arrays[at].replace(element, |old| new(number, old)) {
                    Resource::Null => {}
                    old => replaced.push(old),
                },
            }
        }
        replaced
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resource::BufferSlice;

    fn group(entries: &[LayoutEntry], buffer: &BufferSlice) -> Arc<BindGroup> {
        let mut group = BindGroup::new(BindGroupLayout::new(entries.iter().copied()).into()).unwrap();
        group.write(0, 0, 8, |_, _| Resource::Buffer(buffer.slice(0, 16)));
        group.into()
    }

    #[test]
    fn dynamic_offsets_follow_the_order_of_the_bindings() {
        let entry = |binding, count, dynamic| LayoutEntry { binding, count, dynamic, ..LayoutEntry::default() };
        let buffer = BufferSlice::allocate(1024).unwrap();
        let offsets = [64, 128, 256];
        let group = group(&[entry(900, 1, true), entry(5, 1, false), entry(2, 2, true)], &buffer);
        let group = group.for_offsets(&offsets).unwrap();

        let offset = |binding, element| {
            let slot = group.held(binding, &offsets).with(element, Resource::buffer_slot);
            (slot.extra > 0).then(|| slot.address - buffer.as_ptr() as u64)
        };
        assert_eq!([offset(2, 0), offset(2, 1), offset(5, 0), offset(900, 0)], [64, 128, 0, 256].map(Some));
        assert_eq!([offset(2, 2), offset(3, 0), offset(5, 1)], [None; 3]);
    }

    #[test]
    fn a_binding_that_is_listed_twice_is_one_with_the_larger_count() {
        let entry = |count| LayoutEntry { count, ..LayoutEntry::default() };
        assert_eq!(BindGroupLayout::new([1, 3, 1].map(entry)), BindGroupLayout::new([entry(3)]));
    }

    #[test]
    fn a_clone_sees_later_writes_to_arrays_and_a_duplicate_does_not() {
        let entry = LayoutEntry { count: 500_000, variable_count: true, ..LayoutEntry::default() };
        let mut group = group(&[entry], &BufferSlice::allocate(16).unwrap());
        let clone = group.clone();
        let duplicate = group.duplicate(4).unwrap();
        assert_eq!(Arc::make_mut(&mut group).write(0, 1, 1, |_, _| Resource::Null).len(), 1);

        let is_set = |group: &BindGroup, element| matches!(group.read(0, element).next(), Some(Resource::Buffer(_)));
        assert_eq!([1, 4].map(|element| is_set(&clone, element)), [false, true]);
        assert_eq!([1, 4].map(|element| is_set(&duplicate, element)), [true, false]);
    }
}
