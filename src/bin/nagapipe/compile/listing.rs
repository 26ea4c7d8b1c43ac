//! A routine as text, with a `FILE:LINE` after each instruction. In LLVM's text that replaces its debug information.

use std::collections::HashMap;
use std::fmt::Write;

use nagapipe::internal::ir::{Routine, SourceLine};

/// Marks start in this column, where the code leaves room.
const MARK_COLUMN: usize = 56;

#[derive(Default)]
pub struct Listing {
    pub text: String,
    instructions: usize,
    /// In machine code, the instructions that put a value on the stack for lack of registers, and that read one back.
    spills_and_reloads: Option<[usize; 2]>,
}

impl Listing {
    pub fn of_ir(routine: &Routine) -> Self {
        let mut instructions = 0;
        routine.walk(|_| instructions += 1);
        Self { text: routine.to_string(), instructions, spills_and_reloads: None }
    }

    pub fn of_llvm(text: &str, lines: &[SourceLine]) -> Self {
        // As in `!12 = !DILocation(line: 3, scope: !4)`.
        let location = |row| {
            let (node, fields) = str::split_once(row, " = !DILocation(line: ")?;
            Some((node, SourceLine::numbered(lines, fields.split(',').next()?.parse().ok()?)?))
        };
        let locations: HashMap<_, _> = text.lines().filter_map(location).collect();
        let mut listing = Self::default();
        for row in text.lines().filter(|row| !is_debug_node(row)) {
            let (code, rest) = row.split_once(" !dbg ").unwrap_or((row, ""));
            let (node, rest) = rest.split_at(rest.find([' ', ',']).unwrap_or(rest.len()));
            let mark = locations.get(node).map(ToString::to_string);
            listing.instructions += usize::from(row.starts_with("  "));
            listing.push(&format!("{}{rest}", code.trim_end_matches(',')), ";", mark.as_slice());
        }
        listing
    }

    /// `comment` starts a comment on the target.
    pub fn of_assembly(text: &str, comment: &str, lines: &[SourceLine]) -> Self {
        let mut listing = Self::default();
        // Constants go after the code.
        let mut constants = Self::default();
        let mut is_code = true;
        let mut line = None;
        let mut stack_counts = [0; 2];
        for row in text.lines().take_while(|row| !row.starts_with("\t.section\t.debug_")) {
            let (code, remark) = row.split_once(comment).unwrap_or((row, ""));
            let mut words = code.split_whitespace();
            let first = words.next();
            is_code = first == Some(".text") || is_code && first != Some(".section");
            match first {
                Some(".loc") => {
                    line = words.nth(1).and_then(|number| SourceLine::numbered(lines, number.parse().ok()?))
                }
                None | Some(".text") => {}
                Some(word) if DEBUG_DIRECTIVES.iter().any(|start| word.starts_with(start)) => {}
                Some(_) if !is_code => constants.push(code, comment, &[]),
                Some(word) if word.starts_with('.') || word.ends_with(':') => listing.push(code, comment, &[]),
                Some(_) => {
                    let mut marks = Vec::from_iter(line.map(ToString::to_string));
                    for (word, count) in ["Spill", "Reload"].into_iter().zip(&mut stack_counts) {
                        if remark.contains(word) {
                            marks.push(word.to_lowercase());
                            *count += 1;
                        }
                    }
                    listing.instructions += 1;
                    listing.push(code, comment, &marks);
                }
            }
        }
        Self { text: listing.text + &constants.text, spills_and_reloads: Some(stack_counts), ..listing }
    }

    pub fn counts(&self) -> String {
        let stack = self.spills_and_reloads.map(|[spills, reloads]| format!(", {spills} spills, {reloads} reloads"));
        format!("{} instructions{}", self.instructions, stack.unwrap_or_default())
    }

    fn push(&mut self, code: &str, comment: &str, marks: &[String]) {
        let code = code.trim_end();
        _ = match marks {
            [] => writeln!(self.text, "{code}"),
            _ => {
                let width = code.chars().fold(0, |at, c| if c == '\t' { (at / 8 + 1) * 8 } else { at + 1 });
                let gap = MARK_COLUMN.saturating_sub(width);
                writeln!(self.text, "{code}{:gap$} {comment} {}", "", marks.join(", "))
            }
        };
    }
}

/// The starts of the directives and labels that only debug information needs.
const DEBUG_DIRECTIVES: [&str; 4] = [".cfi_", ".file", ".Lfunc_begin", ".Ltmp"];

fn is_debug_node(row: &str) -> bool {
    row.starts_with('!')
        && ["!DI", "!llvm.dbg", "!llvm.module.flags", "Debug Info", "!{null}"].iter().any(|part| row.contains(part))
}
