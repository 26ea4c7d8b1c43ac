//! Reads the `#[repr(C)]` arguments of a routine with the types that Rust gave them.

use crate::ir::{I64, Memory, Sharing, Val};

/// A Rust type that generated code can read.
pub trait Field {
    type Value<'f>;

    fn read(memory: Memory<'_>) -> Self::Value<'_>;
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Field for $ty {
            type Value<'f> = Val<'f, $ty>;

            fn read(memory: Memory<'_>) -> Val<'_, $ty> {
                memory.load(0)
            }
        }
    )*};
}

numbers!(u32, i32, f32);

/// An address.
impl Field for usize {
    type Value<'f> = I64<'f>;

    fn read(memory: Memory<'_>) -> I64<'_> {
        memory.pointer(0)
    }
}

/// Memory that stays as it is while the routine runs.
impl<T> Field for *const T {
    type Value<'f> = Memory<'f>;

    fn read(memory: Memory<'_>) -> Memory<'_> {
        memory.pointer(0).memory(Sharing::Constant)
    }
}

/// Memory that is the calling thread's to change.
impl<T> Field for *mut T {
    type Value<'f> = Memory<'f>;

    fn read(memory: Memory<'_>) -> Memory<'_> {
        memory.pointer(0).memory(Sharing::Owned)
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    type Value<'f> = [T::Value<'f>; N];

    fn read(memory: Memory<'_>) -> Self::Value<'_> {
        std::array::from_fn(|at| T::read(memory.at((at * size_of::<T>()) as u32)))
    }
}

/// `field` only names the type.
pub fn read_at<S, T: Field>(memory: Memory<'_>, offset: usize, _field: fn(&S) -> &T) -> T::Value<'_> {
    T::read(memory.at(offset as u32))
}

/// `read!(memory, Struct.field)` loads a field of the struct that `memory` holds.
macro_rules! read {
    ($memory:expr, $ty:ident.$field:ident) => {
        $crate::pipeline::args::read_at($memory, std::mem::offset_of!($ty, $field), |all: &$ty| &all.$field)
    };
}

/// `read_each!(memory, index, Struct.field)` loads the floats of a field from each lane's own element of an array.
macro_rules! read_each {
    ($memory:expr, $index:expr, $ty:ident.$field:ident) => {
        std::array::from_fn(|word| {
            let floats = $memory.at((std::mem::offset_of!($ty, $field) + 4 * word) as u32);
            floats.load::<f32>($index * size_of::<$ty>() as u32)
        })
    };
}

/// `put!(memory, Struct.field = value)` stores a number.
macro_rules! put {
    ($memory:expr, $ty:ident.$field:ident = $value:expr) => {
        $memory.store(std::mem::offset_of!($ty, $field) as u32, $value)
    };
}

pub(super) use {put, read, read_each};
