//! Buffer addresses. The high word of one is its buffer's place in a table of the device's, and the low word an offset.
//!
//! Shaders look each access up in the table and check it against the buffer's size, so no address is unsafe.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Runtime;
use crate::pipeline::resources::Slot;
use crate::resource::{BufferSlice, DescriptorArray, Resource};
use crate::{Error, limits};

#[derive(Default)]
pub struct AddressTable {
    /// The first is never used, so that a null pointer leads nowhere.
    buffers: OnceLock<Result<DescriptorArray, Error>>,
    indices: Mutex<Indices>,
}

#[derive(Default)]
struct Indices {
    last: u32,
    free: VecDeque<u32>,
}

/// A buffer's address, which leads to it until this is dropped.
pub struct BufferAddress {
    runtime: Arc<Runtime>,
    index: u32,
}

impl AddressTable {
    pub(super) fn slot(&self) -> Slot {
        match self.buffers.get() {
            Some(Ok(buffers)) => buffers.slot(),
            _ => Resource::Null.buffer_slot(0),
        }
    }

    fn buffers(&self) -> Result<&DescriptorArray, Error> {
        self.buffers.get_or_init(|| DescriptorArray::new(limits::ADDRESSED_BUFFERS + 1)).as_ref().map_err(Error::clone)
    }

    fn take_index(&self) -> Option<u32> {
        let mut indices = self.indices.lock();
        indices.free.pop_front().or_else(|| {
            (indices.last < limits::ADDRESSED_BUFFERS).then(|| {
                indices.last += 1;
                indices.last
            })
        })
    }
}

impl Runtime {
    /// The rest of a buffer, from a device address in it.
    pub fn addressed(&self, address: u64) -> Option<BufferSlice> {
        let buffers = self.addresses.buffers.get()?.as_ref().ok()?;
        buffers.with((address >> 32) as u32, |resource| match resource {
            Resource::Buffer(buffer) => Some(buffer.tail((address as u32).into())),
            _ => None,
        })
    }
}

impl BufferAddress {
    pub fn new(runtime: &Arc<Runtime>, buffer: BufferSlice) -> Result<Self, Error> {
        let buffers = runtime.addresses.buffers()?;
        let too_many = || Error::Unsupported(format!("more than {} buffers have addresses", limits::ADDRESSED_BUFFERS));
        let index = runtime.addresses.take_index().ok_or_else(too_many)?;
        buffers.replace(index, |_| Resource::Buffer(buffer));
        Ok(Self { runtime: runtime.clone(), index })
    }

    pub fn get(&self) -> u64 {
        u64::from(self.index) << 32
    }
}

impl Drop for BufferAddress {
    fn drop(&mut self) {
        let table = &self.runtime.addresses;
        let buffer = table.buffers().map(|buffers| buffers.replace(self.index, |_| Resource::Null));
        let runtime = Arc::downgrade(&self.runtime);
        let index = self.index;
        // A shader that has read the old size must not meet another buffer's address.
        self.runtime.retired.after_running_commands(move || {
            drop(buffer);
            if let Some(runtime) = runtime.upgrade() {
                runtime.addresses.indices.lock().free.push_back(index);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_and_its_address_outlive_the_commands_that_are_running() {
        let runtime = Arc::new(Runtime::new(&crate::Settings::default(), None).unwrap());
        let buffer = BufferSlice::allocate(4).unwrap();
        let address = || BufferAddress::new(&runtime, buffer.clone()).unwrap();
        let first = address();
        assert_eq!(first.get(), 1 << 32);
        runtime.retired.keep_during(|| {
            drop(first);
            assert_eq!(Arc::strong_count(buffer.memory()), 2);
            assert_eq!(address().get(), 2 << 32);
        });
        assert_eq!(Arc::strong_count(buffer.memory()), 1);
        assert_eq!(address().get(), 1 << 32);
    }
}
