// The sampler is inlined, and filters an 8-bit texture in integers.
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var linear: sampler;

@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {
    return textureSample(picture, linear, p.xy * 0.01);
}

// AVX2: vmovhps
// AVX2: vpmaddwd {{.*}}%ymm
// AVX512: {{vpmaddwd|vpdpwssd}} {{.*}}%zmm
// NEON: {{smull|smlal}}
// NEVER-NOT: {{vdivps|fdiv v|idiv|udiv}}
