//! Where a checked shader notes what WebGPU and OpenGL leave to each GPU.

use super::Stage;
use crate::ir::SourceLine;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    NanOutput,
    InfiniteOutput,
    IndexOutOfRange,
    TexelOutOfRange,
}

impl FaultKind {
    pub(super) const ALL: [Self; 4] =
        [Self::NanOutput, Self::InfiniteOutput, Self::IndexOutOfRange, Self::TexelOutOfRange];
}

/// All faults of one kind at one line.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    /// Empty where the module does not name it.
    pub file: String,
    /// For an output, the line at which its value stopped being finite. Zero where the module has no lines.
    pub line: u32,
    pub count: u32,
    pub first: Invocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invocation {
    Vertex(u32),
    Pixel([u32; 2]),
}

#[derive(Debug)]
pub struct FaultLog {
    stage: Stage,
    lines: Arc<[SourceLine]>,
    /// For each line's number and kind, a count, and the complement of the least vertex or pixel. Generated code writes them.
    pub(super) slots: Box<[[AtomicU32; 2]]>,
}

impl FaultLog {
    pub(super) fn new(lines: Arc<[SourceLine]>, stage: Stage) -> Self {
        let slots = std::iter::repeat_with(Default::default).take((1 + lines.len()) * FaultKind::ALL.len()).collect();
        FaultLog { stage, lines, slots }
    }

    /// The faults since the last call.
    pub fn take(&self) -> Vec<Fault> {
        let none = SourceLine { file: String::new(), line: 0 };
        let cases = [&none].into_iter().chain(&*self.lines).flat_map(|line| FaultKind::ALL.map(|kind| (line, kind)));
        let fault = |((SourceLine { file, line }, kind), slot): ((&SourceLine, _), &[AtomicU32; 2])| {
            let [count, first] = slot.each_ref().map(|word| word.swap(0, Relaxed));
            let first = match self.stage {
                Stage::Fragment => Invocation::Pixel([!first & 0xFFFF, !first >> 16]),
                _ => Invocation::Vertex(!first),
            };
            (count > 0).then(|| Fault { kind, file: file.clone(), line: *line, count, first })
        };
        cases.zip(&self.slots).filter_map(fault).collect()
    }
}
