//! Compiles GLSL, and sorts GLSL and SPIR-V files into their stages.

use std::path::Path;

use super::Loader;
use super::geometry::Drawn;
use crate::glsl::{self, Preprocessor, Source, Stage, Unit, Version};
use crate::scene::files::IncludePath;
use crate::scene::program::{SpirV, link_compute};
use crate::scene::{Error, Origin, Role};

/// What a shader without a `#version` line is tried as. Both allow more than their specifications do.
const VERSIONS: [Version; 2] = [Version::ES_100, Version::desktop(130)];
const COMPUTE_VERSIONS: [Version; 1] = [Version::desktop(430)];

/// A stage as the user gives it.
pub enum Code {
    Glsl(Source),
    SpirV(Box<SpirV>),
}

impl Code {
    pub fn text(&self) -> &str {
        if let Code::Glsl(source) = self { &source.text } else { "" }
    }
}

/// What a dialect puts before a shader.
#[derive(Clone, Default)]
pub struct Prelude {
    /// As `NAME` or `NAME=VALUE`.
    pub macros: Vec<String>,
    /// Each name, and its declaration for a shader that uses it and has none.
    pub declarations: Vec<(String, String)>,
}

impl Prelude {
    pub fn with(&self, macros: impl IntoIterator<Item = impl Into<String>>) -> Prelude {
        let mut longer = self.clone();
        longer.macros.extend(macros.into_iter().map(Into::into));
        longer
    }
}

impl Loader<'_> {
    pub(super) fn glsl(&mut self) -> Result<Drawn, Error> {
        let mut stages: Vec<(Stage, Code, &Path)> = Vec::new();
        for (role, path) in self.parts.shaders.clone() {
            if role == Role::SpirV {
                let found = SpirV::stages_in(&self.files.bytes(path)?, &path.display().to_string())?;
                if found.is_empty() {
                    return Err(Error::file(path, "there is no vertex, fragment or compute entry point"));
                }
                stages.extend(found.into_iter().map(|found| (found.stage, Code::SpirV(found.into()), path)));
            } else {
                let source = self.files.source(path)?;
                stages.push((self.stage_of(role, &source), Code::Glsl(source), path));
            }
        }
        let mut only = |stage: Stage| {
            let mut found = stages.extract_if(.., |(own, ..)| *own == stage);
            match (found.next(), found.next()) {
                (Some((.., a)), Some((.., b))) => {
                    let clash = format!("{} and {} are shaders of the same stage", a.display(), b.display());
                    Err(Error::Request(clash + "; share code with #include"))
                }
                (first, _) => Ok(first.map(|(_, code, _)| code)),
            }
        };
        let vertex = only(Stage::Vertex)?;
        let fragment = only(Stage::Fragment)?;
        if let (Some(Code::Glsl(source)), []) = (&fragment, &stages[..]) {
            if let Some(header) = super::isf::header(source)? {
                return self.isf(source, header, vertex);
            }
            if vertex.is_none() && self.is_shadertoy(source) {
                return self.shadertoy_file(source.clone());
            }
        }

        let is_glsl = self.parts.shaders.iter().any(|(role, _)| *role != Role::SpirV);
        let origin = if is_glsl { Origin::BottomLeft } else { Origin::TopLeft };
        let kernels =
            stages.iter().map(|(stage, code, _)| Ok(link_compute(self.stage(code, *stage, &Prelude::default())?)?));
        let kernels = kernels.collect::<Result<_, Error>>()?;
        if vertex.is_none() && fragment.is_none() {
            return self.compute_alone(kernels, origin);
        }
        let dispatches = self.dispatches(kernels, true);
        self.render_stages(vertex, fragment, dispatches, origin)
    }

    /// `.glsl` is used for every stage.
    fn stage_of(&mut self, role: Role, source: &Source) -> Stage {
        let has_partner = self.parts.shaders.len() > 1;
        let mut uses = |word: &str| {
            (has_partner || source.text.contains(word))
                && self.preprocess(&[source], VERSIONS[0], &[], "").is_ok_and(|unit| unit.position(word).is_some())
        };
        match role {
            Role::Vertex => Stage::Vertex,
            _ if role == Role::Compute || uses("local_size_x") => Stage::Compute,
            _ if has_partner && uses("gl_Position") => Stage::Vertex,
            _ => Stage::Fragment,
        }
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

    pub(super) fn compile(&mut self, unit: Unit, stage: Stage, label: &str) -> Result<SpirV, glsl::Error> {
        self.sources.extend(unit.sources().iter().map(|source| (source.name.clone(), source.clone())));
        SpirV::compiled(unit, stage, label, |unit| {
            let words = glsl::compile(unit, stage, self.cache)?;
            if self.request.keeps_lines { glsl::compile_with_lines(unit, stage) } else { Ok(words) }
        })
    }

    /// Compiles a stage that has its own `main`.
    pub(super) fn stage(&mut self, code: &Code, stage: Stage, prelude: &Prelude) -> Result<SpirV, Error> {
        let source = match code {
            Code::SpirV(compiled) => return Ok(SpirV::clone(compiled)),
            Code::Glsl(source) => source,
        };
        let mut attempt = |version| {
            let mut unit = self.preprocess(&[source], version, &prelude.macros, "")?;
            unit.provide(prelude.declarations.iter().map(|(name, text)| (name.as_str(), text.clone())));
            if !unit.has_function("main") {
                let cause = match self.parts.shaders.len() {
                    1 if stage == Stage::Fragment => "there is no `main` or `mainImage` function",
                    1 => "there is no `main` function",
                    _ => "there is no `main` function: each file is a whole stage, so share code with #include",
                };
                return Err(unit.error_at("", cause));
            }
            self.compile(unit, stage, &source.name)
        };
        let versions = if stage == Stage::Compute { &COMPUTE_VERSIONS[..] } else { &VERSIONS };
        let first = attempt(versions[0]);
        Ok(first.or_else(|error| versions[1..].iter().find_map(|&version| attempt(version).ok()).ok_or(error))?)
    }
}
