//! The device's memory and queue, and what it can share with others.

use ash::vk;

use crate::ffi;

/// One heap, the machine's, with one type that is everything at once.
pub fn memory(_: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
    use vk::MemoryPropertyFlags as Flags;
    // SAFETY: `sysconf` takes any number.
    let [pages, page] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) } as u64);
    let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[vk::MemoryHeap { size: pages * page, flags: vk::MemoryHeapFlags::DEVICE_LOCAL }])
        .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }]);
}

pub fn memory2(device: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties2) {
    memory(device, &mut out.memory_properties);
}

const QUEUE_FAMILY: vk::QueueFamilyProperties = vk::QueueFamilyProperties {
    queue_flags: vk::QueueFlags::from_raw(
        vk::QueueFlags::GRAPHICS.as_raw() | vk::QueueFlags::COMPUTE.as_raw() | vk::QueueFlags::TRANSFER.as_raw(),
    ),
    queue_count: 1,
    timestamp_valid_bits: 64,
    min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
};

pub fn queue_families(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties) {
    let _ = ffi::enumerate(&[QUEUE_FAMILY], count, out);
}

pub fn queue_families2(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties2) {
    let _ = ffi::enumerate_with(&[QUEUE_FAMILY], count, out, |out, family| {
        out.queue_family_properties = *family;
        // With one queue, all priorities are the same.
        use vk::QueueGlobalPriorityKHR as Priority;
        let offered = [Priority::LOW, Priority::MEDIUM, Priority::HIGH, Priority::REALTIME];
        if let Some(found) = ffi::chained_mut::<vk::QueueFamilyGlobalPriorityPropertiesKHR>(out.p_next) {
            *found = found.priorities(&offered);
        }
    });
}

/// The driver is no tool, such as a debugger. Layers add themselves.
pub fn tools(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::PhysicalDeviceToolProperties) -> ffi::Result {
    ffi::enumerate(&[], count, out)
}

// No handle can be shared with another process or API.

pub fn external_buffer(
    _: vk::PhysicalDevice,
    _: &vk::PhysicalDeviceExternalBufferInfo,
    out: &mut vk::ExternalBufferProperties,
) {
    out.external_memory_properties = Default::default();
}

pub fn external_fence(
    _: vk::PhysicalDevice,
    _: &vk::PhysicalDeviceExternalFenceInfo,
    out: &mut vk::ExternalFenceProperties,
) {
    *out = vk::ExternalFenceProperties { p_next: out.p_next, ..Default::default() };
}

pub fn external_semaphore(
    _: vk::PhysicalDevice,
    _: &vk::PhysicalDeviceExternalSemaphoreInfo,
    out: &mut vk::ExternalSemaphoreProperties,
) {
    *out = vk::ExternalSemaphoreProperties { p_next: out.p_next, ..Default::default() };
}
