//! Splits the text of an OBJ, MTL or STL file into statements: a keyword and its words.

use std::borrow::Cow;

pub struct Statement<'a> {
    /// Where it ends, counted from 1.
    pub line: usize,
    text: Cow<'a, str>,
}

/// Lines may end in any way, and go on after a `\`.
pub fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim));
    std::iter::from_fn(move || {
        let (line, text) = lines.next()?;
        let mut statement = Statement { line, text: text.into() };
        while statement.text.ends_with('\\') && !statement.text.contains('#') {
            let text = statement.text.to_mut();
            text.pop();
            let Some((line, next)) = lines.next() else { break };
            text.extend([" ", next]);
            statement.line = line;
        }
        Some(statement)
    })
}

impl Statement<'_> {
    pub fn keyword(&self) -> &str {
        self.text.split_whitespace().next().unwrap_or_default()
    }

    /// Those after the keyword, up to any comment.
    pub fn words(&self) -> impl Iterator<Item = &str> + Clone {
        self.text.split_whitespace().skip(1).take_while(|word| !word.starts_with('#'))
    }

    /// All after the keyword, spaces too, up to any comment. 3ds Max's `Material #25` has none.
    pub fn name(&self) -> &str {
        let text = self.text.trim_start()[self.keyword().len()..].trim_start();
        let opens_comment = |&at: &usize| {
            text[..at].ends_with(char::is_whitespace) && !text[at + 1..].starts_with(|next: char| next.is_ascii_digit())
        };
        text.match_indices('#').map(|(at, _)| at).find(opens_comment).map_or(text, |at| text[..at].trim_end())
    }

    /// Its words as at least `least` numbers.
    pub fn numbers(&self, least: usize) -> Result<smallvec::SmallVec<[f64; 8]>, String> {
        let parse = |word| number(word).ok_or_else(|| format!("`{word:.40}` is not a number"));
        let numbers: smallvec::SmallVec<_> = self.words().map(parse).collect::<Result<_, _>>()?;
        if numbers.len() < least { Err(format!("`{}` needs {least} numbers", self.keyword())) } else { Ok(numbers) }
    }
}

/// Windows prints what is no number as `-nan(ind)` or `1.#QNAN`.
pub fn number(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| (word.contains("nan(") || word.contains(".#")).then_some(f64::NAN))
}
