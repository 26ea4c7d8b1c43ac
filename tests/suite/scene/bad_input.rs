//! A mistake is named where the user made it, ends with status 2, and writes nothing.

use nagapipe::internal::cache::Cache;
use nagapipe::internal::scene::{Files, Request, Scene};
use proptest::prelude::*;
use serde_json::json;

use super::{SQUARE_OBJ, export, gltf, pass, toy};
use crate::kit::command::{Folder, GREEN};

#[test]
fn a_shaders_mistake_is_shown_at_the_users_own_line() {
    let common = "float one() { return 1.0; }\nfloat two() { return wrong; }";
    let folder = Folder::with(&[
        (
            "a.frag",
            "#define USE(x) \\\n  (x)\nvoid mainImage(out vec4 c, vec2 p) {\n  float sampler; c = USE(wrong);\n}",
        ),
        ("includes.frag", "\n\n\n#include \"lib/b.glsl\"\nvoid main() {}"),
        ("lib/b.glsl", common),
        ("a.json", &export(&[pass("image", "", &toy("true"), &[]), pass("common", "", common, &[])])),
        (
            "b.json",
            &export(&[pass("image", "", &format!("\n{}", toy("wrong")), &[]), pass("common", "", "\n\n\n", &[])]),
        ),
        ("open.frag", "void mainImage(out vec4 c, vec2 p) {\n  c = vec4(1);\n"),
        ("signature.frag", "\nvoid mainImage(out vec3 c) {}"),
        ("comment.frag", "void main() {\n/* open\n}"),
        ("recursive.frag", "\nfloat f(float x) { return f(x); } void main() { gl_FragColor = vec4(f(1.)); }"),
        ("bodiless.frag", "\nfloat f(); void main() { gl_FragColor = vec4(f()); }"),
        ("second.frag", "#version 330\nlayout(location = 1) out vec4 c; void main() { c = vec4(1); }"),
        ("integer.frag", "#version 330\nout ivec4 c; void main() { c = ivec4(1); }"),
        ("second.wgsl", "@fragment fn shade() -> @location(1) vec4f { return vec4f(1); }"),
        (
            "unfed.wgsl",
            "@vertex fn place() -> @builtin(position) vec4f { return vec4f(); }
            @fragment fn shade(@location(0) tint: vec4f) -> @location(0) vec4f { return tint; }",
        ),
        ("a.wgsl", "@fragment fn shade() -> @location(0) vec4f {\n  return wrong;\n}"),
        ("b.wgsl", "@fragment fn shade() -> @location(0) vec4f {\n  let x = 1f;\n  return vec4f(x) * vec3f(x);\n}"),
    ]);
    for (scene, phrases) in [
        ("a.frag", &["a.frag:4", "float sampler; c = USE(wrong);", "undeclared"][..]),
        ("includes.frag", &["lib/b.glsl:2", "return wrong;"]),
        ("a.json", &["a.json (Common):2", "return wrong;"]),
        ("b.json", &["b.json (Image):2", "(wrong)"]),
        ("open.frag", &["open.frag:1", "never closed"]),
        ("signature.frag", &["signature.frag:2", "parameters"]),
        ("comment.frag", &["comment.frag:2", "comment is never closed"]),
        ("recursive.frag", &["recursive.frag:2", "`f`", "no recursion"]),
        ("bodiless.frag", &["bodiless.frag:2", "`f`", "no body"]),
        ("second.frag", &["second.frag:2", "location 0"]),
        ("integer.frag", &["integer.frag:2", "floats"]),
        ("second.wgsl", &["second.wgsl", "location 0"]),
        ("unfed.wgsl", &["unfed.wgsl:2", "`tint` is not an output"]),
        ("a.wgsl", &["a.wgsl:2", "return wrong;"]),
        ("b.wgsl", &["b.wgsl:3", "vec4f(x) * vec3f(x)"]),
    ] {
        assert!(!folder.assert_refused(scene, phrases).contains("nagapipe"));
    }
}

#[test]
fn what_is_missing_or_broken_is_named() {
    let (mut gltf, buffer) = gltf::squares(json!([{ "mesh": 0 }]), json!([{}]));
    gltf["accessors"][0]["count"] = 400.into();
    let folder = Folder::with(&[
        ("a.frag", "uniform vec2 speed; void main() { gl_FragColor = speed.xyxy; }"),
        ("cycle.frag", "#include \"loop.glsl\""),
        ("loop.glsl", "#include \"cycle.frag\""),
        ("absent.frag", "#include \"nowhere.glsl\""),
        ("a.vert", "attribute vec4 a_mystery;\nvoid main() { gl_Position = a_mystery; }"),
        ("input.frag", "varying vec3 mystery; void main() { gl_FragColor = mystery.xyzz; }"),
        (
            "integers.wgsl",
            "@group(0) @binding(0) var data: texture_2d<u32>; @fragment fn f() -> @location(0) vec4f { return vec4f(textureLoad(data, vec2(0), 0)); }",
        ),
        ("cut.json", "{\n\"renderpass\": ["),
        ("other.json", "{}"),
        ("text.png", "hello"),
        ("text.spv", "hello!!!"),
        ("word.obj", "v 0 0 0\nv 0 zero 0"),
        ("index.obj", "v 0 0 0\n# one\nf 1 1 9\nf 1 1 1"),
        ("normal.obj", "v 0 0 0\nvn 0 0 1\nf 1//1 1//-3 1//1"),
        ("word.ply", "ply\r\nformat ascii 1.0\r\nelement vertex 2\r\nproperty float x\r\nend_header\r\n1\r\n1,5"),
        ("lfs.png", "version https://git-lfs.github.com/spec/v1"),
        ("lfs.glb", "version https://git-lfs.github.com/spec/v1"),
        ("empty.obj", ""),
        ("word.stl", "solid a\nfacet\nouter loop\nvertex 0 0 O"),
        ("cut.ply", "ply\nformat ascii 1.0\nelement vertex 9999999999\nproperty float x\nend_header\n1"),
        ("a.gltf", &gltf.to_string()),
    ]);
    folder.write("a.bin", buffer);
    for (scene, phrases) in [
        ("nowhere.frag", &["nowhere.frag"][..]),
        ("a.txt", &["a.txt", ".wgsl"]),
        ("a.frag nowhere.png", &["nowhere.png"]),
        ("a.frag text.png", &["text.png"]),
        ("a.frag --uniform sped=1,2", &["sped", "speed"]),
        ("a.frag --uniform speed=1,2,3", &["speed", "2 numbers"]),
        ("a.frag --texture noise=text.png", &["noise"]),
        ("a.frag input.frag", &["a.frag and input.frag"]),
        ("cycle.frag", &["cycle", "cycle.frag -> loop.glsl -> cycle.frag"]),
        ("absent.frag", &["absent.frag:1", "nowhere.glsl", "-I"]),
        ("a.vert a.frag", &["a.vert:1", "a_mystery", "a_position"]),
        ("input.frag", &["input.frag:1", "mystery"]),
        ("integers.wgsl", &["integers.wgsl:1", "`data`"]),
        ("cut.json", &["cut.json:2"]),
        ("other.json", &["other.json", "renderpass"]),
        ("text.spv", &["text.spv"]),
        ("word.obj", &["word.obj:2"]),
        ("index.obj", &["index.obj:3", "vertex 9"]),
        ("normal.obj", &["normal.obj:3", "normal -3"]),
        ("word.ply", &["word.ply:7", "`1,5`"]),
        ("a.frag lfs.png", &["lfs.png", "Git LFS"]),
        ("lfs.glb", &["lfs.glb", "Git LFS"]),
        ("empty.obj", &["empty.obj"]),
        ("word.stl", &["word.stl:4", "`O`"]),
        ("cut.ply", &["cut.ply"]),
        ("a.gltf", &["a.gltf", "accessor 0"]),
    ] {
        folder.assert_refused(scene, phrases);
    }
}

#[test]
fn input_past_a_limit_is_refused_and_input_near_it_runs() {
    let wgsl = |value: String| {
        format!(
            "@fragment fn f(@builtin(position) p: vec4f) -> @location(0) vec4f {{ let x = p.z; return vec4f(0, {value}, 0, 1); }}"
        )
    };
    let nested = |depth: usize| toy(&format!("{}true{}", "(".repeat(depth), ")".repeat(depth)));
    let chain = |length: usize| "x + ".repeat(length) + "1.0";
    let glsl_chain = |length| format!("float x; {}", toy(&format!("{} > 0.0", chain(length))));
    let folder = Folder::with(&[
        ("deep.frag", &nested(5000)),
        ("long.frag", &glsl_chain(50_000)),
        ("long.wgsl", &wgsl(chain(50_000))),
        ("large.frag", &" ".repeat(9 << 20)),
        ("near.frag", &(nested(240).replace("mainImage", "other") + &glsl_chain(4000))),
        ("near.wgsl", &wgsl(chain(4000))),
    ]);
    for scene in ["deep.frag", "long.frag", "long.wgsl", "large.frag", "near.frag --size 16385x1"] {
        assert!(folder.assert_refused(scene, &["limit"]).len() < 400);
    }
    folder.assert_green("near.frag");
    folder.assert_green("near.wgsl");
}

#[test]
fn a_shader_past_a_limit_gets_one_plain_error() {
    let glsl = |globals: &str, color: &str| format!("{globals}\nvoid main() {{ gl_FragColor = vec4({color}); }}");
    let wgsl = |globals: &str| {
        format!("{globals}\n@fragment fn f() -> @location(0) vec4f {{ return vec4f(0, 1 + time, 0, 1); }}")
    };
    let group = |number: u32| wgsl(&format!("@group({number}) @binding(0) var<uniform> time: f32;"));
    let varyings = |count: u32| glsl(&format!("varying vec2 x[{count}];"), "0, 1, 0, x[0].x + 1.");
    let repeat = |count: usize, piece: fn(usize) -> String| String::from_iter((0..count).map(piece));
    let branches = |count| {
        let chain = repeat(count, |n| format!("if (time == {n}.5) {{ return 0.; }} else "));
        glsl(&format!("uniform float time; float f() {{ {chain} return 1.; }}"), "0, f(), 0, 1")
    };
    let glsl_tree = repeat(40, |n| format!("struct S{} {{ S{n} a, b; }};", n + 1));
    let wgsl_tree = repeat(28, |n| format!("struct S{} {{ a: S{n}, b: S{n} }}", n + 1));
    let samplers = repeat(65, |n| format!("texture2D(s[{n}], vec2(0)) + "));
    for (name, text, phrase) in [
        ("a.wgsl", group(8), "a.wgsl:1: `time` is in group 8"),
        ("a.wgsl", wgsl("override time: f32;"), "'time'"),
        ("a.wgsl", wgsl(&format!("struct S0 {{ a: f32 }} {wgsl_tree} const time = S28();")), "more members"),
        ("a.frag", glsl(&format!("struct S0 {{ float a; }}; {glsl_tree} uniform S40 u;"), "1"), "more members"),
        ("a.frag", varyings(33), "a.frag:1: `x` reaches past the limit of 32"),
        ("a.frag", varyings(100_000_000), "a.frag:1: `x` reaches past the limit of 32"),
        ("a.frag", glsl("uniform float a, x[1000000000];", "x[3]"), "a.frag:1: `x` cannot be bound"),
        ("a.frag", glsl("float x[100000000];", "x[int(gl_FragCoord.x)]"), "a.frag: the shader is past the limit"),
        ("a.frag", glsl("uniform sampler2D s[65];", &format!("{samplers} 0.")), "65 textures are past the limit"),
        ("a.frag", branches(4000), "limit of GLSL's parser"),
    ] {
        let message = Folder::with(&[(name, &text)]).assert_refused(name, &[phrase]);
        assert!(message.matches("error").count() == 1 && !message.contains("ShaderStages"), "{message}");
    }
    for (name, text) in [("a.wgsl", group(7)), ("a.frag", varyings(32)), ("a.frag", branches(1000))] {
        Folder::with(&[(name, &text)]).assert_green(name);
    }
}

#[test]
fn running_out_of_memory_is_one_error() {
    let folder = Folder::with(&[("a.frag", &toy("texture(iChannel0, p).r > 0."))]);
    // The header of a picture of floats, 16,384 pixels a side.
    folder.write("large.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16384 +X 16384\n");
    for line in ["render a.frag large.hdr", "diff large.hdr large.hdr", "render a.frag --size 16384x16384 -o a.exr"] {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("ulimit -v 2000000; exec \"$0\" {line} --threads 1 --cache off")]);
        shell.arg(env!("CARGO_BIN_EXE_nagapipe")).env("RAYON_NUM_THREADS", "1");
        let output = shell.current_dir(folder.path("")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), message.matches("error").count()), (Some(2), 1), "{message}");
        assert!(message.contains("out of memory"), "{message}");
    }
}

#[test]
fn running_out_of_memory_in_glslang_is_an_error_too() {
    let folder = Folder::with(&[("a.frag", &toy("true"))]);
    // Just above the stack of the thread that compiles.
    for mebibytes in (130..160).step_by(4) {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("ulimit -d {}; exec \"$0\" render a.frag --size 4x4 --cache off", mebibytes << 10)]);
        let output = shell.arg(env!("CARGO_BIN_EXE_nagapipe")).current_dir(folder.path("")).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 2)), "{output:?}");
    }
}

#[test]
fn what_a_warning_advises_works_and_an_idle_option_gets_one() {
    let folder = Folder::with(&[(
        "a.frag",
        "uniform sampler2D u_buffer0; void main() { gl_FragColor = texture2D(u_buffer0, vec2(0)); }",
    )]);
    folder.paint("green.png", &[[GREEN]]);
    let warnings = folder.ends_with(0, "render a.frag --size 2x2 --shader abc");
    assert!(warnings.contains("--texture u_buffer0=FILE") && warnings.contains("--shader has no effect"));
    folder.assert_green("a.frag --texture u_buffer0=green.png");
}

#[test]
fn an_endless_loop_names_its_shader() {
    let folder = Folder::with(&[("stuck.frag", "void mainImage(out vec4 c, vec2 p) { while (p.x > 0.0) c += 1.0; }")]);
    folder.assert_refused("stuck.frag --timeout 0.1 --size 4x4", &["stuck.frag"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_mesh_or_export_loads_or_is_named(kind in 0..4usize, edits in prop::collection::vec((any::<prop::sample::Index>(), "[-0-9 \n/]{0,3}"), 1..4)) {
        let (mut gltf, buffer) = gltf::squares(json!([{ "mesh": 0, "skin": 0, "children": [1] }, {}]), json!([{}]));
        gltf["skins"] = json!([{ "joints": [1] }]);
        gltf["accessors"].as_array_mut().unwrap().push(json!({ "bufferView": 0, "componentType": 5126, "count": 4, "type": "SCALAR" }));
        gltf["animations"] = json!([{ "channels": [{ "sampler": 0, "target": { "node": 1, "path": "scale" } }], "samplers": [{ "input": 2, "output": 0 }] }]);
        let ply = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nelement face 1\nproperty list uchar int vertex_index\nend_header\n0 1 2 4 0 1 2 1";
        let toy = export(&[pass("image", "", &toy("true"), &[])]);
        let (name, mut text) = [("a.obj", SQUARE_OBJ.into()), ("a.ply", ply.into()), ("a.gltf", gltf.to_string()), ("a.json", toy)][kind].clone();
        for (place, replacement) in edits {
            let digits: Vec<usize> = text.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at).collect();
            text.replace_range(*place.get(&digits)..=*place.get(&digits), &replacement);
        }
        let folder = Folder::with(&[(name, &text)]);
        folder.write("a.bin", buffer);
        let request = Request { files: vec![folder.path(name)], ..Request::default() };
        let outcome = Scene::load(&request, &mut Files::default(), &Cache::new(&nagapipe::settings::Cache::Off));
        prop_assert!(outcome.err().is_none_or(|error| error.to_string().contains(name)));
    }
}

#[test]
fn an_integer_uniform_refuses_what_it_cannot_hold() {
    let shader = "#version 330\nuniform int n; uniform uint u; out vec4 c; void main() { c = vec4(0, -n, u, 1); }";
    let folder = Folder::with(&[("a.frag", shader)]);
    folder.assert_refused("a.frag --uniform n=1.5", &["--uniform n", "integer"]);
    folder.assert_refused("a.frag --uniform u=-1", &["--uniform u", "integer"]);
    folder.assert_green("a.frag --uniform n=-1 --uniform u=0");
}

#[test]
fn a_name_from_a_file_cannot_steer_the_terminal() {
    let folder = Folder::with(&[("a.json", r#"{"renderpass": [{"type": "\u001b[2Jodd", "code": ""}]}"#)]);
    assert!(!folder.assert_refused("a.json", &["odd"]).contains('\x1b'));
}

#[test]
fn the_last_binding_works_and_one_past_the_limit_is_refused() {
    let shader = |binding: u32| {
        format!(
            "@group(0) @binding({binding}) var<uniform> time: f32;
            @fragment fn shade() -> @location(0) vec4f {{ return vec4f(time, 1, 0, 1); }}"
        )
    };
    let folder = Folder::with(&[("a.wgsl", &shader(999)), ("b.wgsl", &shader(u32::MAX))]);
    folder.assert_green("a.wgsl");
    folder.assert_refused("b.wgsl", &["b.wgsl"]);
}

#[test]
fn a_shadertoy_given_with_its_common_tab_is_pointed_to_include() {
    let folder = Folder::with(&[("a.frag", &super::toy("ONE")), ("common.glsl", "const bool ONE = true;")]);
    assert!(!folder.assert_refused("a.frag common.glsl", &["#include"]).contains("mainImage"));
}
