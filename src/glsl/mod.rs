//! Compiles GLSL as people write it, in any version from 100 to 460, to SPIR-V.
//!
//! glslang takes only Vulkan's GLSL, so a shader goes through three steps: [`Preprocessor`] turns files into tokens,
//! `rewrite` brings the tokens to that dialect, and `glslang` compiles them. Each token remembers where the user wrote
//! it, so an error never points into generated text.

mod declarations;
mod glslang;
mod nesting;
mod preprocess;
mod rewrite;
mod source;
mod token;
mod words;

pub use nesting::{MAX_CHAIN, MAX_NESTING, check_nesting};
pub use preprocess::{Includes, Preprocessor, Unit, Version};
pub use rewrite::{DEFAULT_PREFIX, RENAMED_PREFIX};
pub use source::{Error, Source, Span};

use crate::cache::{Cache, Key};

/// The pipeline stage that a shader is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Vertex,
    Fragment,
}

/// Compiles a preprocessed shader.
///
/// The SPIR-V has only the locations and bindings that the source gives. Loose uniforms are gathered in one block, and
/// a vertex shader's position is converted to WebGPU's clip space, upside down, so that row 0 is OpenGL's bottom row.
/// glslang recurses on expressions: input near [`MAX_CHAIN`] needs a stack of tens of megabytes.
pub fn compile(unit: &Unit, stage: Stage, cache: &Cache) -> Result<Vec<u32>, Error> {
    nesting::check(&unit.tokens).map_err(|(span, message)| unit.error(span, message))?;
    let tokens = rewrite::to_vulkan(unit, stage);
    // With one token on each line, the line of glslang's complaint names the token.
    let mut text = rewrite::directives(unit);
    text.push_str("#line 1\n");
    for token in &tokens {
        text.push_str(&token.text);
        text.push('\n');
    }
    let make = || glslang::compile(&text, stage, false).map(|words| bytemuck::cast_slice(&words).to_vec());
    let bytes = cache.get_or_make(Key::of(&(&text, stage)), make);
    bytes.map(|bytes| bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect()).map_err(|complaint| {
        let token = complaint.line.and_then(|line| tokens.get(line.saturating_sub(1)).or(tokens.last()));
        let span = token.and_then(|token| token.span).or_else(|| complaint.at_end().then(|| unit.last_span())?);
        unit.error(span, complaint.message.replace(RENAMED_PREFIX, ""))
    })
}

/// Compiles again what [`compile`] has taken, so that each instruction names its file and line.
pub fn compile_with_lines(unit: &Unit, stage: Stage) -> Result<Vec<u32>, Error> {
    let mut text = rewrite::directives(unit) + "#extension GL_GOOGLE_cpp_style_line_directive : enable\n";
    let place = |token: &token::Token| token.span.map(|span| (span.source as usize, span.line));
    for tokens in rewrite::to_vulkan(unit, stage).chunk_by(|a, b| place(a) == place(b) || b.span.is_none()) {
        if let Some((source, line)) = place(&tokens[0]) {
            let name = unit.sources[source].name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
            text += &format!("#line {line} \"{name}\"\n");
        }
        text.extend(tokens.iter().flat_map(|token| [&*token.text, " "]).chain(["\n"]));
    }
    glslang::compile(&text, stage, true).map_err(|complaint| unit.error(None, complaint.message))
}
