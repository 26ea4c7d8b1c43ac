//! The fixed-function state of a render pipeline, as plain hashable data in no API's types.
//!
//! The model is Vulkan's, which contains WebGPU's. All of this may shape generated code. What only feeds it numbers
//! (viewports, scissors, depth bias and bounds, line width and stipple, blend constant, stencil reference and masks) is
//! set by commands.

use super::samples::SampleLocation;
use crate::format::Format;
use crate::shader::PrimitiveKind;
use crate::{Error, limits};

pub const MAX_COLOR_TARGETS: usize = 8;
pub const MAX_VERTEX_BUFFERS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RenderState {
    pub attributes: Vec<VertexAttribute>,
    pub primitive: PrimitiveState,
    pub multisample: MultisampleState,
    /// `None` where the pass has no such attachment.
    pub depth_stencil: Option<DepthStencilState>,
    /// By the fragment shader's output location.
    pub targets: [Option<ColorTarget>; MAX_COLOR_TARGETS],
}

impl RenderState {
    /// Refuses what would reach past the memory that the stages set aside.
    pub(super) fn check(&self) -> Result<(), Error> {
        let within = |what: &str, amount: u32, range: std::ops::RangeInclusive<u32>| match range.contains(&amount) {
            true => Ok(()),
            false => Err(Error::Unsupported(format!("{what} is {amount}, and must be within {range:?}"))),
        };
        for attribute in &self.attributes {
            within("the number of a vertex buffer", attribute.buffer, 0..=MAX_VERTEX_BUFFERS as u32 - 1)?;
            within("the offset of a vertex attribute", attribute.offset, 0..=limits::VERTEX_ATTRIBUTE_OFFSET)?;
        }
        if let Topology::Patches(vertices) = self.primitive.topology {
            within("the size of a patch", vertices, 1..=limits::PATCH_VERTICES)?;
        }
        let colors = self.targets.iter().flatten().map(|target| target.format);
        match colors.chain(self.depth_stencil.map(|test| test.format)).find(|it| !it.capabilities().attachment) {
            Some(format) => Err(Error::Unsupported(format!("cannot draw to {format:?}"))),
            None => within("the stream that is drawn", self.primitive.stream, 0..=limits::VERTEX_STREAMS - 1),
        }
    }
}

/// Where the vertex shader's input at `location` comes from: byte `element * stride + offset` of a vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VertexAttribute {
    pub location: u32,
    pub format: Format,
    pub buffer: u32,
    pub offset: u32,
    pub stride: u32,
    pub step: Step,
}

/// Which element of its buffer an attribute reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// The vertex's index.
    Vertex,
    /// `first_instance + (instance - first_instance) / divisor`, or `first_instance` where the divisor is zero.
    Instance { divisor: u32 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PrimitiveState {
    pub topology: Topology,
    /// Each line or triangle of a list or strip comes with as many neighbouring vertices, for a geometry shader.
    pub adjacency: bool,
    /// An index with all its bits set starts a new strip, fan or list.
    pub restart: bool,
    pub provoking_vertex: ProvokingVertex,
    pub front_face: FrontFace,
    pub cull: Cull,
    pub polygon_mode: PolygonMode,
    pub line: LineState,
    /// The tessellator's v points upwards, as in OpenGL, which reverses the winding of its triangles.
    pub lower_left_domain: bool,
    /// Which of a geometry shader's streams is drawn.
    pub stream: u32,
    /// The near plane is at z = -w, as in OpenGL.
    pub negative_depth: bool,
    /// Primitives are not clipped at the near and far planes.
    pub unclipped_depth: bool,
    /// A fragment's depth is clamped to the viewport's range.
    pub clamp_depth: bool,
    /// Vertices are shaded, and nothing is drawn.
    pub discard: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    #[default]
    Triangles,
    TriangleStrip,
    TriangleFan,
    /// Of this many vertices each.
    Patches(u32),
}

impl Topology {
    /// Nothing for patches, which cannot be drawn as they are.
    pub fn kind(self) -> Option<PrimitiveKind> {
        match self {
            Self::Points => Some(PrimitiveKind::Point),
            Self::Lines | Self::LineStrip => Some(PrimitiveKind::Line),
            Self::Triangles | Self::TriangleStrip | Self::TriangleFan => Some(PrimitiveKind::Triangle),
            Self::Patches(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LineState {
    pub mode: LineMode,
    pub stippled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LineMode {
    /// A rectangle with multisampling, and otherwise a parallelogram that is widened along its minor axis.
    #[default]
    Default,
    Rectangular,
    /// That parallelogram, a whole number of pixels wide, whose ends follow the diamond-exit rule. It covers all of a
    /// pixel's samples or none.
    Bresenham,
    /// A rectangle, whose alpha is multiplied by the share of each pixel that it covers.
    Smooth,
}

/// The vertex of a primitive that gives its flat varyings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ProvokingVertex {
    #[default]
    First,
    Last,
}

/// The winding of a front face as it is seen in the picture, after the viewport and with row 0 at the top.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FrontFace {
    #[default]
    CounterClockwise,
    Clockwise,
}

/// The faces that are not drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cull {
    pub front: bool,
    pub back: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PolygonMode {
    #[default]
    Fill,
    Line,
    Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MultisampleState {
    /// 1, 2, 4 or 8.
    pub samples: u32,
    /// In place of the standard ones.
    pub locations: Option<[SampleLocation; limits::SAMPLES as usize]>,
    /// One bit for each sample that may be covered.
    pub mask: u32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// The fragment shader runs for each sample, even if it reads nothing that asks for this.
    pub sample_shading: bool,
}

impl Default for MultisampleState {
    fn default() -> Self {
        Self {
            samples: 1,
            locations: None,
            mask: 1,
            alpha_to_coverage: false,
            alpha_to_one: false,
            sample_shading: false,
        }
    }
}

/// A test of a new value (on the left) against a stored one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    #[default]
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepthStencilState {
    pub format: Format,
    /// `Always`, with no write, where depth is not tested or the format has none.
    pub depth_compare: Compare,
    pub depth_write: bool,
    /// Samples fail where the stored depth is outside the depth bounds.
    pub bounds: bool,
    /// `None` where stencil is neither tested nor written.
    pub stencil: Option<Faces<StencilFace>>,
}

/// A value for front faces and one for back faces. Points and lines face the front.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Faces<T> {
    pub front: T,
    pub back: T,
}

impl<T: Copy> Faces<T> {
    pub const fn both(value: T) -> Self {
        Self { front: value, back: value }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StencilFace {
    pub compare: Compare,
    pub fail: StencilOp,
    pub depth_fail: StencilOp,
    pub pass: StencilOp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum StencilOp {
    #[default]
    Keep,
    Zero,
    Replace,
    IncrementClamp,
    DecrementClamp,
    Invert,
    IncrementWrap,
    DecrementWrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColorTarget {
    pub format: Format,
    pub blend: Option<Blend>,
    pub logic: Option<LogicOp>,
    /// Whether red, green, blue and alpha are written.
    pub write_mask: [bool; 4],
}

/// A function of the fragment's stored bits and the attachment's, as its truth table. From the lowest bit up: the
/// result where both are set, where only the fragment's is, where only the attachment's is, and where neither is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LogicOp(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blend {
    pub color: BlendEquation,
    pub alpha: BlendEquation,
}

/// `op(fragment * source, attachment * target)`. `Min` and `Max` ignore the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlendEquation {
    pub source: BlendFactor,
    pub target: BlendFactor,
    pub op: BlendOp,
}

impl BlendEquation {
    /// The equation that changes nothing.
    pub const REPLACE: Self = Self { source: BlendFactor::One, target: BlendFactor::Zero, op: BlendOp::Add };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlendFactor {
    Zero,
    One,
    Color(BlendOperand),
    OneMinusColor(BlendOperand),
    Alpha(BlendOperand),
    OneMinusAlpha(BlendOperand),
    /// `min(source.a, 1 - target.a)` for colour, and one for alpha.
    SourceAlphaSaturated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlendOperand {
    Source,
    /// The shader's second output at location 0.
    SecondSource,
    Target,
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}
