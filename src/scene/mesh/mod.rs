//! Reads OBJ, PLY, STL and glTF into one list of vertices in world space, with a run of indices for each material.

mod gltf;
mod material;
mod mtl;
mod obj;
mod ply;
mod primitive;
mod rig;
mod soup;
mod statements;
mod stl;

use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use glam::{Affine2, Vec2, Vec3};
use wgpu::PrimitiveTopology;

pub use self::material::{Alpha, Map, MapSource, Material};
use self::primitive::Primitive;
use self::rig::Rig;
use super::camera::Bounds;
use super::files::extension;
use super::{Error, Files, Origin, Unknown};

/// The most vertices and indices that a glTF scene may have once each of its instances is counted.
const MAX_ELEMENTS: usize = 100_000_000;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub color: [f32; 4],
    pub second_uv: Vec2,
}

#[derive(Debug, Default)]
pub struct Buffers {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    /// What moves the vertices, if anything does.
    pub rig: Option<Rig>,
}

/// One object, or one instance of it. No other has its vertices.
#[derive(Clone, Debug)]
pub struct Piece {
    pub indices: Range<u32>,
    pub vertices: Range<u32>,
}

/// The pieces that share a material.
#[derive(Clone, Debug)]
pub struct Part {
    pub indices: Range<u32>,
    pub topology: PrimitiveTopology,
    pub material: Material,
    /// False if the file gives none, and the material is made up.
    pub has_material: bool,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Default)]
pub struct Mesh {
    pub buffers: Buffers,
    /// Those that blend come last.
    pub parts: Vec<Part>,
    /// Which attributes the file gives. The others are made up.
    pub has_uvs: bool,
    pub has_colors: bool,
    pub warnings: Vec<String>,
    /// The animation that was asked for, if the file has none of that name.
    pub unknown: Option<Unknown>,
}

/// A file's contents, before they are joined.
struct Contents {
    primitives: Vec<Primitive>,
    materials: Vec<Material>,
    /// For primitives that name no material.
    fallback: Material,
    uv_origin: Origin,
    /// It gives every vertex its position and normal, in the order of the primitives.
    rig: Option<Rig>,
    warnings: Vec<String>,
    unknown: Option<Unknown>,
}

impl Contents {
    /// With the conventions of the older formats.
    fn new(primitives: Vec<Primitive>) -> Contents {
        let (materials, fallback, warnings) = Default::default();
        Contents { primitives, materials, fallback, uv_origin: Origin::BottomLeft, rig: None, warnings, unknown: None }
    }
}

fn broken(path: &Path, line: Option<usize>, cause: impl std::fmt::Display) -> Error {
    Error::File { path: path.into(), line, cause: format!("broken mesh: {cause}") }
}

impl Mesh {
    /// Texture coordinates come out counted from `origin`. `animation` is a name, a number or `none`.
    pub fn load(files: &mut Files, path: &Path, origin: Origin, animation: Option<&str>) -> Result<Mesh, Error> {
        let bytes = files.bytes(path)?;
        let contents = match extension(path).as_str() {
            "obj" => obj::read(files, path, &bytes)?,
            "ply" => ply::read(path, &bytes)?,
            "stl" => stl::read(path, &bytes)?,
            _ => gltf::read(files, path, &bytes, animation)?,
        };
        let mesh = Mesh::join(contents, origin);
        if mesh.parts.is_empty() { Err(Error::file(path, "the mesh has nothing to draw")) } else { Ok(mesh) }
    }

    /// Covers clip space, for a vertex shader that wants attributes and is given no mesh.
    pub fn billboard(origin: Origin) -> Mesh {
        let uvs = vec![Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
        let positions = uvs.iter().map(|uv| (2.0 * uv - 1.0).extend(0.0)).collect();
        let square = Primitive { positions, uvs, indices: vec![0, 1, 2, 0, 2, 3], ..Primitive::default() };
        Mesh::join(Contents::new(vec![square]), origin)
    }

    /// Of every pose that it takes.
    pub fn bounds(&self) -> Bounds {
        const POSES: u32 = 24;
        let around = |vertices: &[Vertex]| Bounds::around(vertices.iter().map(|vertex| vertex.position));
        let Some(rig) = &self.buffers.rig else { return around(&self.buffers.vertices) };
        let mut posed = self.buffers.vertices.clone();
        let mut at = |pose: u32| {
            rig.pose(rig.duration() * f64::from(pose) / f64::from(POSES), &mut posed);
            around(&posed)
        };
        (1..POSES).fold(around(&self.buffers.vertices), |all, pose| all.union(at(pose)))
    }

    /// Adds glslViewer's floor, and returns its indices.
    pub fn add_floor(&mut self, bounds: Bounds) -> Range<u32> {
        let uvs = vec![Vec2::ZERO, Vec2::Y, Vec2::ONE, Vec2::X];
        let corners = uvs.iter().map(|uv| 10.0 * bounds.area() * (uv - 0.5));
        let positions = corners.map(|corner| Vec3::new(corner.x, bounds.low.y, corner.y)).collect();
        let floor = Primitive { positions, uvs, colors: vec![[0.251, 0.251, 0.251, 1.0]; 4], ..Primitive::default() };
        let vertices = floor.append_vertices(&mut self.buffers.vertices);
        self.buffers.vertices[vertices.start as usize..].iter_mut().for_each(|vertex| vertex.normal = Vec3::Y);
        self.buffers.append_indices([0, 1, 2, 0, 2, 3].map(|corner| vertices.start + corner))
    }

    /// Adds a line for each edge of a triangle, and returns their indices.
    pub fn add_edges(&mut self) -> Range<u32> {
        let solid = self.parts.iter().filter(|part| part.topology == PrimitiveTopology::TriangleList);
        let triangles = solid.flat_map(|part| self.buffers.indices[span(&part.indices)].as_chunks::<3>().0);
        let edges = triangles.flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).map(|[a, b]| [a.min(b), a.max(b)]);
        let mut edges = Vec::from_iter(edges);
        edges.sort_unstable();
        edges.dedup();
        self.buffers.append_indices(edges.into_flattened())
    }

    /// Makes each vertex's first coordinates those of its base map, for shaders that know nothing of transforms.
    pub fn apply_base_transforms(&mut self) {
        for part in &self.parts {
            let Some(map) = &part.material.maps[0] else { continue };
            for piece in &part.pieces {
                for vertex in &mut self.buffers.vertices[span(&piece.vertices)] {
                    vertex.uv =
                        map.transform.transform_point2(if map.is_second { vertex.second_uv } else { vertex.uv });
                }
            }
        }
    }

    fn join(contents: Contents, origin: Origin) -> Mesh {
        let Contents { mut primitives, mut materials, mut fallback, uv_origin, rig, warnings, unknown } = contents;
        if uv_origin != origin {
            let flip = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);
            let uvs = primitives.iter_mut().flat_map(|given| given.uvs.iter_mut().chain(&mut given.second_uvs));
            uvs.for_each(|uv| uv.y = 1.0 - uv.y);
            let maps = materials.iter_mut().chain([&mut fallback]).flat_map(|material| &mut material.maps).flatten();
            maps.for_each(|map| map.transform = flip * map.transform * flip);
        }

        let mut mesh = Mesh { warnings, unknown, ..Mesh::default() };
        let mut placed = Vec::new();
        for mut primitive in primitives {
            mesh.has_uvs |= !primitive.uvs.is_empty();
            mesh.has_colors |= !primitive.colors.is_empty();
            if rig.is_none() {
                primitive.complete_normals();
            }
            let vertices = primitive.append_vertices(&mut mesh.buffers.vertices);
            placed.push((primitive.material, primitive.topology, vertices, primitive.indices));
        }
        rig.iter().for_each(|rig| rig.pose(0.0, &mut mesh.buffers.vertices));
        mesh.buffers.rig = rig.filter(|rig| rig.duration() > 0.0);

        let material = |number: Option<usize>| number.map_or(&fallback, |number| &materials[number]);
        placed.retain(|(.., indices)| !indices.is_empty());
        placed.sort_by_key(|&(number, topology, ..)| (material(number).alpha == Alpha::Blend, number, topology as u32));
        for run in placed.chunk_by(|a, b| a.0 == b.0 && a.1 == b.1) {
            let pieces = Vec::from_iter(run.iter().map(|(.., vertices, indices)| Piece {
                indices: mesh.buffers.append_indices(indices.iter().map(|index| vertices.start + index)),
                vertices: vertices.clone(),
            }));
            let (number, topology, ..) = run[0];
            let indices = pieces[0].indices.start..mesh.buffers.indices.len() as u32;
            let material = material(number).clone();
            mesh.parts.push(Part { indices, topology, material, has_material: number.is_some(), pieces });
        }
        mesh
    }
}

impl Buffers {
    fn append_indices(&mut self, indices: impl IntoIterator<Item = u32>) -> Range<u32> {
        let first = self.indices.len() as u32;
        self.indices.extend(indices);
        first..self.indices.len() as u32
    }
}

fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
