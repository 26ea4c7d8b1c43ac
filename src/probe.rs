//! How the Vulkan driver reports to the `nagapipe run` that started its program: through files in a private folder.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use crate::resource::Texture;
use crate::window::Window;

const FOLDER_VARIABLE: &str = "NAGAPIPE_RUN_FOLDER";
const FRAME_VARIABLE: &str = "NAGAPIPE_RUN_FRAME";

pub struct Probe {
    folder: PathBuf,
    /// The presented frame to save, counted from 0.
    frame: Option<u64>,
}

impl Probe {
    pub fn new(folder: &Path, frame: Option<u64>) -> Self {
        Self { folder: folder.to_owned(), frame }
    }

    /// The variables that hand this probe to a program.
    pub fn to_env(&self) -> [(&'static str, std::ffi::OsString); 2] {
        let frame = self.frame.map(|frame| frame.to_string()).unwrap_or_default();
        [(FOLDER_VARIABLE, self.folder.clone().into()), (FRAME_VARIABLE, frame.into())]
    }

    pub fn from_env() -> Option<Self> {
        let frame = env::var(FRAME_VARIABLE).ok().and_then(|frame| frame.parse().ok());
        Some(Self { folder: env::var_os(FOLDER_VARIABLE)?.into(), frame })
    }

    pub fn mark_opened(&self) {
        // A program that outlives `nagapipe run` has nobody left to tell.
        let _ = fs::write(self.folder.join("opened"), []);
    }

    pub fn was_opened(&self) -> bool {
        self.folder.join("opened").exists()
    }

    pub fn wants_frame(&self) -> bool {
        self.frame.is_some()
    }

    /// Counts a presented frame. If it is the wanted one, saves it and ends the process.
    pub fn presented(&self, texture: &Texture) {
        static FRAMES: AtomicU64 = AtomicU64::new(0);
        if self.frame != Some(FRAMES.fetch_add(1, Ordering::Relaxed)) {
            return;
        }
        let [width, height, _] = texture.shape().size;
        let pixels = Window::rows(texture).flatten().flat_map(|&[blue, green, red, _]| [red, green, blue]);
        let bytes: Vec<u8> = [width, height].into_iter().flat_map(u32::to_le_bytes).chain(pixels).collect();
        let saved = fs::write(self.folder.join("frame"), bytes);
        let saved = saved.inspect_err(|error| log::error!("cannot save the frame: {error}"));
        // SAFETY: it only ends the process. `exit` would run destructors under the program's other threads.
        unsafe { libc::_exit(if saved.is_ok() { 0 } else { 2 }) }
    }

    /// The saved frame's width and height, and its red, green and blue bytes.
    pub fn frame(&self) -> io::Result<([u32; 2], Vec<u8>)> {
        let bytes = fs::read(self.folder.join("frame"))?;
        let (size, pixels) = bytes.split_first_chunk::<8>().ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok((bytemuck::cast::<_, [u32; 2]>(*size).map(u32::from_le), pixels.to_vec()))
    }
}
