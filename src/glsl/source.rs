//! Source files, places in them, and errors that show those places.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term;

/// The text of one file, or of one tab of a Shadertoy export.
#[derive(Clone, Debug)]
pub struct Source {
    /// What errors call it.
    pub name: String,
    /// Where its includes are looked for from.
    pub path: PathBuf,
    /// Its lines end in `\n`.
    pub text: Arc<str>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Source {
        let path = path.into();
        Source { name: path.display().to_string(), path, text: text.replace("\r\n", "\n").replace('\r', "\n").into() }
    }

    /// The text of each token outside comments, before any preprocessing.
    pub fn tokens(&self) -> Vec<Rc<str>> {
        super::token::generated(&self.text).into_iter().map(|token| token.text).collect()
    }
}

/// The bytes of one token in one of a unit's sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub source: u32,
    pub start: u32,
    pub end: u32,
    /// Counted from 1.
    pub line: u32,
}

/// A mistake in a shader. It prints with the file, the line and the source text.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", excerpt(message, file, labels))]
    At { message: String, file: Source, labels: Vec<(Range<usize>, String)> },
    #[error("{name}: {message}")]
    Whole { message: String, name: String },
}

impl Error {
    pub fn at(file: &Source, span: Option<Span>, message: impl Into<String>) -> Error {
        let labels = span.map(|span| (span.start as usize..span.end as usize, String::new()));
        Error::labelled(file, labels.into_iter().collect(), message)
    }

    pub fn labelled(file: &Source, labels: Vec<(Range<usize>, String)>, message: impl Into<String>) -> Error {
        match labels.is_empty() {
            true => Error::Whole { message: message.into(), name: file.name.clone() },
            false => Error::At { message: message.into(), file: file.clone(), labels },
        }
    }

    pub fn message(&self) -> &str {
        let (Error::At { message, .. } | Error::Whole { message, .. }) = self;
        message
    }
}

/// Generated shaders can be one line of megabytes, which nobody wants on a terminal.
const LONGEST_SHOWN_LINE: usize = 1000;

fn excerpt(message: &str, file: &Source, labels: &[(Range<usize>, String)]) -> String {
    let at = labels[0].0.start;
    let before = file.text.get(..at).unwrap_or_default();
    let (line, line_start) = (before.matches('\n').count() + 1, before.rfind('\n').map_or(0, |end| end + 1));
    let heading = format!("{}:{line}: {message}", file.name);
    if file.text[line_start..].lines().next().is_some_and(|text| text.len() > LONGEST_SHOWN_LINE) {
        return format!("{heading} (at column {})", at - line_start + 1);
    }
    // One byte for one byte, so that the ranges hold and a comment cannot steer the terminal.
    let printable = file.text.replace(|c: char| c.is_ascii_control() && !c.is_ascii_whitespace(), " ");
    let labels = labels.iter().map(|(range, text)| Label::primary((), range.clone()).with_message(text));
    let diagnostic = Diagnostic::error().with_labels_iter(labels);
    let shown = term::emit_into_string(&term::Config::default(), &SimpleFile::new(&file.name, printable), &diagnostic);
    let shown = shown.unwrap_or_default();
    format!("{heading}\n{}", shown.split_once('\n').unwrap_or_default().1.trim_end())
}
