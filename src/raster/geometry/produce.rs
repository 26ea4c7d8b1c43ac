//! Runs the shaders before the rasterizer on a piece of a draw.
//!
//! Tessellation and geometry shaders can make far more than they take, so they hand on their output in portions that
//! fit the cache. Those come in the order of the input.

use super::Stop;
use super::assemble::{Assembly, strip_triangle};
use super::jobs::Piece;
use super::primitives::{Drawable, Primitives, ShaderInput};
use super::tessellator::Tessellator;
use crate::Error;
use crate::jit::Scratch;
use crate::pipeline::MAX_LANES;
use crate::pipeline::geometry::{GeometryArgs, GeometryStage, VertexTag};
use crate::pipeline::plan::Tessellation;
use crate::pipeline::tessellation::{ControlArgs, EvaluationArgs};
use crate::pipeline::vertex::VertexArgs;
use crate::raster::draws::{Amplifiers, DrawList, PreparedDraw};
use crate::raster::memory::lengthen;
use crate::shader::PrimitiveKind;

/// About how much of vertices is handed on at once.
pub const PORTION_BYTES: usize = 256 << 10;

/// How much work a piece was.
#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub input_primitives: u64,
    pub evaluation_invocations: u64,
    pub geometry_invocations: u64,
    pub mesh_invocations: u64,
}

/// What a thread keeps from piece to piece.
#[derive(Default)]
pub struct ProducerBuffers {
    assembly: Assembly,
    assembled: ShaderInput,
    tessellation: TessellationBuffers,
    tessellated: ShaderInput,
    geometry: EmitBuffers,
    primitive_rows: Vec<u32>,
    drawable: Drawable,
}

#[derive(Default)]
struct TessellationBuffers {
    patches: Vec<u32>,
    tessellator: Tessellator,
}

#[derive(Default)]
struct EmitBuffers {
    tags: Vec<VertexTag>,
    emitted: Vec<u32>,
}

/// Takes a portion of the primitives of a stream.
pub trait Consumer: FnMut(u32, &mut Drawable, &mut Scratch) -> Result<(), Stop> {}
impl<F: FnMut(u32, &mut Drawable, &mut Scratch) -> Result<(), Stop>> Consumer for F {}

#[derive(Clone, Copy)]
pub struct Producer<'a> {
    pub draws: &'a DrawList<'a>,
    pub draw: &'a PreparedDraw<'a>,
}

impl<'a> Producer<'a> {
    pub fn run(
        self,
        piece: &Piece,
        buffers: &mut ProducerBuffers,
        scratch: &mut Scratch,
        mut consume: impl Consumer,
    ) -> Result<Statistics, Stop> {
        let ProducerBuffers { assembly, assembled, tessellation, tessellated, geometry, primitive_rows, drawable } =
            buffers;
        let plan = &self.draw.pipeline.plan;
        drawable.provoking = self.draw.pipeline.state.primitive.provoking_vertex;
        if self.draw.meshes.is_some() {
            return self.shade_meshes(piece, primitive_rows, drawable, scratch, consume);
        }
        if self.draw.amplifiers.is_none() {
            let input_primitives = self.shade_vertices(piece, assembly, drawable, scratch)?;
            consume(0, drawable, scratch)?;
            return Ok(Statistics { input_primitives, ..Statistics::default() });
        }

        let input_primitives = self.shade_vertices(piece, assembly, assembled, scratch)?;
        let mut geometry_invocations = 0;
        let evaluation_invocations = match (&plan.tessellation, &plan.geometry) {
            (Some(stages), None) => {
                let consume = |output: &mut Drawable, scratch: &mut Scratch| consume(0, output, scratch);
                self.tessellate(stages, assembled, tessellation, drawable, scratch, consume)?
            }
            (stages, Some(stage)) => {
                let mut amplify = |input: &mut ShaderInput, scratch: &mut Scratch| {
                    geometry_invocations += input.ids().len() as u64 * u64::from(stage.invocations);
                    self.shade_primitives(stage, input, geometry, drawable, scratch, &mut consume)
                };
                match stages {
                    Some(stages) => self.tessellate(stages, assembled, tessellation, tessellated, scratch, amplify)?,
                    None => amplify(assembled, scratch).map(|()| 0)?,
                }
            }
            (None, None) => unreachable!("the draw has amplifiers"),
        };
        Ok(Statistics { input_primitives, evaluation_invocations, geometry_invocations, mesh_invocations: 0 })
    }

    fn amplifiers(self) -> &'a Amplifiers<'a> {
        self.draw.amplifiers.as_ref().expect("a draw binds the shaders of its plan")
    }

    /// Gives the number of primitives.
    fn shade_vertices(
        self,
        piece: &Piece,
        assembly: &mut Assembly,
        output: &mut impl Primitives,
        scratch: &mut Scratch,
    ) -> Result<u64, Error> {
        let Self { draws, draw } = self;
        let (shader, stage) = draw.vertex.as_ref().zip(draw.pipeline.plan.vertex.as_ref()).expect("it has no meshes");
        assembly.find_vertices(draw, piece);
        output.vertices().reset(stage.output.words());
        let args = VertexArgs {
            table: draws.table(shader),
            draw: draw.constants.as_ptr(),
            streams: draws.streams(draw),
            vertex_ids: assembly.vertex_ids.as_ptr(),
            instance_ids: assembly.instance_ids.as_ptr(),
            count: assembly.vertex_count,
            base_vertex: if draw.arguments.is_indexed() {
                draw.arguments.base_vertex as u32
            } else {
                draw.arguments.first
            },
            first_instance: draw.arguments.first_instance,
            draw_index: draw.arguments.index,
            vertices: output.vertices().append(assembly.vertex_count)?,
        };
        // SAFETY: the lists are padded, and each stream ends within its buffer.
        unsafe { shader.call(&args, scratch) }?;
        Ok(assembly.connect(draw, piece, output).into())
    }

    /// Gives the number of vertices.
    fn tessellate<P: Primitives>(
        self,
        stages: &Tessellation,
        input: &ShaderInput,
        TessellationBuffers { patches, tessellator }: &mut TessellationBuffers,
        output: &mut P,
        scratch: &mut Scratch,
        mut consume: impl FnMut(&mut P, &mut Scratch) -> Result<(), Stop>,
    ) -> Result<u64, Stop> {
        let Amplifiers { control: Some(control), evaluation: Some(evaluation), .. } = self.amplifiers() else {
            unreachable!("a draw binds the shaders of its plan")
        };
        let draw = self.draw.constants.as_ptr();
        let patch_words = stages.control.output.words();
        let empty = |output: &mut P| {
            output.vertices().reset(stages.evaluation.output.words());
            output.clear();
        };
        let mut invocations = 0;
        empty(output);
        for run in input.runs(MAX_LANES as usize) {
            lengthen(patches, MAX_LANES as usize * patch_words)?;
            patches[..run.len() * patch_words].fill(0);
            let list = input.list(run.clone());
            let args =
                ControlArgs { table: self.draws.table(control), draw, input: &list, patches: patches.as_mut_ptr() };
            // SAFETY: the list names shaded vertices, and there is room for a whole vector of patches.
            unsafe { control.call(&args, scratch) }?;

            for (patch, &patch_id) in patches.chunks(patch_words).zip(&input.ids()[run]) {
                let Some(pattern) = tessellator.pattern(stages.mode, patch) else { continue };
                let base = output.vertices().count();
                let args = EvaluationArgs {
                    table: self.draws.table(evaluation),
                    draw,
                    patch: patch.as_ptr(),
                    patch_id,
                    count: pattern.vertex_count(),
                    coordinates: pattern.padded_coordinates().as_ptr(),
                    vertices: output.vertices().append(pattern.vertex_count())?,
                };
                // SAFETY: the coordinates and the vertices are padded.
                unsafe { evaluation.call(&args, scratch) }?;
                invocations += u64::from(args.count);
                pattern.connect(base, patch_id, output);
                if output.vertices().bytes().max(output.vertices().count() as usize * 16) >= PORTION_BYTES {
                    consume(output, scratch)?;
                    empty(output);
                }
            }
        }
        consume(output, scratch).map(|()| invocations)
    }

    fn shade_primitives(
        self,
        stage: &GeometryStage,
        input: &ShaderInput,
        buffers: &mut EmitBuffers,
        output: &mut Drawable,
        scratch: &mut Scratch,
        consume: &mut impl Consumer,
    ) -> Result<(), Stop> {
        let shader = self.amplifiers().geometry.as_ref().expect("a draw binds the shaders of its plan");
        let invocation_bytes = (stage.most_vertices.max(1) * stage.output.bytes()) as usize;
        let most_invocations = (PORTION_BYTES / invocation_bytes).max(MAX_LANES as usize);
        for run in input.runs(most_invocations / stage.invocations as usize) {
            let invocations = run.len() as u32 * stage.invocations;
            let slots = invocations * stage.most_vertices + 1;
            lengthen(&mut buffers.tags, slots as usize)?;
            lengthen(&mut buffers.emitted, (invocations + MAX_LANES) as usize)?;
            output.vertices.reset(stage.output.words());
            let args = GeometryArgs {
                table: self.draws.table(shader),
                draw: self.draw.constants.as_ptr(),
                input: &input.list(run),
                vertices: output.vertices.append(slots)?,
                tags: buffers.tags.as_mut_ptr(),
                emitted: buffers.emitted.as_mut_ptr(),
            };
            // SAFETY: the list names shaded vertices, and each invocation has its slots.
            unsafe { shader.call(&args, scratch) }?;

            for stream in stage.streams.iter().copied() {
                output.clear();
                for (invocation, &emitted) in (0..invocations).zip(&buffers.emitted) {
                    let first = invocation * stage.most_vertices;
                    let vertices = (first..).zip(&buffers.tags[first as usize..][..emitted as usize]);
                    let of_stream = vertices.filter(|(_, tag)| tag.stream() == stream);
                    connect_strips(self.draw.pipeline.plan.produced, of_stream, output);
                }
                consume(stream, output, scratch)?;
            }
        }
        Ok(())
    }
}

/// Lists the primitives of what one invocation has emitted to one stream. Their shader numbers them itself.
fn connect_strips<'t>(
    kind: PrimitiveKind,
    vertices: impl Iterator<Item = (u32, &'t VertexTag)>,
    output: &mut Drawable,
) {
    let mut latest = [0; 3];
    let mut length = 0;
    for (slot, tag) in vertices {
        latest = [latest[1], latest[2], slot];
        length = if tag.continues_strip() { length + 1 } else { 1 };
        match kind {
            PrimitiveKind::Point => output.push(&[slot], 0),
            PrimitiveKind::Line if length >= 2 => output.push(&[latest[1], slot], 0),
            PrimitiveKind::Triangle if length >= 3 => {
                output.push(&strip_triangle(latest, length - 3, output.provoking), 0);
            }
            PrimitiveKind::Line | PrimitiveKind::Triangle => {}
        }
    }
}
