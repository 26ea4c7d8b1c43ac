//! Macro definitions and their expansion, within a budget of tokens.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Fault;
use crate::glsl::token::{self, Token};
use crate::glsl::{MAX_NESTING, Span};

/// How many tokens reading and expanding one shader may handle.
const MAX_TOKENS: usize = 4_000_000;
/// The longest word that `##` may build, which is glslang's limit on a name.
const MAX_WORD: usize = 1024;

struct Macro {
    /// `None` for a macro that is used without brackets.
    parameters: Option<Vec<Rc<str>>>,
    body: Vec<Token>,
}

/// What is still to be scanned, last first.
enum Item {
    Token(Token),
    EndOfMacro(Rc<str>),
}

#[derive(Default)]
pub struct Macros {
    table: FxHashMap<Rc<str>, Rc<Macro>>,
    expanding: FxHashSet<Rc<str>>,
    argument_depth: usize,
    spent: usize,
    /// What `#line` has added to `__LINE__`.
    pub line_shift: i64,
}

impl Macros {
    pub fn has(&self, name: &str) -> bool {
        self.table.contains_key(name)
    }

    /// Defines `name` as a number, or undefines it.
    pub fn set(&mut self, name: &str, value: Option<u32>) {
        match value.map(|value| token::generated(&value.to_string())) {
            Some(body) => self.table.insert(name.into(), Rc::new(Macro { parameters: None, body })),
            None => self.table.remove(name),
        };
    }

    /// Takes what follows `#define`. A second definition replaces the first.
    pub fn define(&mut self, line: &[Token], span: Option<Span>) -> Result<(), Fault> {
        let (name, rest) =
            line.split_first().filter(|(name, _)| name.is_word()).ok_or((span, "a macro needs a name".into()))?;
        let (parameters, body) = match rest {
            [open, rest @ ..] if open.is("(") && !open.spaced => {
                let close = rest.iter().position(|token| !token.is_word() && !token.is(","));
                let close = close.filter(|&at| rest[at].is(")"));
                let close = close.ok_or((open.span, "a macro's parameters are names, closed by `)`".into()))?;
                let names = rest[..close].iter().filter(|token| token.is_word()).map(|token| token.text.clone());
                (Some(names.collect()), &rest[close + 1..])
            }
            _ => (None, rest),
        };
        self.table.insert(name.text.clone(), Rc::new(Macro { parameters, body: body.to_vec() }));
        Ok(())
    }

    pub fn spend(&mut self, tokens: usize, span: Option<Span>) -> Result<(), Fault> {
        self.spent += tokens;
        match self.spent > MAX_TOKENS {
            true => Err((span, format!("includes and macros expand past the limit of {MAX_TOKENS} tokens"))),
            false => Ok(()),
        }
    }

    pub fn expand(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>, Fault> {
        let mut output = Vec::with_capacity(tokens.len());
        let mut input: Vec<Item> = tokens.into_iter().rev().map(Item::Token).collect();
        while let Some(name) = self.next(&mut input) {
            if name.is("__LINE__") {
                let line = name.span.map_or(0, |span| i64::from(span.line) + self.line_shift);
                let line = token::generated(&line.to_string());
                output.extend(line.into_iter().map(|line| Token { span: name.span, ..line }));
                continue;
            }
            let stays = !name.is_word() || name.inert || ends_in_defined(&output);
            let found = if stays { None } else { self.table.get(&name.text).cloned() };
            let Some(found) = found.filter(|found| found.parameters.is_none() || opens_arguments(&input)) else {
                output.push(name);
                continue;
            };
            let arguments = match &found.parameters {
                Some(parameters) => self.arguments(&mut input, &name, parameters.len())?,
                None => Vec::new(),
            };
            let replacement = self.substitute(&found, &arguments, name.span)?;
            self.expanding.insert(name.text.clone());
            input.push(Item::EndOfMacro(name.text));
            input.extend(replacement.into_iter().rev().map(Item::Token));
        }
        Ok(output)
    }

    fn next(&mut self, input: &mut Vec<Item>) -> Option<Token> {
        loop {
            match input.pop()? {
                Item::EndOfMacro(name) => _ = self.expanding.remove(&name),
                Item::Token(mut token) => {
                    token.inert |= token.is_word() && self.expanding.contains(&token.text);
                    return Some(token);
                }
            }
        }
    }

    fn arguments(&mut self, input: &mut Vec<Item>, name: &Token, count: usize) -> Result<Vec<Vec<Token>>, Fault> {
        self.next(input);
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let unclosed = || (name.span, format!("the arguments of the macro `{}` are never closed", name.text));
            let token = self.next(input).ok_or_else(unclosed)?;
            self.spend(1, name.span)?;
            match (&*token.text, depth) {
                (")", 0) => break,
                (",", 0) => arguments.push(std::mem::take(&mut current)),
                (text, _) => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    current.push(token);
                }
            }
        }
        if count > 0 || !current.is_empty() {
            arguments.push(current);
        }
        match arguments.len() {
            given if given == count => Ok(arguments),
            given => Err((name.span, format!("the macro `{}` takes {count} arguments, not {given}", name.text))),
        }
    }

    /// The macro's body with its arguments in place. Its own tokens take the place where it was used.
    fn substitute(&mut self, found: &Macro, arguments: &[Vec<Token>], span: Option<Span>) -> Result<Vec<Token>, Fault> {
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::new();
        let mut left_is_empty = true;
        for (at, token) in found.body.iter().enumerate().filter(|(_, token)| !token.is("##")) {
            let glued_left = at > 0 && found.body[at - 1].is("##");
            let glued = glued_left || found.body.get(at + 1).is_some_and(|next| next.is("##"));
            let parameter = found.parameters.iter().flatten().position(|parameter| *parameter == token.text);
            let mut piece = match parameter {
                None => vec![Token { span, ..token.clone() }],
                Some(index) if glued || ends_in_defined(&output) => arguments[index].clone(),
                Some(index) => match &expanded[index] {
                    Some(done) => done.clone(),
                    None => expanded[index].insert(self.expand_argument(&arguments[index], span)?).clone(),
                },
            };
            self.spend(piece.len() + 1, span)?;
            if glued_left
                && !left_is_empty
                && let (Some(right), Some(left)) = (piece.first(), output.last())
            {
                let word = format!("{}{}", left.text, right.text);
                if word.len() > MAX_WORD {
                    return Err((span, format!("`##` builds a word longer than the limit of {MAX_WORD} letters")));
                }
                output.pop();
                piece.splice(..1, token::generated(&word).into_iter().map(|token| Token { span, ..token }));
            }
            left_is_empty = piece.is_empty() && (left_is_empty || !glued_left);
            output.extend(piece);
        }
        Ok(output)
    }

    fn expand_argument(&mut self, argument: &[Token], span: Option<Span>) -> Result<Vec<Token>, Fault> {
        if self.argument_depth == MAX_NESTING {
            return Err((span, format!("macros nest deeper than the limit of {MAX_NESTING}")));
        }
        self.argument_depth += 1;
        let expanded = self.expand(argument.to_vec());
        self.argument_depth -= 1;
        expanded
    }
}

/// Whether the next word is the operand of `defined`, which is a name and not a use of the macro.
fn ends_in_defined(tokens: &[Token]) -> bool {
    let before_bracket = tokens.split_last().filter(|(last, _)| last.is("(")).map_or(tokens, |(_, rest)| rest);
    before_bracket.last().is_some_and(|last| last.is("defined"))
}

fn opens_arguments(input: &[Item]) -> bool {
    let next = input.iter().rev().find(|item| matches!(item, Item::Token(_)));
    matches!(next, Some(Item::Token(token)) if token.is("("))
}
