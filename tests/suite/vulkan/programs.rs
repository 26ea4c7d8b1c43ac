//! Unmodified programs under `nagapipe run`.

use std::process::{Command, Output};
use std::{env, fs};

use image::RgbImage;

use super::DRIVER;
use crate::kit::screen::{Running, Screen};

pub fn nagapipe(arguments: &[&str]) -> Command {
    std::sync::LazyLock::force(&DRIVER);
    let mut command = Command::new(env!("CARGO_BIN_EXE_nagapipe"));
    command.args(arguments).env("NAGAPIPE_CACHE", "off").env("MESA_SHADER_CACHE_DISABLE", "true").env_remove("DISPLAY");
    command
}

/// The exit status, and all that was printed.
pub fn outcome(command: &mut Command) -> (i32, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code().unwrap(), String::from_utf8_lossy(&[stdout, stderr].concat()).into())
}

fn count(picture: &RgbImage, matches: impl Fn([u8; 3]) -> bool) -> usize {
    picture.pixels().filter(|pixel| matches(pixel.0)).count()
}

/// Whether there is much of the grey behind the cube, and of the teal of its label.
fn shows_cube(picture: &RgbImage) -> bool {
    count(picture, |pixel| pixel == [51; 3]) > 100_000 && count(picture, |[red, green, _]| green / 4 > red + 10) > 3000
}

#[test]
fn vkcube_turns_in_its_window() {
    let screen = Screen::start();
    let _cube = Running(screen.show(&mut nagapipe(&["run", "--", "vkcube"])).spawn().unwrap());
    screen.wait_for(shows_cube);
    let first = screen.picture();
    screen.wait_for(|picture| *picture != first && shows_cube(picture));
}

#[test]
fn glxgears_shows_three_gears_through_zink() {
    let screen = Screen::start();
    let (_, info) = outcome(screen.show(&mut nagapipe(&["run", "--", "glxinfo", "-B"])));
    let renderer = info.lines().find(|line| line.starts_with("OpenGL renderer string")).expect(&info);
    assert!(renderer.contains("zink") && renderer.contains("nagapipe"), "{info}");
    assert!(info.contains("Max core profile version: 4.6") && !info.contains("WARNING"), "{info}");

    let _gears = Running(screen.show(&mut nagapipe(&["run", "--", "glxgears"])).spawn().unwrap());
    let is_mostly = |channel: usize| move |pixel: [u8; 3]| pixel[channel] > 150 && pixel[(channel + 1) % 3] < 70;
    screen.wait_for(|picture| (0..3).all(|channel| count(picture, is_mostly(channel)) > 1500));
}

#[test]
fn egl_goes_to_zink_whichever_vendor_the_system_prefers() {
    let mut command = nagapipe(&["run", "--", "es2_info"]);
    let (_, info) = outcome(Screen::start().show(&mut command).env("__EGL_VENDOR_LIBRARY_DIRS", "/nowhere"));
    assert!(info.contains("GL_RENDERER: zink") && info.contains("(nagapipe"), "{info}");
}

#[test]
fn a_screenshot_has_the_same_bytes_at_any_settings() {
    let (screen, folder) = (Screen::start(), tempfile::tempdir().unwrap());
    let shoot = |frame, width, threads| {
        let mut command = nagapipe(&["run", "--vector-width", width, "--threads", threads]);
        command.args(["--screenshot", "cube.png", "--frame", frame, "--", "vkcube"]).current_dir(&folder);
        let (status, printed) = outcome(screen.show(&mut command));
        assert!(status == 0 && printed.contains("GPU 0: nagapipe,"), "{printed}");
        image::open(folder.path().join("cube.png")).unwrap().into_rgb8()
    };
    let picture = shoot("2", "256", "1");
    assert!(shows_cube(&picture));
    assert!(picture == shoot("2", "128", "3") && picture != shoot("3", "256", "1"));
}

#[test]
fn a_frame_that_never_comes_is_an_error_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (status, printed) = outcome(nagapipe(&["run", "--screenshot", "a.png", "--", "true"]).current_dir(&folder));
    assert!(status == 2 && printed.contains("before it presented frame 0"), "{printed}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn the_validation_layer_accepts_the_driver() {
    let screen = Screen::start();
    let mut command = nagapipe(&["run", "--", "vulkaninfo"]);
    let (status, printed) = outcome(screen.show(&mut command).env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"));
    assert!(status == 0 && !printed.contains("VUID") && !printed.contains("ERROR"), "{printed}");
}

/// Starts the calling test again under `nagapipe run`, and gives what it printed. `None` in that second process.
pub fn rerun(flags: &[&str]) -> Option<String> {
    env::var_os("NAGAPIPE_RUN_FOLDER").is_none().then(|| {
        let mut command = nagapipe(&[&["run"], flags, &["--"]].concat());
        command.arg(env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
        let (status, printed) = outcome(&mut command);
        assert!(status == 0 && !printed.contains("never opened"), "status {status}: {printed}");
        printed
    })
}

pub fn loader() -> ash::Entry {
    // SAFETY: the loader is the system's.
    unsafe { ash::Entry::load() }.unwrap()
}
