//! Ray queries, beside a search through every triangle.

use crate::kit::rays::{Model, Triangle};
use crate::kit::{Gpu, NAGAPIPE, Random};
use glam::{Affine3A, DVec3, Mat3, Vec3, vec3};
use nagapipe::wgpu::{self, AccelerationStructureGeometryFlags as Flags};

const CULL_BACK: u32 = 0x10;
const END_ON_FIRST_HIT: u32 = 0x4;
const NOT_OPAQUE: u32 = 0x2;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Ray {
    origin: Vec3,
    flags: u32,
    direction: Vec3,
    mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Found {
    kind: u32,
    instance: u32,
    primitive: u32,
    distance: f32,
    barycentrics: [f32; 2],
    front: u32,
    candidates: u32,
}

fn ray(origin: Vec3, direction: Vec3) -> Ray {
    Ray { origin, flags: 0, direction, mask: 0xFF }
}

/// `on_candidate` has the query as `query`, and its candidate as `hit`.
fn trace(gpu: &Gpu, world: &wgpu::Tlas, rays: &[Ray], on_candidate: &str) -> Vec<Found> {
    let wgsl = format!(
        "enable wgpu_ray_query;
        struct Ray {{ origin: vec3f, flags: u32, direction: vec3f, mask: u32 }}
        struct Found {{ kind: u32, instance: u32, primitive: u32, t: f32, barycentrics: vec2f, front: u32, candidates: u32 }}
        @group(0) @binding(0) var world: acceleration_structure;
        @group(0) @binding(1) var<storage> rays: array<Ray>;
        @group(0) @binding(2) var<storage, read_write> found: array<Found>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
            let ray = rays[id.x];
            var query: ray_query;
            rayQueryInitialize(&query, world, RayDesc(ray.flags, ray.mask, 0.0, 1000.0, ray.origin, ray.direction));
            var candidates = 0u;
            while rayQueryProceed(&query) {{
                let hit = rayQueryGetCandidateIntersection(&query);
                candidates++;
                {on_candidate}
            }}
            let hit = rayQueryGetCommittedIntersection(&query);
            found[id.x] = Found(
                hit.kind, hit.instance_index, hit.primitive_index, hit.t, hit.barycentrics, u32(hit.front_face), candidates
            );
        }}"
    );
    let [given, found] = [rays; 2].map(|rays| gpu.buffer(rays));
    let resources = [world.as_binding(), given.as_entire_binding(), found.as_entire_binding()];
    gpu.compute(&wgsl, &resources, [rays.len().div_ceil(64) as u32, 1, 1]);
    gpu.read_buffer(&found)
}

fn point(random: &mut Random, reach: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| random.between(-reach, reach)))
}

/// Skewed, mirrored and masked instances of a heap of triangles, and rays through them.
struct Heap {
    triangles: Vec<Triangle>,
    transforms: Vec<Affine3A>,
    rays: Vec<Ray>,
}

impl Heap {
    fn new(seed: u64, triangles: usize, instances: usize) -> Self {
        let random = &mut Random(seed);
        let triangle = |random: &mut Random| {
            let centre = point(random, 1.0);
            let size = random.pick(&[0.1, 0.3, 0.3, 1.0]);
            [(); 3].map(|()| (centre + point(random, size)).to_array())
        };
        let transform = |random: &mut Random| {
            let skew = Mat3::from_cols(point(random, 0.3), point(random, 0.3), point(random, 0.3));
            let mirror = Mat3::from_diagonal(vec3(1.0, random.pick(&[1.0, -1.0]), 1.0));
            Affine3A::from_mat3_translation(mirror + skew, point(random, 2.0))
        };
        let aimed = |random: &mut Random| {
            let origin = point(random, 4.0);
            let flags = random.pick(&[0, CULL_BACK, NOT_OPAQUE]);
            Ray { flags, mask: random.pick(&[0xFF, 1, 6]), ..ray(origin, point(random, 1.5) - origin) }
        };
        Self {
            triangles: (0..triangles).map(|_| triangle(random)).collect(),
            transforms: (0..instances).map(|_| transform(random)).collect(),
            rays: (0..500).map(|_| aimed(random)).collect(),
        }
    }

    fn mask(instance: usize) -> u32 {
        1 << (instance % 3)
    }

    /// Where opacity is turned off, only odd triangles are solid.
    fn trace(&self, gpu: &Gpu, rays: &[Ray]) -> Vec<Found> {
        let model = Model::triangles(gpu, &self.triangles, Flags::OPAQUE);
        let instance = |(at, &transform)| {
            let mut instance = model.placed(transform);
            instance.mask = Self::mask(at) as u8;
            instance
        };
        let world = gpu.world(self.transforms.iter().enumerate().map(instance).collect());
        trace(gpu, &world, rays, "if hit.primitive_index % 2u == 1u { rayQueryConfirmIntersection(&query); }")
    }

    fn search(&self, ray: &Ray) -> Option<Found> {
        let instances = self.transforms.iter().enumerate().filter(|(at, _)| Self::mask(*at) & ray.mask != 0);
        let hits = instances.flat_map(|(instance, transform)| {
            let back = transform.as_daffine3().inverse();
            let origin = back.transform_point3(ray.origin.into());
            let direction = back.transform_vector3(ray.direction.into());
            let solid = (0..).zip(&self.triangles).filter(|(at, _)| ray.flags != NOT_OPAQUE || at % 2 == 1);
            solid.filter_map(move |(primitive, triangle)| {
                let [a, b, c] = triangle.map(|corner| DVec3::from(Vec3::from(corner)));
                let system = glam::DMat3::from_cols(b - a, c - a, -direction);
                let [u, v, t] = (system.inverse() * (origin - a)).to_array().map(|number| number as f32);
                let front = u32::from(system.determinant() > 0.0);
                let is_hit = u >= 0.0 && v >= 0.0 && u + v <= 1.0 && t > 0.0 && (front == 1 || ray.flags != CULL_BACK);
                let instance = instance as u32;
                is_hit.then_some(Found {
                    kind: 1,
                    instance,
                    primitive,
                    distance: t,
                    barycentrics: [u, v],
                    front,
                    candidates: 0,
                })
            })
        });
        hits.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }
}

/// For the digests. With the first hit and the count of candidates, it shows the order of the traversal too.
pub fn hits(gpu: &Gpu) -> Vec<u8> {
    let heap = Heap::new(9, 6000, 20);
    let hasty = heap.rays.iter().map(|ray| Ray { flags: ray.flags | END_ON_FIRST_HIT, ..*ray });
    bytemuck::cast_slice(&heap.trace(gpu, &Vec::from_iter(hasty.chain(heap.rays.iter().copied())))).to_vec()
}

#[test]
fn a_ray_finds_the_nearest_triangle_that_its_flags_and_mask_allow() {
    for (seed, triangles, instances) in [(1, 5, 1), (2, 9, 30), (3, 300, 3)] {
        let heap = Heap::new(seed, triangles, instances);
        let found = heap.trace(&NAGAPIPE, &heap.rays);
        assert!(found.iter().any(|found| found.kind == 1) && found.iter().any(|found| found.kind == 0));
        for (ray, found) in heap.rays.iter().zip(found) {
            let Some(expected) = heap.search(ray) else {
                assert_eq!(found.kind, 0);
                continue;
            };
            let exact = |hit: Found| [hit.kind, hit.instance, hit.primitive, hit.front];
            let rounded = |hit: Found| vec3(hit.distance, hit.barycentrics[0], hit.barycentrics[1]);
            assert_eq!(exact(found), exact(expected));
            assert!(rounded(found).abs_diff_eq(rounded(expected), 1e-3), "{found:?} is not {expected:?}");
        }
    }
}

#[test]
fn a_ray_through_a_shared_edge_or_vertex_hits_exactly_one_triangle() {
    const SIDE: u32 = 12;
    let gpu = &*NAGAPIPE;
    for step in [1.0, 0.1, 1e-4] {
        let at = |x: f32, y: f32| vec3(x - 6.0, y - 6.0, 0.25 * x) * step;
        let cells = (0..SIDE * SIDE).map(|cell| [cell % SIDE, cell / SIDE].map(|n| n as f32));
        let halves =
            |[x, y]: [f32; 2]| [at(x + 1.0, y), at(x, y + 1.0)].map(|side| [at(x, y), side, at(x + 1.0, y + 1.0)]);
        let triangles = Vec::from_iter(cells.flat_map(halves).map(|corners| corners.map(Vec3::into)));
        let world = gpu.world(vec![Model::triangles(gpu, &triangles, Flags::empty()).in_place()]);

        let inner = (1..2 * SIDE).flat_map(|x| (1..2 * SIDE).map(move |y| at(x as f32 / 2.0, y as f32 / 2.0)));
        let aimed = |target: Vec3| [Vec3::Z, vec3(0.3, -0.2, -0.9)].map(|direction| ray(target - direction, direction));
        let found = trace(gpu, &world, &Vec::from_iter(inner.flat_map(aimed)), "");
        assert!(found.iter().all(|found| found.candidates == 1), "with a step of {step}");
    }
}

#[test]
fn of_triangles_in_one_place_the_first_is_hit() {
    let gpu = &*NAGAPIPE;
    let model = Model::triangles(gpu, &[[[-1.0, -1.0, 2.0], [3.0, -1.0, 2.0], [-1.0, 3.0, 2.0]]; 100], Flags::OPAQUE);
    let world = gpu.world(vec![model.in_place(); 10]);
    for found in trace(gpu, &world, &[ray(Vec3::ZERO, Vec3::Z), ray(4.0 * Vec3::Z, -Vec3::Z)], "") {
        assert_eq!((found.kind, found.instance, found.primitive, found.distance), (1, 0, 0, 2.0));
    }
}

#[test]
fn each_box_on_a_ray_is_a_candidate_until_a_hit_hides_it() {
    let gpu = &*NAGAPIPE;
    let row = Vec::from_iter((1..=200).map(|z| [[-1.0, -1.0, z as f32], [1.0, 1.0, z as f32 + 0.5]]));
    let world = gpu.world(vec![Model::boxes(gpu, &row).in_place()]);
    let rays = [ray(Vec3::ZERO, Vec3::Z), ray(2.0 * Vec3::X, Vec3::Z)];
    let summary = |on_candidate| trace(gpu, &world, &rays, on_candidate).into_iter().map(|it| (it.kind, it.candidates));
    assert!(summary("").eq([(0, 200), (0, 0)]));
    assert!(
        summary("if hit.primitive_index == 9u { rayQueryGenerateIntersection(&query, 10.25); }").eq([(2, 10), (0, 0)])
    );
    assert!(summary("rayQueryTerminate(&query);").eq([(0, 1), (0, 0)]));
}

#[test]
fn wild_rays_triangles_and_transforms_hit_nothing_and_spare_the_rest() {
    let gpu = &*NAGAPIPE;
    let good = [[-1.0, -1.0, 2.0], [3.0, -1.0, 2.0], [-1.0, 3.0, 2.0]];
    let wild = [f32::NAN, f32::INFINITY, f32::MAX, 0.0];
    let triangles = [&wild.map(|number| [[number; 3], [0.0; 3], [number; 3]]).repeat(10)[..], &[good]].concat();
    let model = Model::triangles(gpu, &triangles, Flags::OPAQUE);
    let instances =
        [f32::NAN, f32::INFINITY, 0.0, 1.0].map(|scale| model.placed(Affine3A::from_scale(Vec3::splat(scale))));
    let rays = wild.map(|number| [ray(Vec3::splat(number), -Vec3::Z), ray(Vec3::Z, vec3(number, number, 0.0))]);
    let found =
        trace(gpu, &gpu.world(instances.into()), &[rays.as_flattened(), &[ray(Vec3::ZERO, Vec3::Z)]].concat(), "");
    let (last, others) = found.split_last().unwrap();
    assert!(others.iter().all(|found| found.kind == 0));
    assert_eq!((last.kind, last.instance, last.primitive), (1, 3, 40));
}

#[test]
fn a_lone_instance_that_is_scaled_to_nothing_has_no_candidates() {
    let gpu = &*NAGAPIPE;
    let model = Model::boxes(gpu, &[[[-1.0; 3], [1.0; 3]]]);
    let world = gpu.world(vec![model.placed(Affine3A::from_scale(Vec3::ZERO))]);
    assert_eq!(trace(gpu, &world, &[ray(vec3(5.0, 0.0, 0.0), Vec3::Z)], "")[0].candidates, 0);
}

#[test]
fn a_ray_that_overflows_in_a_tiny_instance_goes_on_to_the_next() {
    let gpu = &*NAGAPIPE;
    let model = Model::boxes(gpu, &[[[-1.0; 3], [1.0; 3]]]);
    let tiny = model.placed(Affine3A::from_scale(Vec3::splat(1e-37)));
    let behind = model.placed(Affine3A::from_translation(Vec3::splat(10.0)));
    let rays = [ray(Vec3::splat(-100.0), Vec3::ONE)];
    let on_candidate = "if hit.instance_index == 1u { rayQueryGenerateIntersection(&query, 110.0); }";
    let found = trace(gpu, &gpu.world(vec![tiny, behind]), &rays, on_candidate)[0];
    assert_eq!((found.kind, found.instance), (2, 1));
}

#[test]
fn a_ray_along_an_axis_meets_a_box_however_far_out_both_are() {
    let gpu = &*NAGAPIPE;
    let world = gpu.world(vec![Model::boxes(gpu, &[[[-1e36, -1.0, 1.0], [1e36, 1.0, 2.0]]]).in_place()]);
    let rays = [1e15, -1e20, 1e35, 2e36].map(|x| ray(vec3(x, 0.0, 0.0), Vec3::Z));
    assert!(trace(gpu, &world, &rays, "").iter().map(|found| found.candidates).eq([1, 1, 1, 0]));
}
