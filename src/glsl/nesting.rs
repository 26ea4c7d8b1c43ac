//! Refuses source that nests so deeply that a recursive compiler would run out of stack or time.

use rustc_hash::FxHashMap;

use super::token::{self, Token};
use super::{Error, Source, Span};

/// How deep brackets, macro arguments and includes may nest.
pub const MAX_NESTING: usize = 256;
/// How many operators one expression, or `else` branches one statement, may chain.
pub const MAX_CHAIN: usize = 4096;
/// How many members a struct may have, with those of its members.
const MAX_MEMBERS: usize = 65_536;

/// Checks a source that needs no preprocessing. The syntax that matters here is the same in WGSL.
pub fn check_nesting(source: &Source) -> Result<(), Error> {
    let tokens: Vec<Token> = token::lines(&source.text, Some(0)).into_iter().flatten().collect();
    check(&tokens).map_err(|(span, message)| Error::at(source, span, message))
}

/// What is inside one pair of brackets.
#[derive(Default)]
struct Level {
    operators: usize,
    branches: usize,
    /// Commas here separate arguments or declarators, which do not nest.
    list: bool,
}

pub(super) fn check(tokens: &[Token]) -> Result<(), (Option<Span>, String)> {
    let (mut outer, mut level) = (Vec::new(), Level { list: true, ..Level::default() });
    for (at, token) in tokens.iter().enumerate() {
        let follows = |test: fn(&Token) -> bool| at > 0 && test(&tokens[at - 1]);
        match &*token.text {
            "(" | "[" | "{" => {
                level.operators += 1;
                let list = token.is("{") || follows(|last| last.is_word() || last.is("]") || last.is(">"));
                outer.push(std::mem::replace(&mut level, Level { list, ..Level::default() }));
            }
            ")" | "]" | "}" => {
                level = outer.pop().unwrap_or_default();
                level.operators *= usize::from(!token.is("}"));
            }
            ";" | ":" if level.list => level.operators = 0,
            "," if level.list && !outer.is_empty() => level.operators = 0,
            "else" => level.branches += 1,
            "if" if !follows(|last| last.is("else")) => level.branches = 0,
            _ if token.kind == token::Kind::Punctuation => level.operators += 1,
            _ => continue,
        }
        if outer.len() > MAX_NESTING {
            return Err((token.span, format!("brackets nest deeper than the limit of {MAX_NESTING}")));
        }
        if outer.iter().chain([&level]).map(|level| level.operators + level.branches).sum::<usize>() > MAX_CHAIN {
            return Err((token.span, format!("operators or branches nest deeper than the limit of {MAX_CHAIN}")));
        }
    }
    check_structs(tokens)
}

/// glslang and naga walk a type as a tree, so a few lines of structs that each hold two of the last would take days.
fn check_structs(tokens: &[Token]) -> Result<(), (Option<Span>, String)> {
    let mut sizes: FxHashMap<&str, usize> = FxHashMap::default();
    for (at, _) in tokens.iter().enumerate().filter(|(_, token)| token.is("struct")) {
        let Some(name) = tokens.get(at + 1) else { break };
        let (mut total, mut inner) = (0, 0);
        for token in tokens[at + 1..].iter().take_while(|token| !token.is("}") && !token.is("struct")) {
            match &*token.text {
                "," => total += 1 + inner,
                ";" => total += 1 + std::mem::take(&mut inner),
                ":" | "{" => inner = 0,
                word => inner = inner.max(sizes.get(word).copied().unwrap_or(0)),
            }
        }
        // WGSL's last member needs no comma.
        total += inner;
        if total > MAX_MEMBERS {
            let cause = format!("this struct and those in it have more members than the limit of {MAX_MEMBERS}");
            return Err((name.span, cause));
        }
        let size = sizes.entry(&name.text).or_default();
        *size = total.max(*size);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(text: String) -> bool {
        check(&token::generated(&text)).is_ok()
    }

    #[test]
    fn long_lists_pass_and_long_chains_do_not() {
        assert!(passes(format!("float a[] = float[]({}0.);", "-1., ".repeat(3 * MAX_CHAIN))));
        assert!(passes("void f() { if (a) b = 1; else b = 2; }".repeat(3 * MAX_CHAIN)));
        assert!(!passes(format!("float a = {}0.;", "1. + ".repeat(MAX_CHAIN + 1))));
        assert!(!passes("if (a) {} else ".repeat(MAX_CHAIN + 1)));
        assert!(!passes("(".repeat(MAX_NESTING + 1)));
    }
}
