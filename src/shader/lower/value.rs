//! What ids stand for, and how they are read and defined.

use super::Lowering;
use super::access::Pointer;
use super::image::Handle;
use crate::ir::{self, Val, Word};
use crate::shader::error::{Result, invalid};
use crate::shader::math::{self, Signed, Unsigned};
use crate::shader::operations::{self, Arguments, Operand};
use crate::shader::program::Slot;
use crate::shader::spirv::{Id, Instruction, Kind, Type};
use crate::shader::{Place, ScalarType, Varying};
use std::rc::Rc;

#[derive(Clone)]
pub enum Value<'a, 'f> {
    /// Its scalars are as many, and of the kinds, that its type says.
    Data(Data<'a, 'f>),
    /// Something large that was loaded from constant memory. Only the parts that are used are read.
    Deferred(Pointer<'a, 'f>),
    Pointer(Pointer<'a, 'f>),
    Handle(Handle<'f>),
}

pub type Data<'a, 'f> = Operand<'a, Scalar<'a, 'f>>;

#[derive(Clone, Copy)]
pub enum Scalar<'a, 'f> {
    Word(Word<'f>),
    /// Asked for where it is used, so that it takes no register until then, and is not read at all if it is not.
    /// It has a slot for each of its words.
    Input(&'a [Slot], Kind),
}

impl Scalar<'_, '_> {
    pub fn ty(self) -> ir::Type {
        match self {
            Scalar::Word(word) => word.ty(),
            Scalar::Input(_, kind) => kind.ir(),
        }
    }
}

/// A word that the stage gave, in the shader's type.
pub fn from_stage(word: Word, kind: Kind) -> Word {
    operations::narrowed(word.with_type(kind.ir()), kind)
}

/// The same for a scalar of one word or two.
pub fn from_stage_words<'f>(words: &[Word<'f>], kind: Kind) -> Word<'f> {
    if let [word] = words {
        return from_stage(*word, kind);
    }
    let halves: Vec<_> = words.iter().map(|word| Unsigned::of(word.with_type(ir::Type::I32))).collect();
    from_stage(math::regroup_bits(&halves, 64)[0].word(), kind)
}

/// The 32-bit words that a scalar is for the stage.
pub fn to_stage(scalar: Word, kind: Kind) -> Vec<Word> {
    match Signed::new(scalar, kind.bits()) {
        _ if kind.bits() == 64 => {
            math::regroup_bits(&[Unsigned::of(scalar.bits())], 32).into_iter().map(Unsigned::word).collect()
        }
        Some(signed) if kind.scalar_type() == ScalarType::Signed => vec![signed.word()],
        _ => vec![scalar],
    }
}

/// The scalars of an input, which has these slots.
pub fn inputs<'a, 'f>(ty: &Type, mut slots: &'a [Slot]) -> Result<Rc<[Scalar<'a, 'f>]>> {
    let input = |kind: Kind| Some(Scalar::Input(slots.split_off(..kind.bits().div_ceil(32) as usize)?, kind));
    ty.kinds()?.into_iter().map(input).collect::<Option<_>>().ok_or_else(|| invalid("an input has too few words"))
}

/// Checks that scalars of these types make up a `ty`.
pub fn conform(ty: &Type, found: impl Iterator<Item = ir::Type>) -> Result<()> {
    let conforms = ty.kinds()?.into_iter().map(Kind::ir).eq(found);
    if conforms { Ok(()) } else { Err(invalid("a value does not have the type that it should")) }
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn result_type(&self, instruction: &Instruction) -> Result<&'a Type> {
        Ok(self.program.module.ty(instruction.ty)?)
    }

    pub fn zeros(&self, ty: &Type) -> Result<Vec<Word<'f>>> {
        Ok(ty.kinds()?.into_iter().map(|kind| self.f.word(kind.ir(), 0)).collect())
    }

    pub fn name(&mut self, id: Id, value: Value<'a, 'f>) {
        self.values.insert(id, value);
    }

    pub fn define(&mut self, instruction: &Instruction, words: Vec<Word<'f>>) -> Result<()> {
        self.define_scalars(instruction, words.into_iter().map(Scalar::Word).collect())
    }

    pub fn define_scalars(&mut self, instruction: &Instruction, parts: Vec<Scalar<'a, 'f>>) -> Result<()> {
        let ty = self.result_type(instruction)?;
        conform(ty, parts.iter().map(|part| part.ty())).map_err(|_| instruction.mismatch())?;
        self.name(instruction.id, Value::Data(Operand { ty, parts: parts.into() }));
        self.spend(ty.scalars as usize)
    }

    pub fn value(&mut self, id: Id) -> Result<Value<'a, 'f>> {
        if let Some(value) = self.values.get(&id) {
            return Ok(value.clone());
        }
        let constant = self.program.module.constant(id)?;
        let value = Value::Data(data(&constant.ty, constant.words(self.f)?));
        self.name(id, value.clone());
        self.spend(0).map(|()| value)
    }

    pub fn data(&mut self, id: Id) -> Result<Data<'a, 'f>> {
        let value = self.value(id)?;
        self.read(value)
    }

    pub fn read(&mut self, value: Value<'a, 'f>) -> Result<Data<'a, 'f>> {
        let data = match value {
            Value::Data(data) => data,
            Value::Deferred(pointer) => self.load(&pointer)?,
            Value::Pointer(pointer) => self.address_of(&pointer)?,
            Value::Handle(_) => return Err(invalid("an image or sampler is used as a number")),
        };
        self.spend(data.parts.len() / 4).map(|()| data)
    }

    pub fn words(&mut self, id: Id) -> Result<Vec<Word<'f>>> {
        let data = self.data(id)?;
        self.resolve(&data.parts, None)
    }

    /// The words of a value that must have the type `ty`.
    pub fn words_as(&mut self, value: Value<'a, 'f>, ty: &Type) -> Result<Vec<Word<'f>>> {
        let data = self.read(value)?;
        conform(ty, data.parts.iter().map(|part| part.ty()))?;
        self.resolve(&data.parts, None)
    }

    pub fn operands(&mut self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Operand<'a, Word<'f>>>> {
        let operand = |id| {
            let data = self.data(id)?;
            Ok(Operand { ty: data.ty, parts: self.resolve(&data.parts, None)?.into() })
        };
        ids.into_iter().take(4).map(operand).collect()
    }

    /// Defines the result of `instruction` as what `formula` makes of the values `ids`, narrowed to its type.
    pub fn define_by(
        &mut self,
        instruction: &Instruction,
        ids: impl IntoIterator<Item = Id>,
        formula: impl FnOnce(&Arguments<'_, 'f>) -> Result<Vec<Word<'f>>>,
    ) -> Result<()> {
        let operands = self.operands(ids)?;
        let words = self.remembered(instruction, &operands, || formula(&self.arguments(instruction, &operands)))?;
        self.define(instruction, operations::rounded(self.result_type(instruction)?, words)?)
    }

    pub fn arguments<'x>(
        &self,
        instruction: &'x Instruction,
        operands: &'x [Operand<'x, Word<'f>>],
    ) -> Arguments<'x, 'f> {
        let floats = self.program.floats.with(self.program.module.decorations(instruction.id).floats);
        Arguments { instruction, operands, floats }
    }

    /// At least `count` scalars of one type.
    pub fn vector<T: ir::Scalar>(&mut self, id: Id, count: usize) -> Result<Vec<Val<'f, T>>> {
        let values = operations::typed(&self.words(id)?).filter(|values| values.len() >= count);
        values.ok_or_else(|| invalid(format!("%{id} does not have the type that it should")))
    }

    pub fn scalar<T: ir::Scalar>(&mut self, id: Id) -> Result<Val<'f, T>> {
        Ok(self.vector(id, 1)?[0])
    }

    /// Asks the stage for the inputs among `parts`, interpolated at `place` if there is one.
    pub fn resolve(&mut self, parts: &[Scalar<'a, 'f>], place: Option<Place<'f>>) -> Result<Vec<Word<'f>>> {
        self.spend(parts.len())?;
        let resolve = |part: &Scalar<'a, 'f>| match *part {
            Scalar::Word(word) => Ok(word),
            Scalar::Input(slots, kind) => {
                let words = slots.iter().map(|&slot| self.slot_word(slot, place)).collect::<Result<Vec<_>>>()?;
                Ok(from_stage_words(&words, kind))
            }
        };
        parts.iter().map(resolve).collect()
    }

    fn slot_word(&mut self, slot: Slot, place: Option<Place<'f>>) -> Result<Word<'f>> {
        match slot {
            Slot::Varying(varying) => Ok(self.input(varying, place)),
            Slot::BuiltIn(name, at, _) => Ok(self.environment.built_in(name, at)),
            Slot::Derived(name, at) => self.derived_built_in(name, at),
        }
    }

    fn input(&mut self, varying: Varying, place: Option<Place<'f>>) -> Word<'f> {
        match (self.program.interface.inputs.iter().position(|&input| input == varying), place) {
            (Some(index), Some(place)) => self.environment.input_at(index, place),
            (Some(index), None) => self.environment.input(index),
            (None, _) => self.f.constant(0u32).word(),
        }
    }
}

/// The words must conform to the type.
pub fn data<'a, 'f>(ty: &'a Type, words: Vec<Word<'f>>) -> Data<'a, 'f> {
    Operand { ty, parts: words.into_iter().map(Scalar::Word).collect() }
}

/// Nothing unless all are constants that fit a word.
pub fn constant_bits(parts: &[Scalar]) -> Option<Vec<u32>> {
    let bits = |part: &Scalar| match *part {
        Scalar::Word(word) => word.as_constant().filter(|_| word.ty().bits() <= 32).map(|bits| bits as u32),
        Scalar::Input(..) => None,
    };
    parts.iter().map(bits).collect()
}
