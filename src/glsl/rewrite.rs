//! Rewrites a shader of any version into the GLSL that glslang takes for Vulkan, keeping what WebGL and OpenGL promise.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::{self, Declaration, Scope};
use super::token::{Token, generated};
use super::words::{self, lists};
use super::{Stage, Unit, compatibility};

/// Goes before a name that cannot stay as it is. Whoever reads names from the SPIR-V takes it off again.
pub const RENAMED_PREFIX: &str = "nagapipe_";
/// Goes before the name of a uniform, to name the private variable that its initialiser is stored in.
pub const DEFAULT_PREFIX: &str = "nagapipeDefault_";

const VERTEX_MAIN: &str = "
    void main() {
        nagapipe_main();
        gl_Position.y = -gl_Position.y;
        gl_Position.z = 0.5 * (gl_Position.z + gl_Position.w);
    }";

pub const LATEST: u32 = 460;

/// What glslang is told. It sets up version 330 in a quarter of the time that later ones take.
pub fn version(unit: &Unit, stage: Stage) -> u32 {
    if unit.version.on_desktop() <= 330 && stage != Stage::Compute { 330 } else { LATEST }
}

pub fn directives(unit: &Unit, version: u32) -> String {
    let asked = unit.extensions.iter().map(String::as_str).filter(|name| !words::BUILT_IN_EXTENSIONS.contains(name));
    let extensions = words::ENABLED_EXTENSIONS.into_iter().chain(asked);
    format!("#version {version}\n")
        + &extensions.map(|name| format!("#extension {name} : enable\n")).collect::<String>()
}

pub fn to_vulkan(unit: &Unit, stage: Stage) -> Vec<Token> {
    let mut tokens = without_filler(&unit.tokens);
    let declarations = declarations::find(&tokens);
    rename_user_words(&mut tokens, &declarations, unit.version.on_desktop());
    compatibility::declare(&mut tokens, stage);
    let mut tokens = with_initialisers(&tokens, &declarations::find(&tokens));
    modernise(&mut tokens, stage);
    move_origin(&mut tokens);
    if stage == Stage::Vertex && unit.has_function("main") {
        tokens.iter_mut().filter(|token| token.is("main")).for_each(rename);
        tokens.extend(generated(VERTEX_MAIN));
    }
    tokens
}

pub fn rename(token: &mut Token) {
    token.text = format!("{RENAMED_PREFIX}{}", token.text).into();
}

/// Drops precision statements and qualifiers, since every precision has 32 bits, and the stray `;` between
/// declarations that drivers allow.
fn without_filler(tokens: &[Token]) -> Vec<Token> {
    let is_precision = |token: &Token| words::PRECISIONS.contains(&&*token.text);
    let (mut kept, mut rest) = (Vec::<Token>::with_capacity(tokens.len()), tokens);
    let (mut depth, mut in_function, mut between_declarations) = (0, false, true);
    loop {
        rest = match rest {
            [first, second, _, end, rest @ ..] if first.is("precision") && is_precision(second) && end.is(";") => rest,
            [first, rest @ ..] if is_precision(first) || first.is(";") && between_declarations => rest,
            [first, rest @ ..] => {
                if depth == 0 {
                    in_function = first.is("{") && kept.last().is_some_and(|last| last.is(")"));
                }
                depth += first.nesting();
                between_declarations = depth == 0 && (in_function || first.is(";"));
                kept.push(first.clone());
                rest
            }
            [] => return kept,
        };
    }
}

/// Moves the user's names out of the way of keywords and built-in functions that their version did not have.
fn rename_user_words(tokens: &mut [Token], declarations: &[Declaration], version: u32) {
    let struct_names = tokens.windows(2).filter(|pair| pair[0].is("struct")).map(|pair| (pair[1].text.clone(), true));
    let declared = declarations.iter().map(|declared| (tokens[declared.name].text.clone(), declared.function));
    let declared: FxHashSet<(Rc<str>, bool)> = declared.chain(struct_names).collect();
    // For each name to change, whether its calls change too.
    let mut renamed: FxHashMap<Rc<str>, bool> = FxHashMap::default();
    for (name, callable) in declared {
        let is_later = |&(since, list): &(u32, &str)| since > version && lists(list, &name);
        let is_old = words::OLD_FUNCTIONS.iter().any(|(_, old)| lists(old, &name));
        // A variable named `texture` would hide the function that `texture2D` becomes.
        let hides = !callable && words::OLD_FUNCTIONS.iter().any(|(new, _)| **new == *name);
        if lists(words::RESERVED, &name) || is_old || hides || callable && words::LATER_FUNCTIONS.iter().any(is_later) {
            *renamed.entry(name).or_default() |= callable;
        }
    }
    for at in 0..tokens.len() {
        let called = tokens.get(at + 1).is_some_and(|next| next.is("("));
        if renamed.get(&tokens[at].text).is_some_and(|&calls_too| calls_too || !called) {
            rename(&mut tokens[at]);
        }
    }
}

/// Makes up for what glslang leaves out.
///
/// Variables start at zero, but only once in a call. So a local in a loop, and an `out` parameter, is copied from a
/// twin that nothing writes, which works for any type. A uniform's initialiser goes to a private twin, where it is
/// found later.
fn with_initialisers(tokens: &[Token], declarations: &[Declaration]) -> Vec<Token> {
    let mut before: BTreeMap<usize, Vec<Token>> = BTreeMap::new();
    let mut dropped = vec![false; tokens.len()];
    for (index, declared) in declarations.iter().enumerate().filter(|(_, declared)| !declared.function) {
        let (ty, name) = (&tokens[declared.ty.clone()], &tokens[declared.name..=declared.name]);
        let arrays = &tokens[declared.name + 1..declared.end];
        let zero = || generated(&format!("{RENAMED_PREFIX}zero{index}"));
        let mut insert = |at: usize, pieces: &[&[Token]]| before.entry(at).or_default().extend(pieces.concat());
        match (declared.scope, &declared.initialiser) {
            (Scope::Local { repeated: true }, None) if !declared.has("const", tokens) => {
                insert(declared.name, &[&zero(), arrays, &generated(",")]);
                insert(declared.end, &[&generated("="), &zero()]);
            }
            // Its twin is global, as a parameter may have the name of the type.
            (Scope::Parameter { body: Some(body) }, _)
                if declared.has("out", tokens) && !declared.has("in", tokens) =>
            {
                insert(statement_start(tokens, declared.ty.start), &[ty, &zero(), arrays, &generated(";")]);
                insert(body + 1, &[name, &generated("="), &zero(), &generated(";")]);
            }
            (Scope::Global, Some(value)) if declared.has("uniform", tokens) => {
                let twin = generated(&format!("{DEFAULT_PREFIX}{}", name[0].text));
                let twin_declaration = [ty, &twin, arrays, &tokens[declared.end..value.end], &generated(";")];
                let mut brackets = declared.ty.clone().chain(declared.name..declared.end);
                if let Some(open) = brackets.find(|&at| tokens[at].is("[") && tokens[at + 1].is("]")) {
                    // An array without a size takes that of its twin.
                    insert(statement_start(tokens, declared.ty.start), &twin_declaration);
                    if declared.name == declared.ty.end || open > declared.name {
                        insert(open + 1, &[&twin, &generated(".length()")]);
                    }
                } else if let Some(end) = (value.end..tokens.len()).find(|&at| tokens[at].is(";")) {
                    insert(end + 1, &twin_declaration);
                }
                dropped[declared.end..value.end].fill(true);
            }
            _ => {}
        }
    }
    let mut output = Vec::with_capacity(tokens.len());
    for (at, token) in tokens.iter().enumerate() {
        output.extend(before.remove(&at).unwrap_or_default());
        output.extend((!dropped[at]).then(|| token.clone()));
    }
    output.extend(before.into_values().flatten());
    output
}

/// Where the global declaration starts that has the token `within` in its head.
fn statement_start(tokens: &[Token], within: usize) -> usize {
    tokens[..within].iter().rposition(|token| token.is(";") || token.is("}")).map_or(0, |end| end + 1)
}

/// Replaces the qualifiers and functions that Vulkan's GLSL has other names for.
fn modernise(tokens: &mut [Token], stage: Stage) {
    let old_functions = words::OLD_FUNCTIONS.iter().flat_map(|&(new, old)| old.split(' ').map(move |old| (old, new)));
    let old_functions: FxHashMap<&str, &str> = old_functions.collect();
    for at in 0..tokens.len() {
        let called = tokens.get(at + 1).is_some_and(|next| next.is("("));
        let token = &mut tokens[at];
        match (&*token.text, stage) {
            ("attribute", Stage::Vertex) | ("varying", Stage::Fragment) => token.text = "in".into(),
            ("varying", Stage::Vertex) => token.text = "out".into(),
            ("gl_FragDepthEXT", _) => token.text = "gl_FragDepth".into(),
            (word, _) if called && let Some(&new) = old_functions.get(word) => token.text = new.into(),
            _ => {}
        }
    }
}

/// Applies a redeclaration such as `layout(origin_upper_left) in vec4 gl_FragCoord;` wherever the variable is read.
fn move_origin(tokens: &mut Vec<Token>) {
    let Some(name) = tokens.windows(2).position(|pair| pair[0].is("vec4") && pair[1].is("gl_FragCoord")) else {
        return;
    };
    let start = statement_start(tokens, name);
    let has = |qualifier: &str| tokens[start..name].iter().any(|token| token.is(qualifier));
    let y = if has("origin_upper_left") { "nagapipe_gl_Resolution.y - gl_FragCoord.y" } else { "gl_FragCoord.y" };
    let shift = if has("pixel_center_integer") { 0.5 } else { 0.0 };
    let declarations = format!(
        "uniform vec2 nagapipe_gl_Resolution;
        vec4 nagapipe_gl_FragCoord = vec4(vec2(gl_FragCoord.x, {y}) - {shift:.1}, gl_FragCoord.zw)"
    );
    tokens.iter_mut().filter(|token| token.is("gl_FragCoord")).for_each(rename);
    tokens.splice(start..name + 2, generated(&declarations));
}
