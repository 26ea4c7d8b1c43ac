//! Mends what OpenGL's drivers take and glslang does not, where only glslang's refusal shows the need.
//!
//! A repair is chosen by the token that was refused, and never by the words of the complaint. One that was not called
//! for leaves the shader as wrong as it was.

use super::declarations::{self, Declaration, Scope, closers};
use super::rewrite::{RENAMED_PREFIX, rename};
use super::token::{Token, generated};
use super::words::{OLD_FUNCTIONS, lists};

/// The token that glslang has stopped at, and what surrounds it.
struct Refusal<'a> {
    tokens: &'a mut Vec<Token>,
    at: usize,
    declarations: Vec<Declaration>,
    closers: Vec<usize>,
}

/// Whether the tokens were changed, and are worth another try. `at` is the index of the one that was refused.
pub fn attempt(tokens: &mut Vec<Token>, at: usize) -> bool {
    let mut refusal = Refusal { declarations: declarations::find(tokens), closers: closers(tokens), tokens, at };
    let repairs = [Refusal::call_built_in, Refusal::drop_const, Refusal::hide_built_in, Refusal::nest_body];
    repairs.iter().any(|repair| repair(&mut refusal).is_some())
}

impl Refusal<'_> {
    /// A call that none of the shader's own functions of that name fits is one of the built-in function.
    fn call_built_in(&mut self) -> Option<()> {
        let open = (1..self.at).find(|&open| self.tokens[open].is("(") && self.closers[open] == self.at)?;
        if self.declarations.iter().any(|declared| declared.name == open - 1) {
            return None;
        }
        let callee = &mut self.tokens[open - 1];
        let name = callee.text.strip_prefix(RENAMED_PREFIX)?;
        let modern = OLD_FUNCTIONS.iter().find(|(_, old)| lists(old, name)).map_or(name, |(new, _)| new);
        callee.text = modern.into();
        Some(())
    }

    /// glslang cannot evaluate `inverse`, `transpose` and some others, so such a constant becomes a variable.
    fn drop_const(&mut self) -> Option<()> {
        let is_refused = |declared: &&Declaration| {
            declared.initialiser.as_ref().is_some_and(|value| (declared.name..=value.end).contains(&self.at))
        };
        let declared = self.declarations.iter().filter(|declared| declared.scope == Scope::Global).find(is_refused)?;
        let qualifier = declared.qualifiers.clone().find(|&at| self.tokens[at].is("const"))?;
        self.tokens.remove(qualifier);
        Some(())
    }

    /// A function that is defined like a built-in one takes its place.
    fn hide_built_in(&mut self) -> Option<()> {
        let mut functions = self.declarations.iter().filter(|declared| declared.function);
        let declared = functions.find(|declared| (declared.end..=self.closers[declared.end] + 1).contains(&self.at))?;
        let name = self.tokens[declared.name].text.clone();
        if name.starts_with(RENAMED_PREFIX) || &*name == "main" {
            return None;
        }
        self.tokens.iter_mut().filter(|token| token.text == name).for_each(rename);
        Some(())
    }

    /// In WebGL 1 a local may hide a parameter, as a function's body is a scope of its own.
    fn nest_body(&mut self) -> Option<()> {
        let local = self.declarations.iter().find(|declared| (declared.name..=declared.end).contains(&self.at))?;
        let hidden_in = |declared: &Declaration| match declared.scope {
            Scope::Parameter { body } if self.tokens[declared.name].text == self.tokens[local.name].text => {
                body.filter(|&open| (open..self.closers[open]).contains(&self.at))
            }
            _ => None,
        };
        let open = self.declarations.iter().find_map(hidden_in)?;
        let close = self.closers[open];
        if self.closers[open + 1] + 1 == close && self.tokens[open + 1].is("{") {
            return None;
        }
        self.tokens.splice(close..close, generated("}"));
        self.tokens.splice(open..open, generated("{"));
        Some(())
    }
}
