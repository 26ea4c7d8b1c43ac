//! Joins the names in a module to the compiler's model of its types, constants and decorations.

use std::ops::Deref;

use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use rustc_hash::FxHashMap;

use crate::glsl::RENAMED_PREFIX;
use crate::shader::{self, spirv};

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

/// A copy of what lies outside a module's functions, so that the module may change while it is in use.
pub struct Index {
    globals: spirv::Module,
    /// Of an id, or of one of its members.
    names: FxHashMap<(Word, Option<u32>), String>,
}

impl Deref for Index {
    type Target = spirv::Module;

    fn deref(&self) -> &spirv::Module {
        &self.globals
    }
}

impl Index {
    pub fn new(module: &Module) -> Result<Index, shader::Error> {
        let mut words = module.header.as_ref().map(Assemble::assemble).unwrap_or_default();
        module.global_inst_iter().for_each(|global| global.assemble_into(&mut words));
        let name = |note: &Instruction| {
            let Operand::LiteralString(name) = note.operands.last()? else { return None };
            Some(((id_at(note, 0)?, literal_at(note, 1)), name.replace(RENAMED_PREFIX, "")))
        };
        Ok(Index {
            globals: spirv::Module::parse(&words, &[])?,
            names: module.debug_names.iter().filter_map(name).collect(),
        })
    }

    pub fn op(&self, id: Word) -> Op {
        self.definition(id).map_or(Op::Nop, |definition| definition.op)
    }

    /// A definition's operand number `at`, or 0, which is no id.
    pub fn part(&self, id: Word, at: usize) -> Word {
        self.definition(id).and_then(|definition| definition.arg(at)).unwrap_or(0)
    }

    /// The id of the type that a global variable holds.
    pub fn held_by(&self, variable: Word) -> Word {
        self.definition(variable).map_or(0, |variable| self.part(variable.ty, 1))
    }

    pub fn image(&self, ty: Word) -> Option<spirv::Image> {
        if let spirv::Form::Image(image) = self.ty(ty).ok()?.form { Some(image) } else { None }
    }

    /// What is said of a variable, and of the first member of the block that it holds.
    pub fn of_interface(&self, variable: Word) -> impl Iterator<Item = spirv::Decorations> {
        let first = self.ty(self.held_by(variable)).ok().and_then(|ty| ty.members().first());
        [self.decorations(variable)].into_iter().chain(first.map(|member| member.decorations))
    }

    pub fn is_built_in(&self, variable: Word) -> bool {
        self.of_interface(variable).any(|decorations| decorations.built_in.is_some())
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
}
