//! The extensions of the instance and of the device. Those that a Vulkan version includes are listed too, since
//! programs enable them by name without asking.

use std::ffi::{CStr, c_char};

use ash::{ext, google, vk};

use super::{PhysicalDevice, refuse};
use crate::ffi::{self, Result};
use crate::registry::khr;

#[derive(Clone, Copy)]
pub struct Extension {
    pub name: &'static CStr,
    revision: u32,
}

macro_rules! extensions {
    ($($vendor:ident::$name:ident,)+) => {
        &[$(Extension { name: $vendor::$name::NAME, revision: $vendor::$name::SPEC_VERSION }),+]
    };
}

pub const INSTANCE: &[Extension] = extensions![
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

const DEVICE: &[Extension] = extensions![
    khr::_16bit_storage,
    khr::_8bit_storage,
    khr::acceleration_structure,
    khr::bind_memory2,
    khr::buffer_device_address,
    khr::calibrated_timestamps,
    khr::cooperative_matrix,
    khr::copy_commands2,
    khr::create_renderpass2,
    khr::dedicated_allocation,
    khr::deferred_host_operations,
    khr::depth_stencil_resolve,
    khr::descriptor_update_template,
    khr::device_group,
    khr::draw_indirect_count,
    khr::driver_properties,
    khr::dynamic_rendering,
    khr::dynamic_rendering_local_read,
    khr::external_fence,
    khr::external_memory,
    khr::external_semaphore,
    khr::format_feature_flags2,
    khr::get_memory_requirements2,
    khr::global_priority,
    khr::image_format_list,
    khr::imageless_framebuffer,
    khr::index_type_uint8,
    khr::line_rasterization,
    khr::load_store_op_none,
    khr::maintenance1,
    khr::maintenance2,
    khr::maintenance3,
    khr::maintenance4,
    khr::maintenance5,
    khr::maintenance6,
    khr::maintenance7,
    khr::maintenance8,
    khr::maintenance9,
    khr::map_memory2,
    khr::multiview,
    khr::pipeline_library,
    khr::push_descriptor,
    khr::ray_query,
    khr::ray_tracing_maintenance1,
    khr::ray_tracing_position_fetch,
    khr::relaxed_block_layout,
    khr::robustness2,
    khr::sampler_mirror_clamp_to_edge,
    khr::sampler_ycbcr_conversion,
    khr::separate_depth_stencil_layouts,
    khr::shader_atomic_int64,
    khr::shader_draw_parameters,
    khr::shader_expect_assume,
    khr::shader_float16_int8,
    khr::shader_float_controls,
    khr::shader_float_controls2,
    khr::shader_integer_dot_product,
    khr::shader_maximal_reconvergence,
    khr::shader_non_semantic_info,
    khr::shader_quad_control,
    khr::shader_subgroup_extended_types,
    khr::shader_subgroup_rotate,
    khr::shader_subgroup_uniform_control_flow,
    khr::shader_terminate_invocation,
    khr::spirv_1_4,
    khr::storage_buffer_storage_class,
    khr::swapchain,
    khr::swapchain_mutable_format,
    khr::synchronization2,
    khr::timeline_semaphore,
    khr::uniform_buffer_standard_layout,
    khr::variable_pointers,
    khr::vertex_attribute_divisor,
    khr::vulkan_memory_model,
    khr::workgroup_memory_explicit_layout,
    khr::zero_initialize_workgroup_memory,
    ext::_4444_formats,
    ext::attachment_feedback_loop_dynamic_state,
    ext::attachment_feedback_loop_layout,
    ext::border_color_swizzle,
    ext::calibrated_timestamps,
    ext::color_write_enable,
    ext::conditional_rendering,
    ext::custom_border_color,
    ext::depth_bias_control,
    ext::depth_clip_control,
    ext::depth_clip_enable,
    ext::descriptor_indexing,
    ext::dynamic_rendering_unused_attachments,
    ext::extended_dynamic_state,
    ext::extended_dynamic_state2,
    ext::extended_dynamic_state3,
    ext::fragment_shader_interlock,
    ext::global_priority,
    ext::global_priority_query,
    ext::graphics_pipeline_library,
    ext::host_image_copy,
    ext::host_query_reset,
    ext::image_2d_view_of_3d,
    ext::image_robustness,
    ext::index_type_uint8,
    ext::inline_uniform_block,
    ext::line_rasterization,
    ext::load_store_op_none,
    ext::memory_priority,
    ext::mesh_shader,
    ext::multi_draw,
    ext::mutable_descriptor_type,
    ext::nested_command_buffer,
    ext::non_seamless_cube_map,
    ext::pageable_device_local_memory,
    ext::pipeline_creation_cache_control,
    ext::pipeline_creation_feedback,
    ext::pipeline_robustness,
    ext::post_depth_coverage,
    ext::primitive_topology_list_restart,
    ext::primitives_generated_query,
    ext::private_data,
    ext::provoking_vertex,
    ext::queue_family_foreign,
    ext::robustness2,
    ext::sample_locations,
    ext::sampler_filter_minmax,
    ext::scalar_block_layout,
    ext::separate_stencil_usage,
    ext::shader_atomic_float,
    ext::shader_atomic_float2,
    ext::shader_demote_to_helper_invocation,
    ext::shader_image_atomic_int64,
    ext::shader_stencil_export,
    ext::shader_subgroup_ballot,
    ext::shader_subgroup_vote,
    ext::shader_viewport_index_layer,
    ext::subgroup_size_control,
    ext::texel_buffer_alignment,
    ext::tooling_info,
    ext::transform_feedback,
    ext::vertex_attribute_divisor,
    ext::vertex_input_dynamic_state,
    ext::ycbcr_2plane_444_formats,
    ext::ycbcr_image_arrays,
    google::decorate_string,
    google::hlsl_functionality1,
    google::user_type,
];

impl PhysicalDevice {
    pub fn extensions(&self) -> Vec<Extension> {
        // It would give the conformance version that a lower Vulkan version is there to keep back.
        let hidden = |extension: &Extension| {
            self.version < vk::API_VERSION_1_2 && extension.name == khr::driver_properties::NAME
        };
        DEVICE.iter().copied().filter(|extension| !hidden(extension)).collect()
    }
}

unsafe fn enumerate(
    offered: &[Extension],
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> Result {
    if !layer.is_null() {
        return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
    }
    ffi::enumerate_with(offered, count, out, |out, &Extension { name, revision }| {
        *out = vk::ExtensionProperties::default().spec_version(revision).extension_name(name).unwrap_or_default();
    })
}

pub unsafe fn of_instance(layer: *const c_char, count: &mut u32, out: *mut vk::ExtensionProperties) -> Result {
    enumerate(INSTANCE, layer, count, out)
}

pub unsafe fn of_device(
    physical: &PhysicalDevice,
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> Result {
    enumerate(&physical.extensions(), layer, count, out)
}

/// The names of the extensions that a program wants, if all are offered.
pub unsafe fn enable(offered: &[Extension], wanted: &[*const c_char]) -> Result<Vec<&'static CStr>> {
    let find =
        |wanted: &str| offered.iter().map(|extension| extension.name).find(|name| name.to_bytes() == wanted.as_bytes());
    let wanted = wanted.iter().map(|name| ffi::text(*name));
    refuse(wanted.clone().filter(|name| find(name).is_none()), vk::Result::ERROR_EXTENSION_NOT_PRESENT)?;
    Ok(wanted.filter_map(|name| find(&name)).collect())
}
