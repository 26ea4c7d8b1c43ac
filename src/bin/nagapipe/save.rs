//! Writes files whole or not at all, and encodes still pictures.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageFormat};
use nagapipe::snapshot::file;

const JPEG_QUALITY: u8 = 92;

/// Lets `write` fill a new file, which then takes the place of `path`. After a failure, `path` is as it was.
pub fn atomically(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> anyhow::Result<()> {
    file::replace(path, write).with_context(|| format!("cannot write {}", path.display()))
}

/// Fails now, and not after a long job, if `path` cannot be written.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    file::check_writable(path).with_context(|| format!("cannot write {}", path.display()))
}

/// PNG keeps alpha, JPEG drops it, and EXR keeps floats.
pub fn encode(picture: &DynamicImage, format: ImageFormat) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match format {
        ImageFormat::Png => picture.write_with_encoder(PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Fast,
            FilterType::Paeth,
        ))?,
        ImageFormat::Jpeg => {
            picture.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?
        }
        other => picture.write_to(io::Cursor::new(&mut bytes), other)?,
    }
    Ok(bytes)
}

pub fn picture(picture: &DynamicImage, format: ImageFormat, path: &Path) -> anyhow::Result<()> {
    let bytes = encode(picture, format)?;
    atomically(path, |file| file.write_all(&bytes))
}
