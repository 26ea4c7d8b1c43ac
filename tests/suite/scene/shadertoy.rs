//! Shadertoy's exports and inputs.

use serde_json::json;

use super::{BLUE, RED, WHITE, export, input, pass, toy};
use crate::kit::command::{Folder, GREEN};

#[test]
fn the_cube_pass_runs_after_the_buffers_and_faces_every_way() {
    let buffer = "void mainImage(out vec4 c, vec2 p) { c = vec4(2); }";
    let cube = "void mainCubemap(out vec4 c, vec2 p, vec3 origin, vec3 ray) { c = vec4(ray, iResolution.x * texture(iChannel0, vec2(0)).x); }";
    let common = "#define RAY normalize(vec3(p - 8.0, float(int(p.x) % 2) * 8.0 - 4.0))";
    let image = toy("distance(texture(iChannel1, RAY), vec4(RAY, 2048)) < 0.01 && iChannelResolution[1].x == 1024.0");
    let json = export(&[
        pass("image", "", &image, &[input(1, "cubemap", "4dX3Rr", "linear")]),
        pass("cubemap", "4dX3Rr", cube, &[input(0, "buffer", "XdfGR8", "nearest")]),
        pass("buffer", "XdfGR8", buffer, &[]),
        pass("common", "", common, &[]),
    ]);
    Folder::with(&[("a.json", &json)]).assert_green("a.json");
}

#[test]
fn a_buffer_has_mipmaps_only_for_the_inputs_that_ask() {
    let buffer = "void mainImage(out vec4 c, vec2 p) { c = vec4(p.x); }";
    let image = toy("textureLod(iChannel0, vec2(0), 9.0).x == 8.0 && textureLod(iChannel1, vec2(0), 9.0).x == 0.5");
    let inputs = [input(0, "buffer", "4dXGR8", "mipmap"), input(1, "buffer", "4dXGR8", "linear")];
    let json = export(&[pass("image", "", &image, &inputs), pass("buffer", "4dXGR8", buffer, &[])]);
    Folder::with(&[("a.json", &json)]).assert_green("a.json");
}

#[test]
fn an_exports_picture_comes_from_beside_it_or_from_the_command_line() {
    let image = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel2, vec2(0.4, 7)); }";
    let json = export(&[pass("image", "", image, &[input(2, "texture", "/media/a/wood.png", "nearest")])]);
    let folder = Folder::with(&[("a.json", &json)]);
    folder.assert_refused("a.json", &["wood.png", "--texture iChannel2="]);
    folder.paint("other.png", &[[GREEN, RED], [BLUE, WHITE]]);
    folder.assert_green("a.json --texture iChannel2=other.png");
    folder.assert_green("a.json --texture wood.png=other.png");
    std::fs::rename(folder.path("other.png"), folder.path("wood.png")).unwrap();
    folder.assert_green("a.json");
}

#[test]
fn sound_is_black_with_a_warning_unless_it_is_given_a_picture() {
    let image = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }";
    let folder =
        Folder::with(&[("a.json", &export(&[pass("image", "", image, &[input(0, "music", "song.mp3", "linear")])]))]);
    assert!(folder.ends_with(0, "render a.json --size 1x1").contains("--texture iChannel0="));
    assert_eq!(folder.picture("out.png")[(0, 0)].0, [0, 0, 0, 255]);
    folder.paint("sound.png", &[[GREEN]]);
    folder.assert_green("a.json --texture iChannel0=sound.png");
}

#[test]
fn one_of_many_shaders_is_picked_by_its_id() {
    let shader = |id: &str, condition| json!({ "info": { "id": id, "name": "Some name" }, "renderpass": [pass("image", "", &toy(condition), &[])] });
    let folder = Folder::with(&[(
        "all.json",
        &json!({ "shaders": [shader("abc", "false"), shader("xyz", "true")] }).to_string(),
    )]);
    folder.assert_refused("all.json", &["--shader", "abc  Some name", "xyz"]);
    folder.assert_green("all.json --shader xyz");
}

#[test]
fn a_bare_shadertoy_may_sample_cubes_and_volumes() {
    let faces = "texture(iChannel0, vec3(0, 1, 0)).b == 1.0 && texture(iChannel0, vec3(0, 0, -1)).r == 1.0";
    let panorama = "texture(iChannel1, vec3(0, 1, 0)).b > 0.9 && texture(iChannel1, vec3(0, -1, 0)).r > 0.9";
    let volume = "texelFetch(iChannel2, ivec3(0, 0, 1), 0).r == 1.0 && iChannelResolution[2].z == 2.0";
    let folder = Folder::with(&[("a.frag", &toy(&format!("{faces} && {panorama} && {volume}")))]);
    for (suffix, color) in [("", GREEN), ("_1", GREEN), ("_2", BLUE), ("_3", GREEN), ("_4", GREEN), ("_5", RED)] {
        folder.paint(&format!("sky{suffix}.png"), &[[color]]);
    }
    folder.paint("round.png", &[[BLUE; 16], [BLUE; 16], [RED; 16], [RED; 16]]);
    folder.write("noise.bin", b"BIN\n\x01\0\0\0\x01\0\0\0\x02\0\0\0\x01\0\0\0\x00\xff");
    folder.assert_green("a.frag sky.png round.png noise.bin");
}

#[test]
fn a_picture_with_numbered_neighbours_stays_flat_if_it_is_sampled_so() {
    let folder = Folder::with(&[("a.frag", &toy("texture(iChannel0, p).r == 1.0"))]);
    folder.paint("noise.png", &[[RED, RED]]);
    for number in (1..6).rev() {
        folder.paint(&format!("noise_{number}.png"), &[[BLUE]]);
        folder.assert_green("a.frag noise.png noise.png");
    }
}

#[test]
fn a_picture_of_several_bands_stands_upright() {
    let shader =
        toy("texelFetch(iChannel0, ivec2(0), 0).r == 1.0 && texelFetch(iChannel0, ivec2(0, 2099), 0).r == 0.0");
    let folder = Folder::with(&[("a.frag", &shader)]);
    let texels = [vec![0; 4096 * 2099], vec![255; 4096]].concat();
    image::GrayImage::from_raw(4096, 2100, texels).unwrap().save(folder.path("tall.png")).unwrap();
    folder.assert_green("a.frag tall.png");
}
