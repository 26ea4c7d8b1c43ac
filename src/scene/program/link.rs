//! Joins SPIR-V stages into a program, as OpenGL's linker would: by name.

use rspirv::spirv::StorageClass::{Input, Output};

use super::vertex::Setting;
use super::{NO_COLOR, Program, SpirV, Stages, Varying, Wgsl};
use crate::glsl::Error;
use crate::scene::Origin;
use crate::scene::dialect::{self, Attribute, Language, Meaning};

pub(super) const NOT_AN_OUTPUT: &str = "is not an output of the vertex shader";

pub(super) fn unbindable(name: &str) -> String {
    format!(
        "`{name}` cannot be bound: a scene gives only uniforms of up to 64 KiB, storage buffers, 2D storage textures, \
         and 1D, 2D, 3D and cube textures of floats"
    )
}

pub fn link(vertex: Option<SpirV>, mut fragment: SpirV, origin: Origin, mesh: bool) -> Result<Program, Error> {
    let mut resources = Vec::new();
    fragment.bind(&mut resources)?;
    let mut samplers = fragment.samplers().to_vec();
    let outputs = fragment.place(Output);
    let color = outputs.iter().find(|output| output.location == Some(0) && output.is_float);
    if let (None, Some(other)) = (color, outputs.first()) {
        return Err(fragment.error_at(&other.name, NO_COLOR.into()));
    }
    let effects = fragment.effects(color.map_or(0, |output| output.components));

    let (vertex, attributes) = match vertex {
        Some(mut vertex) => {
            vertex.bind(&mut resources)?;
            samplers.extend(vertex.samplers().iter().filter(|name| !fragment.samplers().contains(name)).cloned());
            let outputs = vertex.place(Output);
            outputs.iter().try_for_each(|output| {
                output.excess().map_or(Ok(()), |cause| Err(vertex.error_at(&output.name, cause)))
            })?;
            connect(&outputs, &mut fragment)?;
            let attributes =
                vertex.place(Input).iter().map(|input| attribute(input, &vertex)).collect::<Result<_, _>>()?;
            (vertex.into_shader(), attributes)
        }
        None => {
            let setting = Setting { origin, language: Language::Glsl, mesh, free_binding: resources.len() as u32 };
            let inputs = fragment.place(Input);
            Wgsl::generated_vertex(&inputs, setting, &mut resources, |name, message| fragment.error_at(name, message))?
        }
    };
    let stages = Stages::Render { vertex, fragment: fragment.into_shader() };
    Program { language: Language::Glsl, stages, resources, samplers, attributes, effects }.within_limits()
}

pub fn link_compute(mut shader: SpirV) -> Result<Program, Error> {
    let mut resources = Vec::new();
    shader.bind(&mut resources)?;
    let samplers = shader.samplers().to_vec();
    let workgroup_size = shader.workgroup_size()?;
    let stages = Stages::Compute { shader: shader.into_shader(), workgroup_size };
    let (attributes, effects) = Default::default();
    Program { language: Language::Glsl, stages, resources, samplers, attributes, effects }.within_limits()
}

/// Moves each input of the fragment shader to the output of its name, or else keeps it at the location that it asks
/// for.
fn connect(outputs: &[Varying], fragment: &mut SpirV) -> Result<(), Error> {
    for (id, input) in fragment.varyings(Input) {
        let name = match &*input.name {
            "gl_Color" => "gl_FrontColor",
            "gl_SecondaryColor" => "gl_FrontSecondaryColor",
            name => name,
        };
        let output = outputs.iter().find(|output| !name.is_empty() && output.name == name);
        let problem = match output.or_else(|| outputs.iter().find(|output| output.location == input.location)) {
            None => NOT_AN_OUTPUT,
            Some(output)
                if (output.count, output.is_float) != (input.count, input.is_float)
                    || output.components < input.components =>
            {
                "has another type in the vertex shader"
            }
            Some(output) => {
                fragment.set_location(id, output.location.unwrap_or(0));
                continue;
            }
        };
        return Err(fragment.error_at(&input.name, format!("the input `{}` {problem}", input.name)));
    }
    Ok(())
}

fn attribute(input: &Varying, vertex: &SpirV) -> Result<(u32, Attribute), Error> {
    let location = input.location.unwrap_or(0);
    let found = match dialect::meaning(&input.name, Language::Glsl) {
        Some(Meaning::Attribute(attribute)) => Some(attribute),
        // A compiled shader may have lost its names.
        _ => Attribute::OF_MESH.get(location as usize).copied().filter(|_| !vertex.has_source()),
    };
    match found.filter(|attribute| Attribute::OF_MESH.contains(attribute) && input.is_float && input.count == 1) {
        Some(attribute) => Ok((location, attribute)),
        None => {
            let message = format!("unknown attribute `{}`: a mesh gives {}", input.name, dialect::attribute_names());
            Err(vertex.error_at(&input.name, message))
        }
    }
}
