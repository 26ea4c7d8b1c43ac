//! The shortcuts for pixels whose samples agree, against the long way.

use nagapipe::wgpu::{self, TextureFormat};

use crate::kit::{NAGAPIPE, Pass, Pipeline};

const SIZE: [u32; 2] = [72, 40];

/// Overlapping triangles, of which every other one is opaque on its left.
const TRIANGLES: &str = "
    struct Vertex { @builtin(position) position: vec4f, @location(0) @interpolate(flat) color: vec4f }
    fn random(i: u32) -> vec3f { return vec3f((vec3u(2654435769u, 3242174889u, 2447445413u) * i) >> vec3u(8)) / 16777216; }
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> Vertex {
        return Vertex(vec4f(random(i * i + 1).xy * 3 - 1.5, 0, 1), vec4f(random(i + 9), f32(i / 3 % 2)));
    }
    fn color(v: Vertex) -> vec4f { return vec4f(v.color.rgb, select(0.6, 1.0, v.color.a > 0 && v.position.x < 37)); }
    @fragment fn premultiplied(v: Vertex) -> @location(0) vec4f { return vec4f(color(v).rgb * color(v).a, color(v).a); }";

fn triangles(color: wgpu::BlendComponent) -> wgpu::TextureView {
    let format = TextureFormat::Rgba8Unorm;
    let blend = Some(wgpu::BlendState { color, alpha: wgpu::BlendComponent::OVER });
    let pipeline = Pipeline {
        wgsl: TRIANGLES,
        fragment: Some("premultiplied"),
        multisample: wgpu::MultisampleState { count: 4, ..Default::default() },
        targets: &[Some(wgpu::ColorTargetState { blend, ..format.into() })],
        ..Pipeline::default()
    };
    let target = NAGAPIPE.target(format, SIZE, 4);
    Pass { colors: &[&target], ..Pass::default() }.draw(&NAGAPIPE, |pass| {
        pass.set_pipeline(&pipeline.create(&NAGAPIPE));
        pass.set_blend_constant(wgpu::Color::WHITE);
        pass.draw(0..24, 0..1);
    });
    target
}

/// What some statements add to `sum` for each pixel, from `samples` at `pixel`.
fn resolved(samples: &wgpu::TextureView, statements: &str) -> Vec<[f32; 4]> {
    let [width, height] = SIZE;
    let sums = NAGAPIPE.buffer(&vec![[0f32; 4]; (width * height) as usize]);
    let wgsl = format!(
        "@group(0) @binding(0) var samples: texture_multisampled_2d<f32>;
        @group(0) @binding(1) var<storage, read_write> sums: array<vec4f>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let pixel = id.xy;
            var sum = vec4f();
            {statements}
            sums[id.y * {width} + id.x] = sum;
        }}"
    );
    let resources = [wgpu::BindingResource::TextureView(samples), sums.as_entire_binding()];
    NAGAPIPE.compute(&wgsl, &resources, [width / 8, height / 8, 1]);
    NAGAPIPE.read_buffer(&sums)
}

const ADD_SAMPLE: &str = "{ let s = textureLoad(samples, pixel, i); sum += max(pow(s, vec4f(2.2)), exp2(-s.wzyx)); }";

fn without_a_loop() -> String {
    (0..4).map(|sample| format!("{{ let i = {sample}; {ADD_SAMPLE} }}")).collect()
}

#[test]
fn a_loop_over_samples_gives_what_its_turns_give_apart() {
    let samples = triangles(wgpu::BlendComponent::OVER);
    let expected = resolved(&samples, &without_a_loop());
    assert!(expected.iter().any(|sum| *sum != expected[0]));
    for count in ["4u", "textureNumSamples(samples)"] {
        assert_eq!(resolved(&samples, &format!("for (var i = 0u; i < {count}; i++) {ADD_SAMPLE}")), expected);
    }
}

#[test]
fn a_function_that_is_remembered_from_pixel_to_pixel_has_each_pixels_value() {
    let samples = triangles(wgpu::BlendComponent::OVER);
    let texels = resolved(&samples, "sum = textureLoad(samples, pixel, 2);");
    let powers = resolved(&samples, "sum = pow(textureLoad(samples, pixel, 2), vec4f(f32(pixel.y / 8) + 0.7));");
    for (at, (texel, power)) in (0..).zip(texels.iter().zip(&powers)) {
        let expected = texel.map(|channel| channel.powf((at / SIZE[0] / 8) as f32 + 0.7));
        assert!((0..4).all(|channel| (power[channel] - expected[channel]).abs() < 1e-4), "{power:?} for {texel:?}");
    }
}

#[test]
fn an_opaque_fragment_replaces_what_blending_would() {
    // A factor that is not known to be one takes the long way.
    let by_constant = wgpu::BlendComponent { src_factor: wgpu::BlendFactor::Constant, ..wgpu::BlendComponent::OVER };
    let [short, long] =
        [wgpu::BlendComponent::OVER, by_constant].map(|color| resolved(&triangles(color), &without_a_loop()));
    assert_eq!(short, long);
}
