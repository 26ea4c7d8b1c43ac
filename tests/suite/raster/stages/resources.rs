//! What the digests draw with the resources and operations that WebGPU lacks.

use std::sync::Arc;

use nagapipe::internal::device::{Device, Resource, Sampler, SamplerState, TextureShape, TextureView, ViewRange};
use nagapipe::internal::format::Format;
use nagapipe::internal::pipeline::state::Topology;
use nagapipe::internal::pipeline::texture::{
    AddressMode, ColorModel, Filter, Reduction, ViewDimension, YcbcrConversion,
};

use super::rig::Case;
use super::scenes::SCATTERED;
use crate::kit::Random;
use crate::texture::lab::{buffer, filled};

/// Small triangles, whose fragments start with the colour `tint`.
fn shaded(declarations: &str, body: &str) -> Case {
    let fragment = format!(
        "{declarations}
        layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color;
        void main() {{ color = tint; {body} }}"
    );
    Case::new(Topology::Triangles, 1500, SCATTERED, &fragment)
}

fn subgroups() -> Case {
    let extensions =
        ["arithmetic", "ballot", "quad"].map(|name| format!("#extension GL_KHR_shader_subgroup_{name} : require\n"));
    let body = "if (fract(tint.x * 40) > 0.3) color.x = subgroupInclusiveAdd(tint.y) / 4;
        color.yz = vec2(subgroupBallot(fract(tint.y * 30) > 0.5).x / 15.0, subgroupQuadSwapDiagonal(tint.x));";
    shaded(&extensions.concat(), body)
}

/// No result depends on the order of the operations.
fn atomics() -> Case {
    let declarations = "#extension GL_ARB_gpu_shader_int64 : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_shader_atomic_float2 : require
        #extension GL_EXT_shader_atomic_float : require
        layout(binding = 0) buffer Longs { uint64_t longs[]; };
        layout(binding = 0) buffer Floats { float floats[]; };";
    let body = "uint x = uint(gl_FragCoord.x), bits = floatBitsToUint(tint.y);
        atomicXor(memory[x], bits); atomicMax(floats[100 + x], tint.x); atomicAdd(floats[200 + x], floor(9 * tint.x));
        atomicAdd(longs[200 + x], uint64_t(bits) << 9); atomicMax(longs[300 + x], uint64_t(bits) * bits);";
    shaded(declarations, body)
}

fn noise() -> impl Iterator<Item = u8> {
    let mut random = Random(3);
    std::iter::repeat_with(move || random.below(256) as u8)
}

/// Some of its loads are past the end of the buffer at `address`.
fn addressed(address: u64) -> Case {
    let declarations = "#extension GL_EXT_buffer_reference_uvec2 : require
        layout(buffer_reference) buffer Words { uint words[]; };
        layout(binding = 1) buffer Root { Words table; };";
    let pointer = Resource::Buffer(buffer(&address.to_ne_bytes()));
    shaded(declarations, "color = unpackUnorm4x8(table.words[uint(tint.x * 300)]);").reading(pointer)
}

fn sampled(ty: &str, coordinates: &str, view: Arc<TextureView>, state: SamplerState) -> Case {
    let body = format!("color = texture(picture, {coordinates});");
    let case = shaded(&format!("layout(binding = 1) uniform {ty} picture;"), &body);
    case.reading(Resource::Combined(view, Sampler::new(&state)))
}

fn samplers() -> [(&'static str, Case); 4] {
    let shape = TextureShape { layers: 6, levels: 3, ..TextureShape::flat(Format::Rgba8Unorm, 12, 12) };
    let texture = filled(shape, noise());
    let view = |dimension| TextureView::new(&texture, &ViewRange::whole(&shape, dimension));
    let linear =
        SamplerState { magnify: Filter::Linear, minify: Filter::Linear, mipmap: Filter::Linear, ..Default::default() };
    let flat = |state| sampled("sampler2DArray", "tint.xyz * 9 - 3", view(ViewDimension::D2Array), state);
    let address = [AddressMode::MirrorClampToEdge, AddressMode::ClampToBorder, AddressMode::Repeat];
    let faces = SamplerState { seamless: false, ..linear };

    let planes = [(Format::R8Unorm, 12), (Format::Rg8Unorm, 6)];
    let planes = planes.map(|(format, side)| filled(TextureShape::flat(format, side, side), noise()));
    let conversion = YcbcrConversion { model: ColorModel::Bt709, narrow_range: true, cosited: [true, false] };
    let range = ViewRange::whole(planes[0].shape(), ViewDimension::D2);
    let video = TextureView::ycbcr(&planes.each_ref(), &range, conversion);
    [
        ("borders", flat(SamplerState { address, border: [0.1, 0.9, 0.4, 1.0].map(f32::to_bits), ..linear })),
        (
            "greatest texel",
            flat(SamplerState { address: [AddressMode::Repeat; 3], reduction: Reduction::Max, ..linear }),
        ),
        ("cube with seams", sampled("samplerCube", "tint.xyz - 0.6", view(ViewDimension::Cube), faces)),
        ("video", sampled("sampler2D", "tint.xy", video, linear)),
    ]
}

/// Each scene's name and bytes.
pub fn draw(device: &Device) -> Vec<(String, Vec<u8>)> {
    let table = buffer(&Vec::from_iter(noise().take(1024)));
    let address = device.buffer_address(table).unwrap();
    let cases =
        [("fragment subgroups", subgroups()), ("atomics", atomics()), ("buffer addresses", addressed(address.get()))];
    let draw = |(name, case): (&str, Case)| {
        let outcome = case.run_on(device);
        assert!(outcome.lit() > 1000, "{name}");
        (name.to_string(), outcome.bytes())
    };
    cases.into_iter().chain(samplers()).map(draw).collect()
}
