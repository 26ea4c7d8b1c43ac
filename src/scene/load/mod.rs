//! Turns a list of files and options into a [`Scene`].
//!
//! The module of the scene's kind compiles its passes and binds what that kind brings. `inputs` and `uniforms` then
//! settle what is left, by name.

mod cascade;
mod compute;
mod display;
mod environment;
mod export;
mod geometry;
mod glsl;
mod inputs;
mod isf;
mod material;
mod media;
mod shadertoy;
mod uniforms;
mod viewer;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use naga::ShaderStage;

pub use self::compute::Filling;
use self::geometry::Drawn;
use self::media::Decoded;
pub(super) use self::uniforms::check_uniform;
use super::mesh::Mesh;
use super::plan::{Filter, Geometry, Pass, Subject, Target};
use super::program::Wgsl;
use super::stream::Analysis;
use super::{BUILT_IN, Error, Files, Origin, Role, Scene, Unknown, dialect, with_deep_stack};
use crate::cache::Cache;
use crate::glsl::Source;

/// A wireframe's orange, which shows on light surfaces and dark ones.
const EDGE: &str = "@fragment fn nagapipe_edge() -> @location(0) vec4f { return vec4f(1, 0.5, 0, 1); }";

/// What to load.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Shaders, a mesh and pictures, told apart by extension.
    pub files: Vec<PathBuf>,
    /// Whether the files are looked for among the gallery's first.
    pub bundled: bool,
    pub uniforms: Vec<(String, Vec<f64>)>,
    pub textures: Vec<(String, PathBuf)>,
    /// How many vertices a vertex shader makes without a mesh, if not 3.
    pub vertices: Option<u32>,
    /// The dispatch of a compute shader that does not paint the picture.
    pub workgroups: Option<[u32; 3]>,
    pub buffers: Vec<(String, Filling)>,
    /// A glTF animation's name or number, or `none`.
    pub animation: Option<String>,
    /// A panorama, the first face of a cube, or [`Request::SKY`].
    pub environment: Option<PathBuf>,
    pub wireframe: bool,
    /// The id of a shader in an export of several.
    pub shader: Option<String>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// Whether the SPIR-V of GLSL says which line each instruction is from, as that of WGSL always does.
    pub keeps_lines: bool,
    /// Whether the options are for other scenes too, so that one which does not apply here is no mistake.
    pub shares_options: bool,
}

impl Request {
    /// The name of the built-in environment.
    pub const SKY: &str = "sky";
}

impl Scene {
    /// Reads, checks and compiles a scene as far as can be done without a device.
    pub fn load(request: &Request, files: &mut Files, cache: &Cache) -> Result<Scene, Error> {
        files.bundled = request.bundled;
        let parts = Parts::sort(&request.files)?;
        let (decoded, read, analyses, sources, warnings, unknown) = Default::default();
        with_deep_stack(|| {
            Loader { request, parts, files, cache, decoded, read, analyses, sources, warnings, unknown }.load()
        })
    }
}

/// A request's files, by their role.
#[derive(Default)]
struct Parts<'a> {
    /// In the order given, GLSL and SPIR-V stages or one file of another kind.
    shaders: Vec<(Role, &'a Path)>,
    mesh: Option<&'a Path>,
    /// With videos and sounds.
    pictures: Vec<&'a Path>,
}

impl<'a> Parts<'a> {
    fn sort(paths: &'a [PathBuf]) -> Result<Parts<'a>, Error> {
        let mut parts = Parts::default();
        let clash =
            |a: &Path, b: &Path| Error::Request(format!("{} and {} cannot be in one scene", a.display(), b.display()));
        for path in paths {
            match Role::of(path)? {
                Role::Picture | Role::Video | Role::Sound => parts.pictures.push(path),
                Role::Mesh => parts.mesh.replace(path).map_or(Ok(()), |other| Err(clash(other, path)))?,
                role => parts.shaders.push((role, path)),
            }
        }
        let stands_alone = |(role, _): &(Role, &Path)| matches!(role, Role::Wgsl | Role::Export);
        match (&parts.shaders[..], parts.mesh) {
            ([(_, a), (_, b), ..], _) if parts.shaders.iter().any(stands_alone) => Err(clash(a, b)),
            ([(Role::Export, export)], Some(mesh)) => Err(clash(export, mesh)),
            ([], None) => Err(Error::Request("a scene needs a shader or a mesh".into())),
            _ => Ok(parts),
        }
    }

    fn main(&self) -> &'a Path {
        let shader = self
            .shaders
            .iter()
            .min_by_key(|(role, _)| matches!(role, Role::Vertex | Role::Compute))
            .map(|(_, path)| *path);
        shader.or(self.mesh).unwrap_or(Path::new(""))
    }
}

struct Loader<'a> {
    request: &'a Request,
    parts: Parts<'a>,
    files: &'a mut Files,
    cache: &'a Cache,
    decoded: Decoded,
    /// The pictures that some shader samples or measures.
    read: BTreeSet<PathBuf>,
    /// The samplers that the shader declares to be of sound.
    analyses: BTreeMap<String, Analysis>,
    /// By their names.
    sources: BTreeMap<String, Source>,
    warnings: Vec<String>,
    unknown: Vec<Unknown>,
}

impl Loader<'_> {
    fn load(mut self) -> Result<Scene, Error> {
        let Drawn { passes, origin, mesh, subject } = match self.parts.shaders[..] {
            [] => self.mesh_alone()?,
            [(Role::Export, path)] => self.export(path)?,
            [(Role::Wgsl, path)] => self.wgsl(path)?,
            _ => self.glsl()?,
        };
        let mut passes = without_unread(passes);
        let storage = self.settle_storage(&passes)?;
        self.settle_inputs(&mut passes)?;
        self.settle_uniforms(&mut passes)?;
        self.warn_of_idle_options(&passes);
        let mut seen = BTreeSet::new();
        self.warnings.retain(|warning| seen.insert(warning.clone()));

        // glslViewer's light shines from above and in front.
        let distance = if let Subject::Solid(bounds) = subject { 10.0 * bounds.area() } else { 1000.0 };
        let light = self.request.uniforms.iter().rev().find_map(|(name, values)| dialect::light_set_by(name, values));
        Ok(Scene {
            name: self.parts.main().display().to_string(),
            origin,
            warnings: self.warnings,
            unknown: self.unknown,
            sources: self.sources.into_values().filter(|source| !source.name.starts_with(BUILT_IN)).collect(),
            passes,
            mesh,
            subject,
            light: light.unwrap_or(glam::Vec3::new(0.0, distance, distance)),
            storage,
        })
    }

    fn wgsl(&mut self, path: &Path) -> Result<Drawn, Error> {
        let source = self.files.source(path)?;
        let wgsl = Wgsl::parse(source.clone())?;
        self.sources.insert(source.name.clone(), source.clone());
        if wgsl.has(ShaderStage::Compute) && !wgsl.has(ShaderStage::Fragment) && !wgsl.has(ShaderStage::Vertex) {
            return self.compute_alone(wgsl.kernels()?, Origin::TopLeft);
        }
        let mesh = self.mesh(Origin::TopLeft)?;
        let program = Arc::new(wgsl.program(None, mesh.is_some())?);
        let mut model = self.model(&program, wgsl.has(ShaderStage::Vertex), mesh, Origin::TopLeft);
        let mut image = model.pass(Target::Image, model.draws(|_| Ok(program.clone()))?);
        if self.request.wireframe {
            let text = format!("{}\n{}", source.text, EDGE).into();
            model.add_wireframe(&mut image, || {
                Ok(Wgsl::parse(Source { text, ..source })?.program(Some("nagapipe_edge"), true)?)
            })?;
        }
        // Compute entry points beside a fragment shader run only if it can see what they do.
        let kernels = if program.storage().next().is_some() { wgsl.kernels()? } else { Vec::new() };
        let passes = self.dispatches(kernels, true).into_iter().chain([image]).collect();
        self.bind_model(passes, model, Filter::Mipmap)
    }

    fn mesh(&mut self, origin: Origin) -> Result<Option<Mesh>, Error> {
        let Some(path) = self.parts.mesh else { return Ok(None) };
        let mut mesh = Mesh::load(self.files, path, origin, self.request.animation.as_deref())?;
        self.warnings.append(&mut mesh.warnings);
        mesh.unknown.take().map(|unknown| self.pass_over(unknown)).transpose()?;
        Ok(Some(mesh))
    }

    fn warn_of_idle_options(&mut self, passes: &[Pass]) {
        let Request { shader, animation, environment, wireframe, workgroups, .. } = self.request;
        let is_counted = passes[0].draws.iter().any(|draw| matches!(draw.geometry, Geometry::Workgroups(Some(_))));
        let is_export = matches!(self.parts.shaders[..], [(Role::Export, _)]);
        let is_gltf = self.parts.mesh.is_some_and(|path| super::files::extension(path).starts_with("gl"));
        let is_lit = environment.as_ref().is_none_or(|path| self.read.contains(path));
        for (is_idle, option, purpose) in [
            (shader.is_some() && !is_export, "--shader", "a Shadertoy export"),
            (animation.is_some() && !is_gltf, "--animation", "a glTF file"),
            (workgroups.is_some() && !is_counted, "--workgroups", "a compute shader without `screen`"),
            (!is_lit, "--environment", "a mesh alone, or a shader with a cube sampler or u_SH"),
            (*wireframe && self.parts.mesh.is_none(), "--wireframe", "a mesh"),
        ] {
            if is_idle {
                self.warn_of_option(&format!("{option} has no effect: it is for {purpose}"));
            }
        }
    }

    /// Refuses an option that names nothing here, unless it may be for another scene.
    fn pass_over(&mut self, unknown: Unknown) -> Result<(), Error> {
        if !self.request.shares_options {
            return Err(Error::file(self.parts.main(), unknown));
        }
        self.unknown.push(unknown);
        Ok(())
    }

    fn warn_of_option(&mut self, warning: &str) {
        if !self.request.shares_options {
            self.warn(warning);
        }
    }

    fn warn(&mut self, warning: impl std::fmt::Display) {
        self.warnings.push(format!("{}: {warning}", self.parts.main().display()));
    }
}

/// Puts the passes in order, and drops those that the image does not depend on.
fn without_unread(mut passes: Vec<Pass>) -> Vec<Pass> {
    let (mut needed, mut waiting) = (BTreeSet::new(), vec![Target::Image, Target::Storage]);
    while let Some(target) = waiting.pop() {
        if needed.insert(target) {
            waiting.extend(passes.iter().filter(|pass| pass.target == target).flat_map(Pass::reads));
        }
    }
    passes.retain(|pass| needed.contains(&pass.target));
    passes.sort_by_key(|pass| pass.target);
    passes
}
