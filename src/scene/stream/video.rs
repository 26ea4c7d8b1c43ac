//! Gives the frame of a video that is showing at a time. Frames are counted from the start, so none is ever missed.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use super::{cannot_start, command, output};
use crate::scene::Error;
use crate::scene::picture::Picture;
use crate::snapshot::file;

/// The same pixels on every CPU.
const PIXELS: &str = "-map 0:v:0 -sws_flags bicubic+accurate_rnd+full_chroma_int+bitexact -pix_fmt rgba";
/// Above this, the rate that a file states is the tick of a variable one.
const FASTEST: f64 = 240.0;

#[derive(Debug)]
pub struct Video {
    path: PathBuf,
    pub size: [u32; 2],
    /// Frames and seconds.
    rate: [u32; 2],
}

impl Video {
    pub fn open(path: &Path) -> Result<Video, Error> {
        let query = "-select_streams v:0 -show_entries stream=r_frame_rate,avg_frame_rate -of default=nk=1:nw=1";
        let rate = |line: &str| {
            let (frames, seconds) = line.split_once('/')?;
            let rate: [u32; 2] = [frames.parse().ok()?, seconds.parse().ok()?];
            (rate[0] > 0 && f64::from(rate[0]) <= FASTEST * f64::from(rate[1])).then_some(rate)
        };
        let rates = output("ffprobe", path, query)?;
        if rates.is_empty() {
            return Err(Error::file(path, "it holds no video"));
        }
        let rate = String::from_utf8_lossy(&rates).lines().find_map(rate).unwrap_or([FASTEST as u32, 1]);
        // The first frame has the size after any rotation.
        let first = output("ffmpeg", path, &format!("{PIXELS} -frames:v 1 -c:v bmp -pix_fmt bgr24 -f image2pipe -"))?;
        let (first, _) =
            file::decode(path, &first).map_err(|cause| Error::file(path, format!("its first frame: {cause}")))?;
        Ok(Video { path: path.into(), size: [first.width(), first.height()], rate })
    }

    fn start(&self) -> Result<Child, Error> {
        let Video { size: [width, height], rate: [frames, seconds], .. } = self;
        let options =
            format!("{PIXELS} -vf setpts=PTS-STARTPTS,fps={frames}/{seconds} -s {width}x{height} -f rawvideo -");
        let started = command("ffmpeg", &self.path, &options).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        started.map_err(|cause| cannot_start("ffmpeg", &self.path, &cause))
    }
}

#[derive(Default)]
pub struct Decoder {
    ffmpeg: Option<Child>,
    /// How many frames it has given.
    taken: u64,
    /// In frames, once the end has been met.
    length: Option<u64>,
}

impl Decoder {
    pub fn picture(&mut self, video: &Video, time: f64) -> Result<Option<Picture>, Error> {
        // A time that is a frame's start gets that frame, whichever way it was rounded.
        let unlooped = (time * f64::from(video.rate[0]) / f64::from(video.rate[1]) + 1e-6) as u64;
        let [width, height] = video.size;
        let mut texels = Vec::new();
        loop {
            let wanted = self.length.map_or(unlooped, |length| unlooped % length);
            if self.taken == wanted + 1 {
                let format = wgpu::TextureFormat::Rgba8Unorm;
                let dimension = wgpu::TextureViewDimension::D2;
                return Ok((!texels.is_empty()).then_some(Picture {
                    dimension,
                    format,
                    size: [width, height, 1],
                    texels,
                }));
            }
            if self.taken > wanted {
                self.stop();
            }
            let ffmpeg = match &mut self.ffmpeg {
                Some(running) => running,
                None => self.ffmpeg.insert(video.start()?),
            };
            texels.resize(4 * width as usize * height as usize, 0);
            if ffmpeg.stdout.as_mut().is_some_and(|frames| frames.read_exact(&mut texels).is_ok()) {
                self.taken += 1;
            } else if ffmpeg.wait().is_ok_and(|status| status.success()) && self.taken > 0 {
                self.length = Some(self.taken);
                self.stop();
            } else {
                return Err(Error::file(&video.path, format!("ffmpeg cannot read its frame {}", self.taken)));
            }
        }
    }

    fn stop(&mut self) {
        self.taken = 0;
        if let Some(mut ffmpeg) = self.ffmpeg.take() {
            _ = ffmpeg.kill().and_then(|()| ffmpeg.wait());
        }
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        self.stop();
    }
}
