//! The device's name and properties. A field that its row leaves out is zero.
//!
//! The structure of a Vulkan version has its own fields, and those of the structures that follow its `=>`. Where it
//! has another name for one, that follows `as`.

use std::ffi::{c_char, c_void};

use nagapipe::internal::limits;
use nagapipe::internal::shader::SUBGROUP_SIZE;

use super::PhysicalDevice;
use crate::ffi;
use crate::image::host_copy::LAYOUTS;
use crate::registry::{self as vk, SubgroupFeatureFlags as Subgroup};

const NAME: &str = "nagapipe";
/// nagapipe has no registered vendor, and this belongs to nobody else.
pub const VENDOR_ID: u32 = 0;
pub const UUID: [u8; vk::UUID_SIZE] = *b"nagapipe\0\0\0\0\0\0\0\0";
pub const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(2 * limits::SAMPLES - 1);

const WORKGROUP_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::COMPUTE.as_raw()
        | vk::ShaderStageFlags::TASK_EXT.as_raw()
        | vk::ShaderStageFlags::MESH_EXT.as_raw(),
);
/// What Vulkan counts for all of a mesh's vertices and primitives, with the built-ins of each.
const MESH_OUTPUT_BYTES: u32 = limits::MESH_OUTPUTS * 16 * (limits::VARYINGS + 10);
const ONE_PIXEL: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };

fn driver_version() -> u32 {
    let number = |text: &str| text.parse().unwrap_or(0);
    let [major, minor] = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR")].map(number);
    vk::make_api_version(0, major, minor, number(env!("CARGO_PKG_VERSION_PATCH")))
}

fn padded<const N: usize>(text: &str) -> [c_char; N] {
    std::array::from_fn(|at| text.as_bytes().get(at).map_or(0, |byte| *byte as c_char))
}

pub fn core(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
    *out = vk::PhysicalDeviceProperties {
        api_version: physical.version,
        driver_version: driver_version(),
        vendor_id: VENDOR_ID,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: padded(NAME),
        pipeline_cache_uuid: UUID,
        limits: super::limits::all(),
        ..Default::default()
    };
}

pub unsafe fn all(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
    core(physical, &mut out.properties);
    // These have lists in the program's memory, which it asks for as it does in an enumeration.
    macro_rules! with_layouts {
        ($name:ident, $fill:expr) => {
            let asked = ffi::chained::<vk::$name>(out.p_next).copied();
            $fill;
            if let Some((found, mut asked)) = ffi::chained_mut::<vk::$name>(out.p_next).zip(asked) {
                let _ = ffi::enumerate(LAYOUTS, &mut asked.copy_src_layout_count, asked.p_copy_src_layouts);
                let _ = ffi::enumerate(LAYOUTS, &mut asked.copy_dst_layout_count, asked.p_copy_dst_layouts);
                found.copy_src_layout_count = asked.copy_src_layout_count;
                found.copy_dst_layout_count = asked.copy_dst_layout_count;
                found.p_copy_src_layouts = asked.p_copy_src_layouts;
                found.p_copy_dst_layouts = asked.p_copy_dst_layouts;
            }
        };
    }
    with_layouts!(PhysicalDeviceVulkan14Properties, {
        with_layouts!(PhysicalDeviceHostImageCopyPropertiesEXT, fill_chained(out.p_next));
    });
}

pub unsafe fn multisample(
    _: vk::PhysicalDevice,
    samples: vk::SampleCountFlags,
    out: &mut vk::MultisamplePropertiesEXT,
) {
    out.max_sample_location_grid_size = if SAMPLE_COUNTS.contains(samples) { ONE_PIXEL } else { Default::default() };
}

macro_rules! fill {
    ($next:ident, $name:ident $({ $($field:ident $(as $alias:ident)?: $value:expr),* $(,)? })+, $pick:ident) => {
        if let Some(found) = ffi::chained_mut::<vk::$name>($next) {
            *found = vk::$name { p_next: found.p_next, ..Default::default() };
            $($(fill!(@$pick found, $field $($alias)?, $value);)*)+
        }
    };
    (@alias $found:ident, $field:ident $alias:ident, $value:expr) => { $found.$alias = $value };
    (@$pick:ident $found:ident, $field:ident $($alias:ident)?, $value:expr) => { $found.$field = $value };
}

macro_rules! properties {
    ($($name:ident $own:tt $(=> { $($part:ident $fields:tt)+ })?)+) => {
        unsafe fn fill_chained(next: *mut c_void) {$(
            fill!(next, $name $own $($($fields)+)?, alias);
            $($(fill!(next, $part $fields, own);)+)?
        )+}
    };
}

properties! {
    PhysicalDeviceVulkan11Properties {} => {
        PhysicalDeviceIDProperties { device_uuid: UUID, driver_uuid: UUID }
        PhysicalDeviceMaintenance3Properties {
            max_per_set_descriptors: limits::DESCRIPTORS_PER_SET,
            max_memory_allocation_size: u32::MAX.into(),
        }
        PhysicalDeviceMultiviewProperties {
            max_multiview_view_count: limits::VIEWS,
            max_multiview_instance_index: u32::MAX,
        }
        PhysicalDevicePointClippingProperties { point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES }
        PhysicalDeviceProtectedMemoryProperties {}
        PhysicalDeviceSubgroupProperties {
            subgroup_size: SUBGROUP_SIZE,
            supported_stages as subgroup_supported_stages: WORKGROUP_STAGES | vk::ShaderStageFlags::FRAGMENT,
            supported_operations as subgroup_supported_operations:
                Subgroup::BASIC | Subgroup::VOTE | Subgroup::ARITHMETIC | Subgroup::BALLOT | Subgroup::SHUFFLE
                    | Subgroup::SHUFFLE_RELATIVE | Subgroup::CLUSTERED | Subgroup::QUAD | Subgroup::ROTATE_KHR
                    | Subgroup::ROTATE_CLUSTERED_KHR,
            quad_operations_in_all_stages as subgroup_quad_operations_in_all_stages: vk::FALSE,
        }
    }

    PhysicalDeviceVulkan12Properties { framebuffer_integer_color_sample_counts: SAMPLE_COUNTS } => {
        PhysicalDeviceDepthStencilResolveProperties {
            supported_depth_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
            supported_stencil_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
            independent_resolve_none: vk::TRUE,
            independent_resolve: vk::TRUE,
        }
        PhysicalDeviceDescriptorIndexingProperties {
            max_update_after_bind_descriptors_in_all_pools: u32::MAX,
            robust_buffer_access_update_after_bind: vk::TRUE,
            quad_divergent_implicit_lod: vk::TRUE,
            max_per_stage_update_after_bind_resources: limits::DESCRIPTORS_PER_SET,
            max_per_stage_descriptor_update_after_bind_samplers: limits::DESCRIPTORS_PER_SET,
            max_per_stage_descriptor_update_after_bind_uniform_buffers: limits::DESCRIPTORS_PER_SET,
            max_per_stage_descriptor_update_after_bind_storage_buffers: limits::DESCRIPTORS_PER_SET,
            max_per_stage_descriptor_update_after_bind_sampled_images: limits::DESCRIPTORS_PER_SET,
            max_per_stage_descriptor_update_after_bind_storage_images: limits::DESCRIPTORS_PER_SET,
            max_per_stage_descriptor_update_after_bind_input_attachments: limits::DESCRIPTORS_PER_SET,
            max_descriptor_set_update_after_bind_samplers: limits::DESCRIPTORS_PER_SET,
            max_descriptor_set_update_after_bind_uniform_buffers: limits::DESCRIPTORS_PER_SET,
            max_descriptor_set_update_after_bind_storage_buffers: limits::DESCRIPTORS_PER_SET,
            max_descriptor_set_update_after_bind_sampled_images: limits::DESCRIPTORS_PER_SET,
            max_descriptor_set_update_after_bind_storage_images: limits::DESCRIPTORS_PER_SET,
            max_descriptor_set_update_after_bind_input_attachments: limits::DESCRIPTORS_PER_SET,
            max_descriptor_set_update_after_bind_uniform_buffers_dynamic: limits::RESOURCES_PER_STAGE,
            max_descriptor_set_update_after_bind_storage_buffers_dynamic: limits::RESOURCES_PER_STAGE,
        }
        // Khronos has given nagapipe no driver's number, and no conformance version.
        PhysicalDeviceDriverProperties { driver_name: padded(NAME), driver_info: padded(env!("CARGO_PKG_VERSION")) }
        PhysicalDeviceFloatControlsProperties {
            denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
            rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
            shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
            shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
            shader_signed_zero_inf_nan_preserve_float64: vk::TRUE,
            shader_denorm_preserve_float16: vk::TRUE,
            shader_denorm_preserve_float64: vk::TRUE,
            shader_rounding_mode_rte_float16: vk::TRUE,
            shader_rounding_mode_rte_float32: vk::TRUE,
            shader_rounding_mode_rte_float64: vk::TRUE,
        }
        PhysicalDeviceSamplerFilterMinmaxProperties {
            filter_minmax_single_component_formats: vk::TRUE,
            filter_minmax_image_component_mapping: vk::TRUE,
        }
        PhysicalDeviceTimelineSemaphoreProperties { max_timeline_semaphore_value_difference: u64::MAX }
    }

    PhysicalDeviceVulkan13Properties {
        max_inline_uniform_total_size: limits::RESOURCES_PER_STAGE * limits::INLINE_BLOCK_BYTES,
    } => {
        PhysicalDeviceInlineUniformBlockProperties {
            max_inline_uniform_block_size: limits::INLINE_BLOCK_BYTES,
            max_per_stage_descriptor_inline_uniform_blocks: limits::RESOURCES_PER_STAGE,
            max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: limits::RESOURCES_PER_STAGE,
            max_descriptor_set_inline_uniform_blocks: limits::RESOURCES_PER_STAGE,
            max_descriptor_set_update_after_bind_inline_uniform_blocks: limits::RESOURCES_PER_STAGE,
        }
        PhysicalDeviceMaintenance4Properties { max_buffer_size: u32::MAX.into() }
        PhysicalDeviceShaderIntegerDotProductProperties {
            integer_dot_product4x8_bit_packed_unsigned_accelerated: vk::TRUE,
            integer_dot_product4x8_bit_packed_signed_accelerated: vk::TRUE,
            integer_dot_product4x8_bit_packed_mixed_signedness_accelerated: vk::TRUE,
        }
        PhysicalDeviceSubgroupSizeControlProperties {
            min_subgroup_size: SUBGROUP_SIZE,
            max_subgroup_size: SUBGROUP_SIZE,
            max_compute_workgroup_subgroups: limits::WORKGROUP_INVOCATIONS / SUBGROUP_SIZE,
            required_subgroup_size_stages: WORKGROUP_STAGES,
        }
        PhysicalDeviceTexelBufferAlignmentProperties {
            storage_texel_buffer_offset_alignment_bytes: 16,
            storage_texel_buffer_offset_single_texel_alignment: vk::TRUE,
            uniform_texel_buffer_offset_alignment_bytes: 16,
            uniform_texel_buffer_offset_single_texel_alignment: vk::TRUE,
        }
    }

    PhysicalDeviceVulkan14Properties {
        dynamic_rendering_local_read_depth_stencil_attachments: vk::TRUE,
        dynamic_rendering_local_read_multisampled_attachments: vk::TRUE,
    } => {
        PhysicalDeviceHostImageCopyPropertiesEXT { optimal_tiling_layout_uuid: UUID, identical_memory_type_requirements: vk::TRUE }
        PhysicalDeviceLineRasterizationPropertiesKHR { line_sub_pixel_precision_bits: 8 }
        PhysicalDeviceMaintenance5PropertiesKHR {
            depth_stencil_swizzle_one_support: vk::TRUE,
            polygon_mode_point_size: vk::TRUE,
            non_strict_single_pixel_wide_lines_use_parallelogram: vk::TRUE,
            non_strict_wide_lines_use_parallelogram: vk::TRUE,
        }
        PhysicalDeviceMaintenance6PropertiesKHR {
            block_texel_view_compatible_multiple_layers: vk::TRUE,
            max_combined_image_sampler_descriptor_count: 1,
        }
        PhysicalDevicePipelineRobustnessPropertiesEXT {
            default_robustness_storage_buffers: vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2,
            default_robustness_uniform_buffers: vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2,
            default_robustness_vertex_inputs: vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2,
            default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT::ROBUST_IMAGE_ACCESS_2,
        }
        PhysicalDevicePushDescriptorPropertiesKHR { max_push_descriptors: limits::RESOURCES_PER_STAGE }
        PhysicalDeviceVertexAttributeDivisorPropertiesKHR {
            max_vertex_attrib_divisor: u32::MAX,
            supports_non_zero_first_instance: vk::TRUE,
        }
    }

    PhysicalDeviceCustomBorderColorPropertiesEXT { max_custom_border_color_samplers: u32::MAX }
    PhysicalDeviceProvokingVertexPropertiesEXT { provoking_vertex_mode_per_pipeline: vk::TRUE }
    PhysicalDeviceRobustness2PropertiesEXT {
        robust_storage_buffer_access_size_alignment: 4,
        robust_uniform_buffer_access_size_alignment: 4,
    }
    PhysicalDeviceTransformFeedbackPropertiesEXT {
        max_transform_feedback_streams: limits::VERTEX_STREAMS,
        max_transform_feedback_buffers: limits::CAPTURE_BUFFERS as u32,
        max_transform_feedback_buffer_size: limits::BUFFER_BINDING_BYTES.into(),
        max_transform_feedback_stream_data_size: 16 * limits::VARYINGS,
        max_transform_feedback_buffer_data_size: 16 * limits::VARYINGS,
        max_transform_feedback_buffer_data_stride: 2048,
        transform_feedback_queries: vk::TRUE,
        transform_feedback_streams_lines_triangles: vk::TRUE,
        transform_feedback_rasterization_stream_select: vk::TRUE,
        transform_feedback_draw: vk::TRUE,
    }
    PhysicalDeviceVertexAttributeDivisorPropertiesEXT { max_vertex_attrib_divisor: u32::MAX }
    PhysicalDeviceExtendedDynamicState3PropertiesEXT { dynamic_primitive_topology_unrestricted: vk::TRUE }
    PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT {
        graphics_pipeline_library_fast_linking: vk::TRUE,
        graphics_pipeline_library_independent_interpolation_decoration: vk::TRUE,
    }
    PhysicalDeviceCooperativeMatrixPropertiesKHR { cooperative_matrix_supported_stages: WORKGROUP_STAGES }
    PhysicalDeviceMeshShaderPropertiesEXT {
        max_task_work_group_total_count: limits::MESH_WORKGROUPS,
        max_task_work_group_count: [limits::WORKGROUPS; 3],
        max_task_work_group_invocations: limits::WORKGROUP_INVOCATIONS,
        max_task_work_group_size: [limits::WORKGROUP_INVOCATIONS; 3],
        max_task_payload_size: limits::TASK_PAYLOAD_BYTES,
        max_task_shared_memory_size: limits::WORKGROUP_BYTES,
        max_task_payload_and_shared_memory_size: limits::TASK_PAYLOAD_BYTES + limits::WORKGROUP_BYTES,
        max_mesh_work_group_total_count: limits::MESH_WORKGROUPS,
        max_mesh_work_group_count: [limits::WORKGROUPS; 3],
        max_mesh_work_group_invocations: limits::WORKGROUP_INVOCATIONS,
        max_mesh_work_group_size: [limits::WORKGROUP_INVOCATIONS; 3],
        max_mesh_shared_memory_size: limits::WORKGROUP_BYTES,
        max_mesh_payload_and_shared_memory_size: limits::TASK_PAYLOAD_BYTES + limits::WORKGROUP_BYTES,
        max_mesh_output_memory_size: MESH_OUTPUT_BYTES,
        max_mesh_payload_and_output_memory_size: limits::TASK_PAYLOAD_BYTES + MESH_OUTPUT_BYTES,
        max_mesh_output_components: 4 * limits::VARYINGS,
        max_mesh_output_vertices: limits::MESH_OUTPUTS,
        max_mesh_output_primitives: limits::MESH_OUTPUTS,
        max_mesh_output_layers: limits::TEXTURE_SLICES,
        // Khronos's test makes its mask by shifting a word this far.
        max_mesh_multiview_view_count: limits::VIEWS - 1,
        mesh_output_per_vertex_granularity: 1,
        mesh_output_per_primitive_granularity: 1,
        max_preferred_task_work_group_invocations: 64,
        max_preferred_mesh_work_group_invocations: 64,
        prefers_local_invocation_vertex_output: vk::TRUE,
        prefers_local_invocation_primitive_output: vk::TRUE,
        prefers_compact_vertex_output: vk::TRUE,
    }
    PhysicalDeviceMultiDrawPropertiesEXT { max_multi_draw_count: 1 << 16 }
    PhysicalDeviceNestedCommandBufferPropertiesEXT { max_command_buffer_nesting_level: u32::MAX }
    PhysicalDeviceSampleLocationsPropertiesEXT {
        sample_location_sample_counts: SAMPLE_COUNTS,
        max_sample_location_grid_size: ONE_PIXEL,
        sample_location_coordinate_range: [0.0, 15.0 / 16.0],
        sample_location_sub_pixel_bits: 4,
        variable_sample_locations: vk::TRUE,
    }
    PhysicalDeviceMaintenance7PropertiesKHR {
        separate_depth_stencil_attachment_access: vk::TRUE,
        max_descriptor_set_total_uniform_buffers_dynamic: limits::RESOURCES_PER_STAGE,
        max_descriptor_set_total_storage_buffers_dynamic: limits::RESOURCES_PER_STAGE,
        max_descriptor_set_total_buffers_dynamic: 2 * limits::RESOURCES_PER_STAGE,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: limits::RESOURCES_PER_STAGE,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: limits::RESOURCES_PER_STAGE,
        max_descriptor_set_update_after_bind_total_buffers_dynamic: 2 * limits::RESOURCES_PER_STAGE,
    }
    PhysicalDeviceLayeredApiPropertiesListKHR {}
    // An attribute that nothing feeds is (0, 0, 0, 1).
    PhysicalDeviceMaintenance9PropertiesKHR { default_vertex_attribute_value: 1 }
    PhysicalDeviceAccelerationStructurePropertiesKHR {
        max_geometry_count: limits::STRUCTURE_GEOMETRIES.into(),
        max_instance_count: limits::STRUCTURE_GEOMETRIES.into(),
        max_primitive_count: limits::STRUCTURE_PRIMITIVES.into(),
        max_per_stage_descriptor_acceleration_structures: limits::DESCRIPTORS_PER_SET,
        max_per_stage_descriptor_update_after_bind_acceleration_structures: limits::DESCRIPTORS_PER_SET,
        max_descriptor_set_acceleration_structures: limits::DESCRIPTORS_PER_SET,
        max_descriptor_set_update_after_bind_acceleration_structures: limits::DESCRIPTORS_PER_SET,
        min_acceleration_structure_scratch_offset_alignment: 4,
    }
}
