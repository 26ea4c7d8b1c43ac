//! The device's name, limits, memory and queue.

use std::ffi::CString;

use ash::vk::{self, SubgroupFeatureFlags as Subgroup};
use nagapipe::internal::device::{self, Dispatch, MAX_BIND_GROUPS, MAX_PUSH_CONSTANT_BYTES, Memory};
use nagapipe::internal::limits;
use nagapipe::internal::pipeline::state::{MAX_COLOR_TARGETS, MAX_VERTEX_BUFFERS};
use nagapipe::internal::pipeline::texture::MAX_SIZE;

use crate::ffi::{self, fill_chain};
use crate::instance::{API_VERSION, PhysicalDevice};

/// nagapipe has no registered vendor, and this belongs to nobody else.
pub const VENDOR_ID: u32 = 0;
pub const UUID: [u8; vk::UUID_SIZE] = *b"nagapipe\0\0\0\0\0\0\0\0";
pub const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(1 | 4);
const SUBGROUP_SIZE: u32 = 4;
pub const MAX_SET_DESCRIPTORS: u32 = 1 << 16;

fn driver_version() -> u32 {
    let number = |text: &str| text.parse().unwrap_or(0);
    let [major, minor] = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR")].map(number);
    vk::make_api_version(0, major, minor, number(env!("CARGO_PKG_VERSION_PATCH")))
}

pub fn core(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
    let name = CString::new(format!("nagapipe ({})", device::Device::describe(&physical.settings)));
    let properties = vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: driver_version(),
        vendor_id: VENDOR_ID,
        device_type: vk::PhysicalDeviceType::CPU,
        pipeline_cache_uuid: UUID,
        limits: device_limits(),
        ..Default::default()
    };
    *out = properties.device_name(&name.unwrap_or_default()).unwrap_or(properties);
}

pub fn all(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
    core(physical, &mut out.properties);
    fill_chain! { out.p_next;
        PhysicalDeviceCustomBorderColorPropertiesEXT { max_custom_border_color_samplers: u32::MAX }
        PhysicalDeviceDepthStencilResolveProperties {
            supported_depth_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
            supported_stencil_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
            independent_resolve_none: vk::TRUE,
            independent_resolve: vk::TRUE,
        }
        PhysicalDeviceIDProperties { device_uuid: UUID, driver_uuid: UUID }
        PhysicalDeviceLineRasterizationPropertiesKHR { line_sub_pixel_precision_bits: 8 }
        PhysicalDeviceMaintenance3Properties {
            max_per_set_descriptors: MAX_SET_DESCRIPTORS,
            max_memory_allocation_size: u32::MAX.into(),
        }
        PhysicalDeviceMaintenance5PropertiesKHR {
            depth_stencil_swizzle_one_support: vk::TRUE,
            polygon_mode_point_size: vk::TRUE,
            non_strict_single_pixel_wide_lines_use_parallelogram: vk::TRUE,
            non_strict_wide_lines_use_parallelogram: vk::TRUE,
        }
        PhysicalDeviceMultiviewProperties {
            max_multiview_view_count: u32::BITS,
            max_multiview_instance_index: u32::MAX,
        }
        PhysicalDevicePointClippingProperties { point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES }
        PhysicalDeviceProtectedMemoryProperties {}
        PhysicalDeviceProvokingVertexPropertiesEXT { provoking_vertex_mode_per_pipeline: vk::TRUE }
        PhysicalDeviceRobustness2PropertiesEXT {
            robust_storage_buffer_access_size_alignment: 4,
            robust_uniform_buffer_access_size_alignment: 4,
        }
        PhysicalDeviceSubgroupProperties {
            subgroup_size: SUBGROUP_SIZE,
            supported_stages: vk::ShaderStageFlags::COMPUTE,
            supported_operations: Subgroup::BASIC | Subgroup::SHUFFLE | Subgroup::SHUFFLE_RELATIVE | Subgroup::QUAD,
        }
        PhysicalDeviceSubgroupSizeControlProperties {
            min_subgroup_size: SUBGROUP_SIZE,
            max_subgroup_size: SUBGROUP_SIZE,
            max_compute_workgroup_subgroups: limits::WORKGROUP_INVOCATIONS / SUBGROUP_SIZE,
            required_subgroup_size_stages: vk::ShaderStageFlags::COMPUTE,
        }
        PhysicalDeviceTimelineSemaphoreProperties { max_timeline_semaphore_value_difference: u64::MAX }
        PhysicalDeviceTransformFeedbackPropertiesEXT {
            max_transform_feedback_streams: 1,
            max_transform_feedback_buffers: device::MAX_CAPTURE_BUFFERS as u32,
            max_transform_feedback_buffer_size: limits::BUFFER_BINDING_BYTES.into(),
            max_transform_feedback_stream_data_size: 16 * limits::VARYINGS,
            max_transform_feedback_buffer_data_size: 16 * limits::VARYINGS,
            max_transform_feedback_buffer_data_stride: 2048,
            transform_feedback_queries: vk::TRUE,
            transform_feedback_draw: vk::TRUE,
        }
        PhysicalDeviceVertexAttributeDivisorPropertiesEXT { max_vertex_attrib_divisor: u32::MAX }
    }
}

fn device_limits() -> vk::PhysicalDeviceLimits {
    let (per_stage, per_layout) = (limits::RESOURCES_PER_STAGE, 6 * limits::RESOURCES_PER_STAGE);
    let targets = MAX_COLOR_TARGETS as u32;
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: MAX_SIZE,
        max_image_dimension2_d: MAX_SIZE,
        max_image_dimension3_d: limits::TEXTURE_SLICES,
        max_image_dimension_cube: MAX_SIZE,
        max_image_array_layers: limits::TEXTURE_SLICES,
        max_texel_buffer_elements: 1 << 24,
        max_uniform_buffer_range: limits::BUFFER_BINDING_BYTES,
        max_storage_buffer_range: limits::BUFFER_BINDING_BYTES,
        max_push_constants_size: MAX_PUSH_CONSTANT_BYTES as u32,
        max_memory_allocation_count: 1 << 20,
        max_sampler_allocation_count: 1 << 20,
        buffer_image_granularity: 1,
        max_bound_descriptor_sets: MAX_BIND_GROUPS as u32,
        max_per_stage_descriptor_samplers: per_stage,
        max_per_stage_descriptor_uniform_buffers: per_stage,
        max_per_stage_descriptor_storage_buffers: per_stage,
        max_per_stage_descriptor_sampled_images: per_stage,
        max_per_stage_descriptor_storage_images: per_stage,
        max_per_stage_descriptor_input_attachments: targets,
        max_per_stage_resources: 4 * per_stage + 2 * targets,
        max_descriptor_set_samplers: per_layout,
        max_descriptor_set_uniform_buffers: per_layout,
        max_descriptor_set_uniform_buffers_dynamic: per_stage,
        max_descriptor_set_storage_buffers: per_layout,
        max_descriptor_set_storage_buffers_dynamic: per_stage,
        max_descriptor_set_sampled_images: per_layout,
        max_descriptor_set_storage_images: per_layout,
        max_descriptor_set_input_attachments: targets,
        max_vertex_input_attributes: limits::VERTEX_ATTRIBUTES,
        max_vertex_input_bindings: MAX_VERTEX_BUFFERS as u32,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: 4 * limits::VARYINGS,
        max_fragment_input_components: 4 * limits::VARYINGS,
        max_fragment_output_attachments: targets,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: 2 * per_stage + targets,
        max_compute_shared_memory_size: limits::WORKGROUP_BYTES,
        max_compute_work_group_count: [Dispatch::MAX_COUNT; 3],
        max_compute_work_group_invocations: limits::WORKGROUP_INVOCATIONS,
        max_compute_work_group_size: limits::WORKGROUP_SIZE,
        sub_pixel_precision_bits: 8,
        sub_texel_precision_bits: 7,
        mipmap_precision_bits: 4,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: 16.0,
        max_sampler_anisotropy: device::Sampler::MAX_ANISOTROPY as f32,
        max_viewports: 1,
        max_viewport_dimensions: [MAX_SIZE; 2],
        viewport_bounds_range: [-2.0 * MAX_SIZE as f32, 2.0 * MAX_SIZE as f32 - 1.0],
        min_memory_map_alignment: Memory::ALIGNMENT,
        min_texel_buffer_offset_alignment: 16,
        min_uniform_buffer_offset_alignment: 16,
        min_storage_buffer_offset_alignment: 16,
        min_texel_offset: -8,
        max_texel_offset: 7,
        min_texel_gather_offset: -8,
        max_texel_gather_offset: 7,
        min_interpolation_offset: -0.5,
        max_interpolation_offset: 0.4375,
        sub_pixel_interpolation_offset_bits: 4,
        max_framebuffer_width: MAX_SIZE,
        max_framebuffer_height: MAX_SIZE,
        max_framebuffer_layers: limits::TEXTURE_SLICES,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: targets,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: vk::SampleCountFlags::TYPE_1,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
        discrete_queue_priorities: 2,
        point_size_range: [1.0, 256.0],
        line_width_range: [1.0, 256.0],
        point_size_granularity: 1.0 / 128.0,
        line_width_granularity: 1.0 / 128.0,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: 1,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: 1,
        ..Default::default()
    }
}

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
    let _ = ffi::enumerate_with(&[QUEUE_FAMILY], count, out, |out, family| out.queue_family_properties = *family);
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
