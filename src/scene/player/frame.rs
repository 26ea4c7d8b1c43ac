//! Binds each draw's resources, and records the passes of a frame.

use wgpu::BindingResource;

use super::Player;
use super::pipelines::Kind;
use crate::scene::plan::{Draw, Geometry, Source};
use crate::scene::program::ResourceKind;

impl Player {
    /// The bind groups of draw number `index`, for the frames that write to `side`.
    pub(super) fn bind(&self, index: usize, pass: usize, draw: &Draw, side: usize) -> Vec<wgpu::BindGroup> {
        let mut blocks = self.uniforms.bindings(index);
        let mut entries = vec![Vec::new(); self.pipelines[index].layouts.len()];
        for resource in &draw.program.resources {
            let bound = match &resource.kind {
                ResourceKind::Block(_) => blocks.next(),
                ResourceKind::Storage(storage) => self.storage.binding(&storage.name),
                ResourceKind::Sampler(texture) => {
                    let input = texture.as_ref().and_then(|name| draw.inputs.get(name));
                    Some(BindingResource::Sampler(self.textures.sampler(input.map(|input| input.sampling))))
                }
                ResourceKind::Texture { name, .. } => {
                    self.view(&draw.inputs[name].source, pass, side).map(BindingResource::TextureView)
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

    fn view(&self, source: &Source, pass: usize, side: usize) -> Option<&wgpu::TextureView> {
        match source {
            Source::Pass(target) => {
                // A pass sees this frame of earlier passes, and the last frame of itself and later ones.
                let read = self.scene.position(self.scene.drawn_for(*target, &self.sizes))?;
                Some(&self.attachments[read].as_ref()?.side(side ^ usize::from(read >= pass)).sampled)
            }
            Source::Depth(target) => self.attachments[self.scene.position(*target)?].as_ref()?.depth_copy.as_ref(),
            Source::Storage(name) => self.storage.textures.get(name),
            source => self.textures.view(source),
        }
    }

    pub(super) fn record(&self, encoder: &mut wgpu::CommandEncoder, number: usize) {
        let pass = &self.scene.passes[number];
        let first = self.scene.passes[..number].iter().map(|earlier| earlier.draws.len()).sum();
        let draws = Vec::from_iter((first..).zip(&pass.draws));
        let Some(attachments) = &self.attachments[number] else {
            return self.dispatch(&mut encoder.begin_compute_pass(&Default::default()), &draws);
        };
        for layer in draws.chunk_by(|(_, a), (_, b)| a.layer == b.layer) {
            self.render(&mut attachments.begin(encoder, pass, self.side, layer[0].1.layer), layer);
        }
        attachments.finish(encoder, &self.blitter, self.side);
    }

    fn dispatch(&self, pass: &mut wgpu::ComputePass, draws: &[(usize, &Draw)]) {
        for &(index, draw) in draws {
            if let (Kind::Compute(pipeline, size), Geometry::Workgroups(count)) =
                (&self.pipelines[index].kind, &draw.geometry)
            {
                let [width, height] = self.canvas.size;
                let [x, y, z] = count.unwrap_or([width.div_ceil(size[0]), height.div_ceil(size[1]), 1]);
                pass.set_pipeline(pipeline);
                (0..)
                    .zip(&self.groups[index][self.side])
                    .for_each(|(number, group)| pass.set_bind_group(number, group, &[]));
                pass.dispatch_workgroups(x, y, z);
            }
        }
    }

    fn render(&self, pass: &mut wgpu::RenderPass, draws: &[(usize, &Draw)]) {
        self.mesh.iter().for_each(|mesh| mesh.bind(pass));
        let is_sorted = |draw: &Draw| matches!(draw.geometry, Geometry::Sorted(_));
        for run in draws.chunk_by(|(_, a), (_, b)| is_sorted(a) && is_sorted(b)) {
            self.select(pass, run[0].0);
            match &run[0].1.geometry {
                Geometry::Generated(count) => pass.draw(0..*count, 0..1),
                Geometry::Indexed(indices) => pass.draw_indexed(indices.clone(), 0, 0..1),
                Geometry::Sorted(_) => self.render_sorted(pass, run),
                Geometry::Workgroups(_) => unreachable!("a compute shader is in a pass with attachments"),
            }
        }
    }

    fn render_sorted(&self, pass: &mut wgpu::RenderPass, draws: &[(usize, &Draw)]) {
        let pieces =
            draws.iter().flat_map(|&(index, draw)| draw.geometry.pieces().iter().map(move |piece| (index, piece)));
        let mut pieces = Vec::from_iter(pieces);
        self.mesh.iter().for_each(|mesh| mesh.sort(&mut pieces, self.view));
        for alike in pieces.chunk_by(|(a, _), (b, _)| a == b) {
            self.select(pass, alike[0].0);
            alike.iter().for_each(|(_, piece)| pass.draw_indexed(piece.indices.clone(), 0, 0..1));
        }
    }

    fn select(&self, pass: &mut wgpu::RenderPass, draw: usize) {
        if let Kind::Render(pipeline) = &self.pipelines[draw].kind {
            pass.set_pipeline(pipeline);
        }
        (0..).zip(&self.groups[draw][self.side]).for_each(|(number, group)| pass.set_bind_group(number, group, &[]));
    }
}
