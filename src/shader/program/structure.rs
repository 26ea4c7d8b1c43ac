//! Turns a function's graph of blocks into a tree, by following its merge instructions.
//!
//! Lanes wait for each other where SPIR-V says that a construct merges. Each block appears once.

use crate::shader::error::{Result, invalid};
use crate::shader::limits;
use crate::shader::spirv::{Id, Instruction, Module};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// A list of nodes never falls through: its last one leaves it.
#[derive(Debug)]
pub enum Node {
    /// Instructions without control flow, by their places in the module.
    Code(Range<usize>),
    /// Gives each `OpPhi` a value, on the way to its block.
    Assign(Vec<(Id, Id)>),
    /// An exit to `label` goes on after it.
    Block {
        label: Id,
        body: Vec<Node>,
    },
    /// Repeats until an exit to `label`. Its body alone falls through.
    Loop {
        label: Id,
        body: Vec<Node>,
    },
    If {
        condition: Id,
        when: bool,
        body: Vec<Node>,
    },
    /// The cases are in the order in which they fall through.
    Switch {
        selector: Id,
        cases: Vec<Case>,
    },
    Exit(Id),
    /// Goes on to the next case of the innermost switch.
    FallThrough,
    Return(Option<Id>),
    Discard,
}

impl Node {
    /// The lists inside it.
    pub fn bodies(&self) -> impl Iterator<Item = &[Node]> {
        let (body, cases) = match self {
            Node::Block { body, .. } | Node::Loop { body, .. } | Node::If { body, .. } => (Some(&body[..]), &[][..]),
            Node::Switch { cases, .. } => (None, &cases[..]),
            _ => (None, &[][..]),
        };
        body.into_iter().chain(cases.iter().map(|case| &case.body[..]))
    }
}

#[derive(Debug)]
pub struct Case {
    pub literals: Vec<u64>,
    pub is_default: bool,
    pub falls_through: bool,
    pub body: Vec<Node>,
}

struct BasicBlock<'m> {
    code: Range<usize>,
    merge: Option<&'m Instruction>,
    terminator: &'m Instruction,
}

/// What a branch to a label means while its construct is open.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Exit,
    Case,
}

#[derive(Default)]
struct Structurer<'m> {
    /// The blocks that are not yet in the tree.
    blocks: FxHashMap<Id, BasicBlock<'m>>,
    assignments: FxHashMap<(Id, Id), Vec<(Id, Id)>>,
    open: FxHashMap<Id, Destination>,
    reached: FxHashSet<Id>,
    /// The switches whose literals take two words, by their selectors.
    wide_selectors: FxHashSet<Id>,
    /// The case that the present one falls through to.
    falls_to: Option<Id>,
    depth: usize,
}

pub fn structure(module: &Module, function: Range<usize>) -> Result<Vec<Node>> {
    let (mut structurer, mut entry) = (Structurer::default(), None);
    let (mut label, mut code, mut merge) = (0, 0..0, None);
    for (at, instruction) in function.clone().zip(&module.instructions[function]) {
        match instruction.op {
            Op::Label => {
                (label, code, merge) = (instruction.id, at + 1..at + 1, None);
                entry = entry.or(Some(label));
            }
            Op::SelectionMerge | Op::LoopMerge => merge = Some(instruction),
            Op::Branch
            | Op::BranchConditional
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Kill
            | Op::TerminateInvocation
            | Op::Unreachable => {
                structurer.blocks.insert(label, BasicBlock { code: code.clone(), merge, terminator: instruction });
            }
            // It is code, after which the function returns.
            Op::EmitMeshTasksEXT => {
                structurer
                    .blocks
                    .insert(label, BasicBlock { code: code.start..at + 1, merge, terminator: instruction });
            }
            _ if merge.is_none() => code.end = at + 1,
            _ => {}
        }
        if instruction.op == Op::Switch && module.type_of(instruction.arg(0)?)?.is_wide {
            structurer.wide_selectors.insert(instruction.arg(0)?);
        }
        if instruction.op == Op::Phi {
            for &[value, from] in instruction.args.as_chunks().0 {
                structurer.assignments.entry((from, label)).or_default().push((instruction.id, value));
            }
        }
    }
    let entry = entry.ok_or_else(|| invalid("a function has no body"))?;
    structurer.list(|_, _| Ok(Some(entry)))
}

impl<'m> Structurer<'m> {
    /// A nested list. `start` begins it, and gives the label that it goes on to, if any.
    fn list(&mut self, start: impl FnOnce(&mut Self, &mut Vec<Node>) -> Result<Option<Id>>) -> Result<Vec<Node>> {
        self.depth += 1;
        limits::NESTING.check(self.depth)?;
        let mut nodes = Vec::new();
        let mut next = start(self, &mut nodes)?;
        while let Some(label) = next.take() {
            match self.open.get(&label) {
                Some(Destination::Exit) => {
                    self.reached.insert(label);
                    nodes.push(Node::Exit(label));
                }
                Some(Destination::Case) => {
                    self.falls_to = Some(label);
                    nodes.push(Node::FallThrough);
                }
                None => next = self.block(label, &mut nodes)?,
            }
        }
        self.depth -= 1;
        Ok(nodes)
    }

    /// A nested list that an exit to `label` leaves.
    fn until(
        &mut self,
        label: Id,
        start: impl FnOnce(&mut Self, &mut Vec<Node>) -> Result<Option<Id>>,
    ) -> Result<Vec<Node>> {
        let outer = self.open.insert(label, Destination::Exit);
        let body = self.list(start);
        self.reopen(label, outer);
        body
    }

    fn reopen(&mut self, label: Id, outer: Option<Destination>) {
        match outer {
            Some(target) => self.open.insert(label, target),
            None => self.open.remove(&label),
        };
    }

    /// Where to go on after a construct. A block that no branch reaches may use values that were never defined.
    fn after(&mut self, label: Id, nodes: &mut Vec<Node>) -> Option<Id> {
        if !self.reached.contains(&label) {
            nodes.push(Node::Return(None));
        }
        self.reached.contains(&label).then_some(label)
    }

    fn block(&mut self, label: Id, nodes: &mut Vec<Node>) -> Result<Option<Id>> {
        let block = self.blocks.remove(&label);
        let block = block.ok_or_else(|| invalid(format!("the control flow at %{label} is not structured")))?;
        let Some(merge) = block.merge else {
            nodes.push(Node::Code(block.code));
            return self.terminator(label, block.terminator, nodes);
        };
        let end = merge.arg(0)?;
        if merge.op == Op::LoopMerge {
            let body = self.until(end, |this, body| this.turn(label, block, merge.arg(1)?, body).map(|()| None))?;
            nodes.push(Node::Loop { label: end, body });
        } else {
            nodes.push(Node::Code(block.code));
            let body = self.until(end, |this, body| this.terminator(label, block.terminator, body))?;
            nodes.push(Node::Block { label: end, body });
        }
        Ok(self.after(end, nodes))
    }

    /// One turn of a loop, which its back edge leaves.
    fn turn(&mut self, header: Id, block: BasicBlock<'m>, continuing: Id, nodes: &mut Vec<Node>) -> Result<()> {
        let body = self.until(header, |this, nodes| {
            let body = this.until(continuing, |this, body| {
                body.push(Node::Code(block.code));
                this.terminator(header, block.terminator, body)
            })?;
            nodes.push(Node::Block { label: continuing, body });
            Ok(this.after(continuing, nodes))
        })?;
        nodes.push(Node::Block { label: header, body });
        Ok(())
    }

    fn edge(&mut self, from: Id, to: Id, nodes: &mut Vec<Node>) -> Option<Id> {
        nodes.extend(self.assignments.remove(&(from, to)).map(Node::Assign));
        Some(to)
    }

    fn terminator(&mut self, from: Id, terminator: &Instruction, nodes: &mut Vec<Node>) -> Result<Option<Id>> {
        match terminator.op {
            Op::Branch => return Ok(self.edge(from, terminator.arg(0)?, nodes)),
            Op::BranchConditional => {
                let (condition, targets) = (terminator.arg(0)?, [terminator.arg(2)?, terminator.arg(1)?]);
                // The side that only leaves is the one to nest, which keeps the tree shallow.
                let when = !self.open.contains_key(&targets[0]);
                if targets[0] != targets[1] {
                    let body = self.list(|this, body| Ok(this.edge(from, targets[usize::from(when)], body)))?;
                    nodes.push(Node::If { condition, when, body });
                }
                return Ok(self.edge(from, targets[usize::from(!when)], nodes));
            }
            Op::Switch => self.switch(from, terminator, nodes)?,
            Op::ReturnValue => nodes.push(Node::Return(Some(terminator.arg(0)?))),
            Op::Kill | Op::TerminateInvocation => nodes.push(Node::Discard),
            _ => nodes.push(Node::Return(None)),
        }
        Ok(None)
    }

    fn switch(&mut self, from: Id, switch: &Instruction, nodes: &mut Vec<Node>) -> Result<()> {
        let (selector, default) = (switch.arg(0)?, switch.arg(1)?);
        let (mut targets, mut literals) = (vec![default], FxHashMap::from_iter([(default, Vec::new())]));
        let literal_words = if self.wide_selectors.contains(&selector) { 2 } else { 1 };
        for pair in switch.rest(2).chunks_exact(literal_words + 1) {
            let literal = pair[..literal_words].iter().rfold(0, |high, &word| high << 32 | u64::from(word));
            let target = pair[literal_words];
            if !literals.contains_key(&target) {
                targets.push(target);
            }
            literals.entry(target).or_default().push(literal);
        }
        let own: FxHashSet<_> = targets.iter().copied().filter(|target| !self.open.contains_key(target)).collect();
        self.open.extend(own.iter().map(|&target| (target, Destination::Case)));
        let (outer_fall, mut cases) = (self.falls_to.take(), FxHashMap::default());
        for &target in &targets {
            // Before any case runs, so that a case that falls through can assign again.
            self.edge(from, target, nodes);
            let body = self.list(|this, body| match own.contains(&target) {
                true => this.block(target, body),
                false => Ok(Some(target)),
            })?;
            let literals = literals.remove(&target).unwrap_or_default();
            let next = self.falls_to.take();
            cases.insert(
                target,
                (Case { literals, is_default: target == default, falls_through: next.is_some(), body }, next),
            );
        }
        own.iter().for_each(|&target| self.reopen(target, None));
        self.falls_to = outer_fall;

        let fallen_to: FxHashSet<_> = cases.values().filter_map(|(_, next)| *next).collect();
        let (mut ordered, tangled) = (Vec::new(), || invalid("the cases of a switch are tangled"));
        for first in targets.into_iter().filter(|target| !fallen_to.contains(target)) {
            let mut next = Some(first);
            while let Some(target) = next {
                let case;
                (case, next) = cases.remove(&target).ok_or_else(tangled)?;
                ordered.push(case);
            }
        }
        nodes.push(Node::Switch { selector, cases: ordered });
        if cases.is_empty() { Ok(()) } else { Err(tangled()) }
    }
}
