//! The instance and its one adapter: what nagapipe tells wgpu that it can do.

use std::sync::Arc;

use wgpu::{Features, hal, rwh, wgt};

use super::{Api, Handle, Setup, planes, surface::Surface};
use crate::device;
use crate::format::{Aspect, Format};
use crate::limits;
use crate::pipeline::{state::MAX_COLOR_TARGETS, texture::MAX_SIZE};
use crate::shader::SUBGROUP_SIZE;

fn features() -> Features {
    Features::CORE_FEATURES_AND_LIMITS
        | Features::ACCELERATION_STRUCTURE_BINDING_ARRAY
        | Features::ADDRESS_MODE_CLAMP_TO_BORDER
        | Features::ADDRESS_MODE_CLAMP_TO_ZERO
        | Features::BGRA8UNORM_STORAGE
        | Features::BUFFER_BINDING_ARRAY
        | Features::CLEAR_TEXTURE
        | Features::CLIP_DISTANCES
        | Features::COMPUTE_PIPELINE_SUBGROUP_SIZE
        | Features::DEPTH32FLOAT_STENCIL8
        | Features::DEPTH_CLIP_CONTROL
        | Features::DUAL_SOURCE_BLENDING
        | Features::EXPERIMENTAL_COOPERATIVE_MATRIX
        | Features::EXPERIMENTAL_MESH_SHADER
        | Features::EXPERIMENTAL_MESH_SHADER_MULTIVIEW
        | Features::EXPERIMENTAL_MESH_SHADER_POINTS
        | Features::EXPERIMENTAL_RAY_HIT_VERTEX_RETURN
        | Features::EXPERIMENTAL_RAY_QUERY
        | Features::EXTENDED_ACCELERATION_STRUCTURE_VERTEX_FORMATS
        | Features::FLOAT32_BLENDABLE
        | Features::FLOAT32_FILTERABLE
        | Features::IMMEDIATES
        | Features::INDIRECT_FIRST_INSTANCE
        | Features::MAPPABLE_PRIMARY_BUFFERS
        | Features::MEMORY_DECORATION_COHERENT
        | Features::MEMORY_DECORATION_VOLATILE
        | Features::MULTISAMPLE_ARRAY
        | Features::MULTIVIEW
        | Features::MULTI_DRAW_INDIRECT_COUNT
        | Features::PARTIALLY_BOUND_BINDING_ARRAY
        | Features::PASSTHROUGH_SHADERS
        | Features::PIPELINE_CACHE
        | Features::PIPELINE_STATISTICS_QUERY
        | Features::POLYGON_MODE_LINE
        | Features::POLYGON_MODE_POINT
        | Features::PRIMITIVE_INDEX
        | Features::RG11B10UFLOAT_RENDERABLE
        | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING
        | Features::SELECTIVE_MULTIVIEW
        | Features::SHADER_DRAW_INDEX
        | Features::SHADER_EARLY_DEPTH_TEST
        | Features::SHADER_F16
        | Features::SHADER_F64
        | Features::SHADER_FLOAT32_ATOMIC
        | Features::SHADER_I16
        | Features::SHADER_INT64
        | Features::SHADER_INT64_ATOMIC_ALL_OPS
        | Features::SHADER_INT64_ATOMIC_MIN_MAX
        | Features::STORAGE_RESOURCE_BINDING_ARRAY
        | Features::STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING
        | Features::SUBGROUP
        | Features::SUBGROUP_BARRIER
        | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Features::TEXTURE_ATOMIC
        | Features::TEXTURE_BINDING_ARRAY
        | Features::TEXTURE_COMPONENT_SWIZZLE
        | Features::TEXTURE_COMPRESSION_ASTC
        | Features::TEXTURE_COMPRESSION_ASTC_SLICED_3D
        | Features::TEXTURE_COMPRESSION_BC
        | Features::TEXTURE_COMPRESSION_BC_SLICED_3D
        | Features::TEXTURE_COMPRESSION_ETC2
        | Features::TEXTURE_FORMAT_16BIT_NORM
        | Features::TEXTURE_FORMAT_NV12
        | Features::TEXTURE_FORMAT_P010
        | Features::TEXTURE_INT64_ATOMIC
        | Features::TIMESTAMP_QUERY
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES
        | Features::UNIFORM_BUFFER_BINDING_ARRAYS
        | Features::VERTEX_WRITABLE_STORAGE
}

fn limits() -> wgt::Limits {
    let resources = limits::RESOURCES_PER_STAGE;
    let [size_x, size_y, size_z] = limits::WORKGROUP_SIZE;
    wgt::Limits {
        max_texture_dimension_1d: MAX_SIZE,
        max_texture_dimension_2d: MAX_SIZE,
        max_texture_dimension_3d: limits::TEXTURE_SLICES,
        max_texture_array_layers: limits::TEXTURE_SLICES,
        max_bind_groups: limits::BIND_GROUPS,
        max_dynamic_uniform_buffers_per_pipeline_layout: resources,
        max_dynamic_storage_buffers_per_pipeline_layout: resources,
        max_sampled_textures_per_shader_stage: resources,
        max_samplers_per_shader_stage: resources,
        max_storage_buffers_per_shader_stage: resources,
        max_storage_buffers_in_vertex_stage: resources,
        max_storage_buffers_in_fragment_stage: resources,
        max_storage_textures_per_shader_stage: resources,
        max_storage_textures_in_vertex_stage: resources,
        max_storage_textures_in_fragment_stage: resources,
        max_uniform_buffers_per_shader_stage: resources,
        max_buffers_and_acceleration_structures_per_shader_stage: 3 * resources + hal::MAX_VERTEX_BUFFERS as u32,
        max_binding_array_elements_per_shader_stage: limits::DESCRIPTORS_PER_SET,
        max_binding_array_sampler_elements_per_shader_stage: limits::DESCRIPTORS_PER_SET,
        max_uniform_buffer_binding_size: limits::BUFFER_BINDING_BYTES.into(),
        max_storage_buffer_binding_size: limits::BUFFER_BINDING_BYTES.into(),
        max_buffer_size: limits::BUFFER_BINDING_BYTES.into(),
        max_vertex_buffers: hal::MAX_VERTEX_BUFFERS as u32,
        max_vertex_attributes: limits::VERTEX_ATTRIBUTES,
        max_inter_stage_shader_variables: limits::VARYINGS,
        min_uniform_buffer_offset_alignment: 32,
        min_storage_buffer_offset_alignment: 32,
        max_color_attachments: MAX_COLOR_TARGETS as u32,
        max_color_attachment_bytes_per_sample: 16 * MAX_COLOR_TARGETS as u32,
        max_compute_workgroup_storage_size: limits::WORKGROUP_BYTES,
        max_compute_invocations_per_workgroup: limits::WORKGROUP_INVOCATIONS,
        max_compute_workgroup_size_x: size_x,
        max_compute_workgroup_size_y: size_y,
        max_compute_workgroup_size_z: size_z,
        max_compute_workgroups_per_dimension: limits::WORKGROUPS,
        max_immediate_size: limits::PUSH_CONSTANT_BYTES,
        max_acceleration_structures_per_shader_stage: resources,
        max_binding_array_acceleration_structure_elements_per_shader_stage: limits::DESCRIPTORS_PER_SET,
        max_blas_primitive_count: limits::STRUCTURE_PRIMITIVES,
        max_blas_geometry_count: limits::STRUCTURE_GEOMETRIES,
        max_tlas_instance_count: limits::STRUCTURE_GEOMETRIES,
        max_multiview_view_count: limits::VIEWS,
        max_task_workgroup_total_count: limits::MESH_WORKGROUPS,
        max_task_workgroups_per_dimension: limits::WORKGROUPS,
        max_task_invocations_per_workgroup: limits::WORKGROUP_INVOCATIONS,
        max_task_invocations_per_dimension: limits::WORKGROUP_INVOCATIONS,
        max_task_payload_size: limits::TASK_PAYLOAD_BYTES,
        max_mesh_workgroup_total_count: limits::MESH_WORKGROUPS,
        max_mesh_workgroups_per_dimension: limits::WORKGROUPS,
        max_mesh_invocations_per_workgroup: limits::WORKGROUP_INVOCATIONS,
        max_mesh_invocations_per_dimension: limits::WORKGROUP_INVOCATIONS,
        max_mesh_output_vertices: limits::MESH_OUTPUTS,
        max_mesh_output_primitives: limits::MESH_OUTPUTS,
        max_mesh_output_layers: limits::TEXTURE_SLICES,
        max_mesh_multiview_view_count: limits::VIEWS,
        ..wgt::Limits::defaults()
    }
}

fn matrix_product((side, bits): (u32, [u32; 2])) -> wgt::CooperativeMatrixProperties {
    use wgt::CooperativeScalarType::{F16, F32};
    let [ab_type, cr_type] = bits.map(|bits| if bits == 16 { F16 } else { F32 });
    wgt::CooperativeMatrixProperties {
        m_size: side,
        n_size: side,
        k_size: side,
        ab_type,
        cr_type,
        saturating_accumulation: false,
    }
}

fn capabilities() -> hal::Capabilities {
    hal::Capabilities {
        limits: limits(),
        alignments: hal::Alignments {
            buffer_copy_offset: wgt::BufferSize::MIN,
            buffer_copy_pitch: wgt::BufferSize::MIN,
            uniform_bounds_check_alignment: wgt::BufferSize::MIN,
            raw_tlas_instance_size: size_of::<crate::ray::layout::Instance>() as _,
            ray_tracing_scratch_buffer_alignment: 1,
            ray_tracing_pipeline_group_data_size: 1,
            ray_tracing_pipeline_group_data_alignment: 1,
            ray_tracing_pipeline_data_offset_alignment: 1,
        },
        downlevel: wgt::DownlevelCapabilities::default(),
        cooperative_matrix_properties: limits::MATRIX_PRODUCTS.map(matrix_product).into(),
        ray_tracing_invocation_reorder_mode: wgt::RayTracingInvocationReorderMode::None,
    }
}

impl hal::Instance for Handle<Setup> {
    type A = Api;

    unsafe fn init(_: &hal::InstanceDescriptor) -> Result<Self, hal::InstanceError> {
        Ok(Self(Setup::default()))
    }

    unsafe fn create_surface(
        &self,
        display: rwh::RawDisplayHandle,
        window: rwh::RawWindowHandle,
    ) -> Result<Handle<Surface>, hal::InstanceError> {
        // SAFETY: wgpu keeps the window alive as long as the surface.
        Ok(Handle(unsafe { Surface::new(display, window) }))
    }

    unsafe fn enumerate_adapters(&self, _: Option<&Handle<Surface>>) -> Vec<hal::ExposedAdapter<Api>> {
        let info = wgt::AdapterInfo {
            name: "nagapipe".into(),
            driver: "nagapipe".into(),
            driver_info: device::Device::describe(&self.0.settings),
            transient_saves_memory: Some(true),
            subgroup_min_size: SUBGROUP_SIZE,
            subgroup_max_size: SUBGROUP_SIZE,
            ..wgt::AdapterInfo::new(wgt::DeviceType::Cpu, <Api as hal::Api>::VARIANT)
        };
        let adapter = Self(self.0.clone());
        vec![hal::ExposedAdapter { adapter, info, features: features(), capabilities: capabilities() }]
    }
}

impl hal::Adapter for Handle<Setup> {
    type A = Api;

    unsafe fn open(
        &self,
        features: Features,
        limits: &wgt::Limits,
        _: &wgt::MemoryHints,
    ) -> Result<hal::OpenDevice<Api>, hal::DeviceError> {
        let granted = super::encoder::Granted {
            first_instance: features.contains(Features::INDIRECT_FIRST_INSTANCE),
            workgroups: limits.max_compute_workgroups_per_dimension,
            launches: naga::back::TaskDispatchLimits {
                max_mesh_workgroups_per_dim: limits.max_mesh_workgroups_per_dimension,
                max_mesh_workgroups_total: limits.max_mesh_workgroup_total_count,
            },
        };
        let core = Arc::new(device::Device::observed(&self.0.settings, self.0.observer.clone())?);
        let device = Arc::new(super::Opened {
            queue: device::Queue::new(core.clone()),
            core,
            is_observed: self.0.observer.is_some(),
            loss_logged: Default::default(),
            granted,
        });
        Ok(hal::OpenDevice { device: Handle(device.clone()), queue: Handle(device) })
    }

    unsafe fn texture_format_capabilities(&self, format: wgt::TextureFormat) -> hal::TextureFormatCapabilities {
        use hal::TextureFormatCapabilities as Can;
        let plain = Can::SAMPLED | Can::COPY_SRC | Can::COPY_DST;
        let storage = Can::STORAGE_READ_ONLY | Can::STORAGE_WRITE_ONLY | Can::STORAGE_READ_WRITE;
        if planes::video_formats(format).is_some() {
            return plain | Can::SAMPLED_LINEAR | Can::COLOR_ATTACHMENT;
        } else if format == wgt::TextureFormat::R64Uint {
            return plain | storage | Can::STORAGE_ATOMIC;
        }
        let Some(format) = Format::from_wgpu(format) else { return Can::empty() };
        let (can, color) = (format.capabilities(), format.aspects() == [Aspect::Color]);
        let multisampled = Can::MULTISAMPLE_X2 | Can::MULTISAMPLE_X4 | Can::MULTISAMPLE_X8;
        let table = [
            (can.sampled, plain),
            (can.filtered, Can::SAMPLED_LINEAR),
            (can.storage, storage),
            (can.atomic && format != Format::R32Float, Can::STORAGE_ATOMIC),
            (can.attachment && color, Can::COLOR_ATTACHMENT | multisampled),
            (can.attachment && !color, Can::DEPTH_STENCIL_ATTACHMENT | multisampled),
            (can.blended, Can::COLOR_ATTACHMENT_BLEND | Can::MULTISAMPLE_RESOLVE),
        ];
        table.into_iter().filter_map(|(has, flags)| has.then_some(flags)).collect()
    }

    unsafe fn surface_capabilities(&self, surface: &Handle<Surface>) -> Option<hal::SurfaceCapabilities> {
        surface.0.capabilities()
    }

    unsafe fn get_presentation_timestamp(&self) -> wgt::PresentationTimestamp {
        wgt::PresentationTimestamp(device::timestamp().into())
    }

    fn get_ordered_buffer_usages(&self) -> wgt::BufferUses {
        wgt::BufferUses::all()
    }

    fn get_ordered_texture_usages(&self) -> wgt::TextureUses {
        wgt::TextureUses::all() - wgt::TextureUses::UNINITIALIZED - wgt::TextureUses::UNKNOWN
    }
}
