//! Samplers, split into the modes that code is specialised on and the numbers that it reads.

use std::sync::Arc;

use crate::pipeline::state::Compare;
use crate::pipeline::texture::{AddressMode, Filter, Reduction, SamplerDescriptor, SamplerKey};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerState {
    pub address: [AddressMode; 3],
    pub magnify: Filter,
    pub minify: Filter,
    pub mipmap: Filter,
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    /// The most samples along the longer axis of a pixel's footprint; 1 turns anisotropy off.
    pub max_anisotropy: u32,
    pub compare: Option<Compare>,
    /// A comparison is always averaged.
    pub reduction: Reduction,
    /// Whether a cube is filtered across the edges of its faces. If not, each face has the address modes.
    pub seamless: bool,
    /// The bits of four floats, or of four integers for integer formats.
    pub border: [u32; 4],
    /// Whether coordinates count texels.
    pub unnormalized: bool,
}

impl Default for SamplerState {
    fn default() -> Self {
        Self {
            address: [AddressMode::ClampToEdge; 3],
            magnify: Filter::Nearest,
            minify: Filter::Nearest,
            mipmap: Filter::Nearest,
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: 32.0,
            max_anisotropy: 1,
            compare: None,
            reduction: Reduction::WeightedAverage,
            seamless: true,
            border: [0; 4],
            unnormalized: false,
        }
    }
}

#[derive(Debug)]
pub struct Sampler {
    key: SamplerKey,
    descriptor: SamplerDescriptor,
}

impl Sampler {
    pub const MAX_ANISOTROPY: u32 = 16;

    pub fn new(state: &SamplerState) -> Arc<Self> {
        let &SamplerState { address, magnify, minify, mipmap, compare, seamless, unnormalized, .. } = state;
        let reduction = if compare.is_some() { Reduction::WeightedAverage } else { state.reduction };
        let anisotropic = state.max_anisotropy > 1 && minify == Filter::Linear;
        let descriptor = SamplerDescriptor {
            border: state.border,
            lod_bias: state.lod_bias,
            min_lod: state.min_lod,
            max_lod: state.max_lod,
            max_anisotropy: state.max_anisotropy.clamp(1, Self::MAX_ANISOTROPY) as f32,
        };
        let key =
            SamplerKey { address, magnify, minify, mipmap, compare, reduction, seamless, anisotropic, unnormalized };
        Arc::new(Self { key, descriptor })
    }

    /// What code that uses this sampler is specialised on.
    pub fn key(&self) -> SamplerKey {
        self.key
    }

    /// What that code reads when it runs. It lives as long as the sampler.
    pub fn descriptor(&self) -> *const SamplerDescriptor {
        &self.descriptor
    }
}
