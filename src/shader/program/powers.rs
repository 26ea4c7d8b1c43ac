//! Finds the powers that a module spells out, and the values that can become exponents.

use super::function::Functions;
use crate::shader::spirv::{Id, Instruction, Module};
use rspirv::spirv::{GlslStd450Op, Op};
use rustc_hash::{FxHashMap, FxHashSet};

/// The base and the exponent of each `exp2(log2(x) * y)`, by its id. Mesa 22 writes `pow` so, and counts on `pow(0, 0)`
/// being a number all the same.
pub fn spelled_out(module: &Module, functions: &Functions) -> FxHashMap<Id, [Id; 2]> {
    let operand_of = |call: &Instruction, function| {
        let calls = call.op == Op::ExtInst && module.built_in_function(call) == Ok(Some(function));
        call.arg(2).ok().filter(|_| calls)
    };
    // It also casts every result to an integer and back.
    let origin = |id| {
        let cast = |id| module.definition(id).ok().filter(|cast| cast.op == Op::Bitcast)?.arg(0).ok();
        let same_type = |&first: &Id| module.definition(first).map(|it| it.ty) == module.definition(id).map(|it| it.ty);
        module.definition(cast(id).and_then(cast).filter(same_type).unwrap_or(id)).ok()
    };
    let power = |instruction: &Instruction| {
        let product = origin(operand_of(instruction, GlslStd450Op::Exp2)?)?;
        let (Op::FMul, &[a, b]) = (product.op, &product.args[..]) else { return None };
        let with = |logarithm, exponent| Some([operand_of(origin(logarithm)?, GlslStd450Op::Log2)?, exponent]);
        let is_precise = module.decorations(product.id).floats.no_contraction;
        Some((instruction.id, with(a, b).or_else(|| with(b, a)).filter(|_| !is_precise)?))
    };
    functions.iter().flat_map(|(_, function)| &module.instructions[function.range.clone()]).filter_map(power).collect()
}

/// The ids that can flow into the exponent of a `pow`, parameters among them. A constant exponent changes what a
/// negative base gives, so it has to reach the `pow` whether or not the function is inlined.
pub fn exponents(module: &Module, functions: &Functions) -> FxHashSet<Id> {
    let mut exponents = FxHashSet::default();
    for (_, function) in functions.iter() {
        for instruction in module.instructions[function.range.clone()].iter().rev() {
            if exponents.contains(&instruction.id) {
                exponents.extend(instruction.ids());
            }
            match (instruction.op, &instruction.args[..]) {
                (Op::ExtInst, &[.., exponent])
                    if module.built_in_function(instruction) == Ok(Some(GlslStd450Op::Pow)) =>
                {
                    exponents.insert(exponent);
                }
                (Op::Store, &[variable, value, ..]) if exponents.contains(&variable) => _ = exponents.insert(value),
                (Op::FunctionCall, [callee, arguments @ ..]) => {
                    let parameters = functions.get(*callee).map_or(&[][..], |callee| &callee.parameters);
                    for (&argument, (parameter, _)) in arguments.iter().zip(parameters) {
                        exponents.extend(exponents.contains(parameter).then_some(argument));
                    }
                }
                _ => {}
            }
        }
    }
    exponents
}
