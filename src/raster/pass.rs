//! A recorded render pass: its attachments and its commands.

use std::ops::Range;
use std::sync::Arc;

use super::RenderPipeline;
use crate::limits::{CAPTURE_BUFFERS, MESH_WORKGROUPS, WORKGROUPS};
use crate::pipeline::state::{Faces, MAX_COLOR_TARGETS};
use crate::pipeline::texture::MAX_SIZE;
use crate::resource::{Bind, BufferSlice, Condition, IndexFormat, Query, TextureView};

#[derive(Clone, Debug, Default)]
pub struct RenderPass {
    /// No pixel outside it is loaded, cleared, drawn, stored or resolved.
    pub area: Rect,
    pub samples: u32,
    pub layers: Layers,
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
            RenderCommand::Set(Set::Pipeline(pipeline)) => any | pipeline.is_first_use(),
            _ => any,
        })
    }
}

/// Which layers of its attachments a pass has, counted from each [`Target`]'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layers {
    /// Each primitive goes to the layer that its shader chooses, or to the first.
    Count(u32),
    /// A bit for each layer that every draw is repeated in, with that layer as its view index.
    Views(u32),
}

impl Default for Layers {
    fn default() -> Self {
        Self::Count(1)
    }
}

impl Layers {
    /// One more than the last layer.
    pub fn end(self) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Views(mask) => u32::BITS - mask.leading_zeros(),
        }
    }

    pub fn contains(self, layer: u32) -> bool {
        match self {
            Self::Count(count) => layer < count,
            Self::Views(mask) => mask.unbounded_shr(layer) & 1 == 1,
        }
    }

    /// The view index of each time that a draw runs.
    pub fn views(self) -> impl Iterator<Item = u32> {
        let views = if let Self::Count(_) = self { Self::default() } else { self };
        (0..views.end()).filter(move |&view| views.contains(view))
    }
}

/// The bits of four `f32`, `u32` or `i32`, as the attachment's format takes them; linear for an sRGB format.
pub type ClearColor = [u32; 4];

#[derive(Clone, Debug)]
pub struct Attachment<Value> {
    pub target: Target,
    pub load: Load<Value>,
    /// Whether the result is kept. What is drawn and not kept still reaches memory in a pass that is drawn in parts.
    pub store: bool,
    /// Receives the mean of each pixel's samples; sample 0 for integers, depth and stencil.
    pub resolve: Option<Target>,
}

/// The 2D pictures in the first mip level of a view, from one on.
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
    CopyCounter(Box<CopyCounter>),
}

/// Copies a `u32` after transform feedback has recorded the draws before it, and before it records those after it.
#[derive(Clone, Debug)]
pub struct CopyCounter {
    /// Without one, the target becomes zero.
    pub source: Option<BufferSlice>,
    pub target: BufferSlice,
}

/// Where transform feedback writes the vertices of each primitive.
#[derive(Clone, Debug)]
pub struct CaptureTargets {
    pub buffers: [Option<BufferSlice>; CAPTURE_BUFFERS],
    /// A `u32` for each buffer: the offset of its next vertex.
    pub cursors: BufferSlice,
}

/// What a query counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    /// The samples that pass the tests.
    Samples,
    /// Each [`Statistic`](crate::resource::Statistic).
    Statistics,
    /// The primitives of a stream that transform feedback writes, and then those that it is given.
    Captured(u32),
    /// The primitives of a stream.
    Generated(u32),
    /// The primitives that mesh shaders make and do not cull.
    MeshPrimitives,
}

/// A change to the state that draws see.
#[derive(Clone, Debug)]
pub enum Set {
    Pipeline(Arc<RenderPipeline>),
    Bind(Bind),
    VertexBuffer(u32, Option<BufferSlice>),
    /// Without a buffer, every index is zero.
    IndexBuffer(Option<BufferSlice>, IndexFormat),
    /// With its index, like the next.
    Viewport(u32, Viewport),
    Scissor(u32, Rect),
    DepthBounds([f32; 2]),
    DepthBias(DepthBias),
    LineWidth(f32),
    LineStipple(Stipple),
    BlendConstant([f32; 4]),
    StencilReference(Faces<u8>),
    StencilReadMask(Faces<u8>),
    StencilWriteMask(Faces<u8>),
    Query(Counted, Option<Query>),
    Capture(Option<Arc<CaptureTargets>>),
    /// Draws and clears are skipped unless it holds.
    Condition(Option<Condition>),
}

/// What a draw's `first` and `count` count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrawKind {
    Vertices,
    Indices,
    /// Of a task or mesh shader, in the order of x, y and z.
    Workgroups,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    pub kind: DrawKind,
    /// Along each axis, where it has any.
    pub workgroups: [u32; 3],
    pub first: u32,
    pub count: u32,
    /// Added to each index, with wrapping.
    pub base_vertex: i32,
    pub first_instance: u32,
    pub instances: u32,
    /// Its place among the draws of one command.
    pub index: u32,
}

impl Draw {
    pub fn of_vertices(first: u32, count: u32, first_instance: u32, instances: u32) -> Self {
        let kind = DrawKind::Vertices;
        Self { kind, workgroups: [0; 3], first, count, base_vertex: 0, first_instance, instances, index: 0 }
    }

    pub fn of_indices(first: u32, count: u32, base_vertex: i32, first_instance: u32, instances: u32) -> Self {
        Self { kind: DrawKind::Indices, base_vertex, ..Self::of_vertices(first, count, first_instance, instances) }
    }

    pub fn of_workgroups(workgroups: [u32; 3]) -> Self {
        Self { kind: DrawKind::Workgroups, workgroups, ..Self::of_vertices(0, count_workgroups(workgroups), 0, 1) }
    }

    pub fn is_indexed(&self) -> bool {
        self.kind == DrawKind::Indices
    }
}

/// None run where they pass a limit.
pub(super) fn count_workgroups(workgroups: [u32; 3]) -> u32 {
    let total = workgroups.into_iter().fold(1, u32::saturating_mul);
    if total <= MESH_WORKGROUPS && workgroups.iter().all(|&side| side <= WORKGROUPS) { total } else { 0 }
}

/// Draws whose arguments are read from memory when they run. They may hold any numbers at all.
#[derive(Clone, Debug)]
pub struct IndirectDraws {
    pub kind: DrawKind,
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

impl IndirectDraws {
    pub fn draws(&self) -> impl Iterator<Item = Draw> {
        let count = self.count.as_ref().map_or(u32::MAX, |count| count.read(0).unwrap_or(0));
        (0..count.min(self.max_count) as usize).map_while(|index| {
            let offset = index * self.stride as usize;
            let draw = match self.kind {
                DrawKind::Vertices => {
                    let [count, instances, first, first_instance] = self.arguments.read(offset)?;
                    Draw::of_vertices(first, count, first_instance, instances)
                }
                DrawKind::Indices => {
                    let [count, instances, first, base_vertex, first_instance] = self.arguments.read(offset)?;
                    Draw::of_indices(first, count, u32::cast_signed(base_vertex), first_instance, instances)
                }
                DrawKind::Workgroups => Draw::of_workgroups(self.arguments.read(offset)?),
            };
            Some(Draw { index: index as u32, ..draw })
        })
    }
}

/// Sets part of an attachment in the midst of a pass, whatever the pipeline and scissor.
#[derive(Clone, Debug)]
pub struct ClearRect {
    pub rect: Rect,
    /// In a pass of several views, it clears all of those instead.
    pub layers: Range<u32>,
    /// The index of a colour attachment, and its value.
    pub color: Option<(u32, ClearColor)>,
    pub depth: Option<f32>,
    pub stencil: Option<u8>,
}

/// Each bit of the pattern, from the lowest, says whether the next `factor` pixels of a line are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stipple {
    pub factor: u32,
    pub pattern: u16,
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
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0
    }

    pub fn intersect(self, other: Self) -> Self {
        let x = self.x.max(other.x);
        let y = self.y.max(other.y);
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

impl Viewport {
    /// An empty one in place of one that no API allows, such as a NaN's, which wgpu lets through.
    pub(super) fn or_empty(self) -> Self {
        let is_near =
            [self.x, self.y, self.width, self.height].iter().all(|pixels| pixels.abs() <= 4.0 * MAX_SIZE as f32);
        if is_near && self.depth.iter().all(|depth| depth.is_finite()) { self } else { Self::default() }
    }
}

/// Added to the depth of triangles: `constant` units plus `slope` times the steepest gradient, held to
/// `clamp` unless that is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub slope: f32,
    pub clamp: f32,
    pub unit: BiasUnit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BiasUnit {
    /// The least step of the depth format, which in a float one depends on the triangle's depth.
    #[default]
    Format,
    /// The same, but 2^-24 in a float format.
    Unorm,
    One,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indirect_draws_stop_at_the_end_of_their_buffer() {
        let arguments = BufferSlice::allocate(36).unwrap();
        arguments.write(0, [3, 1, 6, -2i32, 4]);
        let draws = IndirectDraws {
            kind: DrawKind::Indices,
            arguments,
            stride: 20,
            max_count: u32::MAX,
            count: None,
            checks: None,
        };
        let draw = Draw::of_indices(6, 3, -2, 4, 1);
        assert_eq!(Vec::from_iter(draws.draws()), [draw]);
    }
}
