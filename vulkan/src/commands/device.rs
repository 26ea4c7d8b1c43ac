//! The commands of a device and its queue.

use ash::vk;

use crate::acceleration;
use crate::image::host_copy;
use crate::object::{create, destroy};
use crate::physical::{formats, hardware};
use crate::present::{surface, swapchain};
use crate::{descriptor, device, image, memory, pipeline, private_data, query, queue, record, render_pass, sync};

table! {
    V1_0 [] {
        PFN_vkGetDeviceProcAddr => super::for_device,
        PFN_vkDestroyDevice => device::destroy,
        PFN_vkGetDeviceQueue => device::queue,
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
        PFN_vkCreateDescriptorSetLayout => create::<descriptor::layout::SetLayout>,
        PFN_vkDestroyDescriptorSetLayout => destroy::<vk::DescriptorSetLayout>,
        PFN_vkCreateDescriptorPool => create::<descriptor::Pool>,
        PFN_vkDestroyDescriptorPool => destroy::<vk::DescriptorPool>,
        PFN_vkResetDescriptorPool => descriptor::reset_pool,
        PFN_vkAllocateDescriptorSets => descriptor::allocate,
        PFN_vkFreeDescriptorSets => descriptor::free,
        PFN_vkUpdateDescriptorSets => descriptor::update::update,
        PFN_vkCreateShaderModule => create::<pipeline::ShaderModule>,
        PFN_vkDestroyShaderModule => destroy::<vk::ShaderModule>,
        PFN_vkCreatePipelineCache => create::<pipeline::Cache>,
        PFN_vkDestroyPipelineCache => destroy::<vk::PipelineCache>,
        PFN_vkGetPipelineCacheData => pipeline::cache_data,
        PFN_vkCreatePipelineLayout => create::<descriptor::layout::PipelineLayout>,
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
        PFN_vkFlushMappedMemoryRanges,
        PFN_vkInvalidateMappedMemoryRanges,
        PFN_vkMergePipelineCaches,
        PFN_vkUnmapMemory,
        PFN_vkQueueBindSparse => formats::bind_sparse,
    }
    V1_1 [] {
        PFN_vkGetDeviceQueue2 => device::queue2,
    }
    V1_1 [khr::bind_memory2] {
        PFN_vkBindBufferMemory2 => memory::bind_buffers,
        PFN_vkBindImageMemory2 => image::bind_images,
    }
    V1_1 [khr::descriptor_update_template] {
        PFN_vkCreateDescriptorUpdateTemplate => create::<descriptor::update::Template>,
        PFN_vkDestroyDescriptorUpdateTemplate => destroy::<vk::DescriptorUpdateTemplate>,
        PFN_vkUpdateDescriptorSetWithTemplate => descriptor::update::with_template,
    }
    V1_2 [khr::buffer_device_address] {
        PFN_vkGetBufferDeviceAddress => memory::buffer_address,
        PFN_vkGetBufferOpaqueCaptureAddress => memory::no_capture_address::<*const _>,
        PFN_vkGetDeviceMemoryOpaqueCaptureAddress => memory::no_capture_address::<*const _>,
    }
    V1_3 [khr::synchronization2] {
        PFN_vkQueueSubmit2 => queue::submit2,
    }
    V1_4 [khr::map_memory2] {
        PFN_vkMapMemory2KHR => memory::map2,
        PFN_vkUnmapMemory2KHR,
    }
    V1_1 [khr::device_group] {
        PFN_vkGetDeviceGroupPeerMemoryFeatures,
    }
    V1_1 [khr::get_memory_requirements2] {
        PFN_vkGetBufferMemoryRequirements2 => memory::buffer_requirements2,
        PFN_vkGetImageMemoryRequirements2 => image::requirements2,
        PFN_vkGetImageSparseMemoryRequirements2 => formats::no_sparse::<vk::Device, *const _, _>,
    }
    V1_1 [khr::maintenance1] {
        PFN_vkTrimCommandPool,
    }
    V1_1 [khr::maintenance3] {
        PFN_vkGetDescriptorSetLayoutSupport => descriptor::layout::support,
    }
    V1_1 [khr::sampler_ycbcr_conversion] {
        PFN_vkDestroySamplerYcbcrConversion => destroy::<vk::SamplerYcbcrConversion>,
        PFN_vkCreateSamplerYcbcrConversion => create::<image::YcbcrConversion>,
    }
    V1_2 [ext::host_query_reset] {
        PFN_vkResetQueryPool => query::reset,
    }
    V1_2 [khr::create_renderpass2] {
        PFN_vkCreateRenderPass2 => render_pass::create2,
    }
    V1_2 [khr::timeline_semaphore] {
        PFN_vkGetSemaphoreCounterValue => sync::semaphore_value,
        PFN_vkWaitSemaphores => sync::wait_for_semaphores,
        PFN_vkSignalSemaphore => sync::signal_semaphore,
    }
    V1_4 [khr::maintenance5] {
        PFN_vkGetRenderingAreaGranularityKHR => render_pass::granularity::<&vk::RenderingAreaInfoKHR>,
        PFN_vkGetDeviceImageSubresourceLayoutKHR => image::planned_layout,
    }
    [khr::swapchain] {
        PFN_vkGetDeviceGroupPresentCapabilitiesKHR => surface::group_capabilities,
        PFN_vkGetDeviceGroupSurfacePresentModesKHR => surface::group_modes,
        PFN_vkCreateSwapchainKHR => create::<swapchain::Swapchain>,
        PFN_vkDestroySwapchainKHR => destroy::<vk::SwapchainKHR>,
        PFN_vkGetSwapchainImagesKHR => swapchain::images,
        PFN_vkAcquireNextImageKHR => swapchain::acquire,
        PFN_vkAcquireNextImage2KHR => swapchain::acquire2,
        PFN_vkQueuePresentKHR => swapchain::present,
    }
    V1_3 [khr::maintenance4] {
        PFN_vkGetDeviceBufferMemoryRequirements => device::planned_buffer_requirements,
        PFN_vkGetDeviceImageMemoryRequirements => image::planned_requirements,
        PFN_vkGetDeviceImageSparseMemoryRequirements => formats::no_sparse::<vk::Device, *const _, _>,
    }
    V1_3 [ext::private_data] {
        PFN_vkCreatePrivateDataSlot => create::<private_data::Slot>,
        PFN_vkDestroyPrivateDataSlot => destroy::<vk::PrivateDataSlot>,
        PFN_vkSetPrivateData => private_data::set,
        PFN_vkGetPrivateData => private_data::get,
    }
    V1_4 [ext::host_image_copy] {
        PFN_vkCopyMemoryToImageEXT => host_copy::from_memory,
        PFN_vkCopyImageToMemoryEXT => host_copy::to_memory,
        PFN_vkCopyImageToImageEXT => host_copy::to_image,
        PFN_vkTransitionImageLayoutEXT,
    }
    V1_4 [khr::maintenance5, ext::host_image_copy] {
        PFN_vkGetImageSubresourceLayout2KHR => image::layout2,
    }
    [khr::calibrated_timestamps, ext::calibrated_timestamps] {
        PFN_vkGetCalibratedTimestampsKHR => hardware::timestamps,
    }
    [ext::pageable_device_local_memory] {
        PFN_vkSetDeviceMemoryPriorityEXT,
    }
    [khr::acceleration_structure] {
        PFN_vkCreateAccelerationStructureKHR => acceleration::create,
        PFN_vkDestroyAccelerationStructureKHR => destroy::<vk::AccelerationStructureKHR>,
        PFN_vkGetAccelerationStructureBuildSizesKHR => acceleration::sizes,
        PFN_vkGetAccelerationStructureDeviceAddressKHR => acceleration::address,
        PFN_vkGetDeviceAccelerationStructureCompatibilityKHR => acceleration::compatibility,
        PFN_vkBuildAccelerationStructuresKHR: refused,
        PFN_vkCopyAccelerationStructureKHR: refused,
        PFN_vkCopyAccelerationStructureToMemoryKHR: refused,
        PFN_vkCopyMemoryToAccelerationStructureKHR: refused,
        PFN_vkWriteAccelerationStructuresPropertiesKHR: refused,
    }
    [khr::deferred_host_operations] {
        PFN_vkCreateDeferredOperationKHR => acceleration::create_operation,
        PFN_vkDestroyDeferredOperationKHR => destroy::<vk::DeferredOperationKHR>,
        PFN_vkGetDeferredOperationMaxConcurrencyKHR => acceleration::concurrency,
        PFN_vkGetDeferredOperationResultKHR,
        PFN_vkDeferredOperationJoinKHR,
    }
}
