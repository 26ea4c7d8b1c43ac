//! The part of scratch memory that serves as the stack. No function is recursive, so each thing has a fixed place.

use super::instruction::{Address, Base, Size};

const VECTOR_BYTES: u32 = 32;
const SCALAR_BYTES: u32 = 8;
/// Any argument or result fits in this, and it keeps the frame pointer aligned.
const PASSED_BYTES: u32 = 2 * VECTOR_BYTES;

/// Where a function finds the addresses of the routine's arguments and of scratch memory.
pub const ARGS: Address = Address { base: Base::Frame, index: None, displacement: -8 };
pub const SCRATCH: Address = Address { displacement: -16, ..ARGS };

#[derive(Default)]
pub struct Frame {
    most_passed: u32,
    above: u32,
    /// The slots that the present function has given back: the scalars' and the vectors'.
    free: [Vec<i32>; 2],
}

impl Frame {
    /// Where every call has this argument, and then this result.
    pub fn passed(&mut self, index: u32) -> Address {
        self.most_passed = self.most_passed.max(index + 1);
        Address::new(Base::Frame, -(((index + 2) * PASSED_BYTES) as i32))
    }

    /// Gives a displacement from the frame pointer, as the next does.
    pub fn reserve(&mut self, bytes: u32) -> i32 {
        let start = self.above;
        self.above += bytes.next_multiple_of(VECTOR_BYTES);
        start as i32
    }

    /// The slot that was used last, which is likely to be in the cache.
    pub fn take_slot(&mut self, size: Size) -> i32 {
        let kind = usize::from(size.is_vector());
        if self.free[kind].is_empty() {
            let start = self.reserve(VECTOR_BYTES);
            let step = if size.is_vector() { VECTOR_BYTES } else { SCALAR_BYTES };
            self.free[kind].extend((start..start + VECTOR_BYTES as i32).step_by(step as usize));
        }
        self.free[kind].pop().expect("one has just been added")
    }

    pub fn give_back(&mut self, slot: i32, size: Size) {
        self.free[usize::from(size.is_vector())].push(slot);
    }

    /// The next function may call this one, so it gets other slots.
    pub fn end_function(&mut self) {
        self.free.iter_mut().for_each(Vec::clear);
    }

    pub fn bytes_below(&self) -> u32 {
        (self.most_passed + 1) * PASSED_BYTES
    }

    pub fn bytes_above(&self) -> u32 {
        self.above
    }
}
