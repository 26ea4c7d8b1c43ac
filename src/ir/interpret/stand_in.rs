//! Runs an optimised routine in place of its machine code, on the same memory and to the same bits.
//!
//! That is much slower, and a call may be long. So one that runs out of time is taken back, for the machine
//! code to do again.

use super::Fault;
use super::machine::Machine;
use super::memory::Memory;
use super::program::Program;
use crate::ir::{Access, Binary, Op, Routine, Sharing, Stmt, Unit, Value};
use std::sync::Arc;
use std::time::Instant;

const STEPS_BETWEEN_LOOKS_AT_THE_CLOCK: u64 = 2048;
/// A call that stores more is given up, which bounds the memory that taking it back needs.
const MOST_NOTED: usize = 1 << 17;
const MOST_REGISTER_BYTES: usize = 16 << 20;

pub struct Interpreter {
    program: Program,
    /// Unless it may, doing a call again needs nothing taken back.
    reads_its_stores: bool,
}

impl Interpreter {
    /// Nothing if its registers would be huge, or if other threads may act on what it does before it ends, since that
    /// cannot be taken back.
    pub fn new(routine: Arc<Routine>) -> Option<Self> {
        let mut effects = Effects::default();
        effects.add(&routine);
        let Effects { synchronizes, loads_shared, stores_shared, loads_owned } = effects;
        if synchronizes || (loads_shared && stores_shared) {
            return None;
        }
        let program = Program::with_shapes(routine);
        // Programs work in place by binding one buffer twice, once as read-only.
        let reads_its_stores = loads_owned || stores_shared;
        (program.register_bytes() <= MOST_REGISTER_BYTES).then_some(Self { program, reads_its_stores })
    }

    pub fn scratch_bytes(&self) -> usize {
        self.program.routine.scratch_bytes as usize
    }

    /// Says whether the call is done. Otherwise it has to be made again from its start.
    ///
    /// # Safety
    ///
    /// `args` is what the routine was written for, all that it reaches through them is valid, and `scratch` has
    /// [`Self::scratch_bytes`].
    pub unsafe fn call(&self, args: *const u8, scratch: *mut u8, deadline: Option<Instant>) -> bool {
        let is_late = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let mut machine = Machine {
            scratch: scratch as u64,
            memory: Unchecked { overwritten: (self.reads_its_stores && deadline.is_some()).then(Vec::new) },
            steps: STEPS_BETWEEN_LOOKS_AT_THE_CLOCK,
            more_steps: &mut || if is_late() { 0 } else { STEPS_BETWEEN_LOOKS_AT_THE_CLOCK },
        };
        let is_done = machine.run(&self.program, args as u64).is_ok();
        if !is_done {
            machine.memory.restore();
        }
        is_done
    }
}

/// On memory other than scratch, in which each call starts afresh.
#[derive(Default)]
struct Effects {
    /// Through atomics or fences.
    synchronizes: bool,
    loads_shared: bool,
    stores_shared: bool,
    loads_owned: bool,
}

impl Effects {
    fn add(&mut self, routine: &Routine) {
        let lasts = |access: &Access| !is_in_scratch(routine, access.base);
        routine.walk(|stmt| match stmt {
            Stmt::Fence(_) => self.synchronizes = true,
            Stmt::Store { access, .. } if lasts(access) => {
                self.synchronizes |= access.sharing == Sharing::Volatile;
                self.stores_shared |= access.sharing == Sharing::Shared;
            }
            Stmt::Def(value) => match &routine[*value].op {
                Op::Load(access) if lasts(access) => match access.sharing {
                    Sharing::Constant => {}
                    Sharing::Owned | Sharing::Spare => self.loads_owned = true,
                    Sharing::Shared => self.loads_shared = true,
                    Sharing::Volatile => self.synchronizes = true,
                },
                Op::Atomic(_, access, ..) => self.synchronizes |= lasts(access),
                _ => {}
            },
            _ => {}
        });
        routine.others().into_iter().for_each(|other| self.add(other));
    }
}

fn is_in_scratch(routine: &Routine, address: Value) -> bool {
    match routine[address].op {
        Op::Scratch => true,
        Op::Binary(Binary::Add, base, _) => is_in_scratch(routine, base),
        _ => false,
    }
}

/// The process's memory. Only [`Interpreter::call`] makes one, whose caller vouches for every address.
struct Unchecked {
    /// What each store has replaced, if that is noted.
    overwritten: Option<Vec<(u64, Unit, u64)>>,
}

impl Unchecked {
    fn restore(&mut self) {
        for (address, unit, bits) in self.overwritten.take().into_iter().flatten().rev() {
            _ = self.store(address, unit, bits);
        }
    }
}

impl Memory for Unchecked {
    #[inline]
    fn load(&self, address: u64, unit: Unit) -> Result<u64, Fault> {
        // SAFETY: see the type.
        Ok(unsafe {
            match unit {
                Unit::Byte => (address as *const u8).read().into(),
                Unit::Half => (address as *const u16).read_unaligned().into(),
                Unit::Word => (address as *const u32).read_unaligned().into(),
                Unit::Long => (address as *const u64).read_unaligned(),
            }
        })
    }

    #[inline]
    fn store(&mut self, address: u64, unit: Unit, bits: u64) -> Result<(), Fault> {
        if self.overwritten.is_some() {
            let old = self.load(address, unit)?;
            let noted = self.overwritten.as_mut().filter(|noted| noted.len() < MOST_NOTED);
            noted.ok_or(Fault::OutOfSteps)?.push((address, unit, old));
        }
        // SAFETY: see the type.
        unsafe {
            match unit {
                Unit::Byte => (address as *mut u8).write(bits as u8),
                Unit::Half => (address as *mut u16).write_unaligned(bits as u16),
                Unit::Word => (address as *mut u32).write_unaligned(bits as u32),
                Unit::Long => (address as *mut u64).write_unaligned(bits),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Atomic, Builder, Memory};

    fn interpreter(body: impl for<'f> Fn(&'f Builder, Memory<'f>), sharing: Sharing) -> Option<Interpreter> {
        let routine = Builder::build("test", 8, |f| body(f, f.args().pointer(0).memory(sharing)));
        Interpreter::new(Arc::new(routine.optimize()))
    }

    #[test]
    fn a_call_that_runs_out_of_time_leaves_memory_as_it_was() {
        let counter = interpreter(
            |f, words| f.count(0, 10_000, 1, |_| words.store(f.lane() * 4, words.load::<u32>(f.lane() * 4) + 1)),
            Sharing::Owned,
        );
        let mut words = [7u32; 8];
        let args = words.as_mut_ptr();
        // SAFETY: the routine reaches eight words, and no scratch memory.
        let call = |deadline| unsafe {
            counter.as_ref().unwrap().call((&raw const args).cast(), [0; 64].as_mut_ptr(), deadline)
        };
        assert!(!call(Some(Instant::now())));
        assert!(call(None));
        assert_eq!(words, [10_007; 8]);
    }

    #[test]
    fn a_store_to_a_programs_buffer_is_taken_back_though_it_is_never_loaded() {
        let stores = |sharing| interpreter(|f, words| words.store(0, f.lane()), sharing).unwrap().reads_its_stores;
        assert_eq!([Sharing::Shared, Sharing::Owned].map(stores), [true, false]);
    }

    #[test]
    fn a_routine_that_signals_to_other_threads_is_not_interpreted() {
        let adds = interpreter(
            |f, words| _ = words.atomic::<u32>(Atomic::Add, f.lane() * 4, f.lane(), f.lane()),
            Sharing::Shared,
        );
        let copies = interpreter(|_, words| words.store(4, words.load::<u32>(0)), Sharing::Shared);
        assert!(adds.is_none() && copies.is_none());
    }
}
