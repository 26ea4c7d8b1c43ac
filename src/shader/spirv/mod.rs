//! Reads a SPIR-V module. Nothing in it is trusted.
//!
//! A type or constant that cannot be used is an error only for the entry points that use it.

mod constants;
mod decorations;
mod instruction;
mod kind;
mod layout;
mod types;

pub use constants::Constant;
pub use decorations::{Decorations, FloatControls};
pub use instruction::{Id, Instruction};
pub use kind::Kind;
pub use layout::{Layout, Matrices};
pub use types::{ADDRESS, Form, Image, Sequence, Type, no_such_part};

use super::error::{Result, invalid, unsupported};
use super::limits;
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, GlslStd450Op, MemoryModel, Op, SourceLanguage, StorageClass,
};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Module {
    pub instructions: Vec<Instruction>,
    /// The instructions of each function, from `OpFunction` to before `OpFunctionEnd`.
    pub functions: FxHashMap<Id, Range<usize>>,
    /// The place of each global `OpVariable`.
    pub variables: FxHashMap<Id, usize>,
    /// The constant that overrides the size of workgroups.
    pub workgroup_size: Option<Id>,
    /// Whether some output must come out the same in different shaders.
    pub invariant: bool,
    pub is_wgsl: bool,
    /// The place of the instruction that defines each id.
    definitions: FxHashMap<Id, usize>,
    types: FxHashMap<Id, Result<Arc<Type>>>,
    constants: FxHashMap<Id, Result<Constant>>,
    decorations: FxHashMap<(Id, Option<u32>), Decorations>,
    instruction_sets: FxHashMap<Id, String>,
}

impl Module {
    pub fn parse(words: &[u32], specialization: &[(u32, u64)]) -> Result<Module> {
        let (instructions, definitions) = instruction::decode(words)?;
        let mut module = Module { definitions, ..Module::default() };
        module.read_decorations(&instructions)?;
        let mut function = None;
        let mut constant_scalars = 0;
        for (at, instruction) in instructions.iter().enumerate() {
            match (instruction.op, function) {
                (Op::FunctionEnd, Some((id, start))) => {
                    module.functions.insert(id, start..at);
                    function = None;
                }
                (_, Some(_)) => {}
                (Op::Function, None) => function = Some((instruction.id, at)),
                (Op::Variable, None) => _ = module.variables.insert(instruction.id, at),
                (op, None) if op.is_constant() || op == Op::Undef => {
                    constant_scalars += module.declare_constant(instruction, specialization);
                    limits::CONSTANT_SCALARS.check(constant_scalars)?;
                }
                (_, None) => module.declare(instruction)?,
            }
        }
        Ok(Module { instructions, ..module })
    }

    /// Gives how many scalars it stores.
    fn declare_constant(&mut self, instruction: &Instruction, specialization: &[(u32, u64)]) -> usize {
        let constant = Constant::declared(self, instruction, specialization);
        let stored = constant.as_ref().ok().filter(|constant| !constant.is_null());
        let scalars = stored.map_or(0, |constant| constant.ty.scalars as usize);
        if self.decorations(instruction.id).built_in == Some(BuiltIn::WorkgroupSize) {
            self.workgroup_size = Some(instruction.id);
        }
        self.constants.insert(instruction.id, constant);
        scalars
    }

    /// Takes any other instruction outside a function.
    fn declare(&mut self, instruction: &Instruction) -> Result<()> {
        match instruction.op {
            Op::ExtInstImport => _ = self.instruction_sets.insert(instruction.id, instruction.string(0)),
            Op::Source => self.is_wgsl = instruction.arg(0)? == SourceLanguage::WGSL as u32,
            Op::MemoryModel => check_models(instruction)?,
            Op::TypeForwardPointer => {
                let id = instruction.arg(0)?;
                self.types.insert(id, Ok(Arc::new(Type::address(id))));
            }
            op if op.is_type() => {
                _ = self.types.insert(instruction.id, Type::declared(self, instruction).map(Arc::new))
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.built_in_function(instruction)?.is_none() => {}
            // What a capability or an extension allows is refused where it is used.
            Op::Capability | Op::Extension => {}
            // Each entry point reads its own.
            Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => {}
            op if op.is_annotation() || op.is_debug() || op == Op::Nop => {}
            _ => return Err(instruction.unsupported()),
        }
        Ok(())
    }

    fn read_decorations(&mut self, instructions: &[Instruction]) -> Result<()> {
        let mut groups = FxHashMap::<Id, Vec<&Instruction>>::default();
        let mut applied = 0;
        for instruction in instructions.iter().filter(|instruction| instruction.op.is_annotation()) {
            let targets: Vec<_> = match instruction.op {
                Op::Decorate | Op::DecorateId | Op::DecorateString => {
                    let target = instruction.arg(0)?;
                    if self.definitions.get(&target).is_some_and(|&at| instructions[at].op == Op::DecorationGroup) {
                        groups.entry(target).or_default().push(instruction);
                    }
                    self.decorate((target, None), instruction, 1)?;
                    continue;
                }
                Op::MemberDecorate | Op::MemberDecorateString => {
                    self.decorate((instruction.arg(0)?, Some(instruction.arg(1)?)), instruction, 2)?;
                    continue;
                }
                Op::DecorationGroup => continue,
                Op::GroupDecorate => instruction.rest(1).iter().map(|&id| (id, None)).collect(),
                Op::GroupMemberDecorate => {
                    instruction.rest(1).as_chunks().0.iter().map(|&[id, member]| (id, Some(member))).collect()
                }
                _ => return Err(instruction.unsupported()),
            };
            for &decoration in groups.get(&instruction.arg(0)?).into_iter().flatten() {
                applied += targets.len();
                limits::GROUP_DECORATIONS.check(applied)?;
                targets.iter().try_for_each(|&target| self.decorate(target, decoration, 1))?;
            }
        }
        Ok(())
    }

    /// `target` is an id, and maybe the number of one of its members.
    fn decorate(&mut self, target: (Id, Option<u32>), instruction: &Instruction, at: usize) -> Result<()> {
        let decorations = self.decorations.entry(target).or_default();
        decorations.add(instruction, at)?;
        self.invariant |= decorations.invariant;
        Ok(())
    }

    pub fn declares(&self, capability: Capability) -> bool {
        let mut declared = self.instructions.iter().take_while(|instruction| instruction.op == Op::Capability);
        declared.any(|instruction| instruction.arg(0) == Ok(capability as u32))
    }

    pub fn definition(&self, id: Id) -> Result<&Instruction> {
        let at = self.definitions.get(&id).ok_or_else(|| invalid(format!("%{id} is not defined")))?;
        Ok(&self.instructions[*at])
    }

    /// The type that a value is declared with.
    pub fn type_of(&self, id: Id) -> Result<&Arc<Type>> {
        self.ty(self.definition(id)?.ty)
    }

    /// Like [`Type::pointee`], for physical pointers too.
    pub fn pointee<'m>(&'m self, pointer: &'m Type) -> Result<(StorageClass, &'m Arc<Type>)> {
        match pointer.form {
            Form::Address(id) => Ok((StorageClass::PhysicalStorageBuffer, self.ty(self.definition(id)?.arg(1)?)?)),
            _ => pointer.pointee(),
        }
    }

    /// Where a pointer points, or nothing for any other value.
    pub fn storage_class(&self, id: Id) -> Option<StorageClass> {
        match self.type_of(id).ok()?.form {
            Form::Address(_) => Some(StorageClass::PhysicalStorageBuffer),
            Form::Pointer(class, _) => Some(class),
            _ => None,
        }
    }

    pub fn decorations(&self, id: Id) -> Decorations {
        self.decorations.get(&(id, None)).copied().unwrap_or_default()
    }

    fn member_decorations(&self, id: Id, member: u32) -> Decorations {
        self.decorations.get(&(id, Some(member))).copied().unwrap_or_default()
    }

    pub fn ty(&self, id: Id) -> Result<&Arc<Type>> {
        self.types.get(&id).ok_or_else(|| invalid(format!("%{id} is not a type")))?.as_ref().map_err(Clone::clone)
    }

    fn shared_type(&self, id: Id) -> Result<Arc<Type>> {
        self.ty(id).cloned()
    }

    pub fn is_constant(&self, id: Id) -> bool {
        self.constants.contains_key(&id)
    }

    pub fn constant(&self, id: Id) -> Result<&Constant> {
        let constant = self.constants.get(&id).ok_or_else(|| invalid(format!("%{id} is not defined as it is used")))?;
        constant.as_ref().map_err(Clone::clone)
    }

    /// The bits of a scalar constant, or `u32::MAX` if they are more.
    pub fn number(&self, id: Id) -> Result<u32> {
        let constant = self.constant(id)?;
        match constant.ty.scalars {
            1 => Ok(constant.bits()?[0].try_into().unwrap_or(u32::MAX)),
            _ => Err(invalid(format!("%{id} is not a number"))),
        }
    }

    /// The built-in function that an `OpExtInst` calls, or nothing if it only helps debuggers.
    pub fn built_in_function(&self, instruction: &Instruction) -> Result<Option<GlslStd450Op>> {
        match self.instruction_sets.get(&instruction.arg(0)?).ok_or_else(|| instruction.mismatch())?.as_str() {
            "GLSL.std.450" => instruction.choice(1, GlslStd450Op::from_u32).map(Some),
            name if name.starts_with("NonSemantic.") => Ok(None),
            name => Err(unsupported(format!("the instruction set {name}"))),
        }
    }
}

fn check_models(instruction: &Instruction) -> Result<()> {
    match (instruction.choice(0, AddressingModel::from_u32)?, instruction.choice(1, MemoryModel::from_u32)?) {
        (_, MemoryModel::OpenCL) => Err(unsupported("the memory model OpenCL")),
        (AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64, _) => Ok(()),
        (model, _) => Err(unsupported(format!("the addressing model {model:?}"))),
    }
}
