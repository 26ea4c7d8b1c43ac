//! Snapshots, and the commands that compare, time and inspect.

mod bench;
mod check;
mod codegen;
mod compile;
mod diff;
mod library;
mod test;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use nagapipe::snapshot::image::{Rgba, RgbaImage};
use std::path::PathBuf;

const GRADIENT: &str = "void mainImage(out vec4 color, vec2 at) { color = vec4(at / iResolution.xy, iTime, 1); }";

/// A temporary folder to run the command in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| std::fs::write(folder.new_file(name), text).unwrap());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn new_file(&self, name: &str) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.path(name)
    }

    /// A grey picture of 10x10 pixels, of which the first `spots` are brighter by 3.
    fn picture(&self, name: &str, spots: u32) {
        let pixel = |x, y| Rgba([if 10 * y + x < spots { 103 } else { 100 }, 100, 100, 255u8]);
        RgbaImage::from_fn(10, 10, pixel).save(self.new_file(name)).unwrap();
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at its spaces. Commands share a cache, so that the fixed stages are compiled once.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nagapipe"));
        command.args(line.split(' ')).current_dir(self.0.path()).env_remove("UPDATE_SNAPSHOTS");
        command.env("NAGAPIPE_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
        command
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Said {
        Said::of(self.command(line).assert().code(status))
    }
}

struct Said {
    out: String,
    err: String,
}

impl Said {
    fn of(assert: Assert) -> Self {
        let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
        Said { out: text(&assert.get_output().stdout), err: text(&assert.get_output().stderr) }
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[test]
fn completions_know_the_subcommands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&Folder::with(&[]).run(&format!("completions {shell}"), 0).out, "max-pixels");
    }
}
