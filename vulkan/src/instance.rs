//! The instance, and its one physical device.

use ash::vk;
use nagapipe::{Settings, internal::probe::Event};

use crate::ffi::{self, Allocator, Result};
use crate::object::{Handle, Object, Owned};
use crate::physical::{API_VERSION, PhysicalDevice, extensions};

pub struct Instance(Owned<vk::PhysicalDevice>);

pub unsafe fn create(info: &vk::InstanceCreateInfo, _: Allocator, out: &mut vk::Instance) -> Result {
    // The driver has a `log` of its own, which the program's logger does not reach. A second instance finds it set.
    let _ = env_logger::try_init_from_env(env_logger::Env::new().filter_or("NAGAPIPE_LOG", "warn"));
    let wanted = ffi::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
    extensions::enable(extensions::INSTANCE, wanted)?;
    let settings = Settings::from_env().map_err(|error| {
        log::error!("{error}");
        vk::Result::ERROR_INITIALIZATION_FAILED
    })?;
    let program = ffi::optional(info.p_application_info).copied().unwrap_or_default();
    *out = Instance(Owned::new(PhysicalDevice::new(settings, &program))).into_handle();
    Event::Found.report();
    Ok(())
}

pub unsafe fn destroy(instance: vk::Instance, _: Allocator) {
    instance.destroy();
}

pub fn version(out: &mut u32) -> Result {
    *out = API_VERSION;
    Ok(())
}

pub unsafe fn physical_devices(instance: &Instance, count: &mut u32, out: *mut vk::PhysicalDevice) -> Result {
    ffi::enumerate(&[instance.0.handle()], count, out)
}

pub unsafe fn groups(instance: &Instance, count: &mut u32, out: *mut vk::PhysicalDeviceGroupProperties) -> Result {
    ffi::enumerate_with(&[instance.0.handle()], count, out, |group, device| {
        group.physical_device_count = 1;
        group.physical_devices[0] = *device;
        group.subset_allocation = vk::FALSE;
    })
}
