//! Pointers, loads and stores. No index can lead outside its variable.

use super::Lowering;
use super::array::Array;
use super::buffer::{BufferPlace, Region};
use super::image::{Handle, TexelPlace};
use super::primitive::PrimitivePlace;
use super::value::{Data, Scalar, Value, conform, constant_bits, data};
use crate::ir::{Bool, Builder, U32, Var, Word};
use crate::shader::error::{Error, Result, invalid};
use crate::shader::math::Signed;
use crate::shader::operations::{Operand, from_bits};
use crate::shader::spirv::{Form, Id, Instruction, Type, no_such_part};
use crate::shader::{Binding, Place, Stage};
use rspirv::spirv::{GlslStd450Op, MemoryAccess, Op};
use std::cell::Cell;
use std::rc::Rc;

/// Past this many choices, a load from a table beats selecting among constants.
const MOST_SELECTED_CONSTANTS: u32 = 8;

#[derive(Clone)]
pub struct Pointer<'a, 'f> {
    pub ty: &'a Type,
    pub target: Target<'a, 'f>,
}

#[derive(Clone)]
pub enum Target<'a, 'f> {
    /// Within a list of scalars.
    Flat(Storage<'a, 'f>, Index<'f>),
    Buffer(BufferPlace<'f>),
    Texel(Rc<TexelPlace<'f>>),
}

#[derive(Clone)]
pub enum Storage<'a, 'f> {
    /// Its one store is yet to come.
    Unset,
    /// It never changes.
    Values(Rc<[Scalar<'a, 'f>]>),
    Registers(Rc<[Register<'f>]>),
    Array(Array<'f>),
    Primitive(PrimitivePlace<'a, 'f>),
    Handles {
        resource: usize,
    },
}

pub struct Register<'f> {
    pub var: Var<'f, Word<'f>>,
    pub written: Cell<bool>,
}

/// The number of a scalar: `first`, plus a term for each index that is not a constant.
#[derive(Clone, Default)]
pub struct Index<'f> {
    first: u32,
    terms: Vec<Term<'f>>,
}

#[derive(Clone, Copy)]
struct Term<'f> {
    index: U32<'f>,
    stride: u32,
    count: u32,
}

impl<'a, 'f> Pointer<'a, 'f> {
    pub fn to(ty: &'a Type, storage: Storage<'a, 'f>) -> Self {
        Pointer { ty, target: Target::Flat(storage, Index::default()) }
    }

    /// An index that stays in the array, if that is in a variable. wgpu's back ends all do this, though WGSL leaves it open.
    fn clamp(&self, index: U32<'f>) -> U32<'f> {
        let is_variable = matches!(
            self.target,
            Target::Flat(Storage::Values(_) | Storage::Registers(_) | Storage::Array(_), _)
                | Target::Buffer(BufferPlace { region: Region::Workgroup { .. }, .. })
        );
        match self.ty.form {
            Form::Sequence { count: count @ 1.., .. } if is_variable => index.min(count - 1),
            _ => index,
        }
    }

    pub fn registers(self) -> Option<Rc<[Register<'f>]>> {
        if let Target::Flat(Storage::Registers(registers), _) = self.target { Some(registers) } else { None }
    }
}

impl<'f> Index<'f> {
    /// The number times `scale`. Where a term is out of range, so may the result be.
    fn scaled(&self, f: &'f Builder, scale: u32) -> U32<'f> {
        let terms = self.terms.iter().map(|term| term.index * term.stride.wrapping_mul(scale));
        terms.fold(f.constant(0u32), |sum, term| sum + term) + self.first.wrapping_mul(scale)
    }

    /// Each number that it may be, lowest first, with the condition for that.
    pub fn choices(&self, f: &'f Builder) -> Vec<(usize, Bool<'f>)> {
        let mut choices = vec![(self.first as usize, f.constant(true))];
        for term in &self.terms {
            let expand = |(first, holds): (usize, Bool<'f>)| {
                (0..term.count).map(move |at| (first + (at * term.stride) as usize, holds & term.index.eq(at)))
            };
            choices = choices.into_iter().flat_map(expand).collect();
        }
        choices
    }
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn pointer(&self, id: Id) -> Result<Pointer<'a, 'f>> {
        match self.values.get(&id) {
            Some(Value::Pointer(pointer)) => Ok(pointer.clone()),
            Some(Value::Data(address)) => self.pointer_from(id, &address.parts),
            None if self.program.module.is_constant(id) => {
                let null = self.program.module.constant(id)?.words(self.f)?;
                self.pointer_from(id, &Vec::from_iter(null.into_iter().map(Scalar::Word)))
            }
            _ => Err(invalid(format!("%{id} is not a pointer into a variable"))),
        }
    }

    pub fn access_chain(&mut self, instruction: &Instruction) -> Result<()> {
        let base = instruction.arg(0)?;
        let (mut pointer, indices) = match instruction.op {
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let elements = self.index(instruction.arg(1)?)?;
                (self.neighbour(base, elements)?, instruction.rest(2))
            }
            _ => (self.pointer(base)?, instruction.rest(1)),
        };
        for &index in indices {
            let index = self.index(index)?;
            self.check_index(pointer.ty, index);
            let index = if self.program.module.is_wgsl { pointer.clamp(index) } else { index };
            pointer = self.step(pointer, index)?;
        }
        self.name(instruction.id, Value::Pointer(pointer));
        Ok(())
    }

    /// An integer of any size, as a word.
    pub fn index(&mut self, id: Id) -> Result<U32<'f>> {
        let Operand { ty, parts } = self.data(id)?;
        let index = self.resolve(&parts, None)?.first().and_then(|&word| Signed::new(word, ty.kind.bits()));
        Ok(index.ok_or_else(|| invalid(format!("%{id} is not an integer")))?.resized(32).word().typed())
    }

    /// The pointer to a member or element.
    pub fn step(&self, Pointer { ty, target }: Pointer<'a, 'f>, index: U32<'f>) -> Result<Pointer<'a, 'f>> {
        let (child, offset) = match (&ty.form, index.as_constant()) {
            (_, Some(index)) => ty.child(index)?,
            (Form::Sequence { .. }, None) => ty.child(0)?,
            _ => return Err(no_such_part()),
        };
        let target = match target {
            Target::Flat(Storage::Primitive(place), start) if place.vertices_to_choose().is_some() => {
                Target::Flat(Storage::Primitive(place.of_vertex(index)), start)
            }
            Target::Flat(storage, Index { first, mut terms }) => {
                if index.as_constant().is_none() && ty.scalars > child.scalars {
                    terms.push(Term { index, stride: child.scalars, count: ty.scalars / child.scalars });
                }
                Target::Flat(storage, Index { first: first.saturating_add(offset), terms })
            }
            Target::Buffer(place) => Target::Buffer(place.step(ty, index)?),
            Target::Texel(_) => return Err(no_such_part()),
        };
        Ok(Pointer { ty: child, target })
    }

    pub fn load_or_store(&mut self, instruction: &Instruction) -> Result<()> {
        let (id, pointer) = (instruction.arg(0)?, self.pointer(instruction.arg(0)?)?);
        let value = match instruction.op {
            Op::Load => {
                let pointer = with_access(pointer, instruction.rest(1));
                return self.load_or_defer(pointer).map(|value| self.name(instruction.id, value));
            }
            Op::Store => self.value(instruction.arg(1)?)?,
            _ => self.load_or_defer(with_access(self.pointer(instruction.arg(1)?)?, instruction.rest(2)))?,
        };
        if self.program.usage(id).is_named_by_store() {
            return self.declare(id, pointer.ty, Some(value));
        }
        let words = self.words_as(value, pointer.ty)?;
        self.store(&pointer, &words)
    }

    pub fn load_or_defer(&mut self, pointer: Pointer<'a, 'f>) -> Result<Value<'a, 'f>> {
        match &pointer.target {
            Target::Flat(Storage::Handles { resource }, index)
                if matches!(pointer.ty.form, Form::AccelerationStructure) =>
            {
                Ok(self.load_structure(pointer.ty, *resource, index.scaled(self.f, 1) / pointer.ty.scalars))
            }
            Target::Flat(Storage::Handles { resource }, index) => {
                let binding = Binding { resource: *resource, element: index.scaled(self.f, 1) };
                Handle::new(pointer.ty, binding).map(Value::Handle)
            }
            Target::Buffer(place) if place.is_worth_deferring(pointer.ty) => Ok(Value::Deferred(pointer)),
            _ => self.load(&pointer).map(Value::Data),
        }
    }

    pub fn load(&mut self, pointer: &Pointer<'a, 'f>) -> Result<Data<'a, 'f>> {
        let (f, ty, kinds) = (self.f, pointer.ty, pointer.ty.kinds()?);
        self.spend(kinds.len() / 4)?;
        let (storage, index) = match &pointer.target {
            Target::Flat(storage, index) => (storage, index),
            Target::Buffer(place) => return Ok(data(ty, self.load_buffer(place, ty)?)),
            Target::Texel(_) => return Err(misused()),
        };
        let (count, choices) = (ty.scalars, index.terms.iter().fold(1, |all, term| term.count.saturating_mul(all)));
        let words = match storage {
            Storage::Values(parts) if index.terms.is_empty() => {
                let is_whole = parts.len() == kinds.len();
                let parts = if is_whole { parts.clone() } else { parts[index.first as usize..][..kinds.len()].into() };
                return Ok(Operand { ty, parts });
            }
            Storage::Values(parts) => {
                self.spend(parts.len() / 4)?;
                let Some(table) = constant_bits(parts).filter(|_| choices > MOST_SELECTED_CONSTANTS) else {
                    return self.select(ty, index, |this, first| this.resolve(&parts[first..][..kinds.len()], None));
                };
                let last = table.len() as u32 - count;
                let words = f.table(table).load_words(index.scaled(f, 1).min(last) * 4, count);
                words.into_iter().zip(kinds).map(|(bits, kind)| from_bits(bits.word(), kind.widened())).collect()
            }
            Storage::Registers(registers) => {
                let get =
                    |first: usize| registers[first..][..kinds.len()].iter().map(|found| found.var.get()).collect();
                return self.select(ty, index, |_, first| Ok(get(first)));
            }
            Storage::Array(array) => {
                let first = array.start(index.scaled(f, 1), count);
                (0..).zip(kinds).map(|(at, kind)| array.get(first + at, kind)).collect()
            }
            Storage::Primitive(place) => return self.load_primitive(*place, index, ty),
            Storage::Unset | Storage::Handles { .. } => return Err(misused()),
        };
        Ok(data(ty, words))
    }

    /// Reads each place that the index may lead to, and picks one. An index out of range picks the first.
    pub fn select(
        &mut self,
        ty: &'a Type,
        index: &Index<'f>,
        mut read: impl FnMut(&mut Self, usize) -> Result<Vec<Word<'f>>>,
    ) -> Result<Data<'a, 'f>> {
        let mut picked = read(self, index.first as usize)?;
        if !index.terms.is_empty() {
            for (first, holds) in index.choices(self.f).into_iter().skip(1) {
                picked = holds.pick(read(self, first)?, picked);
            }
        }
        Ok(data(ty, picked))
    }

    pub fn store(&mut self, pointer: &Pointer<'a, 'f>, words: &[Word<'f>]) -> Result<()> {
        conform(pointer.ty, words.iter().map(|word| word.ty()))?;
        match &pointer.target {
            Target::Flat(Storage::Registers(registers), index) => {
                for (first, holds) in index.choices(self.f) {
                    for (Register { var, written }, &word) in registers[first..].iter().zip(words) {
                        var.set(if index.terms.is_empty() { word } else { holds.pick(word, var.get()) });
                        written.set(true);
                    }
                }
            }
            Target::Flat(Storage::Array(array), index) => {
                let first = array.start(index.scaled(self.f, 1), words.len() as u32);
                (0..).zip(words).for_each(|(at, &word)| array.set(first + at, word));
            }
            Target::Flat(Storage::Primitive(place), index) => self.store_primitive(*place, index, words)?,
            Target::Buffer(place) => self.store_buffer(place, pointer.ty, words)?,
            _ => return Err(misused()),
        }
        Ok(())
    }

    pub fn interpolate(&mut self, instruction: &Instruction, function: GlslStd450Op) -> Result<()> {
        let Pointer { ty, target } = self.pointer(instruction.arg(2)?)?;
        let (Target::Flat(Storage::Values(parts), index), Stage::Fragment) = (target, self.program.stage) else {
            return Err(misused());
        };
        let place = match function {
            GlslStd450Op::InterpolateAtCentroid => Place::Centroid,
            GlslStd450Op::InterpolateAtSample => Place::Sample(self.scalar(instruction.arg(3)?)?),
            _ => self.vector(instruction.arg(3)?, 2).map(|offset| Place::Offset([offset[0], offset[1]]))?,
        };
        let read = |this: &mut Self, first: usize| this.resolve(&parts[first..][..ty.scalars as usize], Some(place));
        let picked = self.select(ty, &index, read)?;
        self.define_scalars(instruction, picked.parts.to_vec())
    }
}

/// Applies the memory operands of a load. The rest are hints, or ask for what every access does: stores reach memory in
/// their order, and caches are coherent.
pub fn with_access<'a, 'f>(pointer: Pointer<'a, 'f>, operands: &[u32]) -> Pointer<'a, 'f> {
    let access = MemoryAccess::from_bits_retain(operands.first().copied().unwrap_or(0));
    match pointer.target {
        Target::Buffer(place) if access.intersects(MemoryAccess::VOLATILE | MemoryAccess::MAKE_POINTER_VISIBLE) => {
            Pointer { target: Target::Buffer(place.volatile()), ..pointer }
        }
        _ => pointer,
    }
}

pub fn misused() -> Error {
    invalid("a variable is used in a way that its storage class does not allow")
}
