//! The commands that bind descriptor sets and push constants, and the memory of what they have bound.

use std::{ffi::c_void, iter};

use ash::vk;
use nagapipe::internal::device::{Bind, MAX_BIND_GROUPS, Set, Stages};

use super::Recorder;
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

/// What is bound at each [`Point`].
#[derive(Default)]
pub struct Bindings([Bound; 2]);

#[derive(Default)]
struct Bound {
    groups: [Option<Bind>; MAX_BIND_GROUPS],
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
}

#[expect(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub fn descriptor_sets(
    recorder: &mut Recorder,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    let mut offsets = ffi::slice(offsets, offset_count).iter().copied();
    for (set, handle) in iter::zip(first.., ffi::slice(sets, count)) {
        let Some(group) = handle.try_get().map(|set| set.group.clone()) else { continue };
        let dynamic_offsets = offsets.by_ref().take(group.layout().dynamic_offsets()).collect();
        recorder.bind(point.into(), Bind::Group { set, group, dynamic_offsets });
    }
}

pub fn push_constants(
    recorder: &mut Recorder,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    data: *const c_void,
) {
    let stages = Stages::from_bits(stages.as_raw());
    let graphics = stages.without(Stages::COMPUTE);
    for (point, stages) in [(Point::Graphics, graphics), (Point::Compute, stages.without(graphics))] {
        if stages != Stages::NONE {
            let words = (0..size as usize / 4).map(|word| ffi::read(data, 4 * word)).collect();
            recorder.bind(point, Bind::PushConstants { stages, first_word: offset / 4, words });
        }
    }
}

#[cfg(test)]
mod tests {
    use nagapipe::internal::{device, shader::Stage};

    use super::*;

    #[test]
    fn a_push_reaches_only_its_stages() {
        let [vertex, fragment] = [Stage::Vertex, Stage::Fragment].map(Stages::of);
        let mut bindings = Bindings::default();
        for (stages, first_word, word) in [(vertex.with(fragment), 0, 1), (fragment, 0, 2), (vertex, 1, 3)] {
            bindings.remember(Point::Graphics, &Bind::PushConstants { stages, first_word, words: [word][..].into() });
        }
        let commands = Vec::from_iter(bindings.commands(Point::Graphics));
        let mut pass = device::Bindings::default();
        commands.iter().for_each(|bind| pass.apply(bind));
        assert_eq!(pass.push_constants(Stage::Vertex)[..2], [1, 3]);
        assert_eq!(pass.push_constants(Stage::Fragment)[..2], [2, 0]);
    }
}
