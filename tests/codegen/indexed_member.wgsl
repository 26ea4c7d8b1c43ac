// A large struct stays in registers if only a small member of it is indexed.
struct Surface {
    bases: array<mat4x4f, 2>,
    tints: array<f32, 2>,
}

@fragment fn main(@builtin(position) p: vec4f) -> @location(0) vec4f {
    var surface: Surface;
    surface.bases[1][2] = p;
    surface.tints[u32(p.x)] = p.y;
    return surface.bases[1][2] * surface.tints[u32(p.y)];
}

// IR-NOT: load owned {{.*}} + [0, 4
// IR: select
// IR-NOT: load owned
