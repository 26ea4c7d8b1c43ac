// The test fills in each `$` name.
struct Vertex {
    @location(0) position: vec4f,
    @location(1) color: vec4f,
    @location(2) shift: vec2f,
    @builtin(vertex_index) index: u32,
    @builtin(instance_index) instance: u32,
}

struct Shaded {
    @builtin(position) position: vec4f,
    @location(0) @interpolate($interpolation) color: vec4f,
    @location(1) @interpolate(flat) ids: vec2u,
    $vertex_outputs
}

struct Fragment {
    @builtin(position) position: vec4f,
    @location(0) @interpolate($interpolation) color: vec4f,
    @location(1) @interpolate(flat) ids: vec2u,
    @builtin(front_facing) front: bool,
    $inputs
}

struct Outputs {
    $outputs
}

@group(0) @binding(0) var<uniform> tint: vec4f;
var<immediate> opacity: f32;

@vertex
fn place(in: Vertex) -> Shaded {
    var out: Shaded;
    out.position = in.position + vec4f(in.shift * in.position.w, 0.0, 0.0);
    out.color = in.color * tint;
    out.ids = vec2u(in.index, in.instance);
    $vertex
    return out;
}

@fragment
fn shade(in: Fragment) -> Outputs {
    var out: Outputs;
    var color = vec4f(in.color.rgb, in.color.a * opacity);
    let pixel = vec2u(in.position.xy);
    $fragment
    $writes
    return out;
}
