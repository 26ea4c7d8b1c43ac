//! What the [`Set`] commands of a pass have set so far.

use super::{CaptureTargets, Counted, DepthBias, Draw, IndirectChecks, Rect, RenderPipeline, Set, Stipple, Viewport};
use crate::limits::{VERTEX_STREAMS, VIEWPORTS};
use crate::pipeline::state::{Faces, MAX_VERTEX_BUFFERS, Step, VertexAttribute};
use crate::resource::{Bindings, BufferSlice, Condition, IndexFormat, Query};

pub struct DrawState<'a> {
    pub pipeline: Option<&'a RenderPipeline>,
    pub bindings: Bindings<'a>,
    pub vertex_buffers: [Option<&'a BufferSlice>; MAX_VERTEX_BUFFERS],
    pub index_buffer: Option<(&'a BufferSlice, IndexFormat)>,
    pub viewports: [Viewport; VIEWPORTS as usize],
    /// They may reach outside the pass's area.
    pub scissors: [Rect; VIEWPORTS as usize],
    pub depth_bias: DepthBias,
    pub depth_bounds: [f32; 2],
    pub line_width: f32,
    pub line_stipple: Stipple,
    pub blend_constant: [f32; 4],
    pub stencil_reference: Faces<u8>,
    pub stencil_read_mask: Faces<u8>,
    pub stencil_write_mask: Faces<u8>,
    pub counters: Counters<'a>,
    /// Whether a condition has failed.
    pub skips: bool,
}

/// The active queries, and transform feedback: all that keeps count of a draw.
#[derive(Clone, Copy, Default)]
pub struct Counters<'a> {
    pub samples: Option<&'a Query>,
    pub statistics: Option<&'a Query>,
    pub captured: [Option<&'a Query>; VERTEX_STREAMS as usize],
    pub generated: [Option<&'a Query>; VERTEX_STREAMS as usize],
    pub mesh_primitives: Option<&'a Query>,
    pub capture: Option<&'a CaptureTargets>,
}

impl<'a> Counters<'a> {
    pub fn any(&self) -> bool {
        self.samples.is_some() || self.count_primitives()
    }

    pub fn count_primitives(&self) -> bool {
        self.statistics.is_some()
            || self.capture.is_some()
            || self.generated.iter().chain([&self.mesh_primitives]).any(Option::is_some)
    }

    fn query(&mut self, counted: Counted) -> Option<&mut Option<&'a Query>> {
        match counted {
            Counted::Samples => Some(&mut self.samples),
            Counted::Statistics => Some(&mut self.statistics),
            Counted::MeshPrimitives => Some(&mut self.mesh_primitives),
            Counted::Captured(stream) => self.captured.get_mut(stream as usize),
            Counted::Generated(stream) => self.generated.get_mut(stream as usize),
        }
    }
}

/// A slot past a limit holds nothing: no pipeline can read it.
fn assign<T>(slot: Option<&mut T>, value: T) {
    if let Some(slot) = slot {
        *slot = value;
    }
}

impl<'a> DrawState<'a> {
    /// The state at the start of a pass. The viewports are empty until they are set.
    pub fn new(area: Rect) -> Self {
        Self {
            pipeline: None,
            bindings: Bindings::default(),
            vertex_buffers: [None; _],
            index_buffer: None,
            viewports: [Viewport::default(); _],
            scissors: [area; _],
            depth_bias: DepthBias::default(),
            depth_bounds: [0.0, 1.0],
            line_width: 1.0,
            line_stipple: Stipple { factor: 1, pattern: u16::MAX },
            blend_constant: [0.0; 4],
            stencil_reference: Faces::both(0),
            stencil_read_mask: Faces::both(u8::MAX),
            stencil_write_mask: Faces::both(u8::MAX),
            counters: Counters::default(),
            skips: false,
        }
    }

    pub fn apply(&mut self, set: &'a Set) {
        match set {
            Set::Pipeline(pipeline) => self.pipeline = Some(pipeline),
            Set::Bind(bind) => self.bindings.apply(bind),
            Set::VertexBuffer(slot, buffer) => assign(self.vertex_buffers.get_mut(*slot as usize), buffer.as_ref()),
            Set::IndexBuffer(buffer, format) => self.index_buffer = buffer.as_ref().map(|buffer| (buffer, *format)),
            Set::Viewport(index, viewport) => assign(self.viewports.get_mut(*index as usize), viewport.or_empty()),
            Set::Scissor(index, scissor) => assign(self.scissors.get_mut(*index as usize), *scissor),
            Set::DepthBias(bias) => self.depth_bias = *bias,
            Set::DepthBounds(bounds) => self.depth_bounds = *bounds,
            Set::LineWidth(width) => self.line_width = *width,
            Set::LineStipple(stipple) => self.line_stipple = *stipple,
            Set::BlendConstant(color) => self.blend_constant = *color,
            Set::StencilReference(values) => self.stencil_reference = *values,
            Set::StencilReadMask(masks) => self.stencil_read_mask = *masks,
            Set::StencilWriteMask(masks) => self.stencil_write_mask = *masks,
            Set::Query(counted, query) => assign(self.counters.query(*counted), query.as_ref()),
            Set::Capture(targets) => self.counters.capture = targets.as_deref(),
            Set::Condition(condition) => self.skips = !condition.as_ref().is_none_or(Condition::holds),
        }
    }

    /// The indices in the bound buffer, if there is one.
    pub fn index_count(&self) -> Option<usize> {
        self.index_buffer.map(|(buffer, format)| buffer.size() / format.bytes())
    }

    /// Whether an indirect draw passes its checks.
    pub fn allows(&self, draw: &Draw, checks: IndirectChecks) -> bool {
        let end = |first: u32, count: u32| u64::from(first) + u64::from(count);
        let holds_attribute = |attribute: &VertexAttribute| {
            let elements = match attribute.step {
                Step::Vertex if draw.is_indexed() => return true,
                Step::Vertex => end(draw.first, draw.count),
                Step::Instance { .. } => end(draw.first_instance, draw.instances),
            };
            let last = elements.saturating_sub(1) * u64::from(attribute.stride) + u64::from(attribute.offset);
            let size = self.vertex_buffers[attribute.buffer as usize].map_or(0, BufferSlice::size);
            last + u64::from(attribute.format.bytes()) <= size as u64
        };
        (checks.first_instance || draw.first_instance == 0)
            && (!draw.is_indexed() || end(draw.first, draw.count) <= self.index_count().unwrap_or(0) as u64)
            && self.pipeline.is_some_and(|pipeline| pipeline.state.attributes.iter().all(holds_attribute))
    }
}
