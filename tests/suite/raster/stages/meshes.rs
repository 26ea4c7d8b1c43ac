//! Task and mesh shaders.

use nagapipe::internal::device::{Layers, Rect, Set, Statistic};
use nagapipe::internal::pipeline::state::ProvokingVertex;
use nagapipe::internal::shader::Stage;
use nagapipe::wgpu::{self, TextureFormat};

use super::rig::{Case, DEVICE, SIDE, WHITE, viewport};
use crate::kit::{NAGAPIPE, Pass};

const SHOW_ID: &str = "layout(location = 0) out vec4 color; void main() { color = unpackUnorm4x8(gl_PrimitiveID); }";

/// A mesh shader of one invocation, which sets the vertices of a triangle over the whole picture before `body`.
fn covering(body: &str) -> String {
    format!(
        "layout(local_size_x = 1) in; layout(triangles, max_vertices = 3, max_primitives = 4) out;
        void main() {{
            for (int i = 0; i < 3; i++) gl_MeshVerticesEXT[i].gl_Position = at(i % 2 * 200, i / 2 * 200);
            for (int i = 0; i < 4; i++) gl_PrimitiveTriangleIndicesEXT[i] = uvec3(0, 1, 2);
            {body}
        }}"
    )
}

/// A mesh shader that draws the point `pixel` of the picture, counted row by row, as `id`.
fn dot(declarations: &str, pixel: &str, id: &str) -> String {
    format!(
        "layout(local_size_x = 1) in; layout(points, max_vertices = 1, max_primitives = 1) out; {declarations}
        void main() {{
            SetMeshOutputsEXT(1, 1);
            gl_MeshVerticesEXT[0].gl_Position = at(({pixel}) % 96 + 0.5, ({pixel}) / 96 + 0.5);
            gl_PrimitivePointIndicesEXT[0] = 0;
            gl_MeshPrimitivesEXT[0].gl_PrimitiveID = int({id});
        }}"
    )
}

#[test]
fn primitives_that_share_their_vertices_keep_their_own_layers_viewports_and_ids() {
    let body = "SetMeshOutputsEXT(3, 4);
        for (int i = 0; i < 4; i++) {
            gl_MeshPrimitivesEXT[i].gl_Layer = i / 2;
            gl_MeshPrimitivesEXT[i].gl_ViewportIndex = i % 2 * 99;
            gl_MeshPrimitivesEXT[i].gl_PrimitiveID = 10 + i;
            gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = i == 2;
        }";
    let outcome = Case::of_meshes([1; 3], &covering(body), SHOW_ID)
        .set(Set::Viewport(0, viewport(Rect { x: 0, y: 0, width: 10, height: 10 })))
        .set(Set::Viewport(15, viewport(Rect { x: 70, y: 0, width: 20, height: 10 })))
        .change(|case| case.layers = Layers::Count(2))
        .run();
    assert_eq!([(5, 0), (80, 0), (5, 1), (80, 1)].map(|(x, layer)| outcome.pixel(x, 5, layer)), [10, 11, 0, 13]);
    assert_eq!(outcome.lit(), 500);
}

#[test]
fn a_lines_flat_values_are_its_provoking_vertexs() {
    let mesh = "layout(local_size_x = 2) in; layout(lines, max_vertices = 2, max_primitives = 1) out;
        layout(location = 0) flat out uint end[];
        void main() {
            SetMeshOutputsEXT(2, 1);
            gl_MeshVerticesEXT[gl_LocalInvocationIndex].gl_Position = at(gl_LocalInvocationIndex * 50, 3.5);
            end[gl_LocalInvocationIndex] = gl_LocalInvocationIndex + 1;
            gl_PrimitiveLineIndicesEXT[0] = uvec2(1, 0);
        }";
    let fragment = "layout(location = 0) flat in uint end; layout(location = 0) out vec4 color;
        void main() { color = unpackUnorm4x8(end); }";
    for (provoking, end) in [(ProvokingVertex::First, 2), (ProvokingVertex::Last, 1)] {
        let case = Case::of_meshes([1; 3], mesh, fragment);
        let outcome = case.change(|case| case.state.primitive.provoking_vertex = provoking).run();
        assert_eq!((outcome.pixel(20, 3, 0), outcome.lit()), (end, 50));
    }
}

#[test]
fn each_task_runs_once_and_its_meshes_get_its_payload_and_are_drawn_in_order() {
    let task = "layout(local_size_x = 20) in; taskPayloadSharedEXT uint task; shared uint arrived;
        void main() {
            task = gl_WorkGroupID.x + 50 * gl_WorkGroupID.y;
            atomicAdd(arrived, 1);
            barrier();
            if (gl_LocalInvocationIndex == 19) atomicAdd(memory[task], arrived);
            EmitMeshTasksEXT(3, 2, (200 - task) % 25);
        }";
    let number = "gl_WorkGroupID.x + gl_NumWorkGroups.x * (gl_WorkGroupID.y + 2 * gl_WorkGroupID.z)";
    let mesh = dot("taskPayloadSharedEXT uint task;", number, "task + 1");
    let outcome = Case::of_meshes([50, 4, 1], &mesh, SHOW_ID).with(Stage::Task, task).run();
    let meshes = |task: u32| 6 * ((200 - task) % 25);
    let last_to_draw = |pixel| (0..200).rfind(|&task| pixel < meshes(task)).map_or(0, |task| task + 1);
    assert_eq!(outcome.pixels, Vec::from_iter((0..SIDE * SIDE).map(last_to_draw)));
    assert_eq!(outcome.memory[..201], [vec![20; 200], vec![0]].concat());
    let counts = [Statistic::TaskInvocations, Statistic::MeshInvocations].map(|it| outcome.statistics[it as usize]);
    assert_eq!(counts, [200 * 20, (0..200).map(meshes).sum()]);
}

#[test]
fn each_view_runs_the_mesh_shader_again() {
    let case = Case::of_meshes([1; 3], &dot("", "gl_ViewIndex", "7"), SHOW_ID);
    let outcome = case.change(|case| case.layers = Layers::Views(0b101)).run();
    assert_eq!((outcome.pixel(0, 0, 0), outcome.pixel(2, 0, 2), outcome.lit()), (7, 7, 2));
}

#[test]
fn wild_counts_are_cut_and_wild_indices_drop_their_primitive() {
    let body = "uint wild = memory[0] - 1;
        SetMeshOutputsEXT(wild, wild);
        gl_MeshVerticesEXT[wild / 8].gl_Position = vec4(0);
        gl_PrimitiveTriangleIndicesEXT[wild / 9] = uvec3(0);
        for (int i = 0; i < 4; i++) gl_MeshPrimitivesEXT[i].gl_PrimitiveID = 1 + i;
        gl_PrimitiveTriangleIndicesEXT[2] = uvec3(0, 1, 3);
        gl_PrimitiveTriangleIndicesEXT[3] = uvec3(wild, 1, 2);";
    let outcome = Case::of_meshes([1; 3], &covering(body), SHOW_ID).run();
    assert_eq!(outcome.pixels, vec![2; (SIDE * SIDE) as usize]);
}

#[test]
fn more_workgroups_than_the_limits_allow_are_none() {
    let mesh = &dot("", "0", "1");
    for wild @ [x, y, z] in [[65536, 1, 1], [2048, 2048, 2], [1 << 31, 2, 1], [u32::MAX; 3]] {
        assert_eq!(Case::of_meshes(wild, mesh, WHITE).run().lit(), 0);
        let task = format!("layout(local_size_x = 1) in; void main() {{ EmitMeshTasksEXT({x}u, {y}u, {z}u); }}");
        assert_eq!(Case::of_meshes([1; 3], mesh, WHITE).with(Stage::Task, &task).run().lit(), 0);
    }
}

#[test]
fn a_mesh_shader_beside_a_vertex_shader_is_refused() {
    let case = Case::of_meshes([1; 3], &dot("", "0", "1"), WHITE).with(Stage::Vertex, "void main() {}");
    assert!(case.pipeline(&DEVICE).unwrap_err().to_string().contains("task and mesh shaders go with no other"));
}

#[test]
fn wgpu_draws_meshes_from_counted_indirect_arguments() {
    let wgsl = "enable wgpu_mesh_shader;
        struct Point { @builtin(position) position: vec4f }
        struct Dot { @builtin(point_index) index: u32, @per_primitive @location(0) @interpolate(flat) count: u32 }
        struct Mesh {
            @builtin(vertices) points: array<Point, 1>, @builtin(vertex_count) point_count: u32,
            @builtin(primitives) dots: array<Dot, 1>, @builtin(primitive_count) dot_count: u32,
        }
        var<workgroup> mesh: Mesh;
        @mesh(mesh) @workgroup_size(1)
        fn place(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) all: vec3u) {
            mesh = Mesh(array(Point(vec4f(f32(id.x) / 2 - 0.75, 0, 0, 1))), 1, array(Dot(0, all.x)), 1);
        }
        @fragment fn shade(@per_primitive @location(0) @interpolate(flat) count: u32) -> @location(0) u32 {
            return count;
        }";
    let gpu = &*NAGAPIPE;
    let points = wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() };
    let pipeline = gpu.mesh_pipeline(&gpu.shader(wgsl), false, TextureFormat::R32Uint, points, None);
    let target = gpu.target(TextureFormat::R32Uint, [4, 1], 1);
    let arguments = gpu.buffer(&[[3, 1, 1], [u32::MAX; 3], [2, 1, 1], [4, 1, 1]]);
    Pass { colors: &[&target], ..Default::default() }.draw(gpu, |pass| {
        pass.set_pipeline(&pipeline);
        pass.multi_draw_mesh_tasks_indirect_count(&arguments, 0, &arguments, 0, 4);
    });
    assert_eq!(gpu.read::<u32>(&target), [2, 2, 3, 0]);
}
