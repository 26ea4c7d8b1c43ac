//! Binds pictures and passes to samplers by name, and reports what is left over on either side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wgpu::TextureViewDimension as Dimension;

use super::Loader;
use super::environment::{CUBE_MAP, GIVE_ENVIRONMENT};
use super::media::is_sound;
use crate::scene::dialect::{self, FLOOD_INPUTS, PYRAMID_INPUTS, SCENE_DEPTH, pass_read_by};
use crate::scene::picture::Picture;
use crate::scene::plan::{Filter, Input, Pass, Sampling, Source, Target};
use crate::scene::program::StorageKind;
use crate::scene::stream::Analysis;
use crate::scene::{BUILT_IN, Error, Origin, Role, Unknown};

/// What an unbound sampler reads in OpenGL.
pub fn black(dimension: Dimension) -> Source {
    Source::Plain(dimension, [0, 0, 0, u8::MAX])
}

/// How a sampler reads the pass that its name stands for.
fn pass_input(name: &str, target: Target) -> Input {
    let sampling = match target {
        Target::Buffer(_) | Target::DoubleBuffer(_) => Sampling::repeating(Filter::Linear),
        Target::Cascade(_, step) => super::cascade::sampling(step),
        _ if name == SCENE_DEPTH => {
            return Input { source: Source::Depth(target), sampling: Sampling::clamped(Filter::Nearest) };
        }
        Target::Image if name == "backbuffer" => Sampling::clamped(Filter::Nearest),
        Target::Shadow => Sampling::clamped(Filter::Nearest),
        _ => Sampling::clamped(Filter::Linear),
    };
    Input { source: Source::Pass(target), sampling }
}

impl Loader<'_> {
    pub(super) fn named_picture(&self, name: &str) -> Option<PathBuf> {
        self.request.textures.iter().rfind(|(given, _)| given == name).map(|(_, path)| path.clone())
    }

    fn analysis(&self, sampler: &str) -> Option<Analysis> {
        self.analyses.get(sampler).copied().or_else(|| dialect::analysis_read_by(sampler))
    }

    /// Fills the samplers that are still free: with the passes that their names stand for, and the given pictures.
    pub(super) fn bind_by_name(
        &mut self,
        passes: &mut [Pass],
        origin: Origin,
        sampling: Sampling,
    ) -> Result<(), Error> {
        let targets: Vec<Target> = passes.iter().map(|pass| pass.target).collect();
        let storage = passes.iter().flat_map(|pass| &pass.draws).flat_map(|draw| draw.program.storage());
        let stored = storage.filter(|storage| matches!(storage.kind, StorageKind::Texture(_)));
        let stored = Vec::from_iter(stored.map(|storage| storage.name.clone()));
        let pass_for = |name: &str| match pass_read_by(name).filter(|target| targets.contains(target)) {
            Some(target) => Some(pass_input(name, target)),
            None => {
                let source = Source::Storage(stored.iter().find(|stored| *stored == name)?.clone());
                Some(Input { source, sampling: Sampling::clamped(Filter::Linear) })
            }
        };
        let mut declared: Vec<String> = Vec::new();
        let programs = passes.iter().rev().flat_map(|pass| &pass.draws).map(|draw| &draw.program);
        for name in programs
            .filter(|program| !program.label().starts_with(BUILT_IN) || self.parts.shaders.is_empty())
            .flat_map(|program| &program.samplers)
        {
            declared.extend((!declared.contains(name) && pass_for(name).is_none()).then(|| name.clone()));
        }
        let given = self.assign_pictures(&declared)?;

        for draw in passes.iter_mut().flat_map(|pass| &mut pass.draws) {
            let program = draw.program.clone();
            for name in program.samplers.iter().chain(given.keys()) {
                let sampled = program.textures().find(|(used, _)| used == name).map(|(_, dimension)| dimension);
                let input = match (pass_for(name), given.get(name)) {
                    _ if draw.inputs.contains_key(name) => continue,
                    (Some(input), _) if sampled.is_none_or(|dimension| dimension == Dimension::D2) => input,
                    (_, Some(path)) if sampled.is_some() || program.measures(name) => {
                        let dimension = sampled.unwrap_or_else(|| Picture::own_dimension(path));
                        let flip = origin == Origin::BottomLeft && dimension == Dimension::D2;
                        let sampling = if is_sound(path) { Sampling::clamped(Filter::Linear) } else { sampling };
                        Input { source: self.medium(path, dimension, flip, self.analysis(name))?, sampling }
                    }
                    _ => continue,
                };
                draw.inputs.insert(name.clone(), input);
            }
        }
        Ok(())
    }

    /// Picture `n` goes to `iChannel<n>` or `u_tex<n>`, or else to the next sampler of another name. Where some
    /// samplers are for sound, a sound goes to all of them instead, as does any file where all are.
    fn assign_pictures(&mut self, declared: &[String]) -> Result<BTreeMap<String, PathBuf>, Error> {
        let mut given = BTreeMap::new();
        for (name, path) in &self.request.textures {
            // In an export, a picture may also be replaced by its file name.
            let replaces_file = self.read.contains(path) && Role::of(Path::new(name)).is_ok();
            if !declared.contains(name) && !replaces_file {
                let known = declared.iter().cloned().collect();
                self.pass_over(Unknown { option: format!("--texture {name}"), kind: "sampler".into(), known })?;
                continue;
            }
            given.insert(name.clone(), path.clone());
        }
        let listeners = Vec::from_iter(declared.iter().filter(|name| self.analysis(name).is_some()));
        let mut pictures = self.parts.pictures.clone();
        if !listeners.is_empty()
            && let Some(sound) = pictures
                .iter()
                .position(|path| is_sound(path))
                .or((listeners.len() == declared.len() && !pictures.is_empty()).then_some(0))
        {
            let sound = pictures.remove(sound);
            listeners.iter().for_each(|&name| _ = given.entry(name.clone()).or_insert_with(|| sound.into()));
        }
        let is_other = |name: &String| {
            let is_environment = name == CUBE_MAP && self.request.environment.is_some();
            dialect::picture_number(name).is_none()
                && pass_read_by(name).is_none()
                && !PYRAMID_INPUTS.iter().chain(&FLOOD_INPUTS).any(|input| input == name)
                && !listeners.contains(&name)
                && !is_environment
        };
        let others = declared.iter().filter(|name| is_other(name) && !given.contains_key(*name));
        let mut others = others.collect::<Vec<_>>().into_iter();
        for (number, path) in pictures.into_iter().enumerate() {
            let numbered = declared.iter().find(|name| dialect::picture_number(name) == Some(number));
            let name = numbered.or_else(|| others.next()).cloned().unwrap_or_else(|| format!("u_tex{number}"));
            given.entry(name).or_insert_with(|| path.into());
        }
        Ok(given)
    }

    /// Makes unbound samplers black, and warns of them and of unused pictures.
    pub(super) fn settle_inputs(&mut self, passes: &mut [Pass]) -> Result<(), Error> {
        let targets: Vec<Target> = passes.iter().map(|pass| pass.target).collect();
        for draw in passes.iter_mut().flat_map(|pass| &mut pass.draws) {
            self.bind_environment(draw)?;
            for (name, dimension) in draw.program.textures() {
                match draw.inputs.get(name).map(|input| &input.source) {
                    Some(Source::Pass(target)) if !targets.contains(target) => {
                        self.warn(format!("{name} reads a pass that is not there"))
                    }
                    Some(_) => continue,
                    None if self.analysis(name).is_some() => self.warn(format!("{name} is silent; name a sound file")),
                    None if name == CUBE_MAP => self.warn(format!("{name} is black; {GIVE_ENVIRONMENT}")),
                    None => self.warn(format!(
                        "nothing is bound to {name}, so it is black; bind a picture with --texture {name}=FILE"
                    )),
                }
                draw.inputs.insert(
                    name.into(),
                    Input { source: black(dimension), sampling: Sampling::clamped(Filter::Nearest) },
                );
            }
        }
        let named =
            self.request.textures.iter().filter(|_| !self.request.shares_options).map(|(_, path)| path.as_path());
        for path in self.parts.pictures.iter().copied().chain(named).filter(|path| !self.read.contains(*path)) {
            match Role::of(path) {
                Ok(Role::Video | Role::Sound) => self.files.check_readable(path)?,
                _ => _ = Picture::load(self.files, path, Picture::own_dimension(path))?,
            }
            self.warnings.push(format!("{}: no sampler reads this file", path.display()));
        }
        Ok(())
    }
}
