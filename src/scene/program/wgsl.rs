//! Checks a WGSL file with naga, and finds its entry points and what they bind.

use std::error::Error as _;

use naga::valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Binding, Expression, GlobalVariable, Handle, ImageClass, ScalarKind, ShaderStage, TypeInner};
use wgpu::TextureViewDimension as Dimension;

use super::block::{MAX_BLOCK_BYTES, Number};
use super::link::{NOT_AN_OUTPUT, unbindable};
use super::vertex::{self, Setting};
use super::{Block, Code, Effects, Field, NO_COLOR, Program, Resource, ResourceKind, Shader, Varying};
use crate::glsl::{self, Error, Source};
use crate::limits::BIND_GROUPS;
use crate::scene::Origin;
use crate::scene::dialect::{Attribute, Language};

pub struct Wgsl {
    source: Source,
    module: naga::Module,
    info: ModuleInfo,
}

impl Wgsl {
    pub fn parse(source: Source) -> Result<Wgsl, Error> {
        glsl::check_nesting(&source)?;
        let label = |span: naga::Span, text: &str| Some((span.to_range()?, text.to_string()));
        let module = naga::front::wgsl::parse_str(&source.text).map_err(|error| {
            let message = [error.message()].into_iter().chain(error.notes()).collect::<Vec<_>>().join("; ");
            Error::labelled(&source, error.labels().filter_map(|(span, text)| label(span, text)).collect(), message)
        })?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
            let causes = std::iter::successors(error.as_inner().source(), |cause| (*cause).source());
            let message = causes.fold(error.as_inner().to_string(), |message, cause| format!("{message}: {cause}"));
            // The last span is the narrowest.
            let narrowest = error.spans().filter_map(|(span, _)| label(*span, "")).last();
            Error::labelled(&source, narrowest.into_iter().collect(), message)
        })?;
        Ok(Wgsl { source, module, info })
    }

    pub fn has_vertex_stage(&self) -> bool {
        self.module.entry_points.iter().any(|entry| entry.stage == ShaderStage::Vertex)
    }

    /// The program of the fragment entry point that is called `fragment`, or of the only one.
    pub fn program(&self, fragment: Option<&str>, mesh: bool) -> Result<Program, Error> {
        let fragment = self.entry(ShaderStage::Fragment, fragment)?;
        let mut resources;
        let (vertex, attributes) = if self.has_vertex_stage() {
            let vertex = self.entry(ShaderStage::Vertex, None)?;
            let given =
                |input: &Varying| self.outputs(vertex).iter().any(|(.., binding)| location(binding) == input.location);
            if let Some(Varying { name, .. }) = self.inputs(fragment).iter().find(|input| !given(input)) {
                return Err(self.error_at(name, format!("the input `{name}` {NOT_AN_OUTPUT}")));
            }
            resources = self.resources(&[vertex, fragment])?;
            (self.shader(vertex), self.attributes(vertex)?)
        } else {
            resources = self.resources(&[fragment])?;
            let is_free = |&binding: &u32| resources.iter().all(|resource: &Resource| resource.binding != binding);
            let free_binding = (0..).find(is_free).unwrap_or_default();
            let setting = Setting { origin: Origin::TopLeft, language: Language::Wgsl, mesh, free_binding };
            let unknown = |name: &str, message| self.error_at(name, message);
            Wgsl::generated_vertex(&self.inputs(fragment), setting, &mut resources, unknown)?
        };
        let mut textures: Vec<_> = self.module.global_variables.iter().map(|(_, variable)| variable).collect();
        textures.retain(|variable| matches!(self.module.types[variable.ty].inner, TypeInner::Image { .. }));
        textures.sort_by_key(|variable| variable.binding);
        let samplers = textures.into_iter().filter_map(|variable| variable.name.clone()).collect();
        let (effects, fragment) = (self.effects(fragment)?, self.shader(fragment));
        Program { language: Language::Wgsl, vertex, fragment, resources, samplers, attributes, effects }.within_limits()
    }

    /// The stand-in for a missing vertex shader and its attributes. What it binds is added to `resources`.
    pub(super) fn generated_vertex(
        inputs: &[Varying],
        setting: Setting,
        resources: &mut Vec<Resource>,
        error_at: impl Fn(&str, String) -> Error,
    ) -> Result<(Shader, Vec<(u32, Attribute)>), Error> {
        inputs.iter().try_for_each(|input| input.excess().map_or(Ok(()), |cause| Err(error_at(&input.name, cause))))?;
        let unknown = |name: String| error_at(&name, format!("nothing gives the input `{name}`: add a vertex shader"));
        let generated = Wgsl::parse(vertex::generate(inputs, setting).map_err(unknown)?)?;
        resources.extend(generated.resources(&[0])?);
        Ok((generated.shader(0), generated.attributes(0)?))
    }

    /// An error where `name` is declared with a type.
    fn error_at(&self, name: &str, message: String) -> Error {
        let place = self.source.text.find(&format!("{name}:")).map(|at| (at..at + name.len(), String::new()));
        Error::labelled(&self.source, place.into_iter().collect(), message)
    }

    fn entry(&self, stage: ShaderStage, name: Option<&str>) -> Result<usize, Error> {
        let entries = &self.module.entry_points;
        let fits = |&at: &usize| entries[at].stage == stage && name.is_none_or(|name| entries[at].name == name);
        let found: Vec<usize> = (0..entries.len()).filter(fits).collect();
        let stage = if stage == ShaderStage::Vertex { "@vertex" } else { "@fragment" };
        let is_main = |&&at: &&usize| found.len() == 1 || entries[at].name.ends_with("main");
        found.iter().find(is_main).copied().ok_or_else(|| {
            let message = match found.iter().map(|&at| &*entries[at].name).collect::<Vec<_>>().join(", ") {
                names if names.is_empty() => format!("there is no {stage} entry point"),
                names => format!("there are several {stage} entry points ({names}): end the one to draw in `main`"),
            };
            Error::at(&self.source, None, message)
        })
    }

    fn shader(&self, entry: usize) -> Shader {
        let entry = self.module.entry_points[entry].name.clone();
        Shader { label: self.source.name.clone(), code: Code::Wgsl(self.source.text.clone()), entry }
    }

    /// The name, type and binding of a value that crosses a stage's border, or of its members.
    fn parts<'a>(
        &'a self,
        name: &'a Option<String>,
        ty: Handle<naga::Type>,
        binding: &'a Option<Binding>,
    ) -> Vec<(&'a str, &'a TypeInner, &'a Binding)> {
        match (&self.module.types[ty].inner, binding) {
            (inner, Some(binding)) => vec![(name.as_deref().unwrap_or_default(), inner, binding)],
            (TypeInner::Struct { members, .. }, _) => {
                members.iter().flat_map(|m| self.parts(&m.name, m.ty, &m.binding)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn inputs(&self, entry: usize) -> Vec<Varying> {
        let arguments = self.module.entry_points[entry].function.arguments.iter();
        let parts = arguments.flat_map(|argument| self.parts(&argument.name, argument.ty, &argument.binding));
        let varying = |(name, ty, binding): (&str, &TypeInner, &Binding)| {
            let &Binding::Location { location, interpolation, sampling, .. } = binding else { return None };
            let modes = interpolation.zip(sampling).map(|(how, at)| format!("{how:?}, {at:?}"));
            let modes = modes.or(interpolation.map(|how| format!("{how:?}")));
            Some(Varying {
                name: name.into(),
                location: Some(location),
                count: 1,
                components: components(ty),
                is_float: ty.scalar() == Some(naga::Scalar::F32),
                interpolation: modes.map(|modes| format!("@interpolate({})", modes.to_lowercase())).unwrap_or_default(),
            })
        };
        parts.filter_map(varying).collect()
    }

    fn attributes(&self, entry: usize) -> Result<Vec<(u32, Attribute)>, Error> {
        let attribute = |input: Varying| {
            let found = input.location.and_then(|at| Some((at, *Attribute::OF_MESH.get(at as usize)?)));
            let message = "a mesh gives only floats: position, normal, uv and colour, at locations 0 to 3";
            found.filter(|_| input.is_float).ok_or_else(|| self.error_at(&input.name, message.into()))
        };
        self.inputs(entry).into_iter().map(attribute).collect()
    }

    fn outputs(&self, entry: usize) -> Vec<(&str, &TypeInner, &Binding)> {
        let result = self.module.entry_points[entry].function.result.as_ref();
        result.map_or_else(Vec::new, |result| self.parts(&None, result.ty, &result.binding))
    }

    fn effects(&self, entry: usize) -> Result<Effects, Error> {
        let outputs = self.outputs(entry);
        let color = outputs
            .iter()
            .find(|(_, ty, binding)| location(binding) == Some(0) && ty.scalar_kind() == Some(ScalarKind::Float));
        if color.is_none() && outputs.iter().any(|(.., binding)| location(binding).is_some()) {
            return Err(Error::at(&self.source, None, NO_COLOR));
        }
        Ok(Effects {
            channels: color.map_or(0, |(_, ty, _)| components(ty)),
            discards: self.info.get_entry_point(entry).may_kill,
            writes_depth: outputs.iter().any(|(.., binding)| **binding == Binding::BuiltIn(naga::BuiltIn::FragDepth)),
        })
    }

    fn resources(&self, entries: &[usize]) -> Result<Vec<Resource>, Error> {
        let infos: Vec<&FunctionInfo> = entries.iter().map(|&entry| self.info.get_entry_point(entry)).collect();
        let mut resources = Vec::new();
        for (handle, variable) in self.module.global_variables.iter() {
            if variable.binding.is_none() && variable.space != AddressSpace::Immediate
                || infos.iter().all(|info| info[handle].is_empty())
            {
                continue;
            }
            let name = variable.name.clone().unwrap_or_default();
            let kind = match (variable.space, &self.module.types[variable.ty].inner) {
                (AddressSpace::Uniform, inner) if inner.size(self.module.to_ctx()) <= MAX_BLOCK_BYTES => {
                    Some(ResourceKind::Block(self.block(handle)))
                }
                (_, TypeInner::Sampler { comparison: false }) => {
                    Some(ResourceKind::Sampler(name.strip_suffix("_sampler").map(Into::into)))
                }
                (
                    _,
                    &TypeInner::Image {
                        dim,
                        arrayed: false,
                        class: ImageClass::Sampled { kind: ScalarKind::Float, multi: false },
                    },
                ) => {
                    let dimension = match dim {
                        naga::ImageDimension::D1 => None,
                        naga::ImageDimension::D2 => Some(Dimension::D2),
                        naga::ImageDimension::D3 => Some(Dimension::D3),
                        naga::ImageDimension::Cube => Some(Dimension::Cube),
                    };
                    dimension.map(|dimension| ResourceKind::Texture { name: name.clone(), dimension })
                }
                _ => None,
            };
            let (kind, at) = kind.zip(variable.binding).ok_or_else(|| self.error_at(&name, unbindable(&name)))?;
            if at.group >= BIND_GROUPS {
                let cause = format!("`{name}` is in group {}, past the limit of {BIND_GROUPS} groups", at.group);
                return Err(self.error_at(&name, cause));
            }
            resources.push(Resource { group: at.group, binding: at.binding, kind });
        }
        Ok(resources)
    }

    fn block(&self, handle: Handle<GlobalVariable>) -> Block {
        let variable = &self.module.global_variables[handle];
        let name = variable.name.clone().unwrap_or_default();
        let mut block = Block::default();
        match &self.module.types[variable.ty].inner {
            TypeInner::Struct { members, .. } => {
                for (index, member) in members.iter().enumerate() {
                    let first = block.fields.len();
                    self.flatten(member.name.clone().unwrap_or_default(), member.ty, member.offset, &mut block.fields);
                    let used = self.reads_member(handle, index as u32);
                    block.fields[first..].iter_mut().for_each(|field| field.used = used);
                }
                block.instance = name;
            }
            _ => self.flatten(name, variable.ty, 0, &mut block.fields),
        }
        block.least_size = self.module.types[variable.ty].inner.size(self.module.to_ctx()) as usize;
        block
    }

    fn reads_member(&self, variable: Handle<GlobalVariable>, member: u32) -> bool {
        let functions = self.module.functions.iter().map(|(_, function)| function);
        functions.chain(self.module.entry_points.iter().map(|entry| &entry.function)).any(|function| {
            let is_variable = |pointer| function.expressions[pointer] == Expression::GlobalVariable(variable);
            function.expressions.iter().any(|(_, expression)| match *expression {
                Expression::AccessIndex { base, index } => index == member && is_variable(base),
                Expression::Load { pointer } => is_variable(pointer),
                _ => false,
            })
        })
    }

    fn flatten(&self, name: String, ty: Handle<naga::Type>, offset: u32, fields: &mut Vec<Field>) {
        let (scalar, columns, rows) = match self.module.types[ty].inner {
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    let name = format!("{name}.{}", member.name.as_deref().unwrap_or_default());
                    self.flatten(name, member.ty, offset + member.offset, fields);
                }
                return;
            }
            TypeInner::Array { base, size: naga::ArraySize::Constant(count), stride } => {
                return (0..count.get())
                    .for_each(|at| self.flatten(format!("{name}[{at}]"), base, offset + at * stride, fields));
            }
            TypeInner::Scalar(scalar) => (scalar, 1, 1),
            TypeInner::Vector { size, scalar } => (scalar, 1, size as usize),
            TypeInner::Matrix { columns, rows, scalar } => (scalar, columns as usize, rows as usize),
            _ => return,
        };
        let number = match scalar {
            naga::Scalar::F16 => Number::F16,
            naga::Scalar::F32 => Number::F32,
            naga::Scalar::I32 => Number::I32,
            naga::Scalar::U32 => Number::U32,
            _ => return,
        };
        let width = usize::from(scalar.width);
        fields.push(Field::new(
            name,
            offset as usize,
            number,
            [columns, rows],
            [rows.next_power_of_two() * width, width],
        ));
    }
}

fn components(ty: &TypeInner) -> u32 {
    if let TypeInner::Vector { size, .. } = ty { *size as u32 } else { 1 }
}

fn location(binding: &Binding) -> Option<u32> {
    if let Binding::Location { location, .. } = binding { Some(*location) } else { None }
}
