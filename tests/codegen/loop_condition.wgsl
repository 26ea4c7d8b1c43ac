// The uniform half of a loop's condition is a branch of its own, and takes no part in the mask.
@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {
    var t = 0.0;
    for (var i = 0; i < 80 && t < p.x; i++) { t += sqrt(t + p.y); }
    return vec4f(t);
}

// IR: varying f32, %{{[0-9]+}}: uniform i32) from
// IR-NOT: = and
// IR: if uniform
// IR-NOT: = and
// IR: if varying
