//! Random runs of copies between buffers and textures.

use nagapipe::internal::format::Format;
use nagapipe::wgpu::{self, TextureDimension};
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::super::lab::rng;
use super::on_both;
use crate::kit::{Gpu, describe};

const LEVELS: u32 = 3;

fn any_size(rng: &mut TestRng, texture: &wgpu::Texture) -> wgpu::Extent3d {
    let least = texture.size().mip_level_size(LEVELS - 1, texture.dimension()).physical_size(texture.format());
    let (width, height) = texture.format().block_dimensions();
    wgpu::Extent3d {
        width: rng.random_range(1..=least.width / width) * width,
        height: rng.random_range(1..=least.height / height) * height,
        depth_or_array_layers: rng.random_range(1..=least.depth_or_array_layers),
    }
}

fn any_place<'a>(
    rng: &mut TestRng,
    texture: &'a wgpu::Texture,
    size: wgpu::Extent3d,
) -> wgpu::TexelCopyTextureInfo<'a> {
    let mip_level = rng.random_range(0..LEVELS);
    let level = texture.size().mip_level_size(mip_level, texture.dimension()).physical_size(texture.format());
    let (width, height) = texture.format().block_dimensions();
    let origin = wgpu::Origin3d {
        x: rng.random_range(0..=(level.width - size.width) / width) * width,
        y: rng.random_range(0..=(level.height - size.height) / height) * height,
        z: rng.random_range(0..=level.depth_or_array_layers - size.depth_or_array_layers),
    };
    wgpu::TexelCopyTextureInfo { mip_level, origin, ..texture.as_image_copy() }
}

fn any_rows<'a>(rng: &mut TestRng, buffer: &'a wgpu::Buffer, rows: u32) -> wgpu::TexelCopyBufferInfo<'a> {
    let (offset, rows_per_image) = (rng.random_range(0..1024) * 16, Some(rows + rng.random_range(0..3)));
    let layout =
        wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(256 * rng.random_range(1..3)), rows_per_image };
    wgpu::TexelCopyBufferInfo { buffer, layout }
}

fn shuffle(gpu: &Gpu, format: Format, dimension: TextureDimension) -> Vec<u8> {
    let rng = &mut rng();
    let descriptor = wgpu::TextureDescriptor {
        mip_level_count: LEVELS,
        dimension,
        ..describe(format.to_wgpu().unwrap(), [44, 28, 9])
    };
    let [first, second] = [(); 2].map(|()| gpu.device.create_texture(&descriptor));
    let [source, target] = [(); 2].map(|()| gpu.buffer(&(0..1 << 14).map(|_| rng.random::<u32>()).collect::<Vec<_>>()));
    gpu.run(|encoder| {
        for _ in 0..40 {
            let size = any_size(rng, &first);
            let rows = size.height / format.block_size()[1];
            encoder.copy_buffer_to_texture(any_rows(rng, &source, rows), any_place(rng, &first, size), size);
            // wgpu 31.0.1 can panic in its own code on a copy of several array layers between textures.
            let slices = size.depth_or_array_layers.min(if dimension == TextureDimension::D2 { 1 } else { u32::MAX });
            let part = wgpu::Extent3d { depth_or_array_layers: slices, ..size };
            encoder.copy_texture_to_texture(any_place(rng, &first, size), any_place(rng, &second, size), part);
            encoder.copy_texture_to_buffer(any_place(rng, &second, size), any_rows(rng, &target, rows), size);
            let [from, to, bytes] = [(); 3].map(|()| rng.random_range(1..500) * 4);
            encoder.copy_buffer_to_buffer(&target, from, &source, to, bytes);
            encoder.clear_buffer(&target, to, Some(bytes / 16 * 4 + 4));
        }
    });
    gpu.read_buffer(&target)
}

#[test]
fn copies_move_the_same_bytes_as_on_lavapipe() {
    let plain = [Format::R8Uint, Format::Rg8Uint, Format::Rgba8Unorm, Format::Rg32Uint, Format::Rgba32Uint];
    let cases = plain.iter().flat_map(|&format| [(format, TextureDimension::D2), (format, TextureDimension::D3)]);
    for (format, dimension) in
        cases.chain([Format::Bc1RgbaUnorm, Format::Bc7RgbaUnorm].map(|format| (format, TextureDimension::D2)))
    {
        let (ours, theirs) = on_both(|gpu| shuffle(gpu, format, dimension));
        assert!(ours == theirs, "{format:?} {dimension:?}");
    }
}
