//! Finds the declarations in a preprocessed shader, without parsing expressions.
//!
//! No expression has two words in a row, so a word that follows another, perhaps after array brackets, is being
//! declared. Malformed input gives fewer declarations and no error: glslang will say what is wrong.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::token::Token;
use super::words::QUALIFIERS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Global,
    /// In a struct or an interface block.
    Member,
    /// With the index of the `{` of the function's body, if it has one.
    Parameter {
        body: Option<usize>,
    },
    /// `repeated` if a loop may reach it more than once in a call.
    Local {
        repeated: bool,
    },
}

/// One declared name. All numbers are indices of tokens.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub scope: Scope,
    pub qualifiers: Range<usize>,
    pub ty: Range<usize>,
    pub name: usize,
    /// Past the array brackets after the name.
    pub end: usize,
    /// After the `=`.
    pub initialiser: Option<Range<usize>>,
    pub function: bool,
}

impl Declaration {
    pub fn has(&self, qualifier: &str, tokens: &[Token]) -> bool {
        tokens[self.qualifiers.clone()].iter().any(|token| token.is(qualifier))
    }
}

pub fn global_names(tokens: &[Token]) -> FxHashSet<&str> {
    let globals = find(tokens).into_iter().filter(|declaration| declaration.scope == Scope::Global);
    globals.map(|declaration| &*tokens[declaration.name].text).collect()
}

pub fn find(tokens: &[Token]) -> Vec<Declaration> {
    let scanner = Scanner { tokens, closers: closers(tokens) };
    let mut found = Vec::new();
    // The scopes around the current token, each with the index where it ends.
    let mut scopes: Vec<(Scope, usize)> = Vec::new();
    let mut loop_seen = false;
    for (at, token) in tokens.iter().enumerate() {
        while scopes.pop_if(|(_, end)| *end <= at).is_some() {}
        let scope = scopes.last().map_or(Scope::Global, |(scope, _)| *scope);
        let behind = |count: usize| at.checked_sub(count).map_or("", |index| &tokens[index].text);
        let after = scanner.closers[at] + 1;
        match &*token.text {
            "for" | "while" | "do" => loop_seen = true,
            "{" if behind(1) == "struct" || behind(2) == "struct" || scope == Scope::Global && behind(1) != ")" => {
                scopes.push((Scope::Member, after));
                if behind(2) == "struct" {
                    scanner.declarators(scope, at - 1..at, after, &mut found);
                }
            }
            "(" if scope == Scope::Global => {
                scopes.push((Scope::Parameter { body: (scanner.text(after) == "{").then_some(after) }, after));
            }
            "{" | "(" if !matches!(scope, Scope::Parameter { .. } | Scope::Member) => {
                loop_seen &= scope != Scope::Global;
                scopes.push((Scope::Local { repeated: loop_seen }, after));
            }
            "return" | "else" | "case" => {}
            word if token.is_word() && !QUALIFIERS.contains(&word) && behind(1) != "." => {
                let end = scanner.skip_arrays(at + 1);
                scanner.declarators(scope, at..end, end, &mut found);
            }
            _ => {}
        }
    }
    found
}

/// For each opening bracket, the index of its partner, or of the last token. Other tokens have their own index.
pub fn closers(tokens: &[Token]) -> Vec<usize> {
    let (mut closers, mut open): (Vec<usize>, Vec<usize>) = ((0..tokens.len()).collect(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match token.nesting() {
            1 => {
                closers[at] = tokens.len() - 1;
                open.push(at);
            }
            -1 => open.pop().into_iter().for_each(|opener| closers[opener] = at),
            _ => {}
        }
    }
    closers
}

struct Scanner<'a> {
    tokens: &'a [Token],
    closers: Vec<usize>,
}

impl Scanner<'_> {
    fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    fn skip_arrays(&self, mut at: usize) -> usize {
        while self.text(at) == "[" {
            at = self.closers[at] + 1;
        }
        at
    }

    /// Records the names, if any, that are declared with the type `ty` from `name` on.
    fn declarators(&self, scope: Scope, ty: Range<usize>, mut name: usize, found: &mut Vec<Declaration>) {
        while self.tokens.get(name).is_some_and(Token::is_word) {
            let end = self.skip_arrays(name + 1);
            let mut next = end;
            match self.text(end) {
                "=" => {
                    while !matches!(self.text(next), "," | ";" | ")" | "}" | "") {
                        next = self.closers[next] + 1;
                    }
                }
                "," | ";" | ")" | "(" => {}
                _ => return,
            }
            let qualifiers =
                self.tokens[..ty.start].iter().rev().take_while(|token| QUALIFIERS.contains(&&*token.text));
            found.push(Declaration {
                scope,
                qualifiers: ty.start - qualifiers.count()..ty.start,
                ty: ty.clone(),
                name,
                end,
                initialiser: (next > end).then_some(end + 1..next),
                function: self.text(end) == "(",
            });
            if self.text(next) != "," || matches!(scope, Scope::Parameter { .. }) {
                return;
            }
            name = next + 1;
        }
    }
}
