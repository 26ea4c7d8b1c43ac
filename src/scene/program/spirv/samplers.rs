//! Splits GLSL's combined samplers into the separate textures and samplers of wgpu's bind groups.

use std::collections::BTreeMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Index, id_at, instructions, new_id};
use super::variables::remove;

const MAX_ARRAY: u32 = 256;
const CLASS: Operand = Operand::StorageClass(StorageClass::UniformConstant);

/// Turns each array of samplers into a variable for each element. An error is the name and the length of one that is
/// indexed at run time.
pub fn scalarise(module: &mut Module, index: &Index) -> Result<(), (String, u32)> {
    let length = |variable: Word| {
        let ty = index.held_by(variable);
        let is_array = index.op(variable) == Op::Variable && index.op(ty) == Op::TypeArray;
        let is_array = is_array && index.op(index.part(ty, 0)) == Op::TypeSampledImage;
        index.number(index.part(ty, 1)).ok().filter(|&length| is_array && length <= MAX_ARRAY)
    };
    let arrays = module.types_global_values.iter().filter_map(|value| value.result_id.zip(length(value.result_id?)));
    let arrays: Vec<(Word, u32)> = arrays.collect();
    // The element that stands in for each pointer into an array.
    let mut elements: FxHashMap<Word, Word> = FxHashMap::default();
    for &(array, length) in &arrays {
        let pointer = new_id(&mut module.header);
        let operands = vec![CLASS, Operand::IdRef(index.part(index.held_by(array), 0))];
        module.types_global_values.push(Instruction::new(Op::TypePointer, None, Some(pointer), operands));
        let ids: Vec<Word> = (0..length).map(|_| new_id(&mut module.header)).collect();
        for (at, &id) in ids.iter().enumerate() {
            module.types_global_values.push(Instruction::new(Op::Variable, Some(pointer), Some(id), vec![CLASS]));
            let name = Operand::LiteralString(format!("{}[{at}]", index.name(array)));
            module.debug_names.push(Instruction::new(Op::Name, None, None, vec![Operand::IdRef(id), name]));
        }
        for access in instructions(module).filter(|step| step.operands.contains(&Operand::IdRef(array))) {
            let element = id_at(access, 1).and_then(|at| ids.get(index.number(at).ok()? as usize).copied());
            let pair = access.result_id.filter(|_| access.class.opcode == Op::AccessChain).zip(element);
            elements.extend([pair.ok_or_else(|| (index.name(array), length))?]);
        }
    }
    remove(module, &arrays.iter().map(|(array, _)| *array).chain(elements.keys().copied()).collect());
    for id in module.all_inst_iter_mut().flat_map(|step| &mut step.operands).filter_map(Operand::id_ref_any_mut) {
        *id = elements.get(id).copied().unwrap_or(*id);
    }
    Ok(())
}

/// The length of each array of structs, by its name and that of a sampler in it. glslang has made a variable of each
/// such sampler, and takes an index that is no constant for a part of its name.
pub fn in_arrays_of_structs(module: &Module) -> BTreeMap<(String, String), u32> {
    let element = |note: &Instruction| {
        let Operand::LiteralString(name) = note.operands.get(1)? else { return None };
        let (array, rest) = name.split_once('[')?;
        let (at, member) = rest.split_once("].")?;
        Some(((array.rsplit('.').next()?.into(), member.split(['.', '[']).next()?.into()), at.parse::<u32>().ok()? + 1))
    };
    let mut elements = Vec::from_iter(module.debug_names.iter().filter_map(element));
    // The last of each array stays.
    elements.sort();
    elements.into_iter().filter(|(_, length)| *length <= MAX_ARRAY).collect()
}

/// Makes each pointer to a combined sampler a pointer to its texture, with a pointer to a sampler beside it, in
/// variables, parameters and calls. Returns the texture of each new sampler.
pub fn split(module: &mut Module, index: &Index) -> FxHashMap<Word, Word> {
    let mut combined = FxHashSet::default();
    for pointer in module.types_global_values.iter_mut().filter(|value| value.class.opcode == Op::TypePointer) {
        if let Some(pointee) = id_at(pointer, 1).filter(|&pointee| index.op(pointee) == Op::TypeSampledImage) {
            pointer.operands[1] = Operand::IdRef(index.part(pointee, 0));
            combined.insert(pointer.result_id);
        }
    }
    if combined.is_empty() {
        return FxHashMap::default();
    }
    let existing = module.types_global_values.extract_if(.., |value| value.class.opcode == Op::TypeSampler).last();
    let mut id = || new_id(&mut module.header);
    let (sampler_type, sampler_pointer) = (existing.and_then(|ty| ty.result_id).unwrap_or_else(&mut id), id());
    let mut globals = vec![
        Instruction::new(Op::TypeSampler, None, Some(sampler_type), Vec::new()),
        Instruction::new(Op::TypePointer, None, Some(sampler_pointer), vec![CLASS, Operand::IdRef(sampler_type)]),
    ];

    let mut samplers: FxHashMap<Word, Word> = FxHashMap::default();
    let mut with_partner = |value: Instruction| {
        let texture = value.result_id.filter(|_| combined.contains(&value.result_type));
        let partner = texture.map(|texture| *samplers.entry(texture).or_insert_with(&mut id));
        let partner =
            partner.map(|id| Instruction { result_type: Some(sampler_pointer), result_id: Some(id), ..value.clone() });
        [value].into_iter().chain(partner)
    };
    globals.extend(module.types_global_values.drain(..).flat_map(&mut with_partner));
    for function in &mut module.functions {
        function.parameters = function.parameters.drain(..).flat_map(&mut with_partner).collect();
    }
    for ty in globals.iter_mut().filter(|value| value.class.opcode == Op::TypeFunction) {
        follow(ty, |parameter| combined.contains(&Some(parameter)).then_some(sampler_pointer));
    }
    module.types_global_values = globals;
    module.entry_points.iter_mut().for_each(|entry| follow(entry, |texture| samplers.get(&texture).copied()));

    // A combined value must be made in the block that uses it, so each use gets its own in place of the load.
    let mut loads: FxHashMap<Word, (Word, Word)> = FxHashMap::default();
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut step in std::mem::take(&mut block.instructions) {
            let texture = id_at(&step, 0).filter(|pointer| samplers.contains_key(pointer));
            if let (Op::Load, Some(texture), Some(ty), Some(loaded)) =
                (step.class.opcode, texture, step.result_type, step.result_id)
            {
                loads.insert(loaded, (texture, ty));
                continue;
            }
            if step.class.opcode == Op::FunctionCall {
                follow(&mut step, |texture| samplers.get(&texture).copied());
            }
            for used in step.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                let Some(&(texture, ty)) = loads.get(used) else { continue };
                let mut add = |op, ty, operands: &[Word]| {
                    let result = id();
                    let operands = operands.iter().map(|&operand| Operand::IdRef(operand)).collect();
                    block.instructions.push(Instruction::new(op, Some(ty), Some(result), operands));
                    result
                };
                let parts =
                    [add(Op::Load, index.part(ty, 0), &[texture]), add(Op::Load, sampler_type, &[samplers[&texture]])];
                *used = add(Op::SampledImage, ty, &parts);
            }
            block.instructions.push(step);
        }
    }
    remove(module, &loads.into_keys().collect());
    samplers.into_iter().map(|(texture, sampler)| (sampler, texture)).collect()
}

/// Puts after each operand the id, if any, that `partner` has for it.
fn follow(instruction: &mut Instruction, partner: impl Fn(Word) -> Option<Word>) {
    let with_partner = |operand: Operand| {
        let extra = operand.id_ref_any().and_then(&partner).map(Operand::IdRef);
        [operand].into_iter().chain(extra)
    };
    instruction.operands = instruction.operands.drain(..).flat_map(with_partner).collect();
}
