//! Where in a shader's source a routine's statements come from.

use std::fmt;

use super::{Routine, Stmt};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    /// Empty where the module does not name it.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

impl SourceLine {
    /// What a [`Def::line`](super::Def::line) stands for, among a routine's lines.
    pub fn numbered(lines: &[SourceLine], number: u32) -> Option<&SourceLine> {
        lines.get(number.checked_sub(1)? as usize)
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // It is printed in comments, which a line break would end.
        write!(out, "{}:{}", self.file.replace(char::is_control, " "), self.line)
    }
}

impl Routine {
    /// The number of a definition's line, or of the line of a branch's condition.
    pub fn line_of(&self, stmt: &Stmt) -> Option<u32> {
        let (Stmt::Def(value) | Stmt::If { condition: value, .. }) = stmt else { return None };
        Some(self[*value].line)
    }

    /// Gives the lines that have no file this one.
    pub fn name_file(&mut self, name: &str) {
        let named = |SourceLine { file, line }: &SourceLine| SourceLine {
            file: if file.is_empty() { name.into() } else { file.clone() },
            line: *line,
        };
        self.lines = self.lines.iter().map(named).collect();
    }
}
