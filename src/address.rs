//! How generated code follows a device address. Its high word is a buffer's place in a table, and its low word an offset.

use crate::ir::{Memory, Sharing, U32};

/// An entry has the host's address and the size.
const ENTRY_BYTES: u32 = 16;

#[derive(Clone, Copy)]
pub struct AddressTable<'f> {
    pub entries: Memory<'f>,
    pub bytes: U32<'f>,
}

impl<'f> AddressTable<'f> {
    /// A buffer's memory and size. Any number is safe.
    pub fn buffer(self, number: U32<'f>, sharing: Sharing) -> (Memory<'f>, U32<'f>) {
        let entry = self.entries.limited(self.bytes).load_words(number * ENTRY_BYTES, 3);
        let address = entry[0].widen() | entry[1].widen() << 32;
        // An access that is past its limit still reads at the base.
        (entry[2].eq(0).select(self.entries.address(), address).memory(sharing), entry[2])
    }
}
