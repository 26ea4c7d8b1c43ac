//! Reads a SPIR-V module. Nothing in it is trusted.
//!
//! A type or constant that cannot be used is an error only for the entry points that use it.

mod constants;
mod decorations;
mod instruction;
mod types;

pub use constants::Constant;
pub use decorations::Decorations;
pub use instruction::{Id, Instruction};
pub use types::{Form, Image, Kind, Sequence, Type, no_such_part};

use super::error::{Result, invalid, unsupported};
use super::limits;
use rspirv::spirv::{BuiltIn, GlslStd450Op, Op};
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
    types: FxHashMap<Id, Result<Arc<Type>>>,
    constants: FxHashMap<Id, Result<Constant>>,
    decorations: FxHashMap<(Id, Option<u32>), Decorations>,
    instruction_sets: FxHashMap<Id, String>,
}

impl Module {
    pub fn parse(words: &[u32], specialization: &[(u32, u64)]) -> Result<Module> {
        let instructions = instruction::decode(words)?;
        let (mut module, mut function, mut constant_scalars) = (Module::default(), None, 0);
        for (at, instruction) in instructions.iter().enumerate() {
            let (op, id) = (instruction.op, instruction.id);
            match (op, function) {
                (Op::FunctionEnd, Some((id, start))) => {
                    module.functions.insert(id, start..at);
                    function = None;
                }
                (_, Some(_)) => {}
                (Op::Function, None) => function = Some((id, at)),
                (Op::Variable, None) => _ = module.variables.insert(id, at),
                (Op::ExtInstImport, None) => _ = module.instruction_sets.insert(id, instruction.string(0)),
                (Op::Decorate, None) => module.decorate(instruction, None, 1)?,
                (Op::MemberDecorate, None) => module.decorate(instruction, Some(instruction.arg(1)?), 2)?,
                (Op::DecorationGroup, None) => return Err(instruction.unsupported()),
                _ if op.is_type() => _ = module.types.insert(id, Type::declared(&module, instruction).map(Arc::new)),
                _ if op.is_constant() || op == Op::Undef => {
                    let constant = Constant::declared(&module, instruction, specialization);
                    let stored = constant.as_ref().ok().filter(|constant| !constant.is_null());
                    constant_scalars += stored.map_or(0, |constant| constant.ty.scalars as usize);
                    limits::CONSTANT_SCALARS.check(constant_scalars)?;
                    if module.decorations(id).built_in == Some(BuiltIn::WorkgroupSize) {
                        module.workgroup_size = Some(id);
                    }
                    module.constants.insert(id, constant);
                }
                _ => {}
            }
        }
        Ok(Module { instructions, ..module })
    }

    fn decorate(&mut self, instruction: &Instruction, member: Option<u32>, at: usize) -> Result<()> {
        let decorations = self.decorations.entry((instruction.arg(0)?, member)).or_default();
        decorations.add(instruction, at)?;
        self.invariant |= decorations.invariant;
        Ok(())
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

    /// The bits of a scalar constant.
    pub fn number(&self, id: Id) -> Result<u32> {
        let constant = self.constant(id)?;
        if constant.ty.scalars == 1 { Ok(constant.bits()?[0]) } else { Err(invalid(format!("%{id} is not a number"))) }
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
