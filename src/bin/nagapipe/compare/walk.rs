//! Lists the files under a path, for `test` and `diff`.

use std::path::{Path, PathBuf};

use anyhow::bail;
use walkdir::{DirEntry, WalkDir};

/// In the same order on every machine. A link to nothing is listed, so that it fails only if it is wanted.
pub fn files(root: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_searched) {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) => match error.path().filter(|_| error.depth() > 0) {
                Some(path) if is_hidden(path) || error.loop_ancestor().is_some() => {}
                Some(link) if link.is_symlink() && !link.exists() => files.push(link.into()),
                _ => bail!("{error}"),
            },
        }
    }
    Ok(files)
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Leaves out links to a folder above, and what tools have put there: Cargo tags its `target` as a cache.
fn is_searched(entry: &DirEntry) -> bool {
    let path = entry.path();
    let is_generated = || entry.file_name() == "node_modules" || path.join("CACHEDIR.TAG").exists();
    let leads_up = || Some(path.parent()?.canonicalize().ok()?.starts_with(path.canonicalize().ok()?));
    entry.depth() == 0
        || !(is_hidden(path) || entry.file_type().is_dir() && (is_generated() || leads_up() == Some(true)))
}
