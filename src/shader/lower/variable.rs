//! Gives each variable a place: none if it never changes, registers if it is small, or else memory.

use super::Lowering;
use super::access::{Pointer, Register, Storage, Target};
use super::array::Array;
use super::primitive::PrimitivePlace;
use super::value::{Value, conform, constant_bits, data, inputs, to_stage};
use crate::ir::Word;
use crate::shader::error::{Result, invalid};
use crate::shader::operations::Operand;
use crate::shader::program::{Global, Home, MOST_ARGUMENT_SCALARS, Slot};
use crate::shader::spirv::{Id, Instruction, Type};
use crate::shader::{Outputs, limits};
use rspirv::spirv::{Op, StorageClass};
use std::cell::Cell;

/// Engines copy whole uniform blocks into variables. In registers, what is not read costs nothing, and the rest stays uniform.
const MOST_REGISTERS: u32 = 2048;

impl<'a, 'f> Lowering<'a, 'f> {
    pub fn declare_globals(&mut self) -> Result<()> {
        self.reserve_arrays()?;
        self.reserve_queries()?;
        for Global { id, ty, initializer, home } in &self.program.globals {
            let storage = match *home {
                Home::Private => {
                    self.declare_variable(*id, ty, *initializer)?;
                    continue;
                }
                Home::Buffer { resource, sharing } => {
                    self.name(*id, Value::Pointer(self.buffer_pointer(ty, resource, sharing)));
                    continue;
                }
                Home::Input(ref slots) => Storage::Values(inputs(ty, slots)?),
                Home::Output(_) => self.registers(self.zeros(ty)?),
                Home::Primitive(ref variable) => Storage::Primitive(PrimitivePlace::new(variable, ty)?),
                // Its initializer can only be zeros, which it has.
                Home::Workgroup { offset, bytes } => {
                    let target = Target::Buffer(self.workgroup_place(offset, bytes, self.f.constant(0)));
                    self.name(*id, Value::Pointer(Pointer { ty, target }));
                    continue;
                }
                Home::Payload => {
                    self.name(*id, Value::Pointer(self.payload_pointer(ty)));
                    continue;
                }
                Home::Handles { resource } => Storage::Handles { resource },
            };
            let pointer = Pointer::to(ty, storage);
            if let (Home::Output(_) | Home::Primitive(_), Some(initializer)) = (home, self.unless_null(*initializer)) {
                let words = self.words(initializer)?;
                match home {
                    Home::Primitive(variable) if variable.is_output => {
                        self.in_first_invocation(|this| this.store(&pointer, &words))?
                    }
                    _ => self.store(&pointer, &words)?,
                }
            }
            self.name(*id, Value::Pointer(pointer));
        }
        Ok(())
    }

    /// All copies of an inlined function share their memory, since only one runs at a time.
    fn reserve_arrays(&mut self) -> Result<()> {
        let mut bytes = 0;
        for variable in self.program.variables() {
            let Ok((StorageClass::Function | StorageClass::Private, ty)) = self.result_type(variable)?.pointee() else {
                continue;
            };
            limits::VALUE_SCALARS.check(ty.scalars as usize)?;
            let is_never_copied = variable.op == Op::FunctionParameter && ty.scalars > MOST_ARGUMENT_SCALARS;
            if (self.program.usage(variable.id).widely_indexed || ty.scalars > MOST_REGISTERS) && !is_never_copied {
                bytes += Array::bytes_for(ty);
                limits::PRIVATE_BYTES.check(bytes)?;
                self.arrays.insert(variable.id, Array::new(self.f, ty));
            }
        }
        Ok(())
    }

    fn unless_null(&self, initializer: Option<Id>) -> Option<Id> {
        initializer.filter(|&id| !self.program.module.constant(id).is_ok_and(|constant| constant.is_null()))
    }

    pub fn declare_local(&mut self, variable: &Instruction) -> Result<()> {
        let (_, ty) = self.result_type(variable)?.pointee()?;
        self.declare_variable(variable.id, ty, variable.args.get(1).copied())
    }

    fn declare_variable(&mut self, id: Id, ty: &'a Type, initializer: Option<Id>) -> Result<()> {
        if let Some(numbers) = self.query_numbers(id, ty) {
            return self.declare(id, ty, Some(numbers));
        }
        if self.program.usage(id).is_named_by_store() {
            self.name(id, Value::Pointer(Pointer::to(ty, Storage::Unset)));
            return Ok(());
        }
        let initial = self.unless_null(initializer).map(|id| self.value(id)).transpose()?;
        self.declare(id, ty, initial)
    }

    /// Makes `id` point to a new variable, which holds `initial` or zeros.
    pub fn declare(&mut self, id: Id, ty: &'a Type, initial: Option<Value<'a, 'f>>) -> Result<()> {
        let (changes, array) = (self.program.usage(id).changes, self.arrays.get(&id).copied());
        let pointer = match (initial, array) {
            (Some(Value::Deferred(pointer)), _) if !changes => pointer,
            (None, Some(array)) => {
                array.clear(self.f);
                Pointer::to(ty, Storage::Array(array))
            }
            (initial, _) => {
                let Operand { parts, .. } = match initial {
                    Some(value) => self.read(value)?,
                    None => data(ty, self.zeros(ty)?),
                };
                conform(ty, parts.iter().map(|part| part.ty()))?;
                match array {
                    _ if !changes && (array.is_none() || constant_bits(&parts).is_some()) => {
                        Pointer::to(ty, Storage::Values(parts))
                    }
                    Some(array) => {
                        for (index, word) in (0..).zip(self.resolve(&parts, None)?) {
                            array.initialize(self.f.constant(index), word);
                        }
                        Pointer::to(ty, Storage::Array(array))
                    }
                    None => {
                        let words = self.resolve(&parts, None)?;
                        Pointer::to(ty, self.registers(words))
                    }
                }
            }
        };
        self.name(id, Value::Pointer(pointer));
        self.spend(1)
    }

    fn registers(&self, words: Vec<Word<'f>>) -> Storage<'a, 'f> {
        let register = |word| Register { var: self.f.var(word), written: Cell::new(false) };
        Storage::Registers(words.into_iter().map(register).collect())
    }

    /// A built-in counts as written if some instruction stores to it.
    pub fn outputs(&self) -> Result<Outputs<'f>> {
        self.outputs_that(|is_written| is_written)
    }

    /// With the built-ins that `keeps` accepts, given whether something has stored to them so far.
    pub fn outputs_that(&self, keeps: fn(bool) -> bool) -> Result<Outputs<'f>> {
        let (mut varyings, mut built_ins) = (Vec::new(), Vec::<(_, Vec<_>, bool)>::new());
        for global in &self.program.globals {
            let Home::Output(slots) = &global.home else { continue };
            let registers = self.pointer(global.id)?.registers().ok_or_else(|| invalid("an output is lost"))?;
            let words = registers.iter().zip(global.ty.kinds()?).flat_map(|(Register { var, written }, kind)| {
                to_stage(var.get(), kind).into_iter().map(move |word| (word, written))
            });
            for (slot, (word, written)) in slots.iter().zip(words) {
                match (*slot, built_ins.last_mut()) {
                    (Slot::Varying(varying), _) => varyings.push((varying, word)),
                    (Slot::BuiltIn(_, 1.., _), Some((_, words, any_written))) => {
                        words.push(word);
                        *any_written |= written.get();
                    }
                    (Slot::BuiltIn(name, ..), _) => built_ins.push((name, vec![word], written.get())),
                    (Slot::Derived(..), _) => {}
                }
            }
        }
        varyings.sort_by_key(|(varying, _)| varying.order());
        let written =
            built_ins.into_iter().filter_map(|(name, words, written)| keeps(written).then_some((name, words)));
        Ok(Outputs {
            values: varyings.into_iter().map(|(_, word)| word).collect(),
            built_ins: written.collect(),
            kept: !self.discarded.get(),
        })
    }
}
