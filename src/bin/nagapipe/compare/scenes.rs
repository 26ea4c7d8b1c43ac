//! Finds the scenes under the paths that `nagapipe test` is given.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use nagapipe::scene::Role;
use walkdir::{DirEntry, WalkDir};

/// Each scene's files, its shader first. The order is the same on every machine, since shards depend on it.
pub fn find(paths: &[PathBuf]) -> anyhow::Result<Vec<Vec<PathBuf>>> {
    let mut shaders = Vec::new();
    for path in paths {
        let before = shaders.len();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched) {
            let entry = entry.map_err(|error| anyhow!("{error}"))?;
            if entry.file_type().is_file() && is_scene(entry.path(), entry.depth() == 0) {
                shaders.push(entry.into_path());
            }
        }
        ensure!(shaders.len() > before, "{} holds no shader and no Shadertoy export", path.display());
    }
    let mut seen = HashSet::new();
    shaders.retain(|shader| seen.insert(std::path::absolute(shader).ok()));
    Ok(shaders
        .into_iter()
        .map(|shader| [Some(shader.clone()), vertex_shader(&shader)].into_iter().flatten().collect())
        .collect())
}

pub fn snapshot_folder(shader: &Path) -> PathBuf {
    shader.with_file_name("snapshots")
}

pub fn is_hidden(entry: &DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// Leaves out what tools have put there: Cargo tags its `target` as a cache.
fn is_searched(entry: &DirEntry) -> bool {
    let is_generated = || entry.file_name() == "node_modules" || entry.path().join("CACHEDIR.TAG").exists();
    entry.depth() == 0 || !(is_hidden(entry) || (entry.file_type().is_dir() && is_generated()))
}

/// Folders also hold includes, compute shaders and other JSON, so a file needs a word that marks a scene. One that is
/// named, or has a snapshot, is always tried, so that breaking a shader never takes it out of the tests.
fn is_scene(path: &Path, is_named: bool) -> bool {
    let marks: &[&str] = match Role::of(path) {
        Ok(Role::Wgsl) => &["@fragment"],
        Ok(Role::Fragment) => &["voidmain(", "voidmainImage(", "#definemainImage"],
        Ok(Role::Export) => &["\"renderpass\""],
        Ok(Role::SpirV) => return is_named || !path.file_stem().is_some_and(|stem| is_vertex(Path::new(stem))),
        _ => return false,
    };
    let has_snapshot =
        || snapshot_folder(path).join(path.file_name().unwrap_or_default()).with_added_extension("png").exists();
    // Without its spaces and NULs, text in any encoding shows its marks.
    let squeezed = |bytes: Vec<u8>| String::from_iter(bytes.into_iter().filter(u8::is_ascii_graphic).map(char::from));
    is_named
        || has_snapshot()
        || fs::read(path).map(squeezed).ok().is_none_or(|text| marks.iter().any(|mark| text.contains(mark)))
}

fn is_vertex(path: &Path) -> bool {
    matches!(Role::of(path), Ok(Role::Vertex))
}

/// `a.vert` goes with `a.frag`, and `a.vert.spv` with `a.frag.spv`.
fn vertex_shader(shader: &Path) -> Option<PathBuf> {
    let names = match Role::of(shader).ok()? {
        Role::Fragment => {
            ["vert", "vs", "vsh", "VERT", "VS", "VSH"].map(|extension| shader.with_extension(extension)).to_vec()
        }
        Role::SpirV => vec![shader.with_extension("").with_extension("vert.spv")],
        _ => return None,
    };
    names.into_iter().find(|path| path.is_file() && path != shader)
}
