//! Brings SPIR-V, from glslang or from a file, to what wgpu can bind, and finds what it asks for.
//!
//! A file may hold anything, so nothing here trusts an id or an operand. The device validates what is left.

mod index;
mod samplers;
mod storage;
mod uniforms;
mod variables;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, ExecutionMode, ExecutionModel, Op, StorageClass, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use wgpu::TextureViewDimension as Dimension;

use self::index::{Index, id_at, literal_at, storage_class};
use super::link::unbindable;
use super::{Code, Effects, Resource, ResourceKind, Shader, Varying};
use crate::glsl::{Error, Stage, Unit};
use crate::scene::Origin;

#[derive(Clone)]
pub struct SpirV {
    module: dr::Module,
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
            match samplers::scalarise(&mut module) {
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
        let (samplers, defaults, partners) = Default::default();
        let mut this = SpirV { module, label: label.into(), entry, unit, stage, origin, samplers, defaults, partners };
        if this.module.header.as_ref().is_none_or(|header| header.bound > 1 << 22) {
            return Err(this.error_at("", "not valid SPIR-V: too many ids".into()));
        }
        this.defaults = variables::take_defaults(&mut this.module);
        if let Err((array, _)) = samplers::scalarise(&mut this.module) {
            return Err(this.error_at(&array, needs_constants(&array)));
        }
        this.samplers = this.declared_textures();
        variables::remove_unused(&mut this.module);
        this.partners = samplers::split(&mut this.module);
        if this.unit.is_some() {
            variables::initialise(&mut this.module);
        }
        Ok(this)
    }

    pub fn has_source(&self) -> bool {
        self.unit.is_some()
    }

    /// The macros that its source tests and does not define.
    pub fn switches(&self) -> impl Iterator<Item = &str> {
        self.unit.iter().flat_map(Unit::switches)
    }

    pub(super) fn workgroup_size(&self) -> Result<[u32; 3], Error> {
        let index = Index::new(&self.module);
        let size = |mode: &Instruction| match mode.operands.get(1)? {
            Operand::ExecutionMode(ExecutionMode::LocalSize) => Some([2, 3, 4].map(|at| literal_at(mode, at))),
            Operand::ExecutionMode(ExecutionMode::LocalSizeId) => {
                Some([2, 3, 4].map(|at| index.integer(id_at(mode, at)?)))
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

    fn variables(&self, class: StorageClass) -> impl Iterator<Item = Word> {
        let variables = self.module.types_global_values.iter().filter(move |value| storage_class(value) == Some(class));
        variables.filter(|value| value.class.opcode == Op::Variable).filter_map(|variable| variable.result_id)
    }

    fn declared_textures(&self) -> Vec<String> {
        let index = Index::new(&self.module);
        let is_texture = |&id: &Word| {
            let ty = index.pointee(id);
            matches!(index.op(ty), Op::TypeImage | Op::TypeSampledImage) && !storage::is_image(&index, ty)
        };
        let mut textures: Vec<Word> = self.variables(StorageClass::UniformConstant).filter(is_texture).collect();
        // glslang lists variables as they are first used, not as they are declared.
        textures.sort_by_cached_key(|&id| match &self.unit {
            Some(unit) => index.name(id).split(['.', '[']).map(|word| unit.position(word)).collect::<Vec<_>>(),
            None => [Decoration::DescriptorSet, Decoration::Binding]
                .map(|kind| index.decoration(id, None, kind).map(|n| n as usize))
                .into(),
        });
        textures.into_iter().map(|id| index.resource_name(id)).collect()
    }

    /// Gives each resource the next binding of group 0. wgpu needs them without gaps.
    pub fn bind(&mut self, resources: &mut Vec<Resource>) -> Result<(), Error> {
        let index = Index::new(&self.module);
        let classes = [StorageClass::Uniform, StorageClass::UniformConstant, StorageClass::StorageBuffer];
        let ids: Vec<Word> = classes.into_iter().flat_map(|class| self.variables(class)).collect();
        let first = resources.len();
        for &id in &ids {
            let (ty, name) = (index.pointee(id), index.resource_name(id));
            let kind = match index.op(ty) {
                _ if let Some(storage) = storage::buffer(&index, id).or_else(|| storage::image(&index, id)) => {
                    Ok(ResourceKind::Storage(storage))
                }
                Op::TypeStruct if index.definition(id).and_then(storage_class) == Some(StorageClass::Uniform) => {
                    uniforms::block(&self.module, &index, id, &self.defaults).map(ResourceKind::Block)
                }
                Op::TypeImage => dimension(&index, ty)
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
        let index = Index::new(&self.module);
        let listed = self.module.entry_points.iter().flat_map(|entry| &entry.operands).filter_map(Operand::id_ref_any);
        let listed: FxHashSet<Word> = listed.collect();
        let varying = |id: Word| {
            let ty = index.pointee(id);
            let of_either = |kind| index.decoration(id, None, kind).or(index.decoration(ty, Some(0), kind));
            let (count, components, is_float) = index.footprint(ty);
            // Interface blocks match by the block's name.
            let name = index.name(if index.decoration(ty, None, Decoration::Block).is_some() { ty } else { id });
            let location = of_either(Decoration::Location);
            let varying = Varying { name, location, count, components, is_float, ..Varying::default() };
            (listed.contains(&id) && of_either(Decoration::BuiltIn).is_none()).then_some((id, varying))
        };
        let mut varyings: Vec<_> = self.variables(class).filter_map(varying).collect();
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

/// The dimension of an image type, if it is one that a picture can fill.
fn dimension(index: &Index, ty: Word) -> Option<Dimension> {
    let image = index.definition(ty)?;
    let [depth, arrayed, multisampled, sampled] = [2, 3, 4, 5].map(|at| literal_at(image, at));
    let plain = depth != Some(1) && [arrayed, multisampled, sampled] == [0, 0, 1].map(Some);
    match image
        .operands
        .get(1)
        .filter(|_| plain && id_at(image, 0).is_some_and(|texel| index.op(texel) == Op::TypeFloat))?
    {
        Operand::Dim(Dim::Dim1D) => Some(Dimension::D1),
        Operand::Dim(Dim::Dim2D) => Some(Dimension::D2),
        Operand::Dim(Dim::Dim3D) => Some(Dimension::D3),
        Operand::Dim(Dim::DimCube) => Some(Dimension::Cube),
        _ => None,
    }
}
