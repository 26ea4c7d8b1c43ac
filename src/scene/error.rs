//! Why a scene cannot be loaded or drawn.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::glsl;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A mistake in GLSL or WGSL.
    #[error(transparent)]
    Shader(#[from] glsl::Error),
    /// A file that is missing or broken.
    #[error("{}{}: {cause}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
    File { path: PathBuf, line: Option<usize>, cause: String },
    /// Files or options that do not fit together.
    #[error("{0}")]
    Request(String),
    #[error("{scene}: {cause}")]
    Device { scene: String, cause: String },
    #[error("cannot start a thread: {0}")]
    Thread(std::io::Error),
}

impl Error {
    pub(super) fn file(path: &Path, cause: impl Display) -> Error {
        Error::File { path: path.into(), line: None, cause: cause.to_string() }
    }
}

/// An option that names what a scene does not have.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{option}: there is no such {kind}; known: {}", list(known))]
pub struct Unknown {
    /// As in `--uniform speed`.
    pub option: String,
    pub kind: String,
    pub known: BTreeSet<String>,
}

fn list(names: &BTreeSet<String>) -> String {
    if names.is_empty() { "none".into() } else { Vec::from_iter(names.iter().cloned()).join(", ") }
}
