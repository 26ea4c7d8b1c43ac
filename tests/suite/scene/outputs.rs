//! The formats that `render` writes, and the frames that go in them.

use std::io::Cursor;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use image::AnimationDecoder;
use image::codecs::gif::GifDecoder;

use crate::kit::command::Folder;

/// Red counts the frames, by feedback, and green tells the time.
const COUNTER: &str = "uniform sampler2D backbuffer; uniform float time;
    void main() { gl_FragColor = vec4(texture2D(backbuffer, vec2(0.5)).r + 10.0 / 255.0, time / 255.0, 0, 1); }";

#[test]
fn a_scene_with_feedback_runs_from_the_start_and_writes_the_frames_asked_for() {
    let folder = Folder::with(&[("a.frag", COUNTER)]);
    folder.ends_with(0, "render a.frag --size 2x2 --time 100 --fps 0.5 --duration 4..8 -o f_%03d.png");
    assert_eq!(folder.names(), ["a.frag", "f_002.png", "f_003.png"]);
    assert_eq!(folder.picture("f_003.png")[(0, 0)].0, [40, 106, 0, 255]);
    assert_eq!(folder.render("a.frag --size 2x2 --time 100 --fps 0.5 --frames 4"), folder.picture("f_003.png"));
}

#[test]
fn shards_together_give_the_bytes_of_one_run() {
    let [whole, shared] = [(); 2].map(|()| Folder::with(&[("a.frag", COUNTER)]));
    let line = "render a.frag --size 4x4 --frames 1..6 -o %d.png";
    whole.ends_with(0, line);
    for (shard, total) in [(1, 1), (2, 3), (3, 5)] {
        shared.ends_with(0, &format!("{line} --shard {shard}/3"));
        assert_eq!(shared.names().len(), 1 + total);
    }
    whole.names().iter().for_each(|name| assert_eq!(shared.read(name), whole.read(name)));
}

#[test]
fn an_exr_keeps_what_a_png_and_a_jpeg_clamp() {
    let folder = Folder::with(&[("a.frag", "void main() { gl_FragColor = vec4(1000.25, -2, 0.5, 0.25); }")]);
    ["a.EXR", "a.jpg"].iter().for_each(|name| _ = folder.ends_with(0, &format!("render a.frag --size 8x8 -o {name}")));
    assert_eq!(image::open(folder.path("a.EXR")).unwrap().into_rgba32f()[(7, 7)].0, [1000.25, -2.0, 0.5, 0.25]);
    assert!(
        folder.picture("a.jpg")[(0, 0)]
            .0
            .iter()
            .zip([255, 0, 128, 255])
            .all(|(actual, exact)| actual.abs_diff(exact) <= 2)
    );

    folder.write("b.frag", super::toy("texture(iChannel0, p) == vec4(1000.25, -2, 0.5, 0.25)"));
    folder.assert_green("b.frag a.EXR");
}

#[test]
fn a_gif_loops_keeps_time_and_is_dithered() {
    let folder =
        Folder::with(&[("a.frag", "void main() { gl_FragColor = vec4(gl_FragCoord.xy / vec2(255, 64), 0.5, 0); }")]);
    folder.ends_with(0, "render a.frag --size 255x64 --fps 30 --duration 0.1 -o a.gif");
    let bytes = folder.read("a.gif");
    assert!(bytes.windows(16).any(|block| block == b"NETSCAPE2.0\x03\x01\0\0\0"));
    let frames = GifDecoder::new(Cursor::new(bytes)).unwrap().into_frames().collect_frames().unwrap();
    assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.delay().numer_denom_ms())), [(30, 1), (40, 1), (30, 1)]);
    // The palette has a red every 16 levels, so without dithering a column would be off by 4 on average.
    let mean = |x: u32| (0..64).map(|y| f32::from(frames[0].buffer()[(x, y)][0])).sum::<f32>() / 64.0;
    let error = (0..255).map(|x| (mean(x) - (x as f32 + 0.5)).abs()).sum::<f32>() / 255.0;
    assert!(error < 2.0, "{error}");
}

#[test]
fn an_mp4_is_tagged_h264_with_the_right_colours() {
    let folder = Folder::with(&[("a.frag", "void main() { gl_FragColor = vec4(0.8, 0.2, 0.4, 0); }")]);
    folder.ends_with(0, "render a.frag --size 33x32 --frames 3 -o a.mp4");
    let run = |program: &str, line: &str| {
        Command::new(program).args(line.split(' ')).current_dir(folder.path("")).output().unwrap().stdout
    };
    let facts = run(
        "ffprobe",
        "-show_entries stream=codec_name,width,pix_fmt,color_space,color_transfer,color_primaries,nb_frames -of csv=p=0 a.mp4",
    );
    assert_eq!(String::from_utf8(facts).unwrap().trim(), "h264,34,yuv420p,bt709,bt709,bt709,3");
    let [index, frames] = [b"moov", b"mdat"].map(|name| folder.read("a.mp4").windows(4).position(|at| at == name));
    assert!(index.unwrap() < frames.unwrap());
    let pixel = run("ffmpeg", "-i a.mp4 -f rawvideo -pix_fmt rgb24 -");
    assert!(
        pixel.iter().zip([204, 51, 102]).filter(|(actual, exact)| actual.abs_diff(*exact) <= 3).count() == 3,
        "{:?}",
        &pixel[..3]
    );

    let without = folder.command("render a.frag --frames 3 -o b.mp4").env("PATH", "").output().unwrap();
    assert!(without.status.code() == Some(2) && String::from_utf8_lossy(&without.stderr).contains("ffmpeg"));
}

#[test]
fn an_output_that_makes_no_sense_is_refused() {
    let folder = Folder::with(&[("a.frag", COUNTER)]);
    folder.paint("in_2.png", &[[super::RED]]);
    folder.assert_refused("a.frag -o a.webp", &["a.webp", ".png"]);
    folder.assert_refused("a.frag -o nowhere/a.png", &["nowhere/a.png"]);
    folder.assert_refused("a.frag -o a.gif", &["--frames", "--duration"]);
    folder.assert_refused("a.frag -o a.gif --frames 2 --fps 60", &["50"]);
    folder.assert_refused("a.frag -o a.mp4 --frames 2 --shard 1/2", &["--shard"]);
    folder.assert_refused("a.frag in_2.png -o ./in_2.png", &["is an input"]);
    folder.assert_refused("a.frag in_2.png -o in_%d.png --frames 5", &["is an input"]);
}

#[test]
fn a_failure_half_way_leaves_the_earlier_file_whole() {
    let shader = "void mainImage(out vec4 c, vec2 p) { while (iFrame == 2) c += 1.0; }";
    let folder = Folder::with(&[("a.frag", shader), ("a.gif", "earlier"), ("a.mp4", "earlier")]);
    for name in ["a.gif", "a.mp4"] {
        folder.assert_refused(&format!("a.frag --size 4x4 --frames 4 --timeout 0.1 -o {name}"), &["a.frag"]);
        assert_eq!(folder.read(name), b"earlier");
    }
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with(&[("a.frag", COUNTER)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder
        .command("render a.frag --size 4x4 --frames 9 -o -")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn only_a_pattern_numbers_frames_and_the_real_names_are_printed() {
    for (pattern, names) in [
        ("f%3d.png", &["f000.png", "f001.png"][..]),
        ("f%02dx.png", &["f00x.png", "f01x.png"]),
        ("100%done.png", &["100%done.png"]),
        ("b%20design.png", &["b%20design.png"]),
        ("b%20d.png", &["b%20d.png"]),
    ] {
        let folder = Folder::with(&[("z.frag", COUNTER)]);
        let said = folder.command(&format!("render z.frag --size 2x2 --frames 2 -o {pattern}")).output().unwrap();
        assert_eq!(folder.names(), [names, &["z.frag"]].concat());
        assert_eq!(String::from_utf8(said.stdout).unwrap().trim(), names.join(" to "));
    }
}

#[test]
fn an_unfinished_mp4_has_no_file_that_a_signal_could_leave() {
    // It stands in for ffmpeg, and lists the temporary folder while the frames come.
    let folder = Folder::with(&[("a.frag", COUNTER), ("bin/ffmpeg", "#!/bin/sh\ncat > /dev/null; ls -A \"$TMPDIR\"")]);
    std::fs::set_permissions(folder.path("bin/ffmpeg"), PermissionsExt::from_mode(0o755)).unwrap();
    folder.write("temporary/only", "");
    let mut command = folder.command("render a.frag --size 2x2 --frames 2 -o a.mp4");
    command.env("PATH", format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap()));
    assert!(command.env("TMPDIR", folder.path("temporary")).output().unwrap().status.success());
    assert_eq!(folder.read("a.mp4"), b"only\n");
}

#[test]
fn an_edge_has_as_many_shades_as_there_are_samples() {
    // It crosses one row of pixels from side to side, and so passes each sample at another place.
    let shader = "@vertex fn corner(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {
            return vec4f(array(vec2f(-1, -1), vec2f(1, -1), vec2f(1, 1))[at], 0, 1);
        }
        @fragment fn main() -> @location(0) vec4f { return vec4f(1); }";
    let folder = Folder::with(&[("a.wgsl", shader)]);
    for samples in [1, 2, 4, 8] {
        let picture = folder.render(&format!("a.wgsl --size 64x1 --samples {samples}"));
        let covered = picture.pixels().map(|pixel| (f32::from(pixel[0]) / 255.0 * samples as f32).round() as u32);
        let mut covered = Vec::from_iter(covered);
        covered.dedup();
        assert_eq!(covered, Vec::from_iter(0..=samples));
    }
    folder.assert_refused("a.wgsl --samples 3", &["--samples"]);
}
