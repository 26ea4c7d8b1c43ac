//! Turns plain Rust functions into Vulkan entry points, and the program's pointers into references.
//!
//! Each `unsafe fn` here asks that its pointers be null or valid, unshared where they are written, and that what it
//! returns is not kept past the Vulkan call.

use std::{
    borrow::Cow,
    ffi::{CStr, c_char, c_void},
    iter, mem,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicU64, Ordering},
};

use ash::vk;
use nagapipe::internal::device;

/// `Err` holds any status but `SUCCESS`, including those that are not failures.
pub type Result<T = ()> = std::result::Result<T, vk::Result>;

/// Ignored: the driver's memory comes from the process's heap.
pub type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// Logs the cause, for which Vulkan has no room, and gives `status` unless memory ran out.
pub fn failure(status: vk::Result) -> impl Fn(device::Error) -> vk::Result {
    move |error| {
        log::error!("{error}");
        match error {
            device::Error::OutOfMemory { .. } => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            _ => status,
        }
    }
}

pub unsafe fn optional<'a, T>(pointer: *const T) -> Option<&'a T> {
    pointer.as_ref()
}

pub unsafe fn required<'a, T>(pointer: *const T) -> &'a T {
    optional(pointer).expect("Vulkan requires this pointer")
}

/// An array, which is empty if the pointer is null.
pub unsafe fn slice<'a, T>(pointer: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        Ok(count @ 1..) if !pointer.is_null() => std::slice::from_raw_parts(pointer, count),
        _ => &[],
    }
}

pub unsafe fn slice_mut<'a, T>(pointer: *mut T, count: impl TryInto<usize>) -> &'a mut [T] {
    match count.try_into() {
        Ok(count @ 1..) if !pointer.is_null() => std::slice::from_raw_parts_mut(pointer, count),
        _ => &mut [],
    }
}

/// A value at any alignment, as in a template's data or a union.
pub unsafe fn read<T: Copy>(base: *const impl Sized, offset: usize) -> T {
    base.cast::<u8>().add(offset).cast::<T>().read_unaligned()
}

pub unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    CStr::from_ptr(pointer).to_string_lossy()
}

unsafe fn position<T: vk::TaggedStructure>(next: *const c_void) -> Option<*const T> {
    let links = iter::successors(Some(next.cast::<vk::BaseInStructure>()), |link| Some(optional(*link)?.p_next));
    let mut matches = links.filter(|link| optional(*link).is_some_and(|link| link.s_type == T::STRUCTURE_TYPE));
    matches.next().map(<*const _>::cast)
}

/// The structure of this type in a `pNext` chain.
pub unsafe fn chained<'a, T: vk::TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    position(next).map(|found| required(found))
}

pub unsafe fn chained_mut<'a, T: vk::TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    slice_mut(position::<T>(next)?.cast_mut(), 1).first_mut()
}

/// Sets the named fields of each structure that is in a `pNext` chain, and zeroes its others.
macro_rules! fill_chain {
    ($next:expr; $($name:ident { $($field:ident: $value:expr),* $(,)? })+) => {$(
        if let Some(found) = $crate::ffi::chained_mut::<vk::$name>($next) {
            *found = vk::$name { p_next: found.p_next, $($field: $value,)* ..Default::default() };
        }
    )+};
}

pub(crate) use fill_chain;

/// Vulkan's two-call idiom: gives the number of `items`, or as many of them as there is room for.
pub unsafe fn enumerate_with<T, U>(items: &[T], count: &mut u32, out: *mut U, write: impl Fn(&mut U, &T)) -> Result {
    let room = if out.is_null() { items.len() } else { items.len().min(*count as usize) };
    *count = room as u32;
    iter::zip(slice_mut(out, room), items).for_each(|(out, item)| write(out, item));
    if room < items.len() { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
}

pub unsafe fn enumerate<T: Copy>(items: &[T], count: &mut u32, out: *mut T) -> Result {
    enumerate_with(items, count, out, |out, item| *out = *item)
}

/// A parameter type that can stand for `Raw` in an entry point.
pub trait Argument<Raw> {
    unsafe fn from_raw(raw: Raw) -> Self;
}

impl<T> Argument<T> for T {
    unsafe fn from_raw(raw: T) -> Self {
        raw
    }
}

impl<T> Argument<*const T> for &T {
    unsafe fn from_raw(raw: *const T) -> Self {
        required(raw)
    }
}

impl<T> Argument<*mut T> for &mut T {
    unsafe fn from_raw(raw: *mut T) -> Self {
        &mut slice_mut(raw, 1)[0]
    }
}

/// What an entry point can return.
pub trait Outcome {
    type Raw;
    const PANICKED: Self::Raw;
    fn into_raw(self) -> Self::Raw;
}

macro_rules! outcomes {
    ($($rust:ty => $raw:ty, $panicked:expr, $convert:expr;)+) => {$(
        impl Outcome for $rust {
            type Raw = $raw;
            const PANICKED: $raw = $panicked;
            fn into_raw(self) -> $raw {
                $convert(self)
            }
        }
    )+};
}

outcomes! {
    () => (), (), std::convert::identity;
    u32 => u32, 0, std::convert::identity;
    u64 => u64, 0, std::convert::identity;
    bool => vk::Bool32, vk::FALSE, u32::from;
    Result => vk::Result, vk::Result::ERROR_UNKNOWN, |result: Result| result.err().unwrap_or(vk::Result::SUCCESS);
    vk::PFN_vkVoidFunction => vk::PFN_vkVoidFunction, None, std::convert::identity;
}

static PANICS: AtomicU64 = AtomicU64::new(0);

/// How often entry points have panicked. Most cannot report a failure, so the next submission of each device does.
pub fn panics() -> u64 {
    PANICS.load(Ordering::Relaxed)
}

/// The type of a command's C function pointer.
pub struct Signature<Pointer>(pub Option<Pointer>);

macro_rules! entry {
    ($(($raw:ident $Raw:ident $Rust:ident))+) => {
        impl<$($Raw,)+ Returned> Signature<unsafe extern "system" fn($($Raw),+) -> Returned> {
            /// The entry point for the function that a closure gives, which compiles only if that fits the signature.
            #[allow(dead_code, reason = "no command may have this number of parameters")]
            pub fn entry<Give, Output, $($Rust: Argument<$Raw>),+>(self, _: Give) -> vk::PFN_vkVoidFunction
            where
                Give: Fn() -> unsafe fn($($Rust),+) -> Output + Copy,
                Output: Outcome<Raw = Returned>,
            {
                unsafe extern "system" fn call<Give, Output: Outcome, $($Raw, $Rust: Argument<$Raw>),+>(
                    $($raw: $Raw),+
                ) -> Output::Raw
                where
                    Give: Fn() -> unsafe fn($($Rust),+) -> Output,
                {
                    const { assert!(size_of::<Give>() == 0) };
                    // SAFETY: the type has no bytes, and `entry` was shown a value of it.
                    let give: Give = unsafe { mem::zeroed() };
                    let run = AssertUnwindSafe(|| give()($($Rust::from_raw($raw)),+).into_raw());
                    panic::catch_unwind(run).unwrap_or_else(|_| {
                        PANICS.fetch_add(1, Ordering::Relaxed);
                        Output::PANICKED
                    })
                }
                erase(call::<Give, Output, $($Raw, $Rust),+> as *const ())
            }
        }
    };
}

impl<Pointer> Signature<Pointer> {
    /// For a command whose feature the device lacks. It loses the device, as a panic does.
    pub fn refused(self) -> vk::PFN_vkVoidFunction {
        extern "system" fn refuse() -> vk::Result {
            log::error!("the program calls a command of a feature that nagapipe does not have");
            PANICS.fetch_add(1, Ordering::Relaxed);
            vk::Result::ERROR_FEATURE_NOT_PRESENT
        }
        erase(refuse as *const ())
    }

    /// It stands for a function of any parameters, since it is the caller who removes them from the stack.
    pub fn nothing_to_do(self) -> vk::PFN_vkVoidFunction {
        extern "system" fn succeed() -> vk::Result {
            vk::Result::SUCCESS
        }
        erase(succeed as *const ())
    }
}

fn erase(function: *const ()) -> vk::PFN_vkVoidFunction {
    // SAFETY: any address makes an optional function pointer, and the program casts it back before it calls.
    unsafe { mem::transmute(function) }
}

macro_rules! entries {
    () => {};
    ($first:tt $($rest:tt)*) => {
        entry!($first $($rest)*);
        entries!($($rest)*);
    };
}

entries!((a A A2) (b B B2) (c C C2) (d D D2) (e E E2) (f F F2) (g G G2) (h H H2) (i I I2) (j J J2) (k K K2));
