//! The table of entry points. Each row is checked against the C signature of its name when it is compiled.

use std::ffi::c_char;

use ash::vk;

use crate::ffi::{self, Typed};
use crate::object::{create, destroy};
use crate::physical::{features, formats, properties};
use crate::present::{surface, swapchain};
use crate::record::{self, draw, feedback, pass, state, transfer};
use crate::{descriptor, device, image, instance, memory, pipeline, query, queue, render_pass, sync};

/// Commands that have nothing to do on a device with coherent memory, one queue and no optional state.
const NOTHING_TO_DO: &[&str] = &[
    "vkCmdSetDepthBounds",
    "vkCmdSetDeviceMask",
    "vkCmdSetDeviceMaskKHR",
    "vkCmdSetLineStippleEXT",
    "vkDestroySamplerYcbcrConversion",
    "vkFlushMappedMemoryRanges",
    "vkGetDeviceGroupPeerMemoryFeatures",
    "vkGetDeviceGroupPeerMemoryFeaturesKHR",
    "vkInvalidateMappedMemoryRanges",
    "vkMergePipelineCaches",
    "vkTrimCommandPool",
    "vkTrimCommandPoolKHR",
    "vkUnmapMemory",
];

/// Commands of features that the device lacks. The loader wants them all the same.
const UNSUPPORTED: &[&str] = &["vkCreateSamplerYcbcrConversion", "vkQueueBindSparse"];

/// Stands for a function of any parameters, since it is the caller who removes them from the stack.
extern "system" fn constant<const STATUS: i32>() -> vk::Result {
    vk::Result::from_raw(STATUS)
}

/// Each group of rows follows the suffixes that its names are given out with.
macro_rules! table {
    ($($suffixes:tt { $($signature:ident => $function:expr,)+ })+) => {
        pub fn find(name: &str) -> vk::PFN_vkVoidFunction {
            $(
                let stems = $suffixes.map(|suffix| name.strip_suffix(suffix));
                $(if stems.contains(&stringify!($signature).strip_prefix("PFN_")) {
                    return Typed::new($function).erase(None::<vk::$signature>);
                })+
            )+
            let function: extern "system" fn() -> vk::Result = match name {
                _ if NOTHING_TO_DO.contains(&name) => constant::<{ vk::Result::SUCCESS.as_raw() }>,
                _ if UNSUPPORTED.contains(&name) => constant::<{ vk::Result::ERROR_FEATURE_NOT_PRESENT.as_raw() }>,
                _ => return None,
            };
            Typed(function).erase(None)
        }
    };
}

fn find_for<Parent>(_: Parent, name: *const c_char) -> vk::PFN_vkVoidFunction {
    find(&ffi::text(name))
}

table! {
    [""] {
        PFN_vkGetInstanceProcAddr => find_for::<vk::Instance>,
        PFN_vkGetDeviceProcAddr => find_for::<vk::Device>,
        PFN_vkEnumerateInstanceVersion => instance::version,
        PFN_vkEnumerateInstanceExtensionProperties => instance::enumerate_extensions,
        PFN_vkCreateInstance => instance::create,
        PFN_vkDestroyInstance => instance::destroy,
        PFN_vkEnumeratePhysicalDevices => instance::physical_devices,
        PFN_vkEnumerateDeviceExtensionProperties => features::enumerate_extensions,
        PFN_vkGetPhysicalDeviceFeatures => features::core,
        PFN_vkGetPhysicalDeviceProperties => properties::core,
        PFN_vkGetPhysicalDeviceMemoryProperties => properties::memory,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties => properties::queue_families,
        PFN_vkGetPhysicalDeviceFormatProperties => formats::format,
        PFN_vkGetPhysicalDeviceImageFormatProperties => formats::image,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties => formats::sparse,

        PFN_vkCreateDevice => device::create,
        PFN_vkDestroyDevice => device::destroy,
        PFN_vkGetDeviceQueue => device::queue,
        PFN_vkGetDeviceQueue2 => device::queue2,
        PFN_vkDeviceWaitIdle => device::wait_idle,
        PFN_vkQueueSubmit => queue::submit,
        PFN_vkQueueWaitIdle => queue::Queue::wait_idle,

        PFN_vkCreateFence => create::<sync::Fence>,
        PFN_vkDestroyFence => destroy::<vk::Fence>,
        PFN_vkResetFences => sync::reset_fences,
        PFN_vkGetFenceStatus => sync::fence_status,
        PFN_vkWaitForFences => sync::wait_for_fences,
        PFN_vkCreateSemaphore => create::<sync::Semaphore>,
        PFN_vkDestroySemaphore => destroy::<vk::Semaphore>,
        PFN_vkCreateEvent => create::<sync::Event>,
        PFN_vkDestroyEvent => destroy::<vk::Event>,
        PFN_vkGetEventStatus => sync::event_status,
        PFN_vkSetEvent => sync::set_event::<1>,
        PFN_vkResetEvent => sync::set_event::<0>,
        PFN_vkCreateQueryPool => create::<query::QueryPool>,
        PFN_vkDestroyQueryPool => destroy::<vk::QueryPool>,
        PFN_vkGetQueryPoolResults => query::results,

        PFN_vkAllocateMemory => create::<memory::Memory>,
        PFN_vkFreeMemory => destroy::<vk::DeviceMemory>,
        PFN_vkMapMemory => memory::map,
        PFN_vkGetDeviceMemoryCommitment => memory::commitment,
        PFN_vkCreateBuffer => create::<memory::Buffer>,
        PFN_vkDestroyBuffer => destroy::<vk::Buffer>,
        PFN_vkGetBufferMemoryRequirements => memory::requirements::<memory::Buffer>,
        PFN_vkBindBufferMemory => memory::bind::<memory::Buffer>,
        PFN_vkCreateBufferView => create::<memory::BufferView>,
        PFN_vkDestroyBufferView => destroy::<vk::BufferView>,
        PFN_vkCreateImage => create::<image::Image>,
        PFN_vkDestroyImage => destroy::<vk::Image>,
        PFN_vkGetImageMemoryRequirements => memory::requirements::<image::Image>,
        PFN_vkGetImageSparseMemoryRequirements => formats::no_sparse::<vk::Device, vk::Image, _>,
        PFN_vkBindImageMemory => memory::bind::<image::Image>,
        PFN_vkGetImageSubresourceLayout => image::layout,
        PFN_vkCreateImageView => create::<image::ImageView>,
        PFN_vkDestroyImageView => destroy::<vk::ImageView>,
        PFN_vkCreateSampler => create::<image::Sampler>,
        PFN_vkDestroySampler => destroy::<vk::Sampler>,

        PFN_vkCreateDescriptorSetLayout => create::<descriptor::SetLayout>,
        PFN_vkDestroyDescriptorSetLayout => destroy::<vk::DescriptorSetLayout>,
        PFN_vkCreateDescriptorPool => create::<descriptor::Pool>,
        PFN_vkDestroyDescriptorPool => destroy::<vk::DescriptorPool>,
        PFN_vkResetDescriptorPool => descriptor::reset_pool,
        PFN_vkAllocateDescriptorSets => descriptor::allocate,
        PFN_vkFreeDescriptorSets => descriptor::free,
        PFN_vkUpdateDescriptorSets => descriptor::update,

        PFN_vkCreateShaderModule => create::<pipeline::ShaderModule>,
        PFN_vkDestroyShaderModule => destroy::<vk::ShaderModule>,
        PFN_vkCreatePipelineCache => create::<pipeline::Cache>,
        PFN_vkDestroyPipelineCache => destroy::<vk::PipelineCache>,
        PFN_vkGetPipelineCacheData => pipeline::cache_data,
        PFN_vkCreatePipelineLayout => create::<pipeline::Layout>,
        PFN_vkDestroyPipelineLayout => destroy::<vk::PipelineLayout>,
        PFN_vkCreateGraphicsPipelines => pipeline::create::<vk::GraphicsPipelineCreateInfo>,
        PFN_vkCreateComputePipelines => pipeline::create::<vk::ComputePipelineCreateInfo>,
        PFN_vkDestroyPipeline => destroy::<vk::Pipeline>,
        PFN_vkCreateRenderPass => create::<render_pass::RenderPass>,
        PFN_vkDestroyRenderPass => destroy::<vk::RenderPass>,
        PFN_vkGetRenderAreaGranularity => render_pass::granularity::<vk::RenderPass>,
        PFN_vkCreateFramebuffer => create::<render_pass::Framebuffer>,
        PFN_vkDestroyFramebuffer => destroy::<vk::Framebuffer>,

        PFN_vkCreateCommandPool => create::<record::Pool>,
        PFN_vkDestroyCommandPool => destroy::<vk::CommandPool>,
        PFN_vkResetCommandPool => record::reset_pool,
        PFN_vkAllocateCommandBuffers => record::allocate,
        PFN_vkFreeCommandBuffers => record::free,
        PFN_vkBeginCommandBuffer => record::begin,
        PFN_vkEndCommandBuffer => record::end,
        PFN_vkResetCommandBuffer => record::reset,
        PFN_vkCmdExecuteCommands => record::execute,

        PFN_vkCmdBindPipeline => state::pipeline,
        PFN_vkCmdBindDescriptorSets => record::bindings::descriptor_sets,
        PFN_vkCmdPushConstants => record::bindings::push_constants,
        PFN_vkCmdBindVertexBuffers => state::vertex_buffers,
        PFN_vkCmdBindIndexBuffer => state::index_buffer,
        PFN_vkCmdSetViewport => state::viewport,
        PFN_vkCmdSetScissor => state::scissor,
        PFN_vkCmdSetLineWidth => state::line_width,
        PFN_vkCmdSetDepthBias => state::depth_bias,
        PFN_vkCmdSetBlendConstants => state::blend_constant,
        PFN_vkCmdSetStencilCompareMask => state::stencil::<{ state::READ_MASK }>,
        PFN_vkCmdSetStencilWriteMask => state::stencil::<{ state::WRITE_MASK }>,
        PFN_vkCmdSetStencilReference => state::stencil::<{ state::REFERENCE }>,

        PFN_vkCmdBeginRenderPass => pass::begin::<vk::SubpassContents>,
        PFN_vkCmdNextSubpass => pass::next::<vk::SubpassContents>,
        PFN_vkCmdEndRenderPass => pass::end,
        PFN_vkCmdClearAttachments => pass::clear_attachments,
        PFN_vkCmdDraw => draw::draw,
        PFN_vkCmdDrawIndexed => draw::indexed,
        PFN_vkCmdDrawIndirect => draw::indirect::<false>,
        PFN_vkCmdDrawIndexedIndirect => draw::indirect::<true>,
        PFN_vkCmdDispatch => draw::dispatch,
        PFN_vkCmdDispatchIndirect => draw::dispatch_indirect,

        PFN_vkCmdCopyBuffer => transfer::copy_buffer,
        PFN_vkCmdFillBuffer => transfer::fill_buffer,
        PFN_vkCmdUpdateBuffer => transfer::update_buffer,
        PFN_vkCmdCopyBufferToImage => transfer::buffer_to_image,
        PFN_vkCmdCopyImageToBuffer => transfer::image_to_buffer,
        PFN_vkCmdCopyImage => transfer::copy_image,
        PFN_vkCmdResolveImage => transfer::resolve_image,
        PFN_vkCmdBlitImage => transfer::blit_image,
        PFN_vkCmdClearColorImage => transfer::clear_image::<vk::ClearColorValue>,
        PFN_vkCmdClearDepthStencilImage => transfer::clear_image::<vk::ClearDepthStencilValue>,

        PFN_vkCmdPipelineBarrier => record::sync::barrier,
        PFN_vkCmdSetEvent => record::sync::set_event::<1>,
        PFN_vkCmdResetEvent => record::sync::set_event::<0>,
        PFN_vkCmdWaitEvents => record::sync::wait_events,
        PFN_vkCmdBeginQuery => record::sync::begin_query,
        PFN_vkCmdEndQuery => record::sync::end_query,
        PFN_vkCmdWriteTimestamp => record::sync::timestamp,
        PFN_vkCmdResetQueryPool => record::sync::reset_queries,
        PFN_vkCmdCopyQueryPoolResults => record::sync::copy_results,

        PFN_vkCreateXcbSurfaceKHR => surface::create(surface::xcb),
        PFN_vkCreateXlibSurfaceKHR => surface::create(surface::xlib),
        PFN_vkCreateWaylandSurfaceKHR => surface::create(surface::wayland),
        PFN_vkCreateHeadlessSurfaceEXT => surface::create(surface::headless),
        PFN_vkDestroySurfaceKHR => surface::destroy,
        PFN_vkGetPhysicalDeviceSurfaceSupportKHR => surface::supported,
        PFN_vkGetPhysicalDeviceXcbPresentationSupportKHR => surface::x11_supported::<*mut _, vk::xcb_visualid_t>,
        PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR => surface::x11_supported::<*mut _, vk::VisualID>,
        PFN_vkGetPhysicalDeviceWaylandPresentationSupportKHR => surface::wayland_supported,
        PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR => surface::capabilities,
        PFN_vkGetPhysicalDeviceSurfaceCapabilities2KHR => surface::capabilities2,
        PFN_vkGetPhysicalDeviceSurfaceFormatsKHR => surface::formats,
        PFN_vkGetPhysicalDeviceSurfaceFormats2KHR => surface::formats2,
        PFN_vkGetPhysicalDeviceSurfacePresentModesKHR => surface::modes,
        PFN_vkGetPhysicalDevicePresentRectanglesKHR => surface::rectangles,
        PFN_vkGetDeviceGroupPresentCapabilitiesKHR => surface::group_capabilities,
        PFN_vkGetDeviceGroupSurfacePresentModesKHR => surface::group_modes,
        PFN_vkCreateSwapchainKHR => create::<swapchain::Swapchain>,
        PFN_vkDestroySwapchainKHR => destroy::<vk::SwapchainKHR>,
        PFN_vkGetSwapchainImagesKHR => swapchain::images,
        PFN_vkAcquireNextImageKHR => swapchain::acquire,
        PFN_vkAcquireNextImage2KHR => swapchain::acquire2,
        PFN_vkQueuePresentKHR => swapchain::present,

        PFN_vkCmdBindTransformFeedbackBuffersEXT => feedback::bind,
        PFN_vkCmdBeginTransformFeedbackEXT => feedback::begin,
        PFN_vkCmdEndTransformFeedbackEXT => feedback::end,
        PFN_vkCmdDrawIndirectByteCountEXT => feedback::draw_byte_count,
        PFN_vkCmdBeginQueryIndexedEXT => record::sync::begin_stream_query,
        PFN_vkCmdEndQueryIndexedEXT => record::sync::end_stream_query,

        PFN_vkCmdBeginConditionalRenderingEXT => state::begin_condition,
        PFN_vkCmdEndConditionalRenderingEXT => state::end_condition,

        PFN_vkCmdBindIndexBuffer2KHR => state::index_buffer2,
        PFN_vkGetRenderingAreaGranularityKHR => render_pass::granularity::<&vk::RenderingAreaInfoKHR>,
        PFN_vkGetImageSubresourceLayout2KHR => image::layout2,
        PFN_vkGetDeviceImageSubresourceLayoutKHR => image::planned_layout,
    }

    ["", "KHR"] {
        PFN_vkEnumeratePhysicalDeviceGroups => instance::groups,
        PFN_vkGetPhysicalDeviceFeatures2 => features::all,
        PFN_vkGetPhysicalDeviceProperties2 => properties::all,
        PFN_vkGetPhysicalDeviceMemoryProperties2 => properties::memory2,
        PFN_vkGetPhysicalDeviceQueueFamilyProperties2 => properties::queue_families2,
        PFN_vkGetPhysicalDeviceExternalBufferProperties => properties::external_buffer,
        PFN_vkGetPhysicalDeviceExternalFenceProperties => properties::external_fence,
        PFN_vkGetPhysicalDeviceExternalSemaphoreProperties => properties::external_semaphore,
        PFN_vkGetPhysicalDeviceFormatProperties2 => formats::format2,
        PFN_vkGetPhysicalDeviceImageFormatProperties2 => formats::image2,
        PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 => formats::no_sparse::<vk::PhysicalDevice, *const _, _>,
        PFN_vkGetBufferMemoryRequirements2 => memory::buffer_requirements2,
        PFN_vkBindBufferMemory2 => memory::bind_buffers,
        PFN_vkGetImageMemoryRequirements2 => image::requirements2,
        PFN_vkGetImageSparseMemoryRequirements2 => formats::no_sparse::<vk::Device, *const _, _>,
        PFN_vkBindImageMemory2 => image::bind_images,
        PFN_vkGetDescriptorSetLayoutSupport => descriptor::layout_support,
        PFN_vkCreateDescriptorUpdateTemplate => create::<descriptor::Template>,
        PFN_vkDestroyDescriptorUpdateTemplate => destroy::<vk::DescriptorUpdateTemplate>,
        PFN_vkUpdateDescriptorSetWithTemplate => descriptor::update_with_template,
        PFN_vkCmdDispatchBase => draw::dispatch_base,
    }

    ["KHR"] {
        PFN_vkGetSemaphoreCounterValue => sync::semaphore_value,
        PFN_vkWaitSemaphores => sync::wait_for_semaphores,
        PFN_vkSignalSemaphore => sync::signal_semaphore,
        PFN_vkCreateRenderPass2 => render_pass::create2,
        PFN_vkCmdBeginRenderPass2 => pass::begin::<&vk::SubpassBeginInfo>,
        PFN_vkCmdNextSubpass2 => pass::next2,
        PFN_vkCmdEndRenderPass2 => pass::end2,
        PFN_vkCmdBeginRendering => pass::begin_rendering,
        PFN_vkCmdEndRendering => pass::end,
        PFN_vkCmdDrawIndirectCount => draw::indirect_count::<false>,
        PFN_vkCmdDrawIndexedIndirectCount => draw::indirect_count::<true>,
    }

    ["EXT"] {
        PFN_vkResetQueryPool => query::reset,
        PFN_vkCmdBindVertexBuffers2 => state::vertex_buffers2,
    }
}
