//! Reads a drawn picture back.

use half::f16;
use image::{DynamicImage, Rgba32FImage, RgbaImage};
use wgpu::{BufferUsages, TextureFormat};

use super::Gpu;
use crate::scene::{Error, Origin, Scene};

/// A picture is read in bands of about this size, so that a large one is not held a third time.
const BAND_BYTES: u32 = 32 << 20;

pub fn picture(gpu: &Gpu, scene: &Scene, texture: &wgpu::Texture) -> Result<DynamicImage, Error> {
    let (width, height) = (texture.width(), texture.height());
    let picture = match texture.format() {
        TextureFormat::Rgba8Unorm => RgbaImage::from_raw(width, height, channels(gpu, scene, texture)?).map(Into::into),
        TextureFormat::Rgba32Float => {
            Rgba32FImage::from_raw(width, height, channels(gpu, scene, texture)?).map(Into::into)
        }
        _ => {
            let floats = channels(gpu, scene, texture)?.into_iter().map(|bits| f16::from_bits(bits).to_f32());
            Rgba32FImage::from_raw(width, height, floats.collect()).map(Into::into)
        }
    };
    Ok(picture.expect("there are four channels for each pixel"))
}

/// The channels of each pixel, top row first.
fn channels<T: bytemuck::Pod>(gpu: &Gpu, scene: &Scene, texture: &wgpu::Texture) -> Result<Vec<T>, Error> {
    let failed = |cause: &dyn std::fmt::Display| Error::Device {
        scene: scene.name.clone(),
        cause: format!("cannot read the picture: {cause}"),
    };
    let (width, height) = (texture.width(), texture.height());
    let row_bytes = width * 4 * size_of::<T>() as u32;
    let stride = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
    let band = (BAND_BYTES / stride).min(height);
    let usage = BufferUsages::COPY_DST | BufferUsages::MAP_READ;
    let descriptor =
        wgpu::BufferDescriptor { label: None, size: (stride * band).into(), usage, mapped_at_creation: false };
    let buffer = gpu.checked(scene, || gpu.device.create_buffer(&descriptor))?;
    let mut channels = Vec::new();
    channels.try_reserve_exact(4 * width as usize * height as usize).map_err(|cause| failed(&cause))?;

    let flip = scene.origin == Origin::BottomLeft;
    for top in (0..height).step_by(band as usize) {
        let rows = band.min(height - top);
        gpu.run(scene, |encoder| {
            let origin = wgpu::Origin3d { x: 0, y: if flip { height - top - rows } else { top }, z: 0 };
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
            let (from, to) = (
                wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() },
                wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            );
            encoder.copy_texture_to_buffer(from, to, wgpu::Extent3d { width, height: rows, depth_or_array_layers: 1 });
            encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        })?;
        let bytes = buffer.get_mapped_range(..).map_err(|cause| failed(&cause))?;
        for row in (0..rows).map(|row| if flip { rows - 1 - row } else { row }) {
            channels.extend_from_slice(bytemuck::cast_slice(&bytes[(row * stride) as usize..][..row_bytes as usize]));
        }
        drop(bytes);
        buffer.unmap();
    }
    Ok(channels)
}
