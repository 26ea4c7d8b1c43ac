//! A loaded scene: passes of draws, with every name resolved. Nothing here knows a dialect or a device.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::Unknown;
use super::camera::Bounds;
use super::cascade::{Cascade, Step};
use super::dialect::{Builtin, Matrix};
use super::mesh::{Buffers, Piece};
use super::picture::Picture;
use super::program::{Program, Scalar, Storage};
use super::size::Size;
use super::stream::Stream;

/// The corner that a scene's coordinates count from. Row 0 of every texture lies at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    TopLeft,
    BottomLeft,
}

#[derive(Debug)]
pub struct Scene {
    /// The main file, for titles and messages.
    pub name: String,
    pub origin: Origin,
    /// What the user may have overlooked.
    pub warnings: Vec<String>,
    /// The options that it passed over, as it shares them with other scenes.
    pub unknown: Vec<Unknown>,
    /// The user's texts that were compiled, by the names that line marks give them.
    pub sources: Vec<crate::glsl::Source>,
    /// In the order of drawing. The last one is the image.
    pub(super) passes: Vec<Pass>,
    pub(super) mesh: Option<Buffers>,
    pub(super) subject: Subject,
    /// Where the light is.
    pub(super) light: glam::Vec3,
    /// By the names that shaders give it.
    pub(super) storage: BTreeMap<String, Memory>,
}

/// What the camera frames.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    Solid(Bounds),
    /// Nothing that is drawn, so it orbits the origin for shaders that cast their own rays.
    Nothing,
    /// The same, but a vertex shader draws a square in clip space, which the matrices must leave there.
    Square,
}

/// What a storage buffer or texture starts as.
#[derive(Debug)]
pub enum Memory {
    /// `contents`, then zeros up to `bytes` and `per_pixel` more for each pixel of the picture.
    Buffer { aliases: Vec<String>, contents: Vec<u8>, bytes: u64, per_pixel: u64 },
    /// Of the picture's size.
    Texture(wgpu::TextureFormat),
}

impl Scene {
    /// The frames to draw, so that those that are `wanted` come out right.
    pub fn frames_to_draw(&self, wanted: Range<u32>) -> Range<u32> {
        if self.has_feedback() && !wanted.is_empty() { 0..wanted.end } else { wanted }
    }

    /// Whether a frame depends on those before it.
    pub fn has_feedback(&self) -> bool {
        let reads_ahead = |(index, pass): (usize, &Pass)| pass.reads().any(|read| self.position(read) >= Some(index));
        let stores = self.draws().flat_map(|draw| draw.program.storage()).any(Storage::is_written);
        stores || self.passes.iter().any(Pass::keeps_pixels) || self.passes.iter().enumerate().any(reads_ahead)
    }

    /// Whether the picture may change while nobody touches the controls.
    pub fn is_animated(&self) -> bool {
        use Builtin::{Date, Frame, FrameRate, Time, TimeDelta};
        self.has_feedback()
            || self.uses(|builtin| matches!(builtin, Time | TimeDelta | Frame | FrameRate | Date))
            || self.mesh.as_ref().is_some_and(|mesh| mesh.rig.is_some())
            || self.draws().flat_map(Draw::used_inputs).any(|input| matches!(input.source, Source::Stream { .. }))
    }

    pub fn has_camera(&self) -> bool {
        use Matrix::{InverseView, View, ViewProjection};
        let turns = |builtin| matches!(builtin, Builtin::Matrix(View | ViewProjection | InverseView));
        self.uses(|builtin| builtin == Builtin::Eye || turns(builtin) && !matches!(self.subject, Subject::Square))
    }

    /// The first sound that a shader listens to: its file, and where in it `time` falls.
    pub fn soundtrack(&self, time: f64) -> Option<(&std::path::Path, f64)> {
        self.draws().flat_map(Draw::used_inputs).find_map(|input| match &input.source {
            Source::Stream { stream, .. } if let Stream::Sound(sound, _) = &**stream => {
                Some((&*sound.path, time % sound.seconds()))
            }
            _ => None,
        })
    }

    /// The storage buffers that a shader may write.
    pub fn written_buffers(&self) -> BTreeSet<&str> {
        let written = self.draws().flat_map(|draw| draw.program.storage()).filter(|storage| storage.is_written());
        written.filter_map(|storage| self.buffer(&storage.name).ok()).collect()
    }

    /// False for a plain kernel, whose picture only shows the bytes of its buffers.
    pub fn has_picture(&self) -> bool {
        self.passes.last().is_some_and(|image| !image.is_display || !image.draws[0].inputs.is_empty())
    }

    /// The name by which the storage buffer that the user calls `name` is kept.
    pub fn buffer(&self, name: &str) -> Result<&str, Unknown> {
        find_buffer(&self.storage, name)
    }

    /// Whether a shader sees the pointer move while no button is down.
    pub fn follows_pointer(&self) -> bool {
        self.uses(|builtin| matches!(builtin, Builtin::Pointer | Builtin::PointerFraction))
    }

    /// Whether a shader takes the keyboard as an input.
    pub fn reads_keys(&self) -> bool {
        self.draws().flat_map(Draw::used_inputs).any(|input| matches!(input.source, Source::Keyboard))
    }

    fn uses(&self, wanted: impl Fn(Builtin) -> bool) -> bool {
        let mut live = self.draws().flat_map(|draw| &draw.blocks).flat_map(|block| &block.live);
        live.any(|(value, _)| matches!(value, Live::Builtin(builtin) if wanted(*builtin)))
    }

    pub(super) fn draws(&self) -> impl Iterator<Item = &Draw> {
        self.passes.iter().flat_map(|pass| &pass.draws)
    }

    pub(super) fn position(&self, target: Target) -> Option<usize> {
        self.passes.iter().position(|pass| pass.target == target)
    }

    /// `sizes` are those of the passes.
    pub(super) fn length(&self, cascade: Cascade, sizes: &[[u32; 2]]) -> u32 {
        // A seed that no step reads is dropped, but the result has its size.
        self.position(Target::Cascade(cascade, cascade.result())).map_or(0, |result| cascade.length(sizes[result]))
    }

    /// The target itself or, if it is not drawn at these sizes, the one that is read in its place.
    pub(super) fn drawn_for(&self, target: Target, sizes: &[[u32; 2]]) -> Target {
        match target {
            Target::Cascade(cascade, step) => Target::Cascade(cascade, step.in_chain_of(self.length(cascade, sizes))),
            other => other,
        }
    }
}

pub(super) fn find_buffer<'a>(storage: &'a BTreeMap<String, Memory>, name: &str) -> Result<&'a str, Unknown> {
    let buffers = storage.iter().filter_map(|(key, memory)| match memory {
        Memory::Buffer { aliases, .. } => Some((key, aliases)),
        Memory::Texture(_) => None,
    });
    let by_alias = || buffers.clone().find(|(_, aliases)| aliases.iter().any(|alias| alias == name));
    buffers.clone().find(|(key, _)| *key == name).or_else(by_alias).map(|(key, _)| key.as_str()).ok_or_else(|| {
        let known = buffers.clone().flat_map(|(key, aliases)| aliases.iter().chain([key])).cloned().collect();
        Unknown { option: format!("--buffer {name}"), kind: "storage buffer".into(), known }
    })
}

/// What a pass draws into. The order is that of drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// Compute shaders write to the scene's storage, and to nothing of their pass's own.
    Storage,
    /// The environment as rough surfaces reflect it. It is drawn only once.
    Reflections,
    Buffer(u32),
    DoubleBuffer(u32),
    Cascade(Cascade, Step),
    /// Shadertoy's cube.
    Cube,
    /// glslViewer's views of the mesh: the depth as the light sees it, then normals and positions in view space.
    Shadow,
    Normals,
    Positions,
    SceneBuffer(u32),
    /// What glslViewer's post-processing starts from.
    Scene,
    Image,
}

#[derive(Debug)]
pub struct Pass {
    pub target: Target,
    pub size: Size,
    /// The image has the canvas's instead, and takes from this only whether it encodes sRGB.
    pub format: wgpu::TextureFormat,
    pub background: wgpu::Color,
    pub depth: bool,
    /// Whether it only shows what a frame has computed, so that it can wait until somebody looks.
    pub is_display: bool,
    pub draws: Vec<Draw>,
}

impl Pass {
    /// A pass whose draws cover its target, which has floats and the picture's size.
    pub fn covering(target: Target, draws: Vec<Draw>) -> Pass {
        let depth = draws.iter().any(|draw| draw.program.effects.writes_depth);
        // A shader without an alpha output leaves the background's.
        let has_alpha = draws.iter().all(|draw| draw.program.effects.channels == 4);
        let background = if has_alpha { wgpu::Color::TRANSPARENT } else { wgpu::Color::BLACK };
        let format = wgpu::TextureFormat::Rgba32Float;
        Pass { target, size: Size::Picture, format, background, depth, is_display: false, draws }
    }

    /// The same with one program.
    pub fn of(target: Target, program: impl Into<Arc<Program>>) -> Pass {
        Pass::covering(target, vec![Draw::new(program.into(), Geometry::COVER)])
    }

    /// The inputs that read the output of a pass, and that pass.
    pub fn pass_inputs(&self) -> impl Iterator<Item = (Target, &Input)> {
        self.draws.iter().flat_map(Draw::used_inputs).filter_map(|input| match input.source {
            Source::Pass(target) | Source::Depth(target) => Some((target, input)),
            _ => None,
        })
    }

    pub fn reads(&self) -> impl Iterator<Item = Target> {
        self.pass_inputs().map(|(target, _)| target)
    }

    /// In a buffer, a discarded pixel keeps what it held.
    pub fn keeps_pixels(&self) -> bool {
        matches!(self.target, Target::Buffer(_) | Target::DoubleBuffer(_) | Target::Cube)
            && self.draws.iter().any(|draw| draw.program.effects.discards)
    }
}

#[derive(Clone, Debug)]
pub struct Draw {
    pub program: Arc<Program>,
    pub geometry: Geometry,
    pub state: DrawState,
    /// The face of a cube that it draws.
    pub layer: usize,
    /// The part of the mesh that it draws.
    pub part: Option<usize>,
    /// By the name of the sampler. Once loaded, every sampler that the program uses has one.
    pub inputs: BTreeMap<String, Input>,
    /// Uniforms that belong to this draw, such as its material's.
    pub values: Vec<(String, Vec<f64>)>,
    /// Once loaded, the contents of each of the program's blocks.
    pub blocks: Vec<Contents>,
}

impl Draw {
    pub fn new(program: Arc<Program>, geometry: Geometry) -> Draw {
        let (state, layer, inputs, values, blocks) = Default::default();
        Draw { program, geometry, state, layer, part: None, inputs, values, blocks }
    }

    pub fn set(&mut self, uniform: &str, values: impl IntoIterator<Item = impl Into<f64>>) {
        self.values.push((uniform.into(), values.into_iter().map(Into::into).collect()));
    }

    pub fn used_inputs(&self) -> impl Iterator<Item = &Input> {
        self.program.textures().filter_map(|(name, _)| self.inputs.get(name))
    }
}

#[derive(Clone, Debug)]
pub enum Geometry {
    /// This many vertices, which the shader makes from their index.
    Generated(u32),
    /// A range of the mesh's indices.
    Indexed(Range<u32>),
    /// Pieces of the mesh that blend. They are drawn from back to front, with those of the neighbouring draws.
    Sorted(Vec<Piece>),
    /// A compute shader's workgroups: so many, or enough to cover the picture.
    Workgroups(Option<[u32; 3]>),
}

impl Geometry {
    pub const COVER: Geometry = Geometry::Generated(3);

    /// Those that are sorted.
    pub fn pieces(&self) -> &[Piece] {
        if let Geometry::Sorted(pieces) = self { pieces } else { &[] }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DrawState {
    pub topology: wgpu::PrimitiveTopology,
    pub cull: bool,
    pub blend: bool,
    pub depth: Depth,
}

/// What a draw does with the depth of its pass, if that has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Depth {
    #[default]
    Write,
    /// Writes a little more, so that lines on the surface show.
    WriteBehind,
    Test,
    Ignore,
}

/// What a sampler reads, and how.
#[derive(Clone, Debug)]
pub struct Input {
    pub source: Source,
    pub sampling: Sampling,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// With `flip`, the picture's bottom row is row 0.
    Picture {
        picture: Arc<Picture>,
        flip: bool,
        srgb: bool,
    },
    /// The newest output of a pass.
    Pass(Target),
    /// The depth that a pass has left.
    Depth(Target),
    /// A storage texture.
    Storage(String),
    /// A video or a sound, at the frame's time.
    Stream {
        stream: Arc<Stream>,
        flip: bool,
    },
    Keyboard,
    /// One texel of a colour. It has no size to report.
    Plain(wgpu::TextureViewDimension, [u8; 4]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampling {
    pub filter: Filter,
    pub wrap: [wgpu::AddressMode; 2],
}

impl Sampling {
    pub const fn repeating(filter: Filter) -> Sampling {
        Sampling { filter, wrap: [wgpu::AddressMode::Repeat; 2] }
    }

    pub const fn clamped(filter: Filter) -> Sampling {
        Sampling { filter, wrap: [wgpu::AddressMode::ClampToEdge; 2] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Nearest,
    Linear,
    /// Trilinear.
    Mipmap,
}

/// A uniform block's fixed bytes, and the parts that are written for each frame.
#[derive(Clone, Debug)]
pub struct Contents {
    pub bytes: Vec<u8>,
    pub live: Vec<(Live, Vec<Scalar>)>,
}

#[derive(Clone, Debug)]
pub enum Live {
    Builtin(Builtin),
    SizeOf(Source),
}
