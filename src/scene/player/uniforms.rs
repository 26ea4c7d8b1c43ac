//! Keeps every draw's uniform blocks in one buffer, and writes the built-in uniforms for each frame.

use std::num::NonZeroU64;
use std::ops::Range;

use glam::{Mat4, Vec3};

use crate::scene::camera::Camera;
use crate::scene::dialect::{Builtin, Matrix};
use crate::scene::plan::{Live, Source, Target};
use crate::scene::{Keyboard, Moment, Scene};

const SAMPLE_RATE: f64 = 44100.0;

pub struct Uniforms {
    buffer: wgpu::Buffer,
    bytes: Vec<u8>,
    /// For each draw, where each of its blocks lies.
    places: Vec<Vec<Range<usize>>>,
}

impl Uniforms {
    pub fn new(device: &wgpu::Device, scene: &Scene) -> Uniforms {
        let alignment = device.limits().min_uniform_buffer_offset_alignment as usize;
        let mut bytes = Vec::new();
        let mut place = |contents: &[u8]| {
            let start = bytes.len().next_multiple_of(alignment);
            bytes.resize(start, 0);
            bytes.extend(contents);
            start..bytes.len()
        };
        let places = scene.draws().map(|draw| draw.blocks.iter().map(|block| place(&block.bytes)).collect()).collect();
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes.len() as u64,
            usage,
            mapped_at_creation: false,
        });
        Uniforms { buffer, bytes, places }
    }

    pub fn bindings(&self, draw: usize) -> impl Iterator<Item = wgpu::BindingResource<'_>> {
        self.places[draw].iter().map(|place| {
            let (offset, size) = (place.start as u64, NonZeroU64::new(place.len() as u64));
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.buffer, offset, size })
        })
    }

    pub fn write(&mut self, queue: &wgpu::Queue, scene: &Scene, moment: &Moment, size: [u32; 2]) {
        let aspect = size[0] as f32 / size[1] as f32;
        let camera =
            scene.subject.map_or(Camera::FLAT, |subject| Camera::framing(subject, moment.orbit, aspect, scene.origin));
        let frame = Frame { moment, camera, size };
        let draws = scene.passes.iter().flat_map(|pass| pass.draws.iter().map(|draw| (pass.target, draw)));
        for ((target, draw), places) in draws.zip(&self.places) {
            for (block, place) in draw.blocks.iter().zip(places) {
                for (live, scalars) in &block.live {
                    let columns = frame.value(live, target);
                    scalars.iter().for_each(|scalar| {
                        scalar.write(&mut self.bytes[place.clone()], columns[scalar.column][scalar.row])
                    });
                }
            }
        }
        queue.write_buffer(&self.buffer, 0, &self.bytes);
    }
}

struct Frame<'a> {
    moment: &'a Moment,
    camera: Camera,
    size: [u32; 2],
}

impl Frame<'_> {
    /// A value by columns. A uniform takes as much of it as it has room for.
    fn value(&self, live: &Live, target: Target) -> [[f64; 4]; 4] {
        let (moment, camera) = (self.moment, &self.camera);
        let extent = |[width, height, depth]: [u32; 3]| [width.into(), height.into(), depth.into(), 0.0];
        let size_of = |target: Target| extent([target.size(self.size)[0], target.size(self.size)[1], 1]);
        let point = |point: Vec3| point.extend(1.0).as_dvec4().to_array();
        let vector = match live {
            Live::SizeOf(Source::Picture { picture, .. }) => match (picture.dimension, picture.size) {
                (wgpu::TextureViewDimension::Cube, [width, height, _]) => extent([width, height, 1]),
                (_, size) => extent(size),
            },
            Live::SizeOf(Source::Pass(read)) => size_of(*read),
            Live::SizeOf(Source::Keyboard) => extent(Keyboard::SIZE),
            Live::SizeOf(Source::Plain(..)) => [0.0; 4],
            Live::Builtin(builtin) => match builtin {
                Builtin::Time => [moment.time; 4],
                Builtin::TimeDelta => [moment.delta; 4],
                Builtin::Frame => [moment.frame.into(); 4],
                Builtin::FrameRate => [1.0 / moment.delta; 4],
                Builtin::Date => moment.date,
                Builtin::SampleRate => [SAMPLE_RATE; 4],
                Builtin::Resolution => size_of(target),
                Builtin::Pointer => moment.mouse.pointer(),
                Builtin::PointerFraction => {
                    let ([x, y, down, _], [width, height]) = (moment.mouse.pointer(), self.size.map(f64::from));
                    [x / width, y / height, down, 0.0]
                }
                Builtin::Drag => moment.mouse.drag(),
                Builtin::Eye => point(camera.eye),
                Builtin::Light => point(camera.light),
                Builtin::LightColor => [1.0; 4],
                Builtin::Matrix(which) => {
                    let matrix = match which {
                        Matrix::Model => Mat4::IDENTITY,
                        Matrix::View => camera.view,
                        Matrix::Projection => camera.projection,
                        Matrix::ViewProjection => camera.projection * camera.view,
                    };
                    return matrix.as_dmat4().to_cols_array_2d();
                }
            },
        };
        [vector; 4]
    }
}
