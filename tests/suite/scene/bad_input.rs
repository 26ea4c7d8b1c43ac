//! A mistake is named where the user made it, ends with status 2, and writes nothing.

use nagapipe::cache::Cache;
use nagapipe::scene::{Files, Request, Scene};
use proptest::prelude::*;
use serde_json::json;

use super::{SQUARE_OBJ, export, meshes, pass, toy};
use crate::kit::command::Folder;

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
        ("a.wgsl", &["a.wgsl:2", "return wrong;"]),
        ("b.wgsl", &["b.wgsl:3", "vec4f(x) * vec3f(x)"]),
    ] {
        assert!(!folder.assert_refused(scene, phrases).contains("nagapipe"));
    }
}

#[test]
fn what_is_missing_or_broken_is_named() {
    let (mut gltf, buffer) = meshes::gltf(json!([{ "mesh": 0 }]), json!([{}]));
    gltf["accessors"][0]["count"] = 400.into();
    let folder = Folder::with(&[
        ("a.frag", "uniform vec2 speed; void main() { gl_FragColor = speed.xyxy; }"),
        ("cycle.frag", "#include \"loop.glsl\""),
        ("loop.glsl", "#include \"cycle.frag\""),
        ("absent.frag", "#include \"nowhere.glsl\""),
        ("post.frag", "#ifdef POSTPROCESSING\n#endif\nvoid main() {}"),
        ("a.vert", "attribute vec4 a_mystery;\nvoid main() { gl_Position = a_mystery; }"),
        ("input.frag", "varying vec3 mystery; void main() { gl_FragColor = mystery.xyzz; }"),
        (
            "storage.wgsl",
            "@group(0) @binding(0) var<storage> data: vec4f; @fragment fn f() -> @location(0) vec4f { return data; }",
        ),
        ("cut.json", "{\n\"renderpass\": ["),
        ("other.json", "{}"),
        ("text.png", "hello"),
        ("text.spv", "hello!!!"),
        ("word.obj", "v 0 0 0\nv 0 zero 0"),
        ("index.obj", "v 0 0 0\nf 1 2 3"),
        ("empty.obj", ""),
        ("bare.obj", &format!("mtllib a.mtl\nusemtl m\n{SQUARE_OBJ}")),
        ("a.mtl", "newmtl m\nmap_Kd skin.png"),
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
        ("post.frag", &["post.frag", "POSTPROCESSING"]),
        ("a.vert a.frag", &["a.vert:1", "a_mystery", "a_position"]),
        ("input.frag", &["input.frag:1", "mystery"]),
        ("storage.wgsl", &["storage.wgsl:1", "`data`"]),
        ("cut.json", &["cut.json:2"]),
        ("other.json", &["other.json", "renderpass"]),
        ("text.spv", &["text.spv"]),
        ("word.obj", &["word.obj:2"]),
        ("index.obj", &["index.obj"]),
        ("empty.obj", &["empty.obj"]),
        ("bare.obj", &["a.mtl", "skin.png"]),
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
fn an_endless_loop_names_its_shader() {
    let folder = Folder::with(&[("stuck.frag", "void mainImage(out vec4 c, vec2 p) { while (p.x > 0.0) c += 1.0; }")]);
    folder.assert_refused("stuck.frag --timeout 0.1 --size 4x4", &["stuck.frag"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_mesh_or_export_loads_or_is_named(kind in 0..4usize, edits in prop::collection::vec((any::<prop::sample::Index>(), "[-0-9 \n/]{0,3}"), 1..4)) {
        let (gltf, buffer) = meshes::gltf(json!([{ "mesh": 0 }]), json!([{}]));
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
