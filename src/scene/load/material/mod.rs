//! Draws a mesh that comes without shaders, with its own materials.

use std::sync::Arc;

use wgpu::TextureViewDimension as Dimension;

use super::Loader;
use super::geometry::{Drawn, Model};
use crate::glsl;
use crate::scene::mesh::{Alpha, Map, Material, Part};
use crate::scene::plan::{Depth, Draw, Filter, Geometry, Input, Sampling, Source, Target};
use crate::scene::program::Wgsl;
use crate::scene::{BUILT_IN, Error, Origin};

const STUDIO_GREY: wgpu::Color = wgpu::Color { r: 0.0194, g: 0.0222, b: 0.0273, a: 1.0 };
pub const DISPLAY: &str = include_str!("display.wgsl");

pub fn built_in(name: &str, pieces: &[&str]) -> Result<Wgsl, glsl::Error> {
    Wgsl::parse(glsl::Source::new(format!("{BUILT_IN}{name}"), &pieces.concat()))
}

/// The texture and the sampler of each map, and a function that reads it, or gives white where there is none.
fn map_declarations() -> String {
    let declare = |(at, (name, _)): (usize, (&str, bool))| {
        format!(
            "@group(1) @binding({}) var {name}: texture_2d<f32>;
            @group(1) @binding({}) var {name}_sampler: sampler;
            fn read_{name}(point: Point) -> vec4f {{
                if material.maps[{at}].is_present == 0 {{ return vec4f(1); }}
                return textureSample({name}, {name}_sampler, mapped(material.maps[{at}], point));
            }}",
            2 * at,
            2 * at + 1
        )
    };
    Material::MAPS.into_iter().enumerate().map(declare).collect()
}

impl Loader<'_> {
    /// A picture that comes with the mesh replaces its colour.
    pub(super) fn mesh_alone(&mut self) -> Result<Drawn, Error> {
        let mut model = Model::of(self.mesh(Origin::TopLeft)?.unwrap_or_default(), Origin::TopLeft);
        let has_panorama = self.request.environment.is_some();
        let lights = if has_panorama { include_str!("panorama.wgsl") } else { include_str!("studio.wgsl") };
        let shader = built_in("material", &[include_str!("surface.wgsl"), lights, DISPLAY, &map_declarations()])?;
        let whole = Arc::new(shader.program(Some("whole"), true)?);
        let cut_out = Arc::new(shader.program(Some("cut_out"), true)?);
        let is_cut = |part: &Part| matches!(part.material.alpha, Alpha::Cutoff(_));
        let draws = model.draws(|part| Ok(if part.is_some_and(is_cut) { cut_out.clone() } else { whole.clone() }))?;
        let mut passes = vec![model.pass(Target::Image, draws)];
        self.bind_by_name(&mut passes, Origin::TopLeft, Sampling::repeating(Filter::Mipmap))?;

        let image = &mut passes[0];
        image.background = STUDIO_GREY;
        image.format = wgpu::TextureFormat::Rgba8UnormSrgb;
        for (draw, part) in image.draws.iter_mut().zip(model.mesh.iter().flat_map(|mesh| &mesh.parts)) {
            self.dress(draw, part);
            if has_panorama {
                let blurred =
                    Input { source: Source::Pass(Target::Reflections), sampling: Sampling::repeating(Filter::Linear) };
                draw.inputs.extend([("environment".into(), self.environment()?), ("reflections".into(), blurred)]);
            }
        }
        if self.request.wireframe {
            model.add_wireframe(image, || Ok(shader.program(Some("edge"), true)?))?;
        }
        // The edges have the same block of uniforms, though they read only the camera.
        if let Some((edges, [first, ..])) = image.draws.split_last_mut().filter(|_| self.request.wireframe) {
            edges.values = first.values.clone();
        }
        if has_panorama {
            image.draws.insert(0, self.backdrop(Origin::TopLeft)?);
            passes.push(self.reflections()?);
        }
        Ok(model.into_drawn(passes))
    }

    /// Gives a draw the state, the maps and the uniforms of its part's material.
    fn dress(&mut self, draw: &mut Draw, Part { material, pieces, .. }: &Part) {
        draw.state.cull = !material.double_sided;
        if material.alpha == Alpha::Blend {
            draw.state.blend = true;
            draw.state.depth = Depth::Test;
            draw.geometry = Geometry::Sorted(pieces.clone());
        }
        let mut base_color = material.base_color;
        for (at, ((name, is_color), map)) in Material::MAPS.into_iter().zip(&material.maps).enumerate() {
            let given = draw.inputs.remove(name);
            let is_given = given.is_some();
            let mut input = given.or_else(|| self.material_map(map.as_ref()?, false, is_color));
            if let Some(Input { source: Source::Picture { srgb, .. }, .. }) = &mut input {
                *srgb = is_color;
            }
            if at == 0 && input.is_some() && (is_given || material.map_replaces_color) {
                base_color[..3].fill(1.0);
            }
            draw.set(&format!("maps[{at}]"), mapping(map.as_ref(), input.is_some()));
            let white = Input {
                source: Source::Plain(Dimension::D2, [u8::MAX; 4]),
                sampling: Sampling::repeating(Filter::Nearest),
            };
            draw.inputs.insert(name.into(), input.unwrap_or(white));
        }
        draw.set("base_color", base_color);
        draw.set("specular", material.specular);
        draw.set("emissive", material.emissive);
        for (name, value) in [
            ("metallic", material.metallic),
            ("roughness", material.roughness),
            ("has_gloss", material.has_gloss.into()),
            ("normal_scale", material.normal_scale),
            ("occlusion_strength", material.occlusion_strength),
            ("cutoff", if let Alpha::Cutoff(cutoff) = material.alpha { cutoff } else { 0.0 }),
            ("blends", (material.alpha == Alpha::Blend).into()),
            ("unlit", material.unlit.into()),
            ("color_gamma", material.color_gamma),
        ] {
            draw.set(name, [value]);
        }
    }
}

/// The members of a `Mapping`.
fn mapping(map: Option<&Map>, is_present: bool) -> impl Iterator<Item = f32> {
    let transform = map.map_or(glam::Affine2::IDENTITY, |map| map.transform);
    let is_second = map.is_some_and(|map| map.is_second);
    transform.to_cols_array().into_iter().chain([is_second.into(), is_present.into()])
}
