//! One piece of a mesh as a file gives it, and what it may lack: triangles for its polygons, and normals.

use std::ops::Range;

use glam::{Vec2, Vec3};
use wgpu::PrimitiveTopology;

use super::Vertex;

/// The cosine of the angle between a face and a smooth normal beyond which the corner is sharp.
const CREASE: f32 = 0.8;

/// An attribute that the file lacks is empty.
#[derive(Clone, Default)]
pub struct Primitive {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub second_uvs: Vec<Vec2>,
    pub colors: Vec<[f32; 4]>,
    pub indices: Vec<u32>,
    pub topology: PrimitiveTopology,
    pub material: Option<usize>,
}

impl Primitive {
    /// Adds the triangles of a polygon, which may be concave.
    pub fn add_polygon(&mut self, corners: &[u32]) {
        if let [a, b, c] = *corners {
            return self.indices.extend([a, b, c]);
        }
        let points: Vec<Vec3> =
            corners.iter().map(|&at| self.positions.get(at as usize).copied().unwrap_or_default()).collect();
        let point = |at: usize| points[at % points.len()];
        let normal: Vec3 = (0..points.len()).map(|at| (point(at) - point(0)).cross(point(at + 1) - point(0))).sum();
        let turns_back = |at: usize| (point(at + 1) - point(at)).cross(point(at + 2) - point(at + 1)).dot(normal) < 0.0;
        match normal.try_normalize().filter(|_| (0..points.len()).any(turns_back)) {
            None => self.indices.extend((2..corners.len()).flat_map(|at| [corners[0], corners[at - 1], corners[at]])),
            Some(normal) => {
                let (across, up) = normal.any_orthonormal_pair();
                let mut order: Vec<u32> = Vec::new();
                earcut::Earcut::new().earcut(
                    points.iter().map(|point| [point.dot(across), point.dot(up)]),
                    &[],
                    &mut order,
                );
                for &[a, b, c] in order.as_chunks().0 {
                    let [a, b, c] = [a, b, c].map(|at| at as usize);
                    let faces_front = (points[b] - points[a]).cross(points[c] - points[a]).dot(normal) >= 0.0;
                    self.indices.extend(if faces_front { [a, b, c] } else { [a, c, b] }.map(|at| corners[at]));
                }
            }
        }
    }

    pub fn append_vertices(&self, vertices: &mut Vec<Vertex>) -> Range<u32> {
        let first = vertices.len() as u32;
        vertices.extend(self.positions.iter().enumerate().map(|(at, &position)| Vertex {
            position,
            normal: self.normals.get(at).copied().unwrap_or_default(),
            uv: self.uvs.get(at).copied().unwrap_or_default(),
            color: self.colors.get(at).copied().unwrap_or([1.0; 4]),
            second_uv: self.second_uvs.get(at).copied().unwrap_or_default(),
        }));
        first..vertices.len() as u32
    }

    /// Where a normal is missing, zero or no number, averages the faces around the vertex, then gives each sharp
    /// corner a vertex of its own.
    pub fn complete_normals(&mut self) {
        self.normals.resize(self.positions.len(), Vec3::ZERO);
        self.normals.iter_mut().filter(|normal| !normal.is_finite()).for_each(|normal| *normal = Vec3::ZERO);
        let lacks = Vec::from_iter(self.normals.iter().map(|normal| *normal == Vec3::ZERO));
        if self.topology != PrimitiveTopology::TriangleList || !lacks.contains(&true) {
            return;
        }
        let Primitive { positions, normals, uvs, colors, indices, .. } = self;
        let triangles = indices.as_chunks_mut::<3>().0;
        for triangle in triangles.iter() {
            let normal = face_normal(triangle.map(|at| positions[at as usize]));
            for corner in (0..3).filter(|&corner| lacks[triangle[corner] as usize]) {
                // Weighted by the angle, so that it does not matter how a polygon was cut up.
                let [at, next, last] = [0, 1, 2].map(|step| positions[triangle[(corner + step) % 3] as usize]);
                let cosine = (next - at).normalize_or_zero().dot((last - at).normalize_or_zero());
                normals[triangle[corner] as usize] += libm::acosf(cosine.clamp(-1.0, 1.0)) * normal;
            }
        }
        normals.iter_mut().zip(&lacks).filter(|(_, lacks)| **lacks).for_each(|(sum, _)| *sum = sum.normalize_or_zero());
        for triangle in triangles {
            let normal = face_normal(triangle.map(|at| positions[at as usize]));
            for corner in triangle {
                let at = *corner as usize;
                if lacks[at] && normals[at].dot(normal) < CREASE {
                    *corner = positions.len() as u32;
                    positions.push(positions[at]);
                    normals.push(normal);
                    uvs.extend(uvs.get(at).copied());
                    colors.extend(colors.get(at).copied());
                }
            }
        }
    }
}

/// The triangles of a strip, all wound the same way.
pub fn strip(order: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    (2..order.len()).map(|at| [at - 2, at - 1 + at % 2, at - at % 2].map(|at| order[at]))
}

pub fn face_normal(corners: [Vec3; 3]) -> Vec3 {
    let [a, b, c] = corners.map(Vec3::as_dvec3);
    (b - a).cross(c - a).normalize_or_zero().as_vec3()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_concave_polygon_keeps_its_area_and_its_facing() {
        let corners = [[2., 1.], [1., 1.], [1., 2.], [0., 2.], [0., 0.], [2., 0.]];
        let mut shape =
            Primitive { positions: corners.map(|[x, y]| Vec3::new(x, y, 0.0)).into(), ..Default::default() };
        shape.add_polygon(&[0, 1, 2, 3, 4, 5]);
        let corners =
            shape.indices.as_chunks::<3>().0.iter().map(|triangle| triangle.map(|at| shape.positions[at as usize]));
        let areas: Vec<f32> = corners.map(|[a, b, c]| (b - a).cross(c - a).z / 2.0).collect();
        assert!(areas.iter().all(|&area| area >= 0.0));
        assert_eq!(areas.iter().sum::<f32>(), 3.0);
    }
}
