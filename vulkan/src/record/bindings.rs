//! The commands that bind descriptor sets and push constants, and the memory of what they have bound.

use std::{ffi::c_void, iter};

use ash::vk;
use nagapipe::internal::device::{Bind, Set, Stages};
use nagapipe::internal::limits;
use smallvec::SmallVec;

use super::Recorder;
use crate::descriptor::{self, layout::PipelineLayout, update::Template};
use crate::ffi;
use crate::object::Handle;

#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    Graphics,
    Compute,
}

impl From<vk::PipelineBindPoint> for Point {
    fn from(point: vk::PipelineBindPoint) -> Self {
        if point == vk::PipelineBindPoint::COMPUTE { Self::Compute } else { Self::Graphics }
    }
}

impl Point {
    fn of(stages: vk::ShaderStageFlags) -> impl Iterator<Item = (Self, Stages)> {
        let stages = Stages::from_bits(stages.as_raw());
        let graphics = stages.without(Stages::COMPUTE);
        let points = [(Self::Graphics, graphics), (Self::Compute, stages.without(graphics))];
        points.into_iter().filter(|(_, stages)| *stages != Stages::NONE)
    }
}

/// What is bound at each [`Point`].
#[derive(Default)]
pub struct Bindings([Bound; 2]);

#[derive(Default)]
struct Bound {
    groups: [Option<Bind>; limits::BIND_GROUPS as usize],
    /// What a push of descriptors adds to.
    pushed: Option<descriptor::Set>,
    /// Stages that have always been given the same constants share an entry.
    constants: Vec<(Stages, Vec<u32>)>,
}

impl Bindings {
    pub fn remember(&mut self, point: Point, bind: &Bind) {
        let bound = &mut self.0[point as usize];
        match bind {
            Bind::Group { set, .. } => bound.groups[*set as usize] = Some(bind.clone()),
            Bind::PushConstants { stages, first_word, words } => bound.push(*stages, *first_word as usize, words),
        }
    }

    /// The commands that bring a new pass to this state.
    pub fn commands(&self, point: Point) -> impl Iterator<Item = Bind> {
        let bound = &self.0[point as usize];
        let push = |(stages, words): &(Stages, Vec<u32>)| Bind::PushConstants {
            stages: *stages,
            first_word: 0,
            words: words[..].into(),
        };
        bound.groups.iter().flatten().cloned().chain(bound.constants.iter().map(push))
    }
}

impl Bound {
    fn push(&mut self, stages: Stages, first: usize, words: &[u32]) {
        let new = self.constants.iter().fold(stages, |new, (known, _)| new.without(*known));
        self.constants.extend((new != Stages::NONE).then_some((new, Vec::new())));
        for at in 0..self.constants.len() {
            let known = self.constants[at].0;
            let untouched = known.without(stages);
            if untouched == known {
                continue;
            }
            if untouched != Stages::NONE {
                self.constants.push((untouched, self.constants[at].1.clone()));
                self.constants[at].0 = known.without(untouched);
            }
            let constants = &mut self.constants[at].1;
            constants.resize(constants.len().max(first + words.len()), 0);
            constants[first..][..words.len()].copy_from_slice(words);
        }
    }
}

impl Recorder {
    fn bind(&mut self, point: Point, bind: Bind) {
        match point {
            Point::Graphics => self.set(Set::Bind(bind)),
            Point::Compute => self.state.bindings.remember(point, &bind),
        }
    }

    unsafe fn bind_sets(&mut self, point: Point, first: u32, sets: &[vk::DescriptorSet], offsets: &[u32]) {
        let mut offsets = offsets.iter().copied();
        for (set, handle) in iter::zip(first.., sets) {
            if let Some(group) = handle.try_get().map(|set| &set.group) {
                let dynamic_offsets: SmallVec<_> = offsets.by_ref().take(group.layout().dynamic_offsets()).collect();
                let group = group.for_offsets(&dynamic_offsets).expect(NO_MEMORY);
                self.bind(point, Bind::Group { set, group, dynamic_offsets });
            }
        }
    }

    /// `write` is given a set that no command has yet, so what it replaces can be dropped at once.
    fn push_set(&mut self, point: Point, layout: &PipelineLayout, set: u32, write: impl FnOnce(&mut descriptor::Set)) {
        let pushed = &mut self.state.bindings.0[point as usize].pushed;
        let mut new = layout.set(set).set_after(pushed.take()).expect(NO_MEMORY);
        write(&mut new);
        let group = pushed.insert(new).group.clone();
        self.bind(point, Bind::Group { set, group, dynamic_offsets: SmallVec::new() });
    }

    unsafe fn push_writes(
        &mut self,
        point: Point,
        layout: &PipelineLayout,
        set: u32,
        writes: &[vk::WriteDescriptorSet],
    ) {
        self.push_set(point, layout, set, |set| writes.iter().for_each(|write| drop(set.write(write))));
    }
}

/// These commands cannot fail, so the next submission does.
const NO_MEMORY: &str = "no memory for a few descriptors";

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub unsafe fn descriptor_sets(
    recorder: &mut Recorder,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    recorder.bind_sets(point.into(), first, ffi::slice(sets, count), ffi::slice(offsets, offset_count));
}

pub unsafe fn descriptor_sets2(recorder: &mut Recorder, info: &vk::BindDescriptorSetsInfoKHR) {
    let sets = ffi::slice(info.p_descriptor_sets, info.descriptor_set_count);
    let offsets = ffi::slice(info.p_dynamic_offsets, info.dynamic_offset_count);
    Point::of(info.stage_flags).for_each(|(point, _)| recorder.bind_sets(point, info.first_set, sets, offsets));
}

pub unsafe fn push_descriptors(
    recorder: &mut Recorder,
    point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    set: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    recorder.push_writes(point.into(), layout, set, ffi::slice(writes, count));
}

pub unsafe fn push_descriptors2(recorder: &mut Recorder, info: &vk::PushDescriptorSetInfoKHR) {
    let writes = ffi::slice(info.p_descriptor_writes, info.descriptor_write_count);
    Point::of(info.stage_flags).for_each(|(point, _)| recorder.push_writes(point, info.layout.get(), info.set, writes));
}

pub unsafe fn push_template(
    recorder: &mut Recorder,
    template: &Template,
    layout: &PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    recorder.push_set(template.point.into(), layout, set, |set| drop(set.write_template(template, data)));
}

pub unsafe fn push_template2(recorder: &mut Recorder, info: &vk::PushDescriptorSetWithTemplateInfoKHR) {
    push_template(recorder, info.descriptor_update_template.get(), info.layout.get(), info.set, info.p_data);
}

pub unsafe fn push_constants(
    recorder: &mut Recorder,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    data: *const c_void,
) {
    for (point, stages) in Point::of(stages) {
        let words = (0..size as usize / 4).map(|word| ffi::read(data, 4 * word)).collect();
        recorder.bind(point, Bind::PushConstants { stages, first_word: offset / 4, words });
    }
}

pub unsafe fn push_constants2(recorder: &mut Recorder, info: &vk::PushConstantsInfoKHR) {
    push_constants(recorder, info.layout, info.stage_flags, info.offset, info.size, info.p_values);
}
