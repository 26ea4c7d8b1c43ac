//! Declares the built-in variables, constants and functions of older GLSL that a shader uses.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Stage;
use super::declarations::{self, global_names};
use super::rewrite::rename;
use super::token::{Token, generated};

const PARAGRAPHS: &str = include_str!("compatibility.glsl");

/// Puts first the paragraphs that are needed, and renames what they declare, as glslang reserves those names.
pub fn declare(tokens: &mut Vec<Token>, stage: Stage) {
    let own = FxHashSet::<Rc<str>>::from_iter(global_names(tokens).into_iter().map(Rc::from));
    let variables = declarations::find(tokens).into_iter().map(|declared| tokens[declared.name].text.clone());
    let own_anywhere = FxHashSet::from_iter(variables);
    let mut used = FxHashSet::from_iter(tokens.iter().map(|token| token.text.clone()));
    let mut renamed = FxHashSet::default();
    for paragraph in PARAGRAPHS.rsplit("\n\n").filter_map(|paragraph| for_stage(generated(paragraph), stage)) {
        let types = paragraph.windows(2).filter(|pair| pair[0].is("struct")).map(|pair| &*pair[1].text);
        let mut names = Vec::from_iter(global_names(&paragraph).into_iter().chain(types).map(Rc::<str>::from));
        // A name without the prefix is free for the shader to use as it likes.
        names.retain(|name| name.starts_with("gl_") || !own_anywhere.contains(name));
        // Some shaders declare these for themselves.
        if names.iter().any(|name| used.contains(name) && !own.contains(name)) {
            used.extend(paragraph.iter().map(|token| token.text.clone()));
            tokens.splice(0..0, paragraph);
        }
        renamed.extend(names.into_iter().filter(|name| used.contains(name)));
    }
    tokens.iter_mut().filter(|token| renamed.contains(&token.text)).for_each(rename);
}

fn for_stage(mut paragraph: Vec<Token>, stage: Stage) -> Option<Vec<Token>> {
    let only = match &*paragraph.first()?.text {
        "vertex" => Stage::Vertex,
        "fragment" => Stage::Fragment,
        _ => return Some(paragraph),
    };
    paragraph.remove(0);
    (only == stage).then_some(paragraph)
}
