//! Chooses which products fuse with the sum that uses them.
//!
//! The rule reads the SPIR-V alone, so a function rounds the same way wherever it is inlined. A scalar of a product fuses
//! if its one use is a sum in the same block. One that is used twice does not, which keeps `p * n - floor(p * n)` from
//! going negative. Casts and swizzles on the way do not count as uses: Zink puts them around nearly everything.

use super::function::Functions;
use crate::shader::operations::{Operand, rearrange};
use crate::shader::spirv::{FloatControls, Id, Instruction, Module};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Products are followed through scalars and vectors alone.
const MOST_FOLLOWED: u32 = 4;

/// One scalar of the result of a multiplication.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    id: Id,
    block: Id,
    pub factors: [Id; 2],
    pub component: usize,
}

/// One scalar of a sum or difference, one of whose operands is a product.
#[derive(Clone, Copy, Debug)]
pub struct Fusion {
    pub product: Product,
    /// Which of the two operands it is.
    pub side: usize,
}

/// For the values that hold any, the product in each scalar.
type Held = FxHashMap<Id, Rc<[Option<Product>]>>;

/// For the sums that have any, the fusion of each scalar.
pub fn choose(module: &Module, functions: &Functions, floats: FloatControls) -> FxHashMap<Id, Vec<Option<Fusion>>> {
    let mut fusions = FxHashMap::default();
    for (_, function) in functions.iter().filter(|_| !floats.no_contraction) {
        let mut held = Held::default();
        let mut users = Vec::new();
        let mut block = 0;
        for instruction in &module.instructions[function.range.clone()] {
            if instruction.op == Op::Label {
                block = instruction.id;
            } else if let Some(products) = moved(module, &held, instruction) {
                held.insert(instruction.id, products);
            } else {
                held.extend(multiplied(module, instruction, block).map(|products| (instruction.id, products)));
                users.push((block, instruction));
            }
        }

        let mut uses = FxHashMap::<Product, u32>::default();
        let used = users.iter().flat_map(|(_, user)| user.ids()).filter_map(|id| held.get(&id));
        used.flat_map(|products| products.iter().flatten()).for_each(|&product| *uses.entry(product).or_default() += 1);

        for (block, sum) in users {
            let (Op::FAdd | Op::FSub, &[a, b]) = (sum.op, &sum.args[..]) else { continue };
            let fusion = |at: usize| {
                let from = |(side, id)| Some(Fusion { product: (*held.get(&id)?.get(at)?)?, side });
                let mut candidates = [(1, b), (0, a)].into_iter().filter_map(from);
                candidates.find(|fusion| fusion.product.block == block && uses[&fusion.product] == 1)
            };
            let scalars = [a, b].iter().filter_map(|id| held.get(id)).map(|products| products.len()).max();
            let chosen = Vec::from_iter((0..scalars.unwrap_or(0)).map(fusion));
            if contracts(module, sum) && chosen.iter().any(Option::is_some) {
                fusions.insert(sum.id, chosen);
            }
        }
    }
    fusions
}

fn contracts(module: &Module, instruction: &Instruction) -> bool {
    !module.decorations(instruction.id).floats.no_contraction
}

/// The products that an instruction makes.
fn multiplied(module: &Module, instruction: &Instruction, block: Id) -> Option<Rc<[Option<Product>]>> {
    let (Op::FMul | Op::VectorTimesScalar, &[a, b]) = (instruction.op, &instruction.args[..]) else { return None };
    let scalars = module.ty(instruction.ty).ok()?.scalars;
    let product = |component| Some(Product { id: instruction.id, block, factors: [a, b], component });
    (scalars <= MOST_FOLLOWED && contracts(module, instruction)).then(|| (0..scalars as usize).map(product).collect())
}

/// Where an instruction puts the products that it only moves.
fn moved(module: &Module, held: &Held, instruction: &Instruction) -> Option<Rc<[Option<Product>]>> {
    let moves =
        matches!(instruction.op, Op::Bitcast | Op::CompositeConstruct | Op::CompositeExtract | Op::VectorShuffle);
    if !moves || !instruction.ids().any(|id| held.contains_key(&id)) {
        return None;
    }
    let operand = |id| {
        let ty = module.type_of(id).ok().filter(|ty| ty.scalars <= MOST_FOLLOWED)?;
        Some(Operand { ty, parts: held.get(&id).cloned().unwrap_or_else(|| vec![None; ty.scalars as usize].into()) })
    };
    let ty = module.ty(instruction.ty).ok().filter(|ty| ty.scalars <= MOST_FOLLOWED)?;
    let operands: Vec<_> = instruction.ids().map(operand).collect::<Option<_>>()?;
    let products = match instruction.op {
        Op::Bitcast => operands[0].parts.clone(),
        _ => rearrange(instruction, ty, &operands).ok()??.into(),
    };
    (products.len() == ty.scalars as usize).then_some(products)
}
