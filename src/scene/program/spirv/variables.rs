//! Removes the variables that a scene need not provide, and gives the others the start that WebGL promises.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Index, id_at, instructions, new_id, storage_class};
use crate::glsl::DEFAULT_PREFIX;
use crate::shader::spirv::Kind;

/// Removes the definitions of `ids`, and their names, decorations and stores.
pub fn remove(module: &mut Module, ids: &FxHashSet<Word>) {
    let is_kept = |id: Option<Word>| id.is_none_or(|id| !ids.contains(&id));
    module.types_global_values.retain(|value| is_kept(value.result_id));
    module.debug_names.retain(|name| is_kept(id_at(name, 0)));
    module.annotations.retain(|annotation| is_kept(id_at(annotation, 0)));
    module.entry_points.iter_mut().for_each(|entry| entry.operands.retain(|operand| is_kept(operand.id_ref_any())));
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block
            .instructions
            .retain(|step| is_kept(if step.class.opcode == Op::Store { id_at(step, 0) } else { step.result_id }));
    }
}

/// Removes the inputs and textures that no instruction mentions.
pub fn remove_unused(module: &mut Module) {
    let mentioned: FxHashSet<Word> =
        instructions(module).flat_map(|step| &step.operands).filter_map(Operand::id_ref_any).collect();
    let is_input = |value: &&Instruction| {
        value.class.opcode == Op::Variable
            && matches!(storage_class(value), Some(StorageClass::Input | StorageClass::UniformConstant))
    };
    let inputs = module.types_global_values.iter().filter(is_input).filter_map(|variable| variable.result_id);
    remove(module, &inputs.filter(|id| !mentioned.contains(id)).collect());
}

/// Takes out the twins that hold the initialisers of uniforms, and returns each uniform's name and numbers.
pub fn take_defaults(module: &mut Module, index: &Index) -> Vec<(String, Vec<f64>)> {
    let default = |store: &Instruction| {
        let twin = id_at(store, 0)?;
        let name = index.name(twin).strip_prefix(DEFAULT_PREFIX)?.to_string();
        let constant = index.constant(id_at(store, 1)?).ok()?;
        let numbers = constant.ty.kinds().ok()?.into_iter().zip(constant.bits().ok()?).map(number);
        Some((twin, (name, numbers.collect::<Option<_>>()?)))
    };
    let (twins, defaults) =
        instructions(module).filter(|step| step.class.opcode == Op::Store).filter_map(default).unzip();
    remove(module, &twins);
    defaults
}

fn number((kind, bits): (Kind, u64)) -> Option<f64> {
    match kind {
        Kind::Bool | Kind::Unsigned => Some((bits as u32).into()),
        Kind::Signed => Some((bits as i32).into()),
        Kind::Float => Some(f32::from_bits(bits as u32).into()),
        _ => None,
    }
}

/// Starts locals, globals and outputs at zero.
///
/// To index a constant array, glslang first copies all of it to a local. That local starts as the constant instead.
pub fn initialise(module: &mut Module, index: &Index) {
    let is_table_copy = |step: &&Instruction| {
        step.class.opcode == Op::Store
            && id_at(step, 0).is_some_and(|local| index.name(local) == "indexable")
            && id_at(step, 1).is_some_and(|value| index.op(value) == Op::ConstantComposite)
    };
    let tables: FxHashMap<_, _> =
        instructions(module).filter(is_table_copy).filter_map(|copy| id_at(copy, 0).zip(id_at(copy, 1))).collect();

    let mut zeros = FxHashMap::default();
    let mut start = |variable: &mut Instruction, globals: &mut Vec<Instruction>| {
        let (Op::Variable, Some(id), Some(pointer), 1) =
            (variable.class.opcode, variable.result_id, variable.result_type, variable.operands.len())
        else {
            return;
        };
        let ty = index.part(pointer, 1);
        if !index.is_built_in(id)
            && matches!(
                storage_class(variable),
                Some(StorageClass::Function | StorageClass::Private | StorageClass::Output)
            )
        {
            let value = tables.get(&id).copied().unwrap_or_else(|| {
                *zeros.entry(ty).or_insert_with(|| {
                    let zero = new_id(&mut module.header);
                    globals.push(Instruction::new(Op::ConstantNull, Some(ty), Some(zero), Vec::new()));
                    zero
                })
            });
            variable.operands.push(Operand::IdRef(value));
        }
    };
    let mut globals = Vec::new();
    for mut value in std::mem::take(&mut module.types_global_values) {
        start(&mut value, &mut globals);
        globals.push(value);
    }
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain(|step| !is_table_copy(&step));
        block.instructions.iter_mut().for_each(|step| start(step, &mut globals));
    }
    module.types_global_values = globals;
}
