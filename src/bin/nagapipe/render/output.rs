//! What the name after `-o` asks for.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use image::{DynamicImage, ImageFormat};
use nagapipe::snapshot::file;

use super::gif::Gif;
use super::video::Video;
use crate::save;

/// Takes the frames in order. One that is dropped before `finish` leaves no part of a file.
pub trait Sink: Send {
    fn add(&mut self, frame: u32, picture: DynamicImage) -> anyhow::Result<()>;

    fn finish(self: Box<Self>) -> anyhow::Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Still(ImageFormat),
    Gif,
    Mp4,
}

const FORMATS: [(&str, Format); 6] = [
    ("png", Format::Still(ImageFormat::Png)),
    ("jpg", Format::Still(ImageFormat::Jpeg)),
    ("jpeg", Format::Still(ImageFormat::Jpeg)),
    ("exr", Format::Still(ImageFormat::OpenExr)),
    ("gif", Format::Gif),
    ("mp4", Format::Mp4),
];

#[derive(Clone)]
pub struct Output {
    path: PathBuf,
    format: Format,
    /// The file name's text before and after `%04d`, and the least number of digits.
    numbering: Option<(String, String, usize)>,
}

impl Output {
    pub fn named(path: &Path) -> anyhow::Result<Output> {
        let extension = if path == "-" { "png".as_ref() } else { path.extension().unwrap_or_default() };
        let Some(&(_, format)) = FORMATS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)) else {
            bail!("cannot write {}: the formats are .{}", path.display(), FORMATS.map(|(name, _)| name).join(" ."));
        };
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let numbering = name.match_indices('%').find_map(|(at, _)| {
            let (digits, after) = name[at + 1..].split_once('d')?;
            let width = match digits.as_bytes() {
                [b'0', ..] => digits.parse().ok()?,
                // As in `100%done` and `a%20design`.
                _ if after.starts_with(char::is_alphabetic) => return None,
                [] => 0,
                [digit @ b'1'..=b'9'] => digit - b'0',
                _ => return None,
            };
            Some((name[..at].into(), after.into(), width.into()))
        });
        Ok(Output { path: path.into(), format, numbering: numbering.filter(|_| matches!(format, Format::Still(_))) })
    }

    pub fn is_animation(&self) -> bool {
        !matches!(self.format, Format::Still(_))
    }

    pub fn is_numbered(&self) -> bool {
        self.numbering.is_some()
    }

    pub fn is_float(&self) -> bool {
        self.format == Format::Still(ImageFormat::OpenExr)
    }

    pub fn is_standard_output(&self) -> bool {
        self.path == *"-"
    }

    /// The frame rate, where the format has a say in it.
    pub fn rate(&self, asked: Option<f64>) -> anyhow::Result<Option<f64>> {
        if self.format == Format::Gif { Gif::rate(asked).map(Some) } else { Ok(asked) }
    }

    /// Fails if the files cannot be written, or would replace one of `inputs`.
    pub fn check<'a>(&self, frames: Range<u32>, inputs: impl Iterator<Item = &'a Path>) -> anyhow::Result<()> {
        if self.is_standard_output() {
            return Ok(());
        }
        save::check_writable(&self.path_of(frames.start))?;
        for input in inputs.filter_map(|input| input.canonicalize().ok()) {
            let frame = self.frame_named(&input).filter(|frame| frames.contains(frame)).unwrap_or(frames.start);
            let path = self.path_of(frame);
            ensure!(
                path.canonicalize().ok() != Some(input),
                "{} is an input: choose another name with -o",
                path.display()
            );
        }
        Ok(())
    }

    /// Only a film has a use for `sound`: a file, and the second in it that goes with the first frame.
    pub fn open(&self, size: [u32; 2], fps: f64, sound: Option<(&Path, f64)>) -> anyhow::Result<Box<dyn Sink>> {
        Ok(match self.format {
            Format::Still(_) => Box::new(Stills { output: self.clone() }),
            Format::Gif => Box::new(Gif::new(&self.path, size, fps)?),
            Format::Mp4 => Box::new(Video::new(&self.path, size, fps, sound)?),
        })
    }

    /// The file that holds `frames`, or the first and the last of several.
    pub fn names(&self, frames: Range<u32>) -> Option<String> {
        let [first, last] = [frames.clone().next()?, frames.end - 1].map(|frame| self.path_of(frame));
        Some(if first == last {
            first.display().to_string()
        } else {
            format!("{} to {}", first.display(), last.display())
        })
    }

    fn path_of(&self, frame: u32) -> PathBuf {
        let numbered = |(before, after, width): &(String, String, usize)| {
            self.path.with_file_name(format!("{before}{frame:0width$}{after}"))
        };
        self.numbering.as_ref().map_or_else(|| self.path.clone(), numbered)
    }

    fn frame_named(&self, path: &Path) -> Option<u32> {
        let (before, after, _) = self.numbering.as_ref()?;
        path.file_name()?.to_str()?.strip_prefix(before)?.strip_suffix(after)?.parse().ok()
    }
}

struct Stills {
    output: Output,
}

impl Sink for Stills {
    fn add(&mut self, frame: u32, picture: DynamicImage) -> anyhow::Result<()> {
        if !self.output.is_standard_output() {
            return Ok(file::write(&self.output.path_of(frame), &picture)?);
        }
        let (mut output, bytes) = (std::io::stdout().lock(), file::encode(&picture, ImageFormat::Png)?);
        Ok(file::even_if_closed(output.write_all(&bytes).and_then(|()| output.flush()))?)
    }
}
