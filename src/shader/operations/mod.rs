//! The instructions whose results depend on their operands alone.

mod built_in;
mod conversions;
mod instructions;

pub use built_in::built_in;
pub use conversions::{from_bits, reinterpret, to_bits};
pub use instructions::compute;

use super::error::Result;
use super::math::{Float, Int, Unsigned};
use super::spirv::{FloatControls, Instruction, Kind, Type};
use crate::ir::{self, Scalar, Unary, Val, Word};
use rspirv::spirv::Op;
use std::rc::Rc;

/// A value, as the list of its scalars.
#[derive(Clone)]
pub struct Operand<'m, T> {
    pub ty: &'m Type,
    pub parts: Rc<[T]>,
}

/// The result of an instruction that only moves scalars about, if it is one.
pub fn rearrange<T: Clone>(instruction: &Instruction, ty: &Type, operands: &[Operand<T>]) -> Result<Option<Vec<T>>> {
    let all = || operands.iter().flat_map(|operand| operand.parts.iter().cloned());
    Ok(Some(match (instruction.replicated_op(ty), operands) {
        (Op::CompositeConstruct | Op::CopyLogical, _) => all().collect(),
        (Op::CompositeConstructReplicateEXT, [part]) => {
            part.parts.iter().cloned().cycle().take(ty.kinds()?.len()).collect()
        }
        (Op::CompositeExtract, [whole]) => whole.parts[whole.ty.part(instruction.rest(1))?.1].to_vec(),
        (Op::CompositeInsert, [part, whole]) => {
            let mut parts = whole.parts.to_vec();
            parts.splice(whole.ty.part(instruction.rest(2))?.1, part.parts.iter().cloned());
            parts
        }
        (Op::VectorShuffle, _) => {
            let parts = Vec::from_iter(all());
            instruction.rest(2).iter().filter_map(|&at| parts.get(at as usize).or(parts.first()).cloned()).collect()
        }
        _ => return Ok(None),
    }))
}

/// The words as `T`s, if that is their type.
pub fn typed<'f, T: Scalar>(words: &[Word<'f>]) -> Option<Vec<Val<'f, T>>> {
    words.iter().map(|word| (word.ty() == T::TYPE).then(|| word.typed())).collect()
}

/// A scalar, as a formula takes and gives it. The type in the formula's signature says which kinds it is for.
pub trait Component<'f>: Copy {
    fn read(word: Word<'f>, kind: Kind, floats: FloatControls) -> Option<Self>;
    fn word(self) -> Word<'f>;
}

impl<'f, T: Scalar> Component<'f> for Val<'f, T> {
    fn read(word: Word<'f>, _: Kind, _: FloatControls) -> Option<Self> {
        (word.ty() == T::TYPE).then(|| word.typed())
    }

    fn word(self) -> Word<'f> {
        self.into()
    }
}

impl<'f> Component<'f> for Float<'f> {
    fn read(word: Word<'f>, _: Kind, floats: FloatControls) -> Option<Self> {
        Float::new(word, floats)
    }

    fn word(self) -> Word<'f> {
        Float::word(self)
    }
}

impl<'f, const S: bool> Component<'f> for Int<'f, S> {
    fn read(word: Word<'f>, kind: Kind, _: FloatControls) -> Option<Self> {
        Int::new(word, kind.bits())
    }

    fn word(self) -> Word<'f> {
        Int::word(self)
    }
}

impl<'f> Component<'f> for Word<'f> {
    fn read(word: Word<'f>, _: Kind, _: FloatControls) -> Option<Self> {
        Some(word)
    }

    fn word(self) -> Word<'f> {
        self
    }
}

fn words<'f>(values: impl IntoIterator<Item = impl Component<'f>>) -> Vec<Word<'f>> {
    values.into_iter().map(Component::word).collect()
}

/// Rounds or wraps what was computed in 32 bits to a kind that has fewer.
pub fn narrowed(word: Word, kind: Kind) -> Word {
    match word.ty() {
        ir::Type::F32 if kind == Kind::Half => word.unary(Unary::RoundToHalf),
        ir::Type::I32 if kind.bits() < 32 => Unsigned::of(word).resized(kind.bits()).word(),
        _ => word,
    }
}

/// Narrows each scalar of a result.
pub fn rounded<'f>(ty: &Type, mut words: Vec<Word<'f>>) -> Result<Vec<Word<'f>>> {
    words.iter_mut().zip(ty.kinds()?).for_each(|(word, kind)| *word = narrowed(*word, kind));
    Ok(words)
}

/// An instruction's operands, whose types and sizes are checked as they are read.
pub struct Arguments<'a, 'f> {
    pub instruction: &'a Instruction,
    pub operands: &'a [Operand<'a, Word<'f>>],
    pub floats: FloatControls,
}

/// Defines a method that applies a function to each component. A scalar among vectors counts for every component.
macro_rules! componentwise {
    ($($name:ident($($ty:ident $operand:ident $at:literal),*);)*) => {$(
        pub fn $name<$($ty: Component<'f>,)* R: Component<'f>>(
            &self,
            each: impl Fn($($ty),*) -> R,
        ) -> Result<Vec<Word<'f>>> {
            $(let $operand = self.get::<$ty>($at)?;)*
            let count = 1usize$(.max($operand.len()))*;
            Ok(words((0..count).map(|at| each($($operand[at % $operand.len()]),*))))
        }
    )*};
}

impl<'f> Arguments<'_, 'f> {
    /// From 1 to 32 scalars of one type. All of an instruction's floats have one size.
    fn get<T: Component<'f>>(&self, at: usize) -> Result<Vec<T>> {
        let operand = self.operands.get(at).filter(|operand| (1..=32).contains(&operand.parts.len()));
        let Operand { ty, parts } = operand.ok_or_else(|| self.instruction.mismatch())?;
        let own = ty.kind.ir();
        let mut others = self.operands.iter().map(|operand| operand.ty.kind.ir());
        self.require(!own.is_float() || others.all(|other| !other.is_float() || other == own))?;
        let read = |&word: &Word<'f>| T::read(word, ty.kind, self.floats).filter(|_| word.ty() == own);
        parts.iter().map(read).collect::<Option<_>>().ok_or_else(|| self.instruction.mismatch())
    }

    fn exactly<T: Component<'f>>(&self, at: usize, count: usize) -> Result<Vec<T>> {
        let values = self.get(at)?;
        self.require(values.len() == count).map(|()| values)
    }

    fn scalar<T: Component<'f>>(&self, at: usize) -> Result<T> {
        Ok(self.exactly(at, 1)?[0])
    }

    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.instruction.mismatch()) }
    }

    componentwise! {
        one(A a 0);
        two(A a 0, B b 1);
        three(A a 0, B b 1, C c 2);
        four(A a 0, B b 1, C c 2, D d 3);
    }
}
