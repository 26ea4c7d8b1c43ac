//! The device's memory, queue and clock, and what it can share with others.

use nagapipe::internal::{device, limits};

use crate::ffi::{self, fill_chain};
use crate::registry as vk;

fn machine_bytes() -> u64 {
    // SAFETY: `sysconf` takes any number.
    [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) } as u64).iter().product()
}

/// One heap, the machine's, with one type that is everything at once.
pub fn memory(_: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
    use vk::MemoryPropertyFlags as Flags;
    let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[vk::MemoryHeap { size: machine_bytes(), flags: vk::MemoryHeapFlags::DEVICE_LOCAL }])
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

pub unsafe fn queue_families(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties) {
    let _ = ffi::enumerate(&[QUEUE_FAMILY], count, out);
}

pub unsafe fn queue_families2(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::QueueFamilyProperties2) {
    let _ = ffi::enumerate_with(&[QUEUE_FAMILY], count, out, |out, family| {
        out.queue_family_properties = *family;
        fill_chain!(out.p_next; QueueFamilyOwnershipTransferPropertiesKHR { optimal_image_transfer_to_queue_families: 1 });
        // With one queue, all priorities are the same.
        use vk::QueueGlobalPriorityKHR as Priority;
        let offered = [Priority::LOW, Priority::MEDIUM, Priority::HIGH, Priority::REALTIME];
        if let Some(found) = ffi::chained_mut::<vk::QueueFamilyGlobalPriorityPropertiesKHR>(out.p_next) {
            *found = found.priorities(&offered);
        }
    });
}

pub unsafe fn time_domains(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::TimeDomainKHR) -> ffi::Result {
    ffi::enumerate(&[vk::TimeDomainKHR::DEVICE, vk::TimeDomainKHR::CLOCK_MONOTONIC], count, out)
}

pub unsafe fn timestamps(
    _: vk::Device,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR,
    out: *mut u64,
    deviation: &mut u64,
) -> ffi::Result {
    let before = device::timestamp();
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    *deviation = device::timestamp() - before + 1;
    let monotonic = now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64;
    for (out, info) in ffi::slice_mut(out, count).iter_mut().zip(ffi::slice(infos, count)) {
        *out = if info.time_domain == vk::TimeDomainKHR::DEVICE { before } else { monotonic };
    }
    Ok(())
}

pub unsafe fn matrix_products(
    _: vk::PhysicalDevice,
    count: &mut u32,
    out: *mut vk::CooperativeMatrixPropertiesKHR,
) -> ffi::Result {
    use vk::ComponentTypeKHR as Component;
    ffi::enumerate_with(&limits::MATRIX_PRODUCTS, count, out, |out, &(side, bits)| {
        let [factors, sum] = bits.map(|bits| if bits == 16 { Component::FLOAT16 } else { Component::FLOAT32 });
        let sized = out.m_size(side).n_size(side).k_size(side).scope(vk::ScopeKHR::SUBGROUP);
        *out = sized.a_type(factors).b_type(factors).c_type(sum).result_type(sum).saturating_accumulation(false);
    })
}

/// The driver is no tool, such as a debugger. Layers add themselves.
pub unsafe fn tools(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::PhysicalDeviceToolProperties) -> ffi::Result {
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
