//! Where a checked shader notes what WebGPU and OpenGL leave to each GPU.

use super::Stage;
use super::spirv::Module;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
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
    /// Files and lines. A checked shader's IR has numbers of these in place of lines; the first stands for none.
    places: Vec<(String, u32)>,
    pub(super) place_of_instruction: Vec<u32>,
    /// For each place and kind, a count, and the complement of the least vertex or pixel. Generated code writes them.
    pub(super) slots: Box<[[AtomicU32; 2]]>,
}

impl FaultLog {
    pub(super) fn new(module: &Module, stage: Stage) -> Self {
        let (mut files, mut numbers, mut places, mut current) =
            (FxHashMap::default(), FxHashMap::default(), vec![Default::default()], 0);
        let mut place_of_instruction = Vec::new();
        for instruction in &module.instructions {
            match (instruction.op, &instruction.args[..]) {
                (Op::String, _) => _ = files.insert(instruction.id, instruction.string(0)),
                (Op::Line, &[file, line, ..]) if line > 0 => {
                    current = *numbers.entry((file, line)).or_insert_with(|| {
                        places.push((files.get(&file).cloned().unwrap_or_default(), line));
                        places.len() as u32 - 1
                    });
                }
                (Op::Line | Op::NoLine, _) => current = 0,
                _ => {}
            }
            place_of_instruction.push(current);
        }
        let slots = std::iter::repeat_with(Default::default).take(places.len() * FaultKind::ALL.len()).collect();
        FaultLog { stage, places, place_of_instruction, slots }
    }

    /// The faults since the last call.
    pub fn take(&self) -> Vec<Fault> {
        let cases = self.places.iter().flat_map(|place| FaultKind::ALL.map(|kind| (place, kind)));
        let fault = |(((file, line), kind), slot): ((&(String, u32), _), &[AtomicU32; 2])| {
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
