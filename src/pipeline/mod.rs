//! Builds each stage of the work on vertices and pixels as an [`ir`](crate::ir) routine.
//!
//! In the order that a triangle meets them: [`vertex`], [`tessellation`], [`geometry`] or, instead of those three,
//! [`mesh`]; then [`setup`], [`edges`], [`cover`], [`pack`], [`interpolate`], [`fragment`] and [`output`], with [`tile`]
//! before and after. A [`plan`] says which of them a pipeline has, and what each does.

mod args;
pub mod batch;
mod blend;
mod compare;
pub mod compute;
pub mod constants;
pub mod cover;
pub mod depth_stencil;
mod descriptors;
pub mod edges;
pub mod fragment;
pub mod geometry;
pub mod interpolate;
pub mod list;
pub mod mesh;
pub mod output;
pub mod pack;
pub mod plan;
pub mod primitive_input;
pub mod resources;
pub mod samples;
pub mod setup;
pub mod shading;
pub mod state;
pub mod tessellation;
pub mod texture;
pub mod tile;
pub mod varyings;
pub mod vertex;
pub mod vertex_format;
pub mod workgroup;

use std::hash::Hash;

use crate::ir::Routine;
use crate::shader::{self, Shader};

/// The most lanes that a stage may have. Lists are padded to a multiple of their stage's lanes.
pub const MAX_LANES: u32 = 64;

/// A stage that has no shader, with all that it is specialised on. It is compiled once for all pipelines that agree.
pub trait FixedStage: Clone + Eq + Hash + Send + Sync + 'static {
    /// What its routine takes.
    type Args;

    /// `lanes` are those of one register. That is enough where a loop's turns are so short that the CPU overlaps them.
    fn routine(&self, lanes: u32) -> Routine;
}

/// What surrounds a shader in its routine. A shader is compiled once for all pipelines that agree on this.
pub trait ShaderStage: Clone + Eq + Send + Sync + 'static {
    /// What its routine takes.
    type Args;

    fn routine(&self, shader: &Shader, variant: &resources::Variant, lanes: u32) -> Result<Routine, shader::Error>;
}
