//! The textures, samplers and meshes that workloads are made of.

use super::devices::describe;
use super::kit::{Geometry, Pass, SIZE, Scene};
use glam::{Vec3, vec3};
use nagapipe::wgpu::util::DeviceExt;
use nagapipe::wgpu::{
    self, BlendComponent, BlendState, TextureFormat, TextureUsages, TextureView, TextureViewDimension,
};
use std::f32::consts::{PI, TAU};

const ADD: BlendComponent = BlendComponent { dst_factor: wgpu::BlendFactor::One, ..BlendComponent::REPLACE };
pub const ADDITIVE: BlendState = BlendState { color: ADD, alpha: ADD };

pub fn view(texture: &TextureView) -> wgpu::BindingResource<'_> {
    wgpu::BindingResource::TextureView(texture)
}

/// A repeatable value in 0..1.
pub fn random(seed: u32) -> f32 {
    let x = seed.wrapping_mul(0x9E37_79B9);
    let x = (x ^ (x >> 15)).wrapping_mul(0x85EB_CA6B);
    ((x ^ (x >> 13)) >> 8) as f32 / (1 << 24) as f32
}

pub fn sphere(u: f32, v: f32) -> Vec3 {
    vec3((u * TAU).cos() * (v * PI).sin(), (v * PI).cos(), (u * TAU).sin() * (v * PI).sin())
}

pub fn trilinear(address: wgpu::AddressMode) -> wgpu::SamplerDescriptor<'static> {
    wgpu::SamplerDescriptor {
        address_mode_u: address,
        address_mode_v: address,
        address_mode_w: address,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    }
}

impl Scene<'_> {
    /// A pass with one target of the usual size.
    pub fn flat(&self, format: TextureFormat) -> Pass {
        Pass::color(&self.gpu.target(format, SIZE, 1))
    }

    /// The same with depth. Several samples are resolved.
    pub fn deep(&self, format: TextureFormat, depth: TextureFormat, samples: u32) -> Pass {
        let [color, depth] = [format, depth].map(|format| self.gpu.target(format, SIZE, samples));
        Pass {
            colors: vec![color],
            depth: Some(depth),
            resolve: (samples > 1).then(|| self.gpu.target(format, SIZE, 1)),
        }
    }

    /// A texture that compute shaders and copies write.
    pub fn image(&self, format: TextureFormat, [width, height]: [u32; 2]) -> TextureView {
        let mut descriptor = describe(format, [width, height, 1]);
        descriptor.usage |= TextureUsages::STORAGE_BINDING;
        self.gpu.device.create_texture(&descriptor).create_view(&Default::default())
    }

    pub fn sampler(&self, address: wgpu::AddressMode) -> wgpu::Sampler {
        self.gpu.device.create_sampler(&trilinear(address))
    }

    /// A texture of one level, with random bytes.
    pub fn noise(&self, format: TextureFormat, side: u32) -> TextureView {
        let blocks = (side / format.block_dimensions().0).pow(2);
        let bytes =
            Vec::from_iter((0..blocks * format.block_copy_size(None).unwrap()).map(|at| (256.0 * random(at)) as u8));
        let descriptor = describe(format, [side, side, 1]);
        let texture =
            self.gpu.device.create_texture_with_data(&self.gpu.queue, &descriptor, Default::default(), &bytes);
        texture.create_view(&Default::default())
    }

    /// A tiling texture of soft bands, in a format of bytes. All but a volume have mip levels.
    pub fn pattern(&self, format: TextureFormat, side: u32, dimension: TextureViewDimension, seed: u32) -> TextureView {
        let (layers, levels) = match dimension {
            TextureViewDimension::D2 => (1, side.ilog2() + 1),
            TextureViewDimension::D3 => (side, 1),
            _ => (6, side.ilog2() + 1),
        };
        let mut bytes = Vec::new();
        for (layer, level) in (0..layers).flat_map(|layer| (0..levels).map(move |level| (layer, level))) {
            let (side, swell) = (side >> level, 110.0 * (layer as f32 / layers as f32 * TAU).cos());
            let wave = |salt: u32| {
                let periods = (1.0 + 6.0 * random(seed * 131 + salt)).floor();
                let fade = (side as f32 / (8.0 * periods)).min(1.0);
                Vec::from_iter((0..side).map(|at| fade * ((at as f32 + 0.5) / side as f32 * periods * TAU).sin()))
            };
            let waves =
                Vec::from_iter((0..format.components().into()).map(|channel| (wave(channel), wave(channel + 4))));
            for (x, y) in (0..side as usize).flat_map(|y| (0..side as usize).map(move |x| (x, y))) {
                bytes.extend(waves.iter().map(|(across, down)| (128.0 + swell * across[x] * down[y]) as u8));
            }
        }
        let descriptor = wgpu::TextureDescriptor {
            mip_level_count: levels,
            dimension: dimension.compatible_texture_dimension(),
            ..describe(format, [side, side, layers])
        };
        let texture =
            self.gpu.device.create_texture_with_data(&self.gpu.queue, &descriptor, Default::default(), &bytes);
        texture.create_view(&wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() })
    }

    /// Tessellates a surface over the unit square into `2 * columns * rows` triangles.
    pub fn surface(&self, columns: u32, rows: u32, point: impl Fn(f32, f32) -> Vec3) -> Geometry {
        let (width, height) = (columns as usize + 1, rows as usize + 1);
        let uv = |at: usize| ((at % width) as f32 / columns as f32, (at / width) as f32 / rows as f32);
        let points = Vec::from_iter((0..width * height).map(uv).map(|(u, v)| point(u, v)));
        let vertex = |(at, p): (usize, &Vec3)| {
            let (x, y) = (at % width, at / width);
            let along = points[at + usize::from(x + 1 < width)] - points[at - usize::from(x > 0)];
            let across = points[at + width * usize::from(y + 1 < height)] - points[at - width * usize::from(y > 0)];
            let n = along.cross(across).normalize_or(Vec3::Y);
            [p.x, p.y, p.z, n.x, n.y, n.z, uv(at).0, uv(at).1]
        };
        let below = columns + 1;
        let corners = (0..rows).flat_map(|y| (0..columns).map(move |x| y * below + x));
        let indices = Vec::from_iter(corners.map(|i| [i, i + 1, i + below, i + 1, i + below + 1, i + below]));
        let vertices = Vec::from_iter(points.iter().enumerate().map(vertex));
        Geometry::Mesh { vertices: self.gpu.buffer(&vertices), indices: self.gpu.buffer(&indices) }
    }
}
