//! ash's types, which are those of Vulkan 1.3.281, and the few that the driver needs of what came later.
//!
//! All else in Vulkan 1.4 was an extension first, and has that extension's types.

use std::{ffi::c_void, marker::PhantomData};

pub use ash::vk::*;

pub const API_VERSION_1_4: u32 = make_api_version(0, 1, 4, 0);

macro_rules! extensions {
    ($($module:ident: $name:literal,)+) => {$(
        pub mod $module {
            pub const NAME: &std::ffi::CStr = $name;
            pub const SPEC_VERSION: u32 = 1;
        }
    )+};
}

pub mod khr {
    pub use ash::khr::*;

    extensions! {
        maintenance7: c"VK_KHR_maintenance7",
        maintenance8: c"VK_KHR_maintenance8",
        maintenance9: c"VK_KHR_maintenance9",
        robustness2: c"VK_KHR_robustness2",
    }
}

/// Declares structures of `pNext` chains the way that ash does.
macro_rules! structures {
    ($($name:ident = $tag:literal { $($field:ident: $ty:ty,)+ })+) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name<'a> {
            pub s_type: StructureType,
            pub p_next: *mut c_void,
            $(pub $field: $ty,)+
            pub _marker: PhantomData<&'a ()>,
        }

        // SAFETY: it is laid out as the registry says, and has that tag.
        unsafe impl TaggedStructure for $name<'_> {
            const STRUCTURE_TYPE: StructureType = StructureType::from_raw($tag);
        }

        impl Default for $name<'_> {
            fn default() -> Self {
                Self {
                    s_type: Self::STRUCTURE_TYPE,
                    p_next: Default::default(),
                    $($field: Default::default(),)+
                    _marker: PhantomData,
                }
            }
        }
    )+};
}

structures! {
    PhysicalDeviceVulkan14Features = 55 {
        global_priority_query: Bool32,
        shader_subgroup_rotate: Bool32,
        shader_subgroup_rotate_clustered: Bool32,
        shader_float_controls2: Bool32,
        shader_expect_assume: Bool32,
        rectangular_lines: Bool32,
        bresenham_lines: Bool32,
        smooth_lines: Bool32,
        stippled_rectangular_lines: Bool32,
        stippled_bresenham_lines: Bool32,
        stippled_smooth_lines: Bool32,
        vertex_attribute_instance_rate_divisor: Bool32,
        vertex_attribute_instance_rate_zero_divisor: Bool32,
        index_type_uint8: Bool32,
        dynamic_rendering_local_read: Bool32,
        maintenance5: Bool32,
        maintenance6: Bool32,
        pipeline_protected_access: Bool32,
        pipeline_robustness: Bool32,
        host_image_copy: Bool32,
        push_descriptor: Bool32,
    }
    PhysicalDeviceVulkan14Properties = 56 {
        line_sub_pixel_precision_bits: u32,
        max_vertex_attrib_divisor: u32,
        supports_non_zero_first_instance: Bool32,
        max_push_descriptors: u32,
        dynamic_rendering_local_read_depth_stencil_attachments: Bool32,
        dynamic_rendering_local_read_multisampled_attachments: Bool32,
        early_fragment_multisample_coverage_after_sample_counting: Bool32,
        early_fragment_sample_mask_test_before_sample_counting: Bool32,
        depth_stencil_swizzle_one_support: Bool32,
        polygon_mode_point_size: Bool32,
        non_strict_single_pixel_wide_lines_use_parallelogram: Bool32,
        non_strict_wide_lines_use_parallelogram: Bool32,
        block_texel_view_compatible_multiple_layers: Bool32,
        max_combined_image_sampler_descriptor_count: u32,
        fragment_shading_rate_clamp_combiner_inputs: Bool32,
        default_robustness_storage_buffers: PipelineRobustnessBufferBehaviorEXT,
        default_robustness_uniform_buffers: PipelineRobustnessBufferBehaviorEXT,
        default_robustness_vertex_inputs: PipelineRobustnessBufferBehaviorEXT,
        default_robustness_images: PipelineRobustnessImageBehaviorEXT,
        copy_src_layout_count: u32,
        p_copy_src_layouts: *mut ImageLayout,
        copy_dst_layout_count: u32,
        p_copy_dst_layouts: *mut ImageLayout,
        optimal_tiling_layout_uuid: [u8; UUID_SIZE],
        identical_memory_type_requirements: Bool32,
    }
    PhysicalDeviceMaintenance7FeaturesKHR = 1_000_562_000 {
        maintenance7: Bool32,
    }
    PhysicalDeviceMaintenance7PropertiesKHR = 1_000_562_001 {
        robust_fragment_shading_rate_attachment_access: Bool32,
        separate_depth_stencil_attachment_access: Bool32,
        max_descriptor_set_total_uniform_buffers_dynamic: u32,
        max_descriptor_set_total_storage_buffers_dynamic: u32,
        max_descriptor_set_total_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_buffers_dynamic: u32,
    }
    PhysicalDeviceLayeredApiPropertiesListKHR = 1_000_562_002 {
        layered_api_count: u32,
        p_layered_apis: *mut c_void,
    }
    PhysicalDeviceMaintenance8FeaturesKHR = 1_000_574_000 {
        maintenance8: Bool32,
    }
    PhysicalDeviceMaintenance9FeaturesKHR = 1_000_584_000 {
        maintenance9: Bool32,
    }
    PhysicalDeviceMaintenance9PropertiesKHR = 1_000_584_001 {
        image2_d_view_of3_d_sparse: Bool32,
        default_vertex_attribute_value: u32,
    }
    QueueFamilyOwnershipTransferPropertiesKHR = 1_000_584_002 {
        optimal_image_transfer_to_queue_families: u32,
    }
}
