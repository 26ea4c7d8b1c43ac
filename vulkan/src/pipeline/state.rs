//! Every piece of graphics state, as one table. A pipeline fixes a piece, or leaves it to commands.

use std::sync::Arc;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Subset};
use nagapipe::internal::device::{DepthBias, Rect, Stipple, Viewport};
use nagapipe::internal::format::Format;
use nagapipe::internal::limits::SAMPLES;
use nagapipe::internal::pipeline::state::*;

use crate::render_pass::Locations;

/// Something for each colour attachment.
pub type PerAttachment<T> = [T; MAX_COLOR_TARGETS];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Formats {
    pub colors: PerAttachment<Option<Format>>,
    pub depth: Option<Format>,
    pub stencil: Option<Format>,
}

/// A set of [`Piece`]s.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Pieces(u64);

impl Pieces {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub const fn of(pieces: &[Piece]) -> Self {
        match pieces {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u32).with(Self::of(rest)),
        }
    }

    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn has(self, piece: Piece) -> bool {
        self.0 >> piece as u32 & 1 == 1
    }
}

/// Each group is one of the subsets that a pipeline library can hold. A row ends with what makes its piece dynamic.
macro_rules! pieces {
    ($($subset:ident { $($(#[$doc:meta])* $name:ident: $ty:ty [$($dynamic:ident),*],)+ })+) => {
        #[derive(Clone, Copy)]
        #[allow(non_camel_case_types, reason = "each has the name of its field")]
        pub enum Piece {
            $($($name,)+)+
        }

        #[derive(Clone, Default)]
        pub struct Values {
            $($($(#[$doc])* pub $name: $ty,)+)+
        }

        /// The values that a draw has, each from its pipeline or its command buffer.
        pub struct Current<'a> {
            $($(pub $name: &'a $ty,)+)+
        }

        impl Pieces {
            pub fn of_subsets(subsets: Subset) -> Self {
                let groups = [$((Subset::$subset, Self::of(&[$(Piece::$name),+]))),+];
                groups.into_iter().filter(|(subset, _)| subsets.contains(*subset)).fold(Self::NONE, |all, (_, group)| all.with(group))
            }

            pub fn of_dynamic(state: vk::DynamicState) -> Self {
                Self(0 $($($(| u64::from(state == vk::DynamicState::$dynamic) << Piece::$name as u32)*)+)+)
            }
        }

        impl Values {
            pub fn copy(&mut self, from: &Self, pieces: Pieces) {
                $($(if pieces.has(Piece::$name) {
                    self.$name.clone_from(&from.$name);
                })+)+
            }

            /// Those of some pieces that differ.
            pub fn differences(&self, other: &Self, pieces: Pieces) -> Pieces {
                Pieces(0 $($(| u64::from(pieces.has(Piece::$name) && self.$name != other.$name) << Piece::$name as u32)+)+)
            }

            /// These values, apart from some that come from `other`.
            pub fn except<'a>(&'a self, pieces: Pieces, other: &'a Self) -> Current<'a> {
                Current { $($($name: if pieces.has(Piece::$name) { &other.$name } else { &self.$name },)+)+ }
            }
        }
    };
}

pieces! {
    VERTEX_INPUT_INTERFACE {
        /// Without their strides.
        attributes: Arc<[VertexAttribute]> [VERTEX_INPUT_EXT],
        strides: [u32; MAX_VERTEX_BUFFERS] [VERTEX_INPUT_EXT, VERTEX_INPUT_BINDING_STRIDE],
        topology: vk::PrimitiveTopology [PRIMITIVE_TOPOLOGY],
        restart: bool [PRIMITIVE_RESTART_ENABLE],
    }
    PRE_RASTERIZATION_SHADERS {
        patch_vertices: u32 [PATCH_CONTROL_POINTS_EXT],
        lower_left_domain: bool [TESSELLATION_DOMAIN_ORIGIN_EXT],
        viewports: Vec<Viewport> [VIEWPORT, VIEWPORT_WITH_COUNT],
        scissors: Vec<Rect> [SCISSOR, SCISSOR_WITH_COUNT],
        negative_depth: bool [DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT],
        discard: bool [RASTERIZER_DISCARD_ENABLE],
        stream: u32 [RASTERIZATION_STREAM_EXT],
        clamp_depth: bool [DEPTH_CLAMP_ENABLE_EXT],
        /// Without it, depth is clipped unless it is clamped.
        clip_depth: Option<bool> [DEPTH_CLIP_ENABLE_EXT],
        polygon_mode: PolygonMode [POLYGON_MODE_EXT],
        cull: Cull [CULL_MODE],
        front_face: FrontFace [FRONT_FACE],
        provoking_vertex: ProvokingVertex [PROVOKING_VERTEX_MODE_EXT],
        biased: bool [DEPTH_BIAS_ENABLE],
        depth_bias: DepthBias [DEPTH_BIAS],
        line_width: f32 [LINE_WIDTH],
        line_mode: LineMode [LINE_RASTERIZATION_MODE_EXT],
        stippled: bool [LINE_STIPPLE_ENABLE_EXT],
        stipple: Stipple [LINE_STIPPLE_KHR],
    }
    FRAGMENT_SHADER {
        /// Zero without sample shading.
        min_sample_shading: f32 [],
        depth_test: bool [DEPTH_TEST_ENABLE],
        depth_write: bool [DEPTH_WRITE_ENABLE],
        depth_compare: Compare [DEPTH_COMPARE_OP],
        bounds_test: bool [DEPTH_BOUNDS_TEST_ENABLE],
        depth_bounds: [f32; 2] [DEPTH_BOUNDS],
        stencil_test: bool [STENCIL_TEST_ENABLE],
        stencil_ops: Faces<StencilFace> [STENCIL_OP],
        stencil_read_mask: Faces<u8> [STENCIL_COMPARE_MASK],
        stencil_write_mask: Faces<u8> [STENCIL_WRITE_MASK],
        stencil_reference: Faces<u8> [STENCIL_REFERENCE],
    }
    FRAGMENT_OUTPUT_INTERFACE {
        formats: Formats [],
        locations: Locations [],
        samples: u32 [RASTERIZATION_SAMPLES_EXT],
        sample_mask: u32 [SAMPLE_MASK_EXT],
        moved_samples: bool [SAMPLE_LOCATIONS_ENABLE_EXT],
        sample_locations: [[i8; 2]; SAMPLES as usize] [SAMPLE_LOCATIONS_EXT],
        alpha_to_coverage: bool [ALPHA_TO_COVERAGE_ENABLE_EXT],
        alpha_to_one: bool [ALPHA_TO_ONE_ENABLE_EXT],
        logic: bool [LOGIC_OP_ENABLE_EXT],
        logic_op: vk::LogicOp [LOGIC_OP_EXT],
        blended: PerAttachment<bool> [COLOR_BLEND_ENABLE_EXT],
        equations: PerAttachment<Option<Blend>> [COLOR_BLEND_EQUATION_EXT],
        write_masks: PerAttachment<vk::ColorComponentFlags> [COLOR_WRITE_MASK_EXT],
        unwritten: PerAttachment<bool> [COLOR_WRITE_ENABLE_EXT],
        blend_constant: [f32; 4] [BLEND_CONSTANTS],
    }
}
