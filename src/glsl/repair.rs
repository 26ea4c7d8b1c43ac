//! Mends what OpenGL's drivers take and glslang does not, where only glslang's complaint shows the need.

use super::declarations::closers;
use super::rewrite::{RENAMED_PREFIX, rename};
use super::token::{Token, generated};
use super::words::{OLD_FUNCTIONS, lists};

/// Changes the tokens, given the index of the one that was complained of. `None` if there is nothing to change.
type Repair = fn(&mut Vec<Token>, usize) -> Option<()>;

const REPAIRS: [(&str, Repair); 4] = [
    ("global const initializers must be constant", drop_const),
    ("overloaded functions must have the same", hide_built_in),
    ("no matching overloaded function", call_built_in),
    ("': redefinition", nest_body),
];

/// Whether the tokens were changed, and are worth another try.
pub fn attempt(tokens: &mut Vec<Token>, at: usize, complaint: &str) -> bool {
    REPAIRS.iter().any(|(phrase, repair)| complaint.contains(phrase) && repair(tokens, at).is_some())
}

/// glslang cannot evaluate `inverse`, `transpose` and some others, so such a constant becomes a variable.
fn drop_const(tokens: &mut Vec<Token>, at: usize) -> Option<()> {
    let start = tokens[..at].iter().rposition(|token| token.is("const") || token.is(";"))?;
    tokens[start].is("const").then(|| _ = tokens.remove(start))
}

/// A function that is defined like a built-in one takes its place.
#[expect(clippy::ptr_arg, reason = "it is a `Repair`")]
fn hide_built_in(tokens: &mut Vec<Token>, at: usize) -> Option<()> {
    let name = tokens[tokens[..at].iter().rposition(|token| token.is("("))?.checked_sub(1)?].text.clone();
    if name.starts_with(RENAMED_PREFIX) {
        return None;
    }
    tokens.iter_mut().filter(|token| token.text == name).for_each(rename);
    Some(())
}

/// A call that none of the shader's own functions of that name fits is one of the built-in function.
#[expect(clippy::ptr_arg, reason = "it is a `Repair`")]
fn call_built_in(tokens: &mut Vec<Token>, at: usize) -> Option<()> {
    let closers = closers(tokens);
    let open = (1..at).find(|&open| tokens[open].is("(") && closers[open] == at)?;
    let name = tokens[open - 1].text.strip_prefix(RENAMED_PREFIX)?;
    let modern = OLD_FUNCTIONS.iter().find(|(_, old)| lists(old, name)).map_or(name, |(new, _)| new);
    tokens[open - 1].text = modern.into();
    Some(())
}

/// In WebGL 1 a local may hide a parameter, as a function's body is a scope of its own.
fn nest_body(tokens: &mut Vec<Token>, at: usize) -> Option<()> {
    let depths = tokens.iter().scan(0, |depth, token| Some(std::mem::replace(depth, *depth + token.nesting())));
    let outside: Vec<usize> = depths.enumerate().filter(|(_, depth)| *depth == 0).map(|(index, _)| index).collect();
    let open = outside.iter().copied().rfind(|&index| index < at).filter(|&open| tokens[open].is("{"))?;
    let end = outside.into_iter().find(|&index| index > open).unwrap_or(tokens.len());
    if tokens[open + 1].is("{") {
        return None;
    }
    tokens.splice(end..end, generated("}"));
    tokens.splice(open..open, generated("{"));
    Some(())
}
