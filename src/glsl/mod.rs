//! Compiles GLSL as people write it, in any version from 100 to 460, to SPIR-V.
//!
//! glslang takes only Vulkan's GLSL, so a shader goes through three steps: [`Preprocessor`] turns files into tokens,
//! `rewrite` brings the tokens to that dialect, and `glslang` compiles them, again after each `repair`. Each token
//! remembers where the user wrote it, so an error never points into generated text.

mod compatibility;
mod declarations;
mod glslang;
mod nesting;
mod preprocess;
mod repair;
mod rewrite;
mod source;
mod token;
mod unroll;
mod words;

pub use nesting::{MAX_CHAIN, MAX_NESTING, check_nesting};
pub use preprocess::{Includes, Preprocessor, Unit, Version};
pub use rewrite::{DEFAULT_PREFIX, RENAMED_PREFIX};
pub use source::{Error, Source, Span};

use self::token::Token;
use crate::cache::Cache;

const MAX_REPAIRS: usize = 1000;

/// The pipeline stage that a shader is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

/// Compiles a preprocessed shader.
///
/// The SPIR-V has only the locations and bindings that the source gives. Loose uniforms are gathered in one block, and
/// a vertex shader's position is converted to WebGPU's clip space, upside down, so that row 0 is OpenGL's bottom row.
/// glslang recurses on expressions: input near [`MAX_CHAIN`] needs a stack of tens of megabytes.
pub fn compile(unit: &Unit, stage: Stage, cache: &Cache) -> Result<Vec<u32>, Error> {
    accepted(unit, stage, cache).map(|(words, ..)| words)
}

/// The SPIR-V, and the tokens and the version that glslang made it from.
///
/// Drivers allow in any version what glslang has only from 4.00 on, such as an `int` for a `uint`, so the latest is
/// tried last. The error is that of the first try which got furthest.
fn accepted(unit: &Unit, stage: Stage, cache: &Cache) -> Result<(Vec<u32>, Vec<Token>, u32), Error> {
    nesting::check(&unit.tokens).map_err(|(span, message)| unit.error(span, message))?;
    let rewritten = rewrite::to_vulkan(unit, stage);
    let first = rewrite::version(unit, stage);
    let mut furthest: Option<(usize, Error)> = None;
    for version in [first].into_iter().chain((first < rewrite::LATEST).then_some(rewrite::LATEST)) {
        let directives = rewrite::directives(unit, version);
        let mut tokens = rewritten.clone();
        for _ in 0..=MAX_REPAIRS {
            // With one token on each line, the line of glslang's complaint names the token.
            let mut text = format!("{directives}#line 1\n");
            text.extend(tokens.iter().flat_map(|token| [&*token.text, "\n"]));
            let complaint = match glslang::compile_cached(&text, stage, cache) {
                Ok(words) => return Ok((words, tokens, version)),
                Err(complaint) => complaint,
            };
            let at = complaint.line.map(|line| line.saturating_sub(1)).filter(|&at| at < tokens.len());
            let left = at.map_or(0, |at| tokens.len() - at);
            if furthest.as_ref().is_none_or(|(least, _)| left < *least) {
                furthest = Some((left, blame(unit, at.and_then(|at| tokens[at].span), &complaint.message)));
            }
            if !at.is_some_and(|at| repair::attempt(&mut tokens, at)) {
                break;
            }
        }
    }
    Err(furthest.expect("a version was tried").1)
}

/// How the linker's complaints of a function begin, and what they mean.
const OF_FUNCTIONS: [(&str, &str); 2] = [
    ("Recursion detected: ", "leads to a call of itself, and GLSL has no recursion"),
    ("No function definition (body) found: ", "is called, but has no body"),
];

/// A complaint that is not at a token of the user's may mean that their text ended in the middle of something.
fn blame(unit: &Unit, span: Option<Span>, complaint: &str) -> Error {
    let complaint = complaint.replace(RENAMED_PREFIX, "");
    for (start, meaning) in OF_FUNCTIONS {
        if let Some((name, _)) = complaint.split_once(start).and_then(|(_, rest)| rest.split_once('(')) {
            return unit.error_at(name, format!("`{name}` {meaning}"));
        }
    }
    let written = || unit.tokens.iter().filter(|token| token.span.is_some());
    let mut open = Vec::new();
    written().for_each(|token| match token.nesting() {
        1 => open.push(token),
        -1 => _ = open.pop(),
        _ => {}
    });
    match (span, open.pop()) {
        (None, Some(bracket)) => unit.error(bracket.span, format!("this `{}` is never closed", bracket.text)),
        (None, None) if complaint.starts_with("syntax error") => unit
            .error(written().next_back().and_then(|last| last.span), "the shader ends in the middle of a declaration"),
        // Its parser's stack has a fixed size.
        _ if complaint == "memory exhausted" => {
            unit.error(span, "branches or operators nest past the limit of GLSL's parser")
        }
        _ => unit.error(span, complaint),
    }
}

/// Compiles again what [`compile`] has taken, so that each instruction names its file and line.
pub fn compile_with_lines(unit: &Unit, stage: Stage) -> Result<Vec<u32>, Error> {
    let (_, tokens, version) = accepted(unit, stage, &Cache::new(&crate::settings::Cache::Off))?;
    let mut text = rewrite::directives(unit, version) + "#extension GL_GOOGLE_cpp_style_line_directive : enable\n";
    let place = |token: &Token| token.span.map(|span| (span.source as usize, span.line));
    for tokens in tokens.chunk_by(|a, b| place(a) == place(b) || b.span.is_none()) {
        if let Some((source, line)) = place(&tokens[0]) {
            let name = unit.sources[source].name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
            text += &format!("#line {line} \"{name}\"\n");
        }
        text.extend(tokens.iter().flat_map(|token| [&*token.text, " "]).chain(["\n"]));
    }
    glslang::compile(&text, stage, true).map_err(|complaint| unit.error(None, complaint.message))
}
