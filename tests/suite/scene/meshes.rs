//! Meshes, with their own materials and with the user's shaders.

use image::RgbaImage;
use serde_json::{Value, json};

use super::{BLUE, RED, SQUARE_OBJ, WHITE};
use crate::kit::command::{Folder, GREEN};

const FRONT: &str = "--camera 0,0 --size 64x64";

/// The strongest channel in the middle of each quarter of a square seen from the front, in reading order.
fn quarters(picture: &RgbaImage) -> String {
    let name = |[r, g, b, _]: [u8; 4]| match [r, g, b].map(|channel| channel > r.max(g).max(b) / 4 * 3 && channel > 80)
    {
        [true, false, false] => 'R',
        [false, true, false] => 'G',
        [false, false, true] => 'B',
        [true, true, true] => 'W',
        _ => '-',
    };
    [(22, 22), (42, 22), (22, 42), (42, 42)].iter().map(|&at| name(picture[at].0)).collect()
}

fn with_picture(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.paint("paint job.png", &[[RED, GREEN], [BLUE, WHITE]]);
    folder
}

#[test]
fn an_objs_texture_stands_upright_under_every_kind_of_shader() {
    let wgsl = "@group(0) @binding(0) var map: texture_2d<f32>; @group(0) @binding(1) var filtering: sampler;
        @fragment fn shade(@location(2) at: vec2f) -> @location(0) vec4f { return textureSample(map, filtering, at); }";
    let viewer = "uniform sampler2D u_tex0; varying vec2 v_texcoord; varying vec3 v_normal;
        void main() {
        #if defined(MODEL_VERTEX_TEXCOORD) && !defined(MODEL_VERTEX_COLOR)
            gl_FragColor = texture2D(u_tex0, v_texcoord) * v_normal.z;
        #endif
        }";
    let vertex = "#version 330 core
        layout(location = 0) in vec2 aTexCoords; layout(location = 1) in vec3 aPos;
        uniform mat4 model, view, projection; out vec2 TexCoords;
        void main() { TexCoords = aTexCoords; gl_Position = projection * view * model * vec4(aPos, 1); }";
    let fragment = "#version 330 core
        in vec2 TexCoords; uniform sampler2D texture_diffuse1; uniform vec3 viewPos; out vec4 c;
        void main() { c = texture(texture_diffuse1, TexCoords) * float(viewPos.z > 1.0 && gl_FrontFacing); }";
    let folder = with_picture(&[
        ("a.obj", &format!("mtllib a.mtl\nusemtl paint\n{SQUARE_OBJ}")),
        ("a.mtl", "newmtl paint\nKd 0 0 0\nmap_Kd -s 1 1 1 C:\\Art\\Paint Job.PNG"),
        ("a.wgsl", wgsl),
        ("viewer.frag", viewer),
        ("tutorial.vs", vertex),
        ("tutorial.fs", fragment),
    ]);
    for shaders in ["", "a.wgsl", "viewer.frag", "tutorial.vs tutorial.fs"] {
        assert_eq!(quarters(&folder.render(&format!("a.obj {shaders} {FRONT}"))), "RGBW", "{shaders}");
    }
    assert_eq!(quarters(&folder.render("a.obj --spin 90 --time 2 --camera 0,0 --size 64x64")), "GRWB");
}

#[test]
fn a_ply_draws_the_same_as_text_and_in_either_byte_order() {
    let header = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\nproperty uchar red\nproperty uchar green\n\
        property uchar blue\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n";
    let vertices =
        [([-1f32, -1.0, 0.0], BLUE), ([1.0, -1.0, 0.0], BLUE), ([1.0, 1.0, 0.0], RED), ([-1.0, 1.0, 0.0], RED)];
    let rows = vertices.map(|([x, y, z], [r, g, b, _])| format!("{x} {y} {z} {r} {g} {b}\n")).concat();
    let folder = Folder::with(&[("text.ply", &format!("ply\nformat ascii 1.0\n{header}{rows}4 0 1 2 3"))]);
    let expected = folder.render(&format!("text.ply {FRONT}"));
    assert_eq!(quarters(&expected), "RRBB");
    for (order, bytes) in [("little", u32::to_le_bytes as fn(u32) -> [u8; 4]), ("big", u32::to_be_bytes)] {
        let mut file = format!("ply\nformat binary_{order}_endian 1.0\n{header}").into_bytes();
        for (position, color) in vertices {
            file.extend(position.map(f32::to_bits).map(bytes).as_flattened().iter().chain(&color[..3]));
        }
        file.extend([4].iter().chain([0, 1, 2, 3].map(bytes).as_flattened()));
        folder.write("binary.ply", file);
        assert_eq!(folder.render(&format!("binary.ply {FRONT}")), expected);
    }
}

/// A glTF file whose meshes are all one square, from (0, 0) to (1, 1), each with its own material.
pub fn gltf(nodes: Value, materials: Value) -> (Value, Vec<u8>) {
    let numbers: [f32; 20] = [0., 0., 0., 1., 0., 0., 0., 1., 0., 1., 1., 0., 0., 1., 1., 1., 0., 0., 1., 0.];
    let mesh = |material| json!({ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "mode": 5, "material": material }] });
    let json = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": nodes,
        "meshes": Vec::from_iter((0..materials.as_array().unwrap().len()).map(mesh)),
        "materials": materials,
        "textures": [{ "source": 0 }],
        "images": [{ "uri": "paint%20job.png" }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0] },
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC2", "byteOffset": 48 },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 80 }],
        "buffers": [{ "uri": "a.bin", "byteLength": 80 }],
    });
    (json, bytemuck::cast_slice(&numbers).into())
}

#[test]
fn gltf_nodes_inherit_transforms_and_keep_their_materials() {
    let plain = |color: [f32; 4], mode| json!({ "pbrMetallicRoughness": { "baseColorFactor": color, "metallicFactor": 0 }, "alphaMode": mode });
    let materials = json!([
        plain([1., 0., 0., 1.], "OPAQUE"),
        plain([0., 1., 0., 0.9], "BLEND"),
        plain([0., 0., 1., 0.], "OPAQUE"),
        plain([1., 1., 1., 0.2], "MASK")
    ]);
    let nodes = json!([
        { "children": [1, 2, 4], "mesh": 1, "translation": [50, 0, 0] },
        { "mesh": 0, "scale": [-1, 1, 1] },
        { "children": [3], "translation": [0, -1, 0] },
        { "mesh": 2, "translation": [-1, 0, 0] },
        { "mesh": 3, "translation": [0, -1, 0] },
    ]);
    let (json, buffer) = gltf(nodes, materials);
    let folder = Folder::with(&[("a.gltf", &json.to_string())]);
    folder.write("a.bin", buffer);
    assert_eq!(quarters(&folder.render(&format!("a.gltf {FRONT}"))), "RGB-");
    assert_eq!(quarters(&folder.render("a.gltf --camera 180,0 --size 64x64")), "----");
}

#[test]
fn a_glbs_texture_stands_upright_and_is_srgb_at_any_depth() {
    let material = json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 }, "metallicFactor": 0 } });
    let (mut json, buffer) = gltf(json!([{ "mesh": 0 }]), json!([material]));
    json["buffers"] = json!([{ "byteLength": 80 }]);
    let text = format!("{:2048}", json.to_string());
    let words = [0x4654_6c67, 2, 28 + 2048 + 80, 2048, 0x4e4f_534a, 80, 0x004e_4942].map(u32::to_le_bytes);
    let folder = with_picture(&[]);
    folder.write("a.glb", [words[..5].as_flattened(), text.as_bytes(), words[5..].as_flattened(), &buffer].concat());
    assert_eq!(quarters(&folder.render(&format!("a.glb {FRONT}"))), "RGBW");

    folder.paint("paint job.png", &[[[90, 128, 30, 255]]]);
    let narrow = folder.render("a.glb");
    image::open(folder.path("paint job.png")).unwrap().into_rgba16().save(folder.path("paint job.png")).unwrap();
    assert_eq!(folder.render("a.glb"), narrow);
}

#[test]
fn a_normal_map_bends_towards_the_top_right_of_its_picture() {
    let material = json!({ "pbrMetallicRoughness": { "metallicFactor": 0 }, "normalTexture": { "index": 0 } });
    let (json, buffer) = gltf(json!([{ "mesh": 0 }]), json!([material]));
    let folder = Folder::with(&[("a.gltf", &json.to_string())]);
    folder.write("a.bin", buffer);
    let [right, left, up, down] = [[218, 128], [37, 128], [128, 218], [128, 37]].map(|[x, y]| {
        folder.paint("paint job.png", &[[[x, y, 218, 255]]]);
        folder.render(&format!("a.gltf {FRONT}"))[(32, 32)][0]
    });
    // The main lamp is at the top left.
    assert!(left > right && up > down, "{left} {right} {up} {down}");
}

#[test]
fn an_objs_short_and_long_forms_draw_as_its_plain_ones() {
    let corners = |color: &str| ["-1 -1", "1 -1", "1 1", "-1 1"].map(|at| format!("v {at} 0 {color}\n")).concat();
    let obj = |color: &str, rest: &str| format!("mtllib a.mtl\n{}{rest}", corners(color));
    let draw = |obj: String, mtl: &str| Folder::with(&[("a.obj", &obj), ("a.mtl", mtl)]).render("a.obj");
    let plain = obj("1 1 0", "vt 1 0\nusemtl a\nf 1/1 2/1 3/1\nusemtl b\nl 3 4\nl 4 1\nl 1 2");
    let plain = draw(plain, "newmtl a\nKd 0.5 0.5 0.5\nnewmtl b\nKd 1 0 0");
    let odd = obj("1 1 0 1", "vt 1\nusemtl Material #1 # grey\nf 1/1 2/1 3/1\nusemtl Material #2\nl 3 4 1 2");
    let materials = "newmtl\nnewmtl Material #1\nKd 0.5\nKa spectral a.rfl\nmap_Kd\nnewmtl Material #2\nKd 1 0 0\nKs 1";
    assert_eq!(draw(odd, materials), plain);

    let broken = Folder::with(&[("a.obj", "v 0 0 \\\n0\nl 1 1 1 1\n\nv 0 zero 0\nv 0 0 0")]);
    broken.assert_refused("a.obj", &["a.obj:5"]);
}

#[test]
fn materials_whose_names_cannot_be_told_apart_are_refused() {
    let folder = Folder::with(&[("a.obj", &format!("mtllib a.mtl\n{SQUARE_OBJ}"))]);
    folder.write("a.mtl", b"newmtl \xc4\xf3\xe1\nnewmtl \xcb\xe5\xe4");
    folder.assert_refused("a.obj", &["a.mtl", "UTF-8"]);
}

#[test]
fn a_ply_may_give_texture_coordinates_to_its_faces() {
    let ply = "ply\nformat ascii 1.0\ncomment TextureFile paint job.png\nelement vertex 4\nproperty float x\n\
        property float y\nproperty float z\nelement face 2\nproperty list uchar int vertex_indices\n\
        property list uchar float texcoord\nend_header\n-1 -1 0\n1 -1 0\n1 1 0\n-1 1 0\n\
        3 0 1 2 6 0 0 1 0 1 1\n3 0 2 3 6 2 0 3 1 2 1\n";
    assert_eq!(quarters(&with_picture(&[("a.ply", ply)]).render(&format!("a.ply {FRONT}"))), "RGBW");
}
