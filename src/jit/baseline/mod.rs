//! The first tier: AVX2 code straight from the emitter, in a fiftieth to a hundredth of LLVM's time.
//!
//! Each operation becomes a few instructions on virtual registers ([`function`]). One pass backwards drops the unused
//! ones ([`liveness`]), and one forwards gives out real registers and encodes ([`allocator`]). Values stay in registers
//! between labels, and in the [`frame`] across them.
//!
//! ```text
//!  the mapping      │ constants │ subroutines │ the body │ the entry │
//!
//!  scratch memory   │ the routine's own │ arguments and results ← │ → stack slots │ each function's spills │
//!                                                            the frame pointer
//! ```

mod allocator;
mod arithmetic;
mod assembler;
mod conversions;
mod frame;
mod function;
mod instruction;
mod lanes;
mod liveness;
mod memory;
mod pool;
mod value;

use super::emit::CompilationUnit;
use super::{Architecture, Error, Target};
use crate::ir::Routine;
use assembler::Assembler;
use frame::Frame;
use function::Function;
use instruction::{Label, Listing};
use memmap2::{Mmap, MmapMut};
use pool::Pool;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

/// The lanes of a register.
const WIDTH: u32 = 8;

pub struct Output {
    pub pages: Mmap,
    /// From the start of the pages.
    pub entry: usize,
    pub scratch_bytes: u32,
}

/// What all the functions of one mapping share.
#[derive(Default)]
struct Module {
    pool: RefCell<Pool>,
    frame: RefCell<Frame>,
    labels: Cell<u32>,
}

/// Nothing unless the target has AVX2 and the routine fills its registers.
pub fn compile(target: &Target, routine: &Routine) -> Option<Result<Output, Error>> {
    let has_avx2 = target.architecture == Architecture::X86_64 && target.register_bits >= 32 * WIDTH;
    (has_avx2 && fills_registers(routine)).then(|| assemble(routine))
}

fn fills_registers(routine: &Routine) -> bool {
    routine.lanes >= WIDTH && routine.others().into_iter().all(|other| fills_registers(other))
}

fn assemble(routine: &Routine) -> Result<Output, Error> {
    let module = Module::default();
    let mut listings = Vec::new();
    let (body, own_bytes) = module.add_routine(routine, &mut listings);
    let mut frame = module.frame.into_inner();
    let mut assembler = Assembler::new(module.pool.into_inner(), module.labels.get());
    for listing in listings {
        allocator::encode(listing, &mut frame, &mut assembler);
    }
    let frame_pointer = own_bytes.saturating_add(frame.bytes_below());
    let entry = assembler.entry(body, frame_pointer);
    let bytes = assembler.finish();
    let map = || {
        let mut pages = MmapMut::map_anon(bytes.len())?;
        pages.copy_from_slice(&bytes);
        pages.make_exec()
    };
    let pages = map().map_err(|error| Error::Mapping(error.to_string()))?;
    Ok(Output { pages, entry, scratch_bytes: frame_pointer.saturating_add(frame.bytes_above()) })
}

impl Module {
    fn label(&self) -> Label {
        Label(self.labels.replace(self.labels.get() + 1))
    }

    /// Lists a routine's functions. Gives where its body starts, and the scratch memory that it needs for itself.
    fn add_routine(&self, routine: &Routine, listings: &mut Vec<Listing>) -> (Label, u32) {
        let add_other = |other: &Routine| (other.name, self.add_routine(other, listings).0);
        let others = FxHashMap::from_iter(routine.others().into_iter().map(|other| &**other).map(add_other));
        let unit = CompilationUnit::new(routine, 32 * WIDTH);
        let subroutines = Vec::from_iter(routine.subroutines.iter().map(|_| self.label()));
        for (subroutine, &start) in routine.subroutines.iter().zip(&subroutines) {
            let function = Function::new(self, start, &subroutines, &others);
            unit.emit_subroutine(subroutine, &function);
            listings.push(function.finish());
        }
        let start = self.label();
        let function = Function::new(self, start, &subroutines, &others);
        let scratch_bytes = unit.emit_body(&function);
        listings.push(function.finish());
        (start, scratch_bytes)
    }
}
