//! Asks for memory before it is needed.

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
