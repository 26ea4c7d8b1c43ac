//! Finds the scenes under the paths that `nagapipe test` is given.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use image::DynamicImage;
use nagapipe::internal::scene::{Files, Role};
use nagapipe::snapshot::{Snapshots, Tolerance, Update};
use rspirv::dr::Operand;
use rspirv::spirv::ExecutionModel;

use super::{own_options, walk};
use crate::report;

/// The parts of a file's name that say only its stage or its language.
const STAGE_WORDS: [&str; 9] = ["frag", "fragment", "fs", "fsh", "vert", "vertex", "vs", "vsh", "glsl"];
/// Words that mark a geometry or tessellation shader.
const OF_OTHER_STAGES: [&str; 3] = ["EmitVertex", "gl_InvocationID", "gl_TessCoord"];

/// What a file holds. Folders also have includes, plain kernels and other JSON.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Fragment,
    /// It takes no vertex shader and no mesh.
    Shadertoy,
    /// A compute shader that paints `screen`. It takes none either.
    Painter,
    Vertex,
    Mesh,
    Other,
}

/// Each scene's files, its shader first. The order is the same on every machine, since shards depend on it.
pub fn find(paths: &[PathBuf]) -> anyhow::Result<Vec<Vec<PathBuf>>> {
    let (mut scenes, mut seen, mut partners) = (Vec::new(), HashSet::new(), HashMap::new());
    for path in paths {
        let mut files = walk::files(path)?;
        files.iter().for_each(|file| warn_if_left_behind(file));
        let included: HashSet<String> = files.iter().flat_map(|file| includes(file)).collect();
        files.retain(|file| is_scene(file, file == path, &included));
        ensure!(!files.is_empty(), "{} holds no shader and no Shadertoy export", path.display());
        for shader in files.into_iter().filter(|shader| seen.insert(std::path::absolute(shader).ok())) {
            let beside = partners.entry(shader.with_file_name("")).or_insert_with_key(|folder| Partners::of(folder));
            scenes.push(beside.scene(shader));
        }
    }
    Ok(scenes)
}

pub fn snapshots(shader: &Path) -> Snapshots {
    Snapshots { folder: shader.with_file_name("snapshots"), tolerance: Tolerance::default(), update: Update::Never }
}

fn snapshot(shader: &Path) -> PathBuf {
    snapshots(shader).files(shader.file_name().unwrap_or_default(), &DynamicImage::default()).snapshot
}

fn warn_if_left_behind(file: &Path) {
    let Some((folder, name)) = file.parent().zip(file.file_stem()) else { return };
    let shader = folder.with_file_name(name);
    if may_be_scene(&shader) && snapshot(&shader) == file && !shader.exists() {
        report::warnings(&[format!("{} is the snapshot of {}, which is gone", file.display(), shader.display())]);
    }
}

fn may_be_scene(path: &Path) -> bool {
    matches!(Role::of(path), Ok(Role::Wgsl | Role::Fragment | Role::Compute | Role::Export | Role::SpirV | Role::Mesh))
}

/// Breaking a shader must not take it out of the tests. So a file is always tried if it is named, has a snapshot or
/// options, or is a fragment shader by its extension and nobody's include.
fn is_scene(path: &Path, is_named: bool, included: &HashSet<String>) -> bool {
    let name = lowercase_name(path);
    let says_fragment = matches!(Role::of(path), Ok(Role::Fragment)) && !name.ends_with(".glsl");
    may_be_scene(path)
        && (is_named
            || snapshot(path).exists()
            || own_options::path(path).exists()
            || says_fragment && !included.contains(&name)
            || matches!(kind(path), Kind::Fragment | Kind::Shadertoy | Kind::Painter))
}

fn lowercase_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The names, without folders, of the files that a GLSL file includes.
fn includes(path: &Path) -> Vec<String> {
    let is_glsl = matches!(Role::of(path), Ok(Role::Fragment | Role::Vertex | Role::Compute));
    let Some(Ok(source)) = is_glsl.then(|| Files::default().source(path)) else { return Vec::new() };
    let name = |rest: &str| Some(rest.split(['"', '<', '>']).nth(1)?.rsplit(['/', '\\']).next()?.to_lowercase());
    source.text.lines().filter_map(|line| name(line.split_once("include")?.1)).collect()
}

/// A file that cannot be read counts as a scene, so that it is reported.
pub fn kind(path: &Path) -> Kind {
    let of_text = |role| {
        let tokens = Files::default().source(path).ok()?.tokens();
        let has = |words: &[&str]| {
            tokens.windows(words.len()).any(|run| run.iter().map(|word| &**word).eq(words.iter().copied()))
        };
        Some(match role {
            Role::Wgsl if has(&["@", "fragment"]) => Kind::Fragment,
            _ if role == Role::Compute || has(&["@", "compute"]) || has(&["local_size_x"]) => {
                if has(&["screen"]) {
                    Kind::Painter
                } else {
                    Kind::Other
                }
            }
            Role::Wgsl => Kind::Other,
            _ if OF_OTHER_STAGES.iter().any(|word| has(&[word])) => Kind::Other,
            _ if has(&["main", "("]) && has(&["gl_Position"]) && !has(&["gl_FragColor"]) => Kind::Vertex,
            _ if has(&["main", "("]) => Kind::Fragment,
            _ if has(&["mainImage"]) => Kind::Shadertoy,
            _ => Kind::Other,
        })
    };
    let of_spirv = || {
        let module = rspirv::dr::load_bytes(fs::read(path).ok()?).ok()?;
        let has =
            |stage| module.entry_points.iter().any(|entry| entry.operands.contains(&Operand::ExecutionModel(stage)));
        let stages = [(ExecutionModel::Fragment, Kind::Fragment), (ExecutionModel::Vertex, Kind::Vertex)];
        Some(stages.into_iter().find(|(stage, _)| has(*stage)).map_or(Kind::Other, |(_, kind)| kind))
    };
    let of_json = || {
        // Without its NULs, UTF-16 shows the word too.
        let text = String::from_iter(fs::read(path).ok()?.into_iter().filter(u8::is_ascii_graphic).map(char::from));
        Some(if text.contains("\"renderpass\"") { Kind::Shadertoy } else { Kind::Other })
    };
    match Role::of(path) {
        Ok(role @ (Role::Wgsl | Role::Fragment | Role::Compute)) => of_text(role).unwrap_or(Kind::Fragment),
        Ok(Role::SpirV) => of_spirv().unwrap_or(Kind::Fragment),
        Ok(Role::Export) => of_json().unwrap_or(Kind::Shadertoy),
        Ok(Role::Vertex) => Kind::Vertex,
        Ok(Role::Mesh) => Kind::Mesh,
        _ => Kind::Other,
    }
}

/// What `a.frag`, `a_vert.glsl` and `a.obj` have in common, as do `frag.spv` and `vert.spv`.
fn bare_name(path: &Path) -> String {
    let stem = lowercase_name(&path.with_extension(""));
    Vec::from_iter(stem.split(['.', '_', '-']).filter(|word| !STAGE_WORDS.contains(word))).join(".")
}

/// The vertex shaders and meshes of one folder, by their bare names.
struct Partners(HashMap<String, Vec<(Kind, PathBuf)>>);

impl Partners {
    fn of(folder: &Path) -> Partners {
        let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| folder.join(entry.file_name())).collect();
        files.sort();
        let mut partners: HashMap<_, Vec<_>> = HashMap::new();
        for file in files.into_iter().filter(|file| file.is_file() && !walk::is_hidden(file)) {
            if let kind @ (Kind::Vertex | Kind::Mesh) = kind(&file) {
                partners.entry(bare_name(&file)).or_default().push((kind, file));
            }
        }
        Partners(partners)
    }

    /// A shader with the vertex shader of its name and language, and the mesh of its name.
    fn scene(&self, shader: PathBuf) -> Vec<PathBuf> {
        let language = |path: &Path| Role::of(path).ok().filter(|role| matches!(role, Role::SpirV | Role::Wgsl));
        let takes_partners = |_: &_| matches!(kind(&shader), Kind::Fragment | Kind::Other);
        let named = self.0.get(&bare_name(&shader)).filter(takes_partners).into_iter().flatten();
        let vertex = named.clone().find(|(kind, path)| *kind == Kind::Vertex && language(path) == language(&shader));
        let mesh = named.clone().find(|(kind, _)| *kind == Kind::Mesh);
        [shader].into_iter().chain(vertex.into_iter().chain(mesh).map(|(_, path)| path.clone())).collect()
    }
}
