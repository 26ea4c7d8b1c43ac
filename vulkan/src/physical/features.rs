//! The device's extensions and features.

use std::ffi::{c_char, c_void};

use ash::{ext, khr, vk};

use crate::ffi::{self, Result, fill_chain};
use crate::instance::{Extensions, extensions};

const EXTENSIONS: Extensions = extensions![
    khr::bind_memory2,
    khr::create_renderpass2,
    khr::dedicated_allocation,
    khr::depth_stencil_resolve,
    khr::descriptor_update_template,
    khr::device_group,
    khr::draw_indirect_count,
    khr::dynamic_rendering,
    khr::get_memory_requirements2,
    khr::image_format_list,
    khr::imageless_framebuffer,
    khr::maintenance1,
    khr::maintenance2,
    khr::maintenance3,
    khr::maintenance5,
    khr::multiview,
    khr::relaxed_block_layout,
    khr::sampler_mirror_clamp_to_edge,
    khr::shader_draw_parameters,
    khr::storage_buffer_storage_class,
    khr::swapchain,
    khr::swapchain_mutable_format,
    khr::timeline_semaphore,
    khr::uniform_buffer_standard_layout,
    ext::attachment_feedback_loop_layout,
    ext::conditional_rendering,
    ext::custom_border_color,
    ext::depth_clip_enable,
    ext::host_query_reset,
    ext::line_rasterization,
    ext::provoking_vertex,
    ext::robustness2,
    ext::scalar_block_layout,
    ext::subgroup_size_control,
    ext::transform_feedback,
    ext::vertex_attribute_divisor,
];

pub fn enumerate_extensions(
    _: vk::PhysicalDevice,
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> Result {
    EXTENSIONS.enumerate(layer, count, out)
}

macro_rules! core_features {
    ($($name:ident,)+) => {
        pub fn core(_: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
            *out = vk::PhysicalDeviceFeatures { $($name: vk::TRUE,)+ ..Default::default() };
        }

        fn has_core(wanted: &vk::PhysicalDeviceFeatures) -> bool {
            let others = vk::PhysicalDeviceFeatures { $($name: vk::FALSE,)+ ..*wanted };
            ffi::read::<[u32; size_of::<vk::PhysicalDeviceFeatures>() / 4]>(&others, 0) == [vk::FALSE; _]
        }
    };
}

core_features! {
    alpha_to_one,
    depth_bias_clamp,
    depth_clamp,
    draw_indirect_first_instance,
    dual_src_blend,
    fill_mode_non_solid,
    fragment_stores_and_atomics,
    full_draw_index_uint32,
    image_cube_array,
    independent_blend,
    large_points,
    logic_op,
    multi_draw_indirect,
    occlusion_query_precise,
    robust_buffer_access,
    sample_rate_shading,
    sampler_anisotropy,
    shader_clip_distance,
    shader_cull_distance,
    shader_image_gather_extended,
    shader_sampled_image_array_dynamic_indexing,
    shader_storage_buffer_array_dynamic_indexing,
    shader_storage_image_array_dynamic_indexing,
    shader_storage_image_extended_formats,
    shader_storage_image_read_without_format,
    shader_storage_image_write_without_format,
    shader_uniform_buffer_array_dynamic_indexing,
    texture_compression_astc_ldr,
    texture_compression_bc,
    texture_compression_etc2,
    vertex_pipeline_stores_and_atomics,
    wide_lines,
}

/// Each row is a structure, with the features that it has and those that it lacks.
macro_rules! chained_features {
    ($($name:ident [$($has:ident),*] [$($lacks:ident),*])+) => {
        pub fn all(device: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
            core(device, &mut out.features);
            fill_chain!(out.p_next; $($name { $($has: vk::TRUE),* })+);
        }

        fn has_chained(next: *const c_void) -> bool {
            ![$($(ffi::chained::<vk::$name>(next).is_some_and(|wanted| wanted.$lacks != vk::FALSE),)*)+].contains(&true)
        }
    };
}

chained_features! {
    PhysicalDevice16BitStorageFeatures []
        [storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16,
            storage_input_output16]
    PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT [attachment_feedback_loop_layout] []
    PhysicalDeviceConditionalRenderingFeaturesEXT [conditional_rendering] [inherited_conditional_rendering]
    PhysicalDeviceCustomBorderColorFeaturesEXT [custom_border_colors, custom_border_color_without_format] []
    PhysicalDeviceDepthClipEnableFeaturesEXT [depth_clip_enable] []
    PhysicalDeviceDynamicRenderingFeatures [dynamic_rendering] []
    PhysicalDeviceHostQueryResetFeatures [host_query_reset] []
    PhysicalDeviceImagelessFramebufferFeatures [imageless_framebuffer] []
    PhysicalDeviceLineRasterizationFeaturesKHR [bresenham_lines]
        [rectangular_lines, smooth_lines, stippled_rectangular_lines, stippled_bresenham_lines, stippled_smooth_lines]
    PhysicalDeviceMaintenance5FeaturesKHR [maintenance5] []
    PhysicalDeviceMultiviewFeatures [multiview] [multiview_geometry_shader, multiview_tessellation_shader]
    PhysicalDeviceProtectedMemoryFeatures [] [protected_memory]
    PhysicalDeviceProvokingVertexFeaturesEXT [provoking_vertex_last, transform_feedback_preserves_provoking_vertex] []
    PhysicalDeviceRobustness2FeaturesEXT [null_descriptor] [robust_buffer_access2, robust_image_access2]
    PhysicalDeviceSamplerYcbcrConversionFeatures [] [sampler_ycbcr_conversion]
    PhysicalDeviceScalarBlockLayoutFeatures [scalar_block_layout] []
    PhysicalDeviceShaderDrawParametersFeatures [shader_draw_parameters] []
    PhysicalDeviceSubgroupSizeControlFeatures [subgroup_size_control, compute_full_subgroups] []
    PhysicalDeviceTimelineSemaphoreFeatures [timeline_semaphore] []
    PhysicalDeviceTransformFeedbackFeaturesEXT [transform_feedback] [geometry_streams]
    PhysicalDeviceUniformBufferStandardLayoutFeatures [uniform_buffer_standard_layout] []
    PhysicalDeviceVariablePointersFeatures [] [variable_pointers_storage_buffer, variable_pointers]
    PhysicalDeviceVertexAttributeDivisorFeaturesKHR
        [vertex_attribute_instance_rate_divisor, vertex_attribute_instance_rate_zero_divisor] []
}

/// Refuses a device that asks for more than there is.
pub fn check(info: &vk::DeviceCreateInfo) -> Result {
    EXTENSIONS.check(ffi::slice(info.pp_enabled_extension_names, info.enabled_extension_count))?;
    let chained = ffi::chained::<vk::PhysicalDeviceFeatures2>(info.p_next).map(|all| &all.features);
    if ffi::optional(info.p_enabled_features).or(chained).is_none_or(has_core) && has_chained(info.p_next) {
        return Ok(());
    }
    log::error!("the program needs a feature that nagapipe does not have");
    Err(vk::Result::ERROR_FEATURE_NOT_PRESENT)
}
