//! Predicates in memory, for conditional rendering.

use super::BufferSlice;

/// That a `u32` is not zero when the command runs or, inverted, that it is.
#[derive(Clone, Debug)]
pub struct Condition {
    pub value: BufferSlice,
    pub inverted: bool,
}

impl Condition {
    pub fn holds(&self) -> bool {
        (self.value.read(0) != Some(0u32)) != self.inverted
    }
}
