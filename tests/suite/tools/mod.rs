//! Snapshots, and the commands that compare, time and inspect.

mod bench;
mod check;
mod codegen;
mod compile;
mod diff;
mod library;
mod test;

use crate::kit::command::Folder;
use assert_cmd::assert::{Assert, OutputAssertExt};
use image::{Rgba, RgbaImage};

const GRADIENT: &str = "void mainImage(out vec4 color, vec2 at) { color = vec4(at / iResolution.xy, iTime, 1); }";

impl Folder {
    /// Saves a grey picture of 10x10 pixels, of which the first `spots` are redder by 3.
    fn spotted(&self, name: &str, spots: u32) {
        let pixel = |x, y| Rgba([if 10 * y + x < spots { 103 } else { 100 }, 100, 100, 255u8]);
        nagapipe::snapshot::file::write(&self.path(name), &RgbaImage::from_fn(10, 10, pixel).into()).unwrap();
    }

    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Said {
        Said::of(self.command(line).env_remove("UPDATE_SNAPSHOTS").assert().code(status))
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

#[test]
fn a_flag_wins_over_its_variable_even_if_that_makes_no_sense() {
    let folder = Folder::with(&[]);
    let info = |line, width, status: i32| {
        Said::of(folder.command(line).env("NAGAPIPE_VECTOR_WIDTH", width).assert().code(status))
    };
    assert_has(&info("info", "128", 0).out, "128 bits");
    assert_has(&info("info", "64", 2).err, "128, 256, 512");
    assert_has(&info("info --vector-width 128", "64", 0).out, "128 bits");
}
