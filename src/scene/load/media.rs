//! Opens pictures, videos and sounds, each once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wgpu::TextureViewDimension as Dimension;

use super::Loader;
use crate::scene::mesh::{Map, MapSource};
use crate::scene::picture::Picture;
use crate::scene::plan::{Input, Source};
use crate::scene::stream::{Analysis, Sound, Stream, Video};
use crate::scene::{Error, Role};

#[derive(Default)]
pub struct Decoded {
    pictures: HashMap<(PathBuf, Dimension), Arc<Picture>>,
    sounds: HashMap<PathBuf, Arc<Sound>>,
    streams: HashMap<(PathBuf, Option<Analysis>), Arc<Stream>>,
    /// The environment as glslViewer has it, and its harmonics.
    pub viewers_cube: Option<Arc<Picture>>,
    pub harmonics: Option<[glam::DVec3; 9]>,
}

pub fn is_sound(path: &Path) -> bool {
    matches!(Role::of(path), Ok(Role::Sound))
}

fn cached<Key: std::hash::Hash + Eq, T>(
    cache: &mut HashMap<Key, Arc<T>>,
    key: Key,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<Arc<T>, Error> {
    match cache.get(&key) {
        Some(known) => Ok(known.clone()),
        None => Ok(cache.entry(key).or_insert(Arc::new(make()?)).clone()),
    }
}

impl Loader<'_> {
    /// What a sampler reads from a file. `analysis` is given for a sampler of sound, which a video then gives too.
    pub(super) fn medium(
        &mut self,
        path: &Path,
        dimension: Dimension,
        flip: bool,
        analysis: Option<Analysis>,
    ) -> Result<Source, Error> {
        self.read.insert(path.into());
        let plain = if dimension == Dimension::D1 { Analysis::Amplitudes } else { Analysis::Both };
        let analysis = match Role::of(path) {
            Ok(Role::Sound) => analysis.or(Some(plain)),
            Ok(Role::Video) => analysis,
            _ => {
                let picture = self.picture(path, dimension)?;
                return Ok(Source::Picture { picture, flip: flip && dimension != Dimension::D3, srgb: false });
            }
        };
        if analysis.map_or(Dimension::D2, Analysis::dimension) != dimension {
            return Err(Error::file(path, "it cannot be bound to a sampler of that dimension"));
        }
        self.files.check_readable(path)?;
        let Decoded { sounds, streams, .. } = &mut self.decoded;
        let stream = cached(streams, (path.into(), analysis), || match analysis {
            Some(analysis) => Ok(Stream::Sound(cached(sounds, path.into(), || Sound::load(path))?, analysis)),
            None => Video::open(path).map(Stream::Video),
        })?;
        Ok(Source::Stream { stream, flip: flip && analysis.is_none() })
    }

    pub(super) fn picture(&mut self, path: &Path, dimension: Dimension) -> Result<Arc<Picture>, Error> {
        self.read.insert(path.into());
        cached(&mut self.decoded.pictures, (path.into(), dimension), || Picture::load(self.files, path, dimension))
    }

    /// A mesh is still worth seeing without one of its textures, so that is only a warning.
    pub(super) fn material_map(&mut self, map: &Map, flip: bool, srgb: bool) -> Option<Input> {
        let pictures = &mut self.decoded.pictures;
        let picture = match &map.source {
            MapSource::Embedded { label, bytes } => {
                cached(pictures, (label.clone(), Dimension::D2), || Picture::of_material(label, bytes))
            }
            MapSource::Named { owner, name } => match self.files.find_beside(owner, name) {
                Some(path) => cached(pictures, (path.clone(), Dimension::D2), || {
                    Picture::of_material(&path, &self.files.bytes(&path)?)
                }),
                None => Err(Error::file(owner, format!("cannot find the texture `{name}`"))),
            },
        };
        let picture =
            picture.map_err(|error| self.warnings.push(format!("{error}; the mesh is drawn without it"))).ok()?;
        Some(Input { source: Source::Picture { picture, flip, srgb }, sampling: map.sampling })
    }
}
