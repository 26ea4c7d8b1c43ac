//! Looks up a module's types, constants, names and decorations by id.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};
use rustc_hash::FxHashMap;

use crate::glsl::RENAMED_PREFIX;

pub fn id_at(instruction: &Instruction, at: usize) -> Option<Word> {
    instruction.operands.get(at)?.id_ref_any()
}

pub fn literal_at(instruction: &Instruction, at: usize) -> Option<u32> {
    if let Operand::LiteralBit32(value) = instruction.operands.get(at)? { Some(*value) } else { None }
}

/// Of a variable or a pointer type.
pub fn storage_class(instruction: &Instruction) -> Option<StorageClass> {
    if let Operand::StorageClass(class) = instruction.operands.first()? { Some(*class) } else { None }
}

pub fn instructions(module: &Module) -> impl Iterator<Item = &Instruction> {
    module.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.instructions)
}

pub fn new_id(header: &mut Option<rspirv::dr::ModuleHeader>) -> Word {
    header.as_mut().map_or(0, |header| {
        header.bound += 1;
        header.bound - 1
    })
}

/// An id, or one of its members.
type Subject = (Word, Option<u32>);

/// A copy of the module's global facts, so that the module may change while it is in use.
#[derive(Default)]
pub struct Index {
    definitions: FxHashMap<Word, Instruction>,
    /// How many locations each type takes, how many components each has, and whether they are floats.
    footprints: FxHashMap<Word, (u32, u32, bool)>,
    sizes: FxHashMap<Word, u64>,
    names: FxHashMap<Subject, String>,
    decorations: FxHashMap<(Subject, Decoration), u32>,
}

impl Index {
    pub fn new(module: &Module) -> Index {
        let mut index = Index::default();
        for note in module.debug_names.iter().chain(&module.annotations) {
            let member = literal_at(note, 1);
            let (Some(id), at) = (id_at(note, 0), 1 + usize::from(member.is_some())) else { continue };
            match note.operands.get(at) {
                Some(Operand::LiteralString(name)) => {
                    _ = index.names.insert((id, member), name.replace(RENAMED_PREFIX, ""))
                }
                Some(Operand::Decoration(kind)) => {
                    index.decorations.insert(((id, member), *kind), literal_at(note, at + 1).unwrap_or(0));
                }
                _ => {}
            }
        }
        for value in &module.types_global_values {
            let Some(id) = value.result_id else { continue };
            if let Some(footprint) = index.measure(value) {
                index.footprints.insert(id, footprint);
            }
            if let Some(size) = index.lay_out(value) {
                index.sizes.insert(id, size);
            }
            index.definitions.insert(id, value.clone());
        }
        index
    }

    /// A type comes after its parts, so those have been measured.
    fn measure(&self, ty: &Instruction) -> Option<(u32, u32, bool)> {
        let (count, components, is_float) = id_at(ty, 0).map_or((0, 0, false), |part| self.footprint(part));
        Some(match ty.class.opcode {
            Op::TypeFloat | Op::TypeInt => (1, 1, ty.class.opcode == Op::TypeFloat),
            Op::TypeVector => (1, literal_at(ty, 1)?, is_float),
            Op::TypeMatrix => (literal_at(ty, 1)?, components, is_float),
            Op::TypeArray => (count.saturating_mul(self.integer(id_at(ty, 1)?)?), components, is_float),
            Op::TypeStruct => {
                let members = ty.operands.iter().filter_map(Operand::id_ref_any);
                (members.fold(0, |sum, member| self.footprint(member).0.saturating_add(sum)), 0, false)
            }
            _ => return None,
        })
    }

    pub fn footprint(&self, ty: Word) -> (u32, u32, bool) {
        self.footprints.get(&ty).copied().unwrap_or_default()
    }

    pub fn definition(&self, id: Word) -> Option<&Instruction> {
        self.definitions.get(&id)
    }

    pub fn op(&self, id: Word) -> Op {
        self.definition(id).map_or(Op::Nop, |definition| definition.class.opcode)
    }

    /// The id that a definition has as its operand number `at`, or 0, which is no id.
    pub fn part(&self, id: Word, at: usize) -> Word {
        self.definition(id).and_then(|definition| id_at(definition, at)).unwrap_or(0)
    }

    /// The type that a global variable holds.
    pub fn pointee(&self, variable: Word) -> Word {
        self.definition(variable).and_then(|variable| variable.result_type).map_or(0, |pointer| self.part(pointer, 1))
    }

    pub fn integer(&self, constant: Word) -> Option<u32> {
        let is_constant = |value: &&Instruction| matches!(value.class.opcode, Op::Constant | Op::SpecConstant);
        literal_at(self.definition(constant).filter(is_constant)?, 0)
    }

    /// The bytes that a type takes in a buffer, without any array that has no size.
    pub fn size(&self, ty: Word) -> u64 {
        self.sizes.get(&ty).copied().unwrap_or(0)
    }

    fn lay_out(&self, ty: &Instruction) -> Option<u64> {
        let id = ty.result_id?;
        let member_end = |(member, part): (u32, &Operand)| {
            let part = part.id_ref_any()?;
            let of_member = |kind| self.decoration(id, Some(member), kind).map(u64::from);
            let size = match of_member(Decoration::MatrixStride).filter(|_| self.op(part) == Op::TypeMatrix) {
                Some(stride) if of_member(Decoration::RowMajor).is_some() => stride * u64::from(self.footprint(part).1),
                Some(stride) => stride * u64::from(self.footprint(part).0),
                None => self.size(part),
            };
            Some(of_member(Decoration::Offset)?.saturating_add(size))
        };
        match ty.class.opcode {
            Op::TypeFloat | Op::TypeInt => Some(u64::from(literal_at(ty, 0)?) / 8),
            Op::TypeVector => self.size(id_at(ty, 0)?).checked_mul(literal_at(ty, 1)?.into()),
            Op::TypeArray => {
                let stride = self.decoration(id, None, Decoration::ArrayStride)?;
                Some(u64::from(stride) * u64::from(self.integer(id_at(ty, 1)?)?))
            }
            Op::TypeStruct => (0..).zip(&ty.operands).filter_map(member_end).max(),
            _ => None,
        }
    }

    /// The user's name for it, or nothing.
    pub fn name(&self, id: Word) -> String {
        self.names.get(&(id, None)).cloned().unwrap_or_default()
    }

    /// A name that tells a texture from the others, even in a module without names.
    pub fn resource_name(&self, id: Word) -> String {
        Some(self.name(id)).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("_{id}"))
    }

    pub fn member_name(&self, ty: Word, member: u32) -> String {
        self.names.get(&(ty, Some(member))).cloned().unwrap_or_else(|| format!("_{member}"))
    }

    /// The decoration's value, or 0 if it has none.
    pub fn decoration(&self, id: Word, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.decorations.get(&((id, member), kind)).copied()
    }
}
