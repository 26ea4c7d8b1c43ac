//! Pipelines: shaders with their fixed-function state.

#[derive(Debug)]
pub enum RenderPipeline {}

#[derive(Debug)]
pub enum ComputePipeline {}
