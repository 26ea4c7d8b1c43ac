//! The fixed-function state of a render pipeline, as plain hashable data in no API's types.
//!
//! The model is Vulkan's, which contains WebGPU's. All of this may shape generated code. What only feeds it numbers
//! (viewport, scissor, depth bias, line width, blend constant, stencil reference and masks) is set by commands.

use crate::format::Format;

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
    /// Each line or triangle of a list or strip comes with as many neighbouring vertices, which are not drawn.
    pub adjacency: bool,
    /// An index with all its bits set starts a new strip or fan.
    pub restart: bool,
    pub provoking_vertex: ProvokingVertex,
    pub front_face: FrontFace,
    pub cull: Cull,
    pub polygon_mode: PolygonMode,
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
    /// 1 or 4.
    pub samples: u32,
    /// One bit for each sample that may be covered.
    pub mask: u32,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// The fragment shader runs for each sample, even if it reads nothing that asks for this.
    pub sample_shading: bool,
}

impl Default for MultisampleState {
    fn default() -> Self {
        Self { samples: 1, mask: 1, alpha_to_coverage: false, alpha_to_one: false, sample_shading: false }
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
