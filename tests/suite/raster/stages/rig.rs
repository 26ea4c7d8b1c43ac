//! Draws GLSL on a device with no front door between, which reaches the stages and states that WebGPU lacks.

use std::sync::{Arc, LazyLock};

use nagapipe::internal::device::*;
use nagapipe::internal::format::{Aspect, Format};
use nagapipe::internal::pipeline::state::{ColorTarget, RenderState, Topology};
use nagapipe::internal::pipeline::texture::ViewDimension;
use nagapipe::internal::shader::Stage;

use crate::kit::settings;
use crate::shader::glslang;

pub static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::new(&settings()).unwrap());

pub const SIDE: u32 = 96;
pub const WHOLE: Rect = Rect { x: 0, y: 0, width: SIDE, height: SIDE };
pub const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";
pub const EMPTY: &str = "void main() {}";
const WORDS: usize = 1 << 16;

/// What every shader starts with: `at` gives the position of a place in the picture.
const PRELUDE: &str = "#version 460
    #extension GL_ARB_shader_viewport_layer_array : enable
    #extension GL_ARB_fragment_shader_interlock : enable
    #extension GL_ARB_shader_stencil_export : enable
    #extension GL_EXT_multiview : enable
    layout(binding = 0) coherent buffer Memory { uint memory[]; };
    vec4 at(vec2 pixel) { return vec4(pixel / 48 - 1, 0.5, 1); }
    vec4 at(float x, float y) { return at(vec2(x, y)); }
    vec2 scatter(int i) { return vec2(i * 7919 % 97, i * 104729 % 89) + 0.3; }\n";

/// One draw into a picture, which is `Rgba8Unorm` unless the state is changed.
#[derive(Clone)]
pub struct Case {
    pub shaders: Vec<(Stage, String)>,
    pub state: RenderState,
    /// After the defaults.
    pub sets: Vec<Set>,
    /// At binding 1.
    pub resource: Resource,
    pub draw: Draw,
    pub layers: Layers,
}

pub struct Outcome {
    /// Layer by layer, resolved.
    pub pixels: Vec<u32>,
    /// The shaders' `memory`.
    pub memory: Vec<u32>,
    /// What transform feedback has written to each of two buffers.
    pub captured: [Vec<u32>; 2],
    pub statistics: [u32; 13],
}

impl Outcome {
    pub fn pixel(&self, x: u32, y: u32, layer: u32) -> u32 {
        self.pixels[((layer * SIDE + y) * SIDE + x) as usize]
    }

    pub fn lit(&self) -> usize {
        self.pixels.iter().filter(|&&pixel| pixel != 0).count()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let counted = &self.statistics[..Statistic::TaskInvocations as usize];
        let parts = [&self.pixels[..], &self.memory, &self.captured[0], &self.captured[1], counted];
        bytemuck::cast_slice(&parts.concat()).to_vec()
    }
}

pub fn viewport(Rect { x, y, width, height }: Rect) -> Viewport {
    Viewport { x: x as f32, y: y as f32, width: width as f32, height: height as f32, depth: [0.0, 1.0] }
}

fn words(buffer: &BufferSlice, count: usize) -> Vec<u32> {
    (0..count).map(|word| buffer.read(4 * word).unwrap()).collect()
}

fn target(format: Format, layers: u32, samples: u32) -> (Arc<Texture>, Target) {
    let shape = TextureShape { layers, samples, ..TextureShape::flat(format, SIDE, SIDE) };
    let texture = Texture::allocate(shape).unwrap();
    let view = TextureView::new(&texture, &ViewRange::whole(&shape, ViewDimension::D2Array));
    (texture, Target { view, layer: 0 })
}

impl Case {
    pub fn new(topology: Topology, count: u32, vertex: &str, fragment: &str) -> Self {
        let mut state = RenderState::default();
        state.primitive.topology = topology;
        state.multisample.mask = u32::MAX;
        state.targets[0] =
            Some(ColorTarget { format: Format::Rgba8Unorm, blend: None, logic: None, write_mask: [true; 4] });
        let draw = Draw::of_vertices(0, count, 0, 1);
        let shaders = vec![(Stage::Vertex, vertex.into()), (Stage::Fragment, fragment.into())];
        Self { shaders, state, sets: Vec::new(), resource: Resource::Null, draw, layers: Layers::Count(1) }
    }

    pub fn of_meshes(workgroups: [u32; 3], mesh: &str, fragment: &str) -> Self {
        let shaders = vec![(Stage::Mesh, mesh.into()), (Stage::Fragment, fragment.into())];
        Self { shaders, draw: Draw::of_workgroups(workgroups), ..Self::new(Topology::Points, 0, EMPTY, EMPTY) }
    }

    pub fn with(mut self, stage: Stage, source: &str) -> Self {
        self.shaders.push((stage, source.into()));
        self
    }

    pub fn set(mut self, set: Set) -> Self {
        self.sets.push(set);
        self
    }

    pub fn reading(self, resource: Resource) -> Self {
        Self { resource, ..self }
    }

    pub fn change(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// With indices of one byte, of which 255 restarts.
    pub fn indexed(mut self, indices: &[u8]) -> Self {
        let buffer = BufferSlice::allocate(indices.len()).unwrap();
        indices.iter().enumerate().for_each(|(at, &index)| buffer.write(at, index));
        self.draw = Draw { kind: DrawKind::Indices, count: indices.len() as u32, ..self.draw };
        self.state.primitive.restart = true;
        self.set(Set::IndexBuffer(Some(buffer), IndexFormat::U8))
    }

    pub fn pipeline(&self, device: &Device) -> Result<Arc<RenderPipeline>, Error> {
        let check = |(stage, source): &(Stage, String)| {
            let extension = ["vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh"][*stage as usize];
            let has_meshes = self.draw.kind == DrawKind::Workgroups && *stage != Stage::Vertex;
            let directive = if has_meshes { "#extension GL_EXT_mesh_shader : require\n" } else { "" };
            let spirv = glslang(extension, &format!("{PRELUDE}{directive}{source}")).into();
            device.shader(&ShaderSource { name: extension, spirv, entry: "main", constants: Vec::new() }, *stage)
        };
        let shaders: Vec<_> = self.shaders.iter().map(check).collect::<Result<_, _>>()?;
        device.render_pipeline(&RenderProgram::new(shaders)?, &self.state)
    }

    pub fn run(&self) -> Outcome {
        self.run_on(&DEVICE)
    }

    pub fn run_on(&self, device: &Device) -> Outcome {
        let [memory, first, second, cursors, results] = [(); 5].map(|()| BufferSlice::allocate(4 * WORDS).unwrap());
        let entry =
            LayoutEntry { binding: 0, count: 1, dynamic: false, update_after_bind: false, variable_count: false };
        let mut group =
            BindGroup::new(Arc::new(BindGroupLayout::new([entry, LayoutEntry { binding: 1, ..entry }]))).unwrap();
        group.write(0, 0, 1, |_, _| Resource::Buffer(memory.clone()));
        group.write(1, 0, 1, |_, _| self.resource.clone());
        let capture = CaptureTargets {
            buffers: [Some(first.clone()), Some(second.clone()), None, None],
            cursors: cursors.clone(),
        };
        let queries = QuerySet::statistics(1, u32::MAX);
        let defaults = [
            Set::Pipeline(self.pipeline(device).unwrap()),
            Set::Bind(Bind::Group { set: 0, group: Arc::new(group), dynamic_offsets: Default::default() }),
            Set::Viewport(0, viewport(WHOLE)),
            Set::Capture(Some(Arc::new(capture))),
            Set::Query(Counted::Statistics, Some(queries.query(0))),
        ];
        let sets = defaults.into_iter().chain(self.sets.iter().cloned()).map(RenderCommand::Set);
        let (picture, mut pass) = self.pass();
        pass.commands = sets.chain([RenderCommand::Draw(self.draw)]).collect();

        let count = (SIDE * SIDE * self.layers.end()) as usize;
        let pixels = BufferSlice::allocate(4 * count).unwrap();
        let rows =
            BufferRows { buffer: pixels.clone(), row_pitch: 4 * SIDE as u64, slice_pitch: (4 * SIDE * SIDE) as u64 };
        let layout = ResultLayout { stride: 0, wide: false, availability: false, partial: true };
        let commands = [
            Command::Render(Box::new(pass)),
            Command::Transfer(Transfer::TextureToBuffer {
                source: TextureRegion::level(&picture, Aspect::Color, 0),
                target: rows,
            }),
            Command::Query(QueryCommand::Resolve { set: queries, range: 0..1, target: results.clone(), layout }),
        ];
        commands.iter().for_each(|command| device.execute([command]).unwrap());
        let written = |buffer, index: usize| words(buffer, cursors.read::<u32>(4 * index).unwrap() as usize / 4);
        Outcome {
            pixels: words(&pixels, count),
            memory: words(&memory, (SIDE * SIDE) as usize),
            captured: [written(&first, 0), written(&second, 1)],
            statistics: results.read(0).unwrap(),
        }
    }

    /// A pass without commands, and the texture that it leaves the picture in.
    fn pass(&self) -> (Arc<Texture>, RenderPass) {
        let samples = self.state.multisample.samples;
        let layers = self.layers.end();
        let format = self.state.targets[0].map_or(Format::Rgba8Unorm, |target| target.format);
        let (picture, single) = target(format, layers, 1);
        let (drawn, resolve) =
            if samples > 1 { (target(format, layers, samples).1, Some(single)) } else { (single, None) };
        let mut pass = RenderPass { area: WHOLE, samples, layers: self.layers, ..RenderPass::default() };
        pass.colors[0] = Some(Attachment { target: drawn, load: Load::Clear([0; 4]), store: true, resolve });
        if let Some(test) = self.state.depth_stencil {
            let target = target(test.format, layers, samples).1;
            pass.depth =
                Some(Attachment { target: target.clone(), load: Load::Clear(0.75), store: false, resolve: None });
            pass.stencil = Some(Attachment { target, load: Load::Clear(3), store: false, resolve: None });
        }
        (picture, pass)
    }
}
