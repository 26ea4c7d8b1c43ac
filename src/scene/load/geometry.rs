//! Decides what the user's shaders are drawn on: the whole picture, generated vertices, or a mesh.

use std::ops::Range;
use std::sync::Arc;

use wgpu::{PrimitiveTopology, TextureViewDimension as Dimension};

use super::Loader;
use crate::scene::camera::Bounds;
use crate::scene::dialect::pass_read_by;
use crate::scene::mesh::{Buffers, Material, Mesh, Part};
use crate::scene::plan::{Depth, Draw, Filter, Geometry, Pass, Sampling, Subject, Target};
use crate::scene::program::Program;
use crate::scene::{Error, Origin};

/// A scene whose samplers and uniforms are not yet all settled.
pub struct Drawn {
    pub passes: Vec<Pass>,
    pub origin: Origin,
    pub mesh: Option<Buffers>,
    pub subject: Subject,
}

impl Drawn {
    /// One without geometry.
    pub fn flat(passes: Vec<Pass>, origin: Origin) -> Drawn {
        Drawn { passes, origin, mesh: None, subject: Subject::Nothing }
    }
}

/// A mesh, or else so many generated vertices.
pub struct Model {
    pub mesh: Option<Mesh>,
    pub vertices: u32,
    pub subject: Subject,
    pub origin: Origin,
}

impl Model {
    pub fn of(mesh: Mesh, origin: Origin) -> Model {
        Model { subject: Subject::Solid(mesh.bounds()), mesh: Some(mesh), vertices: 0, origin }
    }

    /// A draw for each part, or the one for generated vertices.
    pub fn draws(
        &self,
        mut program: impl FnMut(Option<&Part>) -> Result<Arc<Program>, Error>,
    ) -> Result<Vec<Draw>, Error> {
        let Some(mesh) = &self.mesh else {
            return Ok(vec![Draw::new(program(None)?, Geometry::Generated(self.vertices))]);
        };
        let draw = |(number, part): (usize, &Part)| {
            Ok(Draw { part: Some(number), ..indexed(program(Some(part))?, part.indices.clone(), part.topology) })
        };
        mesh.parts.iter().enumerate().map(draw).collect()
    }

    pub fn pass(&self, target: Target, draws: Vec<Draw>) -> Pass {
        let mut pass = Pass::covering(target, draws);
        if matches!(self.subject, Subject::Solid(_)) {
            pass.background = wgpu::Color::BLACK;
            pass.depth |= self.mesh.is_some() || self.vertices > 3;
        }
        pass
    }

    /// Draws the edges of a mesh over the rest of `pass`.
    pub fn add_wireframe(
        &mut self,
        pass: &mut Pass,
        program: impl FnOnce() -> Result<Program, Error>,
    ) -> Result<(), Error> {
        let (Some(mesh), Subject::Solid(_)) = (&mut self.mesh, self.subject) else { return Ok(()) };
        for state in pass.draws.iter_mut().map(|draw| &mut draw.state) {
            if state.depth == Depth::Write && state.topology == PrimitiveTopology::TriangleList {
                state.depth = Depth::WriteBehind;
            }
        }
        pass.draws.push(indexed(Arc::new(program()?), mesh.add_edges(), PrimitiveTopology::LineList));
        Ok(())
    }

    pub fn into_drawn(self, passes: Vec<Pass>) -> Drawn {
        Drawn { passes, origin: self.origin, mesh: self.mesh.map(|mesh| mesh.buffers), subject: self.subject }
    }
}

pub fn indexed(program: Arc<Program>, indices: Range<u32>, topology: PrimitiveTopology) -> Draw {
    let mut draw = Draw::new(program, Geometry::Indexed(indices));
    draw.state.topology = topology;
    draw
}

impl Loader<'_> {
    /// What the user's `program` is drawn on.
    pub(super) fn model(
        &mut self,
        program: &Program,
        has_vertex_shader: bool,
        mesh: Option<Mesh>,
        origin: Origin,
    ) -> Model {
        let wants_attributes = !program.attributes.is_empty();
        if self.request.vertices.is_some() && (mesh.is_some() || wants_attributes || !has_vertex_shader) {
            self.warn_of_option("--vertices has no effect: it is for a vertex shader that reads no mesh");
        }
        let vertices = self.request.vertices.filter(|_| has_vertex_shader).unwrap_or(3);
        match mesh {
            Some(mut mesh) => {
                mesh.apply_base_transforms();
                Model::of(mesh, origin)
            }
            None if wants_attributes => {
                Model { mesh: Some(Mesh::billboard(origin)), vertices, subject: Subject::Square, origin }
            }
            None if has_vertex_shader => Model { mesh: None, vertices, subject: Subject::Solid(Bounds::UNIT), origin },
            None => Model { mesh: None, vertices, subject: Subject::Nothing, origin },
        }
    }

    /// Binds by name. Then a material's maps go to the samplers of their names, or its colour to the first free one.
    pub(super) fn bind_model(&mut self, mut passes: Vec<Pass>, model: Model, filter: Filter) -> Result<Drawn, Error> {
        self.bind_by_name(&mut passes, model.origin, Sampling::repeating(filter))?;
        for draw in passes.iter_mut().flat_map(|pass| &mut pass.draws) {
            let Some((mesh, part)) = model.mesh.as_ref().zip(draw.part) else { continue };
            let program = draw.program.clone();
            let is_free = |name: &&String| {
                !draw.inputs.contains_key(*name)
                    && pass_read_by(name).is_none()
                    && program.textures().any(|used| used == (name.as_str(), Dimension::D2))
            };
            let free = Vec::from_iter(program.samplers.iter().filter(is_free));
            let is_named = |name: &str| Material::MAPS.iter().any(|(map, _)| *map == name);
            let for_color = free.iter().find(|name| !is_named(name));
            for (at, ((own, _), map)) in Material::MAPS.iter().zip(&mesh.parts[part].material.maps).enumerate() {
                let name = free.iter().find(|name| name == &own).or(for_color.filter(|_| at == 0));
                let Some((name, map)) = name.zip(map.as_ref()) else { continue };
                let input = self.material_map(map, model.origin == Origin::BottomLeft, false);
                draw.inputs.extend(input.map(|input| (name.to_string(), input)));
            }
        }
        Ok(model.into_drawn(passes))
    }
}
