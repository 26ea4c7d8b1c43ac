//! MP4 through ffmpeg, in the form that every player takes: H.264 in yuv420p, tagged as BT.709.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, bail};
use image::DynamicImage;
use tempfile::TempDir;

use super::output::Sink;
use crate::{report, save};

/// yuv420p needs even sides, so an odd one gains a line of black.
const FILTERS: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd";
const ENCODING: &str = "-c:v libx264 -crf 17 -pix_fmt yuv420p -movflags +faststart \
    -colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv";
const DRAFT: &str = "draft.mp4";
const LOG: &str = "log";

pub struct Video {
    path: PathBuf,
    ffmpeg: Child,
    /// ffmpeg works in here, so it never has to make sense of the user's file name.
    folder: TempDir,
}

impl Video {
    pub fn new(path: &Path, [width, height]: [u32; 2], fps: f64) -> anyhow::Result<Video> {
        if width % 2 + height % 2 > 0 {
            report::warnings(&[format!("an MP4 has even sides, so {width}x{height} is padded with black")]);
        }
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let ffmpeg = Command::new("ffmpeg")
            .args(["-loglevel", "error", "-f", "rawvideo", "-pixel_format", "rgb0"])
            .args([
                "-video_size",
                &format!("{width}x{height}"),
                "-framerate",
                &fps.to_string(),
                "-i",
                "-",
                "-vf",
                FILTERS,
            ])
            .args(ENCODING.split_whitespace())
            .arg(folder.path().join(DRAFT))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(File::create(folder.path().join(LOG))?)
            .spawn()
            .context("an MP4 needs the program ffmpeg (install the package of that name), and it cannot be started")?;
        Ok(Video { path: path.into(), ffmpeg, folder })
    }

    /// Ends ffmpeg's input and waits for it.
    fn close(&mut self) -> anyhow::Result<()> {
        let status = self.ffmpeg.wait()?;
        if !status.success() {
            let log = std::fs::read(self.folder.path().join(LOG))?;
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
        save::atomically(&self.path, |file| io::copy(&mut File::open(self.folder.path().join(DRAFT))?, file).map(drop))
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        _ = self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait());
    }
}
