//! A folder of snapshots: what a picture is compared with, what a failure leaves, and when a snapshot is rewritten.

use super::compare::is_float;
use super::{Comparison, Error, Tolerance, file};
use image::DynamicImage;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::{env, fmt, fs, io};

/// Where snapshots are kept, and how they are checked.
///
/// ```no_run
/// use nagapipe::snapshot::{MaxPixels, Snapshots, Tolerance};
///
/// # let image = nagapipe::snapshot::image::RgbaImage::new(1, 1);
/// let tolerance = Tolerance { channel: 2.0, max_pixels: MaxPixels::Percent(0.1) };
/// Snapshots { tolerance, ..Snapshots::from_env()? }.assert_image("drawn_by_a_gpu", &image);
/// # Ok::<(), nagapipe::snapshot::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Snapshots {
    /// Made when it is first written to.
    pub folder: PathBuf,
    /// How far a picture may be from its snapshot.
    pub tolerance: Tolerance,
    /// Which snapshots are rewritten.
    pub update: Update,
}

/// Which snapshots are rewritten from the pictures that they are checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Update {
    /// None.
    Never,
    /// Those that differ, are missing or are damaged: `UPDATE_SNAPSHOTS=true`.
    Failing,
    /// Also those within the tolerance: `UPDATE_SNAPSHOTS=force`.
    All,
}

impl Update {
    /// What `UPDATE_SNAPSHOTS` asks for. Its values are egui_kittest's.
    pub fn from_env() -> Result<Self, Error> {
        let text = env::var_os("UPDATE_SNAPSHOTS").unwrap_or_default().to_string_lossy().into_owned();
        match text.trim().to_ascii_lowercase().as_str() {
            "" | "false" | "0" | "no" | "off" => Ok(Self::Never),
            "true" | "1" | "yes" | "on" => Ok(Self::Failing),
            "force" => Ok(Self::All),
            _ => Err(Error::Variable(text)),
        }
    }
}

/// What checking a picture came to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// It was compared with its snapshot.
    Compared(Comparison),
    /// It has no snapshot.
    Missing,
    /// It has become the snapshot.
    Updated,
}

impl Outcome {
    /// Whether a test with this outcome passes.
    pub fn passed(&self) -> bool {
        matches!(self, Self::Updated | Self::Compared(Comparison { passed: true, .. }))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Compared(comparison) => comparison.fmt(f),
            Self::Missing => write!(f, "the snapshot is missing"),
            Self::Updated => write!(f, "the snapshot was written"),
        }
    }
}

/// The files of one snapshot. PNG has no floats, so a picture of floats is kept as EXR.
#[derive(Clone, Debug)]
pub struct SnapshotFiles {
    /// `NAME.png`
    pub snapshot: PathBuf,
    /// `NAME.new.png`, the picture that failed.
    pub new: PathBuf,
    /// `NAME.diff.png`, which shows where.
    pub diff: PathBuf,
}

impl Snapshots {
    /// Exact snapshots in the package's `tests/snapshots`, updated as `UPDATE_SNAPSHOTS` says.
    pub fn from_env() -> Result<Self, Error> {
        let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
        let folder = package.join("tests").join("snapshots");
        Ok(Self { folder, tolerance: Tolerance::default(), update: Update::from_env()? })
    }

    /// The files that checking `image` reads and writes. A name may hold `/`, for a subfolder.
    pub fn files(&self, name: impl AsRef<OsStr>, image: &DynamicImage) -> SnapshotFiles {
        let extension = if is_float(image) { "exr" } else { "png" };
        let suffixes = [format!(".{extension}"), format!(".new.{extension}"), ".diff.png".into()];
        let [snapshot, new, diff] =
            suffixes.map(|suffix| self.folder.join([name.as_ref(), suffix.as_ref()].join(OsStr::new(""))));
        SnapshotFiles { snapshot, new, diff }
    }

    /// Compares `image` with its snapshot. A failure leaves the new picture and the difference; a pass removes them.
    pub fn check(&self, name: impl AsRef<OsStr>, image: &DynamicImage) -> Result<Outcome, Error> {
        let files = self.files(name, image);
        let expected =
            (!matches!(files.snapshot.try_exists(), Ok(false))).then(|| file::read(&files.snapshot)).transpose();
        let outcome = match &expected {
            Ok(Some(expected)) => Outcome::Compared(self.tolerance.compare(expected, image)),
            _ => Outcome::Missing,
        };
        let rewrites = self.update >= if outcome.passed() { Update::All } else { Update::Failing };
        if rewrites {
            file::write(&files.snapshot, image)?;
        }
        remove(files.diff.clone())?;
        if rewrites || outcome.passed() {
            return remove(files.new).map(|()| if rewrites { Outcome::Updated } else { outcome });
        }
        file::write(&files.new, image)?;
        if let Some(expected) = expected? {
            file::write(&files.diff, &self.tolerance.difference_image(&expected, image).into())?;
        }
        Ok(outcome)
    }

    /// Like [`assert_image`](super::assert_image), with this folder and tolerance.
    ///
    /// # Panics
    /// Unless [`Snapshots::check`] passes.
    #[track_caller]
    pub fn assert_image(&self, name: impl AsRef<str>, image: &(impl Clone + Into<DynamicImage>)) {
        let (name, image) = (name.as_ref(), image.clone().into());
        let outcome = match self.check(name, &image) {
            Ok(outcome) if outcome.passed() => return,
            Ok(outcome) => outcome,
            Err(error) => panic!("snapshot `{name}`: {error}"),
        };
        let SnapshotFiles { snapshot, new, diff } = self.files(name, &image);
        let diff =
            if outcome == Outcome::Missing { String::new() } else { format!("\n  difference: {}", diff.display()) };
        panic!(
            "snapshot `{name}`: {outcome}\n  expected:   {}\n  actual:     {}{diff}\n\
             To accept the actual picture, run the test again with UPDATE_SNAPSHOTS=true.",
            snapshot.display(),
            new.display(),
        );
    }
}

/// It looks first, so that snapshots that pass may be on a read-only disk.
fn remove(path: PathBuf) -> Result<(), Error> {
    match path.exists().then(|| fs::remove_file(&path)) {
        Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::Write { path, cause: error.to_string() })
        }
        _ => Ok(()),
    }
}
