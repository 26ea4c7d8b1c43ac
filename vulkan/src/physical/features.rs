//! The device's features. A row names every field of its structure, which the compiler checks.
//!
//! The structure of a Vulkan version has its own fields, and those of the structures that follow its `=>`.

use std::ffi::c_void;

use super::{PhysicalDevice, refuse};
use crate::ffi::{self, Result};
use crate::registry as vk;

/// A structure of features.
trait Features {
    fn offer(&mut self);
    /// The features that are asked for here, and that the device lacks.
    fn missing(&self) -> Vec<&'static str>;
}

macro_rules! structure {
    ($ty:ty, $name:ident [$($header:ident)*] $({ $($field:ident: $offered:literal),* $(,)? })+) => {
        impl Features for $ty {
            fn offer(&mut self) {
                *self = vk::$name { $($header: self.$header,)* $($($field: $offered.into(),)*)+ };
            }

            fn missing(&self) -> Vec<&'static str> {
                let fields = [$($((stringify!($field), self.$field != vk::FALSE, $offered),)*)+];
                fields.into_iter().filter(|(_, wanted, offered)| *wanted && !offered).map(|(name, ..)| name).collect()
            }
        }
    };
}

macro_rules! features {
    (PhysicalDeviceFeatures $core:tt $($name:ident $own:tt $(=> { $($part:ident $fields:tt)+ })?)+) => {
        structure!(vk::PhysicalDeviceFeatures, PhysicalDeviceFeatures [] $core);
        $(
            structure!(vk::$name<'_>, $name [s_type p_next _marker] $own $($($fields)+)?);
            $($(structure!(vk::$part<'_>, $part [s_type p_next _marker] $fields);)+)?
        )+

        unsafe fn offer_chained(next: *mut c_void) {
            $(
                ffi::chained_mut::<vk::$name>(next).map(Features::offer);
                $($(ffi::chained_mut::<vk::$part>(next).map(Features::offer);)+)?
            )+
        }

        unsafe fn missing_chained(next: *const c_void) -> impl Iterator<Item = &'static str> {
            let structures = [$(
                ffi::chained::<vk::$name>(next).map(Features::missing),
                $($(ffi::chained::<vk::$part>(next).map(Features::missing),)+)?
            )+];
            structures.into_iter().flatten().flatten()
        }
    };
}

pub fn core(_: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
    out.offer();
}

pub unsafe fn all(device: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
    out.features.offer();
    offer_chained(out.p_next);
    // With this feature, an old Zink adds each draw of a display list to a table that it searches in full and never empties.
    let knows_maintenance5 = ffi::chained::<vk::PhysicalDeviceMaintenance5FeaturesKHR>(out.p_next).is_some()
        || ffi::chained::<vk::PhysicalDeviceVulkan14Features>(out.p_next).is_some();
    if device.for_zink && !knows_maintenance5 {
        ffi::fill_chain!(out.p_next; PhysicalDeviceVertexInputDynamicStateFeaturesEXT {});
    }
}

/// Refuses a device that asks for more than there is.
pub unsafe fn check(info: &vk::DeviceCreateInfo) -> Result {
    let chained = ffi::chained::<vk::PhysicalDeviceFeatures2>(info.p_next).map(|all| &all.features);
    let core = ffi::optional(info.p_enabled_features).or(chained);
    let missing = core.into_iter().flat_map(Features::missing).chain(missing_chained(info.p_next));
    refuse(missing.map(camel_case), vk::Result::ERROR_FEATURE_NOT_PRESENT)
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

features! {
    PhysicalDeviceFeatures {
        robust_buffer_access: true,
        full_draw_index_uint32: true,
        image_cube_array: true,
        independent_blend: true,
        geometry_shader: true,
        tessellation_shader: true,
        sample_rate_shading: true,
        dual_src_blend: true,
        logic_op: true,
        multi_draw_indirect: true,
        draw_indirect_first_instance: true,
        depth_clamp: true,
        depth_bias_clamp: true,
        fill_mode_non_solid: true,
        depth_bounds: true,
        wide_lines: true,
        large_points: true,
        alpha_to_one: true,
        multi_viewport: true,
        sampler_anisotropy: true,
        texture_compression_etc2: true,
        texture_compression_astc_ldr: true,
        texture_compression_bc: true,
        occlusion_query_precise: true,
        pipeline_statistics_query: true,
        vertex_pipeline_stores_and_atomics: true,
        fragment_stores_and_atomics: true,
        shader_tessellation_and_geometry_point_size: true,
        shader_image_gather_extended: true,
        shader_storage_image_extended_formats: true,
        shader_storage_image_multisample: true,
        shader_storage_image_read_without_format: true,
        shader_storage_image_write_without_format: true,
        shader_uniform_buffer_array_dynamic_indexing: true,
        shader_sampled_image_array_dynamic_indexing: true,
        shader_storage_buffer_array_dynamic_indexing: true,
        shader_storage_image_array_dynamic_indexing: true,
        shader_clip_distance: true,
        shader_cull_distance: true,
        shader_float64: true,
        shader_int64: true,
        shader_int16: true,
        shader_resource_residency: false,
        shader_resource_min_lod: true,
        sparse_binding: false,
        sparse_residency_buffer: false,
        sparse_residency_image2_d: false,
        sparse_residency_image3_d: false,
        sparse_residency2_samples: false,
        sparse_residency4_samples: false,
        sparse_residency8_samples: false,
        sparse_residency16_samples: false,
        sparse_residency_aliased: false,
        variable_multisample_rate: true,
        inherited_queries: false,
    }

    PhysicalDeviceVulkan11Features {} => {
        PhysicalDevice16BitStorageFeatures {
            storage_buffer16_bit_access: true,
            uniform_and_storage_buffer16_bit_access: true,
            storage_push_constant16: true,
            storage_input_output16: true,
        }
        PhysicalDeviceMultiviewFeatures {
            multiview: true,
            multiview_geometry_shader: true,
            multiview_tessellation_shader: true,
        }
        PhysicalDeviceProtectedMemoryFeatures { protected_memory: false }
        PhysicalDeviceSamplerYcbcrConversionFeatures { sampler_ycbcr_conversion: true }
        PhysicalDeviceShaderDrawParametersFeatures { shader_draw_parameters: true }
        PhysicalDeviceVariablePointersFeatures {
            variable_pointers_storage_buffer: true,
            variable_pointers: true,
        }
    }

    PhysicalDeviceVulkan12Features {
        sampler_mirror_clamp_to_edge: true,
        draw_indirect_count: true,
        descriptor_indexing: true,
        sampler_filter_minmax: true,
        shader_output_viewport_index: true,
        shader_output_layer: true,
        subgroup_broadcast_dynamic_id: true,
    } => {
        PhysicalDevice8BitStorageFeatures {
            storage_buffer8_bit_access: true,
            uniform_and_storage_buffer8_bit_access: true,
            storage_push_constant8: true,
        }
        PhysicalDeviceBufferDeviceAddressFeatures {
            buffer_device_address: true,
            buffer_device_address_capture_replay: false,
            buffer_device_address_multi_device: false,
        }
        PhysicalDeviceDescriptorIndexingFeatures {
            shader_input_attachment_array_dynamic_indexing: true,
            shader_uniform_texel_buffer_array_dynamic_indexing: true,
            shader_storage_texel_buffer_array_dynamic_indexing: true,
            shader_uniform_buffer_array_non_uniform_indexing: true,
            shader_sampled_image_array_non_uniform_indexing: true,
            shader_storage_buffer_array_non_uniform_indexing: true,
            shader_storage_image_array_non_uniform_indexing: true,
            shader_input_attachment_array_non_uniform_indexing: true,
            shader_uniform_texel_buffer_array_non_uniform_indexing: true,
            shader_storage_texel_buffer_array_non_uniform_indexing: true,
            descriptor_binding_uniform_buffer_update_after_bind: true,
            descriptor_binding_sampled_image_update_after_bind: true,
            descriptor_binding_storage_image_update_after_bind: true,
            descriptor_binding_storage_buffer_update_after_bind: true,
            descriptor_binding_uniform_texel_buffer_update_after_bind: true,
            descriptor_binding_storage_texel_buffer_update_after_bind: true,
            descriptor_binding_update_unused_while_pending: true,
            descriptor_binding_partially_bound: true,
            descriptor_binding_variable_descriptor_count: true,
            runtime_descriptor_array: true,
        }
        PhysicalDeviceHostQueryResetFeatures { host_query_reset: true }
        PhysicalDeviceImagelessFramebufferFeatures { imageless_framebuffer: true }
        PhysicalDeviceScalarBlockLayoutFeatures { scalar_block_layout: true }
        PhysicalDeviceSeparateDepthStencilLayoutsFeatures { separate_depth_stencil_layouts: true }
        PhysicalDeviceShaderAtomicInt64Features {
            shader_buffer_int64_atomics: true,
            shader_shared_int64_atomics: true,
        }
        PhysicalDeviceShaderFloat16Int8Features {
            shader_float16: true,
            shader_int8: true,
        }
        PhysicalDeviceShaderSubgroupExtendedTypesFeatures { shader_subgroup_extended_types: true }
        PhysicalDeviceTimelineSemaphoreFeatures { timeline_semaphore: true }
        PhysicalDeviceUniformBufferStandardLayoutFeatures { uniform_buffer_standard_layout: true }
        PhysicalDeviceVulkanMemoryModelFeatures {
            vulkan_memory_model: true,
            vulkan_memory_model_device_scope: true,
            vulkan_memory_model_availability_visibility_chains: true,
        }
    }

    PhysicalDeviceVulkan13Features {} => {
        PhysicalDeviceDynamicRenderingFeatures { dynamic_rendering: true }
        PhysicalDeviceImageRobustnessFeatures { robust_image_access: true }
        PhysicalDeviceInlineUniformBlockFeatures {
            inline_uniform_block: true,
            descriptor_binding_inline_uniform_block_update_after_bind: true,
        }
        PhysicalDeviceMaintenance4Features { maintenance4: true }
        PhysicalDevicePipelineCreationCacheControlFeatures { pipeline_creation_cache_control: true }
        PhysicalDevicePrivateDataFeatures { private_data: true }
        PhysicalDeviceShaderDemoteToHelperInvocationFeatures { shader_demote_to_helper_invocation: true }
        PhysicalDeviceShaderIntegerDotProductFeatures { shader_integer_dot_product: true }
        PhysicalDeviceShaderTerminateInvocationFeatures { shader_terminate_invocation: true }
        PhysicalDeviceSubgroupSizeControlFeatures {
            subgroup_size_control: true,
            compute_full_subgroups: true,
        }
        PhysicalDeviceSynchronization2Features { synchronization2: true }
        PhysicalDeviceTextureCompressionASTCHDRFeatures { texture_compression_astc_hdr: false }
        PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures { shader_zero_initialize_workgroup_memory: true }
    }

    PhysicalDeviceVulkan14Features { push_descriptor: true } => {
        PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR { dynamic_rendering_local_read: true }
        PhysicalDeviceGlobalPriorityQueryFeaturesKHR { global_priority_query: true }
        PhysicalDeviceHostImageCopyFeaturesEXT { host_image_copy: true }
        PhysicalDeviceIndexTypeUint8FeaturesKHR { index_type_uint8: true }
        PhysicalDeviceLineRasterizationFeaturesKHR {
            rectangular_lines: true,
            bresenham_lines: true,
            smooth_lines: true,
            stippled_rectangular_lines: true,
            stippled_bresenham_lines: true,
            stippled_smooth_lines: true,
        }
        PhysicalDeviceMaintenance5FeaturesKHR { maintenance5: true }
        PhysicalDeviceMaintenance6FeaturesKHR { maintenance6: true }
        PhysicalDevicePipelineProtectedAccessFeaturesEXT { pipeline_protected_access: false }
        PhysicalDevicePipelineRobustnessFeaturesEXT { pipeline_robustness: true }
        PhysicalDeviceShaderExpectAssumeFeaturesKHR { shader_expect_assume: true }
        PhysicalDeviceShaderFloatControls2FeaturesKHR { shader_float_controls2: true }
        PhysicalDeviceShaderSubgroupRotateFeaturesKHR {
            shader_subgroup_rotate: true,
            shader_subgroup_rotate_clustered: true,
        }
        PhysicalDeviceVertexAttributeDivisorFeaturesKHR {
            vertex_attribute_instance_rate_divisor: true,
            vertex_attribute_instance_rate_zero_divisor: true,
        }
    }

    PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT { attachment_feedback_loop_layout: true }
    PhysicalDeviceConditionalRenderingFeaturesEXT {
        conditional_rendering: true,
        inherited_conditional_rendering: false,
    }
    PhysicalDeviceCustomBorderColorFeaturesEXT {
        custom_border_colors: true,
        custom_border_color_without_format: true,
    }
    PhysicalDeviceDepthClipEnableFeaturesEXT { depth_clip_enable: true }
    PhysicalDeviceProvokingVertexFeaturesEXT {
        provoking_vertex_last: true,
        transform_feedback_preserves_provoking_vertex: true,
    }
    PhysicalDeviceRobustness2FeaturesEXT {
        robust_buffer_access2: true,
        robust_image_access2: true,
        null_descriptor: true,
    }
    PhysicalDeviceShaderAtomicFloatFeaturesEXT {
        shader_buffer_float32_atomics: true,
        shader_buffer_float32_atomic_add: true,
        shader_buffer_float64_atomics: true,
        shader_buffer_float64_atomic_add: true,
        shader_shared_float32_atomics: true,
        shader_shared_float32_atomic_add: true,
        shader_shared_float64_atomics: true,
        shader_shared_float64_atomic_add: true,
        shader_image_float32_atomics: true,
        shader_image_float32_atomic_add: true,
        sparse_image_float32_atomics: false,
        sparse_image_float32_atomic_add: false,
    }
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT {
        shader_buffer_float16_atomics: false,
        shader_buffer_float16_atomic_add: false,
        shader_buffer_float16_atomic_min_max: false,
        shader_buffer_float32_atomic_min_max: true,
        shader_buffer_float64_atomic_min_max: true,
        shader_shared_float16_atomics: false,
        shader_shared_float16_atomic_add: false,
        shader_shared_float16_atomic_min_max: false,
        shader_shared_float32_atomic_min_max: true,
        shader_shared_float64_atomic_min_max: true,
        shader_image_float32_atomic_min_max: true,
        sparse_image_float32_atomic_min_max: false,
    }
    PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR { shader_maximal_reconvergence: true }
    PhysicalDeviceShaderQuadControlFeaturesKHR { shader_quad_control: true }
    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR { shader_subgroup_uniform_control_flow: true }
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR {
        workgroup_memory_explicit_layout: true,
        workgroup_memory_explicit_layout_scalar_block_layout: true,
        workgroup_memory_explicit_layout8_bit_access: true,
        workgroup_memory_explicit_layout16_bit_access: true,
    }
    PhysicalDeviceTransformFeedbackFeaturesEXT {
        transform_feedback: true,
        geometry_streams: true,
    }
    PhysicalDevice4444FormatsFeaturesEXT { format_a4r4g4b4: true, format_a4b4g4r4: true }
    PhysicalDeviceBorderColorSwizzleFeaturesEXT { border_color_swizzle: true, border_color_swizzle_from_image: true }
    PhysicalDeviceImage2DViewOf3DFeaturesEXT { image2_d_view_of3_d: true, sampler2_d_view_of3_d: true }
    PhysicalDeviceNonSeamlessCubeMapFeaturesEXT { non_seamless_cube_map: true }
    PhysicalDeviceTexelBufferAlignmentFeaturesEXT { texel_buffer_alignment: true }
    PhysicalDeviceYcbcr2Plane444FormatsFeaturesEXT { ycbcr2plane444_formats: true }
    PhysicalDeviceYcbcrImageArraysFeaturesEXT { ycbcr_image_arrays: true }
    PhysicalDeviceAttachmentFeedbackLoopDynamicStateFeaturesEXT { attachment_feedback_loop_dynamic_state: true }
    PhysicalDeviceColorWriteEnableFeaturesEXT { color_write_enable: true }
    PhysicalDeviceDepthClipControlFeaturesEXT { depth_clip_control: true }
    PhysicalDeviceDynamicRenderingUnusedAttachmentsFeaturesEXT { dynamic_rendering_unused_attachments: true }
    PhysicalDeviceExtendedDynamicStateFeaturesEXT { extended_dynamic_state: true }
    PhysicalDeviceExtendedDynamicState2FeaturesEXT {
        extended_dynamic_state2: true,
        extended_dynamic_state2_logic_op: true,
        extended_dynamic_state2_patch_control_points: true,
    }
    PhysicalDeviceExtendedDynamicState3FeaturesEXT {
        extended_dynamic_state3_tessellation_domain_origin: true,
        extended_dynamic_state3_depth_clamp_enable: true,
        extended_dynamic_state3_polygon_mode: true,
        extended_dynamic_state3_rasterization_samples: true,
        extended_dynamic_state3_sample_mask: true,
        extended_dynamic_state3_alpha_to_coverage_enable: true,
        extended_dynamic_state3_alpha_to_one_enable: true,
        extended_dynamic_state3_logic_op_enable: true,
        extended_dynamic_state3_color_blend_enable: true,
        extended_dynamic_state3_color_blend_equation: true,
        extended_dynamic_state3_color_write_mask: true,
        extended_dynamic_state3_rasterization_stream: true,
        extended_dynamic_state3_conservative_rasterization_mode: false,
        extended_dynamic_state3_extra_primitive_overestimation_size: false,
        extended_dynamic_state3_depth_clip_enable: true,
        extended_dynamic_state3_sample_locations_enable: true,
        extended_dynamic_state3_color_blend_advanced: false,
        extended_dynamic_state3_provoking_vertex_mode: true,
        extended_dynamic_state3_line_rasterization_mode: true,
        extended_dynamic_state3_line_stipple_enable: true,
        extended_dynamic_state3_depth_clip_negative_one_to_one: true,
        extended_dynamic_state3_viewport_w_scaling_enable: false,
        extended_dynamic_state3_viewport_swizzle: false,
        extended_dynamic_state3_coverage_to_color_enable: false,
        extended_dynamic_state3_coverage_to_color_location: false,
        extended_dynamic_state3_coverage_modulation_mode: false,
        extended_dynamic_state3_coverage_modulation_table_enable: false,
        extended_dynamic_state3_coverage_modulation_table: false,
        extended_dynamic_state3_coverage_reduction_mode: false,
        extended_dynamic_state3_representative_fragment_test_enable: false,
        extended_dynamic_state3_shading_rate_image_enable: false,
    }
    PhysicalDeviceFragmentShaderInterlockFeaturesEXT {
        fragment_shader_sample_interlock: true,
        fragment_shader_pixel_interlock: true,
        fragment_shader_shading_rate_interlock: false,
    }
    PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT { graphics_pipeline_library: true }
    PhysicalDeviceCooperativeMatrixFeaturesKHR { cooperative_matrix: true, cooperative_matrix_robust_buffer_access: true }
    PhysicalDeviceMeshShaderFeaturesEXT {
        task_shader: true,
        mesh_shader: true,
        multiview_mesh_shader: true,
        primitive_fragment_shading_rate_mesh_shader: false,
        mesh_shader_queries: true,
    }
    PhysicalDeviceMultiDrawFeaturesEXT { multi_draw: true }
    PhysicalDeviceNestedCommandBufferFeaturesEXT {
        nested_command_buffer: true,
        nested_command_buffer_rendering: true,
        nested_command_buffer_simultaneous_use: true,
    }
    PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT {
        primitive_topology_list_restart: true,
        primitive_topology_patch_list_restart: true,
    }
    PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT {
        primitives_generated_query: true,
        primitives_generated_query_with_rasterizer_discard: true,
        primitives_generated_query_with_non_zero_streams: true,
    }
    PhysicalDeviceVertexInputDynamicStateFeaturesEXT { vertex_input_dynamic_state: true }
    PhysicalDeviceShaderImageAtomicInt64FeaturesEXT { shader_image_int64_atomics: true, sparse_image_int64_atomics: false }
    PhysicalDeviceMaintenance7FeaturesKHR { maintenance7: true }
    PhysicalDeviceMaintenance8FeaturesKHR { maintenance8: true }
    PhysicalDeviceMaintenance9FeaturesKHR { maintenance9: true }
    PhysicalDeviceMutableDescriptorTypeFeaturesEXT { mutable_descriptor_type: true }
    PhysicalDeviceMemoryPriorityFeaturesEXT { memory_priority: true }
    PhysicalDevicePageableDeviceLocalMemoryFeaturesEXT { pageable_device_local_memory: true }
    PhysicalDeviceDepthBiasControlFeaturesEXT {
        depth_bias_control: true,
        least_representable_value_force_unorm_representation: true,
        float_representation: true,
        depth_bias_exact: true,
    }
    PhysicalDeviceAccelerationStructureFeaturesKHR {
        acceleration_structure: true,
        acceleration_structure_capture_replay: false,
        acceleration_structure_indirect_build: false,
        acceleration_structure_host_commands: false,
        descriptor_binding_acceleration_structure_update_after_bind: true,
    }
    PhysicalDeviceRayQueryFeaturesKHR { ray_query: true }
    PhysicalDeviceRayTracingMaintenance1FeaturesKHR {
        ray_tracing_maintenance1: true,
        ray_tracing_pipeline_trace_rays_indirect2: false,
    }
    PhysicalDeviceRayTracingPositionFetchFeaturesKHR { ray_tracing_position_fetch: true }
}
