// A loop that lanes leave one by one tests its whole mask at once.
@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {
    var x = p.x;
    while x > p.y {
        x = sqrt(x);
    }
    return vec4f(x);
}

// IR: divergent block
// IR: loop(
// AVX2: {{vtestps|vptest|vmovmskps}} {{.*}}%ymm
// AVX512: {{kortest|ktest}}
// NEON: {{umaxv|uminv|addv|umaxp}}
// NEVER-NOT: {{vpack|vpextr|vextractps|sqrtss}}
