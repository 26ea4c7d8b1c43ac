//! The geometry shader's stage. Each lane is one invocation for one primitive, and emits into slots of its own.

use super::ShaderStage;
use super::args::read;
use super::constants::DrawConstants;
use super::primitive_input::{InputPrimitives, PrimitiveList};
use super::resources::{Inputs, Slot, Surroundings, Variant};
use super::vertex_format::{LinkedFormat, VertexFormat};
use crate::ir::{Builder, Routine, Sharing, U32, Var, Word};
use crate::limits;
use crate::shader::{self, BuiltIn, Interface, Outputs, PrimitiveEnvironment, Semantic, Shader};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GeometryStage {
    pub input: LinkedFormat,
    pub output: VertexFormat,
    /// For each primitive.
    pub invocations: u32,
    /// For each invocation.
    pub most_vertices: u32,
    /// Those that it emits to.
    pub streams: Vec<u32>,
}

#[repr(C)]
pub struct GeometryArgs {
    pub table: *const Slot,
    pub draw: *const DrawConstants,
    pub input: *const PrimitiveList,
    /// Both have [`GeometryStage::most_vertices`] slots for each invocation, and one more for the idle lanes.
    pub vertices: *mut u32,
    pub tags: *mut VertexTag,
    /// How many vertices each invocation emitted. It has room for whole vectors.
    pub emitted: *mut u32,
}

/// What an emitted vertex belongs to.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct VertexTag(u32);

impl VertexTag {
    const CONTINUES: u32 = limits::VERTEX_STREAMS.next_power_of_two();

    pub fn stream(self) -> u32 {
        self.0 % Self::CONTINUES
    }

    /// Whether it is in one strip with its stream's vertex before.
    pub fn continues_strip(self) -> bool {
        self.0 >= Self::CONTINUES
    }
}

/// A vector of invocations.
#[derive(Clone, Copy)]
struct Invocations<'a, 'f> {
    stage: &'a GeometryStage,
    interface: &'a Interface,
    input: InputPrimitives<'a, 'f>,
    /// Counted through all primitives.
    index: U32<'f>,
    emitted: Var<'f, U32<'f>>,
    /// A bit for each stream that is in the midst of a strip.
    open_strips: Var<'f, U32<'f>>,
}

impl<'f> Inputs<'f> for Invocations<'_, 'f> {
    fn built_in(&self, built_in: BuiltIn, _: u32) -> Word<'f> {
        let value = match built_in {
            BuiltIn::PrimitiveId => self.input.id(),
            BuiltIn::InvocationId => self.index % self.stage.invocations,
            BuiltIn::ViewIndex => {
                read!(read!(self.index.builder().args(), GeometryArgs.draw), DrawConstants.view_index)
            }
            _ => unreachable!("a geometry shader that reads {built_in:?} is refused"),
        };
        value.word()
    }

    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f> {
        self
    }
}

impl<'f> PrimitiveEnvironment<'f> for Invocations<'_, 'f> {
    fn input(&self, semantic: Semantic, vertex: Option<U32<'f>>) -> Word<'f> {
        self.input.load(semantic, vertex.expect("only an evaluation shader has inputs for a whole patch"))
    }

    fn emit_vertex(&self, stream: u32, outputs: &Outputs<'f>) {
        let f = self.index.builder();
        let GeometryStage { ref output, most_vertices, .. } = *self.stage;
        let emitted = self.emitted.get();
        let fits = emitted.lt(most_vertices);
        // Lanes with nothing to emit store too, in the spare slot, which is quicker than a branch for each.
        let spare_slot = self.stage.invocation_count(f) * most_vertices;
        let slot = (f.active() & fits).select(self.index * most_vertices + emitted, spare_slot);
        let words = output.encode(read!(f.args(), GeometryArgs.draw), self.interface, outputs);
        let tag = self.open_strips.get().field(stream, 1) * VertexTag::CONTINUES + stream;
        read!(f.args(), GeometryArgs.vertices)
            .address()
            .memory(Sharing::Spare)
            .store_words(slot * output.bytes(), &words);
        read!(f.args(), GeometryArgs.tags).address().memory(Sharing::Spare).store(slot * 4, tag);
        self.emitted.set(emitted + fits.select(1, 0));
        self.open_strips.set(self.open_strips.get() | 1 << stream);
    }

    fn end_primitive(&self, stream: u32) {
        self.open_strips.set(self.open_strips.get() & !(1 << stream));
    }
}

impl GeometryStage {
    fn invocation_count<'f>(&self, f: &'f Builder) -> U32<'f> {
        read!(read!(f.args(), GeometryArgs.input), PrimitiveList.count) * self.invocations
    }
}

impl ShaderStage for GeometryStage {
    type Args = GeometryArgs;

    fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = Builder::new("geometry", lanes);
        let f = &builder;
        let interface = shader.interface();
        let count = self.invocation_count(f);
        f.count(0, count, lanes, |first| {
            f.heartbeat();
            let index = first + f.lane();
            let invocations = Invocations {
                stage: self,
                interface,
                input: InputPrimitives::new(&self.input, read!(f.args(), GeometryArgs.input), index / self.invocations),
                index,
                emitted: f.var(f.constant(0)),
                open_strips: f.var(f.constant(0)),
            };
            let mut environment = Surroundings::new(f, interface, variant, None, invocations);
            f.when(index.lt(count), || shader.lower(f, &mut environment))?;
            read!(f.args(), GeometryArgs.emitted).store(index * 4, invocations.emitted.get());
            Ok(())
        })?;
        Ok(builder.finish())
    }
}
