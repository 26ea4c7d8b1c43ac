//! Turns a pass's commands into draws that stand alone, so that any thread can take any of them.

use super::prefetch::prefetch;
use super::{
    AroundShader, ClearRect, Draw, DrawState, IndexFormat, Rasterizer, Rect, RenderCommand, RenderPass, RenderPipeline,
    Set, Viewport,
};
use crate::format::{Aspect, Numeric};
use crate::limits;
use crate::pipeline::TileStage;
use crate::pipeline::constants::{DrawConstants, GUARD_BAND};
use crate::pipeline::depth_stencil::ordered_depth;
use crate::pipeline::pack::{Packing, TileArgs};
use crate::pipeline::resources::Slot;
use crate::pipeline::state::{FrontFace, PolygonMode, PrimitiveState, RenderState, Topology};
use crate::pipeline::vertex::Stream;
use crate::pipeline::vertex::VertexArgs;
use crate::resource::{Bind, BufferSlice, Query};
use crate::runtime::{Compiled, Program, ZEROS};

/// A pass with more draws is flushed in parts.
const MOST_DRAWS: usize = 1 << 15;
/// How many commands ahead a bind group is fetched. With a group for each draw, waiting for them is most of the work.
const LOOK_AHEAD: usize = 24;
/// A draw with fewer primitives has too few edges to pay for compiling the stages that fill lanes with pixels.
const LEAST_TO_SPLIT: u64 = 64;

/// The draws of a pass, or as many as are held at once.
#[derive(Default)]
pub struct Draws<'a> {
    pub items: Vec<Item<'a>>,
    slots: Vec<Slot>,
    /// The stage that fills lanes with pixels, if a draw uses it.
    pub split: Option<Compiled<TileArgs>>,
}

#[expect(clippy::large_enum_variant, reason = "nearly all are draws")]
pub enum Item<'a> {
    Draw(Prepared<'a>),
    Clear(ClearRect),
}

pub struct Prepared<'a> {
    pub pipeline: &'a RenderPipeline,
    pub draw: Draw,
    /// Its place among the draws of an indirect command.
    pub index: u32,
    pub indices: Option<(&'a BufferSlice, IndexFormat)>,
    pub constants: DrawConstants,
    pub line_width: f32,
    pub vertex: Bound<VertexArgs>,
    pub fragment: Option<Bound<TileArgs>>,
    pub for_pixels: Option<&'a AroundShader>,
    /// Whether it overwrites all colours of the samples that pass.
    pub is_opaque: bool,
    pub query: Option<&'a Query>,
}

/// A shader's code and the start of its table.
pub struct Bound<Args> {
    pub code: Compiled<Args>,
    first_slot: usize,
}

impl Draws<'_> {
    fn bind<Args>(&mut self, rasterizer: &Rasterizer, program: &Program<Args>, state: &DrawState) -> Bound<Args> {
        let first_slot = self.slots.len();
        Bound { code: program.bind(&rasterizer.runtime, &state.bindings, &mut self.slots), first_slot }
    }

    pub fn table<Args>(&self, bound: &Bound<Args>) -> &[Slot] {
        &self.slots[bound.first_slot..]
    }
}

/// What is left of a pass's commands.
pub struct Recorded<'a> {
    pass: &'a RenderPass,
    commands: std::slice::Iter<'a, RenderCommand>,
    state: DrawState<'a>,
    /// What is left of an indirect command.
    indirect: Option<Box<dyn Iterator<Item = (u32, Draw)> + 'a>>,
}

impl<'a> Recorded<'a> {
    pub fn new(pass: &'a RenderPass) -> Self {
        Recorded { pass, commands: pass.commands.iter(), state: DrawState::new(pass), indirect: None }
    }

    pub fn is_finished(&self) -> bool {
        self.commands.len() == 0 && self.indirect.is_none()
    }

    /// `targets` has a bit for each of the pass's colour attachments.
    pub fn next_draws(&mut self, rasterizer: &Rasterizer, targets: u32) -> Draws<'a> {
        let mut draws = Draws::default();
        draws.items.reserve((self.commands.len() / 2).min(MOST_DRAWS));
        while draws.items.len() < MOST_DRAWS {
            if let Some((index, draw)) = self.indirect.as_mut().and_then(Iterator::next) {
                self.prepare(rasterizer, targets, draw, index, &mut draws);
                continue;
            }
            self.indirect = None;
            if let Some(RenderCommand::Set(Set::Bind(Bind::Group { group, .. }))) =
                self.commands.as_slice().get(LOOK_AHEAD)
            {
                group.resources().iter().take(4).for_each(|resource| prefetch(resource));
            }
            match self.commands.next() {
                Some(RenderCommand::Set(set)) => self.state.apply(set),
                Some(_) if self.state.skips => {}
                Some(RenderCommand::Draw(draw)) => self.prepare(rasterizer, targets, *draw, 0, &mut draws),
                Some(RenderCommand::DrawIndirect(indirect)) => {
                    let state = self.state;
                    let runs =
                        move |(_, draw): &(u32, Draw)| indirect.checks.is_none_or(|checks| checks.allow(draw, &state));
                    self.indirect = Some(Box::new((0..).zip(indirect.draws()).filter(runs)));
                }
                Some(RenderCommand::Clear(clear)) => {
                    draws.items.push(Item::Clear(ClearRect { rect: clear.rect.intersect(self.pass.area), ..**clear }));
                }
                None => break,
            }
        }
        // Loads may read a little past the last slot.
        draws.slots.push(Slot::default());
        draws
    }

    fn prepare(&self, rasterizer: &Rasterizer, targets: u32, mut draw: Draw, index: u32, draws: &mut Draws<'a>) {
        let state = &self.state;
        let Some(pipeline) = state.pipeline else { return };
        let indices = state.index_buffer.filter(|_| draw.indexed);
        if draw.indexed {
            draw.count = state.index_count().saturating_sub(draw.first as usize).min(draw.count as usize) as u32;
        }
        if draw.count == 0 || draw.instances == 0 {
            return;
        }

        let fragment = pipeline.fragment.as_ref().map(|stages| draws.bind(rasterizer, &stages.program, state));
        let vertex = draws.bind(rasterizer, &pipeline.vertex, state);
        let stream_slot = |stream: &Stream| vertex_slot(stream, state.vertex_buffers[stream.buffer as usize]);
        draws.slots.extend(pipeline.plan.vertex.streams.iter().map(stream_slot));

        let shading = pipeline.plan.shading.as_ref().filter(|_| !rasterizer.runtime.settings.no_shortcuts);
        let shading = shading.filter(|shading| shading.replaces == targets);
        let is_large = u64::from(draw.count) * u64::from(draw.instances) >= 3 * LEAST_TO_SPLIT;
        let for_pixels =
            shading.filter(|shading| shading.splits && shading.hideable && is_large).zip(pipeline.fragment.as_ref());
        let for_pixels = for_pixels.map(|(shading, stages)| {
            draws.split.get_or_insert_with(|| rasterizer.runtime.compiler.fixed(TileStage::Pack { split: true }));
            stages.for_pixels.get_or_init(|| rasterizer.around_shader(shading, Packing::Pixels))
        });
        draws.items.push(Item::Draw(Prepared {
            pipeline,
            draw,
            index,
            indices,
            constants: constants(state, &pipeline.state, self.pass),
            line_width: state.line_width,
            vertex,
            fragment,
            for_pixels,
            is_opaque: shading.is_some(),
            query: state.occlusion_query,
        }));
    }
}

fn vertex_slot(stream: &Stream, buffer: Option<&BufferSlice>) -> Slot {
    let size = |buffer: &BufferSlice| buffer.size().min(limits::BUFFER_BINDING_BYTES as usize);
    let room = buffer.and_then(|buffer| size(buffer).checked_sub(stream.extent as usize));
    match buffer.zip(room) {
        Some((buffer, room)) => {
            Slot { address: buffer.as_ptr() as u64, extra: (room / stream.stride.max(1) as usize) as u64 }
        }
        None => Slot { address: ZEROS.as_ptr() as u64, extra: 0 },
    }
}

/// The pixels whose centres lie in the viewport.
fn pixels_in(viewport: &Viewport) -> Rect {
    let span = |start: f32, length: f32| {
        let [first, end] = [start.min(start + length), start.max(start + length)].map(|edge| (edge + 0.499) as u32);
        (first, end - first)
    };
    let ((x, width), (y, height)) = (span(viewport.x, viewport.width), span(viewport.y, viewport.height));
    Rect { x, y, width, height }
}

fn constants(state: &DrawState, pipeline: &RenderState, pass: &RenderPass) -> DrawConstants {
    let (viewport, primitive, bias) = (&state.viewport, &pipeline.primitive, state.depth_bias);
    let [near, far] = viewport.depth.map(ordered_depth);
    let scale = [viewport.width / 2.0, viewport.height / 2.0, far - near];
    let offset = [viewport.x + scale[0], viewport.y + scale[1], near];
    let guard = |axis: usize| {
        // However narrow the viewport, what lies inside the band must have a finite projection.
        let [a, b] = GUARD_BAND.map(|edge| ((edge - offset[axis]) / scale[axis]).clamp(-1e30, 1e30));
        [a.min(b), a.max(b)]
    };
    let shown = if primitive.discard {
        Rect::default()
    } else {
        state.scissor.intersect(pass.area).intersect(pixels_in(viewport))
    };
    let is_polygon = is_polygon(primitive);
    let depth = pipeline.depth_stencil.and_then(|test| test.format.plane(Aspect::Depth));
    let fixed_point = depth.filter(|format| format.numeric() == Numeric::Unorm);
    let stencil = |face: fn(&crate::pipeline::state::Faces<u8>) -> u8| {
        [&state.stencil_reference, &state.stencil_read_mask, &state.stencil_write_mask].map(|faces| face(faces).into())
    };
    DrawConstants {
        scale,
        offset,
        guard: [guard(0), guard(1)],
        scissor: [[shown.x, shown.x + shown.width], [shown.y, shown.y + shown.height]]
            .map(|span| span.map(|at| at as f32)),
        sample_reach: if pass.samples > 1 { 0.375 } else { 0.0 },
        front_sign: if primitive.front_face == FrontFace::Clockwise { 1.0 } else { -1.0 },
        keeps: [primitive.cull.front, primitive.cull.back].map(|culls| u32::from(!(culls && is_polygon))),
        bias_constant: if is_polygon { bias.constant } else { 0.0 },
        bias_slope: if is_polygon && primitive.polygon_mode != PolygonMode::Point { bias.slope } else { 0.0 },
        bias_range: [
            if bias.clamp < 0.0 { bias.clamp } else { f32::MIN },
            if bias.clamp > 0.0 { bias.clamp } else { f32::MAX },
        ],
        bias_unit: fixed_point.map_or(0.0, |format| 1.0 / format.channel(0).0.unsigned_max() as f32),
        depth_range: if primitive.clamp_depth { [near.min(far), near.max(far)] } else { [0.0, 1.0] },
        stencil: [stencil(|faces| faces.front), stencil(|faces| faces.back)],
        blend_constant: state.blend_constant,
        view_index: pass.view_index,
    }
}

pub fn is_polygon(primitive: &PrimitiveState) -> bool {
    matches!(primitive.topology, Topology::Triangles | Topology::TriangleStrip | Topology::TriangleFan)
}
