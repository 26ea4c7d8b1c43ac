//! Copies that the calling thread makes at once, between textures and the program's own memory.

use super::TextureRegion;
use super::copy::{Blocks, Rows};
use crate::Error;

/// Rows of blocks in the program's memory. Pitches are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct HostRows {
    pub start: *mut u8,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl TextureRegion {
    /// # Safety
    /// `source` must hold all of the region's rows.
    pub unsafe fn write_now(&self, source: HostRows) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        Blocks::of(self).map_or(Ok(()), |blocks| blocks.upload(None, unsafe { Rows::unchecked(source) }))
    }

    /// # Safety
    /// `target` must have room for all of the region's rows.
    pub unsafe fn read_now(&self, target: HostRows) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        Blocks::of(self).map_or(Ok(()), |blocks| blocks.download(None, unsafe { Rows::unchecked(target) }))
    }

    pub fn copy_now(&self, target: &Self) -> Result<(), Error> {
        Blocks::of(self).map_or(Ok(()), |blocks| blocks.copy_to(None, target))
    }
}
