//! Reads a scene's files, and remembers which were looked for, so that a viewer knows what to watch.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Error;
use super::gallery;
use crate::glsl::{Includes, Source};

const MAX_SHADER_BYTES: u64 = 8 << 20;
/// For exports, meshes and pictures.
pub(super) const MAX_DATA_BYTES: u64 = 2 << 30;

/// What a file is to a scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Wgsl,
    Fragment,
    Vertex,
    Compute,
    SpirV,
    Export,
    Mesh,
    Picture,
    Video,
    Sound,
}

impl Role {
    const EXTENSIONS: [(Role, &[&str]); 10] = [
        (Role::Wgsl, &["wgsl"]),
        (Role::Fragment, &["frag", "fs", "glsl", "fsh"]),
        (Role::Vertex, &["vert", "vs", "vsh"]),
        (Role::Compute, &["comp"]),
        (Role::SpirV, &["spv"]),
        (Role::Export, &["json"]),
        (Role::Mesh, &["obj", "ply", "stl", "gltf", "glb"]),
        (Role::Picture, &["png", "jpg", "jpeg", "hdr", "exr", "gif", "bmp", "tga", "webp", "ktx2", "bin"]),
        (Role::Video, &["mp4", "mov", "m4v", "mkv", "webm", "avi", "ogv", "mpg", "mpeg"]),
        (Role::Sound, &["mp3", "wav", "ogg", "oga", "opus", "flac", "m4a", "aac", "aif", "aiff"]),
    ];

    /// The role that a file's extension gives it, in any letter case.
    pub fn of(path: &Path) -> Result<Role, Error> {
        let extension = extension(path);
        let found = Self::EXTENSIONS.iter().find(|(_, extensions)| extensions.contains(&extension.as_str()));
        found.map(|(role, _)| *role).ok_or_else(|| {
            let known = Self::EXTENSIONS.map(|(_, extensions)| extensions).concat().join(" .");
            Error::file(path, format!("not a kind of file that a scene takes, which are .{known}"))
        })
    }
}

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Decodes text as editors save it. Bytes that are not UTF-8 can only be in comments and names, so they are replaced.
pub(super) fn decode(bytes: &[u8]) -> String {
    let (text, _, is_legacy) = encoding_rs::UTF_8.decode(bytes);
    if !is_legacy {
        return text.into_owned();
    }
    // In Shift-JIS, GBK and Big5 a character may end in the byte of `\`, which must not continue its line.
    let is_foreign = |last: char| !last.is_ascii() && !last.is_whitespace();
    let mut mended = String::with_capacity(text.len());
    for piece in text.split_inclusive('\\') {
        if piece.starts_with(['\n', '\r']) && mended.strip_suffix('\\').is_some_and(|rest| rest.ends_with(is_foreign)) {
            mended.pop();
        }
        mended += piece;
    }
    mended
}

/// The files of one attempt to load a scene.
#[derive(Debug, Default)]
pub struct Files {
    /// Whether names are those of the gallery's files, which are built into the program.
    pub(super) bundled: bool,
    wanted: BTreeSet<PathBuf>,
    /// By canonical path.
    sources: HashMap<PathBuf, Source>,
}

impl Files {
    /// Every path that was read, or looked for in vain.
    pub fn wanted(&self) -> impl Iterator<Item = &Path> {
        self.wanted.iter().map(PathBuf::as_path)
    }

    pub(super) fn bytes(&mut self, path: &Path) -> Result<Vec<u8>, Error> {
        self.read(path, MAX_DATA_BYTES)
    }

    /// For a file that another program reads.
    pub(super) fn check_readable(&mut self, path: &Path) -> Result<(), Error> {
        self.wanted.insert(path.into());
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(64).read_to_end(&mut start))
            .map_err(|cause| Error::file(path, cause))?;
        crate::snapshot::file::check_fetched(&start).map_err(|cause| Error::file(path, cause))
    }

    pub fn source(&mut self, path: &Path) -> Result<Source, Error> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if !self.sources.contains_key(&identity) {
            let source = Source::new(path, &decode(&self.read(path, MAX_SHADER_BYTES)?));
            self.sources.insert(identity.clone(), source);
        }
        Ok(self.sources[&identity].clone())
    }

    /// Finds `name` in `folder`, as Windows would: with either slash, and in any letter case.
    pub(super) fn find(&mut self, folder: &Path, name: &str) -> Option<PathBuf> {
        let name = PathBuf::from(name.replace('\\', "/"));
        let exact = folder.join(&name);
        if self.bundled {
            return gallery::file(&exact).map(|_| exact);
        }
        self.wanted.insert(exact);
        let step = |folder: PathBuf, part: &std::ffi::OsStr| match folder.join(part) {
            exact if exact.exists() => Some(exact),
            _ => {
                let names = Path::new(".").join(&folder).read_dir().ok()?.flatten().map(|entry| entry.file_name());
                Some(folder.join(names.filter(|name| name.eq_ignore_ascii_case(part)).min()?))
            }
        };
        name.iter().try_fold(folder.to_path_buf(), step).filter(|path| path.is_file())
    }

    /// Finds a file that `owner` refers to: where it says, or else beside it.
    pub(super) fn find_beside(&mut self, owner: &Path, name: &str) -> Option<PathBuf> {
        let folder = owner.parent().unwrap_or(Path::new(""));
        self.find(folder, name).or_else(|| self.find(folder, name.rsplit(['/', '\\']).next()?))
    }

    fn read(&mut self, path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
        if self.bundled
            && let Some(text) = gallery::file(path)
        {
            return Ok(text.into());
        }
        self.wanted.insert(path.into());
        let failed = |cause| Error::file(path, cause);
        let file = File::open(path).map_err(failed)?;
        let mut bytes = Vec::new();
        if file.metadata().map_err(failed)?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes).map_err(failed)? as u64 > limit
        {
            return Err(Error::file(path, format!("larger than the limit of {} MiB", limit >> 20)));
        }
        crate::snapshot::file::check_fetched(&bytes).map_err(|cause| Error::file(path, cause))?;
        Ok(bytes)
    }
}

/// Looks for includes beside the file that names them, then in the folders of `-I`.
pub(super) struct IncludePath<'a> {
    pub files: &'a mut Files,
    pub folders: &'a [PathBuf],
}

impl Includes for IncludePath<'_> {
    fn find(&mut self, name: &str, from: &Path) -> Result<Source, String> {
        let mut folders = from.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let path = folders.find_map(|folder| self.files.find(folder, name));
        let path = path.ok_or_else(|| format!("cannot find the include `{name}`; add its folder with -I"))?;
        self.files.source(&path).map_err(|error| error.to_string())
    }
}
