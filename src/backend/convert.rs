//! wgpu's small types as the device's.

use wgpu::{hal, wgt};

use crate::device::{ClearColor, SamplerState};
use crate::format::{ChannelType, Format};
use crate::pipeline::state::*;
use crate::pipeline::texture::{AddressMode, Filter, Swizzle, ViewDimension};

/// Declares a conversion between two enums, as one table.
macro_rules! tables {
    ($($name:ident: $from:ident -> $to:ty { $($key:ident $(| $also:ident)* => $value:expr,)+ })+) => {$(
        pub fn $name(value: wgt::$from) -> $to {
            match value {
                $(wgt::$from::$key $(| wgt::$from::$also)* => $value,)+
            }
        }
    )+};
}

tables! {
    compare: CompareFunction -> Compare {
        Never => Compare::Never,
        Less => Compare::Less,
        Equal => Compare::Equal,
        LessEqual => Compare::LessEqual,
        Greater => Compare::Greater,
        NotEqual => Compare::NotEqual,
        GreaterEqual => Compare::GreaterEqual,
        Always => Compare::Always,
    }
    topology: PrimitiveTopology -> Topology {
        PointList => Topology::Points,
        LineList => Topology::Lines,
        LineStrip => Topology::LineStrip,
        TriangleList => Topology::Triangles,
        TriangleStrip => Topology::TriangleStrip,
    }
    front_face: FrontFace -> FrontFace {
        Ccw => FrontFace::CounterClockwise,
        Cw => FrontFace::Clockwise,
    }
    polygon_mode: PolygonMode -> PolygonMode {
        Fill => PolygonMode::Fill,
        Line => PolygonMode::Line,
        Point => PolygonMode::Point,
    }
    step: VertexStepMode -> Step {
        Vertex => Step::Vertex,
        Instance => Step::Instance { divisor: 1 },
    }
    index_format: IndexFormat -> crate::device::IndexFormat {
        Uint16 => crate::device::IndexFormat::U16,
        Uint32 => crate::device::IndexFormat::U32,
    }
    stencil_op: StencilOperation -> StencilOp {
        Keep => StencilOp::Keep,
        Zero => StencilOp::Zero,
        Replace => StencilOp::Replace,
        Invert => StencilOp::Invert,
        IncrementClamp => StencilOp::IncrementClamp,
        DecrementClamp => StencilOp::DecrementClamp,
        IncrementWrap => StencilOp::IncrementWrap,
        DecrementWrap => StencilOp::DecrementWrap,
    }
    blend_op: BlendOperation -> BlendOp {
        Add => BlendOp::Add,
        Subtract => BlendOp::Subtract,
        ReverseSubtract => BlendOp::ReverseSubtract,
        Min => BlendOp::Min,
        Max => BlendOp::Max,
    }
    blend_factor: BlendFactor -> BlendFactor {
        Zero => BlendFactor::Zero,
        One => BlendFactor::One,
        Src => BlendFactor::Color(BlendOperand::Source),
        OneMinusSrc => BlendFactor::OneMinusColor(BlendOperand::Source),
        SrcAlpha => BlendFactor::Alpha(BlendOperand::Source),
        OneMinusSrcAlpha => BlendFactor::OneMinusAlpha(BlendOperand::Source),
        Dst => BlendFactor::Color(BlendOperand::Target),
        OneMinusDst => BlendFactor::OneMinusColor(BlendOperand::Target),
        DstAlpha => BlendFactor::Alpha(BlendOperand::Target),
        OneMinusDstAlpha => BlendFactor::OneMinusAlpha(BlendOperand::Target),
        SrcAlphaSaturated => BlendFactor::SourceAlphaSaturated,
        Constant => BlendFactor::Color(BlendOperand::Constant),
        OneMinusConstant => BlendFactor::OneMinusColor(BlendOperand::Constant),
        Src1 => BlendFactor::Color(BlendOperand::SecondSource),
        OneMinusSrc1 => BlendFactor::OneMinusColor(BlendOperand::SecondSource),
        Src1Alpha => BlendFactor::Alpha(BlendOperand::SecondSource),
        OneMinusSrc1Alpha => BlendFactor::OneMinusAlpha(BlendOperand::SecondSource),
    }
    view_dimension: TextureViewDimension -> ViewDimension {
        D1 => ViewDimension::D1,
        D2 => ViewDimension::D2,
        D2Array => ViewDimension::D2Array,
        Cube => ViewDimension::Cube,
        CubeArray => ViewDimension::CubeArray,
        D3 => ViewDimension::D3,
    }
    swizzle: ComponentSwizzle -> Swizzle {
        Zero => Swizzle::Zero,
        One => Swizzle::One,
        R => Swizzle::Red,
        G => Swizzle::Green,
        B => Swizzle::Blue,
        A => Swizzle::Alpha,
    }
    address_mode: AddressMode -> AddressMode {
        ClampToEdge => AddressMode::ClampToEdge,
        Repeat => AddressMode::Repeat,
        MirrorRepeat => AddressMode::MirrorRepeat,
        ClampToBorder => AddressMode::ClampToBorder,
    }
    filter: FilterMode -> Filter {
        Nearest => Filter::Nearest,
        Linear => Filter::Linear,
    }
    mipmap_filter: MipmapFilterMode -> Filter {
        Nearest => Filter::Nearest,
        Linear => Filter::Linear,
    }
    border: SamplerBorderColor -> [f32; 4] {
        TransparentBlack | Zero => [0.0; 4],
        OpaqueBlack => [0.0, 0.0, 0.0, 1.0],
        OpaqueWhite => [1.0; 4],
    }
}

pub fn format(format: wgt::TextureFormat) -> Format {
    Format::from_wgpu(format).expect("the adapter reports no format that the table lacks")
}

pub fn clear_color(wgt::Color { r, g, b, a }: wgt::Color, format: Format) -> ClearColor {
    [r, g, b, a].map(|value| match format.channel_type() {
        ChannelType::Float => (value as f32).to_bits(),
        ChannelType::Uint => value as u32,
        ChannelType::Sint => value as i32 as u32,
    })
}

pub fn sampler(sampler: &hal::SamplerDescriptor) -> SamplerState {
    SamplerState {
        address: sampler.address_modes.map(address_mode),
        magnify: filter(sampler.mag_filter),
        minify: filter(sampler.min_filter),
        mipmap: mipmap_filter(sampler.mipmap_filter),
        min_lod: sampler.lod_clamp.start,
        max_lod: sampler.lod_clamp.end,
        max_anisotropy: sampler.anisotropy_clamp.into(),
        compare: sampler.compare.map(compare),
        border: sampler.border_color.map_or([0.0; 4], border).map(f32::to_bits),
        ..SamplerState::default()
    }
}
