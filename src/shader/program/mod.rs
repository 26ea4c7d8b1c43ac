//! One entry point of a module, with all that is worked out about it once, however often it is lowered.

mod division;
mod function;
mod fusion;
mod inlining;
mod modes;
mod powers;
mod stage_io;
mod structure;
mod usage;
mod varyings;

pub use function::{Effects, Function};
pub use fusion::Fusion;
pub use inlining::MOST_ARGUMENT_SCALARS;
pub use stage_io::PrimitiveVariable;
pub use structure::{Case, Node};
pub use usage::Usage;
pub use varyings::Slot;

use super::error::{Error, Result, invalid, unsupported};
use super::spirv::{FloatControls, Form, Id, Instruction, Layout, Matrices, Module, Type};
use super::{FaultLog, Interface, Resource, ResourceKind, Stage, Varying, limits};
use crate::ir::Sharing;
use function::Functions;
use rspirv::spirv::{BuiltIn, Capability, ExecutionModel, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Debug)]
pub struct Program {
    pub module: Module,
    pub stage: Stage,
    pub entry: Id,
    pub functions: Functions,
    /// Whether it needs whole quads even if no sampler does.
    pub compares_lanes: bool,
    pub floats: FloatControls,
    pub powers: FxHashMap<Id, [Id; 2]>,
    pub exponents: FxHashSet<Id>,
    pub fusions: FxHashMap<Id, Vec<Option<Fusion>>>,
    pub reciprocal_divisions: FxHashSet<Id>,
    pub shared_calls: FxHashSet<Id>,
    /// The global variables that the entry point uses.
    pub globals: Vec<Global>,
    /// It lists every declared input, and no built-ins, until a trial lowering has seen which are used.
    pub interface: Interface,
    pub lines: super::lines::Lines,
    pub fault_log: Option<Arc<FaultLog>>,
    pub heat_map: Option<Arc<super::HeatMap>>,
    /// Whether workgroup variables are blocks, which decorations lay out and which all start at the same place.
    pub has_workgroup_blocks: bool,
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
    Primitive(PrimitiveVariable),
    Workgroup { offset: u32, bytes: u32 },
    Payload,
    Buffer { resource: usize, sharing: Sharing },
    Handles { resource: usize },
}

impl Program {
    pub fn new(module: Module, name: &str, stage: Stage) -> Result<Self> {
        let model = match stage {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::TessellationControl => ExecutionModel::TessellationControl,
            Stage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
            Stage::Geometry => ExecutionModel::Geometry,
            Stage::Fragment => ExecutionModel::Fragment,
            Stage::Compute => ExecutionModel::GLCompute,
            Stage::Task => ExecutionModel::TaskEXT,
            Stage::Mesh => ExecutionModel::MeshEXT,
        };
        let mut entries = module.instructions.iter().filter(|instruction| instruction.op == Op::EntryPoint);
        let entry = entries.find(|entry| entry.arg(0) == Ok(model as u32) && entry.string(2) == name);
        let entry = entry.ok_or_else(|| Error::NoEntryPoint { name: name.into(), stage })?;
        let listed = entry.rest(2 + name.len() / 4 + 1).to_vec();
        let entry = entry.arg(1)?;
        let functions = Functions::reached_from(&module, entry)?;
        let effects = functions.get(entry)?.effects;
        if effects.discards && stage != Stage::Fragment {
            return Err(invalid("only a fragment shader can discard"));
        }
        let mut interface = Interface {
            workgroup_size: [1; 3],
            derivatives: effects.derivatives && stage == Stage::Fragment,
            discards: effects.discards,
            side_effects: effects.writes_memory,
            barriers: (effects.barriers || effects.cooperates)
                && (stage.has_workgroups() || stage == Stage::TessellationControl),
            subgroups: effects.subgroups,
            cooperative_matrices: effects.cooperates,
            reads_helper: effects.reads_helper,
            loops: effects.loops,
            traces_rays: effects.traces_rays,
            ..Interface::default()
        };
        let floats = modes::read(&module, entry, stage, &mut interface)?;
        let mut program = Program {
            floats,
            compares_lanes: false,
            powers: powers::spelled_out(&module, &functions),
            exponents: powers::exponents(&module, &functions),
            has_workgroup_blocks: false,
            usages: usage::analyse(&module, &functions)?,
            fusions: fusion::choose(&module, &functions, floats),
            reciprocal_divisions: division::by_reciprocal(&module, &functions, floats),
            shared_calls: inlining::shared_calls(&module, &functions)?,
            globals: Vec::new(),
            lines: super::lines::Lines::new(&module),
            fault_log: None,
            heat_map: None,
            module,
            stage,
            entry,
            functions,
            interface,
        };
        program.place_globals(&listed)?;
        if effects.uses_addresses {
            program.interface.resources.push(Resource {
                set: 0,
                binding: 0,
                count: 1,
                kind: ResourceKind::AddressTable,
                writable: true,
            });
        }
        if stage == Stage::Fragment {
            // A fragment's subgroup is its quad.
            program.compares_lanes = program.interface.derivatives || program.interface.subgroups;
            program.interface.derivatives = program.compares_lanes || effects.implicit_lod;
        }
        Ok(program)
    }

    /// The variables and parameters that the entry point reaches, with their pointer types.
    pub fn variables(&self) -> impl Iterator<Item = &Instruction> {
        let locals = self.functions.iter().flat_map(|(_, function)| &self.module.instructions[function.range.clone()]);
        let globals = self.globals.iter().map(|global| &self.module.instructions[self.module.variables[&global.id]]);
        globals.chain(locals.filter(|local| matches!(local.op, Op::Variable | Op::FunctionParameter)))
    }

    pub fn uses_addresses(&self) -> bool {
        self.interface.resources.iter().any(|resource| resource.kind == ResourceKind::AddressTable)
    }

    pub fn usage(&self, id: Id) -> Usage {
        self.usages.get(&id).copied().unwrap_or_default()
    }

    /// Whether one of the entry point's variables counts though no code names it: an output that has an initializer or
    /// takes room in a buffer of transform feedback, or an input that asks for a run for each sample.
    fn counts_unnamed(&self, variable: &Instruction) -> bool {
        let own = self.module.decorations(variable.id);
        match self.module.ty(variable.ty).and_then(|ty| ty.pointee()) {
            Ok((StorageClass::Input, _)) => matches!(own.built_in, Some(BuiltIn::SampleId | BuiltIn::SamplePosition)),
            Ok((StorageClass::Output, ty)) => {
                let members = ty.innermost().0.members().iter().map(|member| member.decorations);
                variable.args.len() > 1 || members.chain([own]).any(|decorations| decorations.offset.is_some())
            }
            _ => false,
        }
    }

    fn place_globals(&mut self, listed: &[Id]) -> Result<()> {
        let used = self.module.variables.iter().filter(|(id, _)| self.usages.contains_key(id));
        let listed = listed.iter().filter_map(|id| self.module.variables.get(id));
        let unnamed = listed.filter(|&&at| self.counts_unnamed(&self.module.instructions[at]));
        let mut places: Vec<_> = used.map(|(_, at)| at).chain(unnamed).copied().collect();
        places.sort_unstable();
        places.dedup();
        let mut interface_scalars = 0usize;
        for at in places {
            let variable = self.module.instructions[at].clone();
            let (class, ty) = self.module.ty(variable.ty)?.pointee()?;
            let (id, ty) = (variable.id, ty.clone());
            let home = match class {
                StorageClass::Private => Home::Private,
                StorageClass::Input | StorageClass::Output => {
                    self.place_varyings(id, &ty, class, &mut interface_scalars)?
                }
                StorageClass::Workgroup if self.stage.has_workgroups() => self.place_in_workgroup(&ty)?,
                StorageClass::TaskPayloadWorkgroupEXT if matches!(self.stage, Stage::Task | Stage::Mesh) => {
                    limits::PAYLOAD_BYTES.check(ty.bytes as usize)?;
                    self.interface.payload_bytes = self.interface.payload_bytes.max(ty.bytes);
                    Home::Payload
                }
                _ => self.place_resource(id, &ty, class)?,
            };
            self.globals.push(Global { id, ty, initializer: variable.args.get(1).copied(), home });
        }
        self.interface.inputs.sort_by_key(Varying::order);
        self.interface.outputs.sort_by_key(Varying::order);
        Ok(())
    }

    fn place_in_workgroup(&mut self, ty: &Type) -> Result<Home> {
        let taken = &mut self.interface.workgroup_bytes;
        self.has_workgroup_blocks |=
            ty.is_block() && self.module.declares(Capability::WorkgroupMemoryExplicitLayoutKHR);
        let (offset, bytes) = match self.has_workgroup_blocks {
            true => (0, Layout::Decorated(Matrices::default()).extent(ty)),
            false => (ty.aligned(*taken), ty.bytes),
        };
        *taken = offset.saturating_add(bytes).max(*taken);
        limits::WORKGROUP_BYTES.check(*taken as usize)?;
        Ok(Home::Workgroup { offset, bytes })
    }

    fn place_resource(&mut self, id: Id, ty: &Type, class: StorageClass) -> Result<Home> {
        let (decorations, (element, count)) = (self.module.decorations(id), ty.innermost());
        let kind = match (class, &element.form) {
            (StorageClass::Uniform, Form::Struct { buffer_block: false, .. }) => ResourceKind::UniformBuffer,
            (StorageClass::Uniform | StorageClass::StorageBuffer, Form::Struct { .. }) => ResourceKind::StorageBuffer,
            (StorageClass::PushConstant, Form::Struct { .. }) if count == 1 => ResourceKind::PushConstants,
            (StorageClass::UniformConstant, Form::Image(_)) => ResourceKind::Image,
            (StorageClass::UniformConstant, Form::AccelerationStructure) => ResourceKind::UniformBuffer,
            (StorageClass::UniformConstant, Form::Sampler) => ResourceKind::Sampler,
            (StorageClass::UniformConstant, Form::Combined(_)) => ResourceKind::Combined,
            _ => return Err(unsupported(format!("such a {class:?} variable as %{id}"))),
        };
        let resource = self.interface.resources.len();
        let writable = matches!(element.form, Form::Image(image) | Form::Combined(image) if image.ty.storage);
        self.interface.resources.push(Resource {
            set: decorations.set,
            binding: decorations.binding,
            count,
            kind,
            writable,
        });
        if class == StorageClass::UniformConstant {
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
        self.interface.resources[resource].writable = sharing != Sharing::Constant;
        Ok(Home::Buffer { resource, sharing })
    }
}
