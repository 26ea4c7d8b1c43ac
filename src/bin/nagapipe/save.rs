//! Writes files whole or not at all.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, ensure};
use nagapipe::snapshot::file;

/// Lets `write` fill a new file, which then takes the place of `path`. After a failure, `path` is as it was.
pub fn atomically(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> anyhow::Result<()> {
    file::replace(path, write).with_context(|| format!("cannot write {}", path.display()))
}

/// Fails now, and not after a long job, if `path` cannot be written.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    file::check_writable(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Also fails unless `path` has one of `extensions` or is a pipe, so that a forgotten name, as in `--report *.frag`,
/// costs no file.
pub fn check_output(path: &Path, extensions: &[&str]) -> anyhow::Result<()> {
    let is_stream = path.metadata().is_ok_and(|found| !found.is_file());
    let fits = extensions.iter().any(|known| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(known)));
    ensure!(fits || is_stream, "cannot write {}: the name must end in .{}", path.display(), extensions[0]);
    check_writable(path)
}
