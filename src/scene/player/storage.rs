//! The storage buffers and textures, which last from one frame to the next.

use std::collections::HashMap;

use wgpu::{BindingResource, BufferUsages, TextureUsages};

use super::Gpu;
use super::textures::describe;
use crate::scene::Scene;
use crate::scene::plan::Memory;

#[derive(Default)]
pub struct Storage {
    pub buffers: HashMap<String, wgpu::Buffer>,
    pub textures: HashMap<String, wgpu::TextureView>,
}

impl Storage {
    pub fn new(gpu: &Gpu, scene: &Scene, [width, height]: [u32; 2]) -> Storage {
        let mut storage = Storage::default();
        for (name, memory) in &scene.storage {
            match memory {
                Memory::Buffer { contents, bytes, per_pixel, .. } => {
                    let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
                        label: Some(name),
                        size: (bytes + per_pixel * u64::from(width * height)).next_multiple_of(4),
                        usage: BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC,
                        mapped_at_creation: false,
                    });
                    gpu.queue.write_buffer(&buffer, 0, contents);
                    storage.buffers.insert(name.clone(), buffer);
                }
                Memory::Texture(format) => {
                    let mut usage = TextureUsages::STORAGE_BINDING | TextureUsages::TEXTURE_BINDING;
                    let allowed = gpu.adapter.get_texture_format_features(*format).allowed_usages;
                    usage |= allowed & TextureUsages::STORAGE_ATOMIC;
                    let descriptor = describe(*format, [width, height, 1], false, usage);
                    let texture =
                        gpu.device.create_texture(&wgpu::TextureDescriptor { label: Some(name), ..descriptor });
                    storage.textures.insert(name.clone(), texture.create_view(&Default::default()));
                }
            }
        }
        storage
    }

    pub fn binding(&self, name: &str) -> Option<BindingResource<'_>> {
        let texture = self.textures.get(name).map(BindingResource::TextureView);
        texture.or(self.buffers.get(name).map(wgpu::Buffer::as_entire_binding))
    }
}
