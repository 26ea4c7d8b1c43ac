//! Draws one frame without a window or a GPU, and saves it: `cargo run --release --example headless`.

mod gasket;

use gasket::{FORMAT, Gasket};
use nagapipe::wgpu;

const SIZE: wgpu::Extent3d = wgpu::Extent3d { width: 1280, height: 720, depth_or_array_layers: 1 };

fn main() -> anyhow::Result<()> {
    let gasket = Gasket::new(&nagapipe::instance())?; // the only line that is not plain wgpu
    let target = gasket.texture(SIZE, FORMAT, 1);
    gasket.draw(&target, 0.0);

    let buffer = gasket.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (4 * SIZE.width * SIZE.height).into(),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIZE.width), ..Default::default() };
    let mut encoder = gasket.device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(target.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer: &buffer, layout }, SIZE);
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., |_| ());
    gasket.queue.submit([encoder.finish()]);
    gasket.device.poll(wgpu::PollType::wait_indefinitely())?;

    let bytes = buffer.get_mapped_range(..)?;
    let pixels: Vec<u8> = bytes.as_chunks().0.iter().flat_map(|&[blue, green, red, _]| [red, green, blue]).collect();
    image::save_buffer("gasket.png", &pixels, SIZE.width, SIZE.height, image::ColorType::Rgb8)?;
    println!("Saved gasket.png");
    Ok(())
}
