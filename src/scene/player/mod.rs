//! Draws a [`Scene`] through wgpu, a frame at a time.

mod blit;
mod gpu;
mod pipelines;
mod targets;
mod textures;
mod uniforms;

use std::sync::Arc;

use image::DynamicImage;
use wgpu::util::DeviceExt;

pub use self::blit::BLIT_LABEL;
use self::blit::Blitter;
pub use self::gpu::Gpu;
use self::pipelines::Pipeline;
use self::targets::Attachments;
use self::textures::Textures;
use self::uniforms::Uniforms;
use super::plan::{Draw, Geometry, Pass, Source};
use super::program::ResourceKind;
use super::{Error, MAX_SIDE, Moment, Origin, Scene, with_deep_stack};

/// The picture that a player draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Canvas {
    pub size: [u32; 2],
    /// 1 or 4.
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
    /// For each pass.
    attachments: Vec<Attachments>,
    /// The vertices and the indices.
    mesh: Option<[wgpu::Buffer; 2]>,
    textures: Textures,
    uniforms: Uniforms,
    blitter: Blitter,
    /// Which of each pair holds the latest frame.
    side: usize,
}

impl Player {
    pub fn new(gpu: &Gpu, scene: Arc<Scene>, canvas: Canvas) -> Result<Player, Error> {
        let build = || {
            let blitter = Blitter::new(&gpu.device);
            let upload = |contents, usage| {
                gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
            };
            let mesh = scene.mesh.as_ref().map(|mesh| {
                let (vertices, indices) = (bytemuck::cast_slice(&mesh.vertices), bytemuck::cast_slice(&mesh.indices));
                [upload(vertices, wgpu::BufferUsages::VERTEX), upload(indices, wgpu::BufferUsages::INDEX)]
            });
            let (pipelines, textures) =
                (pipelines::build(&gpu.device, &scene, canvas), Textures::upload(gpu, &scene, &blitter));
            let (uniforms, groups, attachments) = (Uniforms::new(&gpu.device, &scene), Vec::new(), Vec::new());
            let (gpu, scene) = (gpu.clone(), scene.clone());
            Player { gpu, scene, canvas, pipelines, groups, attachments, mesh, textures, uniforms, blitter, side: 0 }
        };
        let mut player = with_deep_stack(|| gpu.checked(&scene, build))?;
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
        (self.canvas.size, self.groups, self.attachments) = (size, Vec::new(), Vec::new());
        let (gpu, scene) = (self.gpu.clone(), self.scene.clone());
        let attachments =
            || scene.passes.iter().map(|pass| Attachments::new(&gpu.device, &scene, pass, self.canvas)).collect();
        self.attachments = gpu.checked(&scene, attachments)?;
        let draws = scene
            .passes
            .iter()
            .enumerate()
            .flat_map(|(pass, Pass { draws, .. })| draws.iter().map(move |draw| (pass, draw)));
        let groups = |(index, (pass, draw))| [0, 1].map(|side| self.bind(index, pass, draw, side));
        self.groups = gpu.checked(&scene, || draws.enumerate().map(groups).collect())?;
        Ok(())
    }

    /// The bind groups of draw number `index`, for the frames that write to `side`.
    fn bind(&self, index: usize, pass: usize, draw: &Draw, side: usize) -> Vec<wgpu::BindGroup> {
        let mut blocks = self.uniforms.bindings(index);
        let mut entries = vec![Vec::new(); self.pipelines[index].layouts.len()];
        for resource in &draw.program.resources {
            let bound = match &resource.kind {
                ResourceKind::Block(_) => blocks.next(),
                ResourceKind::Sampler(texture) => {
                    let input = texture.as_ref().and_then(|name| draw.inputs.get(name));
                    Some(wgpu::BindingResource::Sampler(self.textures.sampler(input.map(|input| input.sampling))))
                }
                ResourceKind::Texture { name, .. } => {
                    let view = match &draw.inputs[name].source {
                        // A pass sees this frame of earlier passes, and the last frame of itself and later ones.
                        Source::Pass(target) => self
                            .scene
                            .position(*target)
                            .map(|read| &self.attachments[read].side(side ^ usize::from(read >= pass)).sampled),
                        source => self.textures.view(source),
                    };
                    view.map(wgpu::BindingResource::TextureView)
                }
            };
            entries[resource.group as usize]
                .extend(bound.map(|bound| wgpu::BindGroupEntry { binding: resource.binding, resource: bound }));
        }
        let group = |(layout, entries): (_, &Vec<_>)| {
            self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
        };
        self.pipelines[index].layouts.iter().zip(&entries).map(group).collect()
    }

    /// Draws a frame and waits until it is done.
    pub fn draw(&mut self, moment: &Moment) -> Result<(), Error> {
        self.side ^= 1;
        let (gpu, scene) = (self.gpu.clone(), self.scene.clone());
        gpu.run(&scene, |encoder| {
            self.uniforms.write(&gpu.queue, &scene, moment, self.canvas.size);
            self.textures.write_keyboard(&gpu, &moment.keyboard);
            let mut first = 0;
            for (pass, attachments) in scene.passes.iter().zip(&self.attachments) {
                for draws in pass.draws.chunk_by(|a, b| a.layer == b.layer) {
                    self.encode(&mut attachments.begin(encoder, pass, self.side, draws[0].layer), first, draws);
                    first += draws.len();
                }
                self.blitter.make_mipmaps(encoder, attachments.side(self.side).sampled.texture());
            }
        })
    }

    fn encode(&self, pass: &mut wgpu::RenderPass, first: usize, draws: &[Draw]) {
        for (index, draw) in (first..).zip(draws) {
            pass.set_pipeline(&self.pipelines[index].pipeline);
            for (number, group) in (0..).zip(&self.groups[index][self.side]) {
                pass.set_bind_group(number, group, &[]);
            }
            match (&draw.geometry, &self.mesh) {
                (Geometry::Indexed(range), Some([vertices, indices])) => {
                    pass.set_vertex_buffer(0, vertices.slice(..));
                    pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
                    pass.draw_indexed(range.clone(), 0, 0..1);
                }
                (Geometry::Indexed(_), None) => {}
                (Geometry::Generated(count), _) => pass.draw(0..*count, 0..1),
            }
        }
    }

    fn image(&self) -> &wgpu::TextureView {
        &self.attachments[self.scene.passes.len() - 1].side(self.side).sampled
    }

    /// The latest frame, top row first.
    pub fn read(&self) -> Result<DynamicImage, Error> {
        let read = || crate::snapshot::read_texture(&self.gpu.device, &self.gpu.queue, self.image().texture());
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
        self.gpu.run(&self.scene, |encoder| self.blitter.copy(encoder, self.image(), target, flip))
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
