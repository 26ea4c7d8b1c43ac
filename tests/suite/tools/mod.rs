//! Snapshots, and the commands that compare, time and inspect.

mod bench;
mod check;
mod codegen;
mod compile;
mod diff;
mod library;
mod profile;
mod test;

use crate::kit::command::Folder;
use assert_cmd::assert::{Assert, OutputAssertExt};
use image::{Rgba, RgbaImage};

const GRADIENT: &str = "void mainImage(out vec4 color, vec2 at) { color = vec4(at / iResolution.xy, iTime, 1); }";

/// A plain kernel, whose every second invocation works.
const KERNEL: &str = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Numbers { float numbers[]; };
void main() {
    if (gl_GlobalInvocationID.x % 2 == 0)
        numbers[gl_GlobalInvocationID.x] += sin(float(gl_GlobalInvocationID.x));
}";
const KERNEL_OPTIONS: &str = "--workgroups 4 --buffer Numbers=1024";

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

#[test]
fn a_command_that_draws_nothing_ignores_the_settings() {
    let folder = Folder::with(&[]);
    folder.spotted("a.png", 0);
    for line in ["completions bash", "diff a.png a.png"] {
        folder.command(line).env("NAGAPIPE_THREADS", "many").assert().success();
    }
}

#[test]
fn a_closed_pipe_loses_no_file_and_no_finding() {
    let folder = Folder::with(&[("a.frag", "void main() { gl_FragColor = log(-gl_FragCoord); }")]);
    for (line, status, said) in [("bench --runs 1 --plot a.svg", 0, ""), ("render --check -o -", 1, "NaN")] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&format!("{line} a.frag --size 8x8"));
        assert_has(&Said::of(command.stdout(writer).assert().code(status)).err, said);
    }
    assert!(folder.path("a.svg").exists());
}

#[test]
fn an_output_of_another_kind_is_refused_and_kept() {
    let folder = Folder::with(&[("a.frag", GRADIENT), ("b.frag", GRADIENT)]);
    folder.spotted("a.png", 0);
    let before = [folder.read("a.frag"), folder.read("a.png")];
    for (line, cause) in [
        ("test --report a.frag b.frag", "end in .html"),
        ("test b.frag --report a.png", "end in .html"),
        ("diff a.png a.png -o a.frag", "end in .png"),
        ("diff --new a.png", "needs a folder"),
    ] {
        assert_has(&folder.run(line, 2).err, cause);
    }
    assert_eq!([folder.read("a.frag"), folder.read("a.png")], before);
}

#[test]
fn links_to_nothing_or_upwards_fail_only_where_they_stand_for_a_wanted_file() {
    let folder = Folder::with(&[("in/a.frag", GRADIENT), ("outside.frag", "")]);
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, folder.path(name)).unwrap();
    for (target, name) in [("nothing", "in/.#a.frag"), ("nothing", "in/notes"), ("..", "in/up"), (".", "in/here")] {
        link(target, name);
    }
    folder.run("test in --size 4x4 --update", 0);
    folder.run("diff in in", 0);
    link("nothing", "in/b.frag");
    assert_has(&folder.run("test in --size 4x4", 2).out, "1 passed, 1 error");
}
