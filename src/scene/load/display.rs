//! Passes that only show what a frame has left elsewhere.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::glsl::{self, Error};
use crate::scene::BLIT_LABEL;
use crate::scene::plan::{Filter, Input, Pass, Sampling, Source, Target};
use crate::scene::program::{Program, ResourceKind, StorageKind, Wgsl};

fn program(declarations: &str, body: &str) -> Result<Program, Error> {
    let text = format!(
        "{declarations}
        @group(1) @binding(0) var<uniform> resolution: vec2u;
        @fragment fn main(@builtin(position) place: vec4f) -> @location(0) vec4f {{ {body} }}"
    );
    Wgsl::parse(glsl::Source::new(BLIT_LABEL, &text))?.program(None, false)
}

fn pass(program: Program) -> Pass {
    Pass { is_display: true, ..Pass::of(Target::Image, program) }
}

/// Shows the nearest texel.
pub fn texture(source: Source) -> Result<Pass, Error> {
    let body = "return textureLoad(shown, vec2u(place.xy) * textureDimensions(shown) / resolution, 0);";
    let mut pass = pass(program("@group(0) @binding(0) var shown: texture_2d<f32>;", body)?);
    pass.draws[0].inputs.insert("shown".into(), Input { source, sampling: Sampling::clamped(Filter::Nearest) });
    Ok(pass)
}

/// Shows the buffers that are written, one after another, with four bytes in each pixel. What is past the last pixel
/// starts again at the first and is added to it, so that a snapshot covers all.
pub fn buffers(kernels: &[Program]) -> Result<Pass, Error> {
    let written = kernels.iter().flat_map(Program::storage).filter(|storage| storage.is_written());
    let buffers = written.filter(|storage| matches!(storage.kind, StorageKind::Buffer { .. }));
    let names = Vec::from_iter(BTreeSet::from_iter(buffers.map(|storage| &storage.name)));
    let mut declarations = String::new();
    let mut body = String::from("var at = u32(place.y) * resolution.x + u32(place.x); var word = 0u;");
    for number in 0..names.len() {
        _ = write!(declarations, "@group(0) @binding({number}) var<storage> words{number}: array<u32>;");
        _ = write!(
            body,
            "for (; at < arrayLength(&words{number}); at += resolution.x * resolution.y) {{
                word += words{number}[at];
            }}
            at -= arrayLength(&words{number});"
        );
    }
    let mut program = program(&declarations, &(body + "return unpack4x8unorm(word);"))?;
    for resource in &mut program.resources {
        if let ResourceKind::Storage(storage) = &mut resource.kind {
            storage.name.clone_from(names[resource.binding as usize]);
        }
    }
    Ok(pass(program))
}
