//! Brings SPIR-V, from glslang or from a file, to what wgpu can bind, and finds what it asks for.
//!
//! A file may hold anything, so nothing here trusts an id or an operand. The device validates what is left.

mod index;
mod samplers;
mod storage;
mod uniforms;
mod variables;

use std::sync::Arc;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use wgpu::TextureViewDimension as Dimension;

use self::index::{Index, id_at, literal_at, storage_class};
use super::link::unbindable;
use super::{Code, Effects, Resource, ResourceKind, Shader, Varying};
use crate::glsl::{Error, Stage, Unit};
use crate::scene::Origin;
use crate::shader::spirv::{Form, Kind, Sequence, Type};
use crate::shader::{self, ScalarType};

#[derive(Clone)]
pub struct SpirV {
    module: dr::Module,
    /// It has none of the locations and bindings that are given out here.
    index: Arc<Index>,
    label: String,
    entry: String,
    /// The GLSL that it came from.
    unit: Option<Unit>,
    pub stage: Stage,
    /// The origin that it declares.
    pub origin: Origin,
    samplers: Vec<String>,
    defaults: Vec<(String, Vec<f64>)>,
    /// For each sampler that was split off a texture, that texture.
    partners: FxHashMap<Word, Word>,
}

impl SpirV {
    /// The vertex, fragment and compute stages in a file.
    pub fn stages_in(bytes: &[u8], label: &str) -> Result<Vec<SpirV>, Error> {
        let broken = |cause| Error::Whole { name: label.into(), message: format!("not valid SPIR-V: {cause}") };
        let module = dr::load_bytes(bytes).map_err(broken)?;
        let stage = |entry: &Instruction| match entry.operands.first() {
            Some(Operand::ExecutionModel(ExecutionModel::Vertex)) => Some(Stage::Vertex),
            Some(Operand::ExecutionModel(ExecutionModel::Fragment)) => Some(Stage::Fragment),
            Some(Operand::ExecutionModel(ExecutionModel::GLCompute)) => Some(Stage::Compute),
            _ => None,
        };
        let entries = module.entry_points.iter().filter_map(|entry| Some((entry, stage(entry)?)));
        let only = |(entry, stage): (&Instruction, Stage)| {
            let mut module = dr::Module { entry_points: vec![entry.clone()], ..module.clone() };
            module.execution_modes.retain(|mode| id_at(mode, 0) == id_at(entry, 1));
            SpirV::new(module, stage, label, None)
        };
        entries.map(only).collect()
    }

    /// Compiles GLSL with `compile`, and again for each array of samplers whose indices have to be made constant.
    pub fn compiled(
        mut unit: Unit,
        stage: Stage,
        label: &str,
        compile: impl Fn(&Unit) -> Result<Vec<u32>, Error>,
    ) -> Result<SpirV, Error> {
        loop {
            let mut module = dr::load_words(compile(&unit)?).map_err(|cause| unit.error_at("", cause.to_string()))?;
            let mut structs = samplers::in_arrays_of_structs(&module).into_iter();
            if structs.any(|((array, member), length)| unit.unroll_indices(&array, Some(&member), length)) {
                continue;
            }
            let index = index(&module, label)?;
            match samplers::scalarise(&mut module, &index) {
                Ok(()) => return SpirV::new(module, stage, label, Some(unit)),
                Err((array, length))
                    if unit.unroll_indices(array.rsplit('.').next().unwrap_or(&array), None, length) => {}
                Err((array, _)) => return Err(unit.error_at(&array, needs_constants(&array))),
            }
        }
    }

    fn new(mut module: dr::Module, stage: Stage, label: &str, unit: Option<Unit>) -> Result<SpirV, Error> {
        let mut origin = if unit.is_some() { Origin::BottomLeft } else { Origin::TopLeft };
        for operand in module.all_inst_iter_mut().flat_map(|instruction| &mut instruction.operands) {
            match operand {
                // Row 0 is drawn at the origin, wherever that is.
                Operand::ExecutionMode(mode @ ExecutionMode::OriginLowerLeft) => {
                    (*mode, origin) = (ExecutionMode::OriginUpperLeft, Origin::BottomLeft);
                }
                Operand::StorageClass(class @ StorageClass::PushConstant) => *class = StorageClass::Uniform,
                _ => {}
            }
        }
        let entry = match module.entry_points.first().and_then(|entry| entry.operands.get(2)) {
            Some(Operand::LiteralString(name)) => name.clone(),
            _ => "main".into(),
        };
        let whole = |message| Error::Whole { name: label.into(), message };
        if module.header.as_ref().is_none_or(|header| header.bound > 1 << 22) {
            return Err(whole("not valid SPIR-V: too many ids".into()));
        }
        let given = index(&module, label)?;
        let defaults = variables::take_defaults(&mut module, &given);
        // GLSL's arrays have been taken apart by now.
        samplers::scalarise(&mut module, &given).map_err(|(array, _)| whole(needs_constants(&array)))?;
        if unit.is_some() {
            variables::initialise(&mut module, &given);
        }
        let samplers = declared_textures(&module, &index(&module, label)?, unit.as_ref());
        variables::remove_unused(&mut module);
        let partners = samplers::split(&mut module, &given);
        let index = index(&module, label)?.into();
        Ok(SpirV { module, index, label: label.into(), entry, unit, stage, origin, samplers, defaults, partners })
    }

    pub fn has_source(&self) -> bool {
        self.unit.is_some()
    }

    /// The macros that its source tests and does not define.
    pub fn switches(&self) -> impl Iterator<Item = &str> {
        self.unit.iter().flat_map(Unit::switches)
    }

    pub(super) fn workgroup_size(&self) -> Result<[u32; 3], Error> {
        let index = &*self.index;
        let size = |mode: &Instruction| match mode.operands.get(1)? {
            Operand::ExecutionMode(ExecutionMode::LocalSize) => Some([2, 3, 4].map(|at| literal_at(mode, at))),
            Operand::ExecutionMode(ExecutionMode::LocalSizeId) => {
                Some([2, 3, 4].map(|at| index.number(id_at(mode, at)?).ok()))
            }
            _ => None,
        };
        match self.module.execution_modes.iter().find_map(size) {
            Some([Some(x @ 1..), Some(y @ 1..), Some(z @ 1..)]) => Ok([x, y, z]),
            _ => Err(self.error_at("", "the workgroup has no size".into())),
        }
    }

    pub fn samplers(&self) -> &[String] {
        &self.samplers
    }

    /// An error where the variable that `name` is a part of first appears.
    pub fn error_at(&self, name: &str, message: String) -> Error {
        match &self.unit {
            Some(unit) => unit.error_at(name.split(['.', '[']).next().unwrap_or(name), message),
            None => Error::Whole { name: self.label.clone(), message },
        }
    }

    /// The names of the variables in a storage class.
    pub fn names(&self, class: StorageClass) -> Vec<String> {
        self.varyings(class).into_iter().map(|(_, varying)| varying.name).collect()
    }

    /// Gives each resource the next binding of group 0. wgpu needs them without gaps.
    pub fn bind(&mut self, resources: &mut Vec<Resource>) -> Result<(), Error> {
        let index = &*self.index;
        let classes = [StorageClass::Uniform, StorageClass::UniformConstant, StorageClass::StorageBuffer];
        let ids: Vec<Word> = classes.into_iter().flat_map(|class| globals(&self.module, class)).collect();
        let first = resources.len();
        for &id in &ids {
            let ty = index.held_by(id);
            let name = index.resource_name(id);
            let kind = match index.op(ty) {
                _ if let Some(storage) = storage::buffer(index, id).or_else(|| storage::image(index, id)) => {
                    Ok(ResourceKind::Storage(storage))
                }
                Op::TypeStruct if index.storage_class(id) == Some(StorageClass::Uniform) => {
                    uniforms::block(&self.module, index, id, &self.defaults).map(ResourceKind::Block)
                }
                Op::TypeImage => dimension(index, ty)
                    .map(|dimension| ResourceKind::Texture { name: name.clone(), dimension })
                    .ok_or(None),
                Op::TypeSampler => Ok(ResourceKind::Sampler(self.partners.get(&id).map(|&id| index.resource_name(id)))),
                _ => Err(None),
            };
            let name = if index.name(id).is_empty() && index.op(ty) == Op::TypeStruct { index.name(ty) } else { name };
            let kind = kind
                .map_err(|member| member.unwrap_or(name))
                .map_err(|name| self.error_at(&name, unbindable(&name)))?;
            resources.push(Resource { group: 0, binding: resources.len() as u32, kind });
        }
        for (id, resource) in ids.into_iter().zip(&resources[first..]) {
            self.decorate(id, Decoration::DescriptorSet, 0);
            self.decorate(id, Decoration::Binding, resource.binding);
        }
        Ok(())
    }

    pub(super) fn varyings(&self, class: StorageClass) -> Vec<(Word, Varying)> {
        let index = &*self.index;
        let listed = self.module.entry_points.iter().flat_map(|entry| &entry.operands).filter_map(Operand::id_ref_any);
        let listed: FxHashSet<Word> = listed.collect();
        let varying = |id: Word| {
            let held = index.held_by(id);
            let ty = index.ty(held).ok().filter(|_| listed.contains(&id) && !index.is_built_in(id))?;
            let (element, _) = ty.innermost();
            let is_struct = matches!(element.form, Form::Struct { .. });
            let varying = Varying {
                // Interface blocks match by the block's name.
                name: index.name(if index.decorations(held).block { held } else { id }),
                location: index.of_interface(id).find_map(|decorations| decorations.location),
                count: locations(ty),
                components: if is_struct { 0 } else { element.rows() as u32 },
                is_float: !is_struct && matches!(ty.kind, Kind::Half | Kind::Float | Kind::Double),
                ..Varying::default()
            };
            Some((id, varying))
        };
        let mut varyings: Vec<_> = globals(&self.module, class).filter_map(varying).collect();
        varyings.sort_by_cached_key(|(_, varying)| self.unit.as_ref().and_then(|unit| unit.position(&varying.name)));
        varyings
    }

    /// Gives the inputs or outputs that have no location the lowest free ones, in the order of their declarations.
    pub(super) fn place(&mut self, class: StorageClass) -> Vec<Varying> {
        let varyings = self.varyings(class);
        let span = |first: u32, count: u32| first..first.saturating_add(count);
        let mut taken: Vec<_> =
            varyings.iter().filter_map(|(_, varying)| Some(span(varying.location?, varying.count))).collect();
        let placed = |(id, mut varying): (Word, Varying)| {
            if varying.location.is_none() {
                let is_free = |&first: &u32| {
                    taken.iter().all(|other| other.end <= first || other.start >= span(first, varying.count).end)
                };
                let first = taken.iter().map(|other| other.end).chain([0]).filter(is_free).min().unwrap_or(0);
                taken.push(span(first, varying.count));
                self.set_location(id, *varying.location.insert(first));
            }
            varying
        };
        varyings.into_iter().map(placed).collect()
    }

    pub fn set_location(&mut self, id: Word, location: u32) {
        self.decorate(id, Decoration::Location, location);
    }

    fn decorate(&mut self, id: Word, kind: Decoration, value: u32) {
        let operands = vec![Operand::IdRef(id), kind.into(), Operand::LiteralBit32(value)];
        self.module.annotations.retain(|annotation| !annotation.operands.starts_with(&operands[..2]));
        self.module.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    pub fn effects(&self, channels: u32) -> Effects {
        let discards = |op: Op| matches!(op, Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation);
        let mut modes = self.module.execution_modes.iter().flat_map(|mode| &mode.operands);
        Effects {
            channels,
            discards: self.module.all_inst_iter().any(|instruction| discards(instruction.class.opcode)),
            writes_depth: modes.any(|mode| *mode == Operand::ExecutionMode(ExecutionMode::DepthReplacing)),
        }
    }

    pub fn into_shader(self) -> Shader {
        Shader { code: Code::SpirV(self.module.assemble()), label: self.label, entry: self.entry }
    }
}

fn needs_constants(array: &str) -> String {
    format!("the array of samplers `{array}` can only be used an element at a time, and in SPIR-V by constant indices")
}

fn index(module: &dr::Module, label: &str) -> Result<Index, Error> {
    Index::new(module).map_err(|cause| Error::Whole { name: label.into(), message: cause.to_string() })
}

fn globals(module: &dr::Module, class: StorageClass) -> impl Iterator<Item = Word> {
    let variables = module.types_global_values.iter().filter(move |value| storage_class(value) == Some(class));
    variables.filter(|value| value.class.opcode == Op::Variable).filter_map(|variable| variable.result_id)
}

fn declared_textures(module: &dr::Module, index: &Index, unit: Option<&Unit>) -> Vec<String> {
    let is_texture = |&id: &Word| {
        let ty = index.held_by(id);
        index.op(ty) == Op::TypeSampledImage || index.image(ty).is_some_and(|image| !image.ty.storage)
    };
    let mut textures: Vec<Word> = globals(module, StorageClass::UniformConstant).filter(is_texture).collect();
    match unit {
        // glslang lists variables as they are first used, not as they are declared.
        Some(unit) => textures
            .sort_by_cached_key(|&id| Vec::from_iter(index.name(id).split(['.', '[']).map(|word| unit.position(word)))),
        None => textures.sort_by_key(|&id| (index.decorations(id).set, index.decorations(id).binding)),
    }
    textures.into_iter().map(|id| index.resource_name(id)).collect()
}

/// How many locations a varying takes. It saturates.
fn locations(ty: &Type) -> u32 {
    match &ty.form {
        _ if ty.scalars == 0 => 0,
        Form::Sequence { sequence: Sequence::Matrix | Sequence::Array { .. }, element, count } => {
            count.saturating_mul(locations(element))
        }
        // No walk has to look at more scalars than could fit.
        Form::Struct { .. } if ty.scalars > 1 << 16 => u32::MAX,
        Form::Struct { members, .. } => members.iter().map(|member| locations(&member.ty)).sum(),
        _ => 1,
    }
}

/// The dimension of an image type, if it is one that a picture can fill.
fn dimension(index: &Index, id: Word) -> Option<Dimension> {
    let ty = index.image(id)?.ty;
    let is_shadow = index.part(id, 2) == 1;
    match ty.dimension {
        _ if is_shadow || ty.arrayed || ty.multisampled || ty.storage || ty.channels != ScalarType::Float => None,
        shader::Dimension::D1 => Some(Dimension::D1),
        shader::Dimension::D2 => Some(Dimension::D2),
        shader::Dimension::D3 => Some(Dimension::D3),
        shader::Dimension::Cube => Some(Dimension::Cube),
        shader::Dimension::Buffer => None,
    }
}
