// Arithmetic stays in whole registers of the chosen width, fused, with no call and no lane taken out.
@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {
    let wave = sin(p.x) * exp2(p.y) + floor(p.x * p.y);
    return vec4f(wave, sqrt(wave), pow(wave, p.x), f32(i32(wave)));
}

// AVX2-DAG: vfmadd{{.*}}ps {{.*}}%ymm
// AVX2-DAG: vroundps {{.*}}%ymm
// AVX2-DAG: vcvttps2dq {{.*}}%ymm
// AVX512-DAG: vfmadd{{.*}}ps {{.*}}%zmm
// AVX512-DAG: vcvttps2dq {{.*}}%zmm
// AVX512VL-DAG: vfmadd{{.*}}ps {{.*}}%ymm
// NEON-DAG: fmla v{{.*}}.4s
// NEON-DAG: frintm v{{.*}}.4s
// NEON-DAG: fcvtzs v{{.*}}.4s
// NEVER-NOT: {{gather|vpextr|vextractps|vcvttss2si|vsqrtss|vdivps|fdiv}}
