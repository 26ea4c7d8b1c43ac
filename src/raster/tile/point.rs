//! The places at which a pass has attachments, and what clears and draws do to each.

use crate::format::Aspect;
use crate::pipeline::depth_stencil::ordered_depth;
use crate::pipeline::state::{MAX_COLOR_TARGETS, RenderState};
use crate::raster::ClearRect;

/// Which of a pass's attachments something is.
#[derive(Clone, Copy, PartialEq)]
pub enum AttachmentPoint {
    Color(usize),
    Depth,
    Stencil,
}

impl AttachmentPoint {
    pub const fn index(self) -> usize {
        match self {
            Self::Color(target) => target,
            Self::Depth => MAX_COLOR_TARGETS,
            Self::Stencil => MAX_COLOR_TARGETS + 1,
        }
    }

    pub fn aspect(self) -> Aspect {
        match self {
            Self::Color(_) => Aspect::Color,
            Self::Depth => Aspect::Depth,
            Self::Stencil => Aspect::Stencil,
        }
    }

    pub fn value_in(self, clear: &ClearRect) -> Option<[u32; 4]> {
        match self {
            Self::Color(target) => clear.color.filter(|&(index, _)| index as usize == target).map(|(_, value)| value),
            Self::Depth => clear.depth.map(depth_bits),
            Self::Stencil => clear.stencil.map(stencil_bits),
        }
    }

    pub fn is_tested_by(self, state: &RenderState) -> bool {
        match self {
            Self::Color(_) => false,
            Self::Depth => state.depth_stencil.is_some_and(|test| test.uses_depth()),
            Self::Stencil => state.depth_stencil.is_some_and(|test| test.stencil.is_some()),
        }
    }

    pub fn is_written_by(self, state: &RenderState) -> bool {
        match self {
            Self::Color(target) => state.targets[target].is_some_and(|target| target.write_mask.contains(&true)),
            Self::Depth => state.depth_stencil.is_some_and(|test| test.depth_write),
            Self::Stencil => state.depth_stencil.is_some_and(|test| test.writes_stencil()),
        }
    }
}

pub fn depth_bits(depth: f32) -> [u32; 4] {
    [ordered_depth(depth).to_bits(); 4]
}

pub fn stencil_bits(stencil: u8) -> [u32; 4] {
    [stencil.into(); 4]
}
