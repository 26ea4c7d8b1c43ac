//! Chooses the divisions of a vector by a scalar that share one reciprocal.
//!
//! That is within WGSL's error bound, but `floor(cell / size)` on whole numbers would come out one too low. So it is
//! done only where the divisor comes from a length or a dot product, as in `p / dot(p, p)`.

use super::function::Functions;
use crate::shader::spirv::{FloatControls, Id, Module};
use rspirv::spirv::GlslStd450Op::{Distance, FAbs, FClamp, FMax, FMin, Length, Pow};
use rspirv::spirv::Op;
use rustc_hash::FxHashSet;

/// The ids of the `OpFDiv`s.
pub fn by_reciprocal(module: &Module, functions: &Functions, floats: FloatControls) -> FxHashSet<Id> {
    let [mut measures, mut spread, mut divisions] = std::array::from_fn(|_| FxHashSet::default());
    for instruction in functions.iter().flat_map(|(_, function)| &module.instructions[function.range.clone()]) {
        let follows = || instruction.ids().any(|id| measures.contains(&id));
        let (set, id) = match (instruction.op, &instruction.args[..]) {
            (Op::Dot, _) => (&mut measures, instruction.id),
            (Op::FAdd | Op::FSub | Op::FMul | Op::Load, _) if follows() => (&mut measures, instruction.id),
            (Op::Store, &[variable, ..]) if follows() => (&mut measures, variable),
            (Op::ExtInst, _) => match module.built_in_function(instruction) {
                Ok(Some(Length | Distance)) => (&mut measures, instruction.id),
                Ok(Some(FAbs | FClamp | FMax | FMin | Pow)) if follows() => (&mut measures, instruction.id),
                _ => continue,
            },
            (Op::CompositeConstruct, [first, rest @ ..]) if follows() && rest.iter().all(|id| id == first) => {
                (&mut spread, instruction.id)
            }
            (Op::FDiv, [_, divisor]) if spread.contains(divisor) => (&mut divisions, instruction.id),
            _ => continue,
        };
        set.insert(id);
    }
    let is_exact = |floats: FloatControls| floats.no_contraction || floats.preserves_specials;
    divisions.retain(|&id| !is_exact(floats.with(module.decorations(id).floats)));
    divisions
}
