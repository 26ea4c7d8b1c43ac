//! Copies a texture, on any wgpu device, into a picture that holds the same numbers.

use super::Error;
use half::f16;
use image::{DynamicImage, ImageBuffer, Luma, Pixel, Rgb, Rgba};
use wgpu::{BufferUsages, TextureAspect, TextureFormat, TextureUsages};

/// A texture is read in bands of about this size, so that a large one is not held a third time.
const BAND_BYTES: u32 = 32 << 20;

/// Waits for the queue, and gives the first level and layer of a texture that has `COPY_SRC`, top row first.
///
/// | formats | picture |
/// |---|---|
/// | `Rgba8Unorm`, `Bgra8Unorm` and their sRGB twins | 8-bit RGBA, as stored |
/// | `R8Unorm`, `R16Unorm`, `Depth16Unorm` | grey of that depth |
/// | `Rgba16Unorm` | 16-bit RGBA |
/// | `Rgba16Float`, `Rgba32Float` | float RGBA |
/// | `R32Float`, `Depth32Float` | float RGB, with equal channels |
pub fn read_texture(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    texture: &wgpu::Texture,
) -> Result<DynamicImage, Error> {
    use TextureFormat::*;
    if texture.sample_count() > 1 {
        return Err(failure("it is multisampled: read the texture that it is resolved to"));
    }
    if !texture.usage().contains(TextureUsages::COPY_SRC) {
        return Err(failure("it was made without TextureUsages::COPY_SRC"));
    }
    let reader = Reader { device, queue, texture };
    match texture.format().remove_srgb_suffix() {
        Rgba8Unorm => reader.picture::<Rgba<u8>, _>(Vec::extend_from_slice),
        Bgra8Unorm => reader
            .picture::<Rgba<u8>, [u8; 4]>(|all, row| all.extend(row.iter().flat_map(|&[b, g, r, a]| [r, g, b, a]))),
        R8Unorm => reader.picture::<Luma<u8>, _>(Vec::extend_from_slice),
        R16Unorm | Depth16Unorm => reader.picture::<Luma<u16>, _>(Vec::extend_from_slice),
        Rgba16Unorm => reader.picture::<Rgba<u16>, _>(Vec::extend_from_slice),
        Rgba16Float => reader
            .picture::<Rgba<f32>, u16>(|all, row| all.extend(row.iter().map(|&bits| f16::from_bits(bits).to_f32()))),
        Rgba32Float => reader.picture::<Rgba<f32>, _>(Vec::extend_from_slice),
        R32Float | Depth32Float => {
            reader.picture::<Rgb<f32>, f32>(|all, row| all.extend(row.iter().flat_map(|&x| [x; 3])))
        }
        _ => Err(failure(format!(
            "no picture holds {:?}: draw it to an Rgba8Unorm or Rgba32Float texture",
            texture.format()
        ))),
    }
}

fn failure(cause: impl ToString) -> Error {
    Error::Texture(cause.to_string())
}

struct Reader<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    texture: &'a wgpu::Texture,
}

impl Reader<'_> {
    /// `append` adds a row of the texture to the picture's channels.
    fn picture<P: Pixel, Stored: bytemuck::Pod>(
        &self,
        append: fn(&mut Vec<P::Subpixel>, &[Stored]),
    ) -> Result<DynamicImage, Error>
    where
        DynamicImage: From<ImageBuffer<P, Vec<P::Subpixel>>>,
    {
        let (width, height) = (self.texture.width(), self.texture.height());
        let texel_bytes = self.texture.format().block_copy_size(Some(TextureAspect::All)).expect("it has one aspect");
        let stride = (width * texel_bytes).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        // WebGPU copies depth only as a whole.
        let band = if self.texture.format().has_depth_aspect() { height } else { (BAND_BYTES / stride).min(height) };
        let (size, usage) = (u64::from(stride) * u64::from(band), BufferUsages::COPY_DST | BufferUsages::MAP_READ);
        let buffer =
            self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        let mut channels = Vec::new();
        channels
            .try_reserve_exact(usize::from(P::CHANNEL_COUNT) * width as usize * height as usize)
            .map_err(failure)?;

        for top in (0..height).step_by(band as usize) {
            let rows = band.min(height - top);
            self.fetch(&buffer, stride, top, rows)?;
            for row in buffer.get_mapped_range(..).map_err(failure)?.chunks(stride as usize).take(rows as usize) {
                append(&mut channels, bytemuck::cast_slice(&row[..(width * texel_bytes) as usize]));
            }
            buffer.unmap();
        }
        Ok(ImageBuffer::from_raw(width, height, channels).expect("every row was read").into())
    }

    /// Copies rows to the buffer, and waits until it is mapped.
    fn fetch(&self, buffer: &wgpu::Buffer, stride: u32, top: u32, rows: u32) -> Result<(), Error> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let origin = wgpu::Origin3d { x: 0, y: top, z: 0 };
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
        encoder.copy_texture_to_buffer(
            wgpu::TexelCopyTextureInfo { origin, ..self.texture.as_image_copy() },
            wgpu::TexelCopyBufferInfo { buffer, layout },
            wgpu::Extent3d { width: self.texture.width(), height: rows, depth_or_array_layers: 1 },
        );
        self.queue.submit([encoder.finish()]);
        // Where threads share the device, another one's poll may be what finishes the mapping.
        let (sender, receiver) = std::sync::mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |mapped| _ = sender.send(mapped));
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(failure)?;
        receiver.recv().map_err(failure)?.map_err(failure)
    }
}
