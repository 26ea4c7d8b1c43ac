//! The inputs and outputs of tessellation, geometry and mesh shaders that the stage keeps, and emitted vertices.

use super::Lowering;
use super::access::{Index, misused};
use super::value::{Data, Scalar, data, from_stage_words, inputs, to_stage};
use crate::ir::{U32, Word};
use crate::limits::VERTEX_STREAMS;
use crate::shader::error::{Result, invalid};
use crate::shader::operations::{from_bits, to_bits};
use crate::shader::program::{PrimitiveVariable, Slot};
use crate::shader::spirv::{Instruction, Kind, Type};
use crate::shader::{BuiltIn, Semantic, Stage};
use rspirv::spirv::Op;

/// A variable, or the part of it that belongs to one vertex.
#[derive(Clone, Copy)]
pub struct PrimitivePlace<'a, 'f> {
    variable: &'a PrimitiveVariable,
    /// The type of one vertex's part, or of a variable that is the whole patch's.
    element: &'a Type,
    vertex: Option<U32<'f>>,
}

impl<'a, 'f> PrimitivePlace<'a, 'f> {
    pub fn new(variable: &'a PrimitiveVariable, ty: &'a Type) -> Result<Self> {
        let element = if variable.vertices.is_some() { ty.child(0)?.0 } else { ty };
        Ok(Self { variable, element, vertex: None })
    }

    /// The number of vertices, if the next index chooses one.
    pub fn vertices_to_choose(self) -> Option<u32> {
        self.variable.vertices.filter(|_| self.vertex.is_none())
    }

    pub fn of_vertex(self, vertex: U32<'f>) -> Self {
        Self { vertex: Some(vertex), ..self }
    }

    /// The slots and the kind of each scalar.
    fn scalars(self) -> Result<Vec<(&'a [Slot], Kind)>> {
        let parts = inputs(self.element, &self.variable.slots)?;
        let slots =
            |part: &Scalar<'a, 'f>| if let Scalar::Input(slots, kind) = *part { Some((slots, kind)) } else { None };
        Ok(parts.iter().filter_map(slots).collect())
    }
}

fn semantic(slot: &Slot) -> Result<Semantic> {
    slot.semantic().ok_or_else(misused)
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn load_primitive(
        &mut self,
        place: PrimitivePlace<'a, 'f>,
        index: &Index<'f>,
        ty: &'a Type,
    ) -> Result<Data<'a, 'f>> {
        let scalars = place.scalars()?;
        let Some(vertices) = place.vertices_to_choose() else {
            let read =
                |this: &mut Self, first: usize| this.read_scalars(place, &scalars[first..][..ty.scalars as usize]);
            return self.select(ty, index, read);
        };
        let mut words = Vec::new();
        for vertex in 0..vertices {
            words.extend(self.read_scalars(place.of_vertex(self.f.constant(vertex)), &scalars)?);
        }
        Ok(data(ty, words))
    }

    fn read_scalars(&mut self, place: PrimitivePlace<'a, 'f>, scalars: &[(&[Slot], Kind)]) -> Result<Vec<Word<'f>>> {
        self.spend(scalars.len())?;
        let stage = self.environment.primitive();
        let word = |slot: &Slot| {
            Ok(match place.variable.is_output {
                true => stage.load_output(semantic(slot)?, place.vertex),
                false => stage.input(semantic(slot)?, place.vertex),
            })
        };
        let scalar = |&(slots, kind): &(&[Slot], Kind)| {
            let words = slots.iter().map(word).collect::<Result<Vec<_>>>()?;
            Ok(if kind == Kind::Bool { from_bits(words[0], kind) } else { from_stage_words(&words, kind) })
        };
        scalars.iter().map(scalar).collect()
    }

    pub fn store_primitive(
        &mut self,
        place: PrimitivePlace<'a, 'f>,
        index: &Index<'f>,
        words: &[Word<'f>],
    ) -> Result<()> {
        let f = self.f;
        let scalars = place.scalars()?;
        if !place.variable.is_output {
            return Err(misused());
        }
        if place.vertices_to_choose().is_some() {
            let mut vertices = (0..).zip(words.chunks(scalars.len().max(1)));
            return vertices
                .try_for_each(|(at, words)| self.write_scalars(place.of_vertex(f.constant(at)), &scalars, words));
        }
        for (first, holds) in index.choices(f) {
            f.when(holds, || self.write_scalars(place, &scalars[first..], words))?;
        }
        Ok(())
    }

    fn write_scalars(
        &mut self,
        place: PrimitivePlace<'a, 'f>,
        scalars: &[(&[Slot], Kind)],
        words: &[Word<'f>],
    ) -> Result<()> {
        for (&(slots, kind), &scalar) in scalars.iter().zip(words) {
            for (slot, word) in slots.iter().zip(to_stage(scalar, kind)) {
                let bits = if kind == Kind::Bool { to_bits(word, kind).typed() } else { word.to_bits() };
                self.environment.primitive().store_output(semantic(slot)?, place.vertex, bits);
            }
        }
        self.spend(words.len())
    }

    /// Runs `body` in the first invocation of a patch or workgroup alone, which is also the first to run.
    pub fn in_first_invocation(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let index =
            if self.program.stage.has_workgroups() { BuiltIn::LocalInvocationIndex } else { BuiltIn::InvocationId };
        let invocation = self.environment.built_in(index, 0).typed::<u32>();
        self.f.when(invocation.eq(0), || body(self))
    }

    /// Emits a vertex, or ends a strip.
    pub fn emit(&mut self, instruction: &Instruction) -> Result<()> {
        let stream = match instruction.op {
            Op::EmitVertex | Op::EndPrimitive => 0,
            _ => self.program.module.number(instruction.arg(0)?)?,
        };
        if self.program.stage != Stage::Geometry || stream >= VERTEX_STREAMS {
            return Err(invalid(format!("only a geometry shader emits, to one of {VERTEX_STREAMS} streams")));
        }
        if matches!(instruction.op, Op::EndPrimitive | Op::EndStreamPrimitive) {
            self.environment.primitive().end_primitive(stream);
            return Ok(());
        }
        // In a loop, what is stored after this may be stored before it too.
        let outputs = self.outputs_that(|_| true)?;
        self.environment.primitive().emit_vertex(stream, &outputs);
        self.spend(outputs.values.len())
    }
}
