//! The thread's floating-point mode, which a host program may have changed.

use std::arch::asm;

/// While this lives, the thread rounds to nearest, keeps denormals and traps nothing.
pub struct StandardFloats {
    previous: u64,
}

const STANDARD: u64 = if cfg!(target_arch = "x86_64") { 0x1F80 } else { 0 };

impl StandardFloats {
    pub fn enter() -> Self {
        Self { previous: replace(STANDARD) }
    }
}

impl Drop for StandardFloats {
    fn drop(&mut self) {
        replace(self.previous);
    }
}

#[cfg(target_arch = "x86_64")]
fn replace(mode: u64) -> u64 {
    let (mode, mut previous) = (mode as u32, 0u32);
    // SAFETY: the mode is the one that Rust assumes, or the one that the thread came with.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut previous, in(reg) &mode, options(nostack)) };
    previous.into()
}

#[cfg(target_arch = "aarch64")]
fn replace(mode: u64) -> u64 {
    let previous;
    // SAFETY: the mode is the one that Rust assumes, or the one that the thread came with.
    unsafe { asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) previous, in(reg) mode, options(nostack)) };
    previous
}
