//! Turns a run-time index into an array of samplers into a choice of constant ones, as each element is bound alone.
//!
//! A sampler can only be an argument, so the call around it is repeated: `f(s[i])` becomes
//! `(n = int(i), n == 0 ? f(s[0]) : f(s[1]))`.

use super::declarations::{self, closers};
use super::token::{Kind, Token, generated};

/// Calls that take several such arguments multiply, so the work stops at this size.
const MAX_TOKENS: usize = 1_000_000;
/// One variable serves all choices, since each is made before its call starts.
const INDEX: &str = "nagapipe_index";

/// In an array of structs, `member` is one that is a sampler.
pub fn indices(tokens: &mut Vec<Token>, array: &str, member: Option<&str>, length: u32) -> bool {
    let mut changed = false;
    while tokens.len() < MAX_TOKENS && unroll_last(tokens, array, member, length).is_some() {
        changed = true;
    }
    if changed && !tokens[1].is(INDEX) {
        tokens.splice(0..0, generated(&format!("int {INDEX};")));
    }
    changed
}

fn unroll_last(tokens: &mut Vec<Token>, array: &str, member: Option<&str>, length: u32) -> Option<()> {
    let closers = closers(tokens);
    let declared = Vec::from_iter(declarations::find(tokens).into_iter().map(|declaration| declaration.name));
    let varies = |name: &usize| match &tokens[*name..] {
        [_, _, number, close, ..] if number.kind == Kind::Number && close.is("]") => false,
        [word, open, ..] if word.is(array) && open.is("[") && !declared.contains(name) => {
            match &tokens[closers[name + 1]..] {
                [_, dot, picked, ..] if dot.is(".") => member.is_some_and(|member| picked.is(member)),
                _ => true,
            }
        }
        _ => false,
    };
    let call_around = |name: usize| {
        let open = (1..name).rfind(|&at| tokens[at].is("(") && closers[at] > name && tokens[at - 1].is_word())?;
        (closers[name + 1] < closers[open]).then_some((name, open - 1..closers[open] + 1))
    };
    let (name, call) = (0..tokens.len()).rev().filter(varies).find_map(call_around)?;
    let index = name + 2..closers[name + 1];

    let mut choice = [&generated(&format!("({INDEX} = int(")), &tokens[index.clone()], &generated("),")].concat();
    for element in 0..length {
        let is_last = element + 1 == length;
        choice.extend(generated(&if is_last { String::new() } else { format!("{INDEX} == {element} ?") }));
        choice.extend_from_slice(&tokens[call.start..index.start]);
        choice.extend(generated(&element.to_string()));
        choice.extend_from_slice(&tokens[index.end..call.end]);
        choice.extend(generated(if is_last { ")" } else { ":" }));
    }
    tokens.splice(call, choice);
    Some(())
}
