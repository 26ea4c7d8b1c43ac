//! Looping GIFs, with a dithered palette for each frame.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use gif::{Encoder, Frame, Repeat};
use image::DynamicImage;

use super::output::Sink;
use super::palette;
use crate::save;

const DEFAULT_FPS: f64 = 25.0;
/// Browsers slow down frames that are shorter than two hundredths of a second.
const MAX_FPS: f64 = 50.0;

pub struct Gif {
    path: PathBuf,
    fps: f64,
    /// It writes to a file without a name, which cannot be left behind.
    encoder: Encoder<BufWriter<File>>,
    frames: u32,
}

impl Gif {
    pub fn rate(asked: Option<f64>) -> anyhow::Result<f64> {
        let fps = asked.unwrap_or(DEFAULT_FPS);
        ensure!(fps <= MAX_FPS, "a GIF has at most {MAX_FPS} frames a second, as browsers play a faster one slowly");
        Ok(fps)
    }

    pub fn new(path: &Path, [width, height]: [u32; 2], fps: f64) -> anyhow::Result<Gif> {
        let draft = tempfile::tempfile().context("cannot make a temporary file")?;
        let mut encoder = Encoder::new(BufWriter::new(draft), width.try_into()?, height.try_into()?, &[])?;
        encoder.set_repeat(Repeat::Infinite)?;
        Ok(Gif { path: path.into(), fps, encoder, frames: 0 })
    }
}

impl Sink for Gif {
    fn add(&mut self, _: u32, picture: DynamicImage) -> anyhow::Result<()> {
        let [width, height] = [picture.width(), picture.height()].map(|side| side as u16);
        let (colors, indices) = palette::reduce(&picture.into_rgb8());
        let frame = Frame::from_palette_pixels(width, height, indices, colors.into_flattened(), None);
        // Each delay is rounded so that the errors do not add up.
        let hundredths = |frames: u32| (f64::from(frames) * 100.0 / self.fps).round();
        let delay = (hundredths(self.frames + 1) - hundredths(self.frames)) as u16;
        self.frames += 1;
        self.encoder
            .write_frame(&Frame { delay, ..frame })
            .with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn finish(self: Box<Self>) -> anyhow::Result<()> {
        let Gif { path, encoder, .. } = *self;
        save::atomically(&path, |file| {
            let mut draft = encoder.into_inner().map_err(io::Error::other)?.into_inner()?;
            draft.rewind()?;
            io::copy(&mut draft, file).map(drop)
        })
    }
}
