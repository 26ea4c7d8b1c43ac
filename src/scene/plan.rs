//! A loaded scene: passes of draws, with every name resolved. Nothing here knows a dialect or a device.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Unknown;
use super::camera::Sphere;
use super::dialect::{Builtin, Matrix};
use super::mesh::Buffers;
use super::picture::Picture;
use super::program::{Program, Scalar};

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
    /// In the order of drawing. The last one is the image.
    pub(super) passes: Vec<Pass>,
    pub(super) mesh: Option<Buffers>,
    /// What the camera frames, if there is a camera.
    pub(super) subject: Option<Sphere>,
}

impl Scene {
    /// The frames to draw, so that those that are `wanted` come out right.
    pub fn frames_to_draw(&self, wanted: Range<u32>) -> Range<u32> {
        if self.has_feedback() && !wanted.is_empty() { 0..wanted.end } else { wanted }
    }

    /// Whether a frame depends on those before it.
    pub fn has_feedback(&self) -> bool {
        let reads_ahead = |(index, pass): (usize, &Pass)| pass.reads().any(|read| self.position(read) >= Some(index));
        self.passes.iter().any(Pass::keeps_pixels) || self.passes.iter().enumerate().any(reads_ahead)
    }

    /// Whether the picture may change while nobody touches the controls.
    pub fn is_animated(&self) -> bool {
        use Builtin::{Date, Frame, FrameRate, Time, TimeDelta};
        self.has_feedback() || self.uses(|builtin| matches!(builtin, Time | TimeDelta | Frame | FrameRate | Date))
    }

    pub fn has_camera(&self) -> bool {
        let sees = |builtin| matches!(builtin, Builtin::Eye | Builtin::Matrix(Matrix::View | Matrix::ViewProjection));
        self.subject.is_some() && self.uses(sees)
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
}

/// What a pass draws into. The order is that of drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// Floats, of the picture's size.
    Buffer(u32),
    /// Shadertoy's cube.
    Cube,
    Image,
}

impl Target {
    pub fn size(self, picture: [u32; 2]) -> [u32; 2] {
        if self == Target::Cube { [1024; 2] } else { picture }
    }
}

#[derive(Debug)]
pub struct Pass {
    pub target: Target,
    pub background: wgpu::Color,
    pub depth: bool,
    pub draws: Vec<Draw>,
}

impl Pass {
    /// A pass whose draws cover its target.
    pub fn covering(target: Target, draws: Vec<Draw>) -> Pass {
        let depth = draws.iter().any(|draw| draw.program.effects.writes_depth);
        // A shader without an alpha output leaves the background's.
        let has_alpha = draws.iter().all(|draw| draw.program.effects.channels == 4);
        Pass { target, background: if has_alpha { wgpu::Color::TRANSPARENT } else { wgpu::Color::BLACK }, depth, draws }
    }

    /// The inputs that read the output of a pass, and that pass.
    pub fn pass_inputs(&self) -> impl Iterator<Item = (Target, &Input)> {
        self.draws.iter().flat_map(Draw::used_inputs).filter_map(|input| match input.source {
            Source::Pass(target) => Some((target, input)),
            _ => None,
        })
    }

    pub fn reads(&self) -> impl Iterator<Item = Target> {
        self.pass_inputs().map(|(target, _)| target)
    }

    /// In a buffer, a discarded pixel keeps what it held.
    pub fn keeps_pixels(&self) -> bool {
        self.target != Target::Image && self.draws.iter().any(|draw| draw.program.effects.discards)
    }
}

#[derive(Clone, Debug)]
pub struct Draw {
    pub program: Arc<Program>,
    pub geometry: Geometry,
    pub state: DrawState,
    /// The face of a cube that it draws.
    pub layer: usize,
    /// By the name of the sampler. Once loaded, every sampler that the program uses has one.
    pub inputs: BTreeMap<String, Input>,
    /// Uniforms that belong to this draw, such as its material's.
    pub values: Vec<(&'static str, Vec<f32>)>,
    /// Once loaded, the contents of each of the program's blocks.
    pub blocks: Vec<Contents>,
}

impl Draw {
    pub fn new(program: Arc<Program>, geometry: Geometry) -> Draw {
        let (state, layer, inputs, values, blocks) = Default::default();
        Draw { program, geometry, state, layer, inputs, values, blocks }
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
}

impl Geometry {
    pub const COVER: Geometry = Geometry::Generated(3);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DrawState {
    pub topology: wgpu::PrimitiveTopology,
    pub cull: bool,
    pub blend: bool,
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
