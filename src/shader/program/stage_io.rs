//! Places an entry point's input and output variables, and refuses those that its stage does not have.

use super::varyings::{self, Slot};
use super::{Home, Program};
use crate::shader::error::{Result, invalid};
use crate::shader::spirv::{Decorations, Form, Id, Sequence, Type};
use crate::shader::{BuiltIn, Sampling, Stage, limits};
use rspirv::spirv::{BuiltIn as Spirv, StorageClass};

/// An input or output that lies in the stage's memory: one with a part for each vertex or primitive, or a patch's.
#[derive(Debug)]
pub struct PrimitiveVariable {
    /// Those of one vertex.
    pub slots: Vec<Slot>,
    /// The length of its array of vertices.
    pub vertices: Option<u32>,
    pub is_output: bool,
}

/// Whose an input or output is.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Invocation,
    Vertices,
    Patch,
    /// A mesh's.
    Primitives,
}

const OF_VERTEX: &[BuiltIn] = &[BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

const OF_PRIMITIVE: &[BuiltIn] = &[
    BuiltIn::PrimitiveId,
    BuiltIn::Layer,
    BuiltIn::ViewportIndex,
    BuiltIn::CullPrimitiveEXT,
    BuiltIn::PrimitivePointIndicesEXT,
    BuiltIn::PrimitiveLineIndicesEXT,
    BuiltIn::PrimitiveTriangleIndicesEXT,
    BuiltIn::PrimitiveShadingRateKHR,
];

fn is_of_vertex(built_in: Spirv) -> bool {
    matches!(built_in, Spirv::Position | Spirv::PointSize | Spirv::ClipDistance | Spirv::CullDistance)
}

fn owner(stage: Stage, is_input: bool, ty: &Type, decorations: Decorations) -> Owner {
    if stage == Stage::Mesh && !is_input {
        let mut all = ty.innermost().0.members().iter().map(|member| member.decorations).chain([decorations]);
        let is_per_primitive = all.any(|each| each.per_primitive || !each.built_in.is_none_or(is_of_vertex));
        return if is_per_primitive { Owner::Primitives } else { Owner::Vertices };
    }
    let has_patches = stage == Stage::TessellationControl || (stage == Stage::TessellationEvaluation && is_input);
    let has_vertices = has_patches || (stage == Stage::Geometry && is_input);
    let is_patch = decorations.patch || ty.innermost().0.members().iter().any(|member| member.decorations.patch);
    match decorations.built_in {
        Some(Spirv::TessLevelOuter | Spirv::TessLevelInner) if has_patches => Owner::Patch,
        built_in if has_vertices && built_in.is_none_or(is_of_vertex) => {
            if is_patch && has_patches {
                Owner::Patch
            } else {
                Owner::Vertices
            }
        }
        _ => Owner::Invocation,
    }
}

/// The built-ins that a stage has.
fn built_ins(stage: Stage, is_input: bool, owner: Owner) -> &'static [BuiltIn] {
    use BuiltIn::*;
    match (stage, is_input) {
        _ if owner == Owner::Vertices => OF_VERTEX,
        _ if owner == Owner::Primitives => OF_PRIMITIVE,
        _ if owner == Owner::Patch => &[TessLevelOuter, TessLevelInner],
        (Stage::Vertex, true) => &[VertexIndex, InstanceIndex, BaseVertex, BaseInstance, DrawIndex, ViewIndex],
        (Stage::TessellationControl, true) => &[PrimitiveId, InvocationId, PatchVertices, ViewIndex],
        (Stage::TessellationEvaluation, true) => &[PrimitiveId, TessCoord, PatchVertices, ViewIndex],
        (Stage::Geometry, true) => &[PrimitiveId, InvocationId, ViewIndex],
        (Stage::Vertex | Stage::TessellationEvaluation, false) => {
            &[Position, PointSize, ClipDistance, CullDistance, Layer, ViewportIndex]
        }
        (Stage::Geometry, false) => {
            &[Position, PointSize, ClipDistance, CullDistance, Layer, ViewportIndex, PrimitiveId]
        }
        (Stage::Fragment, true) => &[
            FragCoord,
            PointCoord,
            FrontFacing,
            SampleId,
            SamplePosition,
            SampleMask,
            PrimitiveId,
            Layer,
            ViewportIndex,
            ViewIndex,
            ClipDistance,
            CullDistance,
        ],
        (Stage::Fragment, false) => &[FragDepth, FragStencilRefEXT, SampleMask],
        (Stage::Compute, true) => {
            &[NumWorkgroups, WorkgroupId, LocalInvocationId, GlobalInvocationId, LocalInvocationIndex]
        }
        (Stage::Task | Stage::Mesh, true) => &[
            NumWorkgroups,
            WorkgroupId,
            LocalInvocationId,
            GlobalInvocationId,
            LocalInvocationIndex,
            DrawIndex,
            ViewIndex,
        ],
        (Stage::TessellationControl | Stage::Compute | Stage::Task | Stage::Mesh, false) => &[],
    }
}

fn belongs(slot: Slot, stage: Stage, is_input: bool, owner: Owner) -> bool {
    let is_own_input = is_input && owner == Owner::Invocation;
    match slot {
        Slot::Varying(_) if is_own_input => matches!(stage, Stage::Vertex | Stage::Fragment),
        Slot::Varying(_) => !matches!(stage, Stage::Compute | Stage::Task),
        Slot::Derived(Spirv::HelperInvocation, _) => is_own_input && stage == Stage::Fragment,
        Slot::Derived(Spirv::NumSubgroups | Spirv::SubgroupId, _) => is_own_input && stage.has_workgroups(),
        Slot::Derived(..) => is_own_input,
        Slot::BuiltIn(built_in, ..) => built_ins(stage, is_input, owner).contains(&built_in),
    }
}

impl Program {
    /// `scalars` counts those of all inputs and outputs, for one vertex.
    pub(super) fn place_varyings(
        &mut self,
        id: Id,
        ty: &Type,
        class: StorageClass,
        scalars: &mut usize,
    ) -> Result<Home> {
        let decorations = self.module.decorations(id);
        let is_input = class == StorageClass::Input;
        let owner = owner(self.stage, is_input, ty, decorations);
        let (element, vertices) = match (owner, &ty.form) {
            (Owner::Invocation | Owner::Patch, _) => (ty, None),
            (_, Form::Sequence { sequence: Sequence::Array { .. }, element, count }) => {
                limits::vertices_of(self.stage).check(*count as usize)?;
                (&**element, Some(*count))
            }
            _ => return Err(invalid(format!("the {class:?} %{id} is not an array of vertices or primitives"))),
        };
        *scalars += element.scalars as usize;
        limits::INTERFACE_SCALARS.check(*scalars)?;
        let slots = varyings::slots(element, decorations)?;
        if let Some(slot) = slots.iter().find(|slot| !belongs(**slot, self.stage, is_input, owner)) {
            return Err(invalid(format!("a {:?} shader has no {class:?} {slot:?}", self.stage)));
        }
        if owner == Owner::Invocation {
            slots.iter().for_each(|slot| self.note_own(*slot, is_input));
            return Ok(if is_input { Home::Input(slots) } else { Home::Output(slots) });
        }
        if !is_input {
            let primitive = &mut self.interface.primitive;
            let outputs =
                if owner == Owner::Vertices { &mut primitive.vertex_outputs } else { &mut primitive.primitive_outputs };
            outputs.extend(slots.iter().filter_map(Slot::semantic));
            outputs.sort_unstable();
            outputs.dedup();
        }
        Ok(Home::Primitive(PrimitiveVariable { slots, vertices, is_output: !is_input }))
    }

    /// Adds one of an invocation's own inputs or outputs to the interface.
    fn note_own(&mut self, slot: Slot, is_input: bool) {
        let interface = &mut self.interface;
        match slot {
            Slot::Varying(varying) if is_input => {
                interface.per_sample |= self.stage == Stage::Fragment && varying.sampling == Sampling::Sample;
                interface.inputs.push(varying);
            }
            Slot::Varying(varying) => interface.outputs.push(varying),
            Slot::BuiltIn(name, ..) => {
                interface.per_sample |= matches!(name, BuiltIn::SampleId | BuiltIn::SamplePosition)
            }
            Slot::Derived(name, _) => {
                interface.reads_helper |= name == Spirv::HelperInvocation;
                interface.subgroups |= !matches!(name, Spirv::HelperInvocation | Spirv::DeviceIndex)
            }
        }
    }
}
