//! Drops the instructions that nothing needs, and finds when each virtual register is used.
//!
//! An *extended block* is the code from one label or call to the next. It has one way in, so real registers keep their contents
//! all through it.

use super::instruction::{Backing, Effect, Instruction, Item, Label, Listing, Operand, Register};
use rustc_hash::FxHashMap;

/// The next use of a register that its extended block does not use again.
pub const NEVER: u32 = u32::MAX;

/// Positions count a listing's items.
#[derive(Clone, Copy)]
pub struct Lifetime {
    pub first: u32,
    pub last: u32,
    /// Whether it is read from its backing, which is therefore written as soon as it is set.
    pub needs_backing: bool,
}

pub struct Liveness {
    /// Of each register that is used.
    pub lifetimes: Vec<Option<Lifetime>>,
    /// For each source and then the result of each instruction, in reverse: where it is next used in its extended block.
    pub next_uses: Vec<u32>,
    /// For each label that is jumped to, the last jump.
    pub last_jumps: FxHashMap<Label, u32>,
}

struct Pass<'l> {
    liveness: Liveness,
    backings: &'l [Backing],
    next_use: Vec<u32>,
    position: u32,
    block_end: u32,
}

impl Liveness {
    pub fn new(Listing { items, backings, .. }: &mut Listing) -> Self {
        let jump = |(position, item): (u32, &Item)| match *item {
            Item::Jump(_, to) => Some((to, position)),
            _ => None,
        };
        let last_jumps = (0..).zip(&*items).filter_map(jump).collect();
        let liveness = Self { lifetimes: vec![None; backings.len()], next_uses: Vec::new(), last_jumps };
        let end = items.len() as u32;
        let mut pass =
            Pass { liveness, backings, next_use: vec![NEVER; backings.len()], position: end, block_end: end };
        let mut follower_stays = false;
        for item in items.iter_mut().rev() {
            pass.position -= 1;
            follower_stays = pass.visit(item, follower_stays);
            if !follower_stays {
                *item = Item::Dropped;
            }
        }
        pass.liveness
    }
}

impl Pass<'_> {
    /// Says whether the item stays.
    fn visit(&mut self, item: &Item, follower_stays: bool) -> bool {
        match item {
            Item::Label(label) if !self.liveness.last_jumps.contains_key(label) => return false,
            Item::Label(_) | Item::Call(_) => self.block_end = self.position,
            Item::Instruction(instruction) if self.is_needed(instruction, follower_stays) => self.note(instruction),
            Item::Instruction(_) | Item::Dropped => return false,
            Item::Jump(..) => {}
        }
        true
    }

    fn is_needed(&self, instruction: &Instruction, follower_stays: bool) -> bool {
        // Only a variable can be used before the instruction that sets it, in a loop.
        let is_used = |result: Register| {
            self.liveness.lifetimes[result.index()].is_some() || self.backings[result.index()] == Backing::Variable
        };
        match instruction.effect {
            Effect::None => instruction.result.is_some_and(is_used),
            Effect::SetsFlags => follower_stays,
            Effect::Acts | Effect::Locks => true,
        }
    }

    fn note(&mut self, instruction: &Instruction) {
        if let Some(result) = instruction.result {
            self.mention(result);
            self.next_use[result.index()] = NEVER;
        }
        let sources = instruction.sources();
        sources.iter().rev().for_each(|&source| self.mention(source));
        sources.iter().for_each(|source| self.next_use[source.index()] = self.position);
        for operand in &instruction.operands {
            if let Operand::Within(register, _) = *operand {
                self.extend(register).needs_backing = true;
            }
        }
    }

    fn mention(&mut self, register: Register) {
        let next = self.next_use[register.index()];
        self.liveness.next_uses.push(if next < self.block_end { next } else { NEVER });
        self.extend(register);
    }

    fn extend(&mut self, register: Register) -> &mut Lifetime {
        let position = self.position;
        let needs_backing = self.backings[register.index()] == Backing::Variable;
        let lifetime = &mut self.liveness.lifetimes[register.index()];
        let lifetime = lifetime.get_or_insert(Lifetime { first: position, last: position, needs_backing });
        lifetime.first = position;
        lifetime.needs_backing |= lifetime.last > self.block_end;
        lifetime
    }
}
