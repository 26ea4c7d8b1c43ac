//! Turns a pass's commands into draws that stand alone, so that any thread can take any of them.

use smallvec::SmallVec;

use super::constants::constants;
use super::draw_state::{Counters, DrawState};
use super::memory::{prefetch, reserve};
use super::route::Routes;
use super::tasks::{Meshes, TASKS_AT_ONCE};
use super::{
    ClearRect, CopyCounter, Draw, DrawKind, IndirectChecks, Layers, Rect, RenderCommand, RenderPass, RenderPipeline,
    Set, Stipple,
};
use crate::jit::Scratch;
use crate::pipeline::batch::BatchArgs;
use crate::pipeline::constants::DrawConstants;
use crate::pipeline::geometry::GeometryArgs;
use crate::pipeline::resources::Slot;
use crate::pipeline::state::Topology;
use crate::pipeline::tessellation::{ControlArgs, EvaluationArgs};
use crate::pipeline::vertex::{BoundStream, VertexArgs, VertexStream};
use crate::resource::{Bind, BufferSlice, IndexFormat};
use crate::runtime::{Compiled, Program, Runtime};
use crate::shader::Interface;
use crate::{Error, limits};

/// A pass with more is drawn in parts. With the views of one more draw, they are still numbered by a `u16`.
const MOST_ITEMS: usize = 1 << 15;
/// And one whose tasks have larger payloads, together.
const MOST_PAYLOAD_BYTES: usize = 16 << 20;
/// Indices past the end of their buffer are zero. More of them would only draw one primitive again.
const MOST_MISSING: usize = 1024;
/// How many commands ahead a bind group is fetched. With a group for each draw, waiting for them is most of the work.
const LOOK_AHEAD: usize = 24;
/// A draw with fewer primitives has too few edges and overlaps to pay for compiling stages that gain from those.
const LEAST_LARGE: u64 = 64;

/// The work of a pass, or as much of it as is held at once.
#[derive(Default)]
pub struct DrawList<'a> {
    pub items: Vec<DrawItem<'a>>,
    /// The tables of all shaders, one after the other.
    slots: Vec<Slot>,
    streams: Vec<BoundStream>,
    /// Of all its tasks.
    payload_bytes: usize,
    /// Whether drawing a tile does more than change its planes: it writes memory, or is counted.
    pub must_draw_once: bool,
}

#[expect(clippy::large_enum_variant, reason = "nearly all are draws")]
pub enum DrawItem<'a> {
    Draw(PreparedDraw<'a>),
    Clear(&'a ClearRect),
    CopyCounter(&'a CopyCounter),
}

pub struct PreparedDraw<'a> {
    pub pipeline: &'a RenderPipeline,
    pub arguments: Draw,
    pub indices: Option<(&'a BufferSlice, IndexFormat)>,
    first_stream: usize,
    /// One for each viewport that its shaders can choose.
    pub constants: SmallVec<[DrawConstants; 1]>,
    /// In a pass of several views, the one that it draws to.
    pub view: Option<u32>,
    pub line_width: f32,
    pub line_stipple: Stipple,
    /// It has one of these two.
    pub vertex: Option<BoundShader<'a, VertexArgs>>,
    pub meshes: Option<Box<Meshes<'a>>>,
    pub amplifiers: Option<Box<Amplifiers<'a>>>,
    pub fragment: Option<BoundShader<'a, BatchArgs>>,
    pub routes: Routes<'a>,
    pub counters: Option<Box<Counters<'a>>>,
}

impl PreparedDraw<'_> {
    /// Whether a stipple goes on from one of its indices' lines to the next.
    pub fn stipples_strips(&self) -> bool {
        let state = &self.pipeline.state.primitive;
        state.line.stippled && state.topology == Topology::LineStrip && self.amplifiers.is_none()
    }
}

/// The shaders that make more primitives than they take. Few draws have any.
pub struct Amplifiers<'a> {
    pub control: Option<BoundShader<'a, ControlArgs>>,
    pub evaluation: Option<BoundShader<'a, EvaluationArgs>>,
    pub geometry: Option<BoundShader<'a, GeometryArgs>>,
}

/// A shader's code for the resources of one draw, and the start of its table.
pub struct BoundShader<'a, Args> {
    program: &'a Program<Args>,
    code: Compiled<Args>,
    first_slot: usize,
}

impl<Args> BoundShader<'_, Args> {
    pub fn interface(&self) -> &Interface {
        self.program.interface()
    }

    /// # Safety
    ///
    /// The table in `args` is [`DrawList::table`] of this shader, and its other pointers are as `Args` says.
    #[inline]
    pub unsafe fn call(&self, args: &Args, scratch: &mut Scratch) -> Result<(), Error> {
        // SAFETY: the table was made for this code, and the caller vouches for the rest.
        unsafe { self.program.call(&self.code, args, scratch) }
    }
}

impl<'a> DrawList<'a> {
    pub fn table<Args>(&self, shader: &BoundShader<Args>) -> *const Slot {
        self.slots[shader.first_slot..].as_ptr()
    }

    pub fn streams(&self, draw: &PreparedDraw) -> *const BoundStream {
        self.streams[draw.first_stream..].as_ptr()
    }

    fn bind<Args>(
        &mut self,
        runtime: &Runtime,
        state: &DrawState,
        program: &'a Program<Args>,
    ) -> BoundShader<'a, Args> {
        let first_slot = self.slots.len();
        BoundShader { program, code: program.bind(runtime, &state.bindings, &mut self.slots), first_slot }
    }
}

/// What draws need to know of their pass's attachments.
#[derive(Clone, Copy)]
pub struct Framebuffer {
    /// It lies within every attachment, like the layers.
    pub area: Rect,
    pub layers: Layers,
    /// A bit for each colour attachment.
    pub color_targets: u32,
}

/// What is left of the commands of some passes on the same attachments.
pub struct CommandReader<'a> {
    runtime: &'a Runtime,
    framebuffer: Framebuffer,
    later_passes: &'a [&'a RenderPass],
    commands: &'a [RenderCommand],
    state: DrawState<'a>,
    /// What is left of a draw of tasks.
    later_tasks: Option<Draw>,
    /// What is left of an indirect command.
    indirect: Option<(Box<dyn Iterator<Item = Draw> + 'a>, Option<IndirectChecks>)>,
}

impl<'a> CommandReader<'a> {
    pub fn new(
        runtime: &'a Runtime,
        framebuffer: Framebuffer,
        first: &'a RenderPass,
        later: &'a [&RenderPass],
    ) -> Self {
        let state = DrawState::new(framebuffer.area);
        Self {
            runtime,
            framebuffer,
            later_passes: later,
            commands: &first.commands,
            state,
            later_tasks: None,
            indirect: None,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.commands.is_empty()
            && self.later_passes.is_empty()
            && self.later_tasks.is_none()
            && self.indirect.is_none()
    }

    pub fn next_draws(&mut self) -> Result<DrawList<'a>, Error> {
        self.read_up_to(MOST_ITEMS)
    }

    /// Asks for the routines of the draws that are left. Short lists stay in memory that has been touched.
    pub fn skip_all(mut self) -> Result<(), Error> {
        while !self.is_finished() {
            self.read_up_to(64)?;
        }
        Ok(())
    }

    fn read_up_to(&mut self, most: usize) -> Result<DrawList<'a>, Error> {
        let mut list = DrawList::default();
        reserve(&mut list.items, (self.commands.len() / 2).min(most))?;
        while list.items.len() < most && list.payload_bytes < MOST_PAYLOAD_BYTES && !self.is_finished() {
            if let Some(draw) = self.later_tasks.take() {
                self.add_draw(draw, &mut list)?;
            } else if let Some((draws, checks)) = &mut self.indirect {
                match draws.find(|draw| checks.is_none_or(|checks| self.state.allows(draw, checks))) {
                    Some(draw) => self.add_draw(draw, &mut list)?,
                    None => self.indirect = None,
                }
            } else if let Some(command) = self.commands.split_off_first() {
                self.read(command, &mut list)?;
            } else if let Some(pass) = self.later_passes.split_off_first() {
                self.commands = &pass.commands;
                self.state = DrawState::new(self.framebuffer.area);
            }
        }
        // Loads may read a little past the last slot.
        list.slots.push(Slot::default());
        Ok(list)
    }

    fn read(&mut self, command: &'a RenderCommand, list: &mut DrawList<'a>) -> Result<(), Error> {
        if let Some(RenderCommand::Set(Set::Bind(Bind::Group { group, .. }))) = self.commands.get(LOOK_AHEAD) {
            group.resources().iter().take(4).for_each(|resource| prefetch(resource));
        }
        match command {
            RenderCommand::Set(set) => self.state.apply(set),
            RenderCommand::CopyCounter(copy) => list.items.push(DrawItem::CopyCounter(copy)),
            _ if self.state.skips => {}
            RenderCommand::Draw(draw) => self.add_draw(*draw, list)?,
            RenderCommand::DrawIndirect(indirect) => {
                self.indirect = Some((Box::new(indirect.draws()), indirect.checks))
            }
            RenderCommand::Clear(clear) => list.items.push(DrawItem::Clear(clear)),
        }
        Ok(())
    }

    fn add_draw(&mut self, mut draw: Draw, list: &mut DrawList<'a>) -> Result<(), Error> {
        if let Some(indices) = self.state.index_count().filter(|_| draw.is_indexed()) {
            draw.count = (indices.saturating_sub(draw.first as usize) + MOST_MISSING).min(draw.count as usize) as u32;
        }
        let suits = |pipeline: &&RenderPipeline| pipeline.mesh.is_some() == (draw.kind == DrawKind::Workgroups);
        let Some(pipeline) = self.state.pipeline.filter(suits).filter(|_| draw.count > 0 && draw.instances > 0) else {
            return Ok(());
        };
        if pipeline.task.is_some() && draw.count > TASKS_AT_ONCE {
            self.later_tasks =
                Some(Draw { first: draw.first + TASKS_AT_ONCE, count: draw.count - TASKS_AT_ONCE, ..draw });
            draw.count = TASKS_AT_ONCE;
        }
        for view in self.framebuffer.layers.views() {
            reserve(&mut list.items, 1)?;
            let prepared = self.prepare(pipeline, draw, view, list);
            list.items.push(DrawItem::Draw(prepared));
        }
        Ok(())
    }

    fn prepare(
        &self,
        pipeline: &'a RenderPipeline,
        draw: Draw,
        view: u32,
        list: &mut DrawList<'a>,
    ) -> PreparedDraw<'a> {
        let Self { runtime, ref state, framebuffer, .. } = *self;
        let plan = &pipeline.plan;
        let fragment = pipeline.fragment.as_ref().map(|stages| list.bind(runtime, state, &stages.program));
        let vertex = pipeline.vertex.as_ref().map(|program| list.bind(runtime, state, program));
        let meshes = pipeline.mesh.as_ref().map(|program| {
            let task = pipeline.task.as_ref().map(|program| list.bind(runtime, state, program));
            let meshes = Meshes::new(task, list.bind(runtime, state, program));
            list.payload_bytes += meshes.payload_bytes(&draw);
            Box::new(meshes)
        });
        let amplifiers = (plan.tessellation.is_some() || plan.geometry.is_some()).then(|| {
            Box::new(Amplifiers {
                control: pipeline.control.as_ref().map(|program| list.bind(runtime, state, program)),
                evaluation: pipeline.evaluation.as_ref().map(|program| list.bind(runtime, state, program)),
                geometry: pipeline.geometry.as_ref().map(|program| list.bind(runtime, state, program)),
            })
        });
        let writes_memory = fragment.as_ref().is_some_and(|shader| shader.interface().side_effects);
        list.must_draw_once |= writes_memory || state.counters.any() || runtime.compiler.instruments_shaders();
        let first_stream = list.streams.len();
        let bind = |stream: &VertexStream| bind_stream(stream, state.vertex_buffers[stream.buffer as usize]);
        list.streams.extend(plan.streams.iter().map(bind));

        let vertices = u64::from(draw.count) * u64::from(draw.instances);
        let is_large = vertices >= 3 * LEAST_LARGE || plan.tessellation.is_some() || plan.mesh.is_some();

        let of_viewport = |index| constants(state, pipeline, framebuffer.area, index, view);
        PreparedDraw {
            pipeline,
            arguments: draw,
            indices: state.index_buffer.filter(|_| draw.is_indexed()),
            first_stream,
            constants: match plan.layout.has_viewport {
                true => (0..limits::VIEWPORTS as usize).map(of_viewport).collect(),
                false => SmallVec::from_buf([of_viewport(0)]),
            },
            view: matches!(framebuffer.layers, Layers::Views(_)).then_some(view),
            line_width: state.line_width,
            line_stipple: state.line_stipple,
            vertex,
            meshes,
            amplifiers,
            fragment,
            routes: Routes::new(runtime, pipeline, state.counters, framebuffer.color_targets, is_large),
            counters: state.counters.any().then(|| Box::new(state.counters)),
        }
    }
}

fn bind_stream(stream: &VertexStream, buffer: Option<&BufferSlice>) -> BoundStream {
    /// What a missing buffer reads: enough for the widest load of the last attribute.
    static ZEROS: [u8; limits::VERTEX_ATTRIBUTE_OFFSET as usize + 64] = [0; _];
    let size = |buffer: &BufferSlice| buffer.size().min(limits::BUFFER_BINDING_BYTES as usize) as u32;
    match buffer.and_then(|buffer| Some((buffer, size(buffer).checked_sub(stream.extent)?))) {
        Some((buffer, room)) => BoundStream {
            address: buffer.as_ptr() as usize,
            stride: stream.stride,
            last: room.checked_div(stream.stride).unwrap_or(u32::MAX),
        },
        None => BoundStream { address: ZEROS.as_ptr() as usize, stride: 0, last: 0 },
    }
}
