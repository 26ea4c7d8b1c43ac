//! Calls, inlined or to a subroutine.
//!
//! A subroutine takes a copy of what a pointer points to, and gives it back if it changes it. Languages that compile
//! to SPIR-V keep the pointers that a function writes through apart, so no shader can tell.

use super::Lowering;
use super::access::{Pointer, Storage, Target, misused};
use super::image::Handle;
use super::value::{Value, data};
use crate::ir::{self, SubroutineId, Word};
use crate::shader::Binding;
use crate::shader::error::Result;
use crate::shader::program::Function;
use crate::shader::spirv::{Id, Instruction, Type};

/// What the calls that share a subroutine agree on.
#[derive(PartialEq, Eq, Hash)]
pub struct Variant {
    function: Id,
    /// The parameter, resource and element of each image and sampler.
    handles: Vec<(usize, usize, u32)>,
    /// For each word of the arguments, its bits if it is a constant that changes results: zero as a factor, or an
    /// exponent. A function then gives what it would if it were inlined.
    constants: Vec<Option<u64>>,
}

/// How one argument reaches a subroutine.
enum Passed<'a, 'f> {
    /// It is part of the variant.
    Fixed(Value<'a, 'f>),
    Copy(&'a Type),
    Through {
        pointer: Pointer<'a, 'f>,
        ty: &'a Type,
        changes: bool,
    },
}

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn call(&mut self, instruction: &Instruction) -> Result<()> {
        let id = instruction.arg(0)?;
        let function = self.program.functions.get(id)?;
        let arguments = instruction.rest(1).iter().map(|&id| self.value(id)).collect::<Result<Vec<_>>>()?;
        self.spend(arguments.len())?;
        if arguments.len() != function.parameters.len() {
            return Err(instruction.mismatch());
        }
        let is_shared = self.program.shared_calls.contains(&instruction.id);
        let result = match is_shared.then(|| self.variant(id, &arguments)).flatten() {
            Some(variant) => self.call_subroutine(variant, function, arguments)?,
            None => {
                function.parameters.iter().zip(arguments).for_each(|(&(id, _), value)| self.name(id, value));
                self.inline(function)?
            }
        };
        self.name(instruction.id, result);
        Ok(())
    }

    /// Nothing if an image or sampler is chosen at run time.
    fn variant(&mut self, function: Id, arguments: &[Value<'a, 'f>]) -> Option<Variant> {
        let mut fixed = Vec::new();
        for (at, argument) in arguments.iter().enumerate() {
            for Binding { resource, element } in self.handle_in(argument).into_iter().flat_map(Handle::bindings) {
                fixed.push((at, resource, element.as_constant()?));
            }
        }
        Some(Variant { function, handles: fixed, constants: Vec::new() })
    }

    fn handle_in(&mut self, argument: &Value<'a, 'f>) -> Option<Handle<'f>> {
        match argument {
            Value::Handle(handle) => Some(*handle),
            Value::Pointer(pointer @ Pointer { target: Target::Flat(Storage::Handles { .. }, _), .. }) => {
                let handle = self.load_or_defer(pointer.clone()).ok()?;
                self.handle_in(&handle)
            }
            _ => None,
        }
    }

    fn call_subroutine(
        &mut self,
        mut variant: Variant,
        function: &'a Function,
        arguments: Vec<Value<'a, 'f>>,
    ) -> Result<Value<'a, 'f>> {
        let (module, mut passing, mut words) = (&self.program.module, Vec::new(), Vec::new());
        for (&(id, ty), argument) in function.parameters.iter().zip(arguments) {
            let ty: &Type = module.ty(ty)?;
            passing.push(match (ty.pointee(), argument) {
                (_, argument) if self.handle_in(&argument).is_some() => Passed::Fixed(argument),
                (Ok((_, ty)), Value::Pointer(pointer)) => {
                    words.extend(self.words_as(Value::Deferred(pointer.clone()), ty)?);
                    Passed::Through { pointer, ty, changes: self.program.usage(id).changes }
                }
                (Ok(_), _) => return Err(misused()),
                (Err(_), argument) => {
                    words.extend(self.words_as(argument, ty)?);
                    Passed::Copy(ty)
                }
            });
            let matters = |word: &Word, bits| {
                !self.program.usage(id).changes
                    && (self.program.exponents.contains(&id) || (word.ty() == ir::Type::F32 && bits == 0))
            };
            let new = &words[variant.constants.len()..];
            variant.constants.extend(new.iter().map(|word| word.as_constant().filter(|&bits| matters(word, bits))));
        }
        let subroutine = match self.subroutines.get(&variant) {
            Some(&subroutine) => subroutine,
            None => self.subroutine(function, &passing, &words, &variant.constants)?,
        };
        self.subroutines.insert(variant, subroutine);
        let mut results = self.f.call(subroutine, &words).into_iter();
        let mut take = |ty: &Type| Vec::from_iter(results.by_ref().take(ty.scalars as usize));
        let ty = module.ty(function.result_type)?;
        let result = data(ty, take(ty));
        for passed in &passing {
            if let Passed::Through { pointer, ty, changes: true } = passed {
                self.store(pointer, &take(ty))?;
            }
        }
        if function.effects.discards {
            self.stop_discarded();
        }
        Ok(Value::Data(result))
    }

    fn subroutine(
        &mut self,
        function: &'a Function,
        passing: &[Passed<'a, 'f>],
        words: &[Word],
        constants: &[Option<u64>],
    ) -> Result<SubroutineId> {
        let (f, mut failure) = (self.f, Ok(()));
        let subroutine = f.subroutine(&Vec::from_iter(words.iter().map(|word| word.ty())), |parameters| {
            let known = |(word, bits): (Word<'f>, &Option<u64>)| bits.map_or(word, |bits| word.with_bits(bits));
            self.subroutine_body(function, passing, parameters.into_iter().zip(constants).map(known).collect())
                .map_err(|error| failure = Err(error))
                .unwrap_or_default()
        });
        failure.map(|()| subroutine)
    }

    /// Gives the function's result, followed by what its pointers point to where that changes.
    fn subroutine_body(
        &mut self,
        function: &'a Function,
        passing: &[Passed<'a, 'f>],
        parameters: Vec<Word<'f>>,
    ) -> Result<Vec<Word<'f>>> {
        let (mut parameters, mut changed) = (parameters.into_iter(), Vec::new());
        let mut take = |ty: &'a Type| Value::Data(data(ty, parameters.by_ref().take(ty.scalars as usize).collect()));
        for (&(id, _), passed) in function.parameters.iter().zip(passing) {
            match *passed {
                Passed::Fixed(ref value) => self.name(id, value.clone()),
                Passed::Copy(ty) => self.name(id, take(ty)),
                Passed::Through { ty, changes, .. } => {
                    self.declare(id, ty, Some(take(ty)))?;
                    changed.extend(changes.then_some(self.pointer(id)?));
                }
            }
        }
        let ty = self.program.module.ty(function.result_type)?;
        let result = self.f.var(self.zeros(ty)?);
        self.until_stopped(|this| {
            let value = this.inline(function)?;
            this.words_as(value, ty).map(|words| result.set(words))
        })?;
        let mut results = result.get();
        for pointer in changed {
            results.extend(self.words_as(Value::Deferred(pointer.clone()), pointer.ty)?);
        }
        Ok(results)
    }
}
