//! Makes running out of memory an error like any other, where Rust, C++ and the picture decoders would abort or panic.

use std::alloc::{GlobalAlloc, Layout, System};

use nagapipe::internal::device::Error;

use crate::report;

struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

fn checked(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        report::fatal(std::io::stderr().lock(), Error::OutOfMemory { bytes });
    }
    block
}

unsafe extern "C" {
    /// C++'s `std::set_new_handler`.
    #[link_name = "_ZSt15set_new_handlerPFvvE"]
    safe fn set_new_handler(handler: extern "C" fn()) -> Option<extern "C" fn()>;
}

/// Covers glslang and LLVM too, whose exceptions could not unwind through Rust.
pub fn report_for_cpp() {
    extern "C" fn exhausted() {
        report::fatal(std::io::stderr().lock(), "out of memory while compiling a shader");
    }
    set_new_handler(exhausted);
}

// SAFETY: each call goes to the system's allocator as it came, and none unwinds.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        checked(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}
