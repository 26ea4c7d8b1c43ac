//! What an entry point statically uses: all that a pipeline has to know of it without lowering it.

use super::{PrimitiveInterface, Semantic};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
}

impl Stage {
    pub fn has_workgroups(self) -> bool {
        matches!(self, Self::Compute | Self::Task | Self::Mesh)
    }
}

/// How 32 bits are read. An `f16` crosses the interface as an `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interpolation {
    Perspective,
    Linear,
    Flat,
}

/// Where in the pixel an input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampling {
    Center,
    Centroid,
    Sample,
}

/// One 32-bit component of an input or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Varying {
    pub location: u32,
    pub component: u32,
    /// 1 for the second source of dual-source blending.
    pub index: u32,
    pub ty: ScalarType,
    /// Always flat for integers.
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    /// Where transform feedback records a vertex output.
    pub capture: Option<Capture>,
}

impl Varying {
    pub fn semantic(&self) -> Semantic {
        Semantic::Location { location: self.location, component: self.component }
    }

    pub(super) fn order(&self) -> impl Ord + use<> {
        (self.location, self.index, self.component)
    }
}

/// A word's place in a transform feedback buffer, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capture {
    pub stream: u32,
    pub buffer: u32,
    pub stride: u32,
    pub offset: u32,
}

/// The values that a stage gives or takes, with Vulkan's meanings. They are `u32`s unless their type is given.
///
/// Helper lanes, subgroups and the workgroup's size need nothing from the stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BuiltIn {
    /// Four `f32`s.
    Position,
    /// An `f32`.
    PointSize,
    /// [`Interface::clip_distances`] `f32`s.
    ClipDistance,
    /// [`Interface::cull_distances`] `f32`s.
    CullDistance,
    VertexIndex,
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    Layer,
    ViewportIndex,
    PrimitiveId,
    InvocationId,
    PatchVertices,
    /// Three `f32`s.
    TessCoord,
    /// Four `f32`s.
    TessLevelOuter,
    /// Two `f32`s.
    TessLevelInner,
    /// Four `f32`s: x, y, depth and 1/w.
    FragCoord,
    /// Two `f32`s.
    PointCoord,
    /// A `bool`.
    FrontFacing,
    SampleId,
    /// Two `f32`s.
    SamplePosition,
    SampleMask,
    /// An `f32`, not clamped.
    FragDepth,
    FragStencilRefEXT,
    /// Three components, like the next three.
    NumWorkgroups,
    WorkgroupId,
    LocalInvocationId,
    GlobalInvocationId,
    /// With subgroups, consecutive indices are in consecutive lanes, from the first of a vector.
    LocalInvocationIndex,
    /// A `bool`.
    CullPrimitiveEXT,
    /// One, two and three components.
    PrimitivePointIndicesEXT,
    PrimitiveLineIndicesEXT,
    PrimitiveTriangleIndicesEXT,
    /// Old compilers declare it in every mesh shader. One that writes it is refused.
    PrimitiveShadingRateKHR,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    UniformBuffer,
    StorageBuffer,
    /// Its set and binding mean nothing.
    PushConstants,
    /// The address and size of each buffer that has an address, 16 bytes each. Its set and binding mean nothing.
    AddressTable,
    /// Sampled or storage, a texel buffer or an input attachment.
    Image,
    Sampler,
    /// An image with its sampler.
    Combined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    /// The length of its array, `u32::MAX` if that has none, or 1.
    pub count: u32,
    pub kind: ResourceKind,
    /// Its declaration lets the shader write to it.
    pub writable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interface {
    /// The components that can reach a result, in the order of location and component.
    pub inputs: Vec<Varying>,
    /// In the order of location, index and component.
    pub outputs: Vec<Varying>,
    pub built_ins_read: Vec<BuiltIn>,
    /// Which components of [`BuiltIn::FragCoord`] are read.
    pub frag_coord: [bool; 4],
    /// It interpolates inputs at places of its own choice.
    pub chooses_places: bool,
    pub built_ins_written: Vec<BuiltIn>,
    /// Where transform feedback records components of built-in outputs.
    pub captured_built_ins: Vec<(BuiltIn, u32, Capture)>,
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub primitive: PrimitiveInterface,
    pub resources: Vec<Resource>,
    pub workgroup_size: [u32; 3],
    pub workgroup_bytes: u32,
    /// Of what a task shader hands to its mesh shaders.
    pub payload_bytes: u32,
    /// Lanes must come in quads of pixels, with helpers: it takes derivatives, or implicit levels of detail.
    pub derivatives: bool,
    pub discards: bool,
    /// Whether it asks if it is a helper.
    pub reads_helper: bool,
    /// It writes to a buffer or an image.
    pub side_effects: bool,
    pub early_fragment_tests: bool,
    /// The fragments of a pixel must run one after the other.
    pub interlock: bool,
    /// It runs once for each sample.
    pub per_sample: bool,
    /// It needs [`Builder::interleave`](crate::ir::Builder::interleave).
    pub barriers: bool,
    /// It can tell which invocations share a subgroup.
    pub subgroups: bool,
    pub cooperative_matrices: bool,
    pub loops: bool,
    pub traces_rays: bool,
    /// About how many operations it is, apart from what the stage adds.
    pub size: usize,
}

impl Interface {
    pub fn reads(&self, built_in: BuiltIn) -> bool {
        self.built_ins_read.contains(&built_in)
    }

    pub fn writes(&self, built_in: BuiltIn) -> bool {
        self.built_ins_written.contains(&built_in)
    }
}
