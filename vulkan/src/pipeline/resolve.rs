//! From Vulkan's graphics state to the device's: numbers become commands, and the rest chooses a pipeline.

use nagapipe::internal::device::Set;
use nagapipe::internal::format::Numeric;
use nagapipe::internal::pipeline::state::*;

use super::state::{Current, Piece, Pieces};
use crate::convert;

/// The pieces that [`Current::commands`] sets. The others make the [`RenderState`].
pub const NUMBERS: Pieces = Pieces::of(&[
    Piece::viewports,
    Piece::scissors,
    Piece::biased,
    Piece::depth_bias,
    Piece::line_width,
    Piece::stipple,
    Piece::depth_bounds,
    Piece::stencil_read_mask,
    Piece::stencil_write_mask,
    Piece::stencil_reference,
    Piece::blend_constant,
]);

impl Current<'_> {
    pub fn commands(&self, changed: Pieces, mut set: impl FnMut(Set)) {
        if changed.has(Piece::viewports) {
            (0..).zip(self.viewports).for_each(|(index, viewport)| set(Set::Viewport(index, *viewport)));
        }
        if changed.has(Piece::scissors) {
            (0..).zip(self.scissors).for_each(|(index, scissor)| set(Set::Scissor(index, *scissor)));
        }
        if changed.has(Piece::biased) || changed.has(Piece::depth_bias) {
            set(Set::DepthBias(if *self.biased { *self.depth_bias } else { Default::default() }));
        }
        macro_rules! as_they_are {
            ($($piece:ident => $command:ident,)+) => {$(
                if changed.has(Piece::$piece) {
                    set(Set::$command(*self.$piece));
                }
            )+};
        }
        as_they_are! {
            line_width => LineWidth,
            stipple => LineStipple,
            depth_bounds => DepthBounds,
            stencil_read_mask => StencilReadMask,
            stencil_write_mask => StencilWriteMask,
            stencil_reference => StencilReference,
            blend_constant => BlendConstant,
        }
    }

    pub fn render_state(&self, for_old_zink: bool) -> RenderState {
        let with_stride = |attribute: &VertexAttribute| VertexAttribute {
            stride: self.strides.get(attribute.buffer as usize).copied().unwrap_or(0),
            ..*attribute
        };
        RenderState {
            attributes: self.attributes.iter().map(with_stride).collect(),
            primitive: self.primitive(),
            multisample: self.multisample(for_old_zink),
            depth_stencil: self.depth_stencil(),
            targets: self.locations.0.map(|attachment| self.color_target(attachment?.into())),
        }
    }

    fn primitive(&self) -> PrimitiveState {
        let (topology, adjacency) = convert::topology_and_adjacency(*self.topology);
        PrimitiveState {
            topology: if matches!(topology, Topology::Patches(_)) {
                Topology::Patches(*self.patch_vertices)
            } else {
                topology
            },
            adjacency,
            restart: *self.restart,
            provoking_vertex: *self.provoking_vertex,
            front_face: *self.front_face,
            cull: *self.cull,
            polygon_mode: *self.polygon_mode,
            line: LineState { mode: *self.line_mode, stippled: *self.stippled },
            lower_left_domain: *self.lower_left_domain,
            stream: *self.stream,
            negative_depth: *self.negative_depth,
            unclipped_depth: !self.clip_depth.unwrap_or(!self.clamp_depth),
            clamp_depth: *self.clamp_depth,
            discard: *self.discard,
        }
    }

    fn multisample(&self, for_old_zink: bool) -> MultisampleState {
        let samples = (*self.samples).max(1);
        // Vulkan has no `glDisable(GL_MULTISAMPLE)`. All that old Zinks pass on of it is this mode, whatever they draw.
        // New ones move the samples themselves, and may leave the mode stale while they draw triangles.
        let switched_off = for_old_zink && samples > 1 && *self.line_mode == LineMode::Bresenham;
        MultisampleState {
            samples,
            locations: self.moved_samples.then_some(*self.sample_locations).or(switched_off.then_some([[0; 2]; _])),
            mask: self.sample_mask & !u32::MAX.unbounded_shl(samples),
            alpha_to_coverage: *self.alpha_to_coverage,
            alpha_to_one: *self.alpha_to_one,
            sample_shading: self.min_sample_shading * samples as f32 > 1.0,
        }
    }

    fn depth_stencil(&self) -> Option<DepthStencilState> {
        let has_depth = self.formats.depth.is_some();
        let tests_depth = has_depth && *self.depth_test;
        Some(DepthStencilState {
            format: self.formats.depth.or(self.formats.stencil)?,
            depth_compare: if tests_depth { *self.depth_compare } else { Compare::Always },
            depth_write: tests_depth && *self.depth_write,
            bounds: has_depth && *self.bounds_test,
            stencil: (self.formats.stencil.is_some() && *self.stencil_test).then_some(*self.stencil_ops),
        })
    }

    fn color_target(&self, attachment: usize) -> Option<ColorTarget> {
        let format = self.formats.colors[attachment]?;
        let has_bits = !matches!(format.numeric(), Numeric::Float | Numeric::Srgb);
        let blends = self.blended[attachment] && !self.logic && format.capabilities().blended;
        let channels = if self.unwritten[attachment] { 0 } else { self.write_masks[attachment].as_raw() };
        Some(ColorTarget {
            format,
            blend: self.equations[attachment].filter(|_| blends),
            // Vulkan numbers the operations by their truth tables.
            logic: (*self.logic && has_bits).then_some(LogicOp(self.logic_op.as_raw() as u8)),
            write_mask: std::array::from_fn(|channel| channels >> channel & 1 == 1),
        })
    }
}
