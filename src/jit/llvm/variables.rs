//! Gives the emitted code variables that are born as SSA values, and drops the instructions that nothing uses.
//!
//! LLVM's own passes do both, but merely linking its pass manager costs every program 8 MiB of resident memory.

use super::builder::{Llvm, Reg, Ty, built};
use inkwell::basic_block::BasicBlock;
use inkwell::values::{BasicValue, InstructionOpcode as Opcode, InstructionValue, PhiValue};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);

#[derive(Default)]
pub struct Variables<'c> {
    /// When each variable was set, by a clock that counts the sets.
    sets: Vec<Vec<u32>>,
    clock: u32,
    /// For the end of a region with one way in: its first block, and the clock at its start and end.
    regions: FxHashMap<BasicBlock<'c>, (BasicBlock<'c>, u32, u32)>,
    /// What a variable holds at the end of a block, as far as that block has been written.
    latest: FxHashMap<(Variable, BasicBlock<'c>), Reg<'c>>,
    /// A read of what another block wrote is a phi, whose inputs are found once all blocks are there.
    phis: Vec<(Variable, BasicBlock<'c>, PhiValue<'c>)>,
    pub predecessors: FxHashMap<BasicBlock<'c>, Vec<BasicBlock<'c>>>,
}

impl<'c> Llvm<'_, 'c> {
    pub fn variable(&self) -> Variable {
        let mut variables = self.variables.borrow_mut();
        variables.sets.push(Vec::new());
        Variable(variables.sets.len() as u32 - 1)
    }

    pub fn set(&self, variable: Variable, value: Reg<'c>) {
        let variables = &mut *self.variables.borrow_mut();
        variables.latest.insert((variable, self.current()), value);
        variables.sets[variable.0 as usize].push(variables.clock);
        variables.clock += 1;
    }

    /// The present place, for [`Llvm::close_region`].
    pub fn open_region(&self) -> (BasicBlock<'c>, u32) {
        (self.current(), self.variables.borrow().clock)
    }

    /// Says that every path to `end` comes through the region's start. A variable that it does not set then skips it,
    /// which keeps deep nesting from taking cubic time.
    pub fn close_region(&self, (first, start): (BasicBlock<'c>, u32), end: BasicBlock<'c>) {
        let variables = &mut *self.variables.borrow_mut();
        variables.regions.insert(end, (first, start, variables.clock));
    }

    pub fn get(&self, variable: Variable, ty: Ty<'c>) -> Reg<'c> {
        let latest = self.variables.borrow().latest.get(&(variable, self.current())).copied();
        latest.unwrap_or_else(|| self.phi(variable, ty, self.current()))
    }

    fn phi(&self, variable: Variable, ty: Ty<'c>, block: BasicBlock<'c>) -> Reg<'c> {
        match block.get_first_instruction() {
            Some(first) => self.aside.position_before(&first),
            None => self.aside.position_at_end(block),
        }
        let (phi, mut variables) = (built(self.aside.build_phi(ty, "")), self.variables.borrow_mut());
        variables.phis.push((variable, block, phi));
        variables.latest.insert((variable, block), phi.as_basic_value());
        phi.as_basic_value()
    }

    /// What a variable holds at the end of a finished block. It is zero until it is set.
    fn at_end(&self, variable: Variable, ty: Ty<'c>, mut block: BasicBlock<'c>) -> Reg<'c> {
        loop {
            let variables = self.variables.borrow();
            if let Some(&value) = variables.latest.get(&(variable, block)) {
                return value;
            }
            let sets_before = |time: u32| variables.sets[variable.0 as usize].partition_point(|&set| set < time);
            if let Some(&(first, start, end)) = variables.regions.get(&block)
                && sets_before(start) == sets_before(end)
            {
                block = first;
                continue;
            }
            match variables.predecessors.get(&block).map(Vec::as_slice) {
                None => return ty.const_zero(),
                Some(&[only]) => block = only,
                Some(_) => break,
            }
        }
        self.phi(variable, ty, block)
    }

    /// Ends the writing of the function.
    pub fn finish(self) {
        let mut phis = Vec::new();
        while let Some((variable, block, phi)) = { self.variables.borrow_mut().phis.pop() } {
            let predecessors = self.variables.borrow().predecessors.get(&block).cloned();
            for from in predecessors.into_iter().flatten() {
                phi.add_incoming(&[(&self.at_end(variable, phi.as_basic_value().get_type(), from), from)]);
            }
            phis.push(phi);
        }
        // Taking one out can leave another with a single input.
        let mut count = usize::MAX;
        while phis.len() < std::mem::replace(&mut count, phis.len()) {
            phis.retain(|&phi| !dissolve(phi));
            phis.reverse();
        }
        for block in self.function.get_basic_blocks().into_iter().rev() {
            let mut next = block.get_last_instruction();
            while let Some(instruction) = next {
                next = instruction.get_previous_instruction();
                if instruction.get_first_use().is_none() && !has_effect(instruction) {
                    instruction.erase_from_basic_block();
                }
            }
        }
    }
}

/// Replaces a phi by its input, if it has only one apart from itself.
fn dissolve(phi: PhiValue) -> bool {
    use inkwell::{llvm_sys::core::LLVMReplaceAllUsesWith, values::AsValueRef};
    let own = phi.as_basic_value();
    let mut inputs = phi.get_incomings().map(|(value, _)| value).filter(|&value| value != own);
    let only = inputs.next().unwrap_or(own.get_type().const_zero());
    if inputs.any(|value| value != only) {
        return false;
    }
    // SAFETY: both values are alive and have one type. inkwell only replaces an instruction by another.
    unsafe { LLVMReplaceAllUsesWith(own.as_value_ref(), only.as_value_ref()) };
    own.as_instruction_value().expect("a phi is an instruction").erase_from_basic_block();
    true
}

fn has_effect(instruction: InstructionValue) -> bool {
    match instruction.get_opcode() {
        Opcode::Load => instruction.get_volatile() == Ok(true),
        Opcode::AtomicRMW | Opcode::AtomicCmpXchg => true,
        // What acts has no result, but for a subroutine, whose result is a struct.
        _ => instruction.get_type().is_void_type() || instruction.get_type().is_struct_type(),
    }
}
