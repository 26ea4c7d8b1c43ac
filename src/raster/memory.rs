//! Asks for memory: from the caches before it is needed, and from the heap without aborting the host if there is none.

use crate::Error;

/// Makes room for `more` items. Every list that grows with a pass's work grows through this.
#[inline]
pub fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<(), Error> {
    list.try_reserve(more).map_err(|_| Error::OutOfMemory { bytes: (list.len() + more).saturating_mul(size_of::<T>()) })
}

/// Lengthens a list to at least `len` items.
pub fn lengthen<T: Default>(list: &mut Vec<T>, len: usize) -> Result<(), Error> {
    if let Some(more @ 1..) = len.checked_sub(list.len()) {
        reserve(list, more)?;
        list.resize_with(len, T::default);
    }
    Ok(())
}

pub fn prefetch<T>(value: *const T) {
    let start = value.cast::<i8>();
    for line in (0..size_of::<T>()).step_by(64).map(|offset| start.wrapping_add(offset)) {
        // SAFETY: a prefetch changes nothing, and every x86-64 CPU has it.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line);
        }
        // SAFETY: a prefetch changes nothing.
        #[cfg(target_arch = "aarch64")]
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
    }
}
