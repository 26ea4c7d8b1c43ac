//! The tables of entry points. Each row is checked against the C signature of its name when it is compiled.
//!
//! A group of rows follows the Vulkan version and the extensions that bring its commands, and each of those gives the
//! name its own suffix. A row without a function has nothing to do on a device with coherent memory and one queue.

use std::{
    ffi::{CStr, c_char},
    sync::LazyLock,
};

use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::ffi;
use crate::registry as vk;

macro_rules! table {
    ($($($version:ident)? [$($vendor:ident::$extension:ident),*] { $($signature:ident $(: $refused:ident)? $(=> $function:expr)?,)+ })+) => {
        pub(super) fn add_to(table: &mut super::Table) {$(
            let origins = [
                $(super::Origin::Version(super::$version),)?
                $(super::Origin::Extension(ash::$vendor::$extension::NAME),)*
            ];
            $(table.add(stringify!($signature), &origins, table!(@pointer $signature $(: $refused)? $($function)?));)+
        )+}
    };
    (@pointer $signature:ident: refused) => { crate::ffi::Signature(None::<vk::$signature>).refused() };
    (@pointer $signature:ident $function:expr) => { crate::ffi::Signature(None::<vk::$signature>).entry(|| $function) };
    (@pointer $signature:ident) => { crate::ffi::Signature(None::<vk::$signature>).nothing_to_do() };
}

mod device;
mod instance;
mod record;

const V1_0: u32 = vk::API_VERSION_1_0;
const V1_1: u32 = vk::API_VERSION_1_1;
const V1_2: u32 = vk::API_VERSION_1_2;
const V1_3: u32 = vk::API_VERSION_1_3;
const V1_4: u32 = vk::API_VERSION_1_4;

/// What brings a command.
#[derive(Clone, Copy)]
enum Origin {
    Version(u32),
    Extension(&'static CStr),
}

struct Command {
    pointer: vk::PFN_vkVoidFunction,
    origins: Vec<Origin>,
}

#[derive(Default)]
struct Table(FxHashMap<String, Command>);

impl Table {
    fn add(&mut self, signature: &str, origins: &[Origin], pointer: vk::PFN_vkVoidFunction) {
        let stem = signature.trim_start_matches("PFN_").trim_end_matches("KHR").trim_end_matches("EXT");
        for &origin in origins {
            let suffix = match origin {
                Origin::Version(_) => "",
                Origin::Extension(name) if name.to_bytes().starts_with(b"VK_KHR") => "KHR",
                Origin::Extension(_) => "EXT",
            };
            let command = self.0.entry(format!("{stem}{suffix}")).or_insert(Command { pointer, origins: Vec::new() });
            command.origins.push(origin);
        }
    }

    fn of(parts: &[fn(&mut Self)]) -> Self {
        let mut table = Self::default();
        parts.iter().for_each(|add_to| add_to(&mut table));
        table
    }
}

static INSTANCE: LazyLock<Table> = LazyLock::new(|| Table::of(&[instance::add_to]));
static DEVICE: LazyLock<Table> = LazyLock::new(|| Table::of(&[device::add_to, record::add_to]));

pub unsafe fn for_instance(_: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let name = &*ffi::text(name);
    INSTANCE.0.get(name).or_else(|| DEVICE.0.get(name))?.pointer
}

/// A device has only the commands of its version and of the extensions that it was made with.
unsafe fn for_device(device: &Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let command = DEVICE.0.get(&*ffi::text(name))?;
    let enabled = |origin: &Origin| match *origin {
        Origin::Version(version) => version <= device.version,
        Origin::Extension(name) => device.extensions.contains(&name),
    };
    command.pointer.filter(|_| command.origins.iter().any(enabled))
}
