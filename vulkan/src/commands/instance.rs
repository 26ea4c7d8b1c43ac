//! The commands of the instance and its physical device.

use ash::vk;

use crate::physical::{extensions, features, formats, hardware, properties};
use crate::present::surface;
use crate::{device, instance};

table! {
    V1_0 [] {
        PFN_vkGetInstanceProcAddr => super::for_instance,
        PFN_vkEnumerateInstanceExtensionProperties => extensions::of_instance,
        PFN_vkCreateInstance => instance::create,
        PFN_vkDestroyInstance => instance::destroy,
        PFN_vkEnumeratePhysicalDevices => instance::physical_devices,
        PFN_vkEnumerateDeviceExtensionProperties => extensions::of_device,
        PFN_vkGetPhysicalDeviceFeatures => features::core,
        PFN_vkGetPhysicalDeviceProperties => properties::core,
        PFN_vkGetPhysicalDeviceMemoryProperties => hardware::memory,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties => hardware::queue_families,
        PFN_vkGetPhysicalDeviceFormatProperties => formats::format,
        PFN_vkGetPhysicalDeviceImageFormatProperties => formats::image,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties => formats::sparse,
        PFN_vkCreateDevice => device::create,
    }
    V1_1 [] {
        PFN_vkEnumerateInstanceVersion => instance::version,
    }
    V1_1 [khr::device_group_creation] {
        PFN_vkEnumeratePhysicalDeviceGroups => instance::groups,
    }
    V1_1 [khr::external_fence_capabilities] {
        PFN_vkGetPhysicalDeviceExternalFenceProperties => hardware::external_fence,
    }
    V1_1 [khr::external_memory_capabilities] {
        PFN_vkGetPhysicalDeviceExternalBufferProperties => hardware::external_buffer,
    }
    V1_1 [khr::external_semaphore_capabilities] {
        PFN_vkGetPhysicalDeviceExternalSemaphoreProperties => hardware::external_semaphore,
    }
    V1_1 [khr::get_physical_device_properties2] {
        PFN_vkGetPhysicalDeviceFeatures2 => features::all,
        PFN_vkGetPhysicalDeviceProperties2 => properties::all,
        PFN_vkGetPhysicalDeviceMemoryProperties2 => hardware::memory2,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties2 => hardware::queue_families2,
        PFN_vkGetPhysicalDeviceFormatProperties2 => formats::format2,
        PFN_vkGetPhysicalDeviceImageFormatProperties2 => formats::image2,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 => formats::no_sparse::<vk::PhysicalDevice, *const _, _>,
    }
    [ext::headless_surface] {
        PFN_vkCreateHeadlessSurfaceEXT => surface::create::<vk::HeadlessSurfaceCreateInfoEXT>,
    }
    [khr::get_surface_capabilities2] {
        PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR => surface::capabilities2,
        PFN_vkGetPhysicalDeviceSurfaceFormats2KHR => surface::formats2,
    }
    [khr::surface] {
        PFN_vkDestroySurfaceKHR => surface::destroy,
        PFN_vkGetPhysicalDeviceSurfaceSupportKHR => surface::supported,
        PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR => surface::capabilities,
        PFN_vkGetPhysicalDeviceSurfaceFormatsKHR => surface::formats,
        PFN_vkGetPhysicalDeviceSurfacePresentModesKHR => surface::modes,
    }
    [khr::swapchain] {
        PFN_vkGetPhysicalDevicePresentRectanglesKHR => surface::rectangles,
    }
    [khr::wayland_surface] {
        PFN_vkCreateWaylandSurfaceKHR => surface::create::<vk::WaylandSurfaceCreateInfoKHR>,
        PFN_vkGetPhysicalDeviceWaylandPresentationSupportKHR => surface::wayland_supported,
    }
    [khr::xcb_surface] {
        PFN_vkCreateXcbSurfaceKHR => surface::create::<vk::XcbSurfaceCreateInfoKHR>,
        PFN_vkGetPhysicalDeviceXcbPresentationSupportKHR => surface::x11_supported::<*mut _, vk::xcb_visualid_t>,
    }
    [khr::xlib_surface] {
        PFN_vkCreateXlibSurfaceKHR => surface::create::<vk::XlibSurfaceCreateInfoKHR>,
        PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR => surface::x11_supported::<*mut _, vk::VisualID>,
    }
    V1_3 [ext::tooling_info] {
        PFN_vkGetPhysicalDeviceToolProperties => hardware::tools,
    }
    [khr::cooperative_matrix] {
        PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR => hardware::matrix_products,
    }
    [ext::sample_locations] {
        PFN_vkGetPhysicalDeviceMultisamplePropertiesEXT => properties::multisample,
    }
    [khr::calibrated_timestamps, ext::calibrated_timestamps] {
        PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR => hardware::time_domains,
    }
}
