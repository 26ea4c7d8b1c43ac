//! Decides what the image is drawn on: the whole picture, generated vertices, or a mesh and its materials.

use std::sync::Arc;

use super::Loader;
use crate::glsl::Source;
use crate::scene::camera::Sphere;
use crate::scene::dialect::Language;
use crate::scene::mesh::{Alpha, Buffers, Material, Mesh, Part};
use crate::scene::plan::{self, Draw, DrawState, Filter, Geometry, Input, Pass, Sampling, Target};
use crate::scene::program::{Program, Wgsl};
use crate::scene::{Error, Origin};

const STUDIO_GREY: wgpu::Color = wgpu::Color { r: 0.15, g: 0.16, b: 0.18, a: 1.0 };

/// A scene whose samplers and uniforms are not yet all settled.
pub struct Drawn {
    pub passes: Vec<Pass>,
    pub origin: Origin,
    pub mesh: Option<Buffers>,
    pub subject: Option<Sphere>,
}

impl Loader<'_> {
    /// Adds the image, which the user's `program` draws, to the passes of the buffers.
    pub(super) fn draw_with(
        &mut self,
        mut passes: Vec<Pass>,
        program: Program,
        has_vertex_shader: bool,
        mesh: Option<Mesh>,
        origin: Origin,
    ) -> Result<Drawn, Error> {
        let program = Arc::new(program);
        let wants_attributes = !program.attributes.is_empty();
        let subject =
            mesh.as_ref().map(Mesh::bounds).or((has_vertex_shader && !wants_attributes).then_some(Sphere::UNIT));
        let is_solid = subject.is_some();
        let mesh = mesh.or_else(|| wants_attributes.then(|| Mesh::billboard(origin)));
        if self.request.vertices.is_some() && (mesh.is_some() || !has_vertex_shader) {
            self.warn_of_option("--vertices has no effect: it is for a vertex shader that reads no mesh");
        }

        let vertices = self.request.vertices.filter(|_| has_vertex_shader).unwrap_or(3);
        let draws = match &mesh {
            Some(mesh) => mesh.parts.iter().map(|part| part_draw(&program, part)).collect(),
            None => vec![Draw::new(program.clone(), Geometry::Generated(vertices))],
        };
        let mut image = Pass::covering(Target::Image, draws);
        if is_solid {
            image.background = wgpu::Color::BLACK;
            image.depth |= mesh.is_some() || vertices > 3;
        }
        passes.push(image);
        let filter = if program.language == Language::Wgsl { Filter::Mipmap } else { Filter::Linear };
        self.bind_by_name(&mut passes, origin, Sampling::repeating(filter))?;

        // Each material's colour texture goes to the first sampler that nothing else has filled.
        let image = passes.last_mut().into_iter().flat_map(|image| &mut image.draws);
        for (draw, part) in image.zip(mesh.iter().flat_map(|mesh| &mesh.parts)) {
            let is_free = |name: &&String| {
                !draw.inputs.contains_key(*name)
                    && program.textures().any(|used| used == (name.as_str(), wgpu::TextureViewDimension::D2))
            };
            if let Some((name, map)) = program.samplers.iter().find(is_free).zip(part.material.maps[0].as_ref()) {
                draw.inputs.insert(name.clone(), self.material_map(map, origin == Origin::BottomLeft, false)?);
            }
        }
        Ok(Drawn { passes, origin, mesh: mesh.map(|mesh| mesh.buffers), subject })
    }

    /// Draws a mesh with its own materials. A picture that comes with it replaces their colour.
    pub(super) fn mesh_alone(&mut self) -> Result<Drawn, Error> {
        let mesh = self.mesh(Origin::TopLeft)?.unwrap_or_default();
        let shader = Wgsl::parse(Source::new("the built-in material", include_str!("material.wgsl")))?;
        let [whole, cut_out] = ["whole", "cut_out"].map(|entry| shader.program(Some(entry), true).map(Arc::new));
        let (whole, cut_out) = (whole?, cut_out?);
        let draw = |part: &Part| {
            let material = &part.material;
            let mut draw = part_draw(if matches!(material.alpha, Alpha::Cutoff(_)) { &cut_out } else { &whole }, part);
            draw.state =
                DrawState { cull: !material.double_sided, blend: material.alpha == Alpha::Blend, ..draw.state };
            draw
        };
        let mut passes = vec![Pass {
            target: Target::Image,
            background: STUDIO_GREY,
            depth: true,
            draws: mesh.parts.iter().map(draw).collect(),
        }];
        self.bind_by_name(&mut passes, Origin::TopLeft, Sampling::repeating(Filter::Mipmap))?;

        for (draw, Part { material, .. }) in passes[0].draws.iter_mut().zip(&mesh.parts) {
            let replaced = draw.inputs.contains_key(Material::MAPS[0].0);
            let mut present = Vec::new();
            for ((name, is_color), map) in Material::MAPS.into_iter().zip(&material.maps) {
                present.push(f32::from(map.is_some() || draw.inputs.contains_key(name)));
                let mut input = match (draw.inputs.remove(name), map) {
                    (Some(given), _) => given,
                    (None, Some(map)) => self.material_map(map, false, is_color)?,
                    (None, None) => {
                        let source = plan::Source::Plain(wgpu::TextureViewDimension::D2, [u8::MAX; 4]);
                        Input { source, sampling: Sampling::repeating(Filter::Nearest) }
                    }
                };
                if let plan::Source::Picture { srgb, .. } = &mut input.source {
                    *srgb = is_color;
                }
                draw.inputs.insert(name.into(), input);
            }
            draw.values = material_values(material, replaced, present);
        }
        Ok(Drawn { passes, origin: Origin::TopLeft, subject: Some(mesh.bounds()), mesh: Some(mesh.buffers) })
    }
}

fn part_draw(program: &Arc<Program>, part: &Part) -> Draw {
    let state = DrawState { topology: part.topology, ..DrawState::default() };
    Draw { state, ..Draw::new(program.clone(), Geometry::Indexed(part.indices.clone())) }
}

/// The uniforms of `material.wgsl`.
fn material_values(material: &Material, color_replaced: bool, maps_present: Vec<f32>) -> Vec<(&'static str, Vec<f32>)> {
    let cutoff = if let Alpha::Cutoff(cutoff) = material.alpha { cutoff } else { 0.0 };
    vec![
        ("base_color", if color_replaced { vec![1.0; 4] } else { material.base_color.into() }),
        ("emissive", material.emissive.into()),
        ("metallic", vec![material.metallic]),
        ("roughness", vec![material.roughness]),
        ("normal_scale", vec![material.normal_scale]),
        ("cutoff", vec![cutoff]),
        ("blends", vec![(material.alpha == Alpha::Blend).into()]),
        ("unlit", vec![material.unlit.into()]),
        ("color_gamma", vec![material.color_gamma]),
        ("has", maps_present),
    ]
}
