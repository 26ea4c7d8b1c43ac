//! Buffers, in the layout that their decorations give, and atomics. What lies outside a buffer reads as zero and is
//! not written.

use super::Lowering;
use super::access::{Pointer, Target, misused};
use super::value::{from_bits, to_bits};
use crate::ir::{Atomic, Bundle, Memory, Sharing, U32, Unit, Word};
use crate::shader::Binding;
use crate::shader::error::Result;
use crate::shader::spirv::{Decorations, Form, Instruction, Kind, Sequence, Type, no_such_part};
use rspirv::spirv::Op;

/// A larger load from constant memory waits to see which of its parts are used.
const MOST_LOADED_AT_ONCE: u32 = 32;

#[derive(Clone, Copy)]
pub struct BufferPlace<'f> {
    binding: Binding<'f>,
    sharing: Sharing,
    /// Nothing while it points to an array of buffers.
    offset: Option<U32<'f>>,
    matrices: Matrices,
}

/// How the matrices in a member are laid out.
#[derive(Clone, Copy, Default)]
struct Matrices {
    stride: u32,
    row_major: bool,
}

impl Matrices {
    fn of(member: &Decorations) -> Self {
        Self { stride: member.matrix_stride, row_major: member.row_major && member.matrix_stride > 0 }
    }

    /// The bytes from one element to the next.
    fn stride(self, sequence: Sequence, kind: Kind) -> u32 {
        match (sequence, self.row_major) {
            (Sequence::Array { stride }, _) => stride,
            (Sequence::Matrix, false) | (Sequence::Vector, true) => self.stride,
            _ => kind.bytes(),
        }
    }

    /// Appends the offset and kind of each scalar.
    fn lay_out(self, ty: &Type, offset: u32, scalars: &mut Vec<(u32, Kind)>) {
        match &ty.form {
            Form::Sequence { sequence, element, count } => {
                let stride = self.stride(*sequence, ty.kind);
                (0..*count).for_each(|at| self.lay_out(element, offset.wrapping_add(at.wrapping_mul(stride)), scalars));
            }
            Form::Struct { members, .. } => members.iter().for_each(|member| {
                let offset = offset.wrapping_add(member.decorations.offset.unwrap_or(0));
                Self::of(&member.decorations).lay_out(&member.ty, offset, scalars);
            }),
            _ => scalars.push((offset, ty.kind)),
        }
    }
}

impl<'f> BufferPlace<'f> {
    pub fn step(self, ty: &Type, index: U32<'f>) -> Result<Self> {
        let Self { binding, matrices, .. } = self;
        Ok(match (&ty.form, self.offset) {
            (Form::Sequence { element, .. }, None) => {
                let offset = matches!(element.form, Form::Struct { .. }).then(|| index.builder().constant(0));
                let element = binding.element + index * element.innermost().1;
                Self { binding: Binding { element, ..binding }, offset, ..self }
            }
            (Form::Sequence { sequence, .. }, Some(offset)) => {
                Self { offset: Some(index * matrices.stride(*sequence, ty.kind) + offset), ..self }
            }
            (_, offset) => {
                let member = &ty.member(index.as_constant().ok_or_else(no_such_part)?)?.decorations;
                let offset = offset.map(|offset| offset + member.offset.unwrap_or(0));
                Self { offset, matrices: Matrices::of(member), ..self }
            }
        })
    }

    pub fn is_worth_deferring(&self, ty: &Type) -> bool {
        self.sharing == Sharing::Constant && ty.scalars > MOST_LOADED_AT_ONCE
    }

    fn scalars(&self, ty: &Type) -> Vec<(u32, Kind)> {
        let mut scalars = Vec::new();
        self.matrices.lay_out(ty, 0, &mut scalars);
        scalars
    }
}

/// Splits scalars into runs of consecutive words, and single halves.
fn runs(scalars: &[(u32, Kind)]) -> impl Iterator<Item = &[(u32, Kind)]> {
    scalars.chunk_by(|&(first, a), &(second, b)| a != Kind::Half && b != Kind::Half && first.wrapping_add(4) == second)
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn buffer_pointer(&self, ty: &'a Type, resource: usize, sharing: Sharing) -> Pointer<'a, 'f> {
        let (zero, is_array) = (self.f.constant(0), matches!(ty.form, Form::Sequence { .. }));
        let (binding, offset) = (Binding { resource, element: zero }, (!is_array).then_some(zero));
        Pointer { ty, target: Target::Buffer(BufferPlace { binding, sharing, offset, matrices: Matrices::default() }) }
    }

    /// Runs `body` for each element of a resource that some lane wants, so that the stage sees one at a time.
    /// Lanes whose element is out of range get `otherwise`.
    pub fn for_each_element<B: Bundle<'f>>(
        &mut self,
        binding: Binding<'f>,
        otherwise: B,
        body: impl FnOnce(&mut Self, Binding<'f>) -> B,
    ) -> B {
        let (f, count) = (self.f, self.program.interface.resources[binding.resource].count);
        match binding.element.as_constant() {
            Some(element) if element < count => return body(self, binding),
            Some(_) => return otherwise,
            None => {}
        }
        let result = f.var(otherwise);
        f.block(|found| {
            f.count(0, count, 1, |element| {
                f.when(binding.element.eq(element), || {
                    // The bound keeps loads valid that are hoisted above the loop's test.
                    result.set(body(self, Binding { element: element.min(count - 1), ..binding }));
                    f.exit(found);
                });
            });
        });
        result.get()
    }

    /// Runs `body` on the buffer's memory and the place's offset.
    fn in_buffer<B: Bundle<'f>>(
        &mut self,
        place: &BufferPlace<'f>,
        otherwise: B,
        body: impl FnOnce(Memory<'f>, U32<'f>) -> B,
    ) -> Result<B> {
        let offset = place.offset.ok_or_else(misused)?;
        Ok(self.for_each_element(place.binding, otherwise, |this, binding| {
            let (memory, bytes) = this.environment.buffer(binding, place.sharing);
            body(memory.limited(bytes), offset)
        }))
    }

    pub fn load_buffer(&mut self, place: &BufferPlace<'f>, ty: &Type) -> Result<Vec<Word<'f>>> {
        self.in_buffer(place, self.zeros(ty)?, |memory, offset| {
            let load = |run: &[(u32, Kind)]| match run[0] {
                (start, Kind::Half) => vec![memory.load_unit(offset + start, Unit::Half).half_to_f32().word()],
                (start, _) => {
                    let words = memory.load_words(offset + start, run.len() as u32);
                    words.into_iter().zip(run).map(|(bits, &(_, kind))| from_bits(bits, kind)).collect()
                }
            };
            runs(&place.scalars(ty)).flat_map(load).collect()
        })
    }

    pub fn store_buffer(&mut self, place: &BufferPlace<'f>, ty: &Type, mut words: &[Word<'f>]) -> Result<()> {
        if place.sharing == Sharing::Constant {
            return Err(misused());
        }
        let store = |memory: Memory<'f>, offset: U32<'f>| {
            for run in runs(&place.scalars(ty)) {
                let (some, rest) = words.split_at(run.len());
                match run[0] {
                    (start, Kind::Half) => {
                        memory.store_unit(offset + start, Unit::Half, some[0].typed::<f32>().to_half())
                    }
                    (start, _) => {
                        memory.store_words(offset + start, &Vec::from_iter(some.iter().copied().map(to_bits)))
                    }
                }
                words = rest;
            }
        };
        self.unless_helper((), |this| this.in_buffer(place, (), store))
    }

    pub fn array_length(&mut self, instruction: &Instruction) -> Result<()> {
        let array = self.step(self.pointer(instruction.arg(0)?)?, self.f.constant(instruction.arg(1)?))?;
        let (Target::Buffer(place), Form::Sequence { sequence: Sequence::Array { stride }, .. }) =
            (&array.target, &array.ty.form)
        else {
            return Err(instruction.mismatch());
        };
        let start = place.offset.ok_or_else(misused)?;
        let length = self.for_each_element(place.binding, self.f.constant(0), |this, binding| {
            (this.environment.buffer(binding, place.sharing).1.max(start) - start) / *stride
        });
        self.define(instruction, vec![length.word()])
    }

    pub fn atomic(&mut self, instruction: &Instruction) -> Result<()> {
        let (f, pointer) = (self.f, self.pointer(instruction.arg(0)?)?);
        if pointer.ty.scalars != 1 || pointer.ty.kind == Kind::Half {
            return Err(instruction.mismatch());
        }
        let (zero, one) = (f.constant(0), f.constant(1));
        let mut operand = |at| {
            let value = self.value(instruction.arg(at)?)?;
            self.words_as(value, pointer.ty).map(|words| to_bits(words[0]))
        };
        let (op, value, comparand) = match instruction.op {
            Op::AtomicLoad => (Atomic::Or, zero, zero),
            Op::AtomicIIncrement => (Atomic::Add, one, zero),
            Op::AtomicIDecrement => (Atomic::Sub, one, zero),
            Op::AtomicCompareExchange => (Atomic::CompareExchange, operand(4)?, operand(5)?),
            op => (plain_atomic(op).ok_or_else(|| instruction.unsupported())?, operand(3)?, zero),
        };
        let apply = |memory: Memory<'f>, offset| match instruction.op {
            Op::AtomicLoad => memory.load(offset),
            _ => memory.atomic(op, offset, value, comparand),
        };
        let old = match &pointer.target {
            Target::Buffer(place) if instruction.op == Op::AtomicLoad => {
                self.in_buffer(&BufferPlace { sharing: Sharing::Volatile, ..*place }, zero, apply)?
            }
            Target::Buffer(place) if place.sharing == Sharing::Constant => return Err(misused()),
            Target::Buffer(place) => self.unless_helper(zero, |this| this.in_buffer(place, zero, apply))?,
            Target::Texel(texel) => {
                self.unless_helper(zero, |this| Ok(this.texel_atomic(texel, op, value, comparand)))?
            }
            Target::Flat(..) => self.workgroup_address(&pointer).map(|(memory, offset)| apply(memory, offset))?,
        };
        match instruction.op {
            Op::AtomicStore => Ok(()),
            _ => self.define(instruction, vec![from_bits(old, pointer.ty.kind)]),
        }
    }
}

fn plain_atomic(op: Op) -> Option<Atomic> {
    Some(match op {
        Op::AtomicStore | Op::AtomicExchange => Atomic::Exchange,
        Op::AtomicIAdd => Atomic::Add,
        Op::AtomicISub => Atomic::Sub,
        Op::AtomicSMin => Atomic::SMin,
        Op::AtomicUMin => Atomic::UMin,
        Op::AtomicSMax => Atomic::SMax,
        Op::AtomicUMax => Atomic::UMax,
        Op::AtomicAnd => Atomic::And,
        Op::AtomicOr => Atomic::Or,
        Op::AtomicXor => Atomic::Xor,
        _ => return None,
    })
}
