//! The sizes past which a shader is refused. They bound the compiler's stack, memory and time.

use super::Stage;
use super::error::{Error, Result};
use crate::limits;

/// The stack that lowering, optimising and compiling a shader may need at the limit of nesting.
pub const STACK_BYTES: usize = 64 << 20;

/// The invocations of a subgroup, whatever the vector width.
pub const SUBGROUP_SIZE: u32 = 8;

/// The rows or columns that a cooperative matrix may have.
pub const COOPERATIVE_SIDES: [u32; 2] = [SUBGROUP_SIZE, 2 * SUBGROUP_SIZE];

#[derive(Clone, Copy)]
pub(super) struct Limit {
    what: &'static str,
    limit: usize,
}

/// An `if` takes up to two levels, a loop three and a call one.
pub(super) const NESTING: Limit = Limit { what: "levels of nested control flow and calls", limit: 2048 };
pub(super) const TYPE_NESTING: Limit = Limit { what: "levels of nested types", limit: 255 };
pub(super) const VALUE_SCALARS: Limit = Limit { what: "scalars in one variable or value", limit: 1 << 16 };
pub(super) const CONSTANT_SCALARS: Limit = Limit { what: "scalars in all constants", limit: 1 << 22 };
pub(super) const GROUP_DECORATIONS: Limit = Limit { what: "decorations that groups apply", limit: 1 << 20 };
pub(super) const PRIVATE_BYTES: Limit = Limit { what: "bytes of arrays in an invocation", limit: 1 << 19 };
pub(super) const RAY_QUERIES: Limit = Limit { what: "ray queries in an invocation", limit: 256 };
pub(super) const WORKGROUP_BYTES: Limit = Limit { what: "bytes of workgroup memory", limit: 1 << 20 };
pub(super) const INVOCATIONS: Limit =
    Limit { what: "invocations in a workgroup", limit: crate::limits::WORKGROUP_INVOCATIONS as usize };
pub(super) const PATCH_VERTICES: Limit = Limit { what: "vertices in a patch", limit: limits::PATCH_VERTICES as usize };
pub(super) const GEOMETRY_VERTICES: Limit =
    Limit { what: "vertices from a geometry shader", limit: limits::GEOMETRY_VERTICES as usize };
pub(super) const GEOMETRY_INVOCATIONS: Limit =
    Limit { what: "invocations of a geometry shader", limit: limits::GEOMETRY_INVOCATIONS as usize };
pub(super) const MESH_OUTPUTS: Limit =
    Limit { what: "vertices or primitives from a mesh shader", limit: limits::MESH_OUTPUTS as usize };
/// A byte takes a word there.
pub(super) const PAYLOAD_BYTES: Limit =
    Limit { what: "bytes of a task's payload", limit: 4 * limits::TASK_PAYLOAD_BYTES as usize };
pub(super) const LOCATION: Limit = Limit { what: "the location of an input or output", limit: 63 };
pub(super) const INTERFACE_SCALARS: Limit = Limit { what: "scalars in all inputs and outputs", limit: 1024 };
pub(super) const OPERATIONS: Limit = Limit { what: "operations after inlining", limit: 1 << 20 };

/// On the vertices that one primitive or workgroup of a stage makes.
pub(super) fn vertices_of(stage: Stage) -> Limit {
    match stage {
        Stage::Geometry => GEOMETRY_VERTICES,
        Stage::Mesh => MESH_OUTPUTS,
        _ => PATCH_VERTICES,
    }
}

impl Limit {
    pub fn check(self, amount: usize) -> Result<()> {
        if amount <= self.limit { Ok(()) } else { Err(Error::Limit { what: self.what, limit: self.limit }) }
    }
}
