//! The vertex stage: fetches attributes, and runs the shader.

use super::ShaderStage;
use super::args::read;
use super::constants::DrawConstants;
use super::resources::{Inputs, Slot, Surroundings, Variant};
use super::state::{Step, VertexAttribute};
use super::vertex_format::VertexFormat;
use crate::format::Format;
use crate::ir::{Builder, Memory, Routine, Sharing, U32, Word};
use crate::shader::{self, BuiltIn, Interface, Shader};

#[repr(C)]
pub struct VertexArgs {
    pub table: *const Slot,
    pub draw: *const DrawConstants,
    /// One for each of [`VertexStage::steps`].
    pub streams: *const BoundStream,
    /// Both lists, and `vertices`, have room for whole vectors.
    pub vertex_ids: *const u32,
    pub instance_ids: *const u32,
    pub count: u32,
    pub base_vertex: u32,
    pub first_instance: u32,
    pub draw_index: u32,
    pub vertices: *mut u32,
}

/// Attributes that step through one buffer together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexStream {
    pub buffer: u32,
    pub stride: u32,
    pub step: Step,
    /// The end of its last attribute.
    pub extent: u32,
}

/// Where a draw's stream is. Strides are not compiled in, since programs change them from draw to draw.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct BoundStream {
    pub address: usize,
    pub stride: u32,
    /// The last element that lies within the buffer.
    pub last: u32,
}

/// One of the shader's input locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Fetch {
    location: u32,
    format: Format,
    stream: usize,
    offset: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VertexStage {
    fetches: Vec<Fetch>,
    /// One for each stream.
    pub steps: Vec<Step>,
    pub output: VertexFormat,
}

impl VertexStage {
    /// With the streams of the attributes that the shader reads.
    pub fn new(shader: &Interface, attributes: &[VertexAttribute], output: VertexFormat) -> (Self, Vec<VertexStream>) {
        let mut streams: Vec<VertexStream> = Vec::new();
        let mut fetches = Vec::new();
        for &VertexAttribute { location, format, buffer, offset, stride, step } in attributes {
            if !shader.inputs.iter().any(|input| input.location == location) {
                continue;
            }
            let known = streams.iter().position(|it| (it.buffer, it.stride, it.step) == (buffer, stride, step));
            let stream = known.unwrap_or_else(|| {
                streams.push(VertexStream { buffer, stride, step, extent: 0 });
                streams.len() - 1
            });
            streams[stream].extent = streams[stream].extent.max(offset + format.bytes());
            fetches.push(Fetch { location, format, stream, offset });
        }
        let steps = streams.iter().map(|stream| stream.step).collect();
        (Self { fetches, steps, output }, streams)
    }
}

/// A vector of invocations.
struct Invocations<'a, 'f> {
    stage: &'a VertexStage,
    interface: &'a Interface,
    vertex: U32<'f>,
    instance: U32<'f>,
}

impl<'f> Invocations<'_, 'f> {
    fn fetch(&self, Fetch { format, stream, offset, .. }: Fetch) -> [Word<'f>; 4] {
        let args = self.vertex.builder().args();
        let bound = read!(args, VertexArgs.streams).at((stream * size_of::<BoundStream>()) as u32);
        let buffer = read!(bound, BoundStream.address).memory(Sharing::Constant);
        let last = read!(bound, BoundStream.last);
        let first_instance = read!(args, VertexArgs.first_instance);
        let element = match self.stage.steps[stream] {
            Step::Vertex => self.vertex,
            Step::Instance { divisor: 0 } => first_instance,
            Step::Instance { divisor: 1 } => self.instance,
            Step::Instance { divisor } => first_instance + (self.instance - first_instance) / divisor,
        };
        let start = element.min(last) * read!(bound, BoundStream.stride);
        // Words are loaded in fours at fixed places, so that neighbouring attributes share the loads.
        let word = |at: u32| {
            let byte = offset + 4 * at;
            buffer.at(byte / 16 * 16 + offset % 4).load_words(start, 4)[byte as usize / 4 % 4]
        };
        let texel: Vec<_> = (0..format.words() as u32).map(|at| element.le(last).select(word(at), 0)).collect();
        format.decode(&texel)
    }
}

impl<'f> Inputs<'f> for Invocations<'_, 'f> {
    fn input(&self, index: usize) -> Word<'f> {
        let input = self.interface.inputs[index];
        match self.stage.fetches.iter().find(|fetch| fetch.location == input.location) {
            Some(&fetch) => self.fetch(fetch)[input.component as usize],
            None => {
                let one = if input.ty == shader::ScalarType::Float { 1f32.to_bits() } else { 1 };
                self.vertex.builder().constant(if input.component == 3 { one } else { 0 }).word()
            }
        }
    }

    fn built_in(&self, built_in: BuiltIn, _: u32) -> Word<'f> {
        let args = self.vertex.builder().args();
        let value = match built_in {
            BuiltIn::VertexIndex => self.vertex,
            BuiltIn::InstanceIndex => self.instance,
            BuiltIn::BaseVertex => read!(args, VertexArgs.base_vertex),
            BuiltIn::BaseInstance => read!(args, VertexArgs.first_instance),
            BuiltIn::DrawIndex => read!(args, VertexArgs.draw_index),
            BuiltIn::ViewIndex => read!(read!(args, VertexArgs.draw), DrawConstants.view_index),
            _ => unreachable!("a vertex shader that reads {built_in:?} is refused"),
        };
        value.word()
    }
}

/// Where the vertices go of a stage whose invocations each make one.
pub(super) struct VertexOutput<'a, 'f> {
    pub format: &'a VertexFormat,
    pub draw: Memory<'f>,
    /// It has room for whole vectors.
    pub vertices: Memory<'f>,
    pub count: U32<'f>,
}

impl<'f> VertexOutput<'_, 'f> {
    /// Runs the shader for each slot, on the `inputs` of that slot.
    pub fn shade<I: Inputs<'f>>(
        self,
        shader: &Shader,
        variant: &Variant,
        inputs: impl FnOnce(U32<'f>) -> I,
    ) -> Result<(), shader::Error> {
        let Self { format, draw, count, .. } = self;
        let f = count.builder();
        let interface = shader.interface();
        let vertices = self.vertices.address().memory(Sharing::Spare);
        f.count(0, count, f.lanes(), |first| {
            f.heartbeat();
            let slot = first + f.lane();
            let inputs = inputs(slot);
            f.when(slot.lt(count), || {
                let outputs = shader.lower(f, &mut Surroundings::new(f, interface, variant, None, inputs))?;
                vertices.store_words(slot * format.bytes(), &format.encode(draw, interface, &outputs));
                Ok(())
            })
        })
    }
}

impl ShaderStage for VertexStage {
    type Args = VertexArgs;

    fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = Builder::new("vertex", lanes);
        let f = &builder;
        let output = VertexOutput {
            format: &self.output,
            draw: read!(f.args(), VertexArgs.draw),
            vertices: read!(f.args(), VertexArgs.vertices),
            count: read!(f.args(), VertexArgs.count),
        };
        output.shade(shader, variant, |slot| Invocations {
            stage: self,
            interface: shader.interface(),
            vertex: read!(f.args(), VertexArgs.vertex_ids).load(slot * 4),
            instance: read!(f.args(), VertexArgs.instance_ids).load(slot * 4),
        })?;
        Ok(builder.finish())
    }
}
