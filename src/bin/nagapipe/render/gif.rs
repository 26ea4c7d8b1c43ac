//! Looping GIFs, with a dithered palette for each frame.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use color_quant::NeuQuant;
use gif::{Encoder, Frame, Repeat};
use image::imageops::{ColorMap, dither};
use image::{DynamicImage, Rgba, RgbaImage};

use super::output::Sink;
use crate::save;

const DEFAULT_FPS: f64 = 25.0;
/// Browsers slow down frames that are shorter than two hundredths of a second.
const MAX_FPS: f64 = 50.0;
const COLORS: usize = 256;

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
        let mut picture = picture.into_rgba8();
        picture.pixels_mut().for_each(|pixel| pixel[3] = u8::MAX);
        // Each delay is rounded so that the errors do not add up.
        let hundredths = |frames: u32| (f64::from(frames) * 100.0 / self.fps).round();
        let delay = (hundredths(self.frames + 1) - hundredths(self.frames)) as u16;
        self.frames += 1;
        self.encoder
            .write_frame(&Frame { delay, ..with_palette(picture) })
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

struct Palette(NeuQuant);

impl ColorMap for Palette {
    type Color = Rgba<u8>;

    fn index_of(&self, color: &Rgba<u8>) -> usize {
        self.0.index_of(&color.0)
    }

    fn map_color(&self, color: &mut Rgba<u8>) {
        self.0.map_pixel(&mut color.0);
    }
}

/// A picture with few colours keeps them exactly.
fn with_palette(mut picture: RgbaImage) -> Frame<'static> {
    let (width, height) = (picture.width() as u16, picture.height() as u16);
    let mut seen = HashSet::new();
    if picture.pixels().any(|pixel| seen.insert(*pixel) && seen.len() > COLORS) {
        // The palette is learnt from about this many pixels.
        const SAMPLES: u32 = 30_000;
        let stride = (picture.width() * picture.height() / SAMPLES).clamp(1, 30);
        let palette = Palette(NeuQuant::new(stride as i32, COLORS, &picture));
        if width > 1 && height > 1 {
            dither(&mut picture, &palette);
        }
        let indices: Vec<u8> = picture.pixels().map(|pixel| palette.index_of(pixel) as u8).collect();
        return Frame::from_palette_pixels(width, height, indices, palette.0.color_map_rgb(), None);
    }
    Frame::from_rgba(width, height, &mut picture)
}
