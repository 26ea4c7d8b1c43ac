//! Uploads the pictures that a scene samples, each once, and keeps its samplers.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use wgpu::{FilterMode, MipmapFilterMode, TextureFormat, TextureUsages, TextureViewDimension};

use super::{Blitter, Gpu};
use crate::scene::picture::Picture;
use crate::scene::plan::{Draw, Filter, Sampling, Source};
use crate::scene::stream::{Cursor, Stream};
use crate::scene::{Error, Keyboard, Moment, Scene};

/// For a sampler that is not tied to one texture.
const DEFAULT_SAMPLING: Sampling = Sampling::repeating(Filter::Mipmap);

/// What makes two sources the same texture.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    Picture { address: usize, flip: bool, srgb: bool },
    Plain(TextureViewDimension, [u8; 4]),
    Stream { address: usize, flip: bool },
    Keyboard,
}

impl Identity {
    fn of(source: &Source) -> Option<Identity> {
        match *source {
            Source::Picture { ref picture, flip, srgb } => {
                Some(Identity::Picture { address: Arc::as_ptr(picture).addr(), flip, srgb })
            }
            Source::Plain(dimension, color) => Some(Identity::Plain(dimension, color)),
            Source::Keyboard => Some(Identity::Keyboard),
            Source::Stream { ref stream, flip } => Some(Identity::Stream { address: Arc::as_ptr(stream).addr(), flip }),
            Source::Pass(_) | Source::Depth(_) | Source::Storage(_) => None,
        }
    }
}

pub struct Textures {
    views: HashMap<Identity, wgpu::TextureView>,
    samplers: HashMap<Sampling, wgpu::Sampler>,
    streams: Vec<Playing>,
}

struct Playing {
    stream: Arc<Stream>,
    cursor: Cursor,
    flip: bool,
    texture: wgpu::Texture,
}

impl Textures {
    pub fn upload(gpu: &Gpu, scene: &Scene, blitter: &Blitter) -> Result<Textures, Error> {
        let inputs = || scene.draws().flat_map(Draw::used_inputs);
        let mut wanted: HashMap<Identity, (&Source, bool)> = HashMap::new();
        for (identity, input) in inputs().filter_map(|input| Some((Identity::of(&input.source)?, input))) {
            wanted.entry(identity).or_insert((&input.source, false)).1 |= input.sampling.filter == Filter::Mipmap;
        }
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut streams = Vec::new();
        let view = |(identity, (source, mipmaps)): (Identity, (&Source, bool))| {
            let view = match *source {
                Source::Picture { ref picture, flip, srgb } => upload(gpu, picture, flip, srgb, mipmaps),
                Source::Plain(dimension, color) => upload(gpu, &Picture::plain(dimension, color), false, false, false),
                Source::Stream { ref stream, flip } => {
                    let mut cursor = Cursor::default();
                    let first = stream.picture(0.0, &mut cursor)?.expect("a new cursor always gets one");
                    let view = upload(gpu, &first, flip, false, mipmaps);
                    streams.push(Playing { stream: stream.clone(), cursor, flip, texture: view.texture().clone() });
                    view
                }
                _ => upload(gpu, &keyboard_picture(&Keyboard::default()), false, false, false),
            };
            blitter.make_mipmaps(&mut encoder, view.texture());
            Ok((identity, view))
        };
        let views = wanted.into_iter().map(view).collect::<Result<_, Error>>()?;
        gpu.queue.submit([encoder.finish()]);

        let mut samplers = HashMap::new();
        for sampling in
            scene.draws().flat_map(|draw| draw.inputs.values()).map(|input| input.sampling).chain([DEFAULT_SAMPLING])
        {
            samplers.entry(sampling).or_insert_with(|| sampler(&gpu.device, sampling));
        }
        Ok(Textures { views, samplers, streams })
    }

    pub fn view(&self, source: &Source) -> Option<&wgpu::TextureView> {
        self.views.get(&Identity::of(source)?)
    }

    pub fn sampler(&self, sampling: Option<Sampling>) -> &wgpu::Sampler {
        &self.samplers[&sampling.unwrap_or(DEFAULT_SAMPLING)]
    }

    /// Writes the textures that change from frame to frame.
    pub fn update(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        blitter: &Blitter,
        moment: &Moment,
    ) -> Result<(), Error> {
        if let Some(view) = self.view(&Source::Keyboard) {
            write(gpu, view.texture(), &keyboard_picture(&moment.keyboard), false);
        }
        for Playing { stream, cursor, flip, texture } in &mut self.streams {
            if let Some(picture) = stream.picture(moment.time, cursor)? {
                write(gpu, texture, &picture, *flip);
                blitter.make_mipmaps(encoder, texture);
            }
        }
        Ok(())
    }
}

fn keyboard_picture(keyboard: &Keyboard) -> Picture {
    Picture {
        dimension: TextureViewDimension::D2,
        format: TextureFormat::R8Unorm,
        size: Keyboard::SIZE,
        texels: keyboard.rows.concat(),
    }
}

fn upload(gpu: &Gpu, picture: &Picture, flip: bool, srgb: bool, mipmaps: bool) -> wgpu::TextureView {
    // Mipmaps are drawn, which is done only for flat layers.
    let mipmaps = mipmaps && matches!(picture.dimension, TextureViewDimension::D2 | TextureViewDimension::Cube);
    let mut usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
    usage.set(TextureUsages::RENDER_ATTACHMENT, mipmaps);
    let format = if srgb { picture.format.add_srgb_suffix() } else { picture.format };
    let dimension = picture.dimension.compatible_texture_dimension();
    let texture = gpu
        .device
        .create_texture(&wgpu::TextureDescriptor { dimension, ..describe(format, picture.size, mipmaps, usage) });
    write(gpu, &texture, picture, flip);
    whole_view(&texture, picture.dimension)
}

/// In bands, so that a large picture is not held a third and a fourth time.
fn write(gpu: &Gpu, texture: &wgpu::Texture, picture: &Picture, flip: bool) {
    const BAND_BYTES: usize = 32 << 20;
    let [width, height, layers] = picture.size;
    let row = picture.texels.len() / (height * layers) as usize;
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row as u32), ..Default::default() };
    for (z, layer) in (0..).zip(picture.texels.chunks(row * height as usize)) {
        let mut top = 0;
        for band in layer.chunks(BAND_BYTES / row * row) {
            let rows = (band.len() / row) as u32;
            let (y, texels) = match flip {
                true => (height - top - rows, Cow::Owned(Vec::from_iter(band.rchunks(row)).concat())),
                false => (top, Cow::Borrowed(band)),
            };
            let target =
                wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x: 0, y, z }, ..texture.as_image_copy() };
            gpu.queue.write_texture(
                target,
                &texels,
                layout,
                wgpu::Extent3d { width, height: rows, depth_or_array_layers: 1 },
            );
            if picture.texels.len() > BAND_BYTES {
                gpu.queue.submit([]);
            }
            top += rows;
        }
    }
}

pub fn sampler(device: &wgpu::Device, Sampling { filter, wrap: [across, down] }: Sampling) -> wgpu::Sampler {
    let within_level = if filter == Filter::Nearest { FilterMode::Nearest } else { FilterMode::Linear };
    let (mipmap_filter, lod_max_clamp) =
        if filter == Filter::Mipmap { (MipmapFilterMode::Linear, 32.0) } else { (MipmapFilterMode::Nearest, 0.0) };
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: across,
        address_mode_v: down,
        address_mode_w: across,
        mag_filter: within_level,
        min_filter: within_level,
        mipmap_filter,
        lod_max_clamp,
        ..Default::default()
    })
}

pub fn describe(
    format: TextureFormat,
    [width, height, layers]: [u32; 3],
    mipmaps: bool,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
        mip_level_count: if mipmaps { width.max(height).ilog2() + 1 } else { 1 },
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

pub fn whole_view(texture: &wgpu::Texture, dimension: TextureViewDimension) -> wgpu::TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() })
}

pub fn level_view(texture: &wgpu::Texture, format: TextureFormat, layer: u32, level: u32) -> wgpu::TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor {
        format: Some(format),
        dimension: Some(TextureViewDimension::D2),
        base_mip_level: level,
        mip_level_count: Some(1),
        base_array_layer: layer,
        array_layer_count: Some(1),
        ..Default::default()
    })
}
