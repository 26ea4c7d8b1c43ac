//! The names by which each dialect asks for the time, the camera, a mesh's attributes and the rest.

use super::camera::FIELD_OF_VIEW;
use super::cascade::{Cascade, Step};
use super::plan::Target as Pass;
use super::stream::{Analysis, SAMPLE_RATE};

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Uniform(Builtin),
    /// An input of a vertex shader, or of a fragment shader that comes without one.
    Attribute(Attribute),
}

/// A uniform that the player sets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Time,
    TimeDelta,
    Frame,
    FrameRate,
    Date,
    Resolution,
    /// The size of a pixel in texture coordinates.
    Pixel,
    /// Which step of a pyramid or a flood is drawn, and how long that is.
    Step,
    Steps,
    /// Where the pointer is, in pixels, and whether its button is down.
    Pointer,
    /// The same, from 0 to 1.
    PointerFraction,
    /// Shadertoy's account of the latest drag.
    Drag,
    Eye,
    /// What the camera looks at, and from how far.
    Target,
    Distance,
    Near,
    Far,
    Light,
    /// glslViewer's measure of the scene.
    Area,
    Constant(f64),
    Matrix(Matrix),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matrix {
    /// The identity: the camera goes to the mesh.
    Model,
    View,
    Projection,
    ViewProjection,
    InverseView,
    InverseProjection,
    /// From the world to the shadow map's coordinates and depth.
    Shadow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Position,
    Normal,
    Uv,
    Color,
    SecondUv,
    /// The position in the shadow map. No mesh has it.
    InLight,
    /// GLSL Sandbox's plane, centred and one unit high. No mesh has it.
    Surface,
}

impl Attribute {
    /// A mesh's attributes, by location.
    pub const OF_MESH: [Attribute; 5] =
        [Attribute::Position, Attribute::Normal, Attribute::Uv, Attribute::Color, Attribute::SecondUv];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    Glsl,
}

/// glslViewer's camera is set as for a sunny day: f/16, 1/125 s and ISO 100.
const EXPOSURE: f64 = 1.0 / 38400.0;

/// Each meaning and its names in WGSL, on Shadertoy, in glslViewer, in GLSL Sandbox, in tutorials and old OpenGL, in
/// Bonzomatic and in ISF. Shadertoy's and ISF's come with a type, as their shaders do not declare them.
#[rustfmt::skip]
const NAMES: &[(Meaning, &[&str])] = {
    use self::{Attribute::*, Builtin::*, Matrix::*, Meaning::{Attribute, Uniform}};
    &[
        (Uniform(Time), &["time", "float iTime, float iGlobalTime, float iChannelTime[4]", "u_time", "time", "uTime", "fGlobalTime", "float TIME"]),
        (Uniform(TimeDelta), &["", "float iTimeDelta", "u_delta", "", "", "fFrameTime", "float TIMEDELTA"]),
        (Uniform(Frame), &["frame", "int iFrame", "u_frame", "frame", "", "", "int FRAMEINDEX"]),
        (Uniform(FrameRate), &["", "float iFrameRate"]),
        (Uniform(Date), &["", "vec4 iDate", "u_date", "", "", "", "vec4 DATE"]),
        (Uniform(Constant(SAMPLE_RATE)), &["", "float iSampleRate"]),
        (Uniform(Resolution), &["resolution", "vec3 iResolution", "u_resolution", "resolution", "uResolution, gl_Resolution", "v2Resolution", "vec2 RENDERSIZE"]),
        (Uniform(Pixel), &["", "", "u_pixel"]),
        (Uniform(Step), &["", "", "u_pyramidDepth, u_floodIndex"]),
        (Uniform(Steps), &["", "", "u_pyramidTotalDepth, u_floodTotal"]),
        (Uniform(Pointer), &["mouse", "", "u_mouse"]),
        (Uniform(PointerFraction), &["", "", "", "mouse"]),
        (Uniform(Drag), &["", "vec4 iMouse"]),
        (Uniform(Eye), &["eye", "", "u_camera", "", "viewPos, cameraPos, camPos"]),
        (Uniform(Target), &["", "", "u_cameraTarget"]),
        (Uniform(Distance), &["", "", "u_cameraDistance"]),
        (Uniform(Near), &["", "", "u_cameraNearClip"]),
        (Uniform(Far), &["", "", "u_cameraFarClip"]),
        (Uniform(Constant(FIELD_OF_VIEW as f64)), &["", "", "u_cameraFov"]),
        (Uniform(Constant(EXPOSURE)), &["", "", "u_cameraExposure"]),
        (Uniform(Constant(14.9658)), &["", "", "u_cameraEv100"]),
        (Uniform(Constant(16.0)), &["", "", "u_cameraAperture"]),
        (Uniform(Constant(1.0 / 125.0)), &["", "", "u_cameraShutterSpeed"]),
        (Uniform(Constant(100.0)), &["", "", "u_cameraSensitivity"]),
        (Uniform(Constant(30000.0 * EXPOSURE)), &["", "", "u_iblLuminance"]),
        (Uniform(Light), &["", "", "u_light"]),
        (Uniform(Constant(1.0)), &["", "", "u_lightColor, u_lightIntensity, u_pixelDensity"]),
        (Uniform(Constant(0.0)), &["", "", "u_lightFalloff, u_model, u_pyramidUpscaling", "", "", "fMidiKnob"]),
        (Uniform(Area), &["", "", "u_area"]),
        (Uniform(Matrix(Model)), &["model", "", "u_modelMatrix, u_view2d", "", "model, normalMatrix"]),
        (Uniform(Matrix(View)), &["view", "", "u_viewMatrix, u_normalMatrix", "", "view, gl_ModelViewMatrix, gl_NormalMatrix"]),
        (Uniform(Matrix(Projection)), &["projection", "", "u_projectionMatrix", "", "projection, gl_ProjectionMatrix"]),
        (Uniform(Matrix(ViewProjection)), &["", "", "u_modelViewProjectionMatrix", "", "MVP, mvp, gl_ModelViewProjectionMatrix"]),
        (Uniform(Matrix(InverseView)), &["", "", "u_inverseViewMatrix"]),
        (Uniform(Matrix(InverseProjection)), &["", "", "u_inverseProjectionMatrix"]),
        (Uniform(Matrix(Shadow)), &["", "", "u_lightMatrix"]),
        (Attribute(Position), &["position", "", "a_position, v_position", "position", "aPos, aPosition, FragPos, gl_Vertex"]),
        (Attribute(Normal), &["normal", "", "a_normal, v_normal", "", "aNormal, Normal, gl_Normal"]),
        (Attribute(Uv), &["uv", "", "a_texcoord, v_texcoord", "", "aTexCoord, aTexCoords, gl_MultiTexCoord0, gl_TexCoord"]),
        (Attribute(Color), &["color", "", "a_color, v_color", "", "aColor, gl_Color"]),
        (Attribute(InLight), &["", "", "v_lightCoord"]),
        (Attribute(Surface), &["", "", "", "surfacePosition"]),
    ]
};

/// The columns of [`NAMES`].
#[derive(Clone, Copy)]
pub enum Dialect {
    Wgsl,
    Shadertoy,
    GlslViewer,
    Sandbox,
    Tutorial,
    Bonzomatic,
    Isf,
}

impl Dialect {
    fn entries(self) -> impl Iterator<Item = (Meaning, &'static str)> {
        let cells = NAMES.iter().filter_map(move |(meaning, cells)| Some((*meaning, *cells.get(self as usize)?)));
        cells.flat_map(|(meaning, cell)| entries(cell).map(move |entry| (meaning, entry)))
    }

    pub fn has_name(self, name: &str) -> bool {
        self.entries().any(|(_, entry)| bare(entry) == name)
    }

    /// The name and the declaration of each uniform that it declares for its shaders.
    pub fn uniforms(self) -> impl Iterator<Item = (&'static str, String)> {
        self.entries().map(|(_, entry)| (bare(entry), format!("uniform {entry};")))
    }
}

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
    use Dialect::*;
    let first = if language == Language::Wgsl { Wgsl } else { Shadertoy };
    // Only a name that is listed as an array stands for its elements.
    let names = |entry: &str| bare(entry) == if entry.ends_with(']') { bare(name) } else { name };
    let mut entries =
        [first, Shadertoy, GlslViewer, Sandbox, Tutorial, Bonzomatic, Isf, Wgsl].into_iter().flat_map(Dialect::entries);
    entries.find(|(_, entry)| names(entry)).map(|(meaning, _)| meaning)
}

/// Where the light goes, and its shadows with it, when the user sets a uniform.
pub fn light_set_by(name: &str, values: &[f64]) -> Option<glam::Vec3> {
    let position =
        values.first_chunk().filter(|_| meaning(name, Language::Glsl) == Some(Meaning::Uniform(Builtin::Light)));
    position.map(|&position| glam::DVec3::from_array(position).as_vec3())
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

/// The number of the picture that a sampler such as `iChannel1` or `u_tex1` asks for. Bonzomatic counts from 1.
pub fn picture_number(sampler: &str) -> Option<usize> {
    let number =
        |(prefix, first): (&str, usize)| sampler.strip_prefix(prefix)?.parse::<usize>().ok()?.checked_sub(first);
    [("iChannel", 0), ("u_tex", 0), ("texTex", 1)].into_iter().find_map(number)
}

/// What Bonzomatic's samplers show of the sound.
pub fn analysis_read_by(sampler: &str) -> Option<Analysis> {
    match sampler {
        "texFFT" => Some(Analysis::Amplitudes),
        "texFFTSmoothed" => Some(Analysis::Smoothed),
        "texFFTIntegrated" => Some(Analysis::Integrated),
        _ => None,
    }
}

/// glslViewer's kinds of buffer: how the macro and the sampler of each begin, and its pass.
#[expect(clippy::type_complexity, reason = "it is a table")]
const BUFFERS: [([&str; 2], fn(u32) -> Pass); 5] = [
    (["BUFFER_", "u_buffer"], Pass::Buffer),
    (["DOUBLE_BUFFER_", "u_doubleBuffer"], Pass::DoubleBuffer),
    (["SCENE_BUFFER_", "u_sceneBuffer"], Pass::SceneBuffer),
    (["PYRAMID_", "u_pyramid"], |number| Pass::Cascade(Cascade::Pyramid(number), Step::Seed)),
    (["FLOOD_", "u_flood"], |number| Pass::Cascade(Cascade::Flood(number), Step::Seed)),
];

/// The samplers through which a step reads earlier ones.
pub const PYRAMID_INPUTS: [&str; 2] = ["u_pyramidTex0", "u_pyramidTex1"];
pub const FLOOD_INPUTS: [&str; 1] = ["u_floodSrc"];

/// The buffer that a macro such as `BUFFER_1` draws, and the sampler that reads it.
pub fn buffer_drawn_by(switch: &str) -> Option<(Pass, String)> {
    BUFFERS.iter().find_map(|([prefix, sampler], pass)| {
        let number = switch.strip_prefix(prefix)?.parse::<u8>().ok()?;
        Some((pass(number.into()), format!("{sampler}{number}")))
    })
}

pub const SCENE_DEPTH: &str = "u_sceneDepth";

/// The pass that a sampler reads in glslViewer, GLSL Sandbox or Bonzomatic.
pub fn pass_read_by(sampler: &str) -> Option<Pass> {
    match sampler {
        "backbuffer" | "texPreviousFrame" => Some(Pass::Image),
        "u_scene" | SCENE_DEPTH => Some(Pass::Scene),
        "u_sceneNormal" => Some(Pass::Normals),
        "u_scenePosition" => Some(Pass::Positions),
        "u_lightShadowMap" => Some(Pass::Shadow),
        _ => match BUFFERS
            .iter()
            .find_map(|([_, prefix], pass)| Some(pass(sampler.strip_prefix(prefix)?.parse().ok()?)))?
        {
            Pass::Cascade(cascade, _) => Some(Pass::Cascade(cascade, cascade.result())),
            buffer => Some(buffer),
        },
    }
}
