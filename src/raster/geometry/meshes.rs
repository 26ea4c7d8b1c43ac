//! Runs a mesh shader on a piece of a draw, and lists the primitives of each workgroup.
//!
//! Later stages take all that is flat from the provoking vertex. So a primitive that has values of its own gets a copy
//! of that vertex, with those in it.

use super::Stop;
use super::jobs::Piece;
use super::primitives::{Drawable, Primitives};
use super::produce::{Consumer, PORTION_BYTES, Producer, Statistics};
use crate::jit::Scratch;
use crate::limits;
use crate::pipeline::mesh::{MeshArgs, PrimitiveRows};
use crate::pipeline::plan::Plan;
use crate::pipeline::workgroup::invocations;
use crate::raster::memory::lengthen;
use crate::shader::PrimitiveKind;

/// What one workgroup has made.
struct Mesh<'a> {
    first_slot: u32,
    vertices: u32,
    primitives: usize,
    rows: &'a [u32],
}

impl Producer<'_> {
    pub fn shade_meshes(
        self,
        piece: &Piece,
        rows: &mut Vec<u32>,
        output: &mut Drawable,
        scratch: &mut Scratch,
        mut consume: impl Consumer,
    ) -> Result<Statistics, Stop> {
        let Self { draws, draw } = self;
        let plan = &draw.pipeline.plan;
        let (meshes, planned) = draw.meshes.as_deref().zip(plan.mesh.as_ref()).expect("the draw has meshes");
        let stage = &planned.stage;
        lengthen(rows, stage.primitives.words() as usize)?;
        let empty = |output: &mut Drawable| {
            output.vertices.reset(stage.output.words());
            output.clear();
        };
        empty(output);
        for number in piece.places.clone() {
            let first_slot = output.vertices.count();
            let mut counts = [0; 3];
            let args = MeshArgs {
                workgroup: meshes.workgroup(number).args(draws, draw, &meshes.shader, &mut counts),
                vertices: output.vertices.append(stage.vertices.length)?,
                primitives: rows.as_mut_ptr(),
            };
            // SAFETY: the payload, the vertices and the rows have the sizes that the stage says, and are padded.
            unsafe { meshes.shader.call(&args, scratch) }?;

            let vertices = counts[0].min(stage.vertices.length);
            output.vertices.truncate(first_slot + vertices);
            let mesh = Mesh { first_slot, vertices, primitives: counts[1].min(stage.primitives.length) as usize, rows };
            let listed = output.list.len();
            mesh.connect(plan.produced, &planned.primitives, output);
            mesh.add_values(plan, &planned.primitives.values, listed, output);
            if output.vertices.bytes().max(size_of_val(&output.list[..])) >= PORTION_BYTES {
                consume(0, output, scratch)?;
                empty(output);
            }
        }
        consume(0, output, scratch)?;
        let mesh_invocations = piece.places.len() as u64 * u64::from(invocations(meshes.shader.interface()));
        Ok(Statistics { mesh_invocations, ..Statistics::default() })
    }
}

impl Mesh<'_> {
    fn row(&self, start: Option<usize>) -> &[u32] {
        static ZEROS: [u32; limits::MESH_OUTPUTS as usize] = [0; _];
        &start.map_or(&ZEROS[..], |start| &self.rows[start..])[..self.primitives]
    }

    /// Leaves out what the shader culls, and what names a vertex that the mesh lacks. A primitive's id is its element.
    fn connect(&self, kind: PrimitiveKind, starts: &PrimitiveRows, output: &mut Drawable) {
        let Self { first_slot, vertices, primitives, .. } = *self;
        let [first, second, third] = starts.corners.map(|start| self.row(start));
        let culled = self.row(starts.culled);
        for at in 0..primitives {
            let [a, b, c] = [first[at], second[at], third[at]];
            if culled[at] == 0 && a < vertices && b < vertices && c < vertices {
                output.push(&[first_slot + a, first_slot + b, first_slot + c][..kind.corners()], at as u32);
            }
        }
    }

    /// For the primitives from `first` on.
    fn add_values(&self, plan: &Plan, values: &[(usize, usize)], first: usize, output: &mut Drawable) {
        if values.is_empty() {
            return;
        }
        let Drawable { vertices, list, .. } = output;
        let viewport_word = plan.layout.viewport();
        for primitive in &mut list[first..] {
            let slot = vertices.copy(primitive.corners[0]);
            primitive.corners[0] = slot;
            let vertex = vertices.get_mut(slot);
            values
                .iter()
                .for_each(|&(row, word)| vertex[word] = f32::from_bits(self.rows[row + primitive.id as usize]));
            // The vertices were projected to the first viewport.
            if let Some(word) = viewport_word.filter(|&word| vertex[word].to_bits() != 0) {
                vertex[word] = f32::from_bits(vertex[word].to_bits().min(limits::VIEWPORTS - 1));
                vertices.unproject(slot);
            }
        }
    }
}
