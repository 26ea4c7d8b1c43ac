//! Writes the vertex shader for a fragment shader that comes without one. It is WGSL, so it costs no run of glslang.

use std::fmt::Write;

use super::Varying;
use crate::glsl::Source;
use crate::scene::dialect::{self, Attribute, Language, Meaning};
use crate::scene::{BUILT_IN, Origin};

/// What the fragment shader is drawn on.
#[derive(Clone, Copy)]
pub struct Setting {
    pub origin: Origin,
    pub language: Language,
    pub mesh: bool,
    /// A binding in group 0 that the fragment shader leaves free.
    pub free_binding: u32,
}

/// Gives each of `inputs`, which have locations, what its name asks for. An error is the name of one that is unknown.
pub fn generate(inputs: &[Varying], setting: Setting) -> Result<Source, String> {
    let (mut members, mut stores) = (String::new(), String::new());
    for input in inputs {
        let value = match attribute(input, setting).ok_or_else(|| input.name.clone())? {
            Attribute::Position => "vec4f(position, 1)",
            Attribute::Normal => "vec4f(normal, 0)",
            Attribute::Uv | Attribute::SecondUv => "vec4f(uv, 0, 1)",
            Attribute::InLight => "(scene.u_lightMatrix * vec4f(position, 1))",
            Attribute::Color => "color",
            Attribute::Surface => "vec4f((uv - 0.5) * scene.u_resolution / scene.u_resolution.y, 0, 1)",
        };
        let (ty, swizzle) =
            (["f32", "vec2f", "vec3f", "vec4f"][input.components as usize - 1], &"xyzw"[..input.components as usize]);
        for location in (input.location.unwrap_or(0)..).take(input.count as usize) {
            _ = write!(members, "@location({location}) {} v{location}: {ty}, ", input.interpolation);
            _ = write!(stores, "out.v{location} = {value}.{swizzle}; ");
        }
    }
    let (parameters, start) = match (setting.mesh, setting.origin) {
        (true, _) => (
            "@location(0) position: vec3f, @location(1) normal: vec3f,
            @location(2) uv: vec2f, @location(3) color: vec4f",
            "let clip = scene.u_modelViewProjectionMatrix * vec4f(position, 1);".into(),
        ),
        (false, origin) => {
            // Either way the triangle faces the front, and `uv` is 0 at the origin.
            let (corner, flip) = if origin == Origin::TopLeft { ("yx", -1) } else { ("xy", 1) };
            let start = format!(
                "let uv = vec2f(vec2u(index << 1, index) & vec2u(2)).{corner};
                let position = vec3f((2 * uv - 1) * vec2f(1, {flip}), 0);
                let normal = vec3f(0, 0, 1); let color = vec4f(1); let clip = vec4f(position, 1);"
            );
            ("@builtin(vertex_index) index: u32", start)
        }
    };
    let clip = match setting.origin {
        Origin::TopLeft => "clip",
        Origin::BottomLeft => "vec4f(clip.x, -clip.y, 0.5 * (clip.z + clip.w), clip.w)",
    };
    let text = format!(
        "struct Scene {{ u_modelViewProjectionMatrix: mat4x4f, u_lightMatrix: mat4x4f, u_resolution: vec2f }}
        @group(0) @binding({}) var<uniform> scene: Scene;
        struct Out {{ @builtin(position) clip: vec4f, {members} }}
        @vertex fn main({parameters}) -> Out {{ {start} var out: Out; out.clip = {clip}; {stores} return out; }}",
        setting.free_binding
    );
    Ok(Source::new(format!("{BUILT_IN}vertex shader"), &text))
}

fn attribute(input: &Varying, setting: Setting) -> Option<Attribute> {
    let by_location = || Attribute::OF_MESH[..4].get(input.location? as usize).copied();
    let found = match dialect::meaning(&input.name, setting.language) {
        Some(Meaning::Attribute(attribute)) => Some(attribute),
        // Texture coordinates go by more names than can be listed.
        _ if input.components == 2 => Some(Attribute::Uv),
        _ => by_location().filter(|_| setting.mesh && (setting.language == Language::Wgsl || input.name.is_empty())),
    };
    found.filter(|_| input.is_float && (1..=4).contains(&input.components))
}
