//! Checks a WGSL file with naga, and makes programs of its entry points.

mod resources;

use std::error::Error as _;

use naga::back::pipeline_constants::process_overrides;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Binding, Handle, ImageClass, ScalarKind, ShaderStage, TypeInner};

use super::link::NOT_AN_OUTPUT;
use super::vertex::{self, Setting};
use super::{Code, Effects, NO_COLOR, Program, Resource, Shader, Stages, Varying};
use crate::glsl::{self, Error, Source};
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

    pub fn has(&self, stage: ShaderStage) -> bool {
        self.module.entry_points.iter().any(|entry| entry.stage == stage)
    }

    /// A program for each compute entry point, in the order of the file.
    pub fn kernels(&self) -> Result<Vec<Program>, Error> {
        let kernel = |(at, entry): (usize, &naga::EntryPoint)| {
            // The size may be an `override`, which keeps its default.
            let only = Some((ShaderStage::Compute, &*entry.name));
            let settled = process_overrides(&self.module, &self.info, only, &Default::default());
            let (settled, _) = settled.map_err(|cause| Error::at(&self.source, None, cause.to_string()))?;
            let own = settled.entry_points.iter().find(|own| own.name == entry.name).unwrap_or(entry);
            let stages = Stages::Compute { shader: self.shader(at), workgroup_size: own.workgroup_size };
            let (attributes, effects) = Default::default();
            let resources = self.resources(&[at])?;
            Program { language: Language::Wgsl, stages, resources, samplers: self.samplers(), attributes, effects }
                .within_limits()
        };
        let entries = self.module.entry_points.iter().enumerate();
        entries.filter(|(_, entry)| entry.stage == ShaderStage::Compute).map(kernel).collect()
    }

    /// The program of the fragment entry point that is called `fragment`, or of the only one.
    pub fn program(&self, fragment: Option<&str>, mesh: bool) -> Result<Program, Error> {
        let fragment = self.entry(ShaderStage::Fragment, fragment)?;
        let mut resources;
        let (vertex, attributes) = if self.has(ShaderStage::Vertex) {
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
        let effects = self.effects(fragment)?;
        let stages = Stages::Render { vertex, fragment: self.shader(fragment) };
        Program { language: Language::Wgsl, stages, resources, samplers: self.samplers(), attributes, effects }
            .within_limits()
    }

    fn samplers(&self) -> Vec<String> {
        let is_sampled = |ty: &TypeInner| matches!(ty, TypeInner::Image { class: ImageClass::Sampled { .. }, .. });
        let mut textures: Vec<_> = self.module.global_variables.iter().map(|(_, variable)| variable).collect();
        textures.retain(|variable| is_sampled(&self.module.types[variable.ty].inner));
        textures.sort_by_key(|variable| variable.binding);
        textures.into_iter().filter_map(|variable| variable.name.clone()).collect()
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
            let message = "a mesh gives only floats: position, normal, uv, colour and a second uv, at locations 0 to 4";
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
}

fn components(ty: &TypeInner) -> u32 {
    if let TypeInner::Vector { size, .. } = ty { *size as u32 } else { 1 }
}

fn location(binding: &Binding) -> Option<u32> {
    if let Binding::Location { location, .. } = binding { Some(*location) } else { None }
}
