//! Splits source text into lines of tokens. It never fails: what GLSL has no use for becomes a `Stray` token, which is
//! a mistake only if it survives preprocessing.

use std::rc::Rc;

use super::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Punctuation,
    /// Text in double quotes, as in `#include`.
    Quoted,
    Stray,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: Rc<str>,
    pub kind: Kind,
    /// Where the user wrote it, or used the macro that gave it. Generated tokens have no place.
    pub span: Option<Span>,
    /// Whether blank space comes before it, which tells `#define F(x)` from `#define F (x)`.
    pub spaced: bool,
    /// A macro's name met inside its own expansion, which is never expanded again.
    pub inert: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    pub fn is_word(&self) -> bool {
        self.kind == Kind::Word
    }

    /// 1 for an opening bracket of any shape, -1 for a closing one.
    pub fn nesting(&self) -> isize {
        match &*self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

const LONG_OPERATORS: [&str; 22] = [
    "<<=", ">>=", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=", "##",
];

/// The tokens of text that the user did not write.
pub fn generated(text: &str) -> Vec<Token> {
    lines(text, None).into_iter().flatten().collect()
}

/// The lines of `text` that hold tokens, after joining continued lines and dropping comments.
pub fn lines(text: &str, source: Option<u32>) -> Vec<Vec<Token>> {
    const CONTINUATION: &str = "\\\n";
    let joins = text.match_indices(CONTINUATION).enumerate().map(|(n, (at, _))| at - n * CONTINUATION.len());
    let joins: Vec<usize> = joins.collect();
    let joined = text.replace(CONTINUATION, "");

    let (mut lines, mut line) = (Vec::new(), Vec::new());
    let (mut at, mut line_ends, mut spaced) = (0, 0, true);
    while at < joined.len() {
        let (length, kind) = scan(&joined[at..]);
        let piece = &joined[at..at + length];
        if let Some(kind) = kind {
            let (before, within) = (joins.partition_point(|&j| j <= at), joins.partition_point(|&j| j < at + length));
            let span = source.map(|source| Span {
                source,
                start: (at + before * CONTINUATION.len()) as u32,
                end: (at + length + within * CONTINUATION.len()) as u32,
                line: (1 + line_ends + before) as u32,
            });
            line.push(Token { text: piece.into(), kind, span, spaced, inert: false });
        } else {
            line_ends += piece.bytes().filter(|&byte| byte == b'\n').count();
            if piece == "\n" && !line.is_empty() {
                lines.push(std::mem::take(&mut line));
            }
        }
        spaced = kind.is_none();
        at += length;
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

/// The length and kind of the token that `text` starts with. Blank space and comments have no kind.
fn scan(text: &str) -> (usize, Option<Kind>) {
    let first = text.chars().next().unwrap_or_default();
    match text.as_bytes() {
        [b'/', b'/', ..] => (text.find('\n').unwrap_or(text.len()), None),
        [b'/', b'*', ..] => text[2..].find("*/").map_or((text.len(), Some(Kind::Stray)), |end| (end + 4, None)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (number(text.as_bytes()), Some(Kind::Number)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (word(text.as_bytes()), Some(Kind::Word)),
        [b'"', ..] => match text[1..].find(['"', '\n']) {
            Some(end) if text.as_bytes()[end + 1] == b'"' => (end + 2, Some(Kind::Quoted)),
            _ => (1, Some(Kind::Stray)),
        },
        // Web pages, joined files and old editors leave the last four behind.
        _ if first.is_whitespace() || matches!(first, '\u{200b}' | '\u{feff}' | '\0' | '\u{1a}') => {
            (first.len_utf8(), None)
        }
        [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'.' | b',' | b';' | b':' | b'?' | b'~', ..] => {
            (1, Some(Kind::Punctuation))
        }
        _ if "+-*/%<>=!&|^#".contains(first) => {
            let operator = LONG_OPERATORS.iter().find(|operator| text.starts_with(**operator));
            (operator.map_or(1, |operator| operator.len()), Some(Kind::Punctuation))
        }
        _ => (first.len_utf8(), Some(Kind::Stray)),
    }
}

fn word(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
}

fn number(bytes: &[u8]) -> usize {
    let digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = digits(0);
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[end..] {
        end += 2;
    }
    end + word(&bytes[end..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> String {
        generated(text).iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_sign_belongs_to_a_number_only_in_a_decimal_exponent() {
        assert_eq!(split("1e+5-.5e-2f+0x1e+5<<=a.x"), "1e+5 - .5e-2f + 0x1e + 5 <<= a . x");
    }

    #[test]
    fn a_continued_line_may_split_a_word_and_keeps_its_place() {
        let text = "/*\n*/ ve\\\nc2 \\\nx";
        let line = &lines(text, Some(0))[0];
        let span = line[1].span.unwrap();
        assert_eq!((&*line[0].text, &text[span.start as usize..span.end as usize], span.line), ("vec2", "x", 4));
    }
}
