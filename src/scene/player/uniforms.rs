//! Keeps every draw's uniform blocks in one buffer, and writes the built-in uniforms for each frame.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::Range;

use glam::{Mat4, Vec3};

use crate::scene::camera::{Bounds, Camera};
use crate::scene::dialect::{self, Builtin, Matrix};
use crate::scene::plan::{Live, Source, Subject, Target};
use crate::scene::program::Scalar;
use crate::scene::{Keyboard, Moment, Scene};

pub struct Uniforms {
    buffer: wgpu::Buffer,
    bytes: Vec<u8>,
    /// For each draw, where each of its blocks lies.
    places: Vec<Vec<Range<usize>>>,
    /// What has been set while the scene plays, by its place in the buffer.
    overrides: BTreeMap<usize, (Scalar, f64)>,
    light: Vec3,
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
        Uniforms { buffer, bytes, places, overrides: BTreeMap::new(), light: scene.light }
    }

    pub fn bindings(&self, draw: usize) -> impl Iterator<Item = wgpu::BindingResource<'_>> {
        self.places[draw].iter().map(|place| {
            let (offset, size) = (place.start as u64, NonZeroU64::new(place.len() as u64));
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.buffer, offset, size })
        })
    }

    /// Sets a uniform for every frame from now on.
    pub fn set(&mut self, scene: &Scene, name: &str, values: &[f64]) {
        for (draw, places) in scene.draws().zip(&self.places) {
            for (block, place) in draw.program.blocks().zip(places) {
                for (scalar, value) in block.assign(name, values) {
                    let offset = place.start + scalar.offset;
                    self.overrides.insert(offset, (Scalar { offset, ..*scalar }, value));
                }
            }
        }
        self.light = dialect::light_set_by(name, values).unwrap_or(self.light);
    }

    /// `sizes` are those of the passes. Returns the camera's view matrix.
    pub fn write(&mut self, queue: &wgpu::Queue, scene: &Scene, moment: &Moment, sizes: &[[u32; 2]]) -> Mat4 {
        let frame = Frame::new(scene, moment, sizes, self.light);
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
        self.overrides.values().for_each(|(scalar, value)| scalar.write(&mut self.bytes, *value));
        queue.write_buffer(&self.buffer, 0, &self.bytes);
        frame.camera.view
    }
}

struct Frame<'a> {
    scene: &'a Scene,
    moment: &'a Moment,
    sizes: &'a [[u32; 2]],
    camera: Camera,
    light: Vec3,
    light_camera: Camera,
    area: f32,
}

impl<'a> Frame<'a> {
    fn new(scene: &'a Scene, moment: &'a Moment, sizes: &'a [[u32; 2]], light: Vec3) -> Frame<'a> {
        let [width, height] = sizes[sizes.len() - 1];
        let bounds = if let Subject::Solid(bounds) = scene.subject { bounds } else { Bounds::UNIT };
        let mut camera = Camera::framing(bounds, moment.orbit, width as f32 / height as f32, scene.origin);
        if matches!(scene.subject, Subject::Square) {
            camera.view = Mat4::IDENTITY;
            camera.projection = Mat4::IDENTITY;
        }
        let area = bounds.area();
        Frame { scene, moment, sizes, camera, light, light_camera: Camera::of_light(light, area), area }
    }

    fn size(&self, target: Target) -> [f64; 4] {
        let [width, height] = self.scene.position(target).map_or([0; 2], |pass| self.sizes[pass]);
        [width.into(), height.into(), 1.0, 0.0]
    }

    /// The number of a step of a pyramid or a flood, and the length of that.
    fn step(&self, target: Target) -> (u32, u32) {
        let Target::Cascade(cascade, step) = target else { return (0, 0) };
        let length = self.scene.length(cascade, self.sizes);
        (step.index(length), length)
    }

    /// A value by columns. A uniform takes as much of it as it has room for.
    fn value(&self, live: &Live, target: Target) -> [[f64; 4]; 4] {
        let Frame { moment, camera, .. } = self;
        let extent = |[width, height, depth]: [u32; 3]| [width.into(), height.into(), depth.into(), 0.0];
        let point = |point: Vec3| point.extend(1.0).as_dvec4().to_array();
        let vector = match live {
            Live::SizeOf(Source::Picture { picture, .. }) => match (picture.dimension, picture.size) {
                (wgpu::TextureViewDimension::Cube, [width, height, _]) => extent([width, height, 1]),
                (_, size) => extent(size),
            },
            Live::SizeOf(Source::Pass(read) | Source::Depth(read)) => self.size(*read),
            Live::SizeOf(Source::Storage(_)) => self.size(Target::Image),
            Live::SizeOf(Source::Stream { stream, .. }) => extent(stream.size()),
            Live::SizeOf(Source::Keyboard) => extent(Keyboard::SIZE),
            Live::SizeOf(Source::Plain(..)) => [0.0; 4],
            Live::Builtin(builtin) => match *builtin {
                Builtin::Time => [moment.time; 4],
                Builtin::TimeDelta => [moment.delta; 4],
                Builtin::Frame => [moment.frame.into(); 4],
                Builtin::FrameRate => [1.0 / moment.delta; 4],
                Builtin::Date => moment.date,
                Builtin::Resolution => self.size(target),
                Builtin::Pixel => self.size(target).map(|side| 1.0 / side.max(1.0)),
                Builtin::Step => [self.step(target).0.into(); 4],
                Builtin::Steps => [self.step(target).1.into(); 4],
                Builtin::Pointer => moment.mouse.pointer(),
                Builtin::PointerFraction => {
                    let [x, y, down, _] = moment.mouse.pointer();
                    let [width, height, ..] = self.size(Target::Image);
                    [x / width, y / height, down, 0.0]
                }
                Builtin::Drag => moment.mouse.drag(),
                Builtin::Eye => point(camera.eye),
                Builtin::Target => point(camera.target),
                Builtin::Distance => [camera.eye.distance(camera.target).into(); 4],
                Builtin::Near => [camera.near.into(); 4],
                Builtin::Far => [camera.far.into(); 4],
                Builtin::Light => point(self.light),
                Builtin::Area => [self.area.into(); 4],
                Builtin::Constant(value) => [value; 4],
                Builtin::Matrix(which) => return self.matrix(which, target).as_dmat4().to_cols_array_2d(),
            },
        };
        [vector; 4]
    }

    fn matrix(&self, which: Matrix, target: Target) -> Mat4 {
        let camera = if target == Target::Shadow { &self.light_camera } else { &self.camera };
        match which {
            Matrix::Model => Mat4::IDENTITY,
            Matrix::View => camera.view,
            Matrix::Projection => camera.projection,
            Matrix::ViewProjection => camera.projection * camera.view,
            Matrix::InverseView => camera.view.inverse(),
            Matrix::InverseProjection => camera.projection.inverse(),
            Matrix::Shadow => {
                let to_fractions = Mat4::from_translation(Vec3::splat(0.5)) * Mat4::from_scale(Vec3::splat(0.5));
                to_fractions * self.light_camera.projection * self.light_camera.view
            }
        }
    }
}
