//! The vertex stage: fetches attributes, runs the shader, and projects each vertex to the picture.

use super::args::read;
use super::constants::{DrawConstants, SUBPIXELS};
use super::resources::{self, Inputs, Slot, Surroundings, Variant};
use super::state::{Step, VertexAttribute};
use crate::ir::{Builder, F32, Routine, Sharing, U32, Word};
use crate::shader::{self, BuiltIn, Interface, Interpolation, Outputs, Shader};

#[repr(C)]
pub struct VertexArgs {
    /// After the shader's resources comes a slot for each of [`VertexStage::streams`].
    pub table: *const Slot,
    pub draw: *const DrawConstants,
    /// Both lists, and `vertices`, have room for whole vectors.
    pub vertex_ids: *const u32,
    pub instance_ids: *const u32,
    pub count: u32,
    pub base_vertex: u32,
    pub first_instance: u32,
    pub draw_index: u32,
    pub vertices: *mut u32,
}

/// Where the words of a shaded vertex are. It starts with four for the picture: x and y in pixels, depth and 1/w. A
/// vertex outside some plane has a NaN for x, and for y a bit for each such plane, in the order of [`plane_distances`]
/// and then of its own distances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VertexLayout {
    /// The words that the fragment stage interpolates.
    pub varyings: u32,
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub point_size: bool,
    /// The words that transform feedback records.
    pub captured: u32,
}

impl VertexLayout {
    /// The position in clip space.
    pub const POSITION: usize = 4;
    pub const VARYINGS: usize = 8;
    /// The least w that is projected, which keeps its reciprocal finite.
    pub const LEAST_W: f32 = 1e-30;

    pub fn varying_words(self) -> usize {
        self.varyings.next_multiple_of(4) as usize
    }

    /// The clip distances, followed by the cull distances and the point's size.
    pub fn distances(self) -> usize {
        Self::VARYINGS + self.varying_words()
    }

    pub fn point_size(self) -> Option<usize> {
        self.point_size.then_some(self.distances() + (self.clip_distances + self.cull_distances) as usize)
    }

    pub fn words(self) -> usize {
        self.captures() + self.captured.next_multiple_of(4) as usize
    }

    pub fn captures(self) -> usize {
        self.distances()
            + (self.clip_distances + self.cull_distances + u32::from(self.point_size)).next_multiple_of(4) as usize
    }
}

/// How far a position is inside the guard band's four planes, the near plane and the far plane.
pub fn plane_distances<T>([x, y, z, w]: [T; 4], [[left, right], [top, bottom]]: [[T; 2]; 2]) -> [T; 6]
where
    T: Copy + std::ops::Sub<Output = T> + std::ops::Mul<Output = T>,
{
    [x - left * w, right * w - x, y - top * w, bottom * w - y, z, w - z]
}

/// The planes of [`plane_distances`] that bound depth.
pub const DEPTH_PLANES: std::ops::Range<usize> = 4..6;

/// Attributes that step through one buffer together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    pub buffer: u32,
    pub stride: u32,
    pub step: Step,
    /// The end of its last attribute.
    pub extent: u32,
}

#[derive(Clone, Debug)]
pub struct VertexStage {
    pub attributes: Vec<VertexAttribute>,
    pub streams: Vec<Stream>,
    pub layout: VertexLayout,
    /// For each varying, which of the shader's outputs it is.
    pub varyings: Vec<Option<(usize, Interpolation)>>,
    pub captures: Vec<(Captured, shader::Capture)>,
    pub unclipped_depth: bool,
}

/// A word that transform feedback records.
#[derive(Clone, Copy, Debug)]
pub enum Captured {
    Output(usize),
    BuiltIn(BuiltIn, u32),
}

impl Captured {
    pub fn all(shader: &Interface) -> Vec<(Self, shader::Capture)> {
        let outputs =
            shader.outputs.iter().enumerate().filter_map(|(at, output)| Some((Self::Output(at), output.capture?)));
        let built_ins =
            shader.captured_built_ins.iter().map(|&(built_in, at, place)| (Self::BuiltIn(built_in, at), place));
        outputs.chain(built_ins).collect()
    }
}

impl Stream {
    fn holds(&self, attribute: &VertexAttribute) -> bool {
        (self.buffer, self.stride, self.step) == (attribute.buffer, attribute.stride, attribute.step)
    }

    pub fn all(attributes: &[VertexAttribute]) -> Vec<Stream> {
        let mut streams: Vec<Stream> = Vec::new();
        for attribute @ &VertexAttribute { buffer, stride, step, .. } in attributes {
            let extent = attribute.offset.saturating_add(attribute.format.bytes());
            match streams.iter_mut().find(|stream| stream.holds(attribute)) {
                Some(stream) => stream.extent = stream.extent.max(extent),
                None => streams.push(Stream { buffer, stride, step, extent }),
            }
        }
        streams
    }
}

struct Vertex<'a, 'f> {
    stage: &'a VertexStage,
    interface: &'a Interface,
    id: U32<'f>,
    instance: U32<'f>,
}

impl<'f> Inputs<'f> for Vertex<'_, 'f> {
    fn input(&self, index: usize) -> Word<'f> {
        let (f, input) = (self.id.builder(), self.interface.inputs[index]);
        let Some(attribute) = self.stage.attributes.iter().find(|attribute| attribute.location == input.location)
        else {
            let one = if input.ty == shader::ScalarType::Float { 1f32.to_bits() } else { 1 };
            return f.constant(if input.component == 3 { one } else { 0 }).word();
        };
        let stream = self.stage.streams.iter().position(|stream| stream.holds(attribute)).expect("each has a stream");
        let (buffer, last) = resources::trailing_slot(resources::table(f), self.interface, stream as u32);
        let first_instance = read!(f.args(), VertexArgs.first_instance);
        let element = match attribute.step {
            Step::Vertex => self.id,
            Step::Instance { divisor: 0 } => first_instance,
            Step::Instance { divisor: 1 } => self.instance,
            Step::Instance { divisor } => first_instance + (self.instance - first_instance) / divisor,
        };
        let start = element.min(last) * attribute.stride;
        // Words are loaded in fours at fixed places, so that neighbouring attributes share the loads.
        let word = |at: u32| {
            let (byte, rest) = (attribute.offset + 4 * at, attribute.offset % 4);
            buffer.at(byte / 16 * 16 + rest).load_words(start, 4)[byte as usize / 4 % 4]
        };
        let is_held = element.le(last) | (attribute.stride == 0);
        let texel: Vec<_> = (0..attribute.format.words() as u32).map(|at| is_held.select(word(at), 0)).collect();
        attribute.format.decode(&texel)[input.component as usize]
    }

    fn built_in(&self, built_in: BuiltIn, _: u32) -> Word<'f> {
        let args = self.id.builder().args();
        let value = match built_in {
            BuiltIn::VertexIndex => self.id,
            BuiltIn::InstanceIndex => self.instance,
            BuiltIn::BaseVertex => read!(args, VertexArgs.base_vertex),
            BuiltIn::BaseInstance => read!(args, VertexArgs.first_instance),
            BuiltIn::DrawIndex => read!(args, VertexArgs.draw_index),
            BuiltIn::ViewIndex => read!(read!(args, VertexArgs.draw), DrawConstants.view_index),
            _ => args.builder().constant(0),
        };
        value.word()
    }
}

impl VertexStage {
    /// A routine that takes [`VertexArgs`].
    pub fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = Builder::new("vertex", lanes);
        let (f, interface) = (&builder, shader.interface());
        let (count, bytes) = (read!(f.args(), VertexArgs.count), self.layout.words() as u32 * 4);
        let vertices = read!(f.args(), VertexArgs.vertices).address().memory(Sharing::Spare);
        f.count(0, count, lanes, |first| {
            f.heartbeat();
            let slot = first + f.lane();
            let [id, instance] = [read!(f.args(), VertexArgs.vertex_ids), read!(f.args(), VertexArgs.instance_ids)]
                .map(|ids| ids.load(slot * 4));
            f.when(slot.lt(count), || {
                let inputs = Vertex { stage: self, interface, id, instance };
                let outputs = shader.lower(f, &mut Surroundings::new(f, interface, variant, None, inputs))?;
                vertices.store_words(slot * bytes, &self.words(f, &outputs));
                Ok(())
            })
        })?;
        Ok(builder.finish())
    }

    fn words<'f>(&self, f: &'f Builder, outputs: &Outputs<'f>) -> Vec<U32<'f>> {
        let zero = f.constant(0u32);
        let floats = |built_in| outputs.built_in(built_in).unwrap_or(&[]).iter().map(|word| word.typed::<f32>());
        let mut position = floats(BuiltIn::Position);
        let position = [(); 4].map(|()| position.next().unwrap_or(f.constant(0.0)));
        let distances: Vec<_> = floats(BuiltIn::ClipDistance).chain(floats(BuiltIn::CullDistance)).collect();

        // Only what is flat can be read as bits, so the other NaNs need not be canonical.
        let mut words: Vec<U32> =
            self.project(position, &distances).into_iter().chain(position).map(F32::cast).collect();
        words.extend(self.varyings.iter().map(|output| match *output {
            Some((at, Interpolation::Flat)) => outputs.values[at].to_bits(),
            Some((at, _)) => outputs.values[at].typed(),
            None => zero,
        }));
        words.resize(self.layout.distances(), zero);
        words.extend(distances.into_iter().chain(floats(BuiltIn::PointSize)).map(F32::cast));
        words.resize(self.layout.captures(), zero);
        words.extend(self.captures.iter().map(|(captured, _)| match *captured {
            Captured::Output(at) => outputs.values[at].to_bits(),
            Captured::BuiltIn(built_in, at) => {
                outputs.built_in(built_in).and_then(|words| words.get(at as usize)).map_or(zero, |word| word.to_bits())
            }
        }));
        words.resize(self.layout.words(), zero);
        words
    }

    fn project<'f>(&self, position: [F32<'f>; 4], distances: &[F32<'f>]) -> [F32<'f>; 4] {
        let (f, w) = (position[3].builder(), position[3]);
        let draw = read!(f.args(), VertexArgs.draw);
        let planes =
            plane_distances(position, read!(draw, DrawConstants.guard)).into_iter().chain(distances.iter().copied());
        let planes = planes.enumerate().filter(|(plane, _)| !(self.unclipped_depth && DEPTH_PLANES.contains(plane)));
        let outside =
            planes.fold(f.constant(0u32), |bits, (plane, distance)| distance.ge(0.0).select(bits, bits | 1 << plane));
        let is_inside = outside.eq(0) & w.gt(VertexLayout::LEAST_W);

        let (scale, offset, inverse_w) = (read!(draw, DrawConstants.scale), read!(draw, DrawConstants.offset), 1.0 / w);
        let [x, y, z] = [0, 1, 2].map(|axis| (position[axis] * inverse_w).mul_add(scale[axis], offset[axis]));
        let snap = |pixels: F32<'f>| (pixels * SUBPIXELS as f32).round() / SUBPIXELS as f32;
        [is_inside.select(snap(x), f32::NAN), is_inside.select(snap(y), outside.cast::<f32>()), z, inverse_w]
    }
}
