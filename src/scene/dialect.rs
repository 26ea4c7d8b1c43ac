//! The names by which each dialect asks for the time, the camera, a mesh's attributes and the rest.

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Uniform(Builtin),
    /// An input of a vertex shader, or of a fragment shader that comes without one.
    Attribute(Attribute),
}

/// A uniform that the player sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Time,
    TimeDelta,
    Frame,
    FrameRate,
    Date,
    SampleRate,
    Resolution,
    /// Where the pointer is, in pixels, and whether its button is down.
    Pointer,
    /// The same, from 0 to 1.
    PointerFraction,
    /// Shadertoy's account of the latest drag.
    Drag,
    Eye,
    Light,
    LightColor,
    Matrix(Matrix),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matrix {
    /// The identity: the camera goes to the mesh.
    Model,
    View,
    Projection,
    ViewProjection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Position,
    Normal,
    Uv,
    Color,
    /// GLSL Sandbox's plane, centred and one unit high. No mesh has it.
    Surface,
}

impl Attribute {
    /// A mesh's attributes, by location.
    pub const OF_MESH: [Attribute; 4] = [Attribute::Position, Attribute::Normal, Attribute::Uv, Attribute::Color];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    Glsl,
}

/// Each meaning and its names in WGSL, on Shadertoy, in glslViewer, in GLSL Sandbox, and in tutorials and old OpenGL.
/// Shadertoy's come with a type, as its shaders do not declare them.
#[rustfmt::skip]
const NAMES: &[(Meaning, [&str; 5])] = {
    use self::{Attribute::*, Builtin::*, Matrix::*, Meaning::{Attribute, Uniform}};
    &[
        (Uniform(Time), ["time", "float iTime, float iGlobalTime, float iChannelTime[4]", "u_time", "time", "uTime"]),
        (Uniform(TimeDelta), ["", "float iTimeDelta", "u_delta", "", ""]),
        (Uniform(Frame), ["frame", "int iFrame", "u_frame", "frame", ""]),
        (Uniform(FrameRate), ["", "float iFrameRate", "", "", ""]),
        (Uniform(Date), ["", "vec4 iDate", "u_date", "", ""]),
        (Uniform(SampleRate), ["", "float iSampleRate", "", "", ""]),
        (Uniform(Resolution), ["resolution", "vec3 iResolution", "u_resolution", "resolution", "uResolution, gl_Resolution"]),
        (Uniform(Pointer), ["mouse", "", "u_mouse", "", ""]),
        (Uniform(PointerFraction), ["", "", "", "mouse", ""]),
        (Uniform(Drag), ["", "vec4 iMouse", "", "", ""]),
        (Uniform(Eye), ["eye", "", "u_camera", "", "viewPos, cameraPos, camPos"]),
        (Uniform(Light), ["", "", "u_light", "", ""]),
        (Uniform(LightColor), ["", "", "u_lightColor", "", ""]),
        (Uniform(Matrix(Model)), ["model", "", "u_modelMatrix", "", "model, normalMatrix"]),
        (Uniform(Matrix(View)), ["view", "", "u_viewMatrix, u_normalMatrix", "", "view, gl_ModelViewMatrix, gl_NormalMatrix"]),
        (Uniform(Matrix(Projection)), ["projection", "", "u_projectionMatrix", "", "projection, gl_ProjectionMatrix"]),
        (Uniform(Matrix(ViewProjection)), ["", "", "u_modelViewProjectionMatrix", "", "MVP, mvp, gl_ModelViewProjectionMatrix"]),
        (Attribute(Position), ["position", "", "a_position, v_position", "position", "aPos, aPosition, FragPos, gl_Vertex"]),
        (Attribute(Normal), ["normal", "", "a_normal, v_normal", "", "aNormal, Normal, gl_Normal"]),
        (Attribute(Uv), ["uv", "", "a_texcoord, v_texcoord", "", "aTexCoord, aTexCoords, gl_MultiTexCoord0, gl_TexCoord"]),
        (Attribute(Color), ["color", "", "a_color, v_color", "", "aColor, gl_Color"]),
        (Attribute(Surface), ["", "", "", "surfacePosition", ""]),
    ]
};
const WGSL: usize = 0;
const SHADERTOY: usize = 1;

fn entries(cell: &'static str) -> impl Iterator<Item = &'static str> {
    cell.split(", ").filter(|entry| !entry.is_empty())
}

/// The name in `float iChannelTime[4]` or `iChannelTime[0]`.
fn bare(entry: &str) -> &str {
    let name = entry.rsplit(' ').next().unwrap_or(entry);
    name.strip_suffix(']').and_then(|name| name.rsplit_once('[')).map_or(name, |(name, _)| name)
}

/// Any dialect's names work in any shader. Where two disagree, the shader's own language decides.
pub fn meaning(name: &str, language: Language) -> Option<Meaning> {
    let columns = if language == Language::Wgsl { [WGSL, 1, 2, 3, 4] } else { [1, 2, 3, 4, WGSL] };
    // Only a name that is listed as an array stands for its elements.
    let names = |entry: &str| bare(entry) == if entry.ends_with(']') { bare(name) } else { name };
    let in_column = |column: usize| NAMES.iter().find(|(_, cells)| entries(cells[column]).any(names));
    columns.into_iter().find_map(in_column).map(|(meaning, _)| *meaning)
}

/// The name and the declaration of each uniform that Shadertoy declares, other than those of the channels.
pub fn shadertoy_uniforms() -> impl Iterator<Item = (&'static str, String)> {
    let declared = NAMES.iter().flat_map(|(_, cells)| entries(cells[SHADERTOY]));
    declared.map(|entry| (bare(entry), format!("uniform {entry};")))
}

/// The names of a mesh's attributes in GLSL, for messages.
pub fn attribute_names() -> String {
    let attributes = NAMES.iter().filter(|(meaning, _)| matches!(meaning, Meaning::Attribute(_)));
    let names = attributes.flat_map(|(_, cells)| cells.iter().flat_map(|cell| entries(cell)));
    names.filter(|name| name.starts_with('a')).collect::<Vec<_>>().join(", ")
}

/// The sampler whose size a uniform asks for: `u_tex0Resolution`, or `iChannelResolution[0]`.
pub fn sampler_measured_by(uniform: &str) -> Option<String> {
    let channel = uniform.strip_prefix("iChannelResolution[").and_then(|rest| rest.strip_suffix(']'));
    channel.map(|number| format!("iChannel{number}")).or_else(|| uniform.strip_suffix("Resolution").map(Into::into))
}

/// The number of the picture that a sampler such as `iChannel1` or `u_tex1` asks for.
pub fn picture_number(sampler: &str) -> Option<usize> {
    ["iChannel", "u_tex"].iter().find_map(|prefix| sampler.strip_prefix(prefix)?.parse().ok())
}
