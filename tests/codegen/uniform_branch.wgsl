// What is the same in every lane is computed once, and a branch on it is a real branch that needs no mask.
@group(0) @binding(0) var<uniform> time: f32;

@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {
    var x = p.x;
    for (var t = 0.0; t < time; t += 1.0) {
        x = sqrt(x) + p.y;
    }
    return vec4f(x);
}

// IR: loop({{.*}}uniform f32
// IR: if uniform
// AVX2-DAG: vucomiss
// AVX2-DAG: vaddss
// AVX512-DAG: vucomiss
// NEON-DAG: fcmp s
// NEVER-NOT: {{vblendv|vcmp.*ps|fcmgt|bsl}}
