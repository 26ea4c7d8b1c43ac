//! Binds pictures and passes to samplers by name, and reports what is left over on either side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wgpu::TextureViewDimension as Dimension;

use super::Loader;
use super::glsl::pass_read_by;
use crate::scene::mesh::{Map, MapSource};
use crate::scene::picture::Picture;
use crate::scene::plan::{Filter, Input, Pass, Sampling, Source, Target};
use crate::scene::{Error, Origin, Role, Unknown, dialect};

/// What an unbound sampler reads in OpenGL.
pub fn black(dimension: Dimension) -> Source {
    Source::Plain(dimension, [0, 0, 0, u8::MAX])
}

impl Loader<'_> {
    pub(super) fn named_picture(&self, name: &str) -> Option<PathBuf> {
        self.request.textures.iter().rfind(|(given, _)| given == name).map(|(_, path)| path.clone())
    }

    pub(super) fn picture(&mut self, path: &Path, dimension: Dimension, flip: bool) -> Result<Source, Error> {
        self.read.insert(path.into());
        let picture = self.decode_once(path, dimension, |loader| Picture::load(loader.files, path, dimension))?;
        Ok(Source::Picture { picture, flip: flip && dimension != Dimension::D3, srgb: false })
    }

    pub(super) fn material_map(&mut self, map: &Map, flip: bool, srgb: bool) -> Result<Input, Error> {
        let picture = match &map.source {
            MapSource::Embedded { label, bytes } => {
                self.decode_once(label, Dimension::D2, |_| Picture::of_material(label, bytes))?
            }
            MapSource::Named { owner, name } => {
                let missing = || Error::file(owner, format!("cannot find the texture `{name}`"));
                let path = self.files.find_beside(owner, name).ok_or_else(missing)?;
                self.decode_once(&path, Dimension::D2, |loader| {
                    Picture::of_material(&path, &loader.files.bytes(&path)?)
                })?
            }
        };
        Ok(Input { source: Source::Picture { picture, flip, srgb }, sampling: map.sampling })
    }

    fn decode_once(
        &mut self,
        path: &Path,
        dimension: Dimension,
        decode: impl FnOnce(&mut Self) -> Result<Picture, Error>,
    ) -> Result<Arc<Picture>, Error> {
        let key = (path.to_path_buf(), dimension);
        if !self.decoded.contains_key(&key) {
            let picture = decode(self)?;
            self.decoded.insert(key.clone(), Arc::new(picture));
        }
        Ok(self.decoded[&key].clone())
    }

    /// Fills the samplers that are still free: with the passes that their names stand for, and the given pictures.
    pub(super) fn bind_by_name(
        &mut self,
        passes: &mut [Pass],
        origin: Origin,
        sampling: Sampling,
    ) -> Result<(), Error> {
        let targets: Vec<Target> = passes.iter().map(|pass| pass.target).collect();
        let pass_for = |name: &str| pass_read_by(name).filter(|target| targets.contains(target));
        let mut declared: Vec<String> = Vec::new();
        for name in passes.iter().rev().flat_map(|pass| &pass.draws).flat_map(|draw| &draw.program.samplers) {
            declared.extend((!declared.contains(name) && pass_for(name).is_none()).then(|| name.clone()));
        }
        let given = self.assign_pictures(&declared)?;

        for draw in passes.iter_mut().flat_map(|pass| &mut pass.draws) {
            let program = draw.program.clone();
            for name in program.samplers.iter().chain(given.keys()) {
                let sampled = program.textures().find(|(used, _)| used == name).map(|(_, dimension)| dimension);
                let input = match (pass_for(name), given.get(name)) {
                    _ if draw.inputs.contains_key(name) => continue,
                    (Some(target), _) if sampled.is_none_or(|dimension| dimension == Dimension::D2) => {
                        let filter = if target == Target::Image { Filter::Nearest } else { Filter::Linear };
                        let sampling = if target == Target::Image {
                            Sampling::clamped(filter)
                        } else {
                            Sampling::repeating(filter)
                        };
                        Input { source: Source::Pass(target), sampling }
                    }
                    (_, Some(path)) if sampled.is_some() || program.measures(name) => {
                        let dimension = sampled.unwrap_or_else(|| Picture::own_dimension(path));
                        let flip = origin == Origin::BottomLeft && dimension == Dimension::D2;
                        Input { source: self.picture(path, dimension, flip)?, sampling }
                    }
                    _ => continue,
                };
                draw.inputs.insert(name.clone(), input);
            }
        }
        Ok(())
    }

    /// Picture `n` goes to `iChannel<n>` or `u_tex<n>`, or else to the next sampler of another name.
    fn assign_pictures(&mut self, declared: &[String]) -> Result<BTreeMap<String, PathBuf>, Error> {
        let mut given = BTreeMap::new();
        for (name, path) in &self.request.textures {
            // In an export, a picture may also be replaced by its file name.
            let replaces_file = self.read.contains(path) && Role::of(Path::new(name)).is_ok();
            if !declared.contains(name) && !replaces_file {
                let known = declared.iter().cloned().collect();
                self.pass_over(Unknown { option: format!("--texture {name}"), kind: "sampler", known })?;
                continue;
            }
            given.insert(name.clone(), path.clone());
        }
        let is_other = |name: &str| dialect::picture_number(name).is_none() && pass_read_by(name).is_none();
        let others = declared.iter().filter(|name| is_other(name) && !given.contains_key(*name));
        let mut others = others.collect::<Vec<_>>().into_iter();
        for (number, path) in self.parts.pictures.iter().enumerate() {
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
            for (name, dimension) in draw.program.textures() {
                match draw.inputs.get(name).map(|input| &input.source) {
                    Some(Source::Pass(target)) if !targets.contains(target) => {
                        self.warn(format!("{name} reads a pass that is not there"))
                    }
                    Some(_) => continue,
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
            Picture::load(self.files, path, Picture::own_dimension(path))?;
            self.warnings.push(format!("{}: no sampler reads this picture", path.display()));
        }
        Ok(())
    }
}
