//! Loads compute shaders: their dispatches and their storage.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::geometry::Drawn;
use super::{Loader, display};
use crate::limits::BUFFER_BINDING_BYTES;
use crate::scene::plan::{Draw, Filter, Geometry, Memory, Pass, Sampling, Source, Target, find_buffer};
use crate::scene::program::{Program, Stages, Storage, StorageKind};
use crate::scene::{Error, Origin};

/// What the user puts in a storage buffer.
#[derive(Clone, Debug)]
pub enum Filling {
    Zeros(u64),
    File(PathBuf),
}

/// The storage texture that is the picture: the one called `screen`, or else the only one.
fn screen<'a>(programs: impl Iterator<Item = &'a Program>) -> Option<&'a Storage> {
    let textures =
        programs.flat_map(Program::storage).filter(|storage| matches!(storage.kind, StorageKind::Texture(_)));
    let textures = BTreeMap::from_iter(textures.map(|storage| (storage.name.as_str(), storage)));
    textures.get("screen").or(textures.values().next().filter(|_| textures.len() == 1)).copied()
}

impl Loader<'_> {
    /// The pass that runs `kernels` in turn, if there are any. With `has_picture`, they cover it unless told otherwise.
    pub(super) fn dispatches(&mut self, kernels: Vec<Program>, has_picture: bool) -> Option<Pass> {
        let screen = screen(kernels.iter()).map(|screen| screen.name.clone());
        let paints = |kernel: &Program| kernel.storage().any(|storage| Some(&storage.name) == screen.as_ref());
        let mut workgroups = self.request.workgroups;
        if workgroups.is_none() && !has_picture {
            self.warn(
                "it has no storage texture `screen`, so one workgroup runs; ask for more with --workgroups X,Y,Z",
            );
            workgroups = Some([1; 3]);
        }
        let draws = Vec::from_iter(kernels.into_iter().map(|kernel| {
            let geometry = Geometry::Workgroups(workgroups.filter(|_| !paints(&kernel)));
            Draw::new(Arc::new(kernel), geometry)
        }));
        (!draws.is_empty()).then(|| Pass::covering(Target::Storage, draws))
    }

    pub(super) fn compute_alone(&mut self, kernels: Vec<Program>, origin: Origin) -> Result<Drawn, Error> {
        if let Some(mesh) = self.parts.mesh {
            return Err(Error::file(
                self.parts.main(),
                format!("a compute shader cannot be drawn on {}", mesh.display()),
            ));
        }
        let screen = screen(kernels.iter()).cloned();
        let (display, origin) = match &screen {
            Some(screen) => (self.display_screen(screen)?, origin),
            None => (display::buffers(&kernels)?, Origin::TopLeft),
        };
        let mut passes = Vec::from_iter(self.dispatches(kernels, screen.is_some()));
        self.bind_by_name(&mut passes, origin, Sampling::repeating(Filter::Mipmap))?;
        passes.push(display);
        Ok(Drawn::flat(passes, origin))
    }

    fn display_screen(&self, Storage { name, kind, .. }: &Storage) -> Result<Pass, Error> {
        let texel = if let StorageKind::Texture(format) = kind { format.sample_type(None, None) } else { None };
        if !matches!(texel, Some(wgpu::TextureSampleType::Float { .. })) {
            return Err(Error::file(self.parts.main(), format!("`{name}` is the picture, so it cannot hold integers")));
        }
        Ok(display::texture(Source::Storage(name.clone()))?)
    }

    /// Sizes and fills the storage that the shaders name.
    pub(super) fn settle_storage(&mut self, passes: &[Pass]) -> Result<BTreeMap<String, Memory>, Error> {
        let mut storage = BTreeMap::new();
        // The least that each buffer's type allows.
        let mut least: BTreeMap<&str, u64> = BTreeMap::new();
        for draw in passes.iter().flat_map(|pass| &pass.draws) {
            for wanted in draw.program.storage() {
                let known = storage.entry(wanted.name.clone()).or_insert_with(|| unfilled(wanted, draw));
                match (known, wanted.kind) {
                    (Memory::Texture(format), StorageKind::Texture(own)) if *format == own => {}
                    (Memory::Buffer { bytes, .. }, StorageKind::Buffer { fixed, stride }) => {
                        let least = least.entry(&wanted.name).or_default();
                        *least = (fixed + stride).max(*least);
                        *bytes = fixed.max(*bytes);
                    }
                    _ => {
                        return Err(Error::file(
                            self.parts.main(),
                            format!("the shaders give `{}` different types", wanted.name),
                        ));
                    }
                }
            }
        }
        for (name, filling) in &self.request.buffers {
            match find_buffer(&storage, name).map(String::from) {
                Ok(key) => {
                    if let Some(Memory::Buffer { contents, bytes, per_pixel, .. }) = storage.get_mut(&key) {
                        (*contents, *bytes) = self.fill(name, filling, least[&*key])?;
                        *per_pixel = 0;
                    }
                }
                Err(unknown) => self.pass_over(unknown)?,
            }
        }
        for (name, memory) in &storage {
            if matches!(memory, Memory::Buffer { bytes, .. } if *bytes > BUFFER_BINDING_BYTES.into()) {
                return Err(Error::file(
                    self.parts.main(),
                    format!("`{name}` is past the limit of {BUFFER_BINDING_BYTES} bytes"),
                ));
            }
        }
        Ok(storage)
    }

    /// A buffer's first bytes, and its size.
    fn fill(&mut self, name: &str, filling: &Filling, least: u64) -> Result<(Vec<u8>, u64), Error> {
        let (mut contents, bytes) = match filling {
            Filling::Zeros(bytes) => (Vec::new(), *bytes),
            Filling::File(path) => {
                let contents = self.files.bytes(path)?;
                let bytes = contents.len() as u64;
                (contents, bytes)
            }
        };
        if bytes < least {
            return Err(Error::file(
                self.parts.main(),
                format!("--buffer {name}: its type needs {least} bytes, not {bytes}"),
            ));
        }
        contents.resize(contents.len().next_multiple_of(4), 0);
        Ok((contents, bytes))
    }
}

/// An array without a size gets an element for each invocation of a dispatch that is asked for, or else for each pixel.
fn unfilled(storage: &Storage, user: &Draw) -> Memory {
    let (fixed, stride) = match storage.kind {
        StorageKind::Texture(format) => return Memory::Texture(format),
        StorageKind::Buffer { fixed, stride } => (fixed, stride),
    };
    let (bytes, per_pixel) = match (&user.geometry, &user.program.stages) {
        (Geometry::Workgroups(Some(count)), Stages::Compute { workgroup_size, .. }) => {
            let array =
                count.iter().chain(workgroup_size).fold(stride, |bytes, &side| bytes.saturating_mul(side.into()));
            (fixed.saturating_add(array), 0)
        }
        _ => (fixed, stride),
    };
    Memory::Buffer { aliases: storage.aliases.clone(), contents: Vec::new(), bytes, per_pixel }
}
