//! Videos and sounds, which `ffmpeg` decodes. What each shows depends on the time alone, and both loop.

mod sound;
mod video;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use self::sound::Analyser;
pub use self::sound::{Analysis, SAMPLE_RATE, Sound};
use self::video::Decoder;
pub use self::video::Video;
use super::Error;
use super::picture::Picture;

#[derive(Debug)]
pub enum Stream {
    Video(Video),
    Sound(Arc<Sound>, Analysis),
}

/// How far one player has got in a stream.
#[derive(Default)]
pub struct Cursor {
    decoder: Decoder,
    analyser: Analyser,
}

impl Stream {
    pub fn size(&self) -> [u32; 3] {
        match self {
            Stream::Video(video) => [video.size[0], video.size[1], 1],
            Stream::Sound(_, analysis) => analysis.size(),
        }
    }

    /// What it shows at `time`, unless the cursor has that already.
    pub fn picture(&self, time: f64, cursor: &mut Cursor) -> Result<Option<Picture>, Error> {
        match self {
            Stream::Video(video) => cursor.decoder.picture(video, time),
            Stream::Sound(sound, analysis) => Ok(Some(cursor.analyser.picture(sound, *analysis, time))),
        }
    }
}

/// `ffmpeg` or `ffprobe` on a file. Its name is never taken for an option or an address.
fn command(program: &str, path: &Path, options: &str) -> Command {
    let mut input = OsString::from("file:");
    input.push(path);
    let mut command = Command::new(program);
    command.args("-loglevel error -protocol_whitelist file -flags +bitexact -i".split(' ')).arg(input);
    command.args(options.split_whitespace()).stdin(Stdio::null());
    command
}

/// Runs a program to its end, for what it prints.
fn output(program: &str, path: &Path, options: &str) -> Result<Vec<u8>, Error> {
    let output = command(program, path, options).output().map_err(|cause| cannot_start(program, path, &cause))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(Error::file(path, format!("{program} cannot read it: {}", complaint.trim().replace('\n', "; ")))),
    }
}

fn cannot_start(program: &str, path: &Path, cause: &std::io::Error) -> Error {
    Error::file(
        path,
        format!("it needs the program {program} (install the package ffmpeg), which cannot be started: {cause}"),
    )
}
