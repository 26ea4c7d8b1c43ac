//! Builds the passes of a vertex and a fragment shader. In glslViewer's dialect one shader is drawn many times, each
//! with a macro that says which: for buffers, the background, the floor, each part of the mesh, and post-processing.

use std::collections::{BTreeSet, HashMap};
use std::f32::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use glam::Vec2;
use rspirv::spirv::StorageClass;
use wgpu::{PrimitiveTopology, TextureFormat};

use super::geometry::{Drawn, Model, indexed};
use super::glsl::{Code, Prelude};
use super::{Loader, cascade};
use crate::glsl::{Source, Stage};
use crate::scene::cascade::Cascade;
use crate::scene::dialect;
use crate::scene::mesh::{Material, Mesh};
use crate::scene::plan::{Depth, Draw, Filter, Geometry, Pass, Subject, Target};
use crate::scene::program::{Program, SpirV, link};
use crate::scene::size::Size;
use crate::scene::{BUILT_IN, Error, Origin};

const SHADOW_SIDE: u32 = 2048;
const FLOOR: [&str; 3] = ["FLOOR", "MODEL_VERTEX_COLOR=v_color", "MODEL_VERTEX_TEXCOORD=v_texcoord"];
/// The macros that name a material's maps, in the order of [`Material::MAPS`].
const MAP_MACROS: [&str; 5] = ["BASECOLORMAP", "ROUGHNESSMETALLICMAP", "NORMALMAP", "EMISSIVEMAP", "OCCLUSIONMAP"];

/// The views of a mesh that glslViewer draws for a shader that samples them: what each declares, and its colour.
const VIEWS: [(Target, &str, &str); 3] = [
    (Target::Shadow, "", "vec4(gl_FragCoord.z)"),
    (
        Target::Normals,
        "uniform mat3 u_normalMatrix; varying vec3 v_normal;",
        "vec4(normalize(u_normalMatrix * v_normal), 1)",
    ),
    (Target::Positions, "uniform mat4 u_viewMatrix; varying vec3 v_position;", "u_viewMatrix * vec4(v_position, 1)"),
];

fn built_in_fragment(declarations: &str, color: &str) -> Code {
    let text = format!("{declarations} void main() {{ gl_FragColor = {color}; }}");
    Code::Glsl(Source::new(format!("{BUILT_IN}fragment shader"), &text))
}

/// Shows what a vertex shader gives, where it comes alone.
fn default_fragment(vertex: Option<&SpirV>) -> Code {
    let outputs = vertex.map_or_else(Vec::new, |vertex| vertex.names(StorageClass::Output));
    match outputs.iter().find(|name| *name == "v_color" || *name == "gl_FrontColor") {
        Some(name) if name == "v_color" => built_in_fragment("varying vec3 v_color;", "vec4(v_color, 1)"),
        Some(_) => built_in_fragment("", "gl_Color"),
        None => built_in_fragment("", "vec4(1)"),
    }
}

/// The macros that every drawing of the shader has.
fn prelude(mesh: Option<&Mesh>, vertex: Option<&Code>, has_environment: bool) -> Prelude {
    // A vertex shader of the user's must give the fragment shader its place in the shadow map.
    let has_shadow = mesh.is_some() && vertex.is_none_or(|code| code.text().contains("v_lightCoord"));
    let shadow_size = format!("LIGHT_SHADOWMAP_SIZE={SHADOW_SIDE}.0");
    let macros = [
        (mesh.is_some() || has_environment, "GLSLVIEWER=320"),
        (mesh.is_some(), "MODEL_VERTEX_NORMAL=v_normal"),
        (mesh.is_some_and(|mesh| mesh.has_colors), "MODEL_VERTEX_COLOR=v_color"),
        (mesh.is_none_or(|mesh| mesh.has_uvs), "MODEL_VERTEX_TEXCOORD=v_texcoord"),
        (has_shadow, "LIGHT_SHADOWMAP=u_lightShadowMap"),
        (has_shadow, &shadow_size),
        (has_environment, "SCENE_CUBEMAP=u_cubeMap"),
        (has_environment, "SCENE_SH_ARRAY=u_SH"),
    ];
    Prelude::default().with(macros.into_iter().filter(|(applies, _)| *applies).map(|(_, definition)| definition))
}

fn material_macros(material: &Material) -> Vec<String> {
    let Material { base_color: [red, green, blue, alpha], emissive, roughness, metallic, .. } = material;
    let values = [
        format!("BASECOLOR=vec4({red:?}, {green:?}, {blue:?}, {alpha:?})"),
        format!("EMISSIVE=vec3({:?}, {:?}, {:?})", emissive[0], emissive[1], emissive[2]),
        format!("ROUGHNESS={roughness:?}"),
        format!("METALLIC={metallic:?}"),
    ];
    let maps = MAP_MACROS.iter().zip(Material::MAPS).zip(&material.maps).filter(|(_, map)| map.is_some());
    let maps = maps.map(|((name, (sampler, _)), _)| format!("{name}={sampler}"));
    values.into_iter().chain(maps).map(|definition| format!("MATERIAL_{definition}")).collect()
}

/// From a comment such as `uniform sampler2D u_buffer0; // 512x512`, or `// 0.5` for half the picture's.
fn buffer_size(text: &str, sampler: &str) -> Size {
    let declaration = format!("{sampler};");
    let comment = text.lines().find_map(|line| line.split_once(&declaration)?.1.trim().strip_prefix("//"));
    let numbers = comment
        .unwrap_or_default()
        .trim()
        .split('x')
        .map(|number| number.parse::<f32>().ok().filter(|size| *size > 0.0));
    match numbers.collect::<Option<Vec<_>>>().as_deref() {
        Some([width, height]) => Size::Formulas([width, height].map(|side| format!("{side:?}"))),
        Some([scale]) => Size::Formulas(["$WIDTH", "$HEIGHT"].map(|side| format!("{side} * {scale:?}"))),
        _ => Size::Picture,
    }
}

/// Where the mesh is not, a view of it is empty, and the shadow map is as far as can be.
fn view_pass(pass: Pass) -> Pass {
    match pass.target {
        Target::Shadow => Pass {
            size: Size::Fixed([SHADOW_SIDE; 2]),
            format: TextureFormat::R32Float,
            background: wgpu::Color::WHITE,
            ..pass
        },
        _ => Pass { background: wgpu::Color::TRANSPARENT, ..pass },
    }
}

/// What ambient occlusion probes: points in a hemisphere, most of them near its centre, and turns about its axis.
fn set_occlusion_kernel(draw: &mut Draw) {
    // Steps of the golden ratio and of its like spread any number of points evenly.
    let spread = |n: u8, step: f32| (0.5 + f32::from(n) * step).fract();
    let around = |n: u8| Vec2::from(libm::sincosf(TAU * spread(n, 0.618_034)));
    let sample = |n: u8| {
        let height = spread(n, 0.754_877_7);
        let reach = 0.1 + 0.9 * f32::from(n) * f32::from(n) / 4096.0;
        (reach * (around(n) * (1.0 - height * height).sqrt()).extend(height)).to_array()
    };
    draw.set("u_ssaoSamples", (0..64).flat_map(sample));
    draw.set("u_ssaoNoise", (0..16).flat_map(|n| around(n).extend(0.0).to_array()));
}

struct Builder<'l, 'a> {
    loader: &'l mut Loader<'a>,
    vertex: Option<Code>,
    fragment: Code,
    prelude: Prelude,
    /// The macros that the shaders test and do not define.
    switches: BTreeSet<String>,
    /// By the macros that each has beyond the prelude's.
    programs: HashMap<Vec<String>, Arc<Program>>,
    has_mesh: bool,
    floor: Option<Range<u32>>,
}

impl Loader<'_> {
    pub(super) fn render_stages(
        &mut self,
        vertex: Option<Code>,
        fragment: Option<Code>,
        dispatches: Option<Pass>,
        origin: Origin,
    ) -> Result<Drawn, Error> {
        let origin = match &fragment {
            Some(Code::SpirV(compiled)) if origin == Origin::TopLeft => compiled.origin,
            _ => origin,
        };
        let mesh = self.mesh(origin)?;
        let has_mesh = mesh.is_some();
        let prelude = prelude(mesh.as_ref(), vertex.as_ref(), self.request.environment.is_some());
        let first = vertex.as_ref().map(|code| self.stage(code, Stage::Vertex, &prelude)).transpose()?;
        let fragment = fragment.unwrap_or_else(|| default_fragment(first.as_ref()));
        let second = self.stage(&fragment, Stage::Fragment, &prelude)?;
        let switches = first.iter().chain([&second]).flat_map(SpirV::switches).map(String::from).collect();
        let mut program = link(first, second, origin, has_mesh)?;
        // Bonzomatic never shows alpha, so its shaders leave anything there.
        if program.reads("v2Resolution") || program.reads("fGlobalTime") {
            program.effects.channels = program.effects.channels.min(3);
        }

        let mut model = self.model(&program, vertex.is_some(), mesh, origin);
        let programs = HashMap::from([(Vec::new(), Arc::new(program))]);
        let builder = Builder { loader: self, vertex, fragment, prelude, switches, programs, has_mesh, floor: None };
        let passes = dispatches.into_iter().chain(builder.passes(&mut model)?).collect();
        self.bind_model(passes, model, Filter::Linear)
    }
}

impl Builder<'_, '_> {
    fn passes(mut self, model: &mut Model) -> Result<Vec<Pass>, Error> {
        // Other dialects use the same words for options of their own.
        let is_scene = self.has_mesh && self.programs[&[][..]].is_for_viewer();
        if let (true, Some(mesh), Subject::Solid(bounds)) =
            (is_scene && self.switches.contains("FLOOR"), &mut model.mesh, model.subject)
        {
            self.floor = Some(mesh.add_floor(bounds));
        }

        let mut main = self.main_pass(model, is_scene)?;
        let mut passes = Vec::new();
        if self.switches.contains("POSTPROCESSING") && (is_scene || self.fragment.text().contains("u_scene")) {
            let image = Pass::of(Target::Image, self.covering("POSTPROCESSING")?);
            main = Pass { target: Target::Scene, format: TextureFormat::Rgba8Unorm, depth: true, ..main };
            passes.push(image);
        }
        passes.push(main);
        for switch in self.switches.clone() {
            let Some((target, sampler)) = dialect::buffer_drawn_by(&switch) else { continue };
            let pass = match target {
                Target::SceneBuffer(_) => view_pass(model.pass(target, self.draws(model, &[switch])?)),
                _ => Pass::of(target, self.covering(&switch)?),
            };
            let size = buffer_size(self.fragment.text(), &sampler);
            if let Target::Cascade(cascade, _) = target {
                passes.extend(cascade::passes(cascade, &size, self.algorithm(cascade)?.into()));
            }
            passes.push(Pass { size, ..pass });
        }
        for (target, declarations, color) in VIEWS {
            let reads =
                |draw: &Draw| draw.program.textures().any(|(name, _)| dialect::pass_read_by(name) == Some(target));
            if self.has_mesh && passes.iter().flat_map(|pass| &pass.draws).any(reads) {
                passes.push(self.view(model, target, &built_in_fragment(declarations, color))?);
            }
        }
        passes.iter_mut().flat_map(|pass| &mut pass.draws).for_each(set_occlusion_kernel);
        // Pictures fill the samplers of the last pass first.
        passes.sort_by_key(|pass| pass.target);
        Ok(passes)
    }

    fn main_pass(&mut self, model: &mut Model, is_scene: bool) -> Result<Pass, Error> {
        let mut pass = model.pass(Target::Image, self.draws(model, &[])?);
        let behind = if is_scene && self.switches.contains("BACKGROUND") {
            Some(Draw::new(Arc::new(self.covering("BACKGROUND")?), Geometry::COVER))
        } else if is_scene && self.loader.request.environment.is_some() {
            Some(self.loader.backdrop(model.origin)?)
        } else {
            None
        };
        if behind.is_some() || self.floor.is_some() {
            pass.draws.iter_mut().for_each(|draw| draw.state.blend = draw.program.effects.channels == 4);
        }
        if let Some(mut behind) = behind {
            behind.state.depth = Depth::Ignore;
            pass.draws.insert(0, behind);
        }
        if self.loader.request.wireframe {
            let origin = model.origin;
            let edge = built_in_fragment("", "vec4(1, 0.5, 0, 1)");
            model.add_wireframe(&mut pass, || self.link(Some(&edge), &[], origin))?;
        }
        Ok(pass)
    }

    /// The floor, and each part of the mesh with its material's macros.
    fn draws(&mut self, model: &Model, switch: &[String]) -> Result<Vec<Draw>, Error> {
        let mut draws = Vec::new();
        if let Some(floor) = self.floor.clone() {
            let program = self.variant([switch, &FLOOR.map(String::from)].concat(), model.origin)?;
            draws.push(indexed(program, floor, PrimitiveTopology::TriangleList));
        }
        draws.extend(model.draws(|part| {
            let mut macros =
                part.filter(|part| part.has_material).map_or_else(Vec::new, |part| material_macros(&part.material));
            // Parts that differ only in what the shader never tests share a program.
            macros
                .retain(|definition| definition.split_once('=').is_some_and(|(name, _)| self.switches.contains(name)));
            self.variant([switch, &macros].concat(), model.origin)
        })?);
        Ok(draws)
    }

    /// The user's vertex shader with a fragment shader that shows one fact of the surface.
    fn view(&mut self, model: &Model, target: Target, fragment: &Code) -> Result<Pass, Error> {
        let program = Arc::new(self.link(Some(fragment), &[], model.origin)?);
        let mut draws = model.draws(|_| Ok(program.clone()))?;
        if let Some(floor) = self.floor.clone().filter(|_| target != Target::Shadow) {
            let program = self.link(Some(fragment), &FLOOR.map(String::from), model.origin)?;
            draws.push(indexed(Arc::new(program), floor, PrimitiveTopology::TriangleList));
        }
        Ok(view_pass(model.pass(target, draws)))
    }

    fn variant(&mut self, macros: Vec<String>, origin: Origin) -> Result<Arc<Program>, Error> {
        if !self.programs.contains_key(&macros) {
            let program = self.link(None, &macros, origin)?;
            self.programs.insert(macros.clone(), Arc::new(program));
        }
        Ok(self.programs[&macros].clone())
    }

    /// The user's shaders with more macros, and perhaps another fragment shader.
    fn link(&mut self, fragment: Option<&Code>, macros: &[String], origin: Origin) -> Result<Program, Error> {
        let prelude = self.prelude.with(macros);
        let vertex = self.vertex.as_ref().map(|code| self.loader.stage(code, Stage::Vertex, &prelude)).transpose()?;
        let fragment = self.loader.stage(fragment.unwrap_or(&self.fragment), Stage::Fragment, &prelude)?;
        Ok(link(vertex, fragment, origin, self.has_mesh)?)
    }

    /// What draws the steps of a pyramid or a flood.
    fn algorithm(&mut self, cascade: Cascade) -> Result<Program, Error> {
        let (switch, usual) = cascade::algorithm(cascade);
        if self.switches.contains(switch) {
            return self.covering(switch);
        }
        let code = Code::Glsl(Source::new(format!("{BUILT_IN}{switch}"), usual));
        Ok(link(None, self.loader.stage(&code, Stage::Fragment, &Prelude::default())?, Origin::BottomLeft, false)?)
    }

    /// The fragment shader alone with one more macro, over the whole of its target.
    fn covering(&mut self, switch: &str) -> Result<Program, Error> {
        let fragment = self.loader.stage(&self.fragment, Stage::Fragment, &self.prelude.with([switch]))?;
        Ok(link(None, fragment, Origin::BottomLeft, false)?)
    }
}
