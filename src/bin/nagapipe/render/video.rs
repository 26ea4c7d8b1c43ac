//! MP4 through ffmpeg, in the form that every player takes: H.264 in yuv420p, tagged as BT.709.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, bail};
use image::DynamicImage;

use super::output::Sink;
use crate::{report, save};

/// yuv420p needs even sides, so an odd one gains a line of black.
const FILTERS: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd";
const ENCODING: &str = "-c:v libx264 -crf 17 -pix_fmt yuv420p -movflags +faststart \
    -colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv";

pub struct Video {
    path: PathBuf,
    ffmpeg: Child,
    /// ffmpeg's two outputs are files without a name, which no signal can leave behind.
    draft: File,
    log: File,
}

/// The arguments that loop a sound from `start` for as long as there are frames. Before 0 there is silence.
fn soundtrack(file: &Path, start: f64) -> Vec<OsString> {
    let filter =
        format!("atrim=start={},asetpts=N/SR/TB,adelay={}:all=1", start.max(0.0), 1000.0 * start.min(0.0).abs());
    let input = OsString::from_iter(["file:".as_ref(), file.as_os_str()]);
    let before = "-stream_loop -1 -protocol_whitelist file -i".split(' ').map(OsString::from);
    let after = ["-map", "0:v", "-map", "1:a:0", "-af", &filter, "-c:a", "aac", "-shortest"].map(OsString::from);
    before.chain([input]).chain(after).collect()
}

impl Video {
    pub fn new(path: &Path, [width, height]: [u32; 2], fps: f64, sound: Option<(&Path, f64)>) -> anyhow::Result<Video> {
        if width % 2 + height % 2 > 0 {
            report::warnings(&[format!("an MP4 has even sides, so {width}x{height} is padded with black")]);
        }
        let [draft, log] = [(); 2].map(|()| tempfile::tempfile().context("cannot make a temporary file"));
        let (draft, log) = (draft?, log?);
        let ffmpeg = Command::new("ffmpeg")
            .args(["-loglevel", "error", "-f", "rawvideo", "-pixel_format", "rgb0"])
            .args(["-video_size", &format!("{width}x{height}"), "-framerate", &fps.to_string(), "-i", "-"])
            .args(sound.into_iter().flat_map(|(file, start)| soundtrack(file, start)))
            .args(["-vf", FILTERS])
            .args(ENCODING.split_whitespace())
            // By a path and not as `-`, so that it can go back and put the index first.
            .args(["-f", "mp4", "-y", "/dev/stdout"])
            .stdin(Stdio::piped())
            .stdout(draft.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
            .context("an MP4 needs the program ffmpeg (install the package of that name), and it cannot be started")?;
        Ok(Video { path: path.into(), ffmpeg, draft, log })
    }

    /// Ends ffmpeg's input and waits for it.
    fn close(&mut self) -> anyhow::Result<()> {
        let status = self.ffmpeg.wait()?;
        if !status.success() {
            let mut log = Vec::new();
            self.log.rewind().and_then(|()| self.log.read_to_end(&mut log))?;
            bail!(
                "cannot write {}: ffmpeg failed ({status}): {}",
                self.path.display(),
                String::from_utf8_lossy(&log).trim()
            );
        }
        Ok(())
    }
}

impl Sink for Video {
    fn add(&mut self, _: u32, picture: DynamicImage) -> anyhow::Result<()> {
        if self.ffmpeg.stdin.as_mut().is_none_or(|input| input.write_all(picture.as_bytes()).is_err()) {
            self.close()?;
            bail!("cannot write {}: ffmpeg stopped early", self.path.display());
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> anyhow::Result<()> {
        self.close()?;
        self.draft.rewind()?;
        save::atomically(&self.path, |file| io::copy(&mut &self.draft, file).map(drop))
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        _ = self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait());
    }
}
