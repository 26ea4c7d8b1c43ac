//! Scenes, through `nagapipe render` and `nagapipe view`. A shader that checks itself draws green.

mod bad_input;
mod compute;
mod dialects;
mod glsl;
mod gltf;
mod media;
mod meshes;
mod outputs;
mod saved_variants;
mod shadertoy;
mod view;
mod viewer;
mod wgsl;

use serde_json::{Value, json};

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];
const WHITE: [u8; 4] = [255; 4];

/// A square that faces +z, with texture coordinates.
const SQUARE_OBJ: &str = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";

/// A Shadertoy that is green where `condition` holds.
fn toy(condition: &str) -> String {
    format!("void mainImage(out vec4 c, vec2 p) {{ c = ({condition}) ? vec4(0, 1, 0, 1) : vec4(1, 0, 0, 1); }}")
}

/// A pass of an export in the site's form.
fn pass(kind: &str, id: &str, code: &str, inputs: &[Value]) -> Value {
    json!({ "type": kind, "code": code, "inputs": inputs, "outputs": [{ "id": id }] })
}

fn input(channel: u32, kind: &str, id_or_file: &str, filter: &str) -> Value {
    let sampler = json!({ "filter": filter, "wrap": "clamp", "vflip": "true" });
    json!({ "channel": channel, "type": kind, "id": id_or_file, "filepath": id_or_file, "sampler": sampler })
}

fn export(passes: &[Value]) -> String {
    serde_json::to_string_pretty(&json!({ "renderpass": passes })).unwrap()
}
