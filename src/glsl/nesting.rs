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
    check_trees(tokens)
}

/// glslang and naga walk a type or a constant as a tree, so a few lines that each hold two of the last would take days.
fn check_trees(tokens: &[Token]) -> Result<(), (Option<Span>, String)> {
    let declarations = Vec::from_iter((0..tokens.len()).filter_map(|at| declaration(&tokens[at..])));
    let mut sizes: FxHashMap<&str, usize> = FxHashMap::default();
    // WGSL may use a name before it declares it. What still grows after this is a cycle, which the compiler refuses.
    for _ in 0..MAX_NESTING {
        let mut grew = false;
        for declaration in &declarations {
            let (name, size) = (&declaration[1], members(declaration, &sizes));
            if size > MAX_MEMBERS {
                let cause = format!("this and what is in it have more members than the limit of {MAX_MEMBERS}");
                return Err((name.span, cause));
            }
            let known = sizes.entry(&name.text).or_default();
            grew |= size > *known;
            *known = size.max(*known);
        }
        if !grew {
            break;
        }
    }
    Ok(())
}
/// The struct, or WGSL's alias or constant, that `tokens` start with.
fn declaration(tokens: &[Token]) -> Option<&[Token]> {
    let [keyword, _, next, ..] = tokens else { return None };
    let end = match (&*keyword.text, &*next.text) {
        ("struct", "{") => "}",
        ("alias" | "const", "=" | ":") => ";",
        _ => return None,
    };
    Some(&tokens[..1 + tokens[1..].iter().position(|token| token.is(end) || token.text == keyword.text)?])
}

fn members(declaration: &[Token], sizes: &FxHashMap<&str, usize>) -> usize {
    let size = |word: &Token| sizes.get(&*word.text).copied().unwrap_or(0);
    let body = &declaration[2..];
    if !declaration[0].is("struct") {
        let is_whole = |at: &usize| body.get(at + 1).is_none_or(|next| !next.is("[") && !next.is("."));
        let inner: usize = (0..body.len()).filter(is_whole).map(|at| size(&body[at])).sum();
        return inner + usize::from(body.iter().any(|token| token.is("array")));
    }
    let (mut total, mut inner) = (0, 0);
    for pair in body.windows(2) {
        match (&*pair[0].text, &*pair[1].text) {
            (_, "," | ";") => total += 1 + inner,
            // A type follows.
            ("{" | ";" | ":" | "<", _) => inner = size(&pair[1]),
            _ => {}
        }
    }
    // WGSL's last member needs no comma.
    total + if body.last().is_some_and(|last| last.is(";") || last.is(",")) { 0 } else { inner }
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

    #[test]
    fn trees_that_double_are_refused_in_any_order_and_through_any_name() {
        let levels: [fn(u32, u32) -> String; 4] = [
            |n, m| format!("struct S{n} {{ S{m} a, b; }};"),
            |n, m| format!("struct S{n} {{ a: S{m}, b: array<S{m}, 1> }}"),
            |n, m| format!("struct S{n} {{ a: A{m}, b: A{m} }} alias A{m} = S{m};"),
            |n, m| format!("const c{n} = array(c{m}, c{m});"),
        ];
        for level in levels {
            let tree = |depth: u32| String::from_iter((0..depth).rev().map(|at| level(at + 1, at)));
            assert!(passes(tree(8)) && !passes(tree(20)), "{}", level(1, 0));
        }
        assert!(passes("struct hit { vec3 ray, n; }; struct ray { float hit, t; };".into()));
    }
}
