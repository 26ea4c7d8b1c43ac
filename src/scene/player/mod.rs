//! Draws a [`Scene`] through wgpu, a frame at a time.

mod blit;
mod frame;
mod gpu;
mod mesh;
mod pipelines;
mod storage;
mod targets;
mod textures;
mod uniforms;

use std::sync::Arc;

use image::DynamicImage;

pub use self::blit::BLIT_LABEL;
use self::blit::Blitter;
pub use self::gpu::Gpu;
use self::mesh::Posed;
use self::pipelines::Pipeline;
use self::storage::Storage;
use self::targets::{Attachments, Layout};
use self::textures::Textures;
use self::uniforms::Uniforms;
use super::load::check_uniform;
use super::plan::{Pass, Target};
use super::{Error, MAX_SIDE, Moment, Origin, Scene, with_deep_stack};

/// The picture that a player draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Canvas {
    pub size: [u32; 2],
    pub samples: u32,
    /// Whether colours are kept as unclamped floats, and not in 8 bits.
    pub float: bool,
}

pub struct Player {
    gpu: Gpu,
    scene: Arc<Scene>,
    canvas: Canvas,
    /// For each draw of each pass in turn, as are `groups`.
    pipelines: Vec<Arc<Pipeline>>,
    /// For even and for odd frames, which swap the two textures of a pass that reads itself.
    groups: Vec<[Vec<wgpu::BindGroup>; 2]>,
    /// For each pass, as are `sizes`. One of compute shaders has none.
    attachments: Vec<Option<Attachments>>,
    sizes: Vec<[u32; 2]>,
    mesh: Option<Posed>,
    textures: Textures,
    uniforms: Uniforms,
    storage: Storage,
    blitter: Blitter,
    /// Which of each pair holds the latest frame.
    side: usize,
    /// The camera's matrix in that frame.
    view: glam::Mat4,
    /// Whether nothing has been drawn since the buffers were emptied.
    is_fresh: bool,
}

impl Player {
    pub fn new(gpu: &Gpu, scene: Arc<Scene>, canvas: Canvas) -> Result<Player, Error> {
        let mut layouts = scene.passes.iter().map(|pass| Layout::of(pass, canvas));
        layouts.try_for_each(|layout| layout.check(&gpu.adapter)).map_err(Error::Request)?;
        let build = || {
            let blitter = Blitter::new(&gpu.device);
            let sorted = scene.draws().flat_map(|draw| draw.geometry.pieces());
            Ok(Player {
                gpu: gpu.clone(),
                scene: scene.clone(),
                canvas,
                pipelines: pipelines::build(&gpu.device, &scene, canvas),
                groups: Vec::new(),
                attachments: Vec::new(),
                sizes: Vec::new(),
                mesh: scene.mesh.as_ref().map(|mesh| Posed::new(gpu, mesh, sorted)),
                textures: Textures::upload(gpu, &scene, &blitter)?,
                uniforms: Uniforms::new(&gpu.device, &scene),
                storage: Storage::default(),
                blitter,
                side: 0,
                view: glam::Mat4::IDENTITY,
                is_fresh: true,
            })
        };
        let mut player = with_deep_stack(|| gpu.checked(&scene, build)?)?;
        player.restart(canvas.size)?;
        Ok(player)
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    pub fn size(&self) -> [u32; 2] {
        self.canvas.size
    }

    /// Empties the buffers, and draws at `size` from now on.
    pub fn restart(&mut self, size: [u32; 2]) -> Result<(), Error> {
        if !size.iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Err(Error::Request(format!(
                "a picture has 1 to {MAX_SIDE} pixels a side, not {}x{}",
                size[0], size[1]
            )));
        }
        let gpu = self.gpu.clone();
        let scene = self.scene.clone();
        let sizes = scene.passes.iter().map(|pass| pass.size.of(size)).collect::<Result<_, _>>();
        self.sizes = sizes.map_err(|cause| Error::Device { scene: scene.name.clone(), cause })?;
        self.canvas.size = size;
        self.is_fresh = true;
        // The old textures go before the new ones come.
        (self.groups, self.attachments, self.storage) = Default::default();
        self.attachments =
            gpu.checked(&scene, || Attachments::of_passes(&gpu.device, &scene, self.canvas, &self.sizes))?;
        self.storage = gpu.checked(&scene, || Storage::new(&gpu, &scene, size))?;
        let draws = scene
            .passes
            .iter()
            .enumerate()
            .flat_map(|(pass, Pass { draws, .. })| draws.iter().map(move |draw| (pass, draw)));
        let groups = |(index, (pass, draw))| [0, 1].map(|side| self.bind(index, pass, draw, side));
        self.groups = gpu.checked(&scene, || draws.enumerate().map(groups).collect())?;
        Ok(())
    }

    /// Sets a uniform from the next frame on, as `--uniform` would have from the first.
    pub fn set_uniform(&mut self, name: &str, values: &[f64]) -> Result<(), Error> {
        check_uniform(&self.scene.passes, name, values).map_err(|cause| Error::Request(cause.to_string()))?;
        self.uniforms.set(&self.scene, name, values);
        Ok(())
    }

    /// Draws a frame and waits until it is done.
    pub fn draw(&mut self, moment: &Moment) -> Result<(), Error> {
        self.side ^= 1;
        let gpu = self.gpu.clone();
        let scene = self.scene.clone();
        let is_fresh = std::mem::take(&mut self.is_fresh);
        gpu.run(&scene, |encoder| {
            self.view = self.uniforms.write(&gpu.queue, &scene, moment, &self.sizes);
            self.textures.update(&gpu, encoder, &self.blitter, moment)?;
            if let Some((posed, mesh)) = self.mesh.as_mut().zip(scene.mesh.as_ref()) {
                posed.pose(&gpu, mesh, moment.time);
            }
            for (number, pass) in scene.passes.iter().enumerate() {
                let is_drawn = !pass.is_display && scene.drawn_for(pass.target, &self.sizes) == pass.target;
                if is_drawn && (is_fresh || pass.target != Target::Reflections) {
                    self.record(encoder, number);
                }
            }
            Ok(())
        })
    }

    /// The latest frame.
    fn image(&self) -> Result<&wgpu::TextureView, Error> {
        let last = self.scene.passes.len() - 1;
        if self.scene.passes[last].is_display {
            self.gpu.run(&self.scene, |encoder| {
                self.record(encoder, last);
                Ok(())
            })?;
        }
        Ok(&self.attachments[last].as_ref().expect("the last pass is the image").side(self.side).sampled)
    }

    /// What a storage buffer holds after the latest frame.
    pub fn read_buffer(&self, name: &str) -> Result<Vec<u8>, Error> {
        let name = self.scene.buffer(name).map_err(|unknown| Error::Request(unknown.to_string()))?;
        let (sender, receiver) = std::sync::mpsc::channel();
        self.gpu.run(&self.scene, |_| {
            let send = move |download: Result<wgpu::util::DownloadBuffer, _>| {
                _ = sender.send(download.map(|bytes| bytes.to_vec()))
            };
            let buffer = self.storage.buffers[name].slice(..);
            wgpu::util::DownloadBuffer::read_buffer(&self.gpu.device, &self.gpu.queue, &buffer, send);
            Ok(())
        })?;
        let failed = || Error::Device { scene: self.scene.name.clone(), cause: format!("cannot read `{name}`") };
        receiver.try_recv().ok().and_then(Result::ok).ok_or_else(failed)
    }

    /// The latest frame, top row first.
    pub fn read(&self) -> Result<DynamicImage, Error> {
        let image = self.image()?.texture();
        let read = || crate::snapshot::read_texture(&self.gpu.device, &self.gpu.queue, image);
        let failed =
            |cause: crate::snapshot::Error| Error::Device { scene: self.scene.name.clone(), cause: cause.to_string() };
        let mut picture = self.gpu.checked(&self.scene, read)?.map_err(failed)?;
        if self.scene.origin == Origin::BottomLeft {
            flip(&mut picture);
        }
        Ok(picture)
    }

    /// Stretches the latest frame over `target`, the right way up.
    pub fn show(&self, target: &wgpu::TextureView) -> Result<(), Error> {
        let flip = self.scene.origin == Origin::BottomLeft;
        let image = self.image()?;
        self.gpu.run(&self.scene, |encoder| {
            self.blitter.copy(encoder, image, target, flip);
            Ok(())
        })
    }
}

/// Row by row: `image` would go pixel by pixel, which takes longer than drawing them.
fn flip(picture: &mut DynamicImage) {
    fn rows<T>(channels: &mut [T], row: usize) {
        let (top, bottom) = channels.split_at_mut(channels.len() / row / 2 * row);
        top.chunks_mut(row).zip(bottom.rchunks_mut(row)).for_each(|(upper, lower)| upper.swap_with_slice(lower));
    }
    let row = 4 * picture.width() as usize;
    match picture {
        DynamicImage::ImageRgba8(channels) => rows(channels, row),
        DynamicImage::ImageRgba32F(channels) => rows(channels, row),
        other => other.apply_orientation(image::metadata::Orientation::FlipVertical),
    }
}
