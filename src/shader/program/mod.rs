//! One entry point of a module, with all that is worked out about it once, however often it is lowered.

mod division;
mod function;
mod fusion;
mod inlining;
mod structure;
mod usage;
mod varyings;

pub use function::{Effects, Function};
pub use fusion::Fusion;
pub use inlining::MOST_ARGUMENT_SCALARS;
pub use structure::{Case, Node};
pub use usage::Usage;
pub use varyings::Slot;

use super::error::{Error, Result, invalid, unsupported};
use super::spirv::{Form, Id, Instruction, Module, Type};
use super::{BuiltIn, FaultLog, Interface, Resource, ResourceKind, Sampling, Stage, Varying, limits};
use crate::ir::Sharing;
use function::Functions;
use rspirv::spirv::{ExecutionMode, ExecutionModel, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Debug)]
pub struct Program {
    pub module: Module,
    pub stage: Stage,
    pub entry: Id,
    pub functions: Functions,
    pub fusions: FxHashMap<Id, Fusion>,
    pub reciprocal_divisions: FxHashSet<Id>,
    pub shared_calls: FxHashSet<Id>,
    /// The global variables that the entry point uses.
    pub globals: Vec<Global>,
    /// It lists every declared input, and no built-ins, until a trial lowering has seen which are used.
    pub interface: Interface,
    pub fault_log: Option<Arc<FaultLog>>,
    usages: FxHashMap<Id, Usage>,
}

#[derive(Debug)]
pub struct Global {
    pub id: Id,
    pub ty: Arc<Type>,
    pub initializer: Option<Id>,
    pub home: Home,
}

#[derive(Debug)]
pub enum Home {
    Private,
    Input(Vec<Slot>),
    Output(Vec<Slot>),
    Workgroup { offset: u32 },
    Buffer { resource: usize, sharing: Sharing },
    Handles { resource: usize },
}

impl Program {
    pub fn new(module: Module, name: &str, stage: Stage) -> Result<Self> {
        let model = match stage {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::Fragment => ExecutionModel::Fragment,
            Stage::Compute => ExecutionModel::GLCompute,
        };
        let mut entries = module.instructions.iter().filter(|instruction| instruction.op == Op::EntryPoint);
        let entry = entries.find(|entry| entry.arg(0) == Ok(model as u32) && entry.string(2) == name);
        let entry = entry.ok_or_else(|| Error::NoEntryPoint { name: name.into(), stage })?.arg(1)?;
        let functions = Functions::reached_from(&module, entry)?;
        let effects = functions.get(entry)?.effects;
        if effects.discards && stage != Stage::Fragment {
            return Err(invalid("only a fragment shader can discard"));
        }
        let interface = Interface {
            workgroup_size: [1; 3],
            derivatives: effects.derivatives && stage == Stage::Fragment,
            discards: effects.discards,
            side_effects: effects.writes_images,
            barriers: effects.barriers && stage == Stage::Compute,
            subgroups: effects.subgroups,
            loops: effects.loops,
            ..Interface::default()
        };
        let mut program = Program {
            usages: usage::analyse(&module, &functions)?,
            fusions: fusion::choose(&module, &functions),
            reciprocal_divisions: division::by_reciprocal(&module, &functions),
            shared_calls: inlining::shared_calls(&module, &functions)?,
            globals: Vec::new(),
            fault_log: None,
            module,
            stage,
            entry,
            functions,
            interface,
        };
        program.read_modes()?;
        program.place_globals()?;
        Ok(program)
    }

    /// The variables and parameters that the entry point reaches, with their pointer types.
    pub fn variables(&self) -> impl Iterator<Item = &Instruction> {
        let locals = self.functions.iter().flat_map(|(_, function)| &self.module.instructions[function.range.clone()]);
        let globals = self.globals.iter().map(|global| &self.module.instructions[self.module.variables[&global.id]]);
        globals.chain(locals.filter(|local| matches!(local.op, Op::Variable | Op::FunctionParameter)))
    }

    pub fn usage(&self, id: Id) -> Usage {
        self.usages.get(&id).copied().unwrap_or_default()
    }

    fn read_modes(&mut self) -> Result<()> {
        let (module, interface) = (&self.module, &mut self.interface);
        let modes =
            module.instructions.iter().filter(|mode| matches!(mode.op, Op::ExecutionMode | Op::ExecutionModeId));
        for mode in modes.filter(|mode| mode.arg(0) == Ok(self.entry)) {
            match (ExecutionMode::from_u32(mode.arg(1)?), mode.rest(2)) {
                (Some(ExecutionMode::EarlyFragmentTests), _) => interface.early_fragment_tests = true,
                (Some(ExecutionMode::LocalSize), &[x, y, z]) => interface.workgroup_size = [x, y, z],
                (Some(ExecutionMode::LocalSizeId), &[x, y, z]) => {
                    interface.workgroup_size = [module.number(x)?, module.number(y)?, module.number(z)?];
                }
                _ => {}
            }
        }
        let malformed = || invalid("the workgroup's size is not three positive numbers");
        if let Some(id) = module.workgroup_size.filter(|_| self.stage == Stage::Compute) {
            interface.workgroup_size = module.constant(id)?.bits()?.try_into().map_err(|_| malformed())?;
        }
        match interface.workgroup_size.into_iter().fold(1, u32::saturating_mul) {
            0 => Err(malformed()),
            invocations => limits::INVOCATIONS.check(invocations as usize),
        }
    }

    fn place_globals(&mut self) -> Result<()> {
        let used = self.module.variables.iter().filter(|(id, _)| self.usages.contains_key(id));
        let mut places: Vec<_> = used.map(|(_, &at)| at).collect();
        places.sort_unstable();
        let mut interface_scalars = 0usize;
        for at in places {
            let variable = self.module.instructions[at].clone();
            let (class, ty) = self.module.ty(variable.ty)?.pointee()?;
            let (id, ty) = (variable.id, ty.clone());
            let home = match class {
                StorageClass::Private => Home::Private,
                StorageClass::Input | StorageClass::Output => {
                    interface_scalars += ty.scalars as usize;
                    limits::INTERFACE_SCALARS.check(interface_scalars)?;
                    self.place_varyings(id, &ty, class)?
                }
                StorageClass::Workgroup if self.stage == Stage::Compute => {
                    let offset = self.interface.workgroup_bytes;
                    self.interface.workgroup_bytes = offset.saturating_add(ty.scalars.saturating_mul(4));
                    limits::WORKGROUP_BYTES.check(self.interface.workgroup_bytes as usize)?;
                    Home::Workgroup { offset }
                }
                _ => self.place_resource(id, &ty, class)?,
            };
            self.globals.push(Global { id, ty, initializer: variable.args.get(1).copied(), home });
        }
        self.interface.inputs.sort_by_key(Varying::order);
        self.interface.outputs.sort_by_key(Varying::order);
        Ok(())
    }

    fn place_varyings(&mut self, id: Id, ty: &Type, class: StorageClass) -> Result<Home> {
        let (slots, is_input) = (varyings::slots(ty, self.module.decorations(id))?, class == StorageClass::Input);
        let interface = &mut self.interface;
        for slot in &slots {
            if !belongs(*slot, self.stage, is_input) {
                return Err(invalid(format!("a {:?} shader has no {class:?} {slot:?}", self.stage)));
            }
            match *slot {
                Slot::Varying(varying) if is_input => {
                    interface.per_sample |= self.stage == Stage::Fragment && varying.sampling == Sampling::Sample;
                    interface.inputs.push(varying);
                }
                Slot::Varying(varying) => interface.outputs.push(varying),
                Slot::BuiltIn(BuiltIn::SampleId | BuiltIn::SamplePosition, ..) => interface.per_sample = true,
                Slot::Derived(name, _) => interface.subgroups |= name != rspirv::spirv::BuiltIn::HelperInvocation,
                _ => {}
            }
        }
        Ok(if is_input { Home::Input(slots) } else { Home::Output(slots) })
    }

    fn place_resource(&mut self, id: Id, ty: &Type, class: StorageClass) -> Result<Home> {
        let (decorations, (element, count)) = (self.module.decorations(id), ty.innermost());
        let kind = match (class, &element.form) {
            (StorageClass::Uniform, Form::Struct { buffer_block: false, .. }) => ResourceKind::UniformBuffer,
            (StorageClass::Uniform | StorageClass::StorageBuffer, Form::Struct { .. }) => ResourceKind::StorageBuffer,
            (StorageClass::PushConstant, Form::Struct { .. }) if count == 1 => ResourceKind::PushConstants,
            (StorageClass::UniformConstant, Form::Image(_)) => ResourceKind::Image,
            (StorageClass::UniformConstant, Form::Sampler) => ResourceKind::Sampler,
            (StorageClass::UniformConstant, Form::Combined(_)) => ResourceKind::Combined,
            _ => return Err(unsupported(format!("such a {class:?} variable as %{id}"))),
        };
        limits::RESOURCE_ELEMENTS.check(count as usize)?;
        let resource = self.interface.resources.len();
        self.interface.resources.push(Resource { set: decorations.set, binding: decorations.binding, count, kind });
        if element.is_handle() {
            return Ok(Home::Handles { resource });
        }
        let mut members = element.members().iter().map(|member| member.decorations);
        let read_only = decorations.non_writable || members.clone().all(|member| member.non_writable);
        let changes = self.usage(id).changes;
        let sharing = match kind {
            ResourceKind::StorageBuffer if decorations.volatile || members.any(|member| member.volatile) => {
                Sharing::Volatile
            }
            ResourceKind::StorageBuffer if changes || !read_only => Sharing::Shared,
            _ => Sharing::Constant,
        };
        self.interface.side_effects |= changes;
        Ok(Home::Buffer { resource, sharing })
    }
}

/// Whether a stage has such an input or output.
fn belongs(slot: Slot, stage: Stage, is_input: bool) -> bool {
    use BuiltIn::*;
    use rspirv::spirv::BuiltIn::{HelperInvocation, NumSubgroups, SubgroupId};
    let built_in = match slot {
        Slot::Varying(_) => return stage != Stage::Compute,
        Slot::Derived(HelperInvocation, _) => return is_input && stage == Stage::Fragment,
        Slot::Derived(NumSubgroups | SubgroupId, _) => return is_input && stage == Stage::Compute,
        Slot::Derived(..) => return is_input,
        Slot::BuiltIn(built_in, ..) => built_in,
    };
    let allowed: &[_] = match (stage, is_input) {
        (Stage::Vertex, true) => &[VertexIndex, InstanceIndex, BaseVertex, BaseInstance, DrawIndex, ViewIndex],
        (Stage::Vertex, false) => &[Position, PointSize, ClipDistance, CullDistance, Layer, ViewportIndex],
        (Stage::Fragment, true) => &[
            FragCoord,
            PointCoord,
            FrontFacing,
            SampleId,
            SamplePosition,
            SampleMask,
            PrimitiveId,
            Layer,
            ViewportIndex,
            ViewIndex,
            ClipDistance,
            CullDistance,
        ],
        (Stage::Fragment, false) => &[FragDepth, SampleMask],
        (Stage::Compute, true) => {
            &[NumWorkgroups, WorkgroupId, LocalInvocationId, GlobalInvocationId, LocalInvocationIndex]
        }
        (Stage::Compute, false) => &[],
    };
    allowed.contains(&built_in)
}
