//! A recorded render pass: its attachments, its commands, and the state that those commands build up.

use crate::resource::Condition;
use std::sync::Arc;

use super::RenderPipeline;
use crate::pipeline::state::{Faces, MAX_COLOR_TARGETS, MAX_VERTEX_BUFFERS, Step, VertexAttribute};
use crate::resource::{Bind, Bindings, BufferSlice, Query, TextureView};

#[derive(Clone, Debug, Default)]
pub struct RenderPass {
    /// No pixel outside it is loaded, cleared, drawn, stored or resolved. It lies inside every attachment.
    pub area: Rect,
    pub samples: u32,
    /// What shaders read as the view index. A pass of several views is recorded once for each.
    pub view_index: u32,
    pub colors: [Option<Attachment<ClearColor>>; MAX_COLOR_TARGETS],
    pub depth: Option<Attachment<f32>>,
    /// The same view as `depth`, where there are both.
    pub stencil: Option<Attachment<u8>>,
    pub commands: Vec<RenderCommand>,
}

impl RenderPass {
    /// Whether this is the first time that this is asked of one of its pipelines.
    pub(crate) fn has_new_pipelines(&self) -> bool {
        self.commands.iter().fold(false, |any, command| match command {
            RenderCommand::Set(Set::Pipeline(pipeline)) => any | pipeline.vertex.is_first_use(),
            _ => any,
        })
    }
}

/// The bits of four `f32`, `u32` or `i32`, as the attachment's format takes them; linear for an sRGB format.
pub type ClearColor = [u32; 4];

#[derive(Clone, Debug)]
pub struct Attachment<Value> {
    pub target: Target,
    pub load: Load<Value>,
    /// Whether the result is kept. An attachment that is loaded and not stored keeps its old contents.
    pub store: bool,
    /// Receives the mean of each pixel's samples; sample 0 for integers, depth and stencil.
    pub resolve: Option<Target>,
}

/// One 2D picture in the first mip level of a view.
#[derive(Clone, Debug)]
pub struct Target {
    pub view: Arc<TextureView>,
    /// Counted from the view's first layer; in a 3D texture, the depth slice.
    pub layer: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load<Value> {
    Keep,
    Clear(Value),
}

#[derive(Clone, Debug)]
pub enum RenderCommand {
    Set(Set),
    Draw(Draw),
    DrawIndirect(Box<IndirectDraws>),
    Clear(Box<ClearRect>),
}

/// A change to the [`DrawState`].
#[derive(Clone, Debug)]
pub enum Set {
    Pipeline(Arc<RenderPipeline>),
    Bind(Bind),
    VertexBuffer(u32, Option<BufferSlice>),
    IndexBuffer(BufferSlice, IndexFormat),
    Viewport(Viewport),
    Scissor(Rect),
    DepthBias(DepthBias),
    LineWidth(f32),
    BlendConstant([f32; 4]),
    StencilReference(Faces<u8>),
    StencilReadMask(Faces<u8>),
    StencilWriteMask(Faces<u8>),
    /// Where to add the number of samples that pass the tests.
    OcclusionQuery(Option<Query>),
    /// Draws and clears are skipped unless it holds.
    Condition(Option<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    pub indexed: bool,
    /// The first vertex or, in an indexed draw, the first index.
    pub first: u32,
    pub count: u32,
    /// Added to each index, with wrapping.
    pub base_vertex: i32,
    pub first_instance: u32,
    pub instances: u32,
}

/// Draws whose arguments are read from memory when they run. They may hold any numbers at all.
#[derive(Clone, Debug)]
pub struct IndirectDraws {
    pub indexed: bool,
    pub arguments: BufferSlice,
    pub stride: u32,
    pub max_count: u32,
    /// Holds the number of draws; without it there are `max_count`.
    pub count: Option<BufferSlice>,
    pub checks: Option<IndirectChecks>,
}

/// WebGPU's: a draw whose vertices, indices or instances reach past their buffers is skipped.
#[derive(Clone, Copy, Debug)]
pub struct IndirectChecks {
    /// Without this, so is one that does not start at instance 0.
    pub first_instance: bool,
}

impl IndirectChecks {
    pub fn allow(self, draw: &Draw, state: &DrawState) -> bool {
        (self.first_instance || draw.first_instance == 0) && state.holds(draw)
    }
}

impl IndirectDraws {
    pub fn draws(&self) -> impl Iterator<Item = Draw> {
        let count = self.count.as_ref().map_or(u32::MAX, |count| count.read(0).unwrap_or(0));
        (0..count.min(self.max_count) as usize).map_while(|index| {
            let (offset, indexed) = (index * self.stride as usize, self.indexed);
            let [count, instances, first, fourth] = self.arguments.read::<[u32; 4]>(offset)?;
            let (base_vertex, first_instance) =
                if indexed { (fourth as i32, self.arguments.read(offset + 16)?) } else { (0, fourth) };
            Some(Draw { indexed, first, count, base_vertex, first_instance, instances })
        })
    }
}

/// Sets part of an attachment in the midst of a pass, whatever the pipeline and scissor.
#[derive(Clone, Copy, Debug)]
pub struct ClearRect {
    pub rect: Rect,
    /// The index of a colour attachment, and its value.
    pub color: Option<(u32, ClearColor)>,
    pub depth: Option<f32>,
    pub stencil: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexFormat {
    U16,
    U32,
}

/// Whole pixels, with row 0 at the top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    pub fn intersect(self, other: Self) -> Self {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let right = self.x.saturating_add(self.width).min(other.x.saturating_add(other.width));
        let bottom = self.y.saturating_add(self.height).min(other.y.saturating_add(other.height));
        Self { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) }
    }
}

/// Maps -1 and 1 in normalised device coordinates to `x` and `x + width`, and to `y` and `y + height`, as in Vulkan.
/// WebGPU's y points up, which is a negative height.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewport {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    /// The depths at z = 0 and z = 1, in either order.
    pub depth: [f32; 2],
}

/// Added to the depth of triangles: `constant` units of the format plus `slope` times the steepest gradient, held to
/// `clamp` unless that is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub slope: f32,
    pub clamp: f32,
}

/// What the [`Set`] commands of a pass have set so far.
#[derive(Clone, Copy, Debug)]
pub struct DrawState<'a> {
    pub pipeline: Option<&'a Arc<RenderPipeline>>,
    pub bindings: Bindings<'a>,
    pub vertex_buffers: [Option<&'a BufferSlice>; MAX_VERTEX_BUFFERS],
    pub index_buffer: Option<(&'a BufferSlice, IndexFormat)>,
    pub viewport: Viewport,
    /// May reach outside the pass's area.
    pub scissor: Rect,
    pub depth_bias: DepthBias,
    pub line_width: f32,
    pub blend_constant: [f32; 4],
    pub stencil_reference: Faces<u8>,
    pub stencil_read_mask: Faces<u8>,
    pub stencil_write_mask: Faces<u8>,
    pub occlusion_query: Option<&'a Query>,
    /// Whether a condition has failed.
    pub skips: bool,
}

impl<'a> DrawState<'a> {
    /// The state at the start of `pass`. The viewport is empty until it is set.
    pub fn new(pass: &RenderPass) -> Self {
        Self {
            pipeline: None,
            bindings: Bindings::default(),
            vertex_buffers: [None; _],
            index_buffer: None,
            viewport: Viewport::default(),
            scissor: pass.area,
            depth_bias: DepthBias::default(),
            line_width: 1.0,
            blend_constant: [0.0; 4],
            stencil_reference: Faces::both(0),
            stencil_read_mask: Faces::both(u8::MAX),
            stencil_write_mask: Faces::both(u8::MAX),
            occlusion_query: None,
            skips: false,
        }
    }

    /// Whether the bound buffers hold every index, instance and unindexed vertex of `draw`.
    fn holds(&self, draw: &Draw) -> bool {
        let end = |first: u32, count: u32| u64::from(first) + u64::from(count);
        let holds_attribute = |attribute: &VertexAttribute| {
            let elements = match attribute.step {
                Step::Vertex if draw.indexed => return true,
                Step::Vertex => end(draw.first, draw.count),
                Step::Instance { .. } => end(draw.first_instance, draw.instances),
            };
            let last = elements.saturating_sub(1) * u64::from(attribute.stride) + u64::from(attribute.offset);
            let size = self.vertex_buffers[attribute.buffer as usize].map_or(0, BufferSlice::size);
            last + u64::from(attribute.format.bytes()) <= size as u64
        };
        (!draw.indexed || end(draw.first, draw.count) <= self.index_count() as u64)
            && self.pipeline.is_some_and(|pipeline| pipeline.state.attributes.iter().all(holds_attribute))
    }

    /// The indices in the bound buffer.
    pub fn index_count(&self) -> usize {
        self.index_buffer.map_or(0, |(buffer, format)| buffer.size() / if format == IndexFormat::U16 { 2 } else { 4 })
    }

    pub fn apply(&mut self, set: &'a Set) {
        match set {
            Set::Pipeline(pipeline) => self.pipeline = Some(pipeline),
            Set::Bind(bind) => self.bindings.apply(bind),
            Set::VertexBuffer(slot, buffer) => self.vertex_buffers[*slot as usize] = buffer.as_ref(),
            Set::IndexBuffer(buffer, format) => self.index_buffer = Some((buffer, *format)),
            Set::Viewport(viewport) => self.viewport = *viewport,
            Set::Scissor(scissor) => self.scissor = *scissor,
            Set::DepthBias(bias) => self.depth_bias = *bias,
            Set::LineWidth(width) => self.line_width = *width,
            Set::BlendConstant(color) => self.blend_constant = *color,
            Set::StencilReference(values) => self.stencil_reference = *values,
            Set::StencilReadMask(masks) => self.stencil_read_mask = *masks,
            Set::StencilWriteMask(masks) => self.stencil_write_mask = *masks,
            Set::OcclusionQuery(query) => self.occlusion_query = query.as_ref(),
            Set::Condition(condition) => self.skips = !condition.as_ref().is_none_or(Condition::holds),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indirect_draws_stop_at_the_end_of_their_buffer() {
        let arguments = BufferSlice::allocate(36).unwrap();
        arguments.write(0, [3, 1, 6, -2i32, 4]);
        let draws =
            IndirectDraws { indexed: true, arguments, stride: 20, max_count: u32::MAX, count: None, checks: None };
        let draw = Draw { indexed: true, first: 6, count: 3, base_vertex: -2, first_instance: 4, instances: 1 };
        assert_eq!(Vec::from_iter(draws.draws()), [draw]);
    }
}
