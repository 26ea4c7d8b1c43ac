//! Vulkan's small types as the device's.

use std::ops::Range;

use ash::vk;
use nagapipe::internal::device::{BiasUnit, IndexFormat, Rect, Viewport};
use nagapipe::internal::format::{Aspect, Format};
use nagapipe::internal::pipeline::state::*;
use nagapipe::internal::pipeline::texture::{AddressMode, ColorModel, Filter, Reduction, Swizzle, ViewDimension};

use nagapipe::internal::shader::Stage;

use crate::ffi::{self, Result};

/// Declares a conversion as one table. A value that the device does not offer is logged, and counts as the first.
macro_rules! tables {
    ($($name:ident: $from:ident -> $to:ty { $first:ident => $default:expr, $($key:ident => $value:expr,)+ })+) => {$(
        pub fn $name(value: vk::$from) -> $to {
            match value {
                $(vk::$from::$key => $value,)+
                vk::$from::$first => $default,
                _ => {
                    log::error!("the program uses Vk{} {value:?}, which nagapipe does not have", stringify!($from));
                    $default
                }
            }
        }
    )+};
}

tables! {
    compare: CompareOp -> Compare {
        NEVER => Compare::Never,
        LESS => Compare::Less,
        EQUAL => Compare::Equal,
        LESS_OR_EQUAL => Compare::LessEqual,
        GREATER => Compare::Greater,
        NOT_EQUAL => Compare::NotEqual,
        GREATER_OR_EQUAL => Compare::GreaterEqual,
        ALWAYS => Compare::Always,
    }
    topology_and_adjacency: PrimitiveTopology -> (Topology, bool) {
        POINT_LIST => (Topology::Points, false),
        LINE_LIST => (Topology::Lines, false),
        LINE_STRIP => (Topology::LineStrip, false),
        TRIANGLE_LIST => (Topology::Triangles, false),
        TRIANGLE_STRIP => (Topology::TriangleStrip, false),
        TRIANGLE_FAN => (Topology::TriangleFan, false),
        LINE_LIST_WITH_ADJACENCY => (Topology::Lines, true),
        LINE_STRIP_WITH_ADJACENCY => (Topology::LineStrip, true),
        TRIANGLE_LIST_WITH_ADJACENCY => (Topology::Triangles, true),
        TRIANGLE_STRIP_WITH_ADJACENCY => (Topology::TriangleStrip, true),
        PATCH_LIST => (Topology::Patches(0), false),
    }
    front_face: FrontFace -> FrontFace {
        COUNTER_CLOCKWISE => FrontFace::CounterClockwise,
        CLOCKWISE => FrontFace::Clockwise,
    }
    provoking_vertex: ProvokingVertexModeEXT -> ProvokingVertex {
        FIRST_VERTEX => ProvokingVertex::First,
        LAST_VERTEX => ProvokingVertex::Last,
    }
    polygon_mode: PolygonMode -> PolygonMode {
        FILL => PolygonMode::Fill,
        LINE => PolygonMode::Line,
        POINT => PolygonMode::Point,
    }
    line_mode: LineRasterizationModeKHR -> LineMode {
        DEFAULT => LineMode::Default,
        RECTANGULAR => LineMode::Rectangular,
        BRESENHAM => LineMode::Bresenham,
        RECTANGULAR_SMOOTH => LineMode::Smooth,
    }
    bias_unit: DepthBiasRepresentationEXT -> BiasUnit {
        LEAST_REPRESENTABLE_VALUE_FORMAT => BiasUnit::Format,
        LEAST_REPRESENTABLE_VALUE_FORCE_UNORM => BiasUnit::Unorm,
        FLOAT => BiasUnit::One,
    }
    index_format: IndexType -> IndexFormat {
        UINT16 => IndexFormat::U16,
        UINT32 => IndexFormat::U32,
        UINT8_KHR => IndexFormat::U8,
    }
    stencil_op: StencilOp -> StencilOp {
        KEEP => StencilOp::Keep,
        ZERO => StencilOp::Zero,
        REPLACE => StencilOp::Replace,
        INCREMENT_AND_CLAMP => StencilOp::IncrementClamp,
        DECREMENT_AND_CLAMP => StencilOp::DecrementClamp,
        INVERT => StencilOp::Invert,
        INCREMENT_AND_WRAP => StencilOp::IncrementWrap,
        DECREMENT_AND_WRAP => StencilOp::DecrementWrap,
    }
    blend_op: BlendOp -> BlendOp {
        ADD => BlendOp::Add,
        SUBTRACT => BlendOp::Subtract,
        REVERSE_SUBTRACT => BlendOp::ReverseSubtract,
        MIN => BlendOp::Min,
        MAX => BlendOp::Max,
    }
    blend_factor: BlendFactor -> BlendFactor {
        ZERO => BlendFactor::Zero,
        ONE => BlendFactor::One,
        SRC_COLOR => BlendFactor::Color(BlendOperand::Source),
        ONE_MINUS_SRC_COLOR => BlendFactor::OneMinusColor(BlendOperand::Source),
        DST_COLOR => BlendFactor::Color(BlendOperand::Target),
        ONE_MINUS_DST_COLOR => BlendFactor::OneMinusColor(BlendOperand::Target),
        SRC_ALPHA => BlendFactor::Alpha(BlendOperand::Source),
        ONE_MINUS_SRC_ALPHA => BlendFactor::OneMinusAlpha(BlendOperand::Source),
        DST_ALPHA => BlendFactor::Alpha(BlendOperand::Target),
        ONE_MINUS_DST_ALPHA => BlendFactor::OneMinusAlpha(BlendOperand::Target),
        CONSTANT_COLOR => BlendFactor::Color(BlendOperand::Constant),
        ONE_MINUS_CONSTANT_COLOR => BlendFactor::OneMinusColor(BlendOperand::Constant),
        CONSTANT_ALPHA => BlendFactor::Alpha(BlendOperand::Constant),
        ONE_MINUS_CONSTANT_ALPHA => BlendFactor::OneMinusAlpha(BlendOperand::Constant),
        SRC_ALPHA_SATURATE => BlendFactor::SourceAlphaSaturated,
        SRC1_COLOR => BlendFactor::Color(BlendOperand::SecondSource),
        ONE_MINUS_SRC1_COLOR => BlendFactor::OneMinusColor(BlendOperand::SecondSource),
        SRC1_ALPHA => BlendFactor::Alpha(BlendOperand::SecondSource),
        ONE_MINUS_SRC1_ALPHA => BlendFactor::OneMinusAlpha(BlendOperand::SecondSource),
    }
    view_dimension: ImageViewType -> ViewDimension {
        TYPE_1D => ViewDimension::D1,
        TYPE_1D_ARRAY => ViewDimension::D1Array,
        TYPE_2D => ViewDimension::D2,
        TYPE_2D_ARRAY => ViewDimension::D2Array,
        CUBE => ViewDimension::Cube,
        CUBE_ARRAY => ViewDimension::CubeArray,
        TYPE_3D => ViewDimension::D3,
    }
    swizzle: ComponentSwizzle -> Swizzle {
        ZERO => Swizzle::Zero,
        ONE => Swizzle::One,
        R => Swizzle::Red,
        G => Swizzle::Green,
        B => Swizzle::Blue,
        A => Swizzle::Alpha,
    }
    address_mode: SamplerAddressMode -> AddressMode {
        REPEAT => AddressMode::Repeat,
        MIRRORED_REPEAT => AddressMode::MirrorRepeat,
        CLAMP_TO_EDGE => AddressMode::ClampToEdge,
        CLAMP_TO_BORDER => AddressMode::ClampToBorder,
        MIRROR_CLAMP_TO_EDGE => AddressMode::MirrorClampToEdge,
    }
    mipmap_mode: SamplerMipmapMode -> Filter {
        NEAREST => Filter::Nearest,
        LINEAR => Filter::Linear,
    }
    reduction: SamplerReductionMode -> Reduction {
        WEIGHTED_AVERAGE => Reduction::WeightedAverage,
        MIN => Reduction::Min,
        MAX => Reduction::Max,
    }
    color_model: SamplerYcbcrModelConversion -> ColorModel {
        RGB_IDENTITY => ColorModel::Rgb,
        YCBCR_IDENTITY => ColorModel::Ycbcr,
        YCBCR_601 => ColorModel::Bt601,
        YCBCR_709 => ColorModel::Bt709,
        YCBCR_2020 => ColorModel::Bt2020,
    }
    filter: Filter -> Filter {
        NEAREST => Filter::Nearest,
        LINEAR => Filter::Linear,
    }
}

pub fn format(format: vk::Format) -> Result<Format> {
    Format::from_vulkan(format.as_raw()).ok_or_else(|| {
        log::error!("the program uses the format {format:?}, which nagapipe does not have");
        vk::Result::ERROR_FORMAT_NOT_SUPPORTED
    })
}

/// How many 32-bit words a format has, if its channels have 64 bits.
pub fn words_of_wide(format: vk::Format) -> Option<u32> {
    // They come by their number of channels, each as unsigned, signed and float.
    let wide = vk::Format::R64_UINT..=vk::Format::R64G64B64A64_SFLOAT;
    wide.contains(&format).then(|| 2 * ((format.as_raw() - wide.start().as_raw()) as u32 / 3 + 1))
}

/// With the name that messages give its shader.
pub fn stage(stage: vk::ShaderStageFlags) -> Result<(Stage, &'static str)> {
    Ok(match stage {
        vk::ShaderStageFlags::VERTEX => (Stage::Vertex, "vertex"),
        vk::ShaderStageFlags::TESSELLATION_CONTROL => (Stage::TessellationControl, "tessellation control"),
        vk::ShaderStageFlags::TESSELLATION_EVALUATION => (Stage::TessellationEvaluation, "tessellation evaluation"),
        vk::ShaderStageFlags::GEOMETRY => (Stage::Geometry, "geometry"),
        vk::ShaderStageFlags::FRAGMENT => (Stage::Fragment, "fragment"),
        vk::ShaderStageFlags::TASK_EXT => (Stage::Task, "task"),
        vk::ShaderStageFlags::MESH_EXT => (Stage::Mesh, "mesh"),
        _ => {
            log::error!("the program draws with a {stage:?} shader, which nagapipe does not have");
            return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
        }
    })
}

pub fn is_on(switch: vk::Bool32) -> bool {
    switch != vk::FALSE
}

pub fn cull(faces: vk::CullModeFlags) -> Cull {
    Cull { front: faces.contains(vk::CullModeFlags::FRONT), back: faces.contains(vk::CullModeFlags::BACK) }
}

pub fn stencil_face(
    fail: vk::StencilOp,
    pass: vk::StencilOp,
    depth_fail: vk::StencilOp,
    test: vk::CompareOp,
) -> StencilFace {
    StencilFace {
        compare: compare(test),
        fail: stencil_op(fail),
        depth_fail: stencil_op(depth_fail),
        pass: stencil_op(pass),
    }
}

pub fn blend(given: &vk::ColorBlendEquationEXT) -> Blend {
    let equation = |source, target, op| BlendEquation {
        source: blend_factor(source),
        target: blend_factor(target),
        op: blend_op(op),
    };
    Blend {
        color: equation(given.src_color_blend_factor, given.dst_color_blend_factor, given.color_blend_op),
        alpha: equation(given.src_alpha_blend_factor, given.dst_alpha_blend_factor, given.alpha_blend_op),
    }
}

/// In sixteenths of a pixel from its centre.
pub unsafe fn sample_locations<const N: usize>(info: &vk::SampleLocationsInfoEXT) -> [[i8; 2]; N] {
    let given = ffi::slice(info.p_sample_locations, info.sample_locations_count);
    let snap = |along: f32| (along * 16.0).round().clamp(0.0, 15.0) as i8 - 8;
    std::array::from_fn(|sample| given.get(sample).map_or([0; 2], |at| [snap(at.x), snap(at.y)]))
}

pub fn aspects(mask: vk::ImageAspectFlags) -> impl Iterator<Item = Aspect> {
    use vk::ImageAspectFlags as Flag;
    let color = Flag::COLOR | Flag::PLANE_0 | Flag::PLANE_1 | Flag::PLANE_2;
    let table = [(color, Aspect::Color), (Flag::DEPTH, Aspect::Depth), (Flag::STENCIL, Aspect::Stencil)];
    table.into_iter().filter_map(move |(flag, aspect)| mask.intersects(flag).then_some(aspect))
}

/// `count` may be one of Vulkan's `REMAINING` constants.
pub fn span(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count)
}

pub fn rect(&vk::Rect2D { offset, extent }: &vk::Rect2D) -> Rect {
    let cut = |start: i32, size: u32| (start.max(0) as u32, size.saturating_add_signed(start.min(0)));
    let (x, width) = cut(offset.x, extent.width);
    let (y, height) = cut(offset.y, extent.height);
    Rect { x, y, width, height }
}

pub fn viewport(&vk::Viewport { x, y, width, height, min_depth, max_depth }: &vk::Viewport) -> Viewport {
    Viewport { x, y, width, height, depth: [min_depth, max_depth] }
}
