//! `nagapipe view` in a real window, driven by real key and mouse events.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{SQUARE_OBJ, export, input, pass};
use crate::kit::command::Folder;
use crate::kit::screen::{Running, Screen};

struct Viewer {
    process: Running,
    screen: Screen,
    folder: Folder,
    window: String,
}

impl Viewer {
    /// Without a window manager, the window is at the screen's corner.
    fn start(folder: Folder, line: &str, screen_scale: &str) -> Viewer {
        let screen = Screen::start();
        let mut command = folder.command(&format!("view {line}"));
        command
            .env("WINIT_X11_SCALE_FACTOR", screen_scale)
            .stdin(Stdio::piped())
            .stderr(File::create(folder.path("log")).unwrap());
        let process = Running(screen.show(&mut command).spawn().unwrap());
        let mut viewer = Viewer { process, screen, folder, window: String::new() };
        viewer.window = viewer.send("search --sync --onlyvisible --name fps");
        viewer.send("mousemove 1 1 windowfocus --sync WINDOW");
        viewer
    }

    fn send(&self, line: &str) -> String {
        let mut xdotool = Command::new("timeout");
        xdotool.args(["120", "xdotool"]).args(line.replace("WINDOW", &self.window).split(' '));
        let output = self.screen.show(&mut xdotool).output().unwrap();
        assert!(output.status.success(), "xdotool {line}\n{}", self.log());
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn log(&self) -> String {
        String::from_utf8(self.folder.read("log")).unwrap()
    }

    #[track_caller]
    fn wait_for_pixel(&self, at: (u32, u32), color: [u8; 3]) {
        self.screen.wait_for(|picture| picture[at].0 == color);
    }

    #[track_caller]
    fn wait_for_title(&self, text: &str) {
        self.screen.wait_for(|_| self.send("getwindowname WINDOW").contains(text));
    }

    /// Clock ticks of CPU time.
    fn work_done(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/stat", self.process.0.id())).unwrap();
        status.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    fn close(mut self) {
        self.send("key Escape");
        assert!(self.process.0.wait().unwrap().success(), "{}", self.log());
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        println!("{}", self.log());
    }
}

/// A Shadertoy whose colour is an expression in 255ths.
fn showing(levels: &str) -> String {
    format!("void mainImage(out vec4 c, vec2 p) {{ c = vec4({levels}, 0) / 255.0; }}")
}

#[test]
fn a_window_stands_upright_follows_a_resize_and_closes_on_escape() {
    let wgsl = "@group(0) @binding(0) var<uniform> resolution: vec2f;
        @fragment fn shade(@builtin(position) p: vec4f) -> @location(0) vec4f { return vec4f(floor(p.xy), resolution.x, 255) / 255; }";
    let viewer = Viewer::start(Folder::with(&[("a.wgsl", wgsl)]), "a.wgsl --size 100x60", "2");
    viewer.wait_for_pixel((99, 10), [99, 10, 100]);
    viewer.wait_for_title("256 bits");
    viewer.send("windowsize WINDOW 201 150");
    viewer.screen.wait_for(|picture| (0..201).all(|x| (0..150).all(|y| picture[(x, y)].0 == [x as u8, y as u8, 201])));
    viewer.close();
}

#[test]
fn the_mouse_and_the_keys_reach_a_shader_that_is_drawn_smaller() {
    let keys = "255.0 * vec3(texelFetch(iChannel0, ivec2(32, 0), 0).x, texelFetch(iChannel0, ivec2(65, 2), 0).x, iMouse.z > 0.0)";
    let image = showing(&format!("p.y < 25.0 ? vec3(iMouse.xy, abs(iMouse.z)) : {keys}"));
    let json = export(&[pass("image", "", &image, &[input(0, "keyboard", "", "nearest")])]);
    let viewer = Viewer::start(Folder::with(&[("a.json", &json)]), "a.json --size 200x100 --scale 0.5", "1");
    viewer.send("mousemove 20 20 mousedown 1 mousemove 60 30 keydown space");
    viewer.wait_for_pixel((5, 90), [30, 35, 10]);
    viewer.wait_for_pixel((5, 10), [255, 0, 255]);
    viewer.send("mouseup 1 keyup space key a");
    viewer.wait_for_pixel((5, 10), [0, 255, 0]);
    viewer.send("key ctrl+space");
    viewer.wait_for_title("paused");
    viewer.close();
}

#[test]
fn a_saved_file_shows_within_a_second_however_it_is_saved() {
    let shader = format!("#include \"lib/level.glsl\"\n{}", showing("LEVEL, 255.0 * texture(iChannel0, p).gb"));
    let folder = Folder::with(&[("a.frag", &shader), ("lib/level.glsl", "#define LEVEL 1")]);
    folder.paint("a.png", &[[[0, 7, 0, 255]]]);
    let viewer = Viewer::start(folder, "a.frag a.png --size 64x64", "1");
    viewer.wait_for_pixel((9, 9), [1, 7, 0]);

    let (folder, path) = (&viewer.folder, viewer.folder.path("lib/level.glsl"));
    let saves: [&dyn Fn(String); 3] = [
        &|text| folder.write("lib/level.glsl", text),
        &|text| {
            folder.write("lib/draft", text);
            std::fs::rename(folder.path("lib/draft"), &path).unwrap();
        },
        &|text| {
            std::fs::remove_dir_all(folder.path("lib")).unwrap();
            viewer.wait_for_title("error");
            folder.write("lib/level.glsl", text);
        },
    ];
    let time_of_save = |level: u8| {
        saves[usize::from(level) % saves.len()](format!("#define LEVEL {level}"));
        let saved = Instant::now();
        viewer.wait_for_pixel((9, 9), [level, 7, 0]);
        saved.elapsed()
    };
    // A busy machine may be slow at any one of them.
    assert!(
        (2..40)
            .map(|level| (level, time_of_save(level)))
            .any(|(level, time)| level > 4 && time < Duration::from_secs(1))
    );

    folder.paint("a.png", &[[[0, 8, 0, 255]]]);
    viewer.screen.wait_for(|picture| picture[(9, 9)][1] == 8);
    viewer.close();
}

#[test]
fn a_mistake_or_an_endless_loop_keeps_the_last_good_picture() {
    let viewer =
        Viewer::start(Folder::with(&[("a.frag", &showing("1, 2, 3"))]), "a.frag --size 64x64 --timeout 1", "1");
    viewer.wait_for_pixel((9, 9), [1, 2, 3]);
    for (text, title) in [
        (showing("wrong"), "a.frag:1"),
        (showing("4, 5, 6").replace("c =", "while (p.x > 0.0) c ="), "error: a.frag: "),
    ] {
        viewer.folder.write("a.frag", text);
        viewer.wait_for_title(title);
        assert_eq!(viewer.screen.picture()[(9, 9)].0, [1, 2, 3]);
    }
    assert!(viewer.log().contains("vec4(wrong, 0)"));
    viewer.folder.write("a.frag", showing("7, 8, 9"));
    viewer.wait_for_pixel((9, 9), [7, 8, 9]);
    viewer.close();
}

#[test]
fn a_paused_window_is_idle_and_can_step_restart_and_be_saved() {
    let viewer =
        Viewer::start(Folder::with(&[("a.frag", &showing("iFrame, iTime * 60.0, 9"))]), "a.frag --size 64x64", "1");
    viewer.screen.wait_for(|picture| picture[(9, 9)][0] > 2);
    viewer.send("key space r");
    viewer.wait_for_pixel((9, 9), [0, 0, 9]);
    viewer.send("key period period period");
    viewer.wait_for_pixel((9, 9), [3, 3, 9]);
    viewer.send("key h s");
    viewer.screen.wait_for(|_| viewer.log().contains("saved a-1.png"));
    assert_eq!(viewer.folder.picture("a-1.png")[(9, 9)].0, [3, 3, 9, 255]);
    assert!(viewer.log().contains("full screen"));

    let before = viewer.work_done();
    std::thread::sleep(Duration::from_millis(500));
    assert!(viewer.work_done() <= before + 1);
    viewer.close();
}

#[test]
fn a_mesh_can_be_orbited_and_zoomed() {
    let shader =
        "uniform vec3 u_camera; void main() { gl_FragColor = vec4(u_camera.x < -1.0, length(u_camera) < 4.0, 1, 1); }";
    let folder = Folder::with(&[("a.obj", SQUARE_OBJ), ("a.frag", shader)]);
    let viewer = Viewer::start(folder, "a.obj a.frag --size 100x100 --camera 0,0", "1");
    viewer.wait_for_pixel((50, 50), [0, 0, 255]);
    viewer.send("mousemove 40 50 mousedown 1 mousemove 60 50 mouseup 1");
    viewer.wait_for_pixel((50, 50), [255, 0, 255]);
    viewer.send("click --repeat 4 --delay 1 4");
    viewer.wait_for_pixel((50, 50), [255, 255, 255]);
    viewer.close();
}

#[test]
fn escape_closes_the_window_in_the_middle_of_a_frame() {
    let shader = showing("1, 2, 3").replace("c =", "while (p.x > 0.0) c =");
    Viewer::start(Folder::with(&[("a.frag", &shader)]), "a.frag --size 64x64 --timeout 0 --threads 1", "1").close();
}

#[test]
fn without_a_display_it_points_to_render() {
    let output =
        Folder::with(&[]).command("view").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").output().unwrap();
    assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("nagapipe render"));
}

#[test]
fn time_can_be_sought_and_uniforms_typed_and_they_outlast_a_reload() {
    let shader = format!("uniform vec2 level; {}", showing("floor(iTime / 10.0), level"));
    let mut viewer =
        Viewer::start(Folder::with(&[("a.frag", &shader)]), "a.frag --size 50x50 --time 60 --fps 0.001", "1");
    viewer.send("key space Prior Prior Right Right Left");
    viewer.wait_for_title("1:21.0");
    viewer.wait_for_pixel((9, 9), [8, 0, 0]);
    viewer.process.0.stdin.as_mut().unwrap().write_all(b"lvel=1\nlevel = 20, 30\n").unwrap();
    viewer.wait_for_pixel((9, 9), [8, 20, 30]);
    assert!(viewer.log().contains("no such uniform"));
    viewer.folder.write("a.frag", shader.replace(", level", ", level.yx"));
    viewer.wait_for_pixel((9, 9), [8, 30, 20]);
    viewer.close();
}

#[test]
fn losing_the_display_is_an_error_and_no_difference() {
    let folder = Folder::with(&[("a.frag", &showing("9, 9, 9"))]);
    let screen = Screen::start();
    let mut viewer =
        Running(screen.show(&mut folder.command("view a.frag --size 50x50")).stdin(Stdio::null()).spawn().unwrap());
    screen.wait_for(|picture| picture[(9, 9)].0 == [9; 3]);
    drop(screen);
    assert_eq!(viewer.0.wait().unwrap().code(), Some(2));
}
