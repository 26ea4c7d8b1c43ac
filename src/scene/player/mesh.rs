//! Keeps a mesh's buffers in the pose of the frame, and orders the pieces that blend.

use std::collections::HashMap;
use std::ops::Range;

use glam::{Mat4, Vec3};
use wgpu::BufferUsages;
use wgpu::util::DeviceExt;

use super::Gpu;
use crate::scene::camera::Bounds;
use crate::scene::mesh::{Buffers, Piece, Vertex};

pub struct Posed {
    vertices: wgpu::Buffer,
    indices: wgpu::Buffer,
    /// A copy of the vertices, if they move.
    moving: Vec<Vertex>,
    /// Of the pieces that blend, by their vertices.
    centres: HashMap<Range<u32>, Vec3>,
}

impl Posed {
    pub fn new<'a>(gpu: &Gpu, mesh: &Buffers, sorted: impl Iterator<Item = &'a Piece>) -> Posed {
        let upload = |contents, usage| {
            gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
        };
        Posed {
            vertices: upload(bytemuck::cast_slice(&mesh.vertices), BufferUsages::VERTEX | BufferUsages::COPY_DST),
            indices: upload(bytemuck::cast_slice(&mesh.indices), BufferUsages::INDEX),
            moving: if mesh.rig.is_some() { mesh.vertices.clone() } else { Vec::new() },
            centres: sorted.map(|piece| (piece.vertices.clone(), centre(&mesh.vertices, &piece.vertices))).collect(),
        }
    }

    pub fn pose(&mut self, gpu: &Gpu, mesh: &Buffers, time: f64) {
        let Some(rig) = &mesh.rig else { return };
        rig.pose(time, &mut self.moving);
        gpu.queue.write_buffer(&self.vertices, 0, bytemuck::cast_slice(&self.moving));
        self.centres.iter_mut().for_each(|(vertices, old)| *old = centre(&self.moving, vertices));
    }

    pub fn bind(&self, pass: &mut wgpu::RenderPass) {
        pass.set_vertex_buffer(0, self.vertices.slice(..));
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
    }

    /// Puts the farthest piece first.
    pub fn sort(&self, pieces: &mut [(usize, &Piece)], view: Mat4) {
        let nearness = |piece: &Piece| view.transform_point3(self.centres[&piece.vertices]).z;
        pieces.sort_by(|(_, a), (_, b)| nearness(a).total_cmp(&nearness(b)));
    }
}

fn centre(vertices: &[Vertex], range: &Range<u32>) -> Vec3 {
    Bounds::around(vertices[range.start as usize..range.end as usize].iter().map(|vertex| vertex.position)).centre()
}
