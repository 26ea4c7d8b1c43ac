//! Finds how each variable and pointer parameter is used, which decides where it is kept.
//!
//! Compilers pass arguments and index constant tables through variables that are stored once. Such a variable is just
//! a name for the stored value, so constants stay constants, and tables and inputs are not copied.

use super::function::{Function, Functions};
use super::structure::Node;
use crate::shader::error::Result;
use crate::shader::spirv::{Id, Instruction, Module};
use rspirv::spirv::{GlslStd450Op, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

/// Registers are indexed by selecting among them, which costs nothing once a loop is unrolled and much otherwise.
const MOST_CHOICES: u32 = 9;
const MOST_INDEXED_SCALARS: u32 = 24;

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// One store sets all of it, before every other use.
    stored_once: bool,
    /// It is written in some other way.
    pub changes: bool,
    /// An index that is not a constant chooses from more of it than suits registers.
    pub widely_indexed: bool,
    used: bool,
}

impl Usage {
    /// Whether its one store gives it its value.
    pub fn is_named_by_store(self) -> bool {
        self.stored_once && !self.changes
    }
}

/// The usage of every variable and parameter that the functions mention.
pub fn analyse(module: &Module, functions: &Functions) -> Result<FxHashMap<Id, Usage>> {
    let globals = module.variables.iter().map(|(&id, &at)| (id, Pointer { root: id, ty: module.instructions[at].ty }));
    let mut walk = Walk {
        module,
        functions,
        usages: FxHashMap::default(),
        pointers: globals.collect(),
        locals: FxHashSet::default(),
        set: FxHashSet::default(),
        globals_can_be_named: false,
    };
    for (id, function) in functions.iter() {
        walk.globals_can_be_named = functions.order.last() == Some(&id);
        walk.function(function)?;
    }
    Ok(walk.usages)
}

#[derive(Clone, Copy)]
struct Pointer {
    /// The variable or parameter that it points into.
    root: Id,
    ty: Id,
}

struct Walk<'m> {
    module: &'m Module,
    functions: &'m Functions,
    usages: FxHashMap<Id, Usage>,
    pointers: FxHashMap<Id, Pointer>,
    locals: FxHashSet<Id>,
    /// The variables whose one store has surely run.
    set: FxHashSet<Id>,
    /// True at the start of the entry point, until it calls or branches.
    globals_can_be_named: bool,
}

impl Walk<'_> {
    fn function(&mut self, function: &Function) -> Result<()> {
        self.pointers.extend(function.parameters.iter().map(|&(id, ty)| (id, Pointer { root: id, ty })));
        self.nodes(&function.body)
    }

    fn nodes(&mut self, nodes: &[Node]) -> Result<()> {
        let mut stored = Vec::new();
        for node in nodes {
            self.globals_can_be_named &= matches!(node, Node::Code(_));
            match node {
                Node::Code(range) => {
                    for instruction in &self.module.instructions[range.clone()] {
                        stored.extend(self.instruction(instruction)?);
                    }
                }
                Node::Return(Some(id)) => self.note(*id, Usage::default()),
                _ => node.bodies().try_for_each(|body| self.nodes(body))?,
            }
        }
        stored.iter().for_each(|id| _ = self.set.remove(id));
        Ok(())
    }

    /// Gives the variable that it names, if it is such a store.
    fn instruction(&mut self, instruction: &Instruction) -> Result<Option<Id>> {
        let changes = Usage { changes: true, ..Usage::default() };
        match instruction.op {
            Op::Variable => {
                self.pointers.insert(instruction.id, Pointer { root: instruction.id, ty: instruction.ty });
                self.locals.insert(instruction.id);
            }
            Op::Store if self.can_be_named(instruction.arg(0)?) => {
                let id = instruction.arg(0)?;
                let usage = self.usages.entry(id).or_default();
                usage.stored_once = true;
                self.set.insert(id);
                self.note(instruction.arg(1)?, Usage::default());
                return Ok(Some(id));
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                let base = instruction.arg(0)?;
                if let Some(&Pointer { root, ty }) = self.pointers.get(&base) {
                    let widely_indexed = self.indexes_widely(ty, instruction.rest(1)).unwrap_or(true);
                    self.note(base, Usage { widely_indexed, ..Usage::default() });
                    self.pointers.insert(instruction.id, Pointer { root, ty: instruction.ty });
                }
            }
            Op::FunctionCall => {
                self.globals_can_be_named = false;
                let callee = self.functions.get(instruction.arg(0)?)?;
                for (&argument, (parameter, _)) in instruction.rest(1).iter().zip(&callee.parameters) {
                    self.note(argument, self.usages.get(parameter).copied().unwrap_or_default());
                }
            }
            Op::ExtInst => match self.module.built_in_function(instruction)? {
                Some(GlslStd450Op::Modf | GlslStd450Op::Frexp) => self.note(instruction.arg(3)?, changes),
                Some(_) => {}
                None => return Ok(None),
            },
            Op::Store | Op::CopyMemory | Op::CooperativeMatrixStoreKHR => self.note(instruction.arg(0)?, changes),
            _ if instruction.is_atomic() => self.note(instruction.arg(0)?, changes),
            _ => {}
        }
        instruction.ids().for_each(|id| self.note(id, Usage::default()));
        Ok(None)
    }

    fn indexes_widely(&self, pointer_type: Id, indices: &[Id]) -> Result<bool> {
        let mut part = &**self.module.ty(pointer_type)?.pointee()?.1;
        for &index in indices {
            if !self.module.is_constant(index) {
                return Ok(
                    part.scalars > MOST_INDEXED_SCALARS.min(part.child(0)?.0.scalars.saturating_mul(MOST_CHOICES))
                );
            }
            part = part.child(self.module.number(index)?)?.0;
        }
        Ok(false)
    }

    /// Whether a store to `id` here would be its first, and come before the uses seen so far.
    fn can_be_named(&self, id: Id) -> bool {
        let usage = self.usages.get(&id).copied().unwrap_or_default();
        let class = self.module.variables.get(&id).and_then(|&at| self.module.instructions[at].args.first());
        let is_private = class == Some(&(StorageClass::Private as u32));
        !usage.stored_once && !usage.used && (self.locals.contains(&id) || (is_private && self.globals_can_be_named))
    }

    fn note(&mut self, pointer: Id, how: Usage) {
        let Some(Pointer { root, .. }) = self.pointers.get(&pointer) else { return };
        let usage = self.usages.entry(*root).or_default();
        usage.changes |= how.changes || (usage.stored_once && !self.set.contains(root));
        usage.widely_indexed |= how.widely_indexed;
        // Callees are walked first, but use a global only after the entry point has named it.
        usage.used |= self.globals_can_be_named || self.locals.contains(root);
    }
}
