//! An X server of a test's own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use image::{Rgb, RgbImage};

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // SAFETY: it only sends a signal, to a child that has not been reaped.
        self.0.try_wait().unwrap().is_none().then(|| unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) });
        self.0.wait().unwrap();
    }
}

pub struct Screen {
    _server: Running,
    pub display: String,
}

impl Screen {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// Later options of Xvfb's win over the usual ones.
    pub fn start_with(options: &[&str]) -> Self {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp", "-noreset"]).args(options);
        let mut server =
            Running(server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed"));
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().expect("Xvfb starts").unwrap();
        Self { _server: server, display: format!(":{number}") }
    }

    /// Has a program open its windows here.
    pub fn show<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("DISPLAY", &self.display).env_remove("WAYLAND_DISPLAY")
    }

    pub fn picture(&self) -> RgbImage {
        let dump = self.show(Command::new("xwd").args(["-root", "-silent"])).output().expect("xwd is installed").stdout;
        let [width, height, row_bytes] = [4, 5, 12].map(|field| u32::from_be_bytes(dump.as_chunks().0[field]));
        let pixels = &dump[dump.len() - (row_bytes * height) as usize..];
        RgbImage::from_fn(width, height, |x, y| {
            Rgb([2, 1, 0].map(|byte| pixels[(y * row_bytes + 4 * x + byte) as usize]))
        })
    }

    /// Waits until the screen shows something, and fails if it never does.
    #[track_caller]
    pub fn wait_for(&self, shows: impl Fn(&RgbImage) -> bool) {
        let start = Instant::now();
        while !shows(&self.picture()) {
            assert!(start.elapsed() < Duration::from_secs(120), "the screen never showed it");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
