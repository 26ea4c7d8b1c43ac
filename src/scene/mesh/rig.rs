//! Poses a mesh: keyframes move a tree of nodes, and the nodes move vertices, through morph targets and skins.
//!
//! It runs on the CPU for each frame, so the user's shaders see a plain mesh. Nodes are placed in doubles, since a
//! map's may be millions of units out. Whoever builds a rig has checked every index in it.

use glam::{DMat4, DQuat, DVec3, Mat3, Mat4, Vec3};

use super::Vertex;
use super::primitive::face_normal;

#[derive(Debug, Default)]
pub struct Rig {
    pub nodes: Vec<Node>,
    /// Of the nodes, with each parent before its children.
    pub order: Vec<usize>,
    /// For each joint of each skin, its node and its inverse bind matrix.
    pub skins: Vec<Vec<(usize, DMat4)>>,
    pub shapes: Vec<Shape>,
    /// Their vertices follow one another.
    pub instances: Vec<Instance>,
    pub channels: Vec<Channel>,
    /// Taken from every position.
    pub offset: DVec3,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub parent: Option<usize>,
    pub matrix: DMat4,
    pub translation: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    /// Of the morph targets.
    pub weights: Vec<f64>,
}

/// Vertices in their own space.
#[derive(Debug, Default)]
pub struct Shape {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Whether each three vertices are a triangle, whose normal they take.
    pub is_faceted: bool,
    /// Sets of four joints and their weights, each with an entry for every vertex.
    pub influences: Vec<Vec<([u32; 4], [f32; 4])>>,
    /// What each morph target adds to positions and to normals. Either may be empty.
    pub targets: Vec<[Vec<Vec3>; 2]>,
}

#[derive(Debug)]
pub struct Instance {
    pub shape: usize,
    pub node: usize,
    /// Its place within the node.
    pub matrix: DMat4,
    pub skin: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    Weights,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Interpolation {
    Step,
    #[default]
    Linear,
    /// Each key has a tangent before its value, and one after.
    CubicSpline,
}

/// The keyframes of one property of one node.
#[derive(Debug)]
pub struct Channel {
    pub node: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    /// At least one.
    pub times: Vec<f32>,
    pub values: Vec<f32>,
    /// The numbers in one value.
    pub width: usize,
}

impl Channel {
    fn sample(&self, time: f64) -> Vec<f64> {
        let next = self.times.partition_point(|&key| f64::from(key) <= time);
        let [before, after] = [next.saturating_sub(1), next.min(self.times.len() - 1)];
        let length = f64::from(self.times[after]) - f64::from(self.times[before]);
        let t = if length > 0.0 { (time - f64::from(self.times[before])) / length } else { 0.0 };
        let value =
            |at: usize| Vec::from_iter(self.values[at * self.width..][..self.width].iter().copied().map(f64::from));
        let blend = |terms: &[(usize, f64)]| {
            let number =
                |part| terms.iter().map(|(at, weight)| weight * f64::from(self.values[at * self.width + part])).sum();
            (0..self.width).map(number).collect()
        };
        match self.interpolation {
            Interpolation::Step => value(before),
            Interpolation::Linear if self.property == Property::Rotation => {
                let [from, to] = [before, after].map(|key| DQuat::from_slice(&value(key)).normalize());
                from.slerp(to, t).to_array().into()
            }
            Interpolation::Linear => blend(&[(before, 1.0 - t), (after, t)]),
            Interpolation::CubicSpline => {
                let eased = t * t * (3.0 - 2.0 * t);
                blend(&[
                    (3 * before + 1, 1.0 - eased),
                    (3 * before + 2, length * t * (1.0 - t) * (1.0 - t)),
                    (3 * after, -length * t * t * (1.0 - t)),
                    (3 * after + 1, eased),
                ])
            }
        }
    }
}

impl Rig {
    /// In seconds, after which it starts again.
    pub fn duration(&self) -> f64 {
        self.channels
            .iter()
            .filter_map(|channel| channel.times.last())
            .fold(0.0, |longest, &end| end.max(longest))
            .into()
    }

    /// Each node as it is at `time`, and its matrix in the world.
    pub fn place_nodes(&self, time: f64) -> (Vec<Node>, Vec<DMat4>) {
        let time = if self.duration() > 0.0 { time.rem_euclid(self.duration()) } else { 0.0 };
        let mut nodes = self.nodes.clone();
        for channel in &self.channels {
            let node = &mut nodes[channel.node];
            let value = channel.sample(time);
            match channel.property {
                Property::Translation => node.translation = DVec3::from_slice(&value),
                Property::Rotation => node.rotation = DQuat::from_slice(&value).normalize(),
                Property::Scale => node.scale = DVec3::from_slice(&value),
                Property::Weights => node.weights = value,
            }
        }
        let mut worlds = vec![DMat4::IDENTITY; nodes.len()];
        for &at in &self.order {
            let Node { parent, matrix, translation, rotation, scale, .. } = nodes[at];
            let above = parent.map_or(DMat4::from_translation(-self.offset), |parent| worlds[parent]);
            worlds[at] = above * matrix * DMat4::from_scale_rotation_translation(scale, rotation, translation);
        }
        (nodes, worlds)
    }

    /// Writes the position and the normal of every instance's vertices.
    pub fn pose(&self, time: f64, mut vertices: &mut [Vertex]) {
        let (nodes, worlds) = self.place_nodes(time);
        let matrices = |skin: &Vec<(usize, DMat4)>| {
            Vec::from_iter(skin.iter().map(|&(node, inverse)| (worlds[node] * inverse).as_mat4()))
        };
        let skins = Vec::from_iter(self.skins.iter().map(matrices));
        for Instance { shape, node, matrix, skin } in &self.instances {
            let shape = &self.shapes[*shape];
            let own = vertices.split_off_mut(..shape.positions.len()).expect("the mesh has every instance's vertices");
            shape.morph(&nodes[*node].weights, own);
            shape.transform((worlds[*node] * *matrix).as_mat4(), skin.map(|skin| &skins[skin][..]), own);
        }
    }
}

impl Shape {
    fn morph(&self, weights: &[f64], vertices: &mut [Vertex]) {
        for (at, vertex) in vertices.iter_mut().enumerate() {
            vertex.position = self.positions[at];
            vertex.normal = self.normals.get(at).copied().unwrap_or_default();
        }
        for ([positions, normals], &weight) in self.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
            vertices.iter_mut().zip(positions).for_each(|(vertex, change)| vertex.position += weight as f32 * change);
            vertices.iter_mut().zip(normals).for_each(|(vertex, change)| vertex.normal += weight as f32 * change);
        }
    }

    /// A skin takes the place of the node's matrix.
    fn transform(&self, world: Mat4, joints: Option<&[Mat4]>, vertices: &mut [Vertex]) {
        let rigid = (world, for_normals(world));
        for (at, vertex) in vertices.iter_mut().enumerate() {
            let skinned = joints.and_then(|joints| self.skinning(at, joints));
            let (matrix, turn) = skinned.map_or(rigid, |matrix| (matrix, for_normals(matrix)));
            vertex.position = (matrix * vertex.position.extend(1.0)).truncate();
            vertex.normal = (turn * vertex.normal).normalize_or_zero();
        }
        if self.is_faceted {
            let outwards = if joints.is_none() { world.determinant().signum() } else { 1.0 };
            for triangle in vertices.as_chunks_mut::<3>().0 {
                let normal = outwards * face_normal(triangle.map(|vertex| vertex.position));
                triangle.iter_mut().for_each(|vertex| vertex.normal = normal);
            }
        }
    }

    /// `None` for a vertex that no joint moves.
    fn skinning(&self, vertex: usize, joints: &[Mat4]) -> Option<Mat4> {
        let shares = self.influences.iter().flat_map(|set| set[vertex].0.into_iter().zip(set[vertex].1));
        let shares = shares.filter(|&(_, weight)| weight > 0.0);
        let shares = shares.filter_map(|(joint, weight)| Some((*joints.get(joint as usize)?, weight)));
        let (sum, total) =
            shares.fold((Mat4::ZERO, 0.0), |(sum, total), (joint, weight)| (sum + joint * weight, total + weight));
        (total > 0.0).then(|| sum * total.recip())
    }
}

/// The inverse transpose, but for its scale.
fn for_normals(matrix: Mat4) -> Mat3 {
    let Mat3 { x_axis: x, y_axis: y, z_axis: z } = Mat3::from_mat4(matrix);
    Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * x.dot(y.cross(z)).signum()
}
