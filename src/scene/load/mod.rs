//! Turns a list of files and options into a [`Scene`].
//!
//! The module of the scene's kind compiles its passes and binds what that kind brings. `inputs` and `uniforms` then
//! settle what is left, by name.

mod export;
mod geometry;
mod glsl;
mod inputs;
mod shadertoy;
mod uniforms;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::geometry::Drawn;
use super::mesh::Mesh;
use super::picture::Picture;
use super::plan::{Pass, Target};
use super::program::Wgsl;
use super::{Error, Files, Origin, Role, Scene, Unknown, with_deep_stack};
use crate::cache::Cache;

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

impl Scene {
    /// Reads, checks and compiles a scene as far as can be done without a device.
    pub fn load(request: &Request, files: &mut Files, cache: &Cache) -> Result<Scene, Error> {
        files.bundled = request.bundled;
        let parts = Parts::sort(&request.files)?;
        let (decoded, read, warnings, unknown) = Default::default();
        with_deep_stack(|| Loader { request, parts, files, cache, decoded, read, warnings, unknown }.load())
    }
}

/// A request's files, by their role.
#[derive(Default)]
struct Parts<'a> {
    /// In the order given, GLSL and SPIR-V stages or one file of another kind.
    shaders: Vec<(Role, &'a Path)>,
    mesh: Option<&'a Path>,
    pictures: Vec<&'a Path>,
}

impl<'a> Parts<'a> {
    fn sort(paths: &'a [PathBuf]) -> Result<Parts<'a>, Error> {
        let mut parts = Parts::default();
        let clash =
            |a: &Path, b: &Path| Error::Request(format!("{} and {} cannot be in one scene", a.display(), b.display()));
        for path in paths {
            match Role::of(path)? {
                Role::Picture => parts.pictures.push(path),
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
        let shader = self.shaders.iter().min_by_key(|(role, _)| *role == Role::Vertex).map(|(_, path)| *path);
        shader.or(self.mesh).unwrap_or(Path::new(""))
    }
}

struct Loader<'a> {
    request: &'a Request,
    parts: Parts<'a>,
    files: &'a mut Files,
    cache: &'a Cache,
    decoded: HashMap<(PathBuf, wgpu::TextureViewDimension), Arc<Picture>>,
    /// The pictures that some shader samples or measures.
    read: BTreeSet<PathBuf>,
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
        if self.request.shader.is_some() && !matches!(self.parts.shaders[..], [(Role::Export, _)]) {
            self.warn_of_option("--shader has no effect: it is for a Shadertoy export");
        }
        let mut passes = without_unread(passes);
        self.settle_inputs(&mut passes)?;
        self.settle_uniforms(&mut passes)?;
        let mut seen = BTreeSet::new();
        self.warnings.retain(|warning| seen.insert(warning.clone()));
        Ok(Scene {
            name: self.parts.main().display().to_string(),
            origin,
            warnings: self.warnings,
            unknown: self.unknown,
            passes,
            mesh,
            subject,
        })
    }

    fn wgsl(&mut self, path: &Path) -> Result<Drawn, Error> {
        let wgsl = Wgsl::parse(self.files.source(path)?)?;
        let mesh = self.mesh(Origin::TopLeft)?;
        let program = wgsl.program(None, mesh.is_some())?;
        self.draw_with(Vec::new(), program, wgsl.has_vertex_stage(), mesh, Origin::TopLeft)
    }

    fn mesh(&mut self, origin: Origin) -> Result<Option<Mesh>, Error> {
        let mut mesh = self.parts.mesh.map(|path| Mesh::load(self.files, path, origin)).transpose()?;
        self.warnings.extend(mesh.iter_mut().flat_map(|mesh| mesh.warnings.drain(..)));
        Ok(mesh)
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
    let (mut needed, mut waiting) = (BTreeSet::new(), vec![Target::Image]);
    while let Some(target) = waiting.pop() {
        if needed.insert(target) {
            waiting.extend(passes.iter().filter(|pass| pass.target == target).flat_map(Pass::reads));
        }
    }
    passes.retain(|pass| needed.contains(&pass.target));
    passes.sort_by_key(|pass| pass.target);
    passes
}
