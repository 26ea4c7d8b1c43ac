//! Atomics and memory barriers.
//!
//! A workgroup runs on one thread, in the order of its instructions, so only what other workgroups see needs a fence.

use super::Lowering;
use super::access::{Target, misused};
use crate::ir::{self, Atomic, Memory, Ordering, Sharing, U32, Word};
use crate::shader::error::{Result, unsupported};
use crate::shader::operations::{Operand, from_bits, to_bits};
use crate::shader::spirv::{Id, Instruction};
use rspirv::spirv::{MemorySemantics, Op, Scope};

impl<'f> Lowering<'_, 'f> {
    /// The semantics, or none if the scope lies within one thread.
    fn semantics_between_threads(&self, scope: Id, semantics: Id) -> Result<MemorySemantics> {
        let module = &self.program.module;
        let semantics = MemorySemantics::from_bits_retain(module.number(semantics)?);
        match Scope::from_u32(module.number(scope)?) {
            Some(Scope::CrossDevice | Scope::Device | Scope::QueueFamily) => Ok(semantics),
            Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation) => Ok(MemorySemantics::empty()),
            other => Err(unsupported(format!("the memory scope {other:?}"))),
        }
    }

    pub fn memory_barrier(&mut self, scope: Id, semantics: Id) -> Result<()> {
        let semantics = self.semantics_between_threads(scope, semantics)?;
        let shared =
            MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY | MemorySemantics::ATOMIC_COUNTER_MEMORY;
        if semantics.intersects(shared) {
            // Early compilers named only the memory.
            self.f.fence(match (acquires(semantics), releases(semantics)) {
                (true, false) => Ordering::Acquire,
                (false, true) => Ordering::Release,
                _ => Ordering::AcquireRelease,
            });
        }
        Ok(())
    }

    pub fn atomic(&mut self, instruction: &Instruction) -> Result<()> {
        let semantics = self.semantics_between_threads(instruction.arg(1)?, instruction.arg(2)?)?;
        if releases(semantics) && instruction.op != Op::AtomicLoad {
            self.f.fence(Ordering::Release);
        }
        self.relaxed_atomic(instruction)?;
        if acquires(semantics) && instruction.op != Op::AtomicStore {
            self.f.fence(Ordering::Acquire);
        }
        Ok(())
    }

    fn relaxed_atomic(&mut self, instruction: &Instruction) -> Result<()> {
        let pointer = self.pointer(instruction.arg(0)?)?;
        // The Zink of Mesa 22.3 adds floats with pointers and operands that it calls integers.
        let ty = if instruction.op == Op::AtomicStore { pointer.ty } else { self.result_type(instruction)? };
        let kind = ty.kind;
        if [ty.scalars, pointer.ty.scalars] != [1; 2] || kind.bits() != pointer.ty.kind.bits() {
            return Err(instruction.mismatch());
        } else if kind.bits() < 32 {
            return Err(unsupported(format!("{}-bit atomics", kind.bits())));
        }
        let [zero, one] = [0, 1].map(|bits| self.f.word(kind.ir().integer(), bits));
        let mut operand = |at| match &self.operands([instruction.arg(at)?])?[..] {
            [Operand { ty, parts }] if parts.len() == 1 && ty.kind.bits() == kind.bits() => {
                Ok(to_bits(parts[0], ty.kind))
            }
            _ => Err(instruction.mismatch()),
        };
        let (op, value, comparand) = match instruction.op {
            Op::AtomicLoad => (Atomic::Or, zero, zero),
            Op::AtomicIIncrement => (Atomic::Add, one, zero),
            Op::AtomicIDecrement => (Atomic::Sub, one, zero),
            Op::AtomicCompareExchange => (Atomic::CompareExchange, operand(4)?, operand(5)?),
            op => (plain_atomic(op).ok_or_else(|| instruction.unsupported())?, operand(3)?, zero),
        };
        let only_loads = instruction.op == Op::AtomicLoad;
        let apply = |memory: Memory<'f>, offset: U32<'f>| -> Word<'f> {
            match (zero.ty(), only_loads) {
                (ir::Type::I64, true) => memory.load::<i64>(offset).word(),
                (ir::Type::I64, false) => memory.atomic::<i64>(op, offset, value.typed(), comparand.typed()).word(),
                (_, true) => memory.load::<u32>(offset).word(),
                (_, false) => memory.atomic::<u32>(op, offset, value.typed(), comparand.typed()).word(),
            }
        };
        let old = match &pointer.target {
            Target::Buffer(place) if only_loads => self.in_buffer(&place.volatile(), zero, apply)?,
            Target::Buffer(place) if place.sharing == Sharing::Constant => return Err(misused()),
            Target::Buffer(place) => self.unless_helper(zero, |this| this.in_buffer(place, zero, apply))?,
            Target::Texel(texel) => {
                self.unless_helper(zero, |this| Ok(this.texel_atomic(texel, op, value, comparand)))?
            }
            Target::Flat(..) => return Err(misused()),
        };
        match instruction.op {
            Op::AtomicStore => Ok(()),
            _ => self.define(instruction, vec![from_bits(old, kind)]),
        }
    }
}

/// In Vulkan, sequential consistency means no more than both.
const BOTH_WAYS: MemorySemantics = MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

fn acquires(semantics: MemorySemantics) -> bool {
    semantics.intersects(MemorySemantics::ACQUIRE | BOTH_WAYS)
}

fn releases(semantics: MemorySemantics) -> bool {
    semantics.intersects(MemorySemantics::RELEASE | BOTH_WAYS)
}

fn plain_atomic(op: Op) -> Option<Atomic> {
    Some(match op {
        Op::AtomicStore | Op::AtomicExchange => Atomic::Exchange,
        Op::AtomicIAdd => Atomic::Add,
        Op::AtomicISub => Atomic::Sub,
        Op::AtomicSMin => Atomic::SMin,
        Op::AtomicUMin => Atomic::UMin,
        Op::AtomicSMax => Atomic::SMax,
        Op::AtomicUMax => Atomic::UMax,
        Op::AtomicAnd => Atomic::And,
        Op::AtomicOr => Atomic::Or,
        Op::AtomicXor => Atomic::Xor,
        Op::AtomicFAddEXT => Atomic::FAdd,
        Op::AtomicFMinEXT => Atomic::FMin,
        Op::AtomicFMaxEXT => Atomic::FMax,
        _ => return None,
    })
}
