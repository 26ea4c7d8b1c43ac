//! Chooses which calls stay out of line.
//!
//! Inlining is faster to run: uniform work leaves the callee, and constants enter it. But compile time grows with
//! every copy, so the largest callees are shared until the whole fits a budget, and those outside loops first.

use super::function::{Effects, Function, Functions};
use super::structure::Node;
use crate::shader::error::Result;
use crate::shader::limits;
use crate::shader::spirv::{Form, Id, Instruction, Module};
use rspirv::spirv::{GlslStd450Op, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

/// Sizes are estimates of the values that a function becomes.
const BUDGET: usize = 8000;
/// The greatest size at which a callee is inlined outside a loop, in the order tried.
const THRESHOLDS: [usize; 5] = [1000, 500, 250, 120, 60];
const LOOP_ALLOWANCE: usize = 4;
/// A call copies its arguments, so it takes none that is larger.
pub const MOST_ARGUMENT_SCALARS: u32 = 64;

struct Call {
    id: Id,
    callee: Id,
    in_loop: bool,
}

struct Summary {
    id: Id,
    own_size: usize,
    calls: Vec<Call>,
}

/// The ids of the `OpFunctionCall`s that go to a subroutine.
pub fn shared_calls(module: &Module, functions: &Functions) -> Result<FxHashSet<Id>> {
    let (mut summaries, mut callers) = (Vec::new(), FxHashMap::<Id, u32>::default());
    for (id, function) in functions.iter() {
        let mut summary = Summary { id, own_size: 0, calls: Vec::new() };
        summary.add(module, &function.body, false)?;
        summary.calls.iter().for_each(|call| *callers.entry(call.callee).or_default() += 1);
        summaries.push(summary);
    }
    let is_candidate = |(id, function): &(Id, &Function)| {
        callers.get(id).is_some_and(|&count| count > 1) && can_share(module, function)
    };
    let candidates = functions.iter().filter(is_candidate).map(|(id, _)| id).collect();
    let (mut shared, mut size) = plan(&summaries, &candidates, usize::MAX);
    for threshold in THRESHOLDS {
        if size > BUDGET {
            (shared, size) = plan(&summaries, &candidates, threshold);
        }
    }
    limits::OPERATIONS.check(size).map(|()| shared)
}

/// The shared calls at one threshold, and the size of the whole.
fn plan(summaries: &[Summary], candidates: &FxHashSet<Id>, threshold: usize) -> (FxHashSet<Id>, usize) {
    let (mut shared, mut subroutines) = (FxHashSet::default(), FxHashSet::default());
    let (mut sizes, mut size) = (FxHashMap::<Id, usize>::default(), 0);
    for summary in summaries {
        size = summary.own_size;
        for call in &summary.calls {
            let callee_size = sizes.get(&call.callee).copied().unwrap_or(0);
            let allowed = threshold.saturating_mul(if call.in_loop { LOOP_ALLOWANCE } else { 1 });
            if candidates.contains(&call.callee) && callee_size > allowed {
                shared.insert(call.id);
                subroutines.insert(call.callee);
                size = size.saturating_add(8);
            } else {
                size = size.saturating_add(callee_size);
            }
        }
        sizes.insert(summary.id, size);
    }
    (shared, subroutines.iter().fold(size, |total, id| total.saturating_add(sizes[id])))
}

fn can_share(module: &Module, function: &Function) -> bool {
    let can_pass = |&(_, ty): &(Id, Id)| {
        module.ty(ty).is_ok_and(|ty| match &ty.form {
            Form::Pointer(StorageClass::Function | StorageClass::Private, to) => to.scalars <= MOST_ARGUMENT_SCALARS,
            Form::Pointer(class, to) => *class == StorageClass::UniformConstant && to.is_handle(),
            _ => ty.scalars <= MOST_ARGUMENT_SCALARS,
        })
    };
    let Effects { barriers, launches, cooperates, .. } = function.effects;
    !(barriers || launches || cooperates) && function.parameters.iter().all(can_pass)
}

impl Summary {
    fn add(&mut self, module: &Module, nodes: &[Node], in_loop: bool) -> Result<()> {
        for node in nodes {
            self.own_size += 1;
            match node {
                Node::Code(range) => {
                    for instruction in &module.instructions[range.clone()] {
                        if instruction.op == Op::FunctionCall {
                            self.calls.push(Call { id: instruction.id, callee: instruction.arg(0)?, in_loop });
                        }
                        self.own_size += size(module, instruction);
                    }
                }
                Node::Loop { body, .. } => self.add(module, body, true)?,
                _ => node.bodies().try_for_each(|body| self.add(module, body, in_loop))?,
            }
        }
        Ok(())
    }
}

fn size(module: &Module, instruction: &Instruction) -> usize {
    use GlslStd450Op::*;
    let each = match instruction.op {
        Op::Line | Op::Variable | Op::Load | Op::AccessChain | Op::FunctionCall | Op::Phi | Op::SampledImage => 0,
        Op::CompositeConstruct | Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle => 0,
        Op::Dot | Op::FMod | Op::FRem | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix => 3,
        Op::CooperativeMatrixMulAddKHR => 16,
        Op::ExtInst => match module.built_in_function(instruction) {
            Ok(Some(Pow | Atan | Atan2 | Tan | Asinh | Acosh | Atanh)) => 24,
            Ok(Some(Sin | Cos | Asin | Acos | Sinh | Cosh | Tanh | Exp | Log | Exp2 | Log2)) => 14,
            Ok(Some(SmoothStep | Length | Distance | Refract)) => 6,
            _ => 2,
        },
        _ if instruction.image_mask_position().is_some() => return 150,
        _ => 1,
    };
    each * module.ty(instruction.ty).map_or(0, |ty| ty.scalars.min(16) as usize)
}
