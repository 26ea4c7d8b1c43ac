//! Acceleration structures.

use super::Gpu;
use nagapipe::wgpu::util::DeviceExt;
use nagapipe::wgpu::{self, AccelerationStructureFlags, AccelerationStructureGeometryFlags as GeometryFlags};

pub type Triangle = [[f32; 3]; 3];

/// A structure of triangles or boxes, with what it is built from.
#[derive(Clone)]
pub struct Model {
    pub blas: wgpu::Blas,
    sizes: wgpu::BlasGeometrySizeDescriptors,
    buffer: wgpu::Buffer,
}

impl Model {
    pub fn triangles(gpu: &Gpu, triangles: &[Triangle], flags: GeometryFlags) -> Self {
        let descriptors = vec![wgpu::BlasTriangleGeometrySizeDescriptor {
            vertex_format: wgpu::VertexFormat::Float32x3,
            vertex_count: 3 * triangles.len() as u32,
            index_format: None,
            index_count: None,
            flags,
        }];
        Self::new(gpu, wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors }, bytemuck::cast_slice(triangles))
    }

    pub fn boxes(gpu: &Gpu, corners: &[[[f32; 3]; 2]]) -> Self {
        let primitive_count = corners.len() as u32;
        let descriptors = vec![wgpu::BlasAABBGeometrySizeDescriptor { primitive_count, flags: GeometryFlags::empty() }];
        Self::new(gpu, wgpu::BlasGeometrySizeDescriptors::AABBs { descriptors }, bytemuck::cast_slice(corners))
    }

    fn new(gpu: &Gpu, sizes: wgpu::BlasGeometrySizeDescriptors, contents: &[u8]) -> Self {
        let usage = wgpu::BufferUsages::BLAS_INPUT;
        let buffer = gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
        let descriptor = wgpu::CreateBlasDescriptor {
            label: None,
            flags: AccelerationStructureFlags::PREFER_FAST_TRACE,
            update_mode: wgpu::AccelerationStructureUpdateMode::Build,
        };
        let model = Self { blas: gpu.device.create_blas(&descriptor, sizes.clone()), sizes, buffer };
        gpu.run(|encoder| model.build(encoder));
        model
    }

    pub fn build(&self, encoder: &mut wgpu::CommandEncoder) {
        let geometry = match &self.sizes {
            wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors } => {
                wgpu::BlasGeometries::TriangleGeometries(vec![wgpu::BlasTriangleGeometry {
                    size: &descriptors[0],
                    vertex_buffer: &self.buffer,
                    first_vertex: 0,
                    vertex_stride: size_of::<[f32; 3]>() as u64,
                    index_buffer: None,
                    first_index: None,
                    transform_buffer: None,
                    transform_buffer_offset: None,
                }])
            }
            wgpu::BlasGeometrySizeDescriptors::AABBs { descriptors } => {
                wgpu::BlasGeometries::AabbGeometries(vec![wgpu::BlasAabbGeometry {
                    size: &descriptors[0],
                    stride: size_of::<[[f32; 3]; 2]>() as u64,
                    aabb_buffer: &self.buffer,
                    primitive_offset: 0,
                }])
            }
        };
        encoder.build_acceleration_structures([&wgpu::BlasBuildEntry { blas: &self.blas, geometry }], []);
    }

    pub fn in_place(&self) -> wgpu::TlasInstance {
        wgpu::TlasInstance::from_blas_untransformed(&self.blas)
    }

    pub fn placed(&self, transform: glam::Affine3A) -> wgpu::TlasInstance {
        let rows = glam::Mat4::from(transform).transpose().to_cols_array();
        wgpu::TlasInstance::from_blas_transformed(&self.blas, std::array::from_fn(|at| rows[at]))
    }
}

impl Gpu {
    pub fn world(&self, instances: Vec<wgpu::TlasInstance>) -> wgpu::Tlas {
        let mut tlas = self.device.create_tlas(&wgpu::CreateTlasDescriptor {
            label: None,
            max_instances: instances.len() as u32,
            flags: AccelerationStructureFlags::PREFER_FAST_TRACE,
            update_mode: wgpu::AccelerationStructureUpdateMode::Build,
        });
        instances.into_iter().enumerate().for_each(|(at, instance)| tlas[at] = Some(instance));
        self.run(|encoder| encoder.build_acceleration_structures([], [&tlas]));
        tlas
    }
}
