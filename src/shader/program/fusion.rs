//! Chooses which products fuse with the sum that uses them.
//!
//! The rule reads the SPIR-V alone, so a function rounds the same way wherever it is inlined. A product fuses if its
//! one use is a sum in the same block. A product that is used twice does not, which keeps `p * n - floor(p * n)` from
//! going negative.

use super::function::Functions;
use crate::shader::spirv::{FloatControls, Id, Instruction, Module};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

/// A sum or difference, one of whose operands is a product.
#[derive(Clone, Copy, Debug)]
pub struct Fusion {
    pub factors: [Id; 2],
    /// Which of the two operands the product is.
    pub side: usize,
}

/// The fusions by the ids of their sums.
pub fn choose(module: &Module, functions: &Functions, floats: FloatControls) -> FxHashMap<Id, Fusion> {
    let mut fusions = FxHashMap::default();
    for (_, function) in functions.iter().filter(|_| !floats.no_contraction) {
        let instructions = &module.instructions[function.range.clone()];
        let mut uses = FxHashMap::<Id, u32>::default();
        instructions.iter().flat_map(Instruction::ids).for_each(|id| *uses.entry(id).or_default() += 1);
        let mut products = FxHashMap::default();
        for instruction in instructions {
            let contracts = || !module.decorations(instruction.id).floats.no_contraction;
            match (instruction.op, &instruction.args[..]) {
                (Op::Label, _) => products = FxHashMap::default(),
                (Op::FMul | Op::VectorTimesScalar, &[a, b]) if uses.get(&instruction.id) == Some(&1) && contracts() => {
                    products.insert(instruction.id, [a, b]);
                }
                (Op::FAdd | Op::FSub, &[a, b]) if contracts() => {
                    let fusion = |(side, id)| Some(Fusion { factors: *products.get(&id)?, side });
                    fusions.extend([(1, b), (0, a)].into_iter().find_map(fusion).map(|found| (instruction.id, found)));
                }
                _ => {}
            }
        }
    }
    fusions
}
