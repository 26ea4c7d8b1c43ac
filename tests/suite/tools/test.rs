use super::{Folder, GRADIENT, Said, assert_has};
use assert_cmd::assert::OutputAssertExt;
use std::fs;

const TEST: &str = "test . --size 16x8";

#[test]
fn a_snapshot_is_missing_then_written_then_kept_until_it_is_updated() {
    let folder = Folder::with(&[("a.frag", GRADIENT)]);
    folder.run(TEST, 1);
    assert_eq!(folder.names_in("snapshots"), ["a.frag.new.png"]);
    folder.run(&format!("{TEST} --update"), 0);
    assert_eq!(folder.names_in("snapshots"), ["a.frag.png"]);
    folder.run("render a.frag --size 16x8 -o out.png", 0);
    folder.run("diff snapshots/a.frag.png out.png", 0);

    folder.run(&format!("{TEST} --time 0.01"), 1);
    assert_eq!(folder.names_in("snapshots"), ["a.frag.diff.png", "a.frag.new.png", "a.frag.png"]);
    folder.run(TEST, 0);
    assert_eq!(folder.names_in("snapshots"), ["a.frag.png"]);
}

#[test]
fn only_force_rewrites_a_snapshot_that_is_within_the_tolerance() {
    let folder = Folder::with(&[("a.frag", GRADIENT)]);
    let run = |options: &str, update: &str, status: i32| {
        Said::of(folder.command(&format!("{TEST} {options}")).env("UPDATE_SNAPSHOTS", update).assert().code(status))
    };
    assert_has(&run("--time 0", "1", 0).out, "updated");
    assert_has(&run("--time 0.01 --tolerance 3", "true", 0).out, "passed");
    assert_has(&run("--time 0.01 --tolerance 3", "force", 0).out, "updated");
    assert_has(&run("--time 0.01", "false", 0).out, "identical");
    assert_has(&run("--time 0", "maybe", 2).err, "`maybe` is not valid");
}

#[test]
fn scenes_are_found_among_other_files_and_shards_cover_them_once() {
    let folder = Folder::with(&[
        ("a.FRAG", GRADIENT),
        ("b/lit.frag", "#include \"common.glsl\"\nvarying vec4 tint; void main () { gl_FragColor = tint * HALF; }"),
        ("b/lit.vert", "varying vec4 tint; void main() { tint = vec4(1); gl_Position = vec4(gl_VertexID, 0, 0, 1); }"),
        ("b/common.glsl", "#define HALF 0.5\n// For main() or mainImage().\nfloat domain(float x) { return x; }"),
        ("c.wgsl", "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }"),
        ("sum.wgsl", "@compute @workgroup_size(1) fn main() {}"),
        ("package.json", "{}"),
        (".git/a.frag", GRADIENT),
        ("target/CACHEDIR.TAG", ""),
        ("target/a.frag", GRADIENT),
    ]);
    let shard = |number| folder.run(&format!("{TEST} --update --json --shard {number}/4"), 0).json()["results"].take();
    let results: Vec<_> = (1..=4).map(shard).flat_map(|results| results.as_array().unwrap().clone()).collect();
    assert_eq!(Vec::from_iter(results.iter().map(|case| &case["name"])), ["./a.FRAG", "./b/lit.frag", "./c.wgsl"]);
    assert_has(&folder.run(TEST, 0).out, "3 passed");
    assert_has(&folder.run("test none.frag", 2).err, "none.frag");
    fs::create_dir(folder.path("nothing")).unwrap();
    assert_has(&folder.run("test c.wgsl nothing", 2).err, "nothing holds no shader");
}

#[test]
fn a_broken_or_endless_scene_keeps_its_snapshot_and_the_others_go_on() {
    let folder = Folder::with(&[("a.frag", GRADIENT), ("b.frag", GRADIENT), ("c.frag", GRADIENT)]);
    folder.run(&format!("{TEST} --update"), 0);
    let before = fs::read(folder.path("snapshots/a.frag.png")).unwrap();
    fs::write(folder.path("a.frag"), "// all gone").unwrap();
    fs::write(folder.path("b.frag"), "void mainImage(out vec4 c, vec2 p) { while (p.x > 0.) c += p.xyxy; }").unwrap();
    let said = folder.run(&format!("{TEST} --update --timeout 0.2 --report report.html"), 2);
    assert_has(&said.out, "1 passed, 2 errors");
    assert_has(&said.err, "a.frag");
    assert_has(&said.err, "b.frag");
    let page = fs::read_to_string(folder.path("report.html")).unwrap();
    ["there is no `main`", "ran for more than 200ms"].into_iter().for_each(|cause| assert_has(&page, cause));
    assert_eq!(fs::read(folder.path("snapshots/a.frag.png")).unwrap(), before);
}

#[test]
fn a_damaged_snapshot_is_an_error_until_it_is_updated() {
    let folder = Folder::with(&[("a.frag", GRADIENT), ("snapshots/a.frag.png", "not a picture")]);
    assert_has(&folder.run(TEST, 2).err, "snapshots/a.frag.png");
    folder.run(&format!("{TEST} --update"), 0);
    folder.run(TEST, 0);
}

/// The SPIR-V of a WGSL entry point called `main`.
fn spirv(text: &str) -> Vec<u8> {
    let module = naga::front::wgsl::parse_str(text).unwrap();
    let info = naga::valid::Validator::new(Default::default(), Default::default()).validate(&module).unwrap();
    bytemuck::cast_slice(&naga::back::spv::write_vec(&module, &info, &Default::default(), None).unwrap()).to_vec()
}

#[test]
fn each_shader_is_drawn_with_the_files_of_its_name() {
    let vertex = "attribute vec4 a_position; varying vec4 tint; void main() { gl_Position = tint = a_position; }";
    let fragment = "varying vec4 tint; void /* entry */ main() { gl_FragColor = tint; }";
    let triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3";
    let folder = Folder::with(&[
        ("a.frag.glsl", fragment),
        ("a.vert.glsl", vertex),
        ("blur.glsl", "#version 450\nlayout(local_size_x = 1) in; void main() {}"),
        ("gem.frag", fragment),
        ("gem.vert", vertex),
        ("gem.OBJ", triangle),
        ("lib/parts.frag", "float one() { return 1.; }"),
        ("lib/toy.inc", GRADIENT),
        ("parts_only.frag", "#include \"lib/parts.frag\"\n#include \"lib/toy.inc\""),
        ("toy.fs", GRADIENT),
        ("toy.obj", triangle),
    ]);
    folder.write("blur.comp.spv", spirv("@compute @workgroup_size(1) fn main() {}"));
    folder.write("frag.spv", spirv("@fragment fn main() -> @location(0) vec4f { return vec4f(1); }"));
    folder.write("vert.spv", spirv("@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }"));
    assert_has(&folder.run(&format!("{TEST} --update"), 0).out, "5 updated");
    for scene in
        ["a.frag.glsl a.vert.glsl", "frag.spv vert.spv", "gem.frag gem.vert gem.OBJ", "parts_only.frag", "toy.fs"]
    {
        let snapshot = format!("snapshots/{}.png", scene.split(' ').next().unwrap());
        assert_eq!(folder.picture(&snapshot), folder.render(&format!("{scene} --size 16x8")), "{scene}");
    }

    fs::remove_file(folder.path("toy.fs")).unwrap();
    assert_has(&folder.run(TEST, 0).err, "snapshots/toy.fs.png is the snapshot of ./toy.fs, which is gone");
    folder.write("typo.frag", "void mian() {}");
    assert_has(&folder.run(TEST, 2).err, "typo.frag");
}

#[test]
fn a_uniform_or_a_texture_must_be_known_to_one_scene() {
    let shader =
        "uniform sampler2D skin; uniform float gain; void main() { gl_FragColor = gain * texture2D(skin, vec2(0)); }";
    let folder = Folder::with(&[("a.frag", GRADIENT), ("b.frag", shader)]);
    folder.spotted("grey.png", 0);
    for (options, known) in [("--uniform gian=2", "gain"), ("--texture skim=grey.png", "skin")] {
        assert_has(&folder.run(&format!("{TEST} --update {options}"), 2).err, known);
    }
    assert!(!folder.path("snapshots").exists());
    for shard in ["1/2", "2/2"] {
        let line = format!("{TEST} --update --uniform gain=2 --texture skin=grey.png --shard {shard}");
        assert_eq!(folder.run(&line, 0).err, "");
    }
    assert_eq!(folder.picture("snapshots/b.frag.png")[(0, 0)].0, [200, 200, 200, 255]);
}

#[test]
fn a_scenes_own_options_win_and_their_mistakes_are_named() {
    let shader = "uniform sampler2D skin; uniform float gain, bias; void main() { gl_FragColor = gain * texture2D(skin, vec2(0)) + bias; }";
    let painter = "@group(0) @binding(0) var screen: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1) fn main() { textureStore(screen, vec2(0), vec4f(1)); }";
    let folder = Folder::with(&[
        ("a/a.frag", shader),
        ("a/a.frag.args", "\u{feff}# Twice as bright.\r\n--size 3x2 --uniform gain=2\r\n'./grey.png'"),
        ("b.frag", GRADIENT),
        ("c.wgsl", painter),
        ("d.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3"),
        ("d.obj.args", "--wireframe"),
    ]);
    folder.spotted("a/grey.png", 0);
    assert_has(&folder.run(&format!("{TEST} --update --uniform gain=0 --uniform bias=0.2"), 0).out, "4 updated");
    let own = folder.picture("a/snapshots/a.frag.png");
    assert_eq!((own.dimensions(), own[(0, 0)].0), ((3, 2), [251, 251, 251, 255]));
    assert_eq!(folder.picture("snapshots/b.frag.png").dimensions(), (16, 8));
    for (options, cause) in [("--sise 3x2", "--sise"), ("--uniform gian=1", "gain"), ("'open", "never closed")] {
        folder.write("a/a.frag.args", options);
        let said = folder.run(TEST, 2);
        ["a/a.frag.args", cause].into_iter().for_each(|phrase| assert_has(&said.err, phrase));
        assert_has(&said.out, "3 passed");
    }
}

#[test]
fn a_scene_that_runs_out_of_memory_does_not_end_the_others() {
    let folder = Folder::with(&[
        ("a.frag", "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }"),
        ("a.frag.args", "large.hdr"),
        ("large.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16384 +X 16384\n"),
        ("b.frag", GRADIENT),
    ]);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("ulimit -v 2000000; exec \"$0\" {TEST} --update --threads 1 --cache off")]);
    let said = Said::of(shell.arg(env!("CARGO_BIN_EXE_nagapipe")).current_dir(folder.path("")).assert().code(2));
    assert_has(&said.err, "a.frag: out of memory");
    assert_has(&said.out, "1 updated, 1 error");
}
