//! What the commands of a pass bind for its shaders: bind groups and push constants.
//!
//! A draw looks each resource up by its set and binding, so a device needs no pipeline layouts. What is missing is
//! [`Resource::Null`](super::Resource).

use std::sync::Arc;

use smallvec::SmallVec;

use super::{BindGroup, Held};
use crate::limits;
use crate::shader::Stage;

/// A set of shader stages. Its bits are in the order of Vulkan's: vertex, the two of tessellation, geometry, fragment,
/// compute, task and mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stages(u8);

impl Stages {
    const COUNT: usize = 8;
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
            Stage::TessellationControl => 1,
            Stage::TessellationEvaluation => 2,
            Stage::Geometry => 3,
            Stage::Fragment => 4,
            Stage::Compute => 5,
            Stage::Task => 6,
            Stage::Mesh => 7,
        }
    }
}

/// A change to the [`Bindings`].
#[derive(Clone, Debug)]
pub enum Bind {
    /// The group is what [`BindGroup::for_offsets`] gives.
    Group {
        set: u32,
        group: Arc<BindGroup>,
        dynamic_offsets: SmallVec<[u32; 4]>,
    },
    PushConstants {
        stages: Stages,
        first_word: u32,
        words: SmallVec<[u32; 4]>,
    },
}

/// What the [`Bind`] commands of a pass have set so far.
#[derive(Clone, Copy, Debug)]
pub struct Bindings<'a> {
    groups: [Option<(&'a BindGroup, &'a [u32])>; limits::BIND_GROUPS as usize],
    push_constants: [[u32; limits::PUSH_CONSTANT_BYTES as usize / 4]; Stages::COUNT],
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

    #[inline]
    pub fn held(&self, set: u32, binding: u32) -> Held<'a> {
        match self.groups.get(set as usize) {
            Some(&Some((group, dynamic_offsets))) => group.held(binding, dynamic_offsets),
            _ => Held::NOTHING,
        }
    }
}
