//! Refuses source that nests so deeply that a recursive compiler would run out of stack.

use super::token::{self, Token};
use super::{Error, Source, Span};

/// How deep brackets, macro arguments and includes may nest.
pub const MAX_NESTING: usize = 256;
/// How many operators one expression, or `else` branches one statement, may chain.
pub const MAX_CHAIN: usize = 4096;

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
