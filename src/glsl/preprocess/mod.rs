//! The GLSL preprocessor, with `#include`.
//!
//! glslang has one too, but it would see the version that is compiled and not the one that was written, and it puts no
//! bound on expansion.

mod condition;
mod macros;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::macros::Macros;
use super::token::{self, Kind, Token};
use super::{Error, MAX_NESTING, Source, Span, words};

/// A mistake at a token, before its source is attached.
type Fault = (Option<Span>, String);

/// Finds the files that `#include` names.
pub trait Includes {
    /// The file `name` as seen from the file `from`, or why there is none. A file has one path, however it is reached.
    fn find(&mut self, name: &str, from: &Path) -> Result<Source, String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub number: u32,
    pub es: bool,
}

impl Version {
    pub const ES_100: Version = Version { number: 100, es: true };
    pub const ES_300: Version = Version { number: 300, es: true };

    pub const fn desktop(number: u32) -> Version {
        Version { number, es: false }
    }

    /// The oldest desktop version that has all the words of this one.
    pub(super) fn on_desktop(self) -> u32 {
        match (self.es, self.number) {
            (true, 100) => 110,
            (true, 300) => 330,
            (true, _) => 450,
            (false, number) => number,
        }
    }
}

/// A preprocessed shader.
#[derive(Clone, Debug)]
pub struct Unit {
    pub(super) tokens: Vec<Token>,
    pub(super) version: Version,
    pub(super) extensions: BTreeSet<String>,
    pub(super) sources: Vec<Source>,
    /// The index of the last source that was added, and not included.
    main: usize,
    switches: BTreeSet<String>,
}

impl Unit {
    /// The macros that some condition tests and no line defines, whether or not those lines were skipped.
    pub fn switches(&self) -> impl Iterator<Item = &str> {
        self.switches.iter().map(String::as_str)
    }

    /// The texts that it was read from, includes too.
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Where `word` first appears, in tokens.
    pub fn position(&self, word: &str) -> Option<usize> {
        self.tokens.iter().position(|token| token.is(word))
    }

    /// Whether `word` appears with a `(` after it.
    pub fn has_function(&self, word: &str) -> bool {
        self.tokens.windows(2).any(|pair| pair[0].is(word) && pair[1].is("("))
    }

    /// Puts each of `declarations`, given as name and text, first if the shader uses the name and does not declare it.
    pub fn provide<'a>(&mut self, declarations: impl IntoIterator<Item = (&'a str, String)>) {
        let declared = super::declarations::global_names(&self.tokens);
        let wanted = |name: &str| !declared.contains(name) && self.position(name).is_some();
        let text: String = declarations.into_iter().filter(|(name, _)| wanted(name)).map(|(_, text)| text).collect();
        self.tokens.splice(0..0, token::generated(&text));
    }

    /// Makes each index into `array`, which has `length` samplers or structs with the sampler `member`, a constant.
    /// False if there is none to change.
    pub fn unroll_indices(&mut self, array: &str, member: Option<&str>, length: u32) -> bool {
        super::unroll::indices(&mut self.tokens, array, member, length)
    }

    /// An error at the first place where the user wrote `word`.
    pub fn error_at(&self, word: &str, message: impl Into<String>) -> Error {
        self.error(self.tokens.iter().filter(|token| token.is(word)).find_map(|token| token.span), message)
    }

    pub(super) fn error(&self, span: Option<Span>, message: impl Into<String>) -> Error {
        Error::at(&self.sources[span.map_or(self.main, |span| span.source as usize)], span, message)
    }
}

/// One `#if` that has not met its `#endif`.
struct Conditional {
    span: Option<Span>,
    active: bool,
    /// No later branch may be taken: one has been, or the whole is being skipped.
    settled: bool,
}

/// Reads sources one after another into a [`Unit`].
pub struct Preprocessor<'a> {
    unit: Unit,
    includes: &'a mut dyn Includes,
    macros: Macros,
    /// Text since the macros last changed. It is expanded in one piece, as a macro's arguments may span lines.
    pending: Vec<Token>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    once: BTreeSet<PathBuf>,
    defined: BTreeSet<String>,
}

impl<'a> Preprocessor<'a> {
    /// `version` holds unless a source has a `#version` line.
    pub fn new(version: Version, includes: &'a mut dyn Includes) -> Preprocessor<'a> {
        let (tokens, extensions, sources, switches) = Default::default();
        let unit = Unit { tokens, version, extensions, sources, main: 0, switches };
        let (macros, pending, open, once, defined) = Default::default();
        let mut preprocessor = Preprocessor { unit, includes, macros, pending, open, once, defined };
        preprocessor.set_version(version);
        preprocessor
    }

    /// Defines a macro given as `NAME`, `NAME=VALUE` or `NAME(a,b)=VALUE`.
    pub fn define(&mut self, definition: &str) -> Result<(), Error> {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        let whole = |(_, message)| Error::Whole { message, name: format!("-D {definition}") };
        self.defined.insert(name.into());
        self.macros.define(&token::generated(&format!("{name} {value}")), None).map_err(whole)
    }

    pub fn add(&mut self, source: &Source) -> Result<(), Error> {
        self.unit.main = self.unit.sources.len();
        self.read(source.clone()).map_err(|(span, message)| self.unit.error(span, message))
    }

    /// Ends the shader with `footer`, generated text.
    ///
    /// The user's macros apply only to those of its words that the shader has no other meaning for. So a macro may be
    /// the function that the footer calls, or may rename a later function of that name.
    pub fn finish(mut self, footer: &str) -> Result<Unit, Error> {
        self.flush().map_err(|(span, message)| self.unit.error(span, message))?;
        let protect = |token: Token| Token {
            inert: self.macros.has(&token.text) && self.unit.position(&token.text).is_some(),
            ..token
        };
        self.pending = token::generated(footer).into_iter().map(protect).collect();
        self.flush().map_err(|(span, message)| self.unit.error(span, message))?;
        let stray = |token: &&Token| matches!(token.kind, Kind::Stray | Kind::Quoted) || token.text.starts_with('#');
        if let Some(token) = self.unit.tokens.iter().find(stray) {
            return Err(self
                .unit
                .error(token.span, format!("stray `{}` outside a comment", token.text.escape_debug())));
        }
        self.unit.switches.retain(|name| !self.defined.contains(name));
        Ok(self.unit)
    }

    fn set_version(&mut self, version: Version) {
        self.unit.version = version;
        self.macros.set("__VERSION__", Some(version.number));
        self.macros.set("__FILE__", Some(0));
        self.macros.set("GL_FRAGMENT_PRECISION_HIGH", Some(1));
        self.macros.set("GL_ES", version.es.then_some(1));
        self.macros.set("GL_core_profile", (!version.es && version.number >= 150).then_some(1));
        for name in words::BUILT_IN_EXTENSIONS {
            self.macros.set(name, (version == Version::ES_100).then_some(1));
        }
    }

    fn flush(&mut self) -> Result<(), Fault> {
        let expanded = self.macros.expand(std::mem::take(&mut self.pending))?;
        self.unit.tokens.extend(expanded);
        Ok(())
    }

    fn read(&mut self, source: Source) -> Result<(), Fault> {
        let lines = token::lines(&source.text, Some(self.unit.sources.len() as u32));
        self.flush()?;
        let outer_shift = std::mem::take(&mut self.macros.line_shift);
        self.open.push(source.path.clone());
        self.unit.sources.push(source);
        if let Some(comment) = lines.last().and_then(|line| line.last()).filter(|last| last.text.starts_with("/*")) {
            return Err((
                comment.span.map(|span| Span { end: span.start + 2, ..span }),
                "this comment is never closed".into(),
            ));
        }
        let mut conditionals: Vec<Conditional> = Vec::new();
        for line in lines {
            self.macros.spend(line.len(), line[0].span)?;
            let active = conditionals.last().is_none_or(|conditional| conditional.active);
            match &line[..] {
                [hash] if hash.is("#") => {}
                [hash, name, rest @ ..] if hash.is("#") => match &*name.text {
                    "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => {
                        self.conditional(&mut conditionals, active, name, rest)?;
                    }
                    _ => {
                        self.defined.extend(rest.first().filter(|_| name.is("define")).map(|t| t.text.to_string()));
                        if active {
                            self.directive(name, rest)?;
                        }
                    }
                },
                _ if active => self.pending.extend(line),
                _ => {}
            }
        }
        self.open.pop();
        self.flush()?;
        self.macros.line_shift = outer_shift;
        conditionals.pop().map_or(Ok(()), |open| Err((open.span, "this condition has no #endif".into())))
    }

    fn conditional(
        &mut self,
        stack: &mut Vec<Conditional>,
        active: bool,
        name: &Token,
        rest: &[Token],
    ) -> Result<(), Fault> {
        if name.text.starts_with("if") {
            stack.push(Conditional { span: name.span, active: false, settled: !active });
        }
        let Some(conditional) = stack.last_mut() else {
            return Err((name.span, format!("#{} without #if", name.text)));
        };
        if name.is("endif") {
            stack.pop();
            return Ok(());
        }
        self.unit.switches.extend(rest.iter().filter(|token| token.is_word()).map(|token| token.text.to_string()));
        conditional.active = !conditional.settled
            && match (&*name.text, rest.first()) {
                ("else", _) => true,
                (_, None) => return Err((name.span, format!("#{} needs a condition", name.text))),
                ("ifdef", Some(tested)) => self.macros.has(&tested.text),
                ("ifndef", Some(tested)) => !self.macros.has(&tested.text),
                _ => condition::holds(rest, &mut self.macros, name.span)?,
            };
        conditional.settled |= conditional.active;
        Ok(())
    }

    fn directive(&mut self, name: &Token, rest: &[Token]) -> Result<(), Fault> {
        let first = rest.first().map_or("", |token| &token.text);
        match &*name.text {
            "define" => {
                self.flush()?;
                self.macros.define(rest, name.span)?;
            }
            "undef" => {
                self.flush()?;
                self.macros.set(first, None);
            }
            "version" => {
                let number = first.parse().ok().filter(|number| words::VERSIONS.contains(number));
                let number = number.ok_or_else(|| (name.span, format!("there is no GLSL version `{first}`")))?;
                self.set_version(Version { number, es: matches!(number, 100 | 300 | 310 | 320) });
            }
            "extension" if rest.last().is_some_and(|behaviour| behaviour.is("disable")) => {}
            "extension" => {
                let named = rest.first().filter(|name| name.text.starts_with("GL_"));
                self.unit.extensions.extend(named.map(|name| name.text.to_string()));
            }
            "include" => self.include(rest, name.span)?,
            "pragma" if first == "include" => self.include(&rest[1..], name.span)?,
            "pragma" if first == "once" => self.once.extend(self.open.last().cloned()),
            "pragma" => {}
            "line" => self.renumber(rest, name.span)?,
            "error" => return Err((name.span, format!("#error {}", spelling(rest)))),
            other => return Err((name.span, format!("unknown directive #{}", other.escape_debug()))),
        }
        Ok(())
    }

    /// `#line` sets `__LINE__` and `__FILE__`. Errors still show the line as it is in the file.
    fn renumber(&mut self, rest: &[Token], span: Option<Span>) -> Result<(), Fault> {
        self.flush()?;
        let operands = self.macros.expand(rest.to_vec())?;
        let number = |at: usize| operands.get(at)?.text.parse::<u32>().ok();
        let line = number(0).ok_or((span, "#line needs a number".into()))?;
        // Before 3.30 it numbers its own line, and since then the next.
        let Version { number: version, es } = self.unit.version;
        let numbered = span.map_or(0, |span| span.line) + u32::from(es || version >= 330);
        self.macros.line_shift = i64::from(line) - i64::from(numbered);
        if let Some(file) = number(1) {
            self.macros.set("__FILE__", Some(file));
        }
        Ok(())
    }

    fn include(&mut self, rest: &[Token], span: Option<Span>) -> Result<(), Fault> {
        let span = rest.first().map_or(span, |token| token.span);
        let written = spelling(rest);
        let name = written.strip_prefix(['"', '<']).and_then(|name| name.split(['"', '>']).next());
        let name = name.ok_or((span, "#include needs a file name in quotes".into()))?;
        let from = self.open.last().map_or(Path::new(""), PathBuf::as_path);
        let source = self.includes.find(name, from).map_err(|message| (span, message))?;
        if self.once.contains(&source.path) {
            return Ok(());
        }
        // A file may come round once more, since its include guard will then skip it.
        let visits: Vec<usize> = (0..self.open.len()).filter(|&at| self.open[at] == source.path).collect();
        if let [.., _, latest] = visits[..] {
            let cycle = self.open[latest..].iter().chain([&source.path]).map(|path| path.display().to_string());
            return Err((span, format!("include cycle: {}", cycle.collect::<Vec<_>>().join(" -> "))));
        }
        if self.open.len() > MAX_NESTING {
            return Err((span, format!("includes nest deeper than the limit of {MAX_NESTING}")));
        }
        // Comments and blank lines take time to read too.
        self.macros.spend(16 + source.text.len() / 16, span)?;
        self.read(source)
    }
}

fn spelling(tokens: &[Token]) -> String {
    let pieces = tokens.iter().flat_map(|token| [if token.spaced { " " } else { "" }, &token.text]);
    pieces.collect::<String>().trim_start().into()
}

#[cfg(test)]
mod tests;
