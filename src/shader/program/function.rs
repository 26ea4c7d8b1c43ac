//! What is known of one function, with all that it calls.

use super::structure::{Node, structure};
use crate::shader::error::{Result, invalid};
use crate::shader::limits;
use crate::shader::spirv::{Id, Instruction, Module};
use rspirv::spirv::{Op, Scope, StorageClass};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Debug)]
pub struct Function {
    /// Its instructions in the module.
    pub range: Range<usize>,
    pub result_type: Id,
    /// The ids of its parameters and their types.
    pub parameters: Vec<(Id, Id)>,
    /// The same for its `OpPhi`s.
    pub phis: Vec<(Id, Id)>,
    pub body: Vec<Node>,
    /// It is left only at its very end.
    pub has_one_exit: bool,
    pub effects: Effects,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// It compares the lanes of a quad.
    pub derivatives: bool,
    /// It leaves that to a sampler.
    pub implicit_lod: bool,
    pub discards: bool,
    /// It discards with an instruction after which the invocation counts as ended.
    pub kills: bool,
    pub barriers: bool,
    /// It launches mesh workgroups, which ends the invocation.
    pub launches: bool,
    /// It writes to an image or a storage buffer.
    pub writes_memory: bool,
    /// It reaches memory through a physical pointer or an acceleration structure.
    pub uses_addresses: bool,
    pub traces_rays: bool,
    pub subgroups: bool,
    /// On cooperative matrices.
    pub cooperates: bool,
    pub reads_helper: bool,
    pub loops: bool,
}

/// The functions that an entry point reaches.
#[derive(Debug, Default)]
pub struct Functions {
    by_id: FxHashMap<Id, Function>,
    /// Callees come before their callers, so the entry point is last.
    pub order: Vec<Id>,
}

impl Functions {
    pub fn reached_from(module: &Module, entry: Id) -> Result<Self> {
        let mut functions = Self::default();
        functions.visit(module, entry, &mut Vec::new())?;
        Ok(functions)
    }

    pub fn get(&self, id: Id) -> Result<&Function> {
        self.by_id.get(&id).ok_or_else(|| not_a_function(id))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &Function)> {
        self.order.iter().map(|&id| (id, &self.by_id[&id]))
    }

    fn visit(&mut self, module: &Module, id: Id, callers: &mut Vec<Id>) -> Result<Effects> {
        if let Some(function) = self.by_id.get(&id) {
            return Ok(function.effects);
        }
        if callers.contains(&id) {
            return Err(invalid("a function calls itself"));
        }
        callers.push(id);
        limits::NESTING.check(callers.len())?;
        let range = module.functions.get(&id).ok_or_else(|| not_a_function(id))?.clone();
        let instructions = &module.instructions[range.clone()];
        let mut effects = Effects::default();
        for instruction in instructions {
            effects.add(match instruction.op {
                Op::FunctionCall => self.visit(module, instruction.arg(0)?, callers)?,
                _ => Effects::of(module, instruction)?,
            });
        }
        callers.pop();
        let all = |op| instructions.iter().filter(|found| found.op == op).map(|found| (found.id, found.ty)).collect();
        let body = structure(module, range.clone())?;
        let function = Function {
            has_one_exit: matches!(body.split_last(), Some((Node::Return(_), before)) if !may_leave(before)),
            result_type: instructions[0].ty,
            parameters: all(Op::FunctionParameter),
            phis: all(Op::Phi),
            body,
            range,
            effects,
        };
        self.by_id.insert(id, function);
        self.order.push(id);
        Ok(effects)
    }
}

fn may_leave(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| matches!(node, Node::Return(_)) || node.bodies().any(may_leave))
}

fn not_a_function(id: Id) -> crate::shader::Error {
    invalid(format!("%{id} is not a function"))
}

impl Effects {
    pub fn of(module: &Module, instruction: &Instruction) -> Result<Self> {
        use Op::*;
        let op = instruction.op;
        let implicit_lod = matches!(
            op,
            ImageSampleImplicitLod
                | ImageSampleDrefImplicitLod
                | ImageSampleProjImplicitLod
                | ImageSampleProjDrefImplicitLod
        );
        let is_derivative = (DPdx as u32..=FwidthCoarse as u32).contains(&(op as u32)) || op == ImageQueryLod;
        let kills = matches!(op, Kill | TerminateInvocation);
        let writes = matches!(op, Store | CopyMemory | CooperativeMatrixStoreKHR)
            || (instruction.is_atomic() && op != AtomicLoad);
        let mut classes = instruction.ids().filter_map(|id| module.storage_class(id));
        let accesses = writes
            || matches!(op, Load | AtomicLoad | AccessChain | InBoundsAccessChain | PtrAccessChain | PtrDiff)
            || op == CooperativeMatrixLoadKHR
            || (op == ExtInst && module.built_in_function(instruction)?.is_some());
        let target = instruction.args.first().filter(|_| writes).and_then(|&id| module.storage_class(id));
        let writes_buffer = matches!(target, Some(StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer));
        let uses_addresses = accesses && classes.any(|class| class == StorageClass::PhysicalStorageBuffer);
        Ok(Effects {
            derivatives: is_derivative || instruction.is_subgroup_operation(),
            implicit_lod,
            discards: kills || op == DemoteToHelperInvocation,
            kills,
            barriers: op == ControlBarrier && module.number(instruction.arg(0)?)? != Scope::Subgroup as u32,
            launches: op == EmitMeshTasksEXT,
            writes_memory: writes_buffer
                || (uses_addresses && op == ExtInst)
                || matches!(op, ImageWrite | ImageTexelPointer),
            uses_addresses: uses_addresses || instruction.is_ray_query(),
            traces_rays: op == RayQueryProceedKHR,
            subgroups: instruction.is_subgroup_operation() || instruction.is_cooperative(),
            cooperates: instruction.is_cooperative(),
            reads_helper: op == IsHelperInvocationEXT,
            loops: op == LoopMerge,
        })
    }

    fn add(&mut self, other: Effects) {
        self.derivatives |= other.derivatives;
        self.implicit_lod |= other.implicit_lod;
        self.discards |= other.discards;
        self.kills |= other.kills;
        self.barriers |= other.barriers;
        self.launches |= other.launches;
        self.writes_memory |= other.writes_memory;
        self.uses_addresses |= other.uses_addresses;
        self.traces_rays |= other.traces_rays;
        self.subgroups |= other.subgroups;
        self.cooperates |= other.cooperates;
        self.reads_helper |= other.reads_helper;
        self.loops |= other.loops;
    }
}
