//! Faces whose corners pick each attribute by an index of its own, as in OBJ and PLY, and how they become primitives.

use glam::{DVec3, Vec2, Vec3};
use rustc_hash::FxHashMap;
use wgpu::PrimitiveTopology;

use super::Primitive;
use crate::scene::camera::Bounds;

/// Indices into the lists of a [`Soup`]. The reader has checked the position's; any other out of range is left out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Corner {
    pub position: u32,
    pub uv: u32,
    pub normal: u32,
    pub color: u32,
}

impl Corner {
    pub const ABSENT: u32 = u32::MAX;

    /// One whose attributes all have the same index.
    pub fn whole(at: u32) -> Corner {
        Corner { position: at, uv: at, normal: at, color: at }
    }
}

/// The faces of one object that have one material.
#[derive(Default)]
pub struct Group {
    pub material: Option<usize>,
    pub corners: Vec<Corner>,
    /// How many corners each face has. One is a point, and two are a line.
    pub faces: Vec<u32>,
}

impl Group {
    pub fn add(&mut self, corners: impl IntoIterator<Item = Corner>) {
        let before = self.corners.len();
        self.corners.extend(corners);
        self.faces.push((self.corners.len() - before) as u32);
    }
}

#[derive(Default)]
pub struct Soup {
    pub positions: Vec<DVec3>,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    pub colors: Vec<[f32; 4]>,
    pub groups: Vec<Group>,
}

impl Soup {
    /// A file without faces is a cloud of points.
    pub fn into_primitives(mut self) -> Vec<Primitive> {
        // Scanners write colours up to 255, even where the format has them up to 1.
        for channels in [0..3, 3..4] {
            if self.colors.iter().flat_map(|color| &color[channels.clone()]).any(|&level| level >= 2.0) {
                self.colors.iter_mut().flat_map(|color| &mut color[channels.clone()]).for_each(|level| *level /= 255.0);
            }
        }
        let offset = Bounds::around(self.positions.iter().map(|position| position.as_vec3())).offset();
        self.positions.iter_mut().for_each(|position| *position -= offset);
        if self.groups.iter().all(|group| group.corners.is_empty()) {
            let indices = Vec::from_iter(0..self.positions.len() as u32);
            let points = self.gather(indices.iter().copied().map(Corner::whole));
            return vec![Primitive { indices, topology: PrimitiveTopology::PointList, ..points }];
        }
        let topologies = [PrimitiveTopology::PointList, PrimitiveTopology::LineList, PrimitiveTopology::TriangleList];
        let of_group = |group| (1..).zip(topologies).map(move |kind| (group, kind));
        self.groups.iter().flat_map(of_group).filter_map(|(group, kind)| self.primitive(group, kind)).collect()
    }

    /// The faces of a group that have so many corners, or at least three.
    fn primitive(&self, group: &Group, (sides, topology): (usize, PrimitiveTopology)) -> Option<Primitive> {
        let mut rest = &group.corners[..];
        let faces = group.faces.iter().map_while(move |&length| rest.split_off(..length as usize));
        let faces = faces.filter(|corners| corners.len().min(3) == sides);
        let mut numbers = FxHashMap::default();
        let mut distinct = Vec::new();
        let mut number = |corner: &Corner| {
            *numbers.entry(*corner).or_insert_with(|| {
                distinct.push(*corner);
                distinct.len() as u32 - 1
            })
        };
        let order = Vec::from_iter(faces.clone().flatten().map(&mut number));
        let mut primitive = Primitive { topology, material: group.material, ..self.gather(distinct.into_iter()) };
        let mut rest = &order[..];
        for corners in faces.map_while(|face| rest.split_off(..face.len())) {
            if sides == 3 { primitive.add_polygon(corners) } else { primitive.indices.extend(corners) }
        }
        (!primitive.indices.is_empty()).then_some(primitive)
    }

    fn gather(&self, corners: impl Iterator<Item = Corner> + Clone) -> Primitive {
        /// Empty if no corner has the attribute.
        fn pick<T: Copy>(values: &[T], indices: impl Iterator<Item = u32> + Clone, absent: T) -> Vec<T> {
            let found = indices.map(|at| values.get(at as usize).copied());
            let any = found.clone().any(|value| value.is_some());
            found.take_while(|_| any).map(|value| value.unwrap_or(absent)).collect()
        }
        Primitive {
            positions: corners.clone().map(|corner| self.positions[corner.position as usize].as_vec3()).collect(),
            normals: pick(&self.normals, corners.clone().map(|corner| corner.normal), Vec3::ZERO),
            uvs: pick(&self.uvs, corners.clone().map(|corner| corner.uv), Vec2::ZERO),
            colors: pick(&self.colors, corners.map(|corner| corner.color), [1.0; 4]),
            ..Primitive::default()
        }
    }
}
