//! The options that a scene has to itself, in `FILE.args` beside it.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::Parser;
use nagapipe::internal::scene::Files;
use nagapipe::snapshot::{MaxPixels, Tolerance};

use crate::options::SceneOptions;

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
pub struct OwnOptions {
    /// More files of the scene.
    pub files: Vec<PathBuf>,
    #[arg(long, value_parser = super::channel_tolerance)]
    tolerance: Option<f64>,
    #[arg(long)]
    max_pixels: Option<MaxPixels>,
    #[command(flatten)]
    pub scene: SceneOptions,
}

pub fn path(shader: &Path) -> PathBuf {
    shader.with_added_extension("args")
}

impl OwnOptions {
    /// Words are split as a shell would, over any number of lines. A scene without the file has none.
    pub fn of(shader: &Path) -> anyhow::Result<OwnOptions> {
        let path = path(shader);
        let text = if path.exists() { Files::default().source(&path)?.text } else { "".into() };
        let words =
            shlex::split(&text).with_context(|| format!("{}: a quotation mark is never closed", path.display()))?;
        let mut own = OwnOptions::try_parse_from(words).map_err(|error| {
            let message = error.to_string();
            anyhow!("{}: {}", path.display(), message.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })?;
        own.files.iter_mut().for_each(|file| *file = shader.with_file_name("").join(&file));
        Ok(own)
    }

    pub fn tolerance(&self, base: Tolerance) -> Tolerance {
        Tolerance {
            channel: self.tolerance.unwrap_or(base.channel),
            max_pixels: self.max_pixels.unwrap_or(base.max_pixels),
        }
    }
}
