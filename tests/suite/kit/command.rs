//! Runs the `nagapipe` command in a folder of a test's own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use image::{Rgba, RgbaImage};

pub const GREEN: [u8; 4] = [0, 255, 0, 255];

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A new folder with these names and texts.
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Saves a picture, given by rows from the top.
    pub fn paint<const WIDTH: usize>(&self, name: &str, rows: &[[[u8; 4]; WIDTH]]) {
        let picture = RgbaImage::from_fn(WIDTH as u32, rows.len() as u32, |x, y| Rgba(rows[y as usize][x as usize]));
        picture.save(self.path(name)).unwrap();
    }

    pub fn picture(&self, name: &str) -> RgbaImage {
        image::open(self.path(name)).unwrap().into_rgba8()
    }

    pub fn names(&self) -> Vec<String> {
        self.names_in("")
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with the words of `line`. Tests share a cache, which is not the user's.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nagapipe"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.env("NAGAPIPE_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    /// Runs the command, which must end with `status`, and returns its standard error.
    #[track_caller]
    pub fn ends_with(&self, status: i32, line: &str) -> String {
        let Output { status: actual, stderr, .. } = self.command(line).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!(actual.code(), Some(status), "nagapipe {line}\n{stderr}");
        stderr
    }

    /// Renders a scene, at 16x16 unless it says otherwise.
    #[track_caller]
    pub fn render(&self, scene: &str) -> RgbaImage {
        self.ends_with(0, &format!("render {scene} {}", if scene.contains("--size") { "" } else { "--size 16x16" }));
        self.picture("out.png")
    }

    #[track_caller]
    pub fn assert_green(&self, scene: &str) {
        assert_eq!(self.render(scene).pixels().find(|pixel| pixel.0 != GREEN), None, "{scene}");
    }

    /// Checks that rendering fails, says each of `phrases` and writes nothing. Returns the message.
    #[track_caller]
    pub fn assert_refused(&self, scene: &str, phrases: &[&str]) -> String {
        let before = self.names();
        let message = self.ends_with(2, &format!("render {scene}"));
        phrases.iter().for_each(|phrase| assert!(message.contains(phrase), "`{phrase}` is not in:\n{message}"));
        assert_eq!(self.names(), before);
        message
    }
}
