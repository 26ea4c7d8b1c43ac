//! Reads OBJ, PLY and glTF files into one list of vertices in world space, with a run of indices for each material.

mod gltf;
mod material;
mod obj;
mod ply;
mod primitive;

use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use wgpu::PrimitiveTopology;

pub use self::material::{Alpha, Map, MapSource, Material};
use self::primitive::Primitive;
use super::camera::Sphere;
use super::files::extension;
use super::{Error, Files, Origin};

/// The most vertices and indices that a glTF scene may have once each of its instances is counted.
const MAX_ELEMENTS: usize = 100_000_000;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub color: [f32; 4],
}

#[derive(Debug, Default)]
pub struct Buffers {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub indices: Range<u32>,
    pub topology: PrimitiveTopology,
    pub material: Material,
}

#[derive(Debug, Default)]
pub struct Mesh {
    pub buffers: Buffers,
    /// Those that blend come last.
    pub parts: Vec<Part>,
    /// Which attributes the file gives. The others are made up.
    pub has_normals: bool,
    pub has_uvs: bool,
    pub has_colors: bool,
    pub warnings: Vec<String>,
}

/// A file's contents, before they are joined.
struct Contents {
    primitives: Vec<Primitive>,
    materials: Vec<Material>,
    /// For primitives that name no material.
    fallback: Material,
    uv_origin: Origin,
    /// Where normals must be made up, whether gentle bends are smoothed.
    smooth: bool,
    warnings: Vec<String>,
}

impl Contents {
    /// With the conventions of the older formats.
    fn new(primitives: Vec<Primitive>) -> Contents {
        let (materials, fallback, warnings) = Default::default();
        Contents { primitives, materials, fallback, uv_origin: Origin::BottomLeft, smooth: true, warnings }
    }
}

impl Mesh {
    /// Texture coordinates come out counted from `origin`.
    pub fn load(files: &mut Files, path: &Path, origin: Origin) -> Result<Mesh, Error> {
        let bytes = files.bytes(path)?;
        let contents = match extension(path).as_str() {
            "obj" => obj::read(files, path, &bytes)?,
            "ply" => ply::read(path, &bytes)?,
            _ => gltf::read(files, path, &bytes)?,
        };
        contents.primitives.iter().try_for_each(Primitive::check).map_err(|cause| Error::file(path, cause))?;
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

    pub fn bounds(&self) -> Sphere {
        Sphere::around(self.buffers.vertices.iter().map(|vertex| vertex.position))
    }

    fn join(contents: Contents, origin: Origin) -> Mesh {
        let Contents { mut primitives, materials, fallback, uv_origin, smooth, warnings } = contents;
        let material = |primitive: &Primitive| primitive.material.and_then(|at| materials.get(at)).unwrap_or(&fallback);
        let key = |primitive: &Primitive| {
            (material(primitive).alpha == Alpha::Blend, primitive.material, primitive.topology as u32)
        };
        primitives.retain(|primitive| !primitive.indices.is_empty());
        primitives.sort_by_key(key);

        let mut mesh = Mesh { warnings, ..Mesh::default() };
        for run in primitives.chunk_by_mut(|a, b| key(a) == key(b)) {
            let first = mesh.buffers.indices.len() as u32;
            for primitive in run.iter_mut() {
                mesh.has_normals |= !primitive.normals.is_empty();
                mesh.has_uvs |= !primitive.uvs.is_empty();
                mesh.has_colors |= !primitive.colors.is_empty();
                if uv_origin != origin {
                    primitive.uvs.iter_mut().for_each(|uv| uv.y = 1.0 - uv.y);
                }
                primitive.append_to(&mut mesh.buffers, smooth);
            }
            let indices = first..mesh.buffers.indices.len() as u32;
            mesh.parts.push(Part { indices, topology: run[0].topology, material: material(&run[0]).clone() });
        }
        mesh
    }
}
