//! Draws each scene of `nagapipe test` in a process of its own, so that one which runs out of memory ends no other.
//!
//! The worker is this program again, with the same arguments and a [`Job`]. It answers on standard output, and its
//! warnings and its error are on standard error as usual.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use image::{DynamicImage, ImageFormat};
use nagapipe::Settings;
use nagapipe::internal::scene::{Files, Gpu, Player, Request, Unknown};
use nagapipe::snapshot::file;

use super::own_options::{self, OwnOptions};
use crate::options::SceneOptions;

#[derive(Default, clap::Args)]
pub struct Job {
    /// The scene's files, its shader first.
    #[arg(long = "worker-file", hide = true)]
    pub files: Vec<PathBuf>,
    /// Whether the command line's options are for other scenes too.
    #[arg(long = "worker-shares", hide = true)]
    pub shares_options: bool,
    /// Asks for the options that name nothing in it, and no picture.
    #[arg(long = "worker-lists", hide = true)]
    lists: bool,
}

impl Job {
    pub fn new(files: Vec<PathBuf>, shares_options: bool) -> Job {
        Job { files, shares_options, lists: false }
    }

    pub fn picture(&self, warn: impl FnOnce(&str)) -> anyhow::Result<DynamicImage> {
        Ok(image::load_from_memory_with_format(&self.delegate(None, warn)?, ImageFormat::Png)?)
    }

    pub fn unknown(&self) -> anyhow::Result<Vec<Unknown>> {
        Ok(serde_json::from_slice(&self.delegate(Some("--worker-lists"), |_| ())?)?)
    }

    fn delegate(&self, flag: Option<&str>, warn: impl FnOnce(&str)) -> anyhow::Result<Vec<u8>> {
        let files = self.files.iter().map(|file| OsString::from_iter(["--worker-file=".as_ref(), file.as_os_str()]));
        let flags = flag.into_iter().chain(self.shares_options.then_some("--worker-shares")).map(OsString::from);
        let mut arguments = Vec::from_iter(std::env::args_os().skip(1));
        let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        arguments.splice(end..end, files.chain(flags));
        let worker = Command::new(std::env::current_exe()?).args(arguments).stdin(Stdio::null()).output();
        let worker = worker.context("cannot start a process to draw in")?;

        let said = format!("\n{}", String::from_utf8_lossy(&worker.stderr));
        let (warnings, error) = said.split_once("\nerror: ").unwrap_or((&said, ""));
        if !warnings.trim().is_empty() {
            warn(warnings.trim());
        }
        let name = self.files[0].display().to_string();
        match error.trim() {
            _ if worker.status.success() => Ok(worker.stdout),
            "" => bail!("{name}: drawing it ended with {}", worker.status),
            error if error.contains(&name) => bail!("{error}"),
            error => bail!("{name}: {error}"),
        }
    }

    /// The worker's side.
    pub fn run(&self, shared: &SceneOptions, settings: Settings) -> anyhow::Result<()> {
        let shader = &self.files[0];
        let own = OwnOptions::of(shader)?;
        let own_names = own.scene.names();
        let options = own.scene.over(shared, &shader.with_file_name(""));
        let mut files = self.files.clone();
        files.extend(own.files.into_iter().filter(|file| !self.files.contains(file)));
        let request = Request { files, shares_options: self.shares_options, ..Request::default() };
        let scene = options.load(&request, &mut Files::default(), &settings)?;
        if let Some(unknown) = scene.unknown.iter().find(|unknown| own_names.contains(&unknown.option)) {
            bail!("{}: {unknown}", own_options::path(shader).display());
        }

        let answer = if self.lists {
            serde_json::to_vec(&scene.unknown)?
        } else {
            let last = options.frames()?.map_or(0, |frames| frames.end - 1);
            let mut frames = scene.frames_to_draw(last..last + 1);
            let mut player = Player::new(&Gpu::open(&nagapipe::instance_with(settings))?, scene, options.canvas())?;
            frames.try_for_each(|frame| player.draw(&options.moment(frame)))?;
            file::encode(&player.read()?, ImageFormat::Png)?
        };
        Ok(std::io::stdout().write_all(&answer)?)
    }
}
