//! The instance, and its one physical device.

use std::ffi::{CStr, c_char};

use ash::{ext, khr, vk};
use nagapipe::Settings;

use crate::ffi::{self, Allocator, Result};
use crate::object::{Handle, Object, Owned};

pub const API_VERSION: u32 = vk::make_api_version(0, 1, 1, vk::HEADER_VERSION);

/// Names and versions of extensions.
pub struct Extensions(pub &'static [(&'static CStr, u32)]);

macro_rules! extensions {
    ($($vendor:ident::$name:ident,)+) => {
        Extensions(&[$(($vendor::$name::NAME, $vendor::$name::SPEC_VERSION)),+])
    };
}

pub(crate) use extensions;

impl Extensions {
    pub fn enumerate(&self, layer: *const c_char, count: &mut u32, out: *mut vk::ExtensionProperties) -> Result {
        if !layer.is_null() {
            return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
        }
        ffi::enumerate_with(self.0, count, out, |out, &(name, version)| {
            *out = vk::ExtensionProperties::default().spec_version(version).extension_name(name).unwrap_or_default();
        })
    }

    pub fn check(&self, wanted: &[*const c_char]) -> Result {
        let has = |wanted: &str| self.0.iter().any(|(name, _)| name.to_bytes() == wanted.as_bytes());
        match wanted.iter().map(|name| ffi::text(*name)).find(|name| !has(name)) {
            Some(missing) => {
                log::error!("the program needs {missing}, which nagapipe does not have");
                Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
            }
            None => Ok(()),
        }
    }
}

const EXTENSIONS: Extensions = extensions![
    khr::device_group_creation,
    khr::external_fence_capabilities,
    khr::external_memory_capabilities,
    khr::external_semaphore_capabilities,
    khr::get_physical_device_properties2,
    khr::get_surface_capabilities2,
    khr::surface,
    khr::wayland_surface,
    khr::xcb_surface,
    khr::xlib_surface,
    ext::headless_surface,
];

pub struct Instance(Owned<vk::PhysicalDevice>);

pub struct PhysicalDevice {
    pub settings: Settings,
}

pub fn create(info: &vk::InstanceCreateInfo, _: Allocator, out: &mut vk::Instance) -> Result {
    // The driver has a `log` of its own, which the program's logger does not reach. A second instance finds it set.
    let _ = env_logger::try_init_from_env(env_logger::Env::new().filter_or("NAGAPIPE_LOG", "warn"));
    EXTENSIONS.check(ffi::slice(info.pp_enabled_extension_names, info.enabled_extension_count))?;
    let settings = Settings::from_env().map_err(|error| {
        log::error!("{error}");
        vk::Result::ERROR_INITIALIZATION_FAILED
    })?;
    *out = Instance(Owned(PhysicalDevice { settings }.into_handle())).into_handle();
    Ok(())
}

pub fn destroy(instance: vk::Instance, _: Allocator) {
    instance.destroy();
}

pub fn enumerate_extensions(layer: *const c_char, count: &mut u32, out: *mut vk::ExtensionProperties) -> Result {
    EXTENSIONS.enumerate(layer, count, out)
}

pub fn version(out: &mut u32) -> Result {
    *out = API_VERSION;
    Ok(())
}

pub fn physical_devices(instance: &Instance, count: &mut u32, out: *mut vk::PhysicalDevice) -> Result {
    ffi::enumerate(&[instance.0.0], count, out)
}

pub fn groups(instance: &Instance, count: &mut u32, out: *mut vk::PhysicalDeviceGroupProperties) -> Result {
    ffi::enumerate_with(&[instance.0.0], count, out, |group, device| {
        (group.physical_device_count, group.physical_devices[0], group.subset_allocation) = (1, *device, vk::FALSE);
    })
}
