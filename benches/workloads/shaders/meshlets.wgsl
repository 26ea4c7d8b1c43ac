// Meshlets as engines keep them: a list of vertices, and triangles of three bytes that count within it.

struct Meshlet {
    first_vertex: u32,
    vertices: u32,
    first_triangle: u32,
    triangles: u32,
}

// Two for each vertex: its position, normal and uv.
@group(0) @binding(1) var<storage> attributes: array<vec4f>;
@group(0) @binding(2) var<storage> meshlets: array<Meshlet>;
@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var<storage> triangles: array<u32>;

fn fetch(index: u32) -> Vertex {
    let low = attributes[2u * indices[index]];
    let high = attributes[2u * indices[index] + 1u];
    return Vertex(low.xyz, vec3f(low.w, high.xy), high.zw);
}

var<task_payload> visible: array<u32, 32>;
var<workgroup> kept: atomic<u32>;

// Drops the meshlets whose middle faces well away.
@task @payload(visible) @workgroup_size(32)
fn cull(@builtin(global_invocation_id) id: vec3u) -> @builtin(mesh_task_size) vec3u {
    // lavapipe leaves a task's workgroup memory as it was.
    atomicStore(&kept, 0u);
    workgroupBarrier();
    let middle = fetch(meshlets[id.x].first_vertex + 36u);
    if dot(middle.normal, normalize(middle.position - globals.eye)) < 0.5 {
        visible[atomicAdd(&kept, 1u)] = id.x;
    }
    workgroupBarrier();
    return vec3u(atomicLoad(&kept), 1u, 1u);
}

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) world: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
}

struct Triangle {
    @builtin(triangle_indices) corners: vec3u,
}

struct Mesh {
    @builtin(vertices) vertices: array<Varyings, 64>,
    @builtin(primitives) triangles: array<Triangle, 124>,
    @builtin(vertex_count) vertex_count: u32,
    @builtin(primitive_count) triangle_count: u32,
}

var<workgroup> mesh: Mesh;

@mesh(mesh) @payload(visible) @workgroup_size(64)
fn unpack(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let meshlet = meshlets[visible[group.x]];
    mesh.vertex_count = meshlet.vertices;
    mesh.triangle_count = meshlet.triangles;
    if local < meshlet.vertices {
        let in = fetch(meshlet.first_vertex + local);
        mesh.vertices[local] = Varyings(globals.camera * vec4f(in.position, 1.0), in.position, in.normal, in.uv);
    }
    for (var at = local; at < meshlet.triangles; at += 64u) {
        mesh.triangles[at].corners = unpack4xU8(triangles[meshlet.first_triangle + at]).xyz;
    }
}

@fragment
fn shade(in: Varyings) -> @location(0) vec4f {
    return vec4f(lit(vec3f(0.9, 0.3 + 0.5 * abs(2.0 * in.uv.x - 1.0), 0.3), in.world, normalize(in.normal), 1.0), 1.0);
}
