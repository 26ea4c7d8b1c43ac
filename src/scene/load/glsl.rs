//! Loads GLSL and SPIR-V stages, with glslViewer's buffers.

use std::path::Path;
use std::sync::Arc;

use rspirv::spirv::StorageClass;

use super::Loader;
use super::geometry::Drawn;
use crate::glsl::{self, Preprocessor, Source, Stage, Unit, Version};
use crate::scene::files::IncludePath;
use crate::scene::mesh::Mesh;
use crate::scene::plan::{Draw, Geometry, Pass, Target};
use crate::scene::program::{SpirV, link};
use crate::scene::{Error, Origin, Role};

/// What a shader without a `#version` line is tried as. Both allow more than their specifications do.
const VERSIONS: [Version; 2] = [Version::ES_100, Version::desktop(130)];

/// glslViewer's kinds of buffer, in the order of drawing: how the macro and the sampler of each begin.
const BUFFERS: [(&str, &str); 2] = [("BUFFER_", "u_buffer"), ("DOUBLE_BUFFER_", "u_doubleBuffer")];
const UNSUPPORTED_MACROS: [&str; 2] = ["BACKGROUND", "POSTPROCESSING"];
const UNSUPPORTED_SAMPLERS: [&str; 4] = ["u_scene", "u_sceneDepth", "u_sceneNormal", "u_scenePosition"];

/// The buffer that a name such as `BUFFER_1` or `u_buffer1` stands for. `prefix` picks one of the two forms.
fn buffer(name: &str, prefix: fn((&'static str, &'static str)) -> &'static str) -> Option<Target> {
    let number =
        |(kind, names): (u32, _)| Some(kind << 8 | u32::from(name.strip_prefix(prefix(names))?.parse::<u8>().ok()?));
    (0..).zip(BUFFERS).find_map(number).map(Target::Buffer)
}

/// The pass that a sampler reads in glslViewer or GLSL Sandbox.
pub fn pass_read_by(sampler: &str) -> Option<Target> {
    buffer(sampler, |(_, sampler)| sampler).or((sampler == "backbuffer").then_some(Target::Image))
}

impl Loader<'_> {
    pub(super) fn glsl(&mut self) -> Result<Drawn, Error> {
        if let [(Role::Fragment, path)] = self.parts.shaders[..] {
            let source = self.files.source(path)?;
            if self.is_shadertoy(&source) {
                return self.shadertoy_file(source);
            }
        }
        let is_glsl = self.parts.shaders.iter().any(|(role, _)| *role != Role::SpirV);
        let mesh = self.mesh(if is_glsl { Origin::BottomLeft } else { Origin::TopLeft })?;
        let attributes = mesh.iter().flat_map(|mesh: &Mesh| {
            [("NORMAL", mesh.has_normals), ("COLOR", mesh.has_colors), ("TEXCOORD", mesh.has_uvs)]
        });
        let macros: Vec<String> =
            attributes.filter(|(_, present)| *present).map(|(name, _)| format!("MODEL_VERTEX_{name}")).collect();

        let (mut stages, mut buffers): (Vec<(SpirV, &Path)>, Vec<Pass>) = Default::default();
        for (role, path) in self.parts.shaders.clone() {
            if role == Role::SpirV {
                let found = SpirV::stages_in(&self.files.bytes(path)?, &path.display().to_string())?;
                if found.is_empty() {
                    return Err(Error::file(path, "there is no vertex or fragment entry point"));
                }
                stages.extend(found.into_iter().map(|stage| (stage, path)));
                continue;
            }
            let source = self.files.source(path)?;
            let stage = self.stage_of(role, &source, &macros);
            let (compiled, switches) = self.compile_plain(&source, stage, &macros)?;
            stages.push((compiled, path));
            for switch in switches.iter().filter(|_| stage == Stage::Fragment) {
                let Some(target) = buffer(switch, |(name, _)| name) else { continue };
                let (fragment, _) =
                    self.compile_plain(&source, stage, &[&macros[..], std::slice::from_ref(switch)].concat())?;
                let program = Arc::new(link(None, fragment, Origin::BottomLeft, false)?);
                buffers.push(Pass::covering(target, vec![Draw::new(program, Geometry::COVER)]));
            }
        }

        let mut only = |stage: Stage| {
            let mut found = stages.extract_if(.., |(compiled, _)| compiled.stage == stage);
            match (found.next(), found.next()) {
                (Some((_, a)), Some((_, b))) => {
                    Err(Error::Request(format!("{} and {} are shaders of the same stage", a.display(), b.display())))
                }
                (first, _) => Ok(first.map(|(compiled, _)| compiled)),
            }
        };
        let (vertex, fragment) = (only(Stage::Vertex)?, only(Stage::Fragment)?);
        let fragment = fragment.map_or_else(|| self.default_fragment(vertex.as_ref()), Ok)?;
        let origin = if is_glsl { Origin::BottomLeft } else { fragment.origin };
        let has_vertex_shader = vertex.is_some();
        let program = link(vertex, fragment, origin, mesh.is_some())?;
        self.draw_with(buffers, program, has_vertex_shader, mesh, origin)
    }

    /// `.glsl` is used for both stages.
    fn stage_of(&mut self, role: Role, source: &Source, macros: &[String]) -> Stage {
        let has_partner = self.parts.shaders.len() > 1;
        let mut sets_position = || {
            self.preprocess(&[source], VERSIONS[0], macros, "").is_ok_and(|unit| unit.position("gl_Position").is_some())
        };
        if role == Role::Vertex || has_partner && sets_position() { Stage::Vertex } else { Stage::Fragment }
    }

    pub(super) fn preprocess(
        &mut self,
        sources: &[&Source],
        version: Version,
        macros: &[String],
        footer: &str,
    ) -> Result<Unit, glsl::Error> {
        let mut includes = IncludePath { files: self.files, folders: &self.request.include_folders };
        let mut preprocessor = Preprocessor::new(version, &mut includes);
        macros.iter().chain(&self.request.defines).try_for_each(|definition| preprocessor.define(definition))?;
        sources.iter().try_for_each(|source| preprocessor.add(source))?;
        preprocessor.finish(footer)
    }

    pub(super) fn compile(&self, unit: Unit, stage: Stage, label: &str) -> Result<SpirV, glsl::Error> {
        let words = glsl::compile(&unit, stage, self.cache)?;
        let words = if self.request.keeps_lines { glsl::compile_with_lines(&unit, stage)? } else { words };
        SpirV::compiled(&words, stage, label, unit)
    }

    /// Also returns the macros that the shader waits for.
    fn compile_plain(
        &mut self,
        source: &Source,
        stage: Stage,
        macros: &[String],
    ) -> Result<(SpirV, Vec<String>), Error> {
        let mut attempt = |version| {
            let unit = self.preprocess(&[source], version, macros, "")?;
            let switches: Vec<String> = unit.switches().map(Into::into).collect();
            let unsupported = UNSUPPORTED_MACROS.iter().find(|name| switches.iter().any(|switch| switch == *name));
            if let Some(name) = unsupported.or(UNSUPPORTED_SAMPLERS.iter().find(|name| unit.position(name).is_some())) {
                return Err(unit.error_at(name, format!("glslViewer's {name} is not supported")));
            }
            if !unit.has_function("main") {
                let cause = match self.parts.shaders.len() {
                    1 if stage == Stage::Fragment => "there is no `main` or `mainImage` function",
                    1 => "there is no `main` function",
                    _ => "there is no `main` function: each file is a whole stage, so share code with #include",
                };
                return Err(unit.error_at("", cause));
            }
            Ok((self.compile(unit, stage, &source.name)?, switches))
        };
        Ok(attempt(VERSIONS[0]).or_else(|first| attempt(VERSIONS[1]).map_err(|_| first))?)
    }

    /// Shows what a vertex shader gives, where it comes alone.
    fn default_fragment(&mut self, vertex: Option<&SpirV>) -> Result<SpirV, Error> {
        let outputs = vertex.map_or_else(Vec::new, |vertex| vertex.names(StorageClass::Output));
        let text = match outputs.iter().find(|name| *name == "v_color" || *name == "gl_FrontColor") {
            Some(name) if name == "v_color" => "varying vec3 v_color; void main() { gl_FragColor = vec4(v_color, 1); }",
            Some(_) => "void main() { gl_FragColor = gl_Color; }",
            None => "void main() { gl_FragColor = vec4(1); }",
        };
        Ok(self.compile_plain(&Source::new("the built-in fragment shader", text), Stage::Fragment, &[])?.0)
    }
}
