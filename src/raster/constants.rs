//! Works out a draw's [`DrawConstants`] from its state.

use super::draw_state::DrawState;
use super::{BiasUnit, DepthBias, Rect, RenderPipeline, Viewport};
use crate::format::{Aspect, Numeric};
use crate::pipeline::constants::{DrawConstants, GUARD_BAND};
use crate::pipeline::depth_stencil::ordered_depth;
use crate::pipeline::state::{FrontFace, PolygonMode};
use crate::shader::PrimitiveKind;

/// The pixels whose centres lie in the viewport.
fn pixels_in(viewport: &Viewport) -> Rect {
    let span = |start: f32, length: f32| {
        let [first, end] = [start.min(start + length), start.max(start + length)].map(|edge| (edge + 0.499) as u32);
        [first, end - first]
    };
    let [x, width] = span(viewport.x, viewport.width);
    let [y, height] = span(viewport.y, viewport.height);
    Rect { x, y, width, height }
}

/// Whether the primitives are points that may be large. Those are kept or dropped by their centre, and may then reach
/// outside the viewport. All others are cut to it as if by a scissor.
fn may_overhang(pipeline: &RenderPipeline) -> bool {
    pipeline.plan.produced == PrimitiveKind::Point && pipeline.plan.layout.has_point_size
}

/// For one viewport, in a pass that draws within `area`.
pub fn constants(state: &DrawState, pipeline: &RenderPipeline, area: Rect, index: usize, view: u32) -> DrawConstants {
    let viewport = &state.viewports[index];
    let primitive = &pipeline.state.primitive;
    let [near, far] = viewport.depth.map(ordered_depth);
    let scale = [viewport.width / 2.0, viewport.height / 2.0, far - near];
    let offset = [viewport.x + scale[0], viewport.y + scale[1], near];

    let overhangs = may_overhang(pipeline);
    // However narrow the viewport, what lies inside the band must have a finite projection.
    let farthest = if overhangs { 1.0 } else { 1e30 };
    let guard = [0, 1].map(|axis| {
        let [a, b] = GUARD_BAND.map(|edge| (edge - offset[axis]) / scale[axis]);
        [a.min(b).max(-farthest), a.max(b).min(farthest)]
    });
    let scissor = state.scissors[index].intersect(area);
    let scissor = if overhangs { scissor } else { scissor.intersect(pixels_in(viewport)) };

    let is_polygon = pipeline.plan.produced == PrimitiveKind::Triangle;
    let bias = if is_polygon { state.depth_bias } else { DepthBias::default() };
    let depth = pipeline.state.depth_stencil.and_then(|test| test.format.plane(Aspect::Depth));
    let fixed_point = depth.filter(|format| format.numeric() == Numeric::Unorm);
    let stencil = [&state.stencil_reference, &state.stencil_read_mask, &state.stencil_write_mask];
    DrawConstants {
        scale,
        offset,
        guard,
        scissor: [[scissor.x, scissor.x + scissor.width], [scissor.y, scissor.y + scissor.height]]
            .map(|span| span.map(|at| at as f32)),
        sample_reach: pipeline.sample_reach,
        front_sign: if primitive.front_face == FrontFace::Clockwise { 1.0 } else { -1.0 },
        keeps: [primitive.cull.front, primitive.cull.back].map(|culls| u32::from(!(culls && is_polygon))),
        is_outline: u32::from(is_polygon && primitive.polygon_mode != PolygonMode::Fill),
        bias_constant: bias.constant,
        bias_slope: bias.slope,
        bias_range: [
            if bias.clamp < 0.0 { bias.clamp } else { f32::MIN },
            if bias.clamp > 0.0 { bias.clamp } else { f32::MAX },
        ],
        bias_unit: match (bias.unit, fixed_point) {
            (BiasUnit::One, _) => 1.0,
            (_, Some(format)) => 1.0 / format.channel(0).0.unsigned_max() as f32,
            (BiasUnit::Unorm, None) => f32::EPSILON / 2.0,
            (BiasUnit::Format, None) => 0.0,
        },
        depth_range: if primitive.clamp_depth { [near.min(far), near.max(far)] } else { [0.0, 1.0] },
        depth_bounds: state.depth_bounds.map(ordered_depth),
        stencil: [stencil.map(|faces| faces.front.into()), stencil.map(|faces| faces.back.into())],
        blend_constant: state.blend_constant,
        view_index: view,
    }
}
