//! Reads picture files at their own depth, and writes files whole or not at all.

use super::Error;
use crate::pipeline::texture::MAX_SIZE;
use image::codecs::png::{CompressionType, FilterType, PngDecoder, PngEncoder};
use image::codecs::{gif::GifDecoder, jpeg::JpegEncoder};
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use std::fs::{self, File};
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub(crate) type Failure = Box<dyn std::error::Error>;

const JPEG_QUALITY: u8 = 92;

pub fn read(path: &Path) -> Result<DynamicImage, Error> {
    let attempt = || -> Result<_, Failure> {
        let bytes = fs::read(path)?;
        check_fetched(&bytes)?;
        let (picture, _) = decode(path, &bytes)?;
        if is_animation(&bytes)? {
            return Err("it is an animation: compare its frames, as `render -o frame_%04d.png` writes them".into());
        }
        Ok(picture)
    };
    attempt().map_err(|cause| Error::Read { path: path.into(), cause: cause.to_string() })
}

/// Fails for the stub that Git LFS leaves in place of a file.
pub(crate) fn check_fetched(bytes: &[u8]) -> Result<(), &'static str> {
    if bytes.starts_with(b"version https://git-lfs") {
        Err("it is a Git LFS pointer: run `git lfs pull`")
    } else {
        Ok(())
    }
}

/// Goes by a file's contents, or else by its extension. It refuses a picture that no texture could hold.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<(DynamicImage, Orientation), Failure> {
    let mut reader = ImageReader::new(Cursor::new(bytes));
    ImageFormat::from_path(path).into_iter().for_each(|format| reader.set_format(format));
    reader.no_limits();
    let reader = reader.with_guessed_format()?;
    if reader.format() == Some(ImageFormat::OpenExr) {
        return Ok((super::exr::decode(bytes)?.into(), Orientation::NoTransforms));
    }
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

pub(crate) fn check_size(width: u32, height: u32) -> Result<(), String> {
    let fits = [width, height].iter().all(|side| (1..=MAX_SIZE).contains(side));
    fits.then_some(()).ok_or_else(|| format!("{width}x{height} is past the limit of {MAX_SIZE} pixels a side"))
}

/// Whether a channel has 8 bits.
pub(crate) fn is_narrow(image: &DynamicImage) -> bool {
    image.color().bytes_per_pixel() == image.color().channel_count()
}

fn is_animation(bytes: &[u8]) -> image::ImageResult<bool> {
    match image::guess_format(bytes) {
        Ok(ImageFormat::Gif) => Ok(GifDecoder::new(Cursor::new(bytes))?.into_frames().nth(1).is_some()),
        Ok(ImageFormat::Png) => PngDecoder::new(Cursor::new(bytes))?.is_apng(),
        _ => Ok(false),
    }
}

/// PNG keeps alpha, JPEG drops it, and EXR keeps floats.
pub fn encode(image: &DynamicImage, format: ImageFormat) -> image::ImageResult<Vec<u8>> {
    let mut bytes = Vec::new();
    match format {
        ImageFormat::Png => {
            image.write_with_encoder(PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Paeth))
        }
        ImageFormat::Jpeg => {
            image.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))
        }
        other => image.write_to(Cursor::new(&mut bytes), other),
    }?;
    Ok(bytes)
}

/// Saves a picture in the format of the path's extension, or else as PNG, and makes its folder.
pub fn write(path: &Path, image: &DynamicImage) -> Result<(), Error> {
    let attempt = || -> Result<_, Failure> {
        let bytes = encode(image, ImageFormat::from_path(path).unwrap_or(ImageFormat::Png))?;
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(replace(path, |file| file.write_all(&bytes))?)
    };
    attempt().map_err(|cause| Error::Write { path: path.into(), cause: cause.to_string() })
}

/// A reader that has closed its pipe does not end the job, whose other results and status must still be true.
pub fn even_if_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Lets `fill` write a new file, which then takes the place of `path`. After a failure, `path` is as it was.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let Some(target) = replaced_by(path)? else { return even_if_closed(fill(&mut File::create(path)?)) };
    let mut draft = draft_for(&target)?;
    fill(draft.as_file_mut())?;
    if let Ok(old) = target.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.persist(&target).map(drop).map_err(io::Error::from)
}

/// Fails if [`replace`] could not even begin.
pub fn check_writable(path: &Path) -> io::Result<()> {
    replaced_by(path)?.map_or(Ok(()), |target| draft_for(&target).map(drop))
}

/// The file that `path` leads to, through any links. A pipe or a device, such as `/dev/stdout`, is never replaced.
fn replaced_by(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.metadata() {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) => found.is_file().then(|| path.canonicalize()).transpose(),
        Err(_) => Ok(Some(path.into())),
    }
}

/// A new file beside `path`. It is made as any other file is, so that its permissions are the usual ones.
fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".nagapipe").make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))
}
