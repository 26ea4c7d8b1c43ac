//! Pipelines: shaders with their fixed-function state.

use std::{borrow::Cow, sync::Arc};

use super::{Device, Error};
use crate::pipeline::state::RenderState;

/// One entry point of a SPIR-V module.
#[derive(Clone, Debug)]
pub struct ShaderSource<'a> {
    /// What messages call the shader.
    pub name: &'a str,
    pub spirv: Cow<'a, [u32]>,
    pub entry: &'a str,
    /// The ids and bits of specialisation constants.
    pub constants: Vec<(u32, u64)>,
}

#[derive(Debug)]
pub enum RenderPipeline {}

#[derive(Debug)]
pub enum ComputePipeline {}

impl Device {
    pub fn render_pipeline(
        &self,
        _vertex: &ShaderSource,
        _fragment: Option<&ShaderSource>,
        _state: RenderState,
    ) -> Result<Arc<RenderPipeline>, Error> {
        Err(Error::Unsupported("render pipelines are not implemented".into()))
    }

    pub fn compute_pipeline(&self, _shader: &ShaderSource) -> Result<Arc<ComputePipeline>, Error> {
        Err(Error::Unsupported("compute pipelines are not implemented".into()))
    }
}
