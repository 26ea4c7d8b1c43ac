//! The instructions whose results depend on their operands alone.

mod built_in;
mod instructions;

pub use built_in::built_in;
pub use instructions::compute;

use super::error::Result;
use super::math;
use super::spirv::{Instruction, Kind, Type};
use crate::ir::{self, Scalar, Val, Word};
use rspirv::spirv::Op;
use std::rc::Rc;

/// A value, as the list of its scalars.
#[derive(Clone)]
pub struct Operand<'m, T> {
    pub ty: &'m Type,
    pub parts: Rc<[T]>,
}

/// The result of an instruction that only moves scalars about, if it is one.
pub fn rearrange<T: Clone>(instruction: &Instruction, operands: &[Operand<T>]) -> Result<Option<Vec<T>>> {
    let all = || operands.iter().flat_map(|operand| operand.parts.iter().cloned());
    Ok(Some(match (instruction.op, operands) {
        (Op::CompositeConstruct | Op::CopyLogical, _) => all().collect(),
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

fn words<'f, T: Scalar>(values: impl IntoIterator<Item = Val<'f, T>>) -> Vec<Word<'f>> {
    values.into_iter().map(Val::word).collect()
}

/// Rounds what was computed in `f32` to the type of the result.
pub fn rounded<'f>(ty: &Type, mut words: Vec<Word<'f>>) -> Vec<Word<'f>> {
    for word in words.iter_mut().filter(|word| ty.kind == Kind::Half && word.ty() == ir::Type::F32) {
        *word = math::round_to_half(word.typed()).word();
    }
    words
}

/// An instruction's operands, whose types and sizes are checked as they are read.
pub struct Arguments<'a, 'f> {
    pub instruction: &'a Instruction,
    pub operands: &'a [Operand<'a, Word<'f>>],
}

/// Defines a method that applies a function to each component. A scalar among vectors counts for every component.
macro_rules! componentwise {
    ($($name:ident($($ty:ident $operand:ident $at:literal),*);)*) => {$(
        pub fn $name<$($ty: Scalar,)* R: Scalar>(
            &self,
            each: impl Fn($(Val<'f, $ty>),*) -> Val<'f, R>,
        ) -> Result<Vec<Word<'f>>> {
            $(let $operand = self.get::<$ty>($at)?;)*
            let count = 1usize$(.max($operand.len()))*;
            Ok(words((0..count).map(|at| each($($operand[at % $operand.len()]),*))))
        }
    )*};
}

impl<'f> Arguments<'_, 'f> {
    /// From 1 to 16 scalars.
    fn get<T: Scalar>(&self, at: usize) -> Result<Vec<Val<'f, T>>> {
        let operand = self.operands.get(at).filter(|operand| (1..=16).contains(&operand.parts.len()));
        operand.and_then(|operand| typed(&operand.parts)).ok_or_else(|| self.instruction.mismatch())
    }

    fn exactly<T: Scalar>(&self, at: usize, count: usize) -> Result<Vec<Val<'f, T>>> {
        let values = self.get(at)?;
        self.require(values.len() == count).map(|()| values)
    }

    fn scalar<T: Scalar>(&self, at: usize) -> Result<Val<'f, T>> {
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
