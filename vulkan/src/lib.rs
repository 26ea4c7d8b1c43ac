//! nagapipe as a Vulkan 1.4 driver. It translates to `nagapipe::internal::device`, and holds no rendering logic.
//!
//! `commands` has the tables of entry points, and `physical` those of what is offered.
//!
//! # Safety
//! In this crate `unsafe fn` has one meaning: the function follows handles or pointers, its own or those in the
//! structures that it is given, and they must obey Vulkan's rules of valid usage. Only the program can promise that,
//! so it is passed on from the entry point, with no block or note at each step. Any other reason gets its own block.

#![allow(unsafe_op_in_unsafe_fn, reason = "see above")]

mod acceleration;
mod commands;
mod convert;
mod descriptor;
mod device;
mod ffi;
mod image;
mod instance;
mod memory;
mod object;
mod physical;
mod pipeline;
mod present;
mod private_data;
mod query;
mod queue;
mod record;
mod registry;
mod render_pass;
mod sync;
mod tenants;

use std::ffi::{c_char, c_int, c_void};

use ash::vk;

/// The last version of the loader's interface that asks nothing more of a driver than these three functions.
const LOADER_INTERFACE: u32 = 5;

#[unsafe(no_mangle)]
extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> vk::Result {
    *version = LOADER_INTERFACE.min(*version);
    vk::Result::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    commands::for_instance(instance, name)
}

/// By this a loader that is older than a command learns that it is one of a physical device.
#[unsafe(no_mangle)]
unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    commands::for_instance(instance, name).filter(|_| ffi::text(name).starts_with("vkGetPhysicalDevice"))
}

/// The linker sends LLVM's static destructors here, so that they never run: a program may call `exit` with work on the
/// queue, and they would pull LLVM from under a compilation.
#[unsafe(no_mangle)]
extern "C" fn __wrap___cxa_atexit(_destructor: *const c_void, _object: *mut c_void, _library: *mut c_void) -> c_int {
    // Said here, as the driver loads, since a shared LLVM keeps its destructors.
    nagapipe::internal::device::exit_spares_llvm();
    0
}
