//! glTF's nodes, materials and animations.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::meshes::{FRONT, quarters, with_picture};
use crate::kit::command::Folder;

/// A glTF file whose meshes are all one square, from (0, 0) to (1, 1), each with its own material.
pub fn squares(nodes: Value, materials: Value) -> (Value, Vec<u8>) {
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
    let (json, buffer) = squares(nodes, materials);
    let folder = Folder::with(&[("a.gltf", &json.to_string())]);
    folder.write("a.bin", buffer);
    assert_eq!(quarters(&folder.render(&format!("a.gltf {FRONT}"))), "RGB-");
    assert_eq!(quarters(&folder.render("a.gltf --camera 180,0 --size 64x64")), "----");
}

#[test]
fn a_glbs_texture_stands_upright_and_is_srgb_at_any_depth() {
    let material = json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 }, "metallicFactor": 0 } });
    let (mut json, buffer) = squares(json!([{ "mesh": 0 }]), json!([material]));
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
    let (json, buffer) = squares(json!([{ "mesh": 0 }]), json!([material]));
    let folder = Folder::with(&[("a.gltf", &json.to_string())]);
    folder.write("a.bin", buffer);
    let [right, left, up, down] = [[218, 128], [37, 128], [128, 218], [128, 37]].map(|[x, y]| {
        folder.paint("paint job.png", &[[[x, y, 218, 255]]]);
        folder.render(&format!("a.gltf {FRONT}"))[(32, 32)][0]
    });
    // The main lamp is at the top left.
    assert!(left > right && up > down, "{left} {right} {up} {down}");
}

/// A file whose accessors are added one by one. The first holds the corners of a square from (0, 0) to (1, 1).
struct Builder(Value);

impl Builder {
    fn new() -> Builder {
        let mut builder =
            Builder(json!({ "asset": { "version": "2.0" }, "buffers": [], "bufferViews": [], "accessors": [] }));
        builder.floats("VEC3", &[0., 0., 0., 1., 0., 0., 0., 1., 0., 1., 1., 0.]);
        builder
    }

    fn push(&mut self, list: &str, value: Value) -> usize {
        let list = self.0[list].as_array_mut().unwrap();
        list.push(value);
        list.len() - 1
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let buffer = self.push("buffers", json!({ "uri": format!("data:;base64,{}", BASE64_STANDARD.encode(bytes)) }));
        self.push("bufferViews", json!({ "buffer": buffer, "byteLength": bytes.len() }))
    }

    fn floats(&mut self, kind: &str, numbers: &[f32]) -> usize {
        let view = self.view(bytemuck::cast_slice(numbers));
        let count = numbers.len() / kind.strip_prefix("VEC").map_or(1, |width| width.parse().unwrap());
        self.push("accessors", json!({ "bufferView": view, "componentType": 5126, "count": count, "type": kind }))
    }

    /// Mesh 0 is red and has the members of `primitive`. Node 0 shows it, unless `members` has nodes. A blue square in
    /// the top right quarter, a little behind, and a speck at the bottom left hold the camera still.
    fn write(mut self, primitive: Value, members: Value) -> Folder {
        let flat = |color: [u8; 4]| json!({ "pbrMetallicRoughness": { "baseColorFactor": color }, "extensions": { "KHR_materials_unlit": {} } });
        let mesh =
            |material| json!({ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 5, "material": material }] });
        self.0["materials"] = json!([flat([1, 0, 0, 1]), flat([0, 0, 1, 1])]);
        self.0["meshes"] = json!([mesh(0), mesh(1)]);
        self.0["nodes"] = json!([{ "mesh": 0 }]);
        merge(&mut self.0["meshes"][0]["primitives"][0], primitive);
        merge(&mut self.0, members);
        self.push("nodes", json!({ "mesh": 1, "translation": [0, 0, -0.01] }));
        self.push("nodes", json!({ "mesh": 1, "translation": [-1, -1, -0.01], "scale": [0.01, 0.01, 1] }));
        with_picture(&[("a.gltf", &self.0.to_string())])
    }
}

fn merge(object: &mut Value, members: Value) {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
}

fn seen(folder: &Folder, options: &str) -> String {
    quarters(&folder.render(&format!("a.gltf {FRONT} {options}")))
}

#[test]
fn animations_follow_the_time_loop_and_can_be_chosen() {
    let mut file = Builder::new();
    let times = file.floats("SCALAR", &[0., 2., 4.]);
    let places = file.floats("VEC3", &[-1., 0., 0., -1., -1., 0., 0., -1., 0.]);
    let eased = file.floats(
        "VEC3",
        &[[-1., 0., 0.], [-1., -1., 0.], [0., -1., 0.]].map(|at| [[0.; 3], at, [0.; 3]]).as_flattened().concat(),
    );
    let turns = file.floats("VEC4", &[0., 0., 0., 1., 0., 0., 1., 0., 0., 0., 1., 0.]);
    let animation = |name, path, output, interpolation| {
        json!({ "name": name, "channels": [{ "target": { "node": 0, "path": path } }],
            "samplers": [{ "input": times, "output": output, "interpolation": interpolation }] })
    };
    let animations = [
        animation("hop", "translation", places, "STEP"),
        animation("glide", "translation", eased, "CUBICSPLINE"),
        animation("turn", "rotation", turns, "LINEAR"),
    ];
    let folder = file.write(json!({}), json!({ "animations": animations }));
    for (options, expected) in [
        ("--time 1.9", "RB--"),
        ("--time 2", "-BR-"),
        ("--time 5 --fps 1 --frames 2", "-BR-"),
        ("--animation none", "-R--"),
        ("--animation glide --time 3.7", "-B-R"),
        ("--animation 2 --time 3", "-BR-"),
    ] {
        assert_eq!(seen(&folder, options), expected, "{options}");
    }
    assert!(["RB--", "-B-R"].contains(&&*seen(&folder, "--animation turn --time 1")));
    folder.assert_refused("a.gltf --animation run", &["--animation run", "1 glide"]);
}

#[test]
fn morph_targets_and_every_set_of_weights_move_vertices() {
    let mut file = Builder::new();
    let left = file.floats("VEC3", &[-2., 0., 0.].repeat(4));
    let zeros = file.push("accessors", json!({ "componentType": 5126, "count": 4, "type": "VEC3" }));
    let [first, second, halves] =
        [[0.; 4], [1., 0., 0., 0.], [0.5, 0., 0., 0.]].map(|set| file.floats("VEC4", &set.repeat(4)));
    let attributes = json!({ "POSITION": 0, "JOINTS_0": first, "WEIGHTS_0": halves, "JOINTS_1": second, "WEIGHTS_1": halves, "_ID": 0 });
    let times = file.floats("SCALAR", &[0., 1., 2.]);
    let weights = file.floats("SCALAR", &[0., 0., 1., 0.5, 0., 0.]);
    let folder = file.write(
        json!({ "attributes": attributes, "targets": [{ "POSITION": zeros }, { "POSITION": left }] }),
        json!({
            "nodes": [{ "mesh": 0, "skin": 0, "translation": [9, 9, 9] }, {}, { "translation": [0, -2, 0] }],
            "skins": [{ "joints": [1, 2] }],
            "animations": [{
                "samplers": [{ "input": times, "output": weights }],
                "channels": [{ "target": { "path": "pointer", "extensions": { "KHR_animation_pointer": { "pointer": "/nodes/0/weights" } } } }],
            }],
        }),
    );
    assert_eq!([seen(&folder, ""), seen(&folder, "--time 1")], ["-B-R", "-BR-"]);
}

#[test]
fn instances_are_placed_and_what_is_not_read_is_named() {
    let mut file = Builder::new();
    let places = file.floats("VEC3", &[-1., 0., 0., 0., -1., 0.]);
    let node =
        json!({ "mesh": 0, "extensions": { "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": places } } } });
    let folder = file.write(
        json!({}),
        json!({ "nodes": [node], "extensionsUsed": ["EXT_mesh_gpu_instancing", "KHR_materials_sheen"] }),
    );
    assert_eq!(seen(&folder, ""), "RB-R");
    assert!(folder.ends_with(0, "render a.gltf --size 1x1").contains("drawn without KHR_materials_sheen\n"));
    let folder = Builder::new().write(json!({}), json!({ "extensionsRequired": ["EXT_novelty"] }));
    folder.assert_refused("a.gltf", &["needs the extension EXT_novelty"]);
}

#[test]
fn quantized_sparse_and_meshopt_positions_draw_as_plain_ones() {
    let corners: [[i16; 4]; 4] = [[-32767, 0, 0, 0], [0; 4], [-32767, 32767, 0, 0], [0, 32767, 0, 0]];
    let packed = meshopt::encode_vertex_buffer(&corners).unwrap();
    for form in ["quantized", "sparse", "meshopt"] {
        let mut file = Builder::new();
        let mut accessor =
            json!({ "componentType": 5122, "normalized": true, "count": 4.0, "type": "VEC3", "byteOffset": null });
        if form == "sparse" {
            let values = file.view(bytemuck::cast_slice(&[0, 2, 3].map(|at| &corners[at][..3]).concat()));
            let indices = json!({ "bufferView": file.view(&[0, 2, 3]), "componentType": 5121 });
            accessor["sparse"] = json!({ "count": 3, "indices": indices, "values": { "bufferView": values } });
        } else {
            let view = file.view(if form == "meshopt" { &packed } else { bytemuck::cast_slice(&corners) });
            let compression = json!({ "buffer": view, "byteLength": packed.len(), "byteStride": 8, "count": 4, "mode": "ATTRIBUTES" });
            file.0["bufferViews"][view]["byteStride"] = 8.into();
            file.0["bufferViews"][view]["extensions"]["EXT_meshopt_compression"] =
                (form == "meshopt").then_some(compression).into();
            accessor["bufferView"] = view.into();
        }
        let positions = file.push("accessors", accessor);
        assert_eq!(
            seen(&file.write(json!({ "attributes": { "POSITION": positions } }), json!({})), ""),
            "RB--",
            "{form}"
        );
    }
}

#[test]
fn a_draco_primitive_takes_the_place_of_its_accessors() {
    // A square from (-1, 0) to (0, 1), as Draco's own encoder writes it.
    let square =
        "RFJBQ08CAgEBAAAABAIAAgAAAR//AREB/wAAAQAJAwAAAgABAQADAwEgASADABCESqQAAAAAAP8AAAAAAIC/AAAAAAAAAAAAAIA/CA==";
    let mut file = Builder::new();
    let view = file.view(&BASE64_STANDARD.decode(square).unwrap());
    let packed = json!({ "KHR_draco_mesh_compression": { "bufferView": view, "attributes": { "POSITION": 0 } } });
    assert_eq!(seen(&file.write(json!({ "mode": 4, "extensions": packed }), json!({})), ""), "RB--");
}

#[test]
fn blended_pieces_are_drawn_from_back_to_front_on_either_side() {
    let veil = |color: [u8; 4]| {
        json!({ "pbrMetallicRoughness": { "baseColorFactor": color }, "alphaMode": "BLEND", "doubleSided": true,
            "extensions": { "KHR_materials_unlit": {} } })
    };
    let nodes = json!([{ "mesh": 0, "children": [1, 2] }, { "mesh": 1, "translation": [0, 0, -0.05] }, { "mesh": 2, "translation": [0, 0, -0.02] }]);
    let (json, buffer) = squares(nodes, json!([veil([1, 0, 0, 1]), veil([0, 1, 0, 1]), veil([0, 0, 1, 1])]));
    let folder = Folder::with(&[("a.gltf", &json.to_string())]);
    folder.write("a.bin", buffer);
    assert_eq!(seen(&folder, ""), "RRRR");
    assert_eq!(quarters(&folder.render("a.gltf --camera 180,0 --size 64x64")), "GGGG");
}

#[test]
fn each_map_has_its_own_coordinates_and_each_factor_counts() {
    let shifted = |offset: [f32; 2]| json!({ "KHR_texture_transform": { "offset": offset } });
    let black = json!({ "baseColorFactor": [0, 0, 0, 1], "baseColorTexture": { "index": 0, "extensions": shifted([0.5, 0.0]) } });
    let glowing =
        |map: Value| json!({ "pbrMetallicRoughness": black, "emissiveFactor": [1, 1, 1], "emissiveTexture": map });
    let matt = json!({ "metallicFactor": 0 });
    let glossy =
        json!({ "diffuseFactor": [0, 0, 0, 1], "glossinessFactor": 0.5, "specularGlossinessTexture": { "index": 0 } });
    let draw = |material: Value| {
        let (mut json, buffer) = squares(json!([{ "mesh": 0 }]), json!([material]));
        // The second set is the first upside down.
        json["accessors"]
            .as_array_mut()
            .unwrap()
            .push(json!({ "bufferView": 1, "componentType": 5126, "count": 4, "type": "VEC2" }));
        json["bufferViews"].as_array_mut().unwrap().push(json!({ "buffer": 0, "byteLength": 48, "byteStride": 12 }));
        json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_2"] = 2.into();
        let folder = with_picture(&[("a.gltf", &json.to_string())]);
        folder.write("a.bin", buffer);
        folder.render(&format!("a.gltf {FRONT}"))
    };
    for (material, expected) in [
        (glowing(json!({ "index": 0 })), "RGBW"),
        (glowing(json!({ "index": 0, "texCoord": 2 })), "BWRG"),
        (glowing(json!({ "index": 0, "texCoord": 2, "extensions": shifted([0.5, 0.0]) })), "WBGR"),
        (json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": glossy } }), "RGBW"),
    ] {
        assert_eq!(quarters(&draw(material.clone())), expected, "{material}");
    }
    let occluded = |strength| {
        draw(json!({ "pbrMetallicRoughness": matt, "occlusionTexture": { "index": 0, "strength": strength } }))
    };
    let plain = draw(json!({ "pbrMetallicRoughness": matt }));
    assert!(occluded(0) == plain && occluded(1) != plain);
}
