//! Evaluates the condition of an `#if` or `#elif`.

use super::Fault;
use super::macros::Macros;
use crate::glsl::token::{Kind, Token};
use crate::glsl::{Span, nesting};

/// A value, or `None` after a division by zero, which is a mistake only where it decides the outcome.
type Value = Option<i64>;
type Operation = fn(i64, i64) -> Value;

/// Each binary operator, how tightly it binds, and what it does.
const BINARY: [(&str, u8, Operation); 18] = [
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("|", 3, |a, b| Some(a | b)),
    ("^", 4, |a, b| Some(a ^ b)),
    ("&", 5, |a, b| Some(a & b)),
    ("==", 6, |a, b| Some((a == b).into())),
    ("!=", 6, |a, b| Some((a != b).into())),
    ("<", 7, |a, b| Some((a < b).into())),
    (">", 7, |a, b| Some((a > b).into())),
    ("<=", 7, |a, b| Some((a <= b).into())),
    (">=", 7, |a, b| Some((a >= b).into())),
    ("<<", 8, |a, b| Some(a.wrapping_shl(b as u32))),
    (">>", 8, |a, b| Some(a.wrapping_shr(b as u32))),
    ("+", 9, |a, b| Some(a.wrapping_add(b))),
    ("-", 9, |a, b| Some(a.wrapping_sub(b))),
    ("*", 10, |a, b| Some(a.wrapping_mul(b))),
    ("/", 10, i64::checked_div),
    ("%", 10, i64::checked_rem),
];
const UNARY_BINDING: u8 = 11;

pub fn holds(line: &[Token], macros: &mut Macros, span: Option<Span>) -> Result<bool, Fault> {
    let tokens = macros.expand(line.to_vec())?;
    nesting::check(&tokens)?;
    let mut parser = Parser { rest: &tokens, macros, span };
    let value = parser.expression(0)?;
    match parser.rest.first() {
        Some(extra) => Err(unexpected(extra)),
        None => Ok(value.ok_or((span, "this condition divides by zero".into()))? != 0),
    }
}

fn unexpected(token: &Token) -> Fault {
    (token.span, format!("unexpected `{}` in a condition, which takes only integers", token.text.escape_debug()))
}

struct Parser<'a> {
    rest: &'a [Token],
    macros: &'a Macros,
    span: Option<Span>,
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Result<&'a Token, Fault> {
        self.rest.split_off_first().ok_or((self.span, "this condition ends too early".into()))
    }

    fn close(&mut self) -> Result<(), Fault> {
        self.take().and_then(|token| if token.is(")") { Ok(()) } else { Err(unexpected(token)) })
    }

    /// An expression whose operators bind more tightly than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Value, Fault> {
        let mut left = self.operand()?;
        let operator = |token: &Token| BINARY.iter().find(|(text, binding, _)| token.is(text) && *binding > floor);
        while let Some(&(text, binding, operation)) = self.rest.first().and_then(operator) {
            self.take()?;
            let right = self.expression(binding)?;
            let decided = matches!((text, left.map(|value| value != 0)), ("||", Some(true)) | ("&&", Some(false)));
            left = left.zip(if decided { Some(0) } else { right }).and_then(|(a, b)| operation(a, b));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value, Fault> {
        let token = self.take()?;
        Ok(match &*token.text {
            "(" => {
                let inner = self.expression(0)?;
                self.close()?;
                inner
            }
            "+" => self.expression(UNARY_BINDING)?,
            "-" => self.expression(UNARY_BINDING)?.map(i64::wrapping_neg),
            "~" => self.expression(UNARY_BINDING)?.map(|value| !value),
            "!" => self.expression(UNARY_BINDING)?.map(|value| (value == 0).into()),
            "defined" => {
                let mut name = self.take()?;
                if name.is("(") {
                    name = self.take()?;
                    self.close()?;
                }
                Some(self.macros.has(&name.text).into())
            }
            _ if token.kind == Kind::Word => Some(0),
            text => Some(integer(text).ok_or_else(|| unexpected(token))?),
        })
    }
}

fn integer(text: &str) -> Option<i64> {
    let text = text.trim_end_matches(['u', 'U']);
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(&text[2..], 16).ok(),
        [b'0', ..] => i64::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}
