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
        // A larger number's offset would wrap around to a buffer's.
        let offset = number.min(u32::MAX / ENTRY_BYTES) * ENTRY_BYTES;
        let entry = self.entries.limited(self.bytes).load_words(offset, 3);
        let address = entry[0].widen() | entry[1].widen() << 32;
        // An access that is past its limit still reads at the base.
        (entry[2].eq(0).select(self.entries.address(), address).memory(sharing), entry[2])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Builder;

    #[test]
    fn a_number_past_the_table_does_not_wrap_around_to_a_buffer() {
        let routine = Builder::build("sizes", 4, |f| {
            let table = AddressTable { entries: f.args().at(16), bytes: f.constant(2 * ENTRY_BYTES) };
            let numbers = f.per_lane(|lane| [1, 2, 1 << 28 | 1, 1 << 31 | 1][lane as usize]);
            let (_, sizes) = table.buffer(numbers, Sharing::Constant);
            f.args().pointer(0).memory(Sharing::Owned).store(f.lane() * 4, sizes);
        });
        let mut sizes = [0u32; 4];
        let args = [[sizes.as_ptr() as u64, 0], [0, 0], [0x1000, 64]];
        routine.interpret(bytemuck::cast_slice(&args), &[], &mut [bytemuck::cast_slice_mut(&mut sizes)], 100).unwrap();
        assert_eq!(sizes, [64, 0, 0, 0]);
    }
}
