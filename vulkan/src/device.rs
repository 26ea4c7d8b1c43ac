//! A logical device: a nagapipe device, and the one queue that feeds it.

use std::{ffi::CStr, sync::Arc};

use ash::vk;
use nagapipe::internal::{device, probe::Event};

use crate::ffi::{self, Allocator, Result, failure};
use crate::memory::{self, Buffer};
use crate::object::{Create, Handle, Object, Owned};
use crate::physical::{PhysicalDevice, extensions, features};
use crate::queue::Queue;

pub struct Device {
    pub core: Arc<device::Device>,
    /// The lower of the device's Vulkan version and the program's.
    pub version: u32,
    pub extensions: Vec<&'static CStr>,
    pub for_zink: bool,
    /// Whether the program is a Zink from before `maintenance5`, such as that of Mesa 22.3.
    pub for_old_zink: bool,
    queue: Owned<vk::Queue>,
}

impl Device {
    pub fn queue(&self) -> &Queue {
        self.queue.get()
    }
}

pub unsafe fn create(
    physical: &PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    _: Allocator,
    out: &mut vk::Device,
) -> Result {
    let wanted = ffi::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
    let extensions = extensions::enable(&physical.extensions(), wanted)?;
    features::check(info)?;
    let core = device::Device::new(&physical.settings).map_err(failure(vk::Result::ERROR_INITIALIZATION_FAILED))?;
    let core = Arc::new(core);
    let queue = Owned::new(Queue::new(core.clone()));
    let for_old_zink = physical.for_zink && !extensions.contains(&ash::khr::maintenance5::NAME);
    let version = physical.version.min(physical.program_version);
    *out = Device { core, version, extensions, for_zink: physical.for_zink, for_old_zink, queue }.into_handle();
    Event::Opened.report();
    Ok(())
}

pub unsafe fn destroy(device: vk::Device, _: Allocator) {
    device.destroy();
}

pub fn queue(device: &Device, _family: u32, _index: u32, out: &mut vk::Queue) {
    *out = device.queue.handle();
}

pub fn queue2(device: &Device, _: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
    *out = device.queue.handle();
}

pub fn wait_idle(device: &Device) -> Result {
    device.queue().wait_idle()
}

pub unsafe fn planned_buffer_requirements(
    device: vk::Device,
    info: &vk::DeviceBufferMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    match Buffer::new(ffi::required(info.p_create_info)) {
        Ok(buffer) => memory::requirements2(device, &buffer, out),
        Err(_) => out.memory_requirements = Default::default(),
    }
}
