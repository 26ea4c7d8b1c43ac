//! How the Vulkan driver reports to the `nagapipe run` that started its program: through files in a private folder.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::device::{self, CommandList, Texture, TextureShape};
use crate::format::{Aspect, Format};
use crate::window;

const FOLDER_VARIABLE: &str = "NAGAPIPE_RUN_FOLDER";
const FRAME_VARIABLE: &str = "NAGAPIPE_RUN_FRAME";

/// How far a program has got with nagapipe. Each is a file, with a line for each time that it happened.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// It made an instance, so it could see the device.
    Found,
    /// It asked for a feature or an extension of this name, which nagapipe does not have.
    Lacked(&'a str),
    /// It made a device.
    Opened,
}

impl Event<'_> {
    /// Tells the `nagapipe run` that started this program, if there is one.
    pub fn report(self) {
        let Some(probe) = Probe::from_env() else { return };
        let line = if let Self::Lacked(name) = self { format!("{name}\n") } else { String::new() };
        let file = fs::File::options().create(true).append(true).open(probe.file(self));
        // A program that outlives `nagapipe run` has nobody left to tell.
        _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }
}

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

    fn file(&self, event: Event) -> PathBuf {
        self.folder.join(match event {
            Event::Found => "found",
            Event::Lacked(_) => "lacked",
            Event::Opened => "opened",
        })
    }

    pub fn saw(&self, event: Event) -> bool {
        self.file(event).exists()
    }

    /// The names of all that the program has lacked, each once.
    pub fn lacked(&self) -> Vec<String> {
        let names = fs::read_to_string(self.file(Event::Lacked(""))).unwrap_or_default();
        std::collections::BTreeSet::from_iter(names.lines().map(String::from)).into_iter().collect()
    }

    /// Counts a presented frame, and says whether it is the one to save.
    pub fn count_frame(&self) -> bool {
        static FRAMES: AtomicU64 = AtomicU64::new(0);
        // The folder is gone if the program has outlived `nagapipe run`.
        self.frame == Some(FRAMES.fetch_add(1, Ordering::Relaxed)) && self.folder.exists()
    }

    pub fn screenshot(&self, presented: &Texture) -> Result<Screenshot, device::Error> {
        let picture = Texture::allocate(TextureShape { format: Format::Rgba8Unorm, ..*presented.shape() })?;
        Ok(Screenshot { conversion: window::conversion(presented, &picture)?, picture, path: self.frame_file() })
    }

    fn frame_file(&self) -> PathBuf {
        self.folder.join("frame")
    }

    /// The saved frame's width and height, and its red, green and blue bytes.
    pub fn frame(&self) -> io::Result<([u32; 2], Vec<u8>)> {
        let bytes = fs::read(self.frame_file())?;
        let (size, pixels) = bytes.split_first_chunk::<8>().ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok((bytemuck::cast::<_, [u32; 2]>(*size).map(u32::from_le), pixels.to_vec()))
    }
}

/// A presented frame on its way to `nagapipe run`.
pub struct Screenshot {
    /// What must have run before it is saved.
    pub conversion: Arc<CommandList>,
    picture: Arc<Texture>,
    path: PathBuf,
}

impl Screenshot {
    pub fn save_and_exit(self) -> ! {
        let layout = self.picture.shape().layout(Aspect::Color, 0);
        let [width, height, _] = layout.size;
        let offsets = (0..height).flat_map(|y| (0..width).map(move |x| layout.offset_of([x, y, 0])));
        let pixels = offsets.filter_map(|offset| self.picture.memory().read::<[u8; 3]>(offset as usize)).flatten();
        let bytes: Vec<u8> = [width, height].into_iter().flat_map(u32::to_le_bytes).chain(pixels).collect();
        let saved = fs::write(&self.path, bytes).inspect_err(|error| log::error!("cannot save the frame: {error}"));
        // SAFETY: it only ends the process. `exit` would run destructors under the program's other threads.
        unsafe { libc::_exit(if saved.is_ok() { 0 } else { 2 }) }
    }
}
