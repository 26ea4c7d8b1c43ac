//! A vertex and a fragment shader that fit together, or a compute shader, and what they ask of the scene.

mod block;
mod link;
mod spirv;
mod vertex;
mod wgsl;

pub use self::block::{Block, Field, Scalar};
pub use self::link::{link, link_compute};
pub use self::spirv::SpirV;
pub use self::wgsl::Wgsl;
use super::dialect::{self, Attribute, Dialect, Language};
use crate::glsl::Error;
use crate::limits::{RESOURCES_PER_STAGE, VARYINGS};

const NO_COLOR: &str = "the colour must be an output of floats at location 0";

#[derive(Debug)]
pub struct Program {
    pub language: Language,
    pub stages: Stages,
    pub resources: Vec<Resource>,
    /// Every texture that is declared, used or not, in the order that pictures fill them.
    pub samplers: Vec<String>,
    /// The location of each attribute that the vertex shader reads from a mesh.
    pub attributes: Vec<(u32, Attribute)>,
    pub effects: Effects,
}

#[derive(Debug)]
pub enum Stages {
    Render { vertex: Shader, fragment: Shader },
    Compute { shader: Shader, workgroup_size: [u32; 3] },
}

impl Program {
    fn within_limits(self) -> Result<Program, Error> {
        let kinds = self.resources.iter().map(|resource| resource.kind.plural());
        let mut counts = kinds.clone().map(|kind| (kinds.clone().filter(|other| *other == kind).count(), kind));
        let Some((count, kind)) = counts.find(|(count, _)| *count > RESOURCES_PER_STAGE as usize) else {
            return Ok(self);
        };
        let message = format!("{count} {kind} are past the limit of {RESOURCES_PER_STAGE}");
        Err(Error::Whole { name: self.label().into(), message })
    }

    pub fn label(&self) -> &str {
        let (Stages::Render { fragment: shader, .. } | Stages::Compute { shader, .. }) = &self.stages;
        &shader.label
    }

    pub fn storage(&self) -> impl Iterator<Item = &Storage> {
        self.resources.iter().filter_map(|resource| match &resource.kind {
            ResourceKind::Storage(storage) => Some(storage),
            _ => None,
        })
    }

    /// Whether it reads the uniform `name`, or a part of it.
    pub fn reads(&self, name: &str) -> bool {
        self.blocks().flat_map(|block| &block.fields).any(|field| field.used && field.is_within(name))
    }

    /// Whether it has any of glslViewer's uniforms.
    pub fn is_for_viewer(&self) -> bool {
        self.blocks().flat_map(|block| &block.fields).any(|field| Dialect::GlslViewer.has_name(&field.name))
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> + Clone {
        self.resources.iter().filter_map(|resource| match &resource.kind {
            ResourceKind::Block(block) => Some(block),
            _ => None,
        })
    }

    /// Whether it reads a uniform that holds the size of what `sampler` reads.
    pub fn measures(&self, sampler: &str) -> bool {
        let mut used = self.blocks().flat_map(|block| &block.fields).filter(|field| field.used);
        used.any(|field| dialect::sampler_measured_by(&field.name).is_some_and(|measured| measured == sampler))
    }

    /// The textures that are used.
    pub fn textures(&self) -> impl Iterator<Item = (&str, wgpu::TextureViewDimension)> {
        self.resources.iter().filter_map(|resource| match &resource.kind {
            ResourceKind::Texture { name, dimension } => Some((name.as_str(), *dimension)),
            _ => None,
        })
    }
}

/// What the fragment shader does to its target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// How many colour channels it writes.
    pub channels: u32,
    pub discards: bool,
    pub writes_depth: bool,
}

#[derive(Debug)]
pub struct Shader {
    pub label: String,
    pub code: Code,
    pub entry: String,
}

#[derive(Debug, PartialEq)]
pub enum Code {
    Wgsl(std::sync::Arc<str>),
    SpirV(Vec<u32>),
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub group: u32,
    pub binding: u32,
    pub kind: ResourceKind,
}

#[derive(Clone, Debug)]
pub enum ResourceKind {
    Block(Block),
    Texture {
        name: String,
        dimension: wgpu::TextureViewDimension,
    },
    /// With the name of the texture that it belongs to.
    Sampler(Option<String>),
    Storage(Storage),
}

impl ResourceKind {
    fn plural(&self) -> &'static str {
        match self {
            ResourceKind::Block(_) => "uniform blocks",
            ResourceKind::Texture { .. } => "textures",
            ResourceKind::Sampler(_) => "samplers",
            ResourceKind::Storage(Storage { kind: StorageKind::Buffer { .. }, .. }) => "storage buffers",
            ResourceKind::Storage(Storage { kind: StorageKind::Texture(_), .. }) => "storage textures",
        }
    }
}

/// Memory that lasts from one frame to the next.
#[derive(Clone, Debug)]
pub struct Storage {
    /// Shaders that give the same name share it.
    pub name: String,
    /// What else the user may call it.
    pub aliases: Vec<String>,
    pub kind: StorageKind,
    pub access: wgpu::StorageTextureAccess,
}

impl Storage {
    pub fn is_written(&self) -> bool {
        self.access != wgpu::StorageTextureAccess::ReadOnly
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StorageKind {
    /// It has `fixed` bytes, and then `stride` for each element of the array without a size, if it ends in one.
    Buffer {
        fixed: u64,
        stride: u64,
    },
    Texture(wgpu::TextureFormat),
}

/// An input or an output of a stage that is not built in.
#[derive(Clone, Debug, Default)]
struct Varying {
    name: String,
    location: Option<u32>,
    /// How many locations it takes.
    count: u32,
    /// In each location.
    components: u32,
    is_float: bool,
    /// WGSL's `@interpolate`, which must be the same in both stages.
    interpolation: String,
}

impl Varying {
    /// Why it has no room between the stages, if it has none.
    fn excess(&self) -> Option<String> {
        let is_past = self.location.unwrap_or(0).saturating_add(self.count) > VARYINGS;
        is_past.then(|| format!("`{}` reaches past the limit of {VARYINGS} locations", self.name))
    }
}
